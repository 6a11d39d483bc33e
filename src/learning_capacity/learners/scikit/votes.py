"""Fit a scikit-learn model and predict, noting how many voters stand behind each probability."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import DensityMixin, clone, is_classifier
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree

from ...errors import InputError
from ...outcome import FIT_SECONDS, VOTES_ONLY
from ..kind import TREES_PER_PART
from . import lean_forest
from .weights import fit_with_weights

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
# Their `predict` is the likeliest class, which spares a second pass over the rows.
_PREDICT_THE_LIKELIEST = {
    cls.predict
    for cls in (RandomForestClassifier, KNeighborsClassifier, HistGradientBoostingClassifier)
}


@dataclass
class Prediction:
    """Probabilities of `classes`, or predicted values where `classes` is None.

    `chosen` is what `predict` returned, unless that is known to be the likeliest class.
    `decisions` are the model's own scores for the second of two classes.
    """

    values: np.ndarray
    classes: np.ndarray | None
    voters: Any = 0
    chosen: np.ndarray | None = None
    decisions: np.ndarray | None = None


@dataclass
class Fitted:
    """A model's predictions for each set of rows that it was asked about, and its size."""

    predictions: list[Prediction]
    weights: int | None = None
    leaves: int | None = None
    detail: str = ""
    facts: dict[str, float] = field(default_factory=dict)


def final_step(model: Any) -> Any:
    """The estimator that predicts, inside any Pipelines and wrappers that only hand it on."""
    inner = model.steps[-1][1] if isinstance(model, Pipeline) else _wrapped(model)
    return model if inner is None else final_step(inner)


def _wrapped(model: Any) -> Any:
    name = _WRAPPERS.get(type(model).__name__, "best_estimator_")
    return vars(model).get(name) if hasattr(model, "__dict__") else None


def fit_and_predict(
    model: Any, x: Any, y: Any, asked: list[Any], classify: bool, weights: Any = None
) -> Fitted:
    if type(final_step(model)) in _FORESTS and weights is None:
        while type(model) is Pipeline:
            if len(model) > 1:
                head = model[:-1]
                x, asked = head.fit_transform(x, y), [head.transform(rows) for rows in asked]
            model = model[-1]
        if all(lean_forest.can_grow(model, x, rows) for rows in asked):
            seen, codes = np.unique(np.ravel(y), return_inverse=True) if classify else (None, y)
            values, leaves = lean_forest.grow(model, x, np.ravel(codes), np.concatenate(asked))
            each = np.split(values, np.cumsum([len(rows) for rows in asked])[:-1])
            return Fitted([Prediction(v, seen, model.n_estimators) for v in each], leaves=leaves)
        if type(model) in _FORESTS and model.n_estimators > TREES_PER_PART:
            return _forest_in_parts(model, x, y, asked)
    started = time.perf_counter()
    if weights is None:
        model.fit(x, y)
    else:
        model = fit_with_weights(model, x, y, weights)
    final, facts = final_step(model), {FIT_SECONDS: time.perf_counter() - started}
    if classify:
        facts |= {} if hasattr(model, "predict_proba") else {VOTES_ONLY: 1.0}
        if isinstance(final, DensityMixin):
            raise InputError(
                "It has no classes_: its probabilities are of clusters. Use a classifier."
            )
        classes = model.classes_ if hasattr(model, "classes_") else np.unique(y)
        predictions = [_classify(model, rows, classes) for rows in asked]
    else:
        predictions = [Prediction(model.predict(rows), None) for rows in asked]
    return Fitted(predictions, _count_weights(final), _count_leaves(final), facts=facts)


def _classify(model: Any, x: Any, classes: np.ndarray) -> Prediction:
    while type(model) is Pipeline:  # its steps transform once, for all three questions
        for _, step in model.steps[:-1]:
            x = step.transform(x) if hasattr(step, "transform") else x
        model = model.steps[-1][1]
    if hasattr(model, "predict_proba"):
        found = Prediction(model.predict_proba(x), classes, _voters(model, x))
        is_likeliest = getattr(type(model), "predict", None) in _PREDICT_THE_LIKELIEST
        if hasattr(model, "predict") and not is_likeliest:
            found.chosen = np.ravel(model.predict(x))
    else:  # its choice is one vote
        chosen = np.ravel(model.predict(x))
        found = Prediction(1.0 * (chosen[:, None] == classes), classes, 1, chosen)
        if not found.values.any(1).all():
            raise InputError(
                "It has no predict_proba, and predicts values that are no classes of y. If the "
                "target is a quantity, set the task to regression."
            )
    if len(classes) == 2 and hasattr(model, "decision_function"):
        found.decisions = np.asarray(model.decision_function(x), dtype=float)
    return found


def _forest_in_parts(forest: Any, x: Any, y: np.ndarray, asked: list[Any]) -> Fitted:
    """The very same trees as one fit would grow, with only a few in memory at a time."""
    rng = np.random.RandomState(forest.random_state)  # shared, so the parts continue one stream
    trees, classify = forest.n_estimators, is_classifier(forest)
    totals: list[Any] = [0.0] * len(asked)
    leaves = 0
    for start in range(0, trees, TREES_PER_PART):
        count = min(TREES_PER_PART, trees - start)
        part = clone(forest).set_params(n_estimators=count, random_state=rng, oob_score=False)
        part.fit(x, y)
        for index, rows in enumerate(asked):
            totals[index] += count * (part.predict_proba(rows) if classify else part.predict(rows))
        leaves += _count_leaves(part) or 0
    classes = part.classes_ if classify else None
    return Fitted([Prediction(total / trees, classes, trees) for total in totals], leaves=leaves)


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
