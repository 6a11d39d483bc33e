"""Put a finished analysis's table into the record."""

from learning_capacity.workflow.steps.record_results import record_analysis
from learning_capacity.workflow.steps.step import run_step

if __name__ == "__main__":
    run_step(record_analysis)
