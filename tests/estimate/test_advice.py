"""Each row of the decision table, on curves built to fall into it, and on real models."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_classification
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from learning_capacity import estimate_capacity, fit_curve
from learning_capacity.advice.case import Case
from learning_capacity.advice.decide import decide
from learning_capacity.advice.description import describe_curve
from learning_capacity.advice.findings import finding_of, weigh
from learning_capacity.errors import InputError
from learning_capacity.estimate.diagnosis import Diagnosis
from learning_capacity.estimate.metric_curve import MetricCurve, Pilot
from learning_capacity.stats.interval import Interval
from learning_capacity.stats.regime import find_regime
from learning_capacity.stats.unpaired import measure_unpaired

pytestmark = pytest.mark.filterwarnings("ignore::learning_capacity.errors.CapacityWarning")
N = 64 * 2 ** np.arange(7)


def curve(energy, noise=1e-5, baseline=5.0, n=N):
    return measure_unpaired(n, energy + 0.0 * n, np.full(len(n), noise), baseline=baseline)


def case(loss, signal=True, threshold=None, replicates=10):
    diagnosis = Diagnosis(signal, replicates) if replicates else None
    pilot = Pilot(loss.n[-1], loss=loss, diagnosis=diagnosis)
    return Case(curve=MetricCurve("log_loss", loss, pilot), stated_threshold=threshold)


def finding(case):
    return finding_of(case.curve, case.threshold)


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


ACTIONS = {"more data pays": "buy", "cannot tell": "cannot tell", "too small": "cannot tell"}


@pytest.mark.parametrize(
    ("given", "expected", "words"),
    [
        (case(curve(0.7, 0.01, 0.69), False), "no signal", "Try new features"),
        (case(curve(0.7 + 9 / N, baseline=0.69), False), "no signal", "finds no signal"),
        (case(curve(0.7 + 400 / N, baseline=0.69)), "more data pays", "a simpler model may"),
        (case(curve(0.5 + 8.2 / N)), "more data buys little", "would only lower the loss"),
        (case(curve(0.5 + 410 / N)), "more data pays", "Buy 4,096 more rows"),
        (case(curve(0.5 + 1000 / N**1.6)), "more data buys little", "another kind of model"),
        (case(curve(0.5 + 0.3 * N**-0.5)), "more data buys little", "3% of the remaining error"),
        (case(curve(0.7 + 9 / N, baseline=0.69), None), "cannot tell", "rows are too few"),
        (case(curve(0.5 + N * 1e-5)), "more data buys little", "would not improve the loss"),
        (case(curve(0.5, 0.001)), "more data buys little", "from a gain of 0.015"),
        (case(curve(0.5, n=np.array([8, 16, 32]))), "too small", "Too little data to tell"),
        (case(curve(0.0)), "no loss", "gives the target away"),
    ],
)
def test_each_finding_has_its_decision(given, expected, words):
    decision = decide(given)
    assert (finding(given), decision.action) == (expected, ACTIONS.get(expected, "do not buy"))
    assert (decision.rows > 0) == (decision.action == "buy")
    assert words in decision.text


@pytest.mark.parametrize(
    ("loss", "words"),
    [
        (0.5 + 410 / N, "If that lasts, about 0.1 nats are left"),
        (0.5 + 3 * N**-0.5, "still growing"),
        (0.5 + N * 1e-5, "should raise it by 0."),
        (0.5 + N * 1e-5, "has been rising"),
    ],
)
def test_the_details_describe_the_curve(loss, words):
    assert words in describe_curve(case(curve(loss)).curve)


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


@pytest.mark.parametrize(("threshold", "action"), [(0.002, "buy"), (0.05, "do not buy")])
def test_the_threshold_is_the_users(threshold, action):
    auc = 0.9 - 2 * N**-0.5  # a doubling gains 0.0092
    assert fit_curve(N, auc, 1e-4, metric="roc_auc", threshold=threshold).decision.action == action


@pytest.mark.parametrize("threshold", [0, -1, np.nan, "1%", 2])
def test_a_bad_threshold_is_refused(threshold):
    with pytest.raises(InputError, match="threshold"):
        fit_curve(N, 0.9 - 1 / N, metric="accuracy", threshold=threshold)


def test_cannot_tell_names_what_settles_it():
    noisy = curve(0.5 + 2 * N**-0.5, 0.015)
    threshold = case(noisy).curve.gain.value * 0.85
    unsure = decide(case(noisy, threshold=threshold))
    assert unsure.action == "cannot tell" and "replicates should settle it" in unsure.text
    by_rows = replace(noisy, between=0 * noisy.between, rows=noisy.between)
    assert "4,096 more would show the gain" in decide(case(by_rows, threshold=threshold)).text
    theirs = decide(case(noisy, threshold=threshold, replicates=None)).text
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
    assert "is badly calibrated" in result.advice
    calibrated = result.metric("calibrated_loss").curve["value"].iloc[-1]
    assert result.record.diagnosis.calibrated_loss == pytest.approx(calibrated, rel=0.05)


@pytest.mark.slow
def test_a_small_pilot_with_signal_is_never_said_to_have_none():
    for seed in range(10):
        x = np.random.default_rng(seed).normal(size=(80, 6))
        result = estimate_capacity(GaussianNB(), x[:, 1:], x[:, 0] + x[:, 1] > 0, n_jobs=1)
        assert finding(result.case) != "no signal"


@pytest.mark.parametrize("metric", ["log_loss", "accuracy"])
def test_a_flawless_model_needs_no_data_and_may_have_a_leak(metric):
    y = np.arange(300) % 2
    result = estimate_capacity(
        DecisionTreeClassifier(), y[:, None], y, metric=metric, replicates=2, n_jobs=1
    )
    assert finding(result.case) == "no loss"
    assert "gives the target away" in result.advice
    assert finding(fit_curve(N, np.minimum(N / 1000, 1), metric="accuracy").case) == "no loss"


@pytest.mark.slow
@pytest.mark.parametrize("classify", [True, False])
def test_pure_noise_has_no_signal_though_its_loss_falls(classify):
    for seed in range(3):
        x = np.random.default_rng(seed).normal(size=(1500, 31))
        model, y = (
            (LogisticRegression(), x[:, 0] > 0) if classify else (LinearRegression(), x[:, 0])
        )
        text = estimate_capacity(model, x[:, 1:], y, replicates=5, n_jobs=1).advice
        assert "finds no signal" in text
