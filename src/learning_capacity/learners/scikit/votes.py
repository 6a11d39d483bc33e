"""Gets a fitted classifier's probabilities, and the number of votes that each is a share of.

A share of a few votes can be exactly 0. The count lets the loss be smoothed later.
"""

from typing import Any

import numpy as np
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
from .adapter import Prediction
from .early_stopping import EarlyStoppedClassifier
from .traits import final_step, wrapped_estimator

FORESTS = (RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor)
# These methods return the likeliest class, so calling them would only repeat `predict_proba`.
_PREDICT_THE_LIKELIEST = {
    RandomForestClassifier.predict,
    KNeighborsClassifier.predict,
    HistGradientBoostingClassifier.predict,
    EarlyStoppedClassifier.predict,
}


def predict_classes(model: Any, x: Any, classes: np.ndarray) -> Prediction:
    """Return a fitted classifier's probabilities, choices and decision scores for `x`."""
    while type(model) is Pipeline:  # transform once, for all three
        x = _transform(model, x)
        _, model = model.steps[-1]

    if hasattr(model, "predict_proba"):
        prediction = Prediction(model.predict_proba(x), classes, voters=_count_voters(model, x))
        predicts_likeliest = getattr(type(model), "predict", None) in _PREDICT_THE_LIKELIEST
        if hasattr(model, "predict") and not predicts_likeliest:
            prediction.chosen = np.ravel(model.predict(x))
    else:  # its choice counts as a single vote
        chosen = np.ravel(model.predict(x))
        one_hot = (chosen[:, None] == classes).astype(float)
        if not one_hot.any(axis=1).all():
            raise InputError(
                "It has no predict_proba, and predicts values that are no classes of y. If the "
                "target is a quantity, set the task to regression."
            )
        prediction = Prediction(one_hot, classes, voters=1, chosen=chosen)

    if len(classes) == 2 and hasattr(model, "decision_function"):
        prediction.decisions = np.asarray(model.decision_function(x), dtype=float)
    return prediction


def _transform(pipeline: Pipeline, x: Any) -> Any:
    """Apply all but the last step. A sampler has no `transform`, and acts only in training."""
    for _, step in pipeline.steps[:-1]:
        if hasattr(step, "transform"):
            x = step.transform(x)
    return x


def _count_voters(model: Any, x: Any) -> Any:
    """Return the votes behind the probabilities for `x`, in all or per row; 0 if there are none."""
    final = final_step(model)
    if isinstance(final, BaseDecisionTree):  # the training rows in a leaf vote
        node_sizes = final.tree_.n_node_samples
        try:
            return node_sizes[final.apply(_input_of_final_step(model, x))]
        except Exception:  # a step may work only inside its own Pipeline
            is_leaf = final.tree_.children_left < 0
            return round(np.median(node_sizes[is_leaf]))
    if isinstance(final, KNeighborsClassifier):
        return final.n_neighbors
    if isinstance(final, FORESTS) or (isinstance(final, BaggingClassifier) and _bags_votes(final)):
        return len(final.estimators_)
    return 0


def _input_of_final_step(model: Any, x: Any) -> Any:
    """Return `x` as it reaches the estimator that predicts."""
    if isinstance(model, Pipeline):
        _, last_step = model.steps[-1]
        return _input_of_final_step(last_step, _transform(model, x))
    inner = wrapped_estimator(model)
    if inner is None:
        return x
    if hasattr(model, "support_"):  # a selector of features, such as RFE
        x = np.asarray(x)[:, model.support_]
    return _input_of_final_step(inner, x)


def _bags_votes(bagging: Any) -> bool:
    """Whether the members of a BaggingClassifier give votes, and not smooth probabilities."""
    member = final_step(bagging.estimator)
    voting_models = (BaseDecisionTree, KNeighborsClassifier, *FORESTS)
    return isinstance(member, voting_models) or not hasattr(member, "predict_proba")
