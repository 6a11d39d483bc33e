"""The guards' measurement: how much lower a cheap model's error is if groups are not held out.

*Groups* are a code for each row, from 0. A row's *mates* are the rows of its proposed group that a
split could still separate from it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.tree import ExtraTreeRegressor

_MOST_ROWS = 2000
_MOST_ROWS_OF_A_GROUP = 50
_HALVINGS = 8
_LEAF_ROWS = 3
_MOST_SPLIT_CANDIDATES = 24
_CLEAR_STANDARD_ERRORS = 3
_FEWEST_TELLING_GROUPS = 6
_MOST_TARGET_COLUMNS = 8
_LARGEST_GROUP = 0.2  # as a share of the rows: one fold


def target_matrix(target: np.ndarray, classify: bool) -> np.ndarray:
    """Return a quantity's ranks, which no outlier sways, or a vector for each row's class."""
    if not classify:
        return pd.Series(target).rank(pct=True).to_numpy()[:, None]
    codes, labels = pd.factorize(target)
    if len(labels) <= _MOST_TARGET_COLUMNS:
        return np.eye(len(labels))[codes]
    return np.random.RandomState(0).normal(size=(len(labels), _MOST_TARGET_COLUMNS))[codes]


def residuals(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return what a least-squares fit to the columns of `basis` leaves of the values."""
    return values - basis @ np.linalg.lstsq(basis.T @ basis, basis.T @ values)[0]


def group_codes(*keys: np.ndarray | pd.Series) -> np.ndarray:
    """Return codes from 0 that are equal where all the keys are. A blank equals nothing."""
    groups = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        codes = pd.factorize(key)[0]
        codes = np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)
        # Codes stay under twice the number of rows, so each pair gets a number of its own.
        groups = pd.factorize(groups * 2 * len(codes) + codes)[0]
    return groups


def group_sizes(groups: np.ndarray) -> np.ndarray:
    """Return the size of each row's group."""
    return np.bincount(groups)[groups]


def linked_groups(pairs: np.ndarray, count: int) -> np.ndarray:
    """Return the connected components of so many nodes. Each column of `pairs` links two."""
    graph = sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (count, count))
    return connected_components(graph, directed=False)[1]


def joined_groups(first: np.ndarray | None, second: np.ndarray) -> np.ndarray | None:
    """Return the finest groups that keep both kinds whole; None if one would be far too large."""
    if first is None:
        return second
    # Each group of either kind is a node, and each row links its two groups.
    pairs = np.array([first, len(first) + second])
    joined = group_codes(linked_groups(pairs, 2 * len(first))[first])
    largest = max(group_sizes(first).max(), group_sizes(second).max(), _LARGEST_GROUP * len(first))
    return joined if group_sizes(joined).max() <= largest else None


@dataclass(frozen=True)
class Probe:
    """Extra trees on a sample of the rows. `groups` are those that the split keeps whole anyway.

    Its measurements are shares of the squared error. One that chance could explain is 0.
    """

    features: np.ndarray
    target: np.ndarray  # as `target_matrix` gives it
    classes: np.ndarray  # codes, which for a quantity are all 0
    groups: np.ndarray

    def splittable(self, groups: np.ndarray) -> np.ndarray:
        """Break up any group that is too large to hold out, or holds most of a class."""
        holds_class = group_sizes(group_codes(groups, self.classes)) > group_sizes(self.classes) / 2
        is_large = group_sizes(groups) > _LARGEST_GROUP * len(groups)
        return group_codes(np.where(holds_class | is_large, np.nan, groups))

    def shared_error(self, proposed: np.ndarray, trends: np.ndarray | None = None) -> float:
        """Return the share of a row's error that the other rows of its group give away.

        The trees predict whole groups that they have not seen. A model that had seen a row's
        group, as in a shuffled split, could correct its prediction by the group's mean error.
        With `trends`, neither what their columns explain counts, nor do a few odd groups.
        """
        proposed = self.splittable(proposed)
        rows = _sample(proposed)
        groups = group_codes(proposed[rows])
        already_whole = group_codes(groups, self.groups[rows])
        mate_counts = group_sizes(groups) - group_sizes(already_whole)
        has_mates = mate_counts > 0
        if not has_mates.any():
            return 0.0
        errors = self.errors(rows, groups)
        errors = errors - errors.mean(axis=0) if trends is None else residuals(errors, trends[rows])
        of_mates = _group_sums(errors, groups) - _group_sums(errors, already_whole)
        corrections = of_mates[has_mates] / mate_counts[has_mates, None]
        products = (errors[has_mates] * corrections).sum(axis=1)
        by_unit = np.bincount(already_whole[has_mates], products)  # copies are no further evidence
        by_chance = _CLEAR_STANDARD_ERRORS * np.sqrt(2 * by_unit @ by_unit)  # a pair counts twice
        by_group = np.bincount(groups[has_mates], products)
        # (Σx)² / Σx² is the effective number of groups that the evidence comes from.
        is_in_few = by_group.sum() ** 2 < _FEWEST_TELLING_GROUPS * by_group @ by_group
        if products.sum() <= by_chance or (trends is not None and is_in_few):
            return 0.0
        # The squared correlation between the rows' errors and their mates'.
        return products.sum() ** 2 / (errors[has_mates] ** 2).sum() / (corrections**2).sum()

    def error_saved(self, proposed: np.ndarray) -> float:
        """Return the share of the trees' own error that goes if the groups are not held out."""
        rows = _sample(proposed)
        if len(rows) < _MOST_ROWS / 2:  # a few large groups
            rows = np.random.RandomState(0).permutation(len(proposed))[:_MOST_ROWS]
        grouped = (self.errors(rows, proposed[rows]) ** 2).sum(axis=1)
        shuffled = (self.errors(rows, self.groups[rows]) ** 2).sum(axis=1)
        savings = grouped - shuffled
        by_unit = np.bincount(self.groups[rows], savings - savings.mean())
        if savings.sum() <= _CLEAR_STANDARD_ERRORS * np.sqrt(by_unit @ by_unit):
            return 0.0
        return savings.sum() / grouped.sum()

    def unexplained(self) -> float:
        """Return the share of the target's variance that the features leave."""
        rows = _sample(self.groups)
        return self.errors(rows, self.groups[rows]).var(axis=0).sum() / self.target.var(0).sum()

    def errors(self, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Return these rows' errors, when each half of the groups is predicted from the other."""
        rng = np.random.RandomState(0)
        features = self.features[rows]
        target = self.target[rows]
        groups = group_codes(groups)
        candidates = min(features.shape[1] // 2 + 1, _MOST_SPLIT_CANDIDATES)
        tree = ExtraTreeRegressor(
            min_samples_leaf=_LEAF_ROWS, max_features=candidates, random_state=rng
        )
        predictions = np.zeros_like(target)
        for _ in range(_HALVINGS if groups.any() else 0):
            is_first_half = rng.permutation(groups.max() + 1)[groups] % 2 == 0
            for is_training in (is_first_half, ~is_first_half):
                tree.fit(features[is_training], target[is_training])
                predicted = tree.predict(features[~is_training])
                predictions[~is_training] += predicted.reshape(len(predicted), -1)
        return target - predictions / _HALVINGS


def _group_sums(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return, for each row, the sums of the columns over its group."""
    return np.column_stack([np.bincount(groups, column)[groups] for column in values.T])


def _sample(groups: np.ndarray) -> np.ndarray:
    """Return a sample of row indices, with a few rows from each of some random groups.

    Groups of one row come last, and only fill the sample up.
    """
    turns = np.random.RandomState(0).permutation(groups.max() + 1)[groups]
    rows = np.lexsort((turns, group_sizes(groups) == 1))
    position_in_group = pd.Series(rows).groupby(groups[rows]).cumcount().to_numpy()
    return rows[position_in_group < _MOST_ROWS_OF_A_GROUP][:_MOST_ROWS]
