"""Train some of the cells of `estimate --profile`, and put them into the store."""

from learning_capacity.workflow.steps.step import run_step
from learning_capacity.workflow.steps.table_jobs import train_batch

if __name__ == "__main__":
    run_step(train_batch)
