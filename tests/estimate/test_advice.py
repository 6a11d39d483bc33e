"""Each row of the decision table, on curves built to fall into it, and on real models."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_classification
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from learning_capacity import estimate_capacity, fit_curve
from learning_capacity.errors import InputError
from learning_capacity.estimate.advice.decision import weigh
from learning_capacity.estimate.advice.diagnosis import Diagnosis
from learning_capacity.estimate.advice.text import Advice
from learning_capacity.estimate.metric_curve import MetricCurve
from learning_capacity.estimate.regime import find_regime
from learning_capacity.estimate.unpaired import measure_unpaired
from learning_capacity.stats.interval import Interval

pytestmark = pytest.mark.filterwarnings("ignore::learning_capacity.errors.CapacityWarning")
N = 64 * 2 ** np.arange(7)


def curve(energy, noise=1e-5, baseline=5.0, n=N):
    return measure_unpaired(n, energy + 0.0 * n, np.full(len(n), noise), baseline=baseline)


def advice(loss, signal=True, threshold=None):
    return Advice(MetricCurve("log_loss", loss), loss, Diagnosis(signal, 10), threshold)


@pytest.mark.parametrize(
    ("measurement", "regime"),
    [
        (curve(0.5 + 10 / N), "flat"),
        (curve(0.5 + N**-0.5), "growing"),
        (curve(0.5 + 1000 / N**1.6), "falling"),
        (curve(0.5 + 10 / N, noise=0.01), "undetermined"),
        (curve(0.5 + N * 1e-4), "undetermined"),
        (curve(np.array([9, 8, 7, 6, 2, 0.6, 0.05])), "undetermined"),  # past the peak of C
        (curve(0.5 + 10 / N[:4], n=N[:4]), "undetermined"),
    ],
)
def test_regimes(measurement, regime):
    assert find_regime(measurement) == regime


@pytest.mark.parametrize(
    ("given", "finding", "words"),
    [
        (advice(curve(0.7, 0.01, 0.69), False), "no signal", "Change the features or the model"),
        (advice(curve(0.7 + 9 / N, baseline=0.69), False), "no signal", "only fits noise"),
        (advice(curve(0.7 + 200 / N, baseline=0.69)), "more data pays", "A simpler model may"),
        (advice(curve(0.5 + 8.2 / N)), "more data buys little", "about 0.002 nats are left"),
        (advice(curve(0.5 + 410 / N)), "more data pays", "If that lasts, about 0.1 nats are left"),
        (advice(curve(0.5 + 1000 / N**1.6)), "more data buys little", "change the model"),
        (advice(curve(0.5 + 3 * N**-0.5)), "more data pays", "still growing"),
        (advice(curve(0.5 + 0.3 * N**-0.5)), "more data buys little", "1% of the loss. To do"),
        (advice(curve(0.7 + 9 / N, baseline=0.69), None), "cannot tell", "rows are too few"),
        (advice(curve(0.5 + N * 1e-5)), "more data buys little", "should raise the loss by 0."),
        (advice(curve(0.5, 0.001)), "more data buys little", "0.0050 nats, which is 1% of"),
        (advice(curve(0.5 + N * 1e-5)), "more data buys little", "has been rising"),
        (advice(curve(0.5, n=np.array([8, 16, 32]))), "too small", "Too little data to tell"),
        (advice(curve(0.0)), "no loss", "gives the target away"),
    ],
)
def test_each_finding(given, finding, words):
    assert given.finding == finding
    assert words in given.text


@pytest.mark.parametrize(
    ("gain", "finding"),
    [
        ((1.2, 0.8, 1.6), "more data pays"),
        ((0.9, 0.5, 1.3), "more data buys little"),
        ((1.2, -3, 5), "cannot tell"),
        ((0.0, -9, 9), "cannot tell"),
        ((5.0, -1, 11), "more data pays"),
    ],
)
def test_a_gain_is_held_against_a_threshold_of_1(gain, finding):
    assert weigh(Interval(*gain), 1.0) == finding


@pytest.mark.parametrize(("threshold", "headline"), [(0.002, "pays"), (0.05, "buys little")])
def test_the_threshold_is_the_users(threshold, headline):
    auc = 0.9 - 2 * N**-0.5  # a doubling gains 0.0092
    text = fit_curve(N, auc, 1e-4, metric="roc_auc", threshold=threshold).advice
    assert f"More data {headline}." in text
    assert "which is your threshold" in text


@pytest.mark.parametrize("threshold", [0, -1, np.nan, "1%", 2])
def test_a_bad_threshold_is_refused(threshold):
    with pytest.raises(InputError, match="threshold"):
        fit_curve(N, 0.9 - 1 / N, metric="accuracy", threshold=threshold)


def test_cannot_tell_names_what_settles_it():
    noisy = curve(0.5 + 2 * N**-0.5, 0.015)
    threshold = advice(noisy).curve.gain.value * 0.85
    unsure = advice(noisy, threshold=threshold)
    assert unsure.finding == "cannot tell"
    assert "replicates should settle it, at" in unsure.text
    by_rows = replace(noisy, between=0 * noisy.between, rows=noisy.between)
    assert "with 4,096 more" in advice(by_rows, threshold=threshold).text
    theirs = replace(unsure, diagnosis=None).text
    assert "times the runs at each size" in theirs
    assert "A measurement at 8,192 rows" in theirs


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (GaussianNB(), load_digits(return_X_y=True)),
        (
            LogisticRegression(class_weight="balanced"),
            make_classification(1500, 6, weights=[0.93], class_sep=0.8, random_state=1),
        ),
    ],
)
def test_a_badly_calibrated_model_is_told_so(model, data):
    result = estimate_capacity(model, *data, replicates=5, n_jobs=1)
    assert result.curve["energy_high"].iloc[-1] > result.baseline
    assert "has signal, but it is badly calibrated" in result.advice
    calibrated = result.metric("calibrated_loss").curve["value"].iloc[-1]
    assert result.decision.diagnosis.calibrated_loss == pytest.approx(calibrated, rel=0.05)


def test_a_small_pilot_with_signal_is_never_said_to_have_none():
    for seed in range(10):
        x = np.random.default_rng(seed).normal(size=(80, 6))
        result = estimate_capacity(GaussianNB(), x[:, 1:], x[:, 0] + x[:, 1] > 0, n_jobs=1)
        assert result.decision.finding != "no signal"


@pytest.mark.parametrize("metric", ["log_loss", "accuracy"])
def test_a_flawless_model_needs_no_data_and_may_have_a_leak(metric):
    y = np.arange(300) % 2
    result = estimate_capacity(
        DecisionTreeClassifier(), y[:, None], y, metric=metric, replicates=2, n_jobs=1
    )
    assert result.decision.finding == "no loss"
    assert "gives the target away" in result.advice
    assert fit_curve(N, np.minimum(N / 1000, 1), metric="accuracy").decision.finding == "no loss"


def test_few_replicates_are_the_first_thing_to_mend():
    noisy = curve(0.5 + N**-0.5 / 2, 0.03)
    unsure = advice(noisy, threshold=advice(noisy).curve.gain.value * 0.85)
    text = replace(unsure, diagnosis=Diagnosis(True, 1)).text
    assert "About 10 replicates may settle it, at 10 times this run's training" in text


@pytest.mark.parametrize("classify", [True, False])
def test_pure_noise_has_no_signal_though_its_loss_falls(classify):
    for seed in range(3):
        x = np.random.default_rng(seed).normal(size=(1500, 31))
        model, y = (
            (LogisticRegression(), x[:, 0] > 0) if classify else (LinearRegression(), x[:, 0])
        )
        text = estimate_capacity(model, x[:, 1:], y, replicates=5, n_jobs=1).advice
        assert "finds no signal" in text
        assert "only fits noise" in text
