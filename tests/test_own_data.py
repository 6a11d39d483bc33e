"""A model sees the user's own data, says what it has to say, and fails by name."""

import random
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.semi_supervised import LabelSpreading

from learning_capacity import estimate_capacity, fit_curve
from learning_capacity.errors import CapacityWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore::learning_capacity.errors.CapacityWarning")
X, Y = make_classification(300, 4, n_redundant=0, random_state=0)
SEEN = []


def estimate(model, x=X, y=Y, **options):
    return estimate_capacity(model, x, y, **{"replicates": 2, "n_jobs": 1} | options)


class Spy(RegressorMixin, BaseEstimator):
    def fit(self, x, y):
        SEEN.append((getattr(x, "column_names", None), np.ndim(y)))
        return self

    def predict(self, x):
        return np.zeros(len(x))


def test_an_arrow_frames_names_and_a_column_of_targets_survive():
    SEEN.clear()
    estimate(Spy(), pa.table({"a": X[:, 0], "b": X[:, 1]}), X[:, 2:3])
    assert SEEN and all(seen == (["a", "b"], 2) for seen in SEEN)


class OnlyCodes(ClassifierMixin, BaseEstimator):
    """As XGBoost does, it refuses any labels but 0, 1, 2 and so on."""

    def fit(self, x, y):
        self.classes_ = np.unique(y)
        if self.classes_.tolist() != list(range(len(self.classes_))):
            raise ValueError("Invalid classes inferred from unique values of `y`.")
        self.inner_ = LogisticRegression().fit(x, y)
        return self

    def predict_proba(self, x):
        return self.inner_.predict_proba(x)


def test_a_model_that_demands_codes_gets_them_per_training_set():
    y = np.where(np.arange(300) % 100 == 7, "a rare one", np.array(["b", "c"])[Y])
    coded, plain = (estimate(model, y=y).curve for model in (OnlyCodes(), LogisticRegression()))
    pd.testing.assert_frame_equal(coded, plain)


def test_precomputed_distances_are_cut_on_both_axes():
    distances = np.linalg.norm(X[:, None] - X, axis=2)
    given = estimate(KNeighborsClassifier(metric="precomputed"), distances)
    pd.testing.assert_frame_equal(given.curve, estimate(KNeighborsClassifier()).curve)


def test_unlabelled_rows_train_and_are_never_scored():
    result = estimate(LabelSpreading(gamma=1), y=np.where(np.arange(300) < 100, -1, Y))
    assert result.curve["n"].iloc[-1] == 160
    assert "100 rows have the label -1" in " ".join(result.warnings)


class Complaining(LogisticRegression):
    def fit(self, x, y):
        if len(y) == 240:
            warnings.warn("the scores are all NaN", stacklevel=1)
        return super().fit(x, y)


def test_a_models_warning_is_passed_on_once_with_a_count_also_from_the_store(tmp_path):
    for _ in range(2):
        with pytest.warns(CapacityWarning) as said:
            estimate(Complaining(), cache=tmp_path)
        (own,) = [str(w.message) for w in said if "all NaN" in str(w.message)]
        assert "2 of 46" in own


def test_only_models_that_vote_are_smoothed_and_the_result_says_so():
    assert not estimate(BaggingClassifier(LogisticRegression(), 3)).smoothed
    assert "shares of votes" in estimate(RandomForestClassifier(3)).smoothed


class Drawing(RegressorMixin, BaseEstimator):
    def fit(self, x, y):
        import torch

        self.draw_ = random.random() + np.random.rand() + torch.rand(1).item()  # noqa: NPY002
        return self

    def predict(self, x):
        return np.full(len(x), self.draw_)


def test_global_generators_are_seeded_per_cell_and_left_as_they_were():
    torch = pytest.importorskip("torch")

    def states():
        legacy = np.random.get_state()  # noqa: NPY002
        return random.getstate(), legacy[1].tolist(), legacy[2], torch.get_rng_state().tolist()

    before, first = states(), estimate(Drawing(), y=X[:, 0])
    assert states() == before
    torch.rand(3)
    assert first.cells["energy"].is_unique
    assert first.curve.equals(estimate(Drawing(), y=X[:, 0]).curve)


@pytest.mark.parametrize("method", ["fit", "predict"])
def test_an_error_names_the_model_and_the_cell(method):
    broken = type("Broken", (Spy,), {method: lambda *_: 1 / 0})
    with pytest.raises(InputError, match=r"Broken failed in the cell \(n=15, .*ZeroDivisionError"):
        estimate(broken(), y=X[:, 0])


class KeepsApart(LogisticRegression):
    def fit(self, x, y, sample_weight=None):
        assert (sample_weight == x[:, 1] ** 2).all()
        self.groups_ = set(x[:, 0])
        return super().fit(x[:, 1:], y, sample_weight)

    def decision_function(self, x):
        assert not self.groups_ & set(x[:, 0])
        return super().decision_function(x[:, 1:])


def test_groups_and_weights_reach_an_inner_search():
    x = np.column_stack([np.arange(300) // 3, X])
    search = GridSearchCV(KeepsApart(), {"C": [0.1, 1]}, cv=GroupKFold(2), error_score="raise")
    result = estimate(search, x, groups=x[:, 0], sample_weight=x[:, 1] ** 2)
    assert result.curve["energy"].iloc[-1] < result.baseline


def test_one_replicate_does_not_call_a_good_model_signal_free():
    x, y = make_classification(
        200, 6, n_informative=4, n_redundant=0, n_clusters_per_class=1, random_state=0
    )
    assert "Cannot tell" in estimate(QuadraticDiscriminantAnalysis(), x, y, replicates=1).advice


@pytest.mark.parametrize("count", [2000, 30_000])
def test_a_very_fine_curve_gives_its_capacity(count):
    n = np.arange(100, 100 + count)
    result = fit_curve(n, 0.3 + 40 / n, 1e-5)
    assert len(result.curve) == 2000 if count == 2000 else 1000 < len(result.curve) <= 2000
    assert result.curve["capacity"].iloc[-1] == pytest.approx(40, rel=0.01)
    assert result.sigmoid.predict(n[-1:])["capacity"].item() == pytest.approx(40, rel=0.02)
