"""Grows scikit-learn's own random forest or extra trees, a tree at a time, without its bookkeeping.

Most cells are small, and there cloning, validating and dispatching a tree costs several times as
much as growing it. This follows scikit-learn's internals, so `can_grow` first checks that it still
gives the same forest.
"""

from functools import cache
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor

from .votes import FORESTS

_REQUIRED_SETTINGS = {
    "max_samples": None,
    "class_weight": None,
    "monotonic_cst": None,
}
_LARGEST_INT32 = np.iinfo(np.int32).max
_LARGEST_FLOAT32 = 1e38


def can_grow(forest: Any, x: Any, x_test: Any) -> bool:
    """Whether `grow` gives this forest's results on these features."""
    return (
        type(forest) in FORESTS
        and all(getattr(forest, name, None) is value for name, value in _REQUIRED_SETTINGS.items())
        and isinstance(forest.n_estimators, int)
        and isinstance(forest.random_state, int)
        and forest.n_estimators > 0
        and _is_finite_matrix(x)
        and _is_finite_matrix(x_test)
        and _matches_installed_version()
    )


def grow(forest: Any, x: np.ndarray, y: np.ndarray, x_test: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the forest's probabilities or values for `x_test`, and its number of leaves."""
    x = np.ascontiguousarray(x, dtype=np.float32)
    x_test = np.ascontiguousarray(x_test, dtype=np.float32)
    y_column = np.ascontiguousarray(y, dtype=float).reshape(-1, 1)
    forest_rng = np.random.RandomState(forest.random_state)
    tree_rng = np.random.RandomState()  # reseeding one generator is quicker than making many
    settings = {name: getattr(forest, name) for name in forest.estimator_params}
    template = type(forest.estimator)(**settings | {"random_state": tree_rng})

    total: Any = 0.0
    leaves = 0
    for index in range(forest.n_estimators):
        # scikit-learn starts both the bootstrap and the tree from the tree's seed.
        seed = forest_rng.randint(_LARGEST_INT32)
        row_weights = None
        if forest.bootstrap:
            tree_rng.seed(seed)
            bootstrap = tree_rng.randint(0, len(y), len(y), dtype=np.int32)
            row_weights = np.bincount(bootstrap, minlength=len(y)).astype(float)
        tree_rng.seed(seed)
        if index > 0 and _is_unpruned(template):
            tree = _build_like(template, x, y_column, row_weights)
        else:
            with config_context(assume_finite=True, skip_parameter_validation=index > 0):
                tree = template.fit(x, y, row_weights, check_input=False).tree_
        total += tree.predict(x_test)
        leaves += int(tree.n_leaves)

    mean = total / forest.n_estimators
    if is_classifier(forest):
        return mean, leaves
    return mean[:, 0], leaves


def _is_unpruned(tree: Any) -> bool:
    """Whether the tree has only the simple limits on its size that `_build_like` handles."""
    if tree.max_leaf_nodes or tree.ccp_alpha or tree.min_weight_fraction_leaf:
        return False
    return isinstance(tree.min_samples_leaf, int) and isinstance(tree.min_samples_split, int)


def _build_like(fitted: Any, x: np.ndarray, y_column: np.ndarray, weights: Any) -> Any:
    """Build a low-level tree with the settings of one that `fit` has validated on the same rows."""
    from sklearn.tree import _classes as internals

    class_counts = fitted.tree_.n_classes
    output_count = 1
    if is_classifier(fitted):
        criterion = internals.CRITERIA_CLF[fitted.criterion](output_count, class_counts)
    else:
        criterion = internals.CRITERIA_REG[fitted.criterion](output_count, len(x))
    min_leaf = fitted.min_samples_leaf
    min_leaf_weight = 0.0
    monotonic_constraints = None
    splitter = internals.DENSE_SPLITTERS[fitted.splitter](
        criterion,
        fitted.max_features_,
        min_leaf,
        min_leaf_weight,
        fitted.random_state,
        monotonic_constraints,
    )
    min_split = max(fitted.min_samples_split, 2 * min_leaf)
    max_depth = fitted.max_depth or _LARGEST_INT32
    builder = internals.DepthFirstTreeBuilder(
        splitter, min_split, min_leaf, min_leaf_weight, max_depth, fitted.min_impurity_decrease
    )
    tree = internals.Tree(x.shape[1], class_counts, output_count)
    builder.build(tree, x, y_column, weights, None)
    return tree


def _is_finite_matrix(x: Any) -> bool:
    """Whether `x` is a matrix of numbers that float32 can hold, with no blanks."""
    is_matrix = type(x) is np.ndarray and x.ndim == 2 and x.size > 0 and x.dtype.kind in "fiub"
    return is_matrix and -_LARGEST_FLOAT32 < float(x.min()) <= float(x.max()) < _LARGEST_FLOAT32


@cache
def _matches_installed_version() -> bool:
    """Whether `grow` agrees with the installed scikit-learn on three small forests."""
    x = np.random.RandomState(0).standard_normal((60, 4))
    y = np.arange(60) % 3
    forests = [
        RandomForestClassifier(3, min_samples_leaf=2, random_state=0),
        RandomForestRegressor(3, max_depth=4, random_state=0),
        ExtraTreesClassifier(3, random_state=0),
    ]
    for forest in forests:
        predict = getattr(forest.fit(x, y), "predict_proba", forest.predict)
        try:
            grown, _ = grow(forest, x, y, -x)
        except (AttributeError, ImportError, LookupError, TypeError, ValueError):
            return False
        if not np.allclose(grown, predict(-x)):
            return False
    return True
