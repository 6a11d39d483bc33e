"""A stored cell is used only while the model still gives it, and checking that costs little."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

from learning_capacity import TorchLearner, estimate_capacity
from learning_capacity.store import syntax
from learning_capacity.store.fingerprint import describe

pytestmark = pytest.mark.filterwarnings("ignore::learning_capacity.errors.CapacityWarning")
X, Y = make_regression(1000, 4, noise=5, random_state=0)
TRAINED = []


def estimate(model, cache, **options):
    return estimate_capacity(model, X, Y, cache=cache, **{"replicates": 5, "n_jobs": 1} | options)


def shrunk(x, y, x_test, seed):
    TRAINED.append(len(y))
    return Ridge(float(os.getenv("SETTING"))).fit(x, y).predict(x_test)


def limited(x, y, x_test, seed):
    """The limit changes nothing on few rows."""
    TRAINED.append(len(y))
    tree = DecisionTreeRegressor(max_leaf_nodes=100 * int(os.getenv("SETTING")), random_state=0)
    return tree.fit(x, y).predict(x_test)


@pytest.mark.parametrize("model", [shrunk, limited])
def test_a_change_that_the_code_hides_trains_again_and_loses_nothing(tmp_path, monkeypatch, model):
    def run(setting):
        monkeypatch.setenv("SETTING", setting)
        TRAINED.clear()
        return estimate(model, tmp_path), sum(TRAINED)

    (first, rows), (again, checked) = run("1"), run("1")
    assert again.curve.equals(first.curve) and again.warnings == []
    assert 0 < checked <= rows / 10
    changed, _ = run("50")
    assert "no longer gives the stored predictions" in changed.warnings[0]
    assert changed.curve.equals(estimate(model, None).curve) and not changed.curve.equals(
        first.curve
    )
    back, checked = run("1")
    assert back.curve.equals(first.curve) and back.warnings == [] and checked < rows / 5


def test_cells_from_before_and_after_a_change_are_never_mixed(tmp_path, monkeypatch):
    monkeypatch.setenv("SETTING", "1")
    estimate(shrunk, tmp_path, replicates=2)
    monkeypatch.setenv("SETTING", "50")
    estimate(shrunk, tmp_path, seed=1)
    assert estimate(shrunk, tmp_path).curve.equals(estimate(shrunk, None).curve)


def test_a_model_that_ignores_its_seed_trains_again_unless_the_user_vouches(tmp_path, monkeypatch):
    def unseeded(x, y, x_test, seed):
        return np.random.default_rng().normal(size=len(x_test)) * 100

    estimate(unseeded, tmp_path)
    second = estimate(unseeded, tmp_path)
    assert "other predictions each time" in second.warnings[0]
    monkeypatch.setenv("LEARNING_CAPACITY_RECHECK", "never")
    assert estimate(unseeded, tmp_path).curve.equals(second.curve)


def test_a_network_that_changed_unseen_trains_again(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")

    def adam(weights):
        return torch.optim.AdamW(weights, 0.05, weight_decay=float(os.getenv("SETTING")))

    def run(setting, cache=tmp_path):
        monkeypatch.setenv("SETTING", setting)
        learner = TorchLearner(lambda: torch.nn.Linear(4, 1), epochs=2, optimizer=adam)
        return estimate(learner, cache, replicates=1).curve, len(list(tmp_path.rglob("*.parquet")))

    (first, files), (again, still) = run("0"), run("0")
    assert again.equals(first) and still == files
    assert run("0.1")[0].equals(run("0.1", None)[0]) and not run("0.1")[0].equals(first)


def test_a_cell_says_what_trained_it(tmp_path):
    estimate(Ridge(), tmp_path, replicates=1)
    cell = pd.read_parquet(next(tmp_path.glob("*/*.parquet"))).iloc[0]
    assert cell["engine"] == "scikit-learn" and cell["hardware"]
    assert dict(cell["versions"])["numpy"] == np.__version__
    assert len(cell["train_rows"]) == len(cell["train_score"]) == min(cell["n"], 256)
    assert not set(cell["train_rows"]) & set(cell["rows"])


CODE = '''
def model(x, scale=2, *rest, **more):
    """Words that do not count."""
    try:
        total = [v * scale for v in x if v]  # nor do these
    except (TypeError, ValueError) as error:
        raise SystemExit(f"{error!r:>{scale}} {'a'}") from None
    first, second = (lambda a: a + 1), (lambda a: (lambda b: a - b))
    return {k: v for k, v in more.items()}, total, first, second
'''
PRINTS_THE_TREES = """
import runpy, sys
syntax, code = runpy.run_path(sys.argv[1]), runpy.run_path(sys.argv[2])["model"]
*_, first, second = code([])
print([syntax["source_tree"](f.__code__) for f in (code, first, second, second(1))])
"""


def test_code_is_described_alike_by_every_python_at_hand(tmp_path):
    (tmp_path / "mine.py").write_text(CODE)
    named = (shutil.which(f"python3.{minor}") for minor in range(11, 16))
    others = [*filter(None, named), *Path.home().glob(".pyenv/versions/3.1[1-9]*/bin/python")]
    said = [
        subprocess.run(
            [python, "-c", PRINTS_THE_TREES, syntax.__file__, tmp_path / "mine.py"],
            capture_output=True,
            text=True,
        ).stdout
        for python in [sys.executable, *others]
    ]
    assert "Sub" in said[0] and "None, " not in said[0] and "Words" not in said[0]
    assert set(filter(None, said)) == {said[0]}


def test_lambdas_on_one_line_differ_and_source_that_was_edited_is_not_believed(tmp_path):
    first, second = (lambda x: x + 1), (lambda x: x - 1)
    assert syntax.source_tree(first.__code__) and describe(first) != describe(second)
    (file := tmp_path / "edited.py").write_text("def f(x): return x - 1\n")
    exec(compile("def f(x): return x + 1\n", str(file), "exec"), scope := {})
    assert syntax.source_tree(scope["f"].__code__) is None
