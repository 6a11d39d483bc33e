"""Whether rows that share a label, such as an id or a stretch of time, are alike beyond chance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

_SHUFFLES = 100
_CLEAR_STANDARD_ERRORS = 4.5
_MOST_CLASSES = 20


def target_columns(target: np.ndarray, classify: bool) -> np.ndarray:
    """A column for each common class, or else the ranks, which no outlier can sway."""
    if not classify:
        return pd.Series(target).rank(pct=True).to_numpy()[:, None]
    common = pd.Series(target).value_counts().index[:_MOST_CLASSES]
    return np.column_stack([target == label for label in common]).astype(float)


def likeness(values: np.ndarray, labels: np.ndarray) -> float:
    """The correlation of two rows with one label: 1 - (variance within a label) / (variance)."""
    sizes = np.bincount(labels)
    freedom, variance = len(labels) - np.count_nonzero(sizes), values.var(0, ddof=1).sum()
    if not (freedom and variance):
        return 0.0
    within = ((values - label_means(values, labels)[labels]) ** 2).sum() / freedom
    return float(1 - within / variance)


def label_means(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    sums = np.column_stack([np.bincount(labels, column) for column in values.T])
    return sums / np.maximum(np.bincount(labels), 1)[:, None]


def clear_likeness(values: np.ndarray, labellings: Sequence[np.ndarray], least: float) -> float:
    """The largest likeness of `least` or more that no shuffle of the rows comes near; or 0."""
    rng = np.random.RandomState(0)
    scored = [(likeness(values, labels), labels) for labels in labellings]
    for found, labels in sorted(scored, key=lambda pair: -pair[0]):
        if found < least:
            break
        chance = [likeness(rng.permutation(values), labels) for _ in range(_SHUFFLES)]
        if found > max(*chance, np.mean(chance) + _CLEAR_STANDARD_ERRORS * np.std(chance)):
            return found
    return 0.0


def joined_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """The finest groups that keep both kinds whole; None if one would hold much of the table."""
    size = first.max() + second.max() + 2
    links = sparse.coo_array((np.ones(len(first)), (first, second + first.max() + 1)), (size, size))
    both = pd.factorize(connected_components(links, directed=False)[1][first])[0]
    largest = max(np.bincount(first).max(), np.bincount(second).max(), len(both) / 5)
    return both if np.bincount(both).max() <= largest else None
