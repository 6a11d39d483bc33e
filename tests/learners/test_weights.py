"""Sample weights reach whatever predicts, and scikit-learn's config reaches every worker."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import RFE, RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from learning_capacity import estimate_capacity
from learning_capacity.data.arrays import as_dataset
from learning_capacity.errors import InputError
from learning_capacity.learners import one_by_one
from learning_capacity.learners.scikit.learner import ScikitLearner
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.halving import Halving

RNG = np.random.default_rng(0)
X, HEAVY = RNG.normal(size=(500, 2)), RNG.random(500) < 0.3
Y, WEIGHTS = 1 * (np.where(HEAVY, 1, -1) * X[:, 0] > 0), np.where(HEAVY, 50.0, 1.0)
LINEAR = LogisticRegression()
SCALED = make_pipeline(StandardScaler(), LINEAR)


@pytest.mark.parametrize(
    "model",
    [
        VotingClassifier([("a", LINEAR), ("b", SCALED)], voting="soft"),
        make_pipeline(StandardScaler(), VotingClassifier([("a", LINEAR)], voting="soft")),
        StackingClassifier([("a", LINEAR)], cv=2),
        OneVsRestClassifier(LINEAR),
        CalibratedClassifierCV(SCALED, cv=2),
        FixedThresholdClassifier(LINEAR, threshold=0.4),
        GridSearchCV(SCALED, {"logisticregression__C": [1]}, cv=2),
        GridSearchCV(OneVsRestClassifier(SCALED), {"n_jobs": [1]}, cv=2, scoring="accuracy"),
        RFE(LINEAR, n_features_to_select=2),
        RFECV(LINEAR, cv=2),
        GridSearchCV(Pipeline([("m", "passthrough")]), {"m": [LINEAR]}, cv=2, scoring="accuracy"),
        AdaBoostClassifier(n_estimators=3),
    ],
    ids=lambda model: type(model).__name__,
)
def test_weights_arrive(model):
    """The heavy rows have the opposite rule, so a model without the weights gets them all wrong."""
    cells = Cells(ScikitLearner(model), as_dataset(X, Y, "classification", weights=WEIGHTS))
    (outcome,) = cells.obtain(Halving().on(500).splits()[:1], 1).values()
    assert outcome.right[HEAVY[outcome.rows]].mean() > 0.75


@pytest.mark.parametrize(
    "model", [KNeighborsClassifier(), CalibratedClassifierCV(KNeighborsClassifier(), cv=2)]
)
def test_a_model_that_takes_none_is_refused_unless_only_the_scores_are_weighted(model):
    options = {"sample_weight": WEIGHTS, "replicates": 1, "n_jobs": 1}
    with pytest.raises(InputError, match=r"KNeighborsClassifier takes no.*weight_scores_only"):
        estimate_capacity(model, X, Y, **options)
    result = estimate_capacity(model, X, Y, weight_scores_only=True, **options)
    assert result.scores["accuracy"].iloc[-1] < 0.35


def test_a_bag_draws_by_the_weights_for_members_that_take_none():
    cells = Cells(
        ScikitLearner(BaggingClassifier(KNeighborsClassifier(), 5)),
        as_dataset(X, Y, "classification", weights=WEIGHTS),
    )
    (outcome,) = cells.obtain(Halving().on(500).splits()[:1], 1).values()
    assert outcome.right[HEAVY[outcome.rows]].mean() > 0.75


@pytest.mark.slow
def test_workers_have_the_callers_config(monkeypatch):
    monkeypatch.setattr(one_by_one, "WORKER_START_SECONDS", 0.0)
    by_name = ColumnTransformer([("a", "passthrough", ["a"])])
    model, frame = (
        make_pipeline(StandardScaler(), by_name, LINEAR),
        pd.DataFrame(X, columns=["a", "b"]),
    )
    with sklearn.config_context(transform_output="pandas"):
        one, two = (estimate_capacity(model, frame, Y, replicates=2, n_jobs=n) for n in (1, 2))
    assert one.curve.equals(two.curve)


@pytest.mark.parametrize(
    "model",
    [TransformedTargetRegressor(), AdaBoostRegressor(KNeighborsRegressor(), n_estimators=1)],
    ids=lambda model: type(model).__name__,
)
def test_weights_arrive_at_a_regressor_that_does_not_name_them(model):
    cells = Cells(ScikitLearner(model), as_dataset(X, 1.0 * HEAVY, "regression", weights=WEIGHTS))
    (outcome,) = cells.obtain(Halving().on(500).splits()[:1], 1).values()
    assert np.abs(outcome.score[HEAVY[outcome.rows]]).mean() < 0.2
