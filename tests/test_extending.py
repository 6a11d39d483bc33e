"""The examples of docs/how-to/extending.md, added to a copy of the checkout as the page says."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from faults.runs import run_to_end

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/how-to/extending.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"```\w+\n# ([\w/.]+)(?:, in (\w+))?\n(.*?)```", PAGE, re.S)
IN_PYTHON = """
import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import top_k_accuracy_score
from sklearn.neighbors import NearestCentroid
from learning_capacity import estimate_capacity
from learning_capacity.protocols.subsample import Subsample

x, y = load_digits(return_X_y=True)
x, model = x[:, 18:23] / 16, NearestCentroid()
result = estimate_capacity(model, x, y, protocol="subsample", replicates=3, n_jobs=1)
plain = [
    top_k_accuracy_score(y[s.test], model.fit(x[s.train], y[s.train]).predict_proba(x[s.test]))
    for s in Subsample(repeats=3).on(len(y)).splits()[-3:]
]
print(result.metric("top_two").curve["value"].iloc[-1], np.mean(plain))
"""


@pytest.fixture
def extended(tmp_path, monkeypatch):
    for name in ("src", "rules", "scripts", "profiles", "envs"):
        shutil.copytree(ROOT / name, tmp_path / "checkout" / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, tmp_path / "checkout")
    for name, table, code in BLOCKS:
        path = tmp_path / "checkout/src/learning_capacity" / name
        if name.endswith(".yaml"):
            path = tmp_path / "mine.yaml"
        if table:
            assert code.count("\n") == 1
            text = path.read_text(encoding="utf-8")
            at = text.index("{\n", re.search(f"^{table}\\b", text, re.M).end()) + 2
            code = text[:at] + code + text[at:]
        else:
            assert not path.exists()
        path.write_text(code, encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "checkout/src"), prepend=os.pathsep)
    return tmp_path


@pytest.mark.slow
def test_a_new_learner_protocol_and_figure_run_through_the_workflow(extended):
    run_to_end(extended, "accuracy", "trees")
    table = pd.read_csv(extended / "results/quick/accuracy.csv")
    own = table[table["protocol"] == "subsample"]
    assert (own["n"].tolist(), set(own["models"])) == ([17, 35, 71, 142], {10})
    assert own["accuracy"].iloc[-1] > 0.75
    assert (
        "10 random splits per size" in (extended / "results/quick/experiments/trees.md").read_text()
    )


@pytest.mark.slow
def test_a_new_metric_and_protocol_work_in_python(extended):
    ours, plain = map(float, subprocess.check_output([sys.executable, "-c", IN_PYTHON]).split())
    assert ours == pytest.approx(plain)


@pytest.mark.slow
def test_a_new_metric_works_in_fit_and_leads_an_experiment(extended):
    (extended / "curve.csv").write_text("n,top_two\n100,0.7\n200,0.8\n400,0.85\n")
    fit = ["fit", "curve.csv", "--metric", "top_two", "--value", "top_two"]
    said = subprocess.check_output([sys.executable, "-m", "learning_capacity", *fit], cwd=extended)
    assert b"has a top-2 accuracy of about 0.850" in said
    config = extended / "mine.yaml"
    config.write_text(config.read_text() + "    metric: top_two\n")
    run_to_end(extended, "trees")
    table = pd.read_csv(extended / "results/quick/experiments/trees.csv")
    assert table.query("series == 'top_two'")["top_two"].between(0.7, 1).tolist() == [True] * 8


def test_fit_recognises_a_new_metric_by_its_column_and_reads_percentages(extended):
    (extended / "curve.csv").write_text("n,val_top_two\n100,70\n200,80\n400,85\n")
    fit = [sys.executable, "-m", "learning_capacity", "fit", "curve.csv"]
    assert b"has a top-2 accuracy of about 0.850" in subprocess.check_output(fit, cwd=extended)
