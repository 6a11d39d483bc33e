"""Run SGLD, PAC-Bayes or a part of the dynamics, and write its table."""

from learning_capacity.workflow.steps.run_analysis import run_analysis
from learning_capacity.workflow.steps.step import run_step

if __name__ == "__main__":
    run_step(run_analysis)
