"""Average the stored losses into U(N), for an experiment's curves or for one of them."""

from learning_capacity.workflow.steps.aggregate_energy import aggregate_energy
from learning_capacity.workflow.steps.step import run_step

if __name__ == "__main__":
    run_step(aggregate_energy)
