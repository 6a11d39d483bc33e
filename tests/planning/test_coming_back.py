import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from learning_capacity import estimate_capacity, fit_curve, load
from learning_capacity.errors import InputError
from learning_capacity.estimate.metrics import METRICS

QUIET = {"n_jobs": 1, "progress": False, "replicates": 5}
RELEASED = Path(__file__).parents[1] / "fixtures/released-2/report"
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(1200, 20))).add_prefix("x")
NOISE = RNG.normal(size=1200)
Y = (X.sum(axis=1) + NOISE).rename("y")


def regression(rows, y=Y, **options):
    return estimate_capacity(LinearRegression(), X[:rows], y[:rows], **QUIET | options)


@pytest.fixture(scope="module")
def classifier():
    return estimate_capacity(LogisticRegression(), X[:200], Y[:200] > 0, goal=0.2, **QUIET)


@pytest.mark.slow
@pytest.mark.parametrize("name", METRICS)
def test_a_result_pickles_with_every_metric_and_without_the_features(classifier, name):
    result = regression(100) if METRICS[name].task == "regression" else classifier
    forecast = result.metric(name).forecast(1000)
    again = pickle.loads(pickle.dumps(result))
    assert (again.advice, again.metric(name).forecast(1000)) == (result.advice, forecast)
    assert again.models.data.x is None and result.models.data.x is not None


def test_a_loaded_result_says_and_saves_the_same(classifier, tmp_path):
    f1 = classifier.metric("f1")
    classifier.save(tmp_path / "a")
    again = load(tmp_path / "a")
    assert again.advice == classifier.advice and again.metric("f1").title == f1.title
    assert again.metric("f1").plan(0.95, 2).steps.equals(f1.plan(0.95, 2).steps)
    pd.testing.assert_frame_equal(again.cells, classifier.cells)
    again.save(tmp_path / "b")
    for name in ("result.json", "curve.csv", "cells.csv", "report.html"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


@pytest.mark.parametrize("stderr", [None, 0.003])
@pytest.mark.filterwarnings("ignore")
def test_a_given_curve_is_loaded_too(tmp_path, stderr):
    result = fit_curve([100, 200, 400, 800], [0.7, 0.78, 0.82, 0.85], stderr, metric="accuracy")
    again = load(result.save(tmp_path).parent)
    assert again.metric().forecast(4000) == pytest.approx(result.metric().forecast(4000))


def test_the_report_of_an_earlier_release_is_loaded():
    for entry in json.loads((RELEASED / "result.json").read_text())["results"]:
        own, top = load(RELEASED, entry["model"]).metric(), entry["metric"]["curve"][-1]
        assert own.measured == pytest.approx([top["value"], top["low"], top["high"]], rel=0.02)


def test_what_cannot_be_loaded_is_named(tmp_path):
    with pytest.raises(InputError, match="holds no result"):
        load(tmp_path)
    regression(100).save(tmp_path)
    with pytest.raises(InputError, match="Did you mean 'LinearRegression'"):
        load(tmp_path, "LinearRegressor")
    with pytest.raises(InputError, match="saved with rmse, log_loss, and cannot give mae"):
        load(tmp_path).metric("mae")
    for text, message in [
        ("{", "damaged"),
        ('{"results": []}', "damaged"),
        ('{"format": 9}', "later"),
    ]:
        (tmp_path / "saved.json").write_text(text)
        with pytest.raises(InputError, match=message):
            load(tmp_path)


@pytest.mark.parametrize(
    "options", [{}, {"metric": "log_loss"}, {"order": "time"}], ids=["rmse", "loss", "in time"]
)
@pytest.mark.slow
def test_a_forecast_holds_unless_the_new_labels_are_worse(tmp_path, options):
    def run(rows, y=Y):
        return regression(
            rows, y, **options | ({"order": range(rows)} if "order" in options else {})
        )

    earlier = load(run(300).save(tmp_path).parent)
    assert run(1200).check(earlier).held
    check = run(1200, Y + NOISE * (np.arange(1200) >= 300)).check(earlier)
    assert not check.held and "did not hold: the model does worse" in check.summary


def test_a_check_needs_more_rows_of_the_same_kind(classifier):
    for now, earlier, message in [
        (regression(100), regression(100), "no forecast is tested"),
        (regression(400), classifier, "classification"),
        (regression(400, order=range(400)), regression(100), "time order"),
        (regression(100), "folder", "load"),
    ]:
        with pytest.raises(InputError, match=message):
            now.check(earlier)


@pytest.mark.slow
def test_more_rows_into_one_folder_check_and_keep_the_pilot(tmp_path):
    def checks():
        return json.loads((tmp_path / "result.json").read_text())["results"][0].get("check")

    pilot = regression(300)
    page = pilot.save(tmp_path).read_bytes()
    for _ in range(2):  # a second run still has the pilot to check
        (later := regression(900)).save(tmp_path)
        assert checks() == {"held": True, "summary": later.check(pilot).summary}
    assert [path.name for path in (tmp_path / "earlier").iterdir()] == ["300-rows"]
    assert (tmp_path / "earlier/300-rows/report.html").read_bytes() == page
    assert load(tmp_path / "earlier/300-rows").advice == pilot.advice
    regression(1200, Y.rename("another target")).save(tmp_path)
    assert checks() is None
