"""scikit-learn's own random forest, grown a tree at a time without its bookkeeping.

Most cells are small, and there cloning, validating and dispatching a tree costs several times as
much as growing it.
"""

from functools import cache
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

_ORDINARY = {"bootstrap": True, "max_samples": None, "class_weight": None, "monotonic_cst": None}


def can_grow(forest: Any, x: Any, x_test: Any) -> bool:
    return (
        type(forest) in (RandomForestClassifier, RandomForestRegressor)
        and all(getattr(forest, name, None) is value for name, value in _ORDINARY.items())
        and isinstance(forest.n_estimators, int)
        and isinstance(forest.random_state, int)
        and forest.n_estimators > 0
        and all(_is_plain(rows) for rows in (x, x_test))
        and _matches_this_version()
    )


def grow(forest: Any, x: np.ndarray, y: np.ndarray, x_test: np.ndarray) -> tuple[np.ndarray, int]:
    """The forest's probabilities or values for `x_test`, and its number of leaves."""
    x, x_test = (np.ascontiguousarray(rows, dtype=np.float32) for rows in (x, x_test))
    column = np.ascontiguousarray(y, dtype=float).reshape(-1, 1)
    seeds, stream = np.random.RandomState(forest.random_state), np.random.RandomState()
    settings = {name: getattr(forest, name) for name in forest.estimator_params}
    model = type(forest.estimator)(**settings | {"random_state": stream})
    total: Any = 0.0
    leaves = 0
    for index in range(forest.n_estimators):
        seed = seeds.randint(np.iinfo(np.int32).max)
        stream.seed(seed)
        counts = np.bincount(stream.randint(0, len(y), len(y), dtype=np.int32), minlength=len(y))
        stream.seed(seed)
        if index and _is_unpruned(model):
            tree = _another_tree(model, x, column, counts.astype(float))
        else:
            with config_context(assume_finite=True, skip_parameter_validation=index > 0):
                tree = model.fit(x, y, counts.astype(float), check_input=False).tree_
        total += tree.predict(x_test)
        leaves += int(tree.n_leaves)
    mean = total / forest.n_estimators
    return mean if is_classifier(forest) else mean[:, 0], leaves


def _is_unpruned(model: Any) -> bool:
    limits = (model.min_samples_leaf, model.min_samples_split)
    pruned = model.max_leaf_nodes or model.ccp_alpha or model.min_weight_fraction_leaf
    return not pruned and all(isinstance(limit, int) for limit in limits)


def _another_tree(fitted: Any, x: np.ndarray, column: np.ndarray, weights: np.ndarray) -> Any:
    """A tree with the settings of one that `fit` has checked on the same rows."""
    from sklearn.tree import _classes as parts

    classes, leaf = fitted.tree_.n_classes, fitted.min_samples_leaf
    if is_classifier(fitted):
        criterion = parts.CRITERIA_CLF[fitted.criterion](1, classes)
    else:
        criterion = parts.CRITERIA_REG[fitted.criterion](1, len(x))
    splitter = parts.DENSE_SPLITTERS["best"](
        criterion, fitted.max_features_, leaf, 0.0, fitted.random_state, None
    )
    split, depth = max(fitted.min_samples_split, 2 * leaf), fitted.max_depth or 2**31 - 1
    tree = parts.Tree(x.shape[1], classes, 1)
    parts.DepthFirstTreeBuilder(
        splitter, split, leaf, 0.0, depth, fitted.min_impurity_decrease
    ).build(tree, x, column, weights, None)
    return tree


def _is_plain(x: Any) -> bool:
    """A matrix of numbers that float32 holds, with no blanks."""
    is_matrix = type(x) is np.ndarray and x.ndim == 2 and x.size > 0 and x.dtype.kind in "fiub"
    return is_matrix and bool(-1e38 < float(x.min()) <= float(x.max()) < 1e38)


@cache
def _matches_this_version() -> bool:
    """How a forest seeds and builds its trees is not promised, so it is checked."""
    x, y = np.random.RandomState(0).standard_normal((60, 4)), np.arange(60) % 3
    classifier = RandomForestClassifier(3, min_samples_leaf=2, random_state=0).fit(x, y)
    regressor = RandomForestRegressor(3, max_depth=4, random_state=0).fit(x, y)
    try:
        same = np.allclose(grow(classifier, x, y, -x)[0], classifier.predict_proba(-x))
        return same and np.allclose(grow(regressor, x, y, -x)[0], regressor.predict(-x))
    except (AttributeError, ImportError, LookupError, TypeError, ValueError):
        return False
