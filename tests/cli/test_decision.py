"""The one decision, as the command shows it."""

import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from learning_capacity import advise
from learning_capacity.cli.heartbeat import Heartbeat

OWN_MODELS = """
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

def flat():
    return LogisticRegression()

def curved():
    return SVC()
"""


def rings(rows=400):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    return table.assign(y=np.hypot(table["a"], table["b"]) + rng.normal(size=rows) / 5 > 1.2)


@pytest.mark.slow
def test_the_terminal_the_page_and_the_json_share_one_short_decision(command):
    rings().to_csv("t.csv", index=False)
    options = ["--metric", "accuracy", "--goal", 0.995, "--cost-per-row", 2]
    run = command("estimate", "t.csv", "--target", "y", *options)
    saved = json.loads(Path("capacity-report/result.json").read_text())
    decision = saved["decision"]
    assert list(decision) == ["action", "model", "rows", "cost", "text"]
    assert (decision["action"], decision["rows"], decision["cost"]) == ("do not buy", 0, 0)
    assert decision["text"] == saved["verdict"] == saved["plan"]["summary"]
    assert decision["text"] in " ".join(run.out.split())
    lines = [line for line in (run.out + run.err).splitlines() if not line.startswith("[")]
    assert len(" ".join(lines).split()) <= 200  # a slow machine adds lines of progress
    assert "nats" not in run.out and " C " not in run.out
    assert "nats" in command("estimate", "t.csv", "--target", "y", *options, "--details").out


@pytest.mark.parametrize(("model", "is_beaten"), [("flat", True), ("curved", False)])
@pytest.mark.slow
def test_a_default_that_beats_the_users_model_is_named_with_its_worth(command, model, is_beaten):
    rings().to_csv("t.csv", index=False)
    Path("own.py").write_text(OWN_MODELS)
    options = ["--model", f"own:{model}", "--metric", "accuracy", "--replicates", 3, "--json"]
    found = json.loads(command("estimate", "t.csv", "--target", "y", *options).out)
    assert [entry["model"] for entry in found["results"]] == [f"own:{model}"]
    assert ("A better model is free: the default" in found["verdict"]) == is_beaten
    assert ("would need over 6,400 rows to match it" in found["verdict"]) == is_beaten


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::learning_capacity.errors.CapacityWarning")
@pytest.mark.parametrize("seed", range(3))
def test_on_coin_flips_nothing_is_bought_and_no_goal_is_met(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(120, 4))).assign(y=rng.integers(2, size=120))
    options = {"model": ["linear", "knn", "boosting"], "replicates": 5, "n_jobs": 1}
    decision = advise(table, "y", metric="accuracy", goal=0.55, **options).decision
    assert decision.action in ("do not buy", "cannot tell")


def test_a_long_run_says_what_it_is_doing_and_a_short_one_does_not(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    shown = []
    heartbeat = Heartbeat(shown.append)
    heartbeat.activity = "boosting: 40% done"
    heartbeat.interim = "First answer"
    for clock[0] in (4, 5, 9, 10, 15, 16, 600, 630, 660):
        heartbeat.beat()
    assert shown == [
        "[0:05] boosting: 40% done",
        "[0:10] boosting: 40% done",
        "First answer",
        "[10:00] boosting: 40% done",
        "[11:00] boosting: 40% done",
    ]
