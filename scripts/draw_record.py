"""Draw those of the record's outputs whose numbers or code have changed."""

from learning_capacity.workflow.steps.record_results import draw_record
from learning_capacity.workflow.steps.step import run_step

if __name__ == "__main__":
    run_step(draw_record)
