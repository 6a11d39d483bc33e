import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from learning_capacity import estimate_capacity
from learning_capacity.learners import one_by_one
from learning_capacity.learners.scikit import lean_forest
from learning_capacity.learners.scikit.adapter import Training
from learning_capacity.learners.scikit.fitting import fit_and_predict
from learning_capacity.learners.scikit.learner import ADAPTERS
from learning_capacity.store.fingerprint import describe

X, Y = make_classification(200, 5, random_state=0)


def test_a_forest_grown_in_parts_is_the_same_forest():
    def build():
        return make_pipeline(StandardScaler(), ExtraTreesClassifier(120, random_state=3))

    whole = build().fit(X[:150], Y[:150])
    parts = fit_and_predict(Training(build, X[:150], Y[:150], [X]), ADAPTERS["classification"])
    np.testing.assert_allclose(parts.predictions[0].values, whole.predict_proba(X), atol=1e-12)
    assert parts.predictions[0].voters == 120
    assert parts.leaves == sum(tree.get_n_leaves() for tree in whole[-1].estimators_)


@pytest.mark.slow
def test_workers_give_what_one_process_gives(monkeypatch):
    monkeypatch.setattr(one_by_one, "WORKER_START_SECONDS", 0.0)
    one, two = (
        estimate_capacity(RandomForestClassifier(3), X, Y, replicates=2, n_jobs=n) for n in (1, 2)
    )
    assert one.curve.equals(two.curve)


def scaled_by(factor):
    return FunctionTransformer(lambda x: factor * x)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (lambda: Ridge(1.0), lambda: Ridge(2.0)),
        (
            lambda: FunctionTransformer(lambda x: x + 1),
            lambda: FunctionTransformer(lambda x: x + 2),
        ),
        (lambda: scaled_by(1), lambda: scaled_by(2)),
        (
            lambda: scaled_by(np.ones(2000)),
            lambda: scaled_by(np.where(np.arange(2000) == 999, 2.0, 1)),
        ),
    ],
)
def test_a_model_is_known_by_its_parameters_and_its_code(one, other):
    assert describe(one()) == describe(one()) != describe(other())


@pytest.mark.parametrize(
    ("forest", "blanks", "lean"),
    [
        (RandomForestClassifier(7), False, True),
        (RandomForestClassifier(7, criterion="entropy", max_leaf_nodes=9), False, True),
        (RandomForestRegressor(7, max_features=0.5, min_samples_leaf=3), False, True),
        (RandomForestClassifier(7, criterion="log_loss", max_depth=3), False, True),
        (RandomForestClassifier(7, min_samples_split=9, min_impurity_decrease=0.01), False, True),
        (RandomForestClassifier(7, min_samples_leaf=0.05, ccp_alpha=0.01), False, True),
        (RandomForestRegressor(7, criterion="absolute_error"), False, True),
        (RandomForestClassifier(7, bootstrap=False), False, True),
        (ExtraTreesClassifier(7), False, True),
        (ExtraTreesRegressor(7, bootstrap=True, max_features=2), False, True),
        (RandomForestClassifier(7, class_weight="balanced"), False, False),
        (RandomForestClassifier(7, max_samples=0.5), False, False),
        (RandomForestClassifier(60), True, False),
    ],
)
def test_a_lean_forest_is_scikit_learns_own(forest, blanks, lean):
    rng, classify = np.random.default_rng(0), is_classifier(forest)
    x, x_test = rng.standard_normal((2, 150, 5))
    y = rng.choice([0, 2, 3], 150) if classify else x[:, 0] + rng.standard_normal(150)
    x[0, 0] = np.nan if blanks else 0
    forest = clone(forest).set_params(random_state=5)
    assert lean_forest.can_grow(forest, x, x_test) == lean
    adapter = ADAPTERS["classification" if classify else "regression"]
    found = fit_and_predict(Training(lambda: clone(forest), x, y, [x_test, x]), adapter)
    forest.fit(x, y)
    expected = forest.predict_proba(x_test) if classify else forest.predict(x_test)
    np.testing.assert_allclose(found.predictions[0].values, expected, atol=1e-12)
    assert found.leaves == sum(tree.get_n_leaves() for tree in forest.estimators_)
    assert not classify or found.predictions[0].classes.tolist() == [0, 2, 3]
