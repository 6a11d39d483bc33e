import pickle
from functools import partial

import numpy as np
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, PoissonRegressor, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid

from learning_capacity import compare, estimate_capacity, load, own_metric
from learning_capacity.errors import InputError
from learning_capacity.estimate.metrics import METRICS

pytestmark = pytest.mark.filterwarnings("ignore")
QUIET = {"n_jobs": 1, "progress": False}
RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(400, 3)), RNG.normal(size=400)
TASKS = {
    "two classes": (GaussianNB(), (X.sum(1) + NOISE > 0.5).astype(int)),
    "four classes": (GaussianNB(), np.digitize(X.sum(1) + NOISE, [-1, 0.5, 2])),
    "regression": (PoissonRegressor(), np.exp((X.sum(1) + NOISE) / 3)),
}
NO_CURVE = {
    "neg_max_error": "grows with the test set",
    "positive_likelihood_ratio": "no best value",
}


def with_test_set(model, y, **options):
    options = QUIET | {"replicates": 2, "test": (X[120:], y[120:])} | options
    return estimate_capacity(model, X[:120], y[:120], **options)


def at_the_top(result, asked):
    """Before any correction for small samples."""
    found = result.models
    outcome = found.outcomes[max(found.kept)]
    return found.parts(found.find_metric(asked)[1], outcome, is_corrected=False).mean()


@pytest.mark.parametrize("task", TASKS)
def test_every_scorer_that_fits_equals_scikit_learns(task):
    model, y = TASKS[task]
    result, fitted, served = with_test_set(model, y), clone(model).fit(X[:120], y[:120]), 0
    for name in metrics.get_scorer_names():
        is_for_regression = any(part in name for part in ("error", "deviance", "variance", "r2"))
        try:
            expected = metrics.get_scorer(name)(fitted, X[120:], y[120:])
        except (ValueError, AttributeError):
            continue
        if name in NO_CURVE:
            with pytest.raises(InputError, match=NO_CURVE[name]):
                result.metric(name)
        elif is_for_regression == (task == "regression"):
            assert at_the_top(result, name) == pytest.approx(expected, rel=1e-5), name
            served += 1
    assert served >= (11 if task == "regression" else 30)


@pytest.mark.slow
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("name", "task", "function"),
    [
        ("recall", "two classes", metrics.recall_score),
        ("precision", "two classes", metrics.precision_score),
        ("recall", "four classes", partial(metrics.recall_score, average="macro")),
        ("precision", "four classes", partial(metrics.precision_score, average="macro")),
        ("mcc", "two classes", metrics.matthews_corrcoef),
        ("mcc", "four classes", metrics.matthews_corrcoef),
        ("mape", "regression", metrics.mean_absolute_percentage_error),
    ],
)
def test_parts_are_each_rows_influence(name, task, function, weighted):
    (model, y), w = TASKS[task], np.resize([1.0, 3.0], 400) if weighted else np.ones(400)
    found = with_test_set(model, y, sample_weight=w if weighted else None).models
    said = clone(model).fit(X[:120], y[:120], sample_weight=w[:120]).predict(X[120:])
    parts = found.parts(METRICS[name], found.outcomes[max(found.kept)])
    value = function(y[120:], said, sample_weight=w[120:])
    assert parts.mean() == pytest.approx(value, rel=1e-4)
    for row in range(12):
        nudged = w[120:] * (1 + 1e-4 * (np.arange(280) == row))
        slope = (function(y[120:], said, sample_weight=nudged) - value) / 1e-4
        assert parts[row] - value == pytest.approx(280 * slope, abs=5e-3)


@pytest.mark.parametrize(
    "split",
    [{}, {"groups": np.arange(400) // 4}, {"order": range(400)}],
    ids=["rows", "groups", "time"],
)
def test_a_function_gets_the_intervals_of_the_metric_that_it_equals(split):
    model, y = TASKS["regression"]
    y = y + np.repeat(RNG.random(100), 4)
    result = estimate_capacity(model, X, y, replicates=5, **QUIET | split)
    exact = result.metric("mae")
    own = result.metric(own_metric(lambda a, b: np.abs(a - b).mean(), best=0, worst=np.inf))
    np.testing.assert_allclose(own.curve["value"], exact.curve["value"])
    widths = [curve.curve["high"] - curve.curve["low"] for curve in (own, exact)]
    assert 0.75 < np.median(widths[0] / widths[1]) < 1.35


@pytest.mark.slow
def test_labels_reach_a_scorer_and_its_name_gets_the_positive_class():
    y = np.array(["stays", "leaves"])[TASKS["two classes"][1]]
    result, said = (
        with_test_set(GaussianNB(), y),
        GaussianNB().fit(X[:120], y[:120]).predict(X[120:]),
    )
    for label in ("stays", "leaves"):
        scorer = metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label=label)
        expected = metrics.fbeta_score(y[120:], said, beta=2, pos_label=label)
        assert result.metric(scorer).measured.value == pytest.approx(expected)
    own = result.metric("jaccard")
    assert own.pos_label == "leaves"
    assert own.measured.value == pytest.approx(
        metrics.jaccard_score(y[120:], said, pos_label="leaves")
    )


def mistakes(y_true, y_pred):
    return np.mean(y_true != y_pred)


@pytest.mark.parametrize(
    ("asked", "sign", "best"),
    [
        (metrics.zero_one_loss, 1, 0),
        (metrics.make_scorer(mistakes, greater_is_better=False), -1, 0),
        (own_metric(lambda a, b: mistakes(a, b), best=0, worst=1), 1, 0),
    ],
)
@pytest.mark.slow
def test_direction_and_range_carry_through_plans_saving_and_comparing(tmp_path, asked, sign, best):
    y = TASKS["two classes"][1]
    a, b = (
        with_test_set(model, y, metric=asked)
        for model in (GaussianNB(), LogisticRegression(C=1e-4))
    )
    errors, own = a.metric("error_rate"), a.metric()
    assert (own.metric.best, own.measured.value) == (
        best,
        pytest.approx(sign * errors.measured.value),
    )
    assert own.chance(sign * 0.45, 500) > 0.9 > 0.1 > own.chance(sign * 0.02, 500)
    assert compare(a, b).paired and "GaussianNB beats" in compare(a, b).summary
    for again in (load(a.save(tmp_path).parent), pickle.loads(pickle.dumps(a))):
        assert again.metric().plan(sign * 0.1).summary == own.plan(sign * 0.1).summary


class Untrainable(GaussianNB):
    def fit(self, x, y):
        raise AssertionError("it must be refused before any training")


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (mistakes, "not known whether higher or lower is better"),
        (lambda model, x, y: 1.0, "takes the model and X"),
        (metrics.make_scorer(lambda a, b: np.sum(a == b)), "grows with the number of rows"),
        (partial(metrics.zero_one_loss, normalize=False), "grows with the number of rows"),
        ("jaccard", "multiclass"),
        ("f1_macr", "Did you mean 'f1_macro'"),
        (3, "a name, a scorer or a function"),
    ],
)
def test_what_cannot_be_served_is_refused_with_the_reason(asked, message):
    with pytest.raises(InputError, match=message):
        estimate_capacity(Untrainable(), X, TASKS["four classes"][1], metric=asked, **QUIET)


def test_two_functions_of_one_name_are_not_compared():
    def priced(price):
        return own_metric(lambda a, b: price * mistakes(a, b), best=0, worst=10)

    a, b, c = (with_test_set(*TASKS["two classes"], metric=priced(price)) for price in (1, 1, 2))
    assert compare(a, b).is_tie
    with pytest.raises(InputError, match="different functions"):
        compare(a, c)


def test_a_direction_that_is_stated_wrongly_is_caught():
    with pytest.raises(InputError, match="beyond its best value"):
        with_test_set(*TASKS["two classes"], metric=metrics.make_scorer(mistakes))


def test_a_classifier_without_probabilities_serves_the_metrics_that_need_none():
    y = TASKS["two classes"][1]
    result, fitted = with_test_set(RidgeClassifier(), y), RidgeClassifier().fit(X[:120], y[:120])
    errors = 1 - fitted.score(X[120:], y[120:])
    assert (result.metric().name, result.metric().measured.value) == (
        "accuracy",
        pytest.approx(1 - errors),
    )
    auc = metrics.roc_auc_score(y[120:], fitted.decision_function(X[120:]))
    assert result.metric("roc_auc").measured.value == pytest.approx(auc)
    assert result.curve["energy"].iloc[-1] == pytest.approx(np.log(4 / 3) + errors * np.log(3))
    assert any("U and C rest on its choices" in note for note in result.warnings)
    for name in ("brier", "neg_log_loss"):
        with pytest.raises(InputError, match="no predict_proba"):
            result.metric(name)
    with pytest.raises(InputError, match="no predict_proba"):
        with_test_set(RidgeClassifier(), TASKS["four classes"][1], metric="roc_auc")
    assert with_test_set(NearestCentroid(), y, metric="mcc").metric().measured.value > 0.4


def test_a_scorer_by_name_sees_labels_that_are_numbers():
    grades = 25 * TASKS["four classes"][1]
    expected = metrics.mean_absolute_error(
        grades[120:], GaussianNB().fit(X[:120], grades[:120]).predict(X[120:])
    )
    result = with_test_set(GaussianNB(), grades, metric="neg_mean_absolute_error")
    assert result.metric().measured.value == pytest.approx(-expected)


@pytest.mark.parametrize("labels", [(0, 1), (3, 7), ("no", "yes")])
@pytest.mark.slow
def test_the_hinge_loss_scores_the_decision_function(labels):
    y = np.array(labels)[TASKS["two classes"][1]]
    decisions = RidgeClassifier().fit(X[:120], y[:120]).decision_function(X[120:])
    result = with_test_set(RidgeClassifier(), y, metric=metrics.hinge_loss)
    assert result.metric().measured.value == pytest.approx(metrics.hinge_loss(y[120:], decisions))


@pytest.mark.parametrize(
    ("metric", "classes", "remedy"),
    [("calibrated_loss", 201, "Use log_loss"), ("top_k_accuracy", 30, "Use log_loss, roc_auc")],
)
def test_too_many_classes_are_refused_before_any_training(metric, classes, remedy):
    y = np.arange(1005) % classes
    with pytest.raises(InputError, match=remedy):
        estimate_capacity(Untrainable(), y[:, None], y, metric=metric, **QUIET)
