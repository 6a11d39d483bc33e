"""Refuse sizes and learners that the data cannot take, before anything is trained."""

from learning_capacity.workflow.steps.check_study import check_study
from learning_capacity.workflow.steps.step import run_step

if __name__ == "__main__":
    run_step(check_study)
