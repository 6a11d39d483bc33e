"""Average the stored losses into U(N), for every curve of an experiment."""

from learning_capacity.workflow.steps.aggregate_energy import aggregate_energy
from learning_capacity.workflow.steps.step import run_step

if __name__ == "__main__":
    run_step(aggregate_energy)
