"""Fit a scikit-learn model and predict, noting how many voters stand behind each probability."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import DensityMixin, clone, is_classifier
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

from ...errors import InputError
from . import lean_forest
from .kinds import TREES_PER_PART
from .traits import parts, require_probabilities

_WRAPPERS = {
    "FrozenEstimator": "estimator",
    **dict.fromkeys(["RFE", "RFECV", "SelfTrainingClassifier"], "estimator_"),
    **dict.fromkeys(["FixedThresholdClassifier", "TunedThresholdClassifierCV"], "estimator_"),
}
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
    detail: str = ""


def final_step(model: Any) -> Any:
    """The estimator that predicts, inside any Pipelines and wrappers that only hand it on."""
    inner = model.steps[-1][1] if isinstance(model, Pipeline) else _wrapped(model)
    return model if inner is None else final_step(inner)


def _wrapped(model: Any) -> Any:
    name = _WRAPPERS.get(type(model).__name__, "best_estimator_")
    return vars(model).get(name) if hasattr(model, "__dict__") else None


def fit_and_predict(
    model: Any, x: Any, y: Any, x_test: Any, classify: bool, options: Mapping[str, Any] = {}
) -> Prediction:
    """`options` go to `fit`."""
    if type(final_step(model)) in _FORESTS and not options:
        while type(model) is Pipeline:
            if len(model) > 1:
                head = model[:-1]
                x, x_test = head.fit_transform(x, y), head.transform(x_test)
            model = model[-1]
        if lean_forest.can_grow(model, x, x_test):
            seen, codes = np.unique(np.ravel(y), return_inverse=True) if classify else (None, y)
            values, leaves = lean_forest.grow(model, x, np.ravel(codes), x_test)
            return Prediction(values, seen, model.n_estimators, leaves=leaves)
        if type(model) in _FORESTS and model.n_estimators > TREES_PER_PART:
            return _forest_in_parts(model, x, y, x_test)
    model.fit(x, y, **options)
    final = final_step(model)
    sizes: dict[str, Any] = {"weights": _count_weights(final), "leaves": _count_leaves(final)}
    if not classify:
        return Prediction(model.predict(x_test), None, **sizes)
    require_probabilities(model)
    if isinstance(final, DensityMixin):
        raise InputError("It has no classes_: its probabilities are of clusters. Use a classifier.")
    classes = model.classes_ if hasattr(model, "classes_") else np.unique(y)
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
    """0 unless the model's probabilities are shares of votes."""
    final = final_step(model)
    if isinstance(final, BaseDecisionTree):
        sizes = final.tree_.n_node_samples
        with suppress(Exception):  # a step may work only inside its own Pipeline
            return sizes[final.apply(_as_it_arrives(model, x_test))]
        return round(np.median(sizes[final.tree_.children_left < 0]))
    if isinstance(final, KNeighborsClassifier):
        return final.n_neighbors
    votes = isinstance(final, _FORESTS) or (
        isinstance(final, BaggingClassifier) and _bags_votes(final)
    )
    return len(final.estimators_) if votes else 0


def _as_it_arrives(model: Any, x: Any) -> Any:
    """What the final step is given. A sampler has no `transform`, and acts only in training."""
    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            x = step.transform(x) if hasattr(step, "transform") else x
        return _as_it_arrives(model.steps[-1][1], x)
    if (inner := _wrapped(model)) is None:
        return x
    return _as_it_arrives(
        inner, np.asarray(x)[:, model.support_] if hasattr(model, "support_") else x
    )


def _bags_votes(bagging: Any) -> bool:
    member = final_step(bagging.estimator)
    voting = (BaseDecisionTree, KNeighborsClassifier, *_FORESTS)
    return isinstance(member, voting) or not hasattr(member, "predict_proba")


def has_smooth_bagging(model: Any) -> bool:
    return any(isinstance(p, BaggingClassifier) and not _bags_votes(p) for p in parts(model))


def _count_leaves(model: Any) -> int | None:
    if isinstance(model, _FORESTS):
        return int(sum(tree.tree_.n_leaves for tree in model.estimators_))
    return int(model.tree_.n_leaves) if isinstance(model, BaseDecisionTree) else None


def _count_weights(model: Any) -> int | None:
    fitted = getattr(model, "__dict__", {})
    if "coefs_" in fitted:
        return sum(layer.size for layer in [*fitted["coefs_"], *fitted["intercepts_"]])
    if "coef_" not in fitted:
        return None
    has_intercept = getattr(model, "fit_intercept", False) and "intercept_" in fitted
    return int(np.size(fitted["coef_"]) + (np.size(fitted["intercept_"]) if has_intercept else 0))
