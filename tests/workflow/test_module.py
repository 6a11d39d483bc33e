"""Another workflow imports this one as a Snakemake module."""

import subprocess
import sys

import pandas as pd
import pytest

from learning_capacity.files import read_json

pytestmark = pytest.mark.slow
SNAKEFILE = """
from learning_capacity.workflow.config.load import workflow_folder

configfile: "config.yaml"

module capacity:
    snakefile: str(workflow_folder() / "Snakefile")
    config: config["capacity"]

use rule * from capacity as capacity_*

rule mine:
    input: "out/quick/experiments/flowers.csv"
    output: "copy.csv"
    shell: "cp {input} {output}"
"""
CONFIG = """
of_the_importer: true
capacity:
  results_dir: out
  datasets: {iris: {source: bundled, name: iris}}
  experiments: {flowers: {dataset: iris, learner: knn, halving: {replicates: 3}}}
"""


def test_an_importer_runs_an_experiment_of_its_own(tmp_path):
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    (tmp_path / "config.yaml").write_text(CONFIG)
    command = [sys.executable, "-m", "snakemake", "mine", "--cores", "1", "--printshellcmds"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (curve,) = read_json(tmp_path / "out/quick/numbers/flowers/energy.json")
    assert curve["settings"]["protocol"]["replicates"] == 3
    assert pd.read_csv(tmp_path / "copy.csv")["n"].max() == 120
    (timing,) = (tmp_path / "out/quick/benchmarks").rglob("*.tsv")
    assert pd.read_csv(timing, sep="\t")["s"].item() > 0
