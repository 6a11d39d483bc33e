"""Draw one table or figure from the files in numbers/."""

from learning_capacity.workflow.steps.draw_output import draw_output
from learning_capacity.workflow.steps.step import run_step

if __name__ == "__main__":
    run_step(draw_output)
