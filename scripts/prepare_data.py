"""Load one dataset, and leave a copy that every job can read quickly."""

from learning_capacity.workflow.steps.prepare_data import prepare_data
from learning_capacity.workflow.steps.step import run_step

if __name__ == "__main__":
    run_step(prepare_data)
