"""The Python interface, and the inputs that break other learning-curve tools."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.datasets import load_iris, make_classification
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import learning_capacity
from learning_capacity import compare, fit_curve
from learning_capacity.errors import InputError
from learning_capacity.store import spill

pytestmark = pytest.mark.filterwarnings("ignore::learning_capacity.errors.CapacityWarning")
X, Y = make_classification(500, 6, n_redundant=0, flip_y=0.1, random_state=0)
Z = X[:, 0] + np.sin(3 * X[:, 1]) + np.random.default_rng(0).normal(0, 0.3, 500)
CHECKED = 2  # stored cells that a later run trains again


def estimate(model, x=X, y=Y, **options):
    return learning_capacity.estimate_capacity(
        model, x, y, **{"replicates": 3, "n_jobs": 1} | options
    )


def assert_sound(result):
    curve = result.curve
    assert list(curve) == [
        "n",
        *(f"{q}{e}" for q in ("energy", "capacity") for e in ("", "_low", "_high")),
    ]
    assert np.isfinite(curve).all(axis=None)
    assert curve["n"].is_monotonic_increasing
    for name in ("energy", "capacity"):
        assert (curve[f"{name}_low"] <= curve[name]).all()
        assert (curve[name] < curve[f"{name}_high"]).all()
    energy, low, high = result.metric("log_loss").forecast(4 * curve["n"].iloc[-1])
    assert -math.inf < low <= energy < high < math.inf
    assert "nan" not in result.advice
    assert result.sigmoid.status and result.polynomial.status


class Counting(RegressorMixin, BaseEstimator):
    """Notes the rows of every fit, whose first feature is the row's number."""

    fits = []  # noqa: RUF012
    failure = None

    def fit(self, x, y):
        if Counting.failure and len(y) > 150:
            raise Counting.failure
        Counting.fits.append(x[:, 0])
        self.mean_ = y.mean()
        return self

    def predict(self, x):
        return np.full(len(x), self.mean_)


@pytest.fixture
def counting():
    Counting.fits, Counting.failure = [], None
    return Counting()


def test_the_result_object():
    result = estimate(GaussianNB())
    assert_sound(result)
    assert list(result.cells)[:7] == [
        "n",
        "nominal_n",
        "bootstrap",
        "fold",
        "block",
        "seed",
        "energy",
    ]
    assert len(result.cells) == 3 * (1 + 2 + 4 + 8 + 8)
    assert result.baseline == pytest.approx(math.log(2), abs=0.01)
    assert result.rows_for(0.0).rows == math.inf
    assert len(result.plot().axes) == 2


def test_rows_sorted_by_label_give_what_shuffled_rows_do():
    x, y = load_iris(return_X_y=True)
    order = np.random.default_rng(0).permutation(150)
    model = LogisticRegression(solver="newton-cholesky")
    ordered, shuffled = (
        estimate(model, x, y, replicates=5),
        estimate(model, x[order], y[order], replicates=5),
    )
    assert_sound(ordered)
    assert (
        ordered.curve["energy"].between(shuffled.curve.energy_low, shuffled.curve.energy_high).all()
    )


@pytest.mark.parametrize("names", [("z", "a"), (True, False), (1, -1), (0.0, 1.0)])
@pytest.mark.slow
def test_renamed_labels_give_the_same_result(names):
    model = DecisionTreeClassifier(max_depth=3)
    assert estimate(model, y=np.array(names)[Y]).curve.equals(estimate(model).curve)


def test_class_weights_follow_their_labels():
    named = estimate(LogisticRegression(class_weight={"a": 1, "b": 5}), y=np.array(["a", "b"])[Y])
    assert named.curve.equals(estimate(LogisticRegression(class_weight={0: 1, 1: 5})).curve)


def test_a_class_with_one_row_costs_little():
    lonely = estimate(GaussianNB(var_smoothing=1e-3), y=np.where(np.arange(500) == 7, 2, Y))
    assert_sound(lonely)
    assert lonely.curve["energy"].iloc[-1] < estimate(GaussianNB()).curve["energy"].iloc[-1] + 0.15


def test_training_sets_with_no_positives_cost_no_size():
    y = np.arange(2000) % 100 == 0
    result = estimate(LogisticRegression(), np.random.default_rng(0).normal(size=(2000, 2)), y)
    assert_sound(result)
    assert result.curve["n"].tolist() == [50, 100, 200, 400, 800, 1600]
    assert "left out" not in " ".join(result.warnings)


def test_more_neighbours_than_rows_leaves_that_size_out():
    with pytest.warns(UserWarning, match="n = 25 is left out"):
        result = estimate(KNeighborsClassifier(40))
    assert result.curve["n"].iloc[0] == 50


@pytest.mark.parametrize(
    "final", [KNeighborsClassifier(1), DecisionTreeClassifier(min_impurity_decrease=0)]
)
def test_votes_are_smoothed_inside_a_pipeline(final):
    result = estimate(make_pipeline(StandardScaler(), make_pipeline(final)))
    assert not result.warnings
    assert result.curve["energy"].max() < 1.5
    if isinstance(final, KNeighborsClassifier):  # one vote: p is 3/4 or 1/4
        right = result.scores["accuracy"]
        np.testing.assert_allclose(result.curve["energy"], -np.log(0.25) - right * np.log(3))


def test_floored_probabilities_are_warned_of():
    result = estimate(DummyClassifier(strategy="most_frequent"))
    assert "floor of 1e-15" in " ".join(result.warnings)


def test_sparse_matrices_texts_and_frames():
    huge = sparse.hstack([sparse.coo_matrix(X > 0), sparse.coo_matrix((500, 20_000))])
    seen = []

    class Watching(BernoulliNB):
        def fit(self, x, y):
            seen.append(sparse.issparse(x))
            return super().fit(x, y)

    assert_sound(estimate(Watching(), huge, replicates=2))
    assert all(seen)
    texts = [f"word{i % 7} {'good' if label else 'bad'}" for i, label in enumerate(Y)]
    assert (
        estimate(make_pipeline(CountVectorizer(), MultinomialNB()), texts).scores.accuracy.iloc[-1]
        == 1
    )
    frame = pd.DataFrame(X, index=np.arange(500)[::-1])
    np.testing.assert_allclose(
        estimate(GaussianNB(), frame, pd.Series(Y, frame.index)).curve, estimate(GaussianNB()).curve
    )


def test_a_fitted_estimator_is_untouched_and_gives_fresh_fits():
    fitted = LogisticRegression(warm_start=True).fit(X, Y)
    before = fitted.coef_.copy()
    assert estimate(fitted).curve.equals(estimate(LogisticRegression()).curve)
    np.testing.assert_array_equal(fitted.coef_, before)


def test_forty_rows_are_too_few_to_tell():
    result = estimate(GaussianNB(), X[:40], Y[:40])
    assert_sound(result)
    assert "too little data to tell" in result.advice.lower()


def test_blank_targets_are_left_out_and_counted():
    result = estimate(Ridge(), y=np.where(np.arange(500) < 5, np.nan, Z))
    assert result.warnings == ["5 of 500 rows have a blank target and are left out."]


def test_one_replicate_and_a_constant_model_still_have_intervals():
    assert_sound(estimate(GaussianNB(), replicates=1))
    assert_sound(estimate(DummyClassifier(strategy="uniform")))
    assert_sound(estimate(LinearRegression(), y=X[:, 0]))


def test_regression_takes_sigma_from_the_largest_size_and_is_free_of_units():
    result = estimate(Ridge(), y=Z)
    assert result.noise_std == pytest.approx(result.scores["rmse"].iloc[-1])
    assert result.curve["energy"].iloc[-1] == pytest.approx(0.5)
    np.testing.assert_allclose(estimate(Ridge(), y=1e6 * Z).curve, result.curve, rtol=1e-6)


def test_groups_stay_together(counting):
    rows = np.arange(500)
    estimate(counting, rows[:, None], Z, groups=[f"site {row % 50}" for row in rows])
    assert {len(set(fit % 50)) for fit in Counting.fits if len(fit) == 400} == {40}


def test_the_cache_trains_only_what_is_new(counting, tmp_path):
    first = estimate(counting, y=Z, replicates=2, cache=tmp_path)
    assert estimate(counting, y=Z, replicates=2, cache=tmp_path).curve.equals(first.curve)
    assert len(Counting.fits) == 2 * 23 + CHECKED
    estimate(counting, y=Z, replicates=3, cache=tmp_path)
    assert len(Counting.fits) == 3 * 23 + 2 * CHECKED
    estimate(counting, y=Z + 1, replicates=2, cache=tmp_path)
    assert len(Counting.fits) == 5 * 23 + 2 * CHECKED


@pytest.mark.parametrize(
    ("failure", "raised", "words"),
    [
        (RuntimeError("boom"), InputError, r"cell \(n=200, .*boom"),
        (KeyboardInterrupt(), KeyboardInterrupt, None),
    ],
)
def test_an_interruption_keeps_the_finished_cells(counting, tmp_path, failure, raised, words):
    Counting.failure = failure
    with pytest.raises(raised, match=words):
        estimate(counting, y=Z, cache=tmp_path)
    Counting.failure = None
    estimate(counting, y=Z, cache=tmp_path)
    assert len(Counting.fits) == 3 * 23 + CHECKED


def test_rtol_adds_replicates_until_it_is_met_or_says_why_not():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((2000, 10))
    y = x.sum(1) + rng.standard_normal(2000)

    def run(**options):
        result = estimate(Ridge(), x, y, replicates=5, **options)
        return result, (result.cells["n"] == 1600).sum()

    met, used = run(rtol=0.3)
    top = met.curve.iloc[-1]
    assert used > 5
    assert (top.capacity_high - top.capacity_low) / 2 <= 0.3 * top.capacity
    assert (met.cells["n"] == 50).sum() == 5 * 8  # further models go to the top sizes
    whole = estimate(Ridge(), x, y, replicates=int(used))
    both = met.cells.merge(whole.cells, on=["n", "bootstrap", "fold", "block"])
    assert len(both) == len(met.cells) and (both["rmse_x"] == both["rmse_y"]).all()
    assert compare(met, whole).curve["difference"].abs().max() < 1e-9
    spent, used = run(rtol=0.001, max_replicates=7)
    assert used == 7
    assert "max_replicates is spent" in spent.warnings[0]
    assert (
        "only more rows"
        in estimate(KNeighborsRegressor(), y=Z, replicates=10, rtol=0.001).warnings[0]
    )


def test_a_comparison_is_paired_and_finds_the_crossing():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((2000, 2))
    y = 2 * x[:, 0] + 0.6 * np.sin(3 * x[:, 1]) + rng.normal(0, 0.3, 2000)
    linear, local = (estimate(m, x, y, replicates=5) for m in (Ridge(), KNeighborsRegressor()))
    found = compare(linear, local, metric="log_loss")
    assert found.paired
    assert found.noise_std == local.noise_std < linear.noise_std
    scaled = linear.curve["energy"] * (linear.noise_std / local.noise_std) ** 2
    np.testing.assert_allclose(found.curve["difference"], scaled - local.curve["energy"])
    (crossing,) = found.crossings
    assert 50 < crossing.low < crossing.n < crossing.high < 800
    assert "KNeighborsRegressor beats Ridge" in found.summary

    twin = compare(linear, estimate(Ridge(1.1), x, y, replicates=5), metric="log_loss").curve.iloc[
        -1
    ]
    alone = linear.curve.iloc[-1]
    assert twin.difference_high - twin.difference_low < (alone.energy_high - alone.energy_low) / 50
    with pytest.raises(InputError, match="not measured on the same rows"):
        compare(linear, estimate(Ridge(), x, y, seed=1))


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (SVC(), {"metric": "log_loss"}, "CalibratedClassifierCV"),
        (GaussianNB, {}, "must be a scikit-learn estimator"),
        (GaussianNB(), {"protocol": "halfing"}, "Did you mean 'halving'"),
        (GaussianNB(), {"y": Y[:-1]}, "500 rows but y has 499"),
        (GaussianNB(), {"y": Y * 0}, "fewer than two distinct"),
        (GaussianNB(), {"y": Z}, "If it is a quantity"),
        (Ridge(), {"y": np.array(["a", "b"])[Y]}, "needs numeric targets"),
        (GaussianNB(), {"replicates": 0}, "replicates must be"),
        (GaussianNB(), {"x": X[:12], "y": Y[:12]}, "Too little data to tell"),
    ],
)
def test_bad_input_names_its_cause(model, options, words):
    with pytest.raises(InputError, match=words):
        estimate(model, **options)


N = 50 * 2.0 ** np.arange(8)


@pytest.mark.parametrize("stderr", [None, 0.01, 0.0])
@pytest.mark.parametrize(
    ("n", "loss"),
    [
        (N, np.full(8, 0.7)),
        (N, np.zeros(8)),
        (N, 0.5 + N / 1e4),
        (N, np.array([1, 0.7, 0.6, 0.8, 0.9, 0.6, 0.45, 0.4])),
        (N[::-1], 0.2 + 3 / N[::-1] ** 0.3),
        (N[:3], np.array([1, 0.7, 0.6])),
        (np.tile(N, 2), np.append(0.2 + 9 / N, 0.21 + 9 / N)),
        (N, np.where(N == 400, np.nan, 9 / N - 1)),
    ],
    ids=["flat", "zero", "rising", "double", "unsorted", "three", "repeated", "blank"],
)
def test_odd_curves_get_a_sound_answer(n, loss, stderr):
    assert_sound(fit_curve(n, loss, stderr, metric="log_loss"))


@pytest.mark.parametrize("n", [N, np.geomspace(50, 6400, 15).round()])
@pytest.mark.parametrize("stderr", [None, 1e-6])
def test_an_exact_curve_gives_its_capacity(n, stderr):
    result = fit_curve(n, 0.3 + 12 / n, stderr)
    np.testing.assert_allclose(result.curve["capacity"], 12, rtol=1e-6)
    assert result.regime == "flat"
    assert result.forecast(25_600).energy == pytest.approx(0.3 + 12 / 25_600, rel=0.005)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (([1, 2], [1, 0.5]), "at least 3 distinct sizes"),
        (([1, 2, 3], [1, 0.5]), "differ in length"),
        (([0, 2, 3], [1, 0.5, 0.4]), "above 0"),
        (([1, 2, 3], [1, "low", 0.4]), "must be numbers"),
        (([1, 2, 3], [1, np.inf, 0.4]), "infinite"),
        (([1, 2, 3], [1, 0.5, 0.4], [0.1, -0.1, 0.1]), "negative"),
    ],
)
def test_a_bad_curve_names_its_cause(given, words):
    with pytest.raises(InputError, match=words):
        fit_curve(*given)


def test_a_search_sees_the_labels_in_their_own_order():
    order = np.argsort(-Y, kind="stable")  # the first row is a 1
    tree = DecisionTreeClassifier(max_depth=2)
    search = GridSearchCV(tree, {"class_weight": [{0: 1, 1: 20}]}, cv=2)
    direct = clone(tree).set_params(class_weight={0: 1, 1: 20})
    found, expected = (estimate(m, X[order], Y[order], replicates=1) for m in (search, direct))
    np.testing.assert_allclose(found.curve["energy"], expected.curve["energy"])


def test_a_rare_class_does_not_hide_a_faulty_model():
    with pytest.raises(InputError, match=r"failed in the cell.*max_depth"):
        estimate(DecisionTreeClassifier(max_depth=-1), y=np.r_[2, Y[1:]])


def test_a_perfect_fit_is_called_one():
    assert "makes no mistakes" in estimate(LinearRegression(), y=X[:, 0]).advice


def test_one_replicate_as_printed_has_intervals_of_some_width():
    curve = estimate(GaussianNB(), protocol="paper", replicates=1).curve
    assert (curve["energy_high"] - curve["energy_low"]).min() > 1e-3


@pytest.mark.parametrize(
    "values",
    [[-0.9, -0.6, -0.5], [0.5, 0.7, 0.8], [20, 31, 35], pd.Series([0.3, 0.2, 0.1], name="error")],
)
def test_a_score_is_not_read_as_a_loss(values):
    with pytest.raises(InputError, match="may not be a loss"):
        fit_curve([10, 100, 1000], values)


def test_a_series_in_another_order_is_paired_by_its_index_or_refused():
    frame, y = pd.DataFrame(X, index=np.arange(500) + 7), pd.Series(Y, np.arange(500) + 7, name="y")
    shuffled = y.sample(frac=1, random_state=0)
    assert estimate(GaussianNB(), frame, shuffled).curve.equals(estimate(GaussianNB()).curve)
    with pytest.raises(InputError, match=r"y\.loc\[X\.index\]"):
        estimate(GaussianNB(), pd.DataFrame(X), pd.Series(Y).sample(frac=1, random_state=0))
    with pytest.raises(InputError, match=r"y\.loc\[X\.index\]"):
        estimate(GaussianNB(), pd.DataFrame(X).sample(frac=1, random_state=0), pd.Series(Y))


def test_a_loss_and_its_interval_are_never_negative():
    data = make_classification(600, random_state=0)
    curve = estimate(LogisticRegression(), *data, replicates=2).curve
    assert curve["energy_low"].min() >= 0
    given = fit_curve([100, 200, 400], [0.3, 0.1, 0.05], stderr=0.1).curve
    assert given["energy_low"].min() == 0


def test_outcomes_that_leave_the_memory_give_the_same_result(monkeypatch):
    whole = estimate(GaussianNB(), metric="f1")
    monkeypatch.setattr(spill, "_BYTES_IN_MEMORY", 10_000)
    packed = estimate(GaussianNB(), metric="f1")
    assert sum(len(outcome.rows) > 0 for outcome in packed.models.outcomes.facts.values()) < 5
    assert packed.curve.equals(whole.curve) and packed.advice == whole.advice


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compare(estimate(Ridge()), estimate(GaussianNB())), "different units"),
        (lambda: estimate(GaussianNB(), groups="site"), "one value per row"),
        (lambda: estimate(GaussianNB(), groups=X[:, :2]), "one value per row"),
        (lambda: estimate(Ridge(), y=Z * 1e-90), "other units"),
        (lambda: fit_curve([1, 2, 4], [3, 2, 1]).forecast([8, 16]), "one positive"),
        (lambda: fit_curve([1, 2, 4], [3, 2, 1]).rows_for(None), "finite number"),
    ],
)
def test_arguments_of_the_wrong_sort(call, message):
    with pytest.raises(InputError, match=message):
        call()
