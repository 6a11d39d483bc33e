"""Fit a scikit-learn model and predict, noting how many voters stand behind each probability."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree

from . import lean_forest

TREES_PER_PART = 50
_FORESTS = (
    RandomForestClassifier,
    RandomForestRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
)


@dataclass
class Prediction:
    """Probabilities of `classes`, or predicted values where `classes` is None."""

    values: np.ndarray
    classes: np.ndarray | None
    voters: Any = 0
    weights: int | None = None
    leaves: int | None = None


def final_step(model: Any) -> Any:
    """The estimator that predicts, inside any Pipelines and fitted searches."""
    if isinstance(model, Pipeline):
        return final_step(model.steps[-1][1])
    return final_step(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def fit_and_predict(model: Any, x: Any, y: np.ndarray, x_test: Any, classify: bool) -> Prediction:
    if type(final_step(model)) in _FORESTS:
        while type(model) is Pipeline:
            if len(model) > 1:
                head = model[:-1]
                x, x_test = head.fit_transform(x, y), head.transform(x_test)
            model = model[-1]
        if lean_forest.can_grow(model, x, x_test):
            values, leaves = lean_forest.grow(model, x, y, x_test)
            seen = np.unique(y) if classify else None
            return Prediction(values, seen, model.n_estimators, leaves=leaves)
        if type(model) in _FORESTS and model.n_estimators > TREES_PER_PART:
            return _forest_in_parts(model, x, y, x_test)
    model.fit(x, y)
    final = final_step(model)
    sizes = {"weights": _count_weights(final), "leaves": _count_leaves(final)}
    if not classify:
        return Prediction(model.predict(x_test), None, **sizes)
    classes = np.asarray(getattr(model, "classes_", np.unique(y)), dtype=int)
    return Prediction(model.predict_proba(x_test), classes, _voters(model, x_test), **sizes)


def _forest_in_parts(forest: Any, x: Any, y: np.ndarray, x_test: Any) -> Prediction:
    """The very same trees as one fit would grow, with only a few in memory at a time."""
    rng = np.random.RandomState(forest.random_state)  # shared, so the parts continue one stream
    trees, classify = forest.n_estimators, is_classifier(forest)
    total: Any = 0.0
    leaves = 0
    for start in range(0, trees, TREES_PER_PART):
        count = min(TREES_PER_PART, trees - start)
        part = clone(forest).set_params(n_estimators=count, random_state=rng, oob_score=False)
        part.fit(x, y)
        total += count * (part.predict_proba(x_test) if classify else part.predict(x_test))
        leaves += _count_leaves(part) or 0
    return Prediction(total / trees, part.classes_ if classify else None, trees, leaves=leaves)


def _voters(model: Any, x_test: Any) -> Any:
    if isinstance(model, Pipeline):
        if len(model) > 1 and isinstance(final_step(model), BaseDecisionTree):
            x_test = model[:-1].transform(x_test)
        return _voters(model[-1], x_test)
    if hasattr(model, "best_estimator_"):
        return _voters(model.best_estimator_, x_test)
    if isinstance(model, BaseDecisionTree):
        return model.tree_.n_node_samples[model.apply(x_test)]
    if isinstance(model, KNeighborsClassifier):
        return model.n_neighbors
    return len(model.estimators_) if isinstance(model, (*_FORESTS, BaggingClassifier)) else 0


def _count_leaves(model: Any) -> int | None:
    if isinstance(model, _FORESTS):
        return int(sum(tree.tree_.n_leaves for tree in model.estimators_))
    return int(model.tree_.n_leaves) if isinstance(model, BaseDecisionTree) else None


def _count_weights(model: Any) -> int | None:
    fitted = vars(model)
    if "coefs_" in fitted:
        return sum(layer.size for layer in [*fitted["coefs_"], *fitted["intercepts_"]])
    if "coef_" not in fitted:
        return None
    has_intercept = getattr(model, "fit_intercept", False) and "intercept_" in fitted
    return int(np.size(fitted["coef_"]) + (np.size(fitted["intercept_"]) if has_intercept else 0))
