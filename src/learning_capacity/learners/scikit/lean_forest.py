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
    seeds, stream = np.random.RandomState(forest.random_state), np.random.RandomState()
    settings = {name: getattr(forest, name) for name in forest.estimator_params}
    tree = type(forest.estimator)(**settings | {"random_state": stream})
    total: Any = 0.0
    leaves = 0
    for index in range(forest.n_estimators):
        seed = seeds.randint(np.iinfo(np.int32).max)
        stream.seed(seed)
        counts = np.bincount(stream.randint(0, len(y), len(y), dtype=np.int32), minlength=len(y))
        stream.seed(seed)
        with config_context(assume_finite=True, skip_parameter_validation=index > 0):
            tree.fit(x, y, sample_weight=counts.astype(float), check_input=False)
        total += tree.tree_.predict(x_test)
        leaves += int(tree.tree_.n_leaves)
    mean = total / forest.n_estimators
    return mean if is_classifier(forest) else mean[:, 0], leaves


def _is_plain(x: Any) -> bool:
    """A matrix of numbers that float32 holds, with no blanks."""
    is_matrix = type(x) is np.ndarray and x.ndim == 2 and x.size > 0 and x.dtype.kind in "fiub"
    return is_matrix and bool(-1e38 < float(x.min()) <= float(x.max()) < 1e38)


@cache
def _matches_this_version() -> bool:
    """How a forest seeds its trees is not promised, so it is checked."""
    x = np.random.RandomState(0).standard_normal((60, 4))
    y, forest = np.arange(60) % 3, RandomForestClassifier(3, random_state=0)
    try:
        found, _ = grow(forest, x, y, -x)
        return np.allclose(found, forest.fit(x, y).predict_proba(-x))
    except (AttributeError, TypeError, ValueError):
        return False
