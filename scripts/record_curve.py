"""Sum up and fit one finished curve, and put it into the record."""

from learning_capacity.workflow.steps.record_results import record_curve
from learning_capacity.workflow.steps.step import run_step

if __name__ == "__main__":
    run_step(record_curve)
