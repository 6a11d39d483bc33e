"""Fit the sigmoid and the polynomial to U(N), and find the regime and the advice."""

from learning_capacity.workflow.steps.fit_capacity import fit_capacity
from learning_capacity.workflow.steps.step import run_step

if __name__ == "__main__":
    run_step(fit_capacity)
