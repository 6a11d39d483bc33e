"""`estimate --profile`, with the profile of one machine. tests/cluster has it on SLURM."""

import json
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_wine

ESTIMATE = ("estimate", "wine.csv", "--target", "target", "--json", "--trainings", 4)
MINE = """
from sklearn.naive_bayes import GaussianNB

def fit(x, y, x_test, seed):
    return GaussianNB().fit(x, y).predict_proba(x_test)
"""
BROKEN = """
def fit(x, y, x_test, seed):
    raise RuntimeError("no licence")
"""


@pytest.fixture
def wine(command):
    load_wine(as_frame=True).frame.to_csv("wine.csv", index=False)
    Path("site.yaml").write_text("slurm: {cpus: 1}")


@pytest.mark.slow
def test_the_report_is_that_of_a_local_run_and_a_second_run_submits_nothing(command, wine):
    options = (*ESTIMATE, "--model", "linear", "--metric", "accuracy", "--goal", 0.99)
    remote = command(*options, "--profile", "default", "--config", "site.yaml", "--out", "remote")
    assert remote.status == 0, remote.err
    assert "4 to train" in Path("remote/cluster/model0-batch0.log").read_text()
    assert not list(Path("remote/cluster").rglob("*.pickle"))
    command(*options, "--out", "local")
    assert (
        json.loads(remote.out)["decision"]
        == json.loads(Path("local/result.json").read_text())["decision"]
    )
    pd.testing.assert_frame_equal(pd.read_csv("remote/curve.csv"), pd.read_csv("local/curve.csv"))
    assert "Submitting" not in command(*options, "--profile", "default", "--out", "remote").err


@pytest.mark.slow
def test_a_users_function_is_not_trained_again_at_home(command, wine):
    Path("mine.py").write_text(MINE)
    run = command(*ESTIMATE, "--model", "mine:fit", "--model", "knn", "--profile", "default")
    assert "mine:fit: all 4 models were already trained" in run.err


@pytest.mark.slow
def test_a_models_error_comes_back_as_a_message(command, wine):
    Path("broken.py").write_text(BROKEN)
    Path("once").mkdir()
    Path("once/config.yaml").write_text("cores: 1\n")
    run = command(*ESTIMATE, "--model", "broken:fit", "--profile", "once")
    assert run.status == 2
    assert "RuntimeError: no licence" in run.err
    assert "Traceback" not in run.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--profile", "slrum"], "Did you mean 'slurm'"),
        (["--profile", "default", "--budget", "1m"], "does not go with --budget"),
        (["--config", "site.yaml"], "--config needs --profile"),
        (["--export", "jobs", "--model", "knn"], "does not go with --model"),
    ],
)
def test_options_that_cannot_work_are_refused(command, wine, options, message):
    run = command(*ESTIMATE, *options)
    assert run.status == 2
    assert message in run.err
