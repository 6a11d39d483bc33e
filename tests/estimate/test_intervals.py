"""Intervals where they used to fail: few replicates, heavy tails, and folds of one class."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, TimeSeriesSplit, cross_val_predict

from learning_capacity import estimate_capacity, fit_curve
from learning_capacity.data.dataset import Dataset
from learning_capacity.estimate.metrics import METRICS
from learning_capacity.estimate.models import TrainedModels
from learning_capacity.outcome import regressed
from learning_capacity.protocols.halving import Halving
from learning_capacity.store.spill import Outcomes

pytestmark = pytest.mark.filterwarnings("ignore::learning_capacity.errors.CapacityWarning")
QUIET = {"n_jobs": 1, "progress": False}


def line(x, y, x_test, seed=0):
    design = np.c_[x, np.ones(len(x))]
    return np.c_[x_test, np.ones(len(x_test))] @ np.linalg.solve(design.T @ design, design.T @ y)


def rmse_intervals(draw, replicates, datasets=100):
    """The interval of a line's RMSE at 400 rows, on each of many datasets of 500."""
    protocol = Halving(replicates=replicates, min_rows=100)
    splits = protocol.on(500).splits()
    intervals = []
    for seed in range(datasets):
        x, y = draw(np.random.default_rng(seed))
        outcomes = Outcomes(
            (s.cell, regressed(s.test, line(x[s.train], y[s.train], x[s.test]), y[s.test]))
            for s in splits
        )
        models = TrainedModels(protocol, Dataset(x, y, 0), outcomes)
        intervals.append(models.measure(METRICS["rmse"]).measurement.level(2))
    return np.array(intervals).T


def normal_noise(rng):
    x = rng.normal(size=(500, 10))
    return x, x.sum(axis=1) + rng.normal(size=500)


def log_normal_target(rng):
    x = rng.normal(size=(500, 3))
    return x, np.exp(0.5 * x[:, 0] + 1.1 * rng.normal(size=500))


def test_three_replicates_cover_and_are_little_wider_than_ten():
    truth = np.sqrt(1 + 11 / 388)
    _, low, high = rmse_intervals(normal_noise, 3)
    _, low_of_ten, high_of_ten = rmse_intervals(normal_noise, 10)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.9
    ratios = (high - low) / (high_of_ten - low_of_ten)
    assert np.median(ratios) < 1.4 and ratios.max() < 1.8


def test_a_log_normal_target_gets_a_skewed_interval():
    variance = 0.5**2 + 1.1**2
    truth = np.sqrt(np.exp(variance) * (np.exp(variance) - 1 - 0.5**2))
    value, low, high = rmse_intervals(log_normal_target, 5, datasets=200)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.88
    assert np.median((high - value) / (value - low)) > 2


@pytest.mark.slow
def test_folds_of_one_class_are_ranked_together():
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(40), 8)
    y = patients % 2
    x = rng.normal(size=(320, 4)) + 0.7 * y[:, None] + rng.normal(0, 0.3, (40, 4))[patients]
    split = {"groups": patients, "cv": LeaveOneGroupOut()}
    p = cross_val_predict(LogisticRegression(), x, y, method="predict_proba", **split)[:, 1]
    options = {"metric": "roc_auc", "max_rows": 312, **QUIET}
    result = estimate_capacity(LogisticRegression(), x, y, **split, **options)
    pooled = result.metric().measured
    assert pooled.value == pytest.approx(roc_auc_score(y, p), abs=0.005)
    usual = estimate_capacity(LogisticRegression(), x, y, groups=patients, **options)
    _, low, high = usual.metric().measured
    assert pooled.high - pooled.low == pytest.approx(high - low, rel=0.25)
    assert result.record.diagnosis.calibrated_loss is None  # no fold is calibrated on its own class


def test_a_time_series_split_is_measured_near_the_rows_in_hand():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2200, 20))
    y = x @ rng.normal(0, 0.4, 20) + rng.normal(size=2200)
    result = estimate_capacity(Ridge(), x, y, cv=TimeSeriesSplit(10), **QUIET)
    assert (result.metric().top, result.metric().present) == (1000, 2200)
    assert result.decision.action == "do not buy"


@pytest.mark.parametrize("repeats", [1, 2])
def test_a_given_curve_has_one_interval_at_each_size(repeats):
    accuracy = [0.198, 0.27, 0.61, 0.82, 0.176, 0.27, 0.64, 0.814][: 4 * repeats]
    curve = fit_curve([50, 100, 200, 400] * repeats, accuracy, metric="accuracy").metric()
    for n, *interval in curve.curve.itertuples(index=False):
        assert interval == pytest.approx(list(curve.forecast(n)))


def test_a_measured_curve_has_one_interval_at_each_size():
    x, y = log_normal_target(np.random.default_rng(0))
    curve = estimate_capacity(line, x, y, task="regression", replicates=3, **QUIET).metric()
    for n, *interval in curve.curve.itertuples(index=False):
        assert interval == pytest.approx(list(curve.forecast(n)))


@pytest.mark.parametrize(("noise_of_new_rows", "holds"), [(1.0, True), (1.3, False)])
def test_a_check_allows_for_the_rows_that_it_shares_with_the_pilot(noise_of_new_rows, holds):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(450, 5))
    y = x.sum(axis=1) + rng.normal(size=450) * np.where(np.arange(450) < 300, 1, noise_of_new_rows)
    pilot = estimate_capacity(line, x[:300], y[:300], task="regression", **QUIET)
    shuffled = rng.permutation(450)
    later = estimate_capacity(line, x[shuffled], y[shuffled], task="regression", **QUIET)
    assert later.check(pilot).held == holds


def test_a_check_on_other_rows_takes_them_as_independent():
    x, y = normal_noise(np.random.default_rng(0))
    pilot = estimate_capacity(line, x[:200], y[:200], task="regression", **QUIET)
    later = estimate_capacity(line, x[200:], y[200:], task="regression", **QUIET)
    assert not set(pilot.facts.sketch) & set(later.facts.sketch)
    assert later.check(pilot).held
