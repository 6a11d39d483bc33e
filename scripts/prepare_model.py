"""Get one of the models of `estimate --profile` ready to train."""

from learning_capacity.workflow.steps.step import run_step
from learning_capacity.workflow.steps.table_jobs import prepare_model

if __name__ == "__main__":
    run_step(prepare_model)
