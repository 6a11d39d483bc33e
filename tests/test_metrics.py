"""Every metric equals scikit-learn's on the same predictions, and its goals are read rightly."""

import math
import re
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.special import log_softmax, ndtr
from sklearn import metrics
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier

from learning_capacity import compare, estimate_capacity, fit_curve
from learning_capacity.advice.prices import Prices
from learning_capacity.data.arrays import as_dataset
from learning_capacity.data.dataset import Dataset
from learning_capacity.errors import CapacityWarning, InputError
from learning_capacity.estimate.metrics import METRICS
from learning_capacity.estimate.metrics.base import Scored
from learning_capacity.files import file_digest, read_json
from learning_capacity.learners.scikit.learner import ScikitLearner
from learning_capacity.measure.cells import Cells
from learning_capacity.outcome import MOST_RIVALS, classified
from learning_capacity.protocols.halving import Halving
from learning_capacity.results.ranking import Ranking
from learning_capacity.tables.curve_names import METRIC_KEYS, RISING_METRICS

ROWS = 400
TOP = [s for s in Halving(replicates=5).on(ROWS).splits() if s.cell.n == 320]
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, ROWS)
SIZES = 100 * 2 ** np.arange(7)


def problem(classes):
    x, codes = make_classification(ROWS, 6, n_informative=4, n_classes=classes, random_state=0)
    return x, np.array(["b", "c", "a"])[codes]


def references(labels, positive):
    """Each takes the truth, the probabilities and the weights."""
    two = len(labels) == 2

    def said(score):
        return lambda y, p, w: score(y, labels[p.argmax(1)], sample_weight=w)

    def ranked(score):
        columns = [list(labels).index(positive)] if two else range(len(labels))
        return lambda y, p, w: np.mean(
            [score(y == labels[c], p[:, c], sample_weight=w) for c in columns]
        )

    def brier(y, p, w):
        each = [
            metrics.brier_score_loss(y == label, p[:, c], sample_weight=w)
            for c, label in enumerate(labels)
        ]
        return sum(each) / (1 + two)

    return {
        "accuracy": said(metrics.accuracy_score),
        "error_rate": said(metrics.zero_one_loss),
        "balanced_accuracy": said(metrics.balanced_accuracy_score),
        "f1": said(
            partial(metrics.f1_score, **{"pos_label": positive} if two else {"average": "macro"})
        ),
        "roc_auc": ranked(metrics.roc_auc_score),
        "average_precision": ranked(metrics.average_precision_score),
        "brier": brier,
    }


@pytest.mark.parametrize(
    ("model", "classes", "weights", "pos_label"),
    [
        (LogisticRegression(), 2, None, None),
        (LogisticRegression(), 2, WEIGHTS, "b"),
        (LogisticRegression(), 3, WEIGHTS, None),
        (KNeighborsClassifier(4), 2, None, None),  # with ties
        (KNeighborsClassifier(4), 3, None, None),
    ],
)
def test_a_classifiers_metrics(model, classes, weights, pos_label):
    x, y = problem(classes)
    data = as_dataset(x, y, "classification", weights=weights)
    labels, w = np.unique(y), np.ones(ROWS) if weights is None else weights
    positive, (split, *_) = data.task.positive_class(data.y, pos_label), TOP
    expected = references(labels, data.names[positive or 0])
    if isinstance(model, LogisticRegression):
        expected["log_loss"] = lambda y, p, w: metrics.log_loss(y, p, sample_weight=w)
    options = {} if weights is None else {"sample_weight": weights[split.train]}
    p = clone(model).fit(x[split.train], y[split.train], **options).predict_proba(x[split.test])
    (outcome,) = Cells(ScikitLearner(model), data).obtain([split], 1).values()
    scored = Scored(outcome, data, positive, is_corrected=False)
    with np.errstate(all="ignore"):
        found = {name: METRICS[name].parts(scored).mean() for name in expected}
    fold = (y[split.test], p, w[split.test])
    assert found == pytest.approx({n: score(*fold) for n, score in expected.items()}, abs=1e-6)


def test_a_regressions_metrics_and_its_advice_in_the_targets_units():
    x = problem(2)[0]
    y = 1000 * (x[:, 0] + np.random.default_rng(1).normal(size=ROWS))
    result = estimate_capacity(Ridge(), x, y, replicates=5, n_jobs=1)
    said = np.empty(ROWS)
    for split in TOP:
        said[split.test] = Ridge().fit(x[split.train], y[split.train]).predict(x[split.test])
    scores = {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    for name, score in scores.items():
        assert result.metric(name).curve["value"].iloc[-1] == pytest.approx(score(y, said))
    assert f"has an RMSE of about {result.metric().forecast(400).value:,.0f}" in result.advice
    with pytest.raises(InputError, match="f1 is for classification"):
        result.metric("f1")


def shifted(rows, shares, shift, rng):
    """The labels and the exact log-probabilities of classes that each shift one feature."""
    y = rng.choice(len(shares), rows, p=shares)
    z = rng.normal(size=(rows, len(shares))) + shift * np.eye(len(shares))[y]
    return y, log_softmax(shift * z + np.log(shares), axis=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "shares", "shift", "pilots"),
    [
        ("f1", np.full(77, 1 / 77), 3.2, 20),
        ("average_precision", np.full(40, 1 / 40), 2.5, 10),
        ("average_precision", [0.98, 0.02], 1.3, 300),
        ("average_precision", [0.98, 0.02], 3, 100),
        ("roc_auc", [0.99, 0.01], 1.3, 200),
    ],
)
def test_small_folds_give_what_a_large_test_set_gives(name, shares, shift, pilots):
    rng, two = np.random.default_rng(0), len(shares) == 2
    y, log_p = shifted(400_000 if two else 40_000, shares, shift, rng)
    truth = references(np.arange(len(shares)), 1)[name](y, np.exp(log_p), None)
    folds, found = [slice(start, start + 200) for start in range(0, 1000, 200)], []
    for _ in range(pilots):
        y, log_p = shifted(1000, shares, shift, rng)
        scored = Scored(
            classified(np.arange(1000), log_p, y),
            Dataset(None, y, len(shares)),
            comparable_rows=folds,
        )
        with np.errstate(all="ignore"):
            found.append(METRICS[name].parts(scored).mean())
    assert np.nanmean(found) == pytest.approx(truth, abs=0.02 if two else 0.008)


def test_average_precision_does_not_rise_with_the_groups_that_a_fold_happens_to_get():
    rng, patient, errors = np.random.default_rng(0), np.arange(600) // 20, []
    folds = [slice(start, start + 120) for start in range(0, 600, 120)]
    for _ in range(100):
        y = 1 * (rng.permutation(30) < 4)[patient]
        p = ndtr(1.5 * y + rng.normal(size=600) - 1)
        outcome = classified(np.arange(600), np.log(np.c_[1 - p, p]), y)
        with np.errstate(all="ignore"):
            scored = Scored(outcome, Dataset(None, y, 2, groups=patient), comparable_rows=folds)
            found = METRICS["average_precision"].parts(scored).mean()
        errors.append(found - metrics.average_precision_score(y, p))
    assert abs(np.mean(errors)) < 0.03


@pytest.mark.parametrize("name", ["r2", "rmse", "roc_auc", "f1", "balanced_accuracy"])
def test_in_time_the_whole_test_period_counts_however_it_is_cut(name):
    time, noise = np.arange(900), np.random.default_rng(0).normal(size=900)
    level, is_amount = 2 * np.sin(time / 40), name in ("r2", "rmse")
    y, p = level + noise if is_amount else 1 * (level + noise > 0), ndtr(level)
    said, late = level if is_amount else p, slice(600, None)
    if is_amount:
        expected = (metrics.r2_score if name == "r2" else metrics.root_mean_squared_error)(
            y[late], level[late]
        )
    else:
        expected = references(np.arange(2), 1)[name](y[late], np.c_[1 - p, p][late], None)
    for windows in (5, 40):
        result = estimate_capacity(
            lambda x, y, x_test, seed: said[x_test[:, 0]],
            time[:, None],
            y,
            order=time,
            metric=name,
            replicates=windows,
            n_jobs=1,
        )
        assert result.metric().curve["value"].iloc[-1] == pytest.approx(expected, abs=0.002)


def test_a_classifier_is_scored_on_what_it_predicts():
    x, y = make_classification(ROWS, 8, weights=[0.9], class_sep=0.8, random_state=1)
    model, said = FixedThresholdClassifier(LogisticRegression(), threshold=0.1), np.empty(ROWS)
    for split in TOP:
        said[split.test] = clone(model).fit(x[split.train], y[split.train]).predict(x[split.test])
    result = estimate_capacity(model, x, y, replicates=5, n_jobs=1)
    for name in ("accuracy", "balanced_accuracy", "f1"):
        expected = getattr(metrics, f"{name}_score")(y, said)
        assert result.metric(name).curve["value"].iloc[-1] == pytest.approx(expected, abs=0.004)


@pytest.mark.parametrize(
    ("rare", "common", "positive"),
    [
        ("fraud", "normal", "fraud"),
        ("No", "Yes", "Yes"),
        (0, 1, "1"),
        (False, True, "True"),
        (2, 3, "2"),
    ],
)
@pytest.mark.slow
def test_the_positive_class_is_yes_or_else_the_rarer_and_every_output_names_it(
    tmp_path, rare, common, positive
):
    x, y = make_classification(ROWS, 8, weights=[0.8], random_state=1)
    labels = np.where(y, rare, common)
    found, named = (
        estimate_capacity(LogisticRegression(), x, labels, metric="f1", pos_label=label, **QUICK)
        for label in (None, positive)
    )
    assert found.metric().curve.equals(named.metric().curve)
    words = f"for the class '{positive}'"
    assert words in found.advice and words in compare(found, named).summary
    assert words in found.plot().axes[0].get_ylabel()
    if rare == "fraud":
        found.save(tmp_path)
        assert all("fraud" in (tmp_path / n).read_text() for n in ("report.html", "curve.csv"))
        assert read_json(tmp_path / "result.json")["results"][0]["metric"]["pos_label"] == "fraud"


def test_a_comparison_is_in_the_leading_metric():
    a, b, c = (
        estimate_capacity(LogisticRegression(), *problem(2), metric=metric, **QUICK)
        for metric in ("accuracy", "accuracy", "f1")
    )
    assert compare(a, b).metric == "accuracy"
    with pytest.raises(InputError, match="Say which to compare them in"):
        compare(a, c)


def test_the_calibrated_loss_ignores_how_sure_a_model_is():
    def sharpened(power):
        def fit_predict(x, y, x_test, seed):
            p = LogisticRegression().fit(x, y).predict_proba(x_test) ** power
            return p / p.sum(1, keepdims=True)

        result = estimate_capacity(fit_predict, *problem(2), replicates=5, n_jobs=1)
        return [result.metric(m).curve["value"].iloc[-1] for m in ("log_loss", "calibrated_loss")]

    (loss, calibrated), (sharp_loss, sharp_calibrated) = sharpened(1), sharpened(4)
    assert sharp_loss > 1.3 * loss
    assert sharp_calibrated == pytest.approx(calibrated, rel=0.03)


def test_many_classes_take_bounded_space():
    log_p = np.log(np.random.default_rng(0).dirichlet(np.ones(500), 7))
    assert len(classified(np.arange(7), log_p, np.arange(7)).rivals) == 7 * MOST_RIVALS


def test_a_score_is_forecast_upwards_within_its_range_and_a_goal_gets_its_rows():
    auc = fit_curve(SIZES, 0.95 - 2 / SIZES**0.5, 1e-4, metric="roc_auc").metric("roc_auc")
    value, low, high = auc.forecast(25_600)
    assert low < 0.95 - 2 / 160 < high and value == pytest.approx(0.9375, abs=0.003)
    assert auc.gain.low < 2 / 80 - 2 / 12_800**0.5 < auc.gain.high
    assert 0 <= auc.forecast(1e12).low < auc.forecast(1e12).high <= 1
    rows, low, high = auc.rows_for(0.935)
    assert low < (2 / 0.015) ** 2 < high and auc.forecast(rows).value == pytest.approx(0.935)
    assert [auc.chance(0.935, n) for n in (low, rows, high)] == pytest.approx([0.025, 0.5, 0.975])
    assert auc.rows_for(0.9999).rows == math.inf
    with pytest.raises(InputError, match="from 0 to 1, so 92 cannot be a goal"):
        auc.rows_for(92)


def test_a_score_is_never_quietly_read_as_a_loss():
    result = estimate_capacity(LogisticRegression(), *problem(2), replicates=2, n_jobs=1)
    with pytest.raises(InputError, match=r"As a log-loss, 0\.92 is no better"):
        result.rows_for(0.92)
    scores = fit_curve(SIZES, ndtr(np.log(SIZES) / 5), 1e-3, metric="accuracy")
    for member in (lambda: scores.curve, lambda: scores.metric("f1")):
        with pytest.raises(InputError, match="This curve holds accuracy"):
            member()
    with pytest.raises(InputError, match="shares for percentages"):
        fit_curve(SIZES, 90 - 100 / SIZES, metric="accuracy")


@pytest.mark.parametrize("metric", ["log_loss", "accuracy"])
def test_a_crossing_beyond_the_data_is_forecast(metric):
    """The two laws meet at 14,400 rows."""
    errors = {"simple": 0.2 + 1 / SIZES, "rich": 0.2 + 1 / 14_400 - 6 / 120 + 6 / SIZES**0.5}
    a, b = (
        fit_curve(SIZES, e if metric == "log_loss" else 1 - e, 1e-4, name=name, metric=metric)
        for name, e in errors.items()
    )
    comparison = compare(a, b, metric=metric)
    n, low, high = comparison.crossing_ahead
    assert low < 14_400 < high and n == pytest.approx(14_400, rel=0.25)
    assert "simple beats rich" in comparison.summary and "rich is gaining" in comparison.summary
    sign = 1 if metric == "log_loss" else -1
    assert sign * comparison.forecast(7000).value < 0 < sign * comparison.forecast(50_000).value


@pytest.mark.parametrize("classes", [2, 3])
def test_format_1_gives_the_metrics_that_it_can_and_says_so_of_the_rest(tmp_path, classes):
    def run():
        return estimate_capacity(
            LogisticRegression(), *problem(classes), replicates=2, n_jobs=1, cache=tmp_path
        )

    fresh = run()
    old = pq.read_schema(next(Path(__file__).parent.glob("fixtures/store-format-1/*/*.parquet")))
    for file in list(tmp_path.glob("*/*.parquet")):
        pq.write_table(pq.read_table(file).select(old.names).cast(old), file)
        file.rename(file.with_stem(file_digest(file)))
    before, stored = sorted(tmp_path.rglob("*")), run()
    assert sorted(tmp_path.rglob("*")) == before
    for name in ["balanced_accuracy", *["roc_auc", "f1", "brier"] * (classes == 2)]:
        np.testing.assert_allclose(stored.metric(name).curve, fresh.metric(name).curve, atol=1e-3)
    if classes > 2:
        with pytest.raises(InputError, match="stored with only the true class"):
            stored.metric("f1")


QUICK = {"replicates": 2, "n_jobs": 1}


def test_a_goal_that_is_in_the_wrong_units_is_pointed_out():
    with pytest.raises(InputError, match="could be a score or a log-loss"):
        estimate_capacity(LogisticRegression(), *problem(2), goal=0.92, **QUICK)
    result = estimate_capacity(
        LogisticRegression(), *problem(2), metric="log_loss", goal=0.92, **QUICK
    )
    assert "a loss of 0.92, is no better than ignoring the features" in result.advice
    x, _ = problem(2)
    with pytest.raises(InputError, match=r"For rmse, use result.metric\(\)"):
        estimate_capacity(Ridge(), x[:, 1:], x[:, 0], **QUICK).rows_for(0.4)


def test_scores_of_different_positive_classes_are_not_compared():
    x, y = problem(2)
    y = np.where(y == "b", "No", "Yes")
    no, yes, default = (
        estimate_capacity(LogisticRegression(), x, y, pos_label=label, **QUICK)
        for label in (False, "Yes", None)  # YAML reads a bare No as False
    )
    assert not compare(yes, default, metric="f1").curve["difference"].any()
    with pytest.raises(InputError, match="different positive classes"):
        compare(no, yes, metric="f1")


def test_a_size_with_too_few_groups_for_an_inner_search_is_left_out():
    search = GridSearchCV(Ridge(), {"alpha": [1]}, cv=GroupKFold(2))
    x, groups = problem(2)[0], np.arange(ROWS) // 20
    with pytest.warns(CapacityWarning, match="n = 20 is left out"):
        result = estimate_capacity(search, x[:, 1:], x[:, 0], groups=groups, **QUICK)
    assert result.curve["n"].tolist() == [40, 80, 160, 320]


def test_the_verdict_names_a_curve_that_goes_further_and_does_better():
    short = fit_curve(SIZES[:4], 0.85 - 5 / SIZES[:4], 1e-3, metric="roc_auc", name="a")
    long = fit_curve(SIZES, 0.95 - 4 / SIZES**0.5, 1e-3, metric="roc_auc", name="b")
    decision = Ranking([short, long], Prices()).decision
    assert decision.model == "a" and "With 6,400 rows, b does better: 0.900." in decision.text


@pytest.mark.parametrize("member", ["forecast(600)", "rows_for(0.2)", "gain", "baseline"])
def test_no_member_gives_a_log_loss_where_another_metric_leads(member):
    result = estimate_capacity(LogisticRegression(), *problem(2), metric="accuracy", **QUICK)
    with pytest.raises(InputError, match=re.escape(f"use result.metric().{member}")):
        eval(f"result.{member}")
    assert eval(f"result.metric().{member}") != eval(f"result.metric('log_loss').{member}")
    accuracy = result.metric().measured.value
    assert f"accuracy at n = 320: {accuracy:.4g}" in repr(result)


def test_the_reader_of_curve_files_knows_every_metric_and_its_direction():
    assert set(METRIC_KEYS) == set(METRICS)
    rising_to_one = {
        name for name in METRICS if METRICS[name].is_rising and METRICS[name].best == 1
    }
    assert rising_to_one == RISING_METRICS
