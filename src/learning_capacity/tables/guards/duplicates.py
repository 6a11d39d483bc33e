"""Finds rows that are equal, or nearly so, more often than chance explains.

In a coarse table, or one with few columns, rows also meet by chance, and new rows would do so too.
Chance is measured on a spliced table, in which each row's two halves come from different rows.

A *leak* is the share of a cheap model's squared error that a row's duplicates give away.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from .probe import Probe, group_codes, group_sizes, linked_groups

# A row's k nearest neighbours are its twins if the k-th is so much nearer than the next.
_GAPS = np.array([0.65, 0.3, 0.05])
_NEIGHBOURS = 25
_TIMES_CHANCE = 2
_SPACING_RATIO = 3
_LEAST_CERTAIN_SHARE = 0.1
# The share of the squared error that duplicates must give away: of their own, and of the table's.
_LEAST_LEAK = 0.25
_LEAST_TOTAL_LEAK = 0.08
_SAMPLE_ROWS = 600
_BLOCK_ROWS = 4096
_BLOCK_ROUNDS = 3


def equal_rows(points: np.ndarray) -> np.ndarray:
    """Return a code for each row, from 0, that equal rows share."""
    # Adding 0 turns -0 into 0, which would hash differently.
    return group_codes(pd.util.hash_pandas_object(pd.DataFrame(points + 0.0), index=False))


def duplicate_groups(
    points: np.ndarray, probe: Probe, exact_only: bool, is_held_out: np.ndarray | None
) -> Iterator[np.ndarray]:
    """Yield a group code for each row: first for exact duplicates, then for near-duplicates.

    Each is yielded only if it is beyond chance and would leak. `points` has the rows as numbers,
    and `probe` measures the leak. `exact_only` skips the near-duplicates. `is_held_out` marks the
    test rows, if the user has split the table.
    """
    equal = equal_rows(points)
    _, first_of_each = np.unique(equal, return_index=True)
    distinct = points[first_of_each]
    rng = np.random.RandomState(0)
    middle = points.shape[1] // 2
    spliced = np.hstack([rng.permutation(distinct[:, :middle]), distinct[:, middle:]])
    by_chance = np.count_nonzero(group_sizes(equal_rows(spliced)) > 1)
    if not middle:  # the values of one column recur by chance if they are few, or evenly spaced
        gaps = np.diff(np.sort(distinct.ravel()))
        if len(gaps) < _NEIGHBOURS:
            return
        by_chance = np.count_nonzero(gaps < _SPACING_RATIO * gaps.min())
    repeated = np.count_nonzero(np.bincount(equal) > 1)
    if repeated > _TIMES_CHANCE * by_chance:
        are_certain = not by_chance and _are_plain_copies(equal, probe, is_held_out)
        if are_certain or probe.shared_error(equal) > _LEAST_LEAK:
            yield equal
    if exact_only or not middle or len(distinct) < 2 * _NEIGHBOURS:
        return

    # On a sample, find the gap that gives the largest share of rows a twin.
    sample = rng.permutation(len(distinct))[:_SAMPLE_ROWS]
    distances, neighbours = _nearest(distinct, sample)
    counts = _twin_counts(distances, _GAPS)
    shares = np.mean(counts > 0, axis=1)
    if shares.max() > _LEAST_TOTAL_LEAK:  # keep the part that is beyond chance
        chance_counts = _twin_counts(_nearest(spliced, sample)[0], _GAPS)
        shares *= 1 - _TIMES_CHANCE * chance_counts.sum(axis=1) / counts.sum(axis=1).clip(1)
    if shares.max() <= _LEAST_TOTAL_LEAK:
        return
    gap = _GAPS[shares.argmax()]
    counts = counts[shares.argmax()]
    has_twins = counts > 0
    to_furthest_twin = distances[has_twins, counts[has_twins] - 1]
    radius = np.median(to_furthest_twin)

    def links(rows: np.ndarray, distances: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        """Pair each row with its twins, and with any row that is as near as twins usually are."""
        is_twin = np.arange(distances.shape[1]) < _twin_counts(distances, gap)[:, None]
        positions, ranks = np.nonzero(is_twin | (distances <= radius))
        return np.array([rows[positions], neighbours[positions, ranks]])

    # Searching all rows is costly, so the sample's twins must leak first. Indexing by `equal`
    # takes a distinct row's group to each of its copies.
    sampled_groups = linked_groups(links(sample, distances, neighbours), len(distinct))
    leak = probe.shared_error(sampled_groups[equal])
    if leak > max(_LEAST_LEAK, _LEAST_TOTAL_LEAK / shares.max()):
        pairs = [
            rows[links(np.arange(len(rows)), *_nearest(distinct[rows]))]
            for rows in _blocks(distinct)
        ]
        yield linked_groups(np.hstack(pairs), len(distinct))[equal]


def _are_plain_copies(equal: np.ndarray, probe: Probe, is_held_out: np.ndarray | None) -> bool:
    """Whether equal rows have equal targets, and are much of a small table or test set.

    Those may be too few for the probe to be sure of.

    `equal` has a code for each row, which equal rows share.
    """
    is_repeated = group_sizes(probe.splittable(equal)) > 1
    if is_held_out is not None:
        is_repeated = is_repeated[is_held_out]
    # Splitting the groups by target makes no new ones if equal rows agree on it.
    share_targets = group_codes(equal, equal_rows(probe.target)).max() == equal.max()
    return bool(share_targets and is_repeated.mean() > _LEAST_CERTAIN_SHARE)


def _nearest(
    points: np.ndarray, rows: np.ndarray | slice = slice(None)
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances from some rows to their nearest other points, and those points' rows."""
    search = NearestNeighbors(n_neighbors=_NEIGHBOURS + 1, algorithm="brute").fit(points)
    distances, neighbours = search.kneighbors(points[rows])
    return distances[:, 1:], neighbours[:, 1:]  # the nearest point is the row itself


def _twin_counts(distances: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Return, for each gap, each row's number of neighbours before its last such gap, or 0."""
    has_gap = distances[:, :-1] < np.multiply.outer(gaps, distances[:, 1:])
    return (has_gap * np.arange(1, _NEIGHBOURS)).max(axis=-1)


def _blocks(points: np.ndarray) -> Iterator[np.ndarray]:
    """Halve the rows along random directions, several times over, so that twins share a block."""
    rng = np.random.RandomState(0)
    pending = [np.arange(len(points))] * (_BLOCK_ROUNDS if len(points) > _BLOCK_ROWS else 1)
    while pending:
        rows = pending.pop()
        if len(rows) <= _BLOCK_ROWS:
            yield rows
        else:
            first, second = points[rng.choice(rows, 2, replace=False)]
            pending += np.array_split(rows[np.argsort(points[rows] @ (first - second))], 2)
