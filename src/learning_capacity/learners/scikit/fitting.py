"""Fits one scikit-learn model and gets its predictions, with short cuts for forests."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree

from ...outcome import FIT_SECONDS
from ..kind import TREES_PER_PART
from . import lean_forest, traits
from .adapter import Fitted, Prediction, TaskAdapter, Training
from .votes import FORESTS
from .weights import fit_with_weights

_UNLABELLED = -1  # as scikit-learn's semi-supervised models expect


def fit_and_predict(training: Training, adapter: TaskAdapter) -> Fitted:
    """Fit a new model, and return its prediction for each query."""
    model = training.new_model()
    if training.unlabelled is not None:
        training = _with_unlabelled_rows(training)
    if training.groups is not None:
        # An inner cross-validation by groups gets its splits ready-made, as `fit` is given none.
        for name, splitter in traits.group_splitters(model).items():
            splits = list(splitter.split(training.x, training.y, training.groups))
            model.set_params(**{name: splits})

    if type(traits.final_step(model)) in FORESTS and training.weights is None:
        model, training = _apply_preprocessing(model, training)
        if all(lean_forest.can_grow(model, training.x, query) for query in training.queries):
            return _grow_lean_forest(model, training, adapter)
        if type(model) in FORESTS and model.n_estimators > TREES_PER_PART:
            return _grow_forest_in_parts(model, training)

    started = time.perf_counter()
    if training.weights is None:
        model.fit(training.x, training.y)
    else:
        model = fit_with_weights(model, training.x, training.y, training.weights)
    fit_seconds = time.perf_counter() - started

    fitted = adapter.predict(model, training.y, training.queries)
    final = traits.final_step(model)
    fitted.weights = _count_weights(final)
    fitted.leaves = _count_leaves(final)
    fitted.facts = {FIT_SECONDS: fit_seconds} | fitted.facts
    return fitted


def _with_unlabelled_rows(training: Training) -> Training:
    """Append the unlabelled rows to the features, each with the label -1."""
    parts = [training.x, training.unlabelled]
    if sparse.issparse(training.x):
        x = sparse.vstack(parts, format="csr")
    elif isinstance(training.x, list):
        x = training.x + training.unlabelled
    elif hasattr(training.x, "iloc"):
        x = pd.concat(parts)
    else:
        x = np.concatenate(parts)
    y = np.ravel(training.y)
    if y.dtype.kind not in "fi":  # texts and unsigned integers cannot hold -1
        y = y.astype(object)
    unlabelled_count = np.shape(training.unlabelled)[0]
    return replace(training, x=x, y=np.append(y, [_UNLABELLED] * unlabelled_count))


def _apply_preprocessing(model: Any, training: Training) -> tuple[Any, Training]:
    """Fit and apply all but the last step of a Pipeline. Return that step and its data."""
    while type(model) is Pipeline:
        if len(model) > 1:
            preprocessing = model[:-1]
            x = preprocessing.fit_transform(training.x, training.y)
            queries = [preprocessing.transform(query) for query in training.queries]
            training = replace(training, x=x, queries=queries)
        model = model[-1]
    return model, training


def _grow_lean_forest(forest: Any, training: Training, adapter: TaskAdapter) -> Fitted:
    """Grow the same forest as `fit` would, without its overhead for each tree."""
    y, classes = adapter.forest_targets(training.y)
    values, leaves = lean_forest.grow(forest, training.x, y, np.concatenate(training.queries))
    query_ends = np.cumsum([len(query) for query in training.queries])
    predictions = [
        Prediction(part, classes, voters=forest.n_estimators)
        for part in np.split(values, query_ends[:-1])
    ]
    return Fitted(predictions, leaves=leaves)


def _grow_forest_in_parts(forest: Any, training: Training) -> Fitted:
    """Grow the same trees as one `fit` would, with only a few in memory at a time."""
    rng = np.random.RandomState(forest.random_state)  # shared, so the parts continue one stream
    tree_count = forest.n_estimators
    sums: list[Any] = [0.0] * len(training.queries)
    leaves = 0
    for start in range(0, tree_count, TREES_PER_PART):
        part_size = min(TREES_PER_PART, tree_count - start)
        part = clone(forest).set_params(n_estimators=part_size, random_state=rng, oob_score=False)
        part.fit(training.x, training.y)
        mean_of_trees = getattr(part, "predict_proba", part.predict)
        for index, query in enumerate(training.queries):
            sums[index] += part_size * mean_of_trees(query)
        leaves += _count_leaves(part) or 0
    classes = getattr(part, "classes_", None)
    predictions = [Prediction(total / tree_count, classes, voters=tree_count) for total in sums]
    return Fitted(predictions, leaves=leaves)


def _count_leaves(model: Any) -> int | None:
    """Return the number of leaves of a fitted tree or forest, and None for any other model."""
    if isinstance(model, FORESTS):
        return int(sum(tree.tree_.n_leaves for tree in model.estimators_))
    if isinstance(model, BaseDecisionTree):
        return int(model.tree_.n_leaves)
    return None


def _count_weights(model: Any) -> int | None:
    """Return the number of weights of a fitted linear model or MLP, and None for any other."""
    state = getattr(model, "__dict__", {})
    if "coefs_" in state:
        return sum(layer.size for layer in [*state["coefs_"], *state["intercepts_"]])
    if "coef_" not in state:
        return None
    count = np.size(state["coef_"])
    if getattr(model, "fit_intercept", False) and "intercept_" in state:
        count += np.size(state["intercept_"])
    return int(count)
