"""Train some models, and put their held-out predictions into the store."""

from learning_capacity.workflow.steps.step import run_step
from learning_capacity.workflow.steps.train_cells import train_cells

if __name__ == "__main__":
    run_step(train_cells)
