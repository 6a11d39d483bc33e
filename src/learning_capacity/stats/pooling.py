"""The mean of some statistics over replicates, and its covariance Σ d dᵀ + Σ e eᵀ.

d is how far one replicate moves the means, and e how far one row or group of the data does.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from .measurement import KNOWN


@dataclass(frozen=True, eq=False)
class Replicate:
    """Each held-out row's contribution (a column) to each statistic (a row).

    A statistic is NaN where the replicate did not measure it. `scatter` is, for each size, the
    variance of a model's score that comes from its training rows and its seed.
    """

    rows: np.ndarray
    contributions: np.ndarray
    scatter: np.ndarray | None = None


class Pooled(NamedTuple):
    """The last fields of a `Measurement`."""

    values: np.ndarray
    between: np.ndarray
    rows: np.ndarray
    freedom: np.ndarray | float
    row_freedom: np.ndarray | float = KNOWN


class Deviations(NamedTuple):
    """How far each replicate, and each unit (a row, or a group), moves the means.

    Either part alone under-covers: replicates share their data, and rows share their models.
    """

    means: np.ndarray
    by_replicate: np.ndarray
    by_unit: np.ndarray
    replicates: np.ndarray  # how many measured each statistic

    def pooled(self) -> Pooled:
        between, rows = (each.T @ each for each in (self.by_replicate, self.by_unit))
        freedom = np.maximum(self.replicates - 1, 1)
        return Pooled(self.means, between, rows, freedom, self.row_freedom())

    def row_freedom(self) -> np.ndarray:
        """Satterthwaite's, for a sum of squares: few where a few units make most of it."""
        squares = (self.by_unit / np.maximum(np.abs(self.by_unit).max(0), 1e-300)) ** 2
        total, units = squares.sum(0), len(squares)
        unevenness = np.maximum((squares**2).sum(0) - total**2 / units, 1e-300)
        freedom = np.clip(2 * total**2 / unevenness, 2, max(units - 1, 2))
        return np.where(total > 0, freedom, KNOWN)


def deviations(replicates: Sequence[Replicate], groups: np.ndarray | None) -> Deviations:
    means = np.array([replicate.contributions.mean(1) for replicate in replicates])
    measured = ~np.isnan(means)
    # Weighted by rows, as folds of whole groups can differ much in size.
    share = measured * np.array([[len(replicate.rows)] for replicate in replicates], dtype=float)
    share /= share.sum(0)
    mean, counts = np.nansum(share * means, axis=0), measured.sum(0)
    by_replicate = np.where(measured, means - mean, 0) * share * _unbiased(counts)

    size = max(replicate.rows.max() for replicate in replicates) + 1
    totals, times = np.zeros((size, len(mean))), np.zeros((size, len(mean)), np.int32)
    for replicate, own in zip(replicates, measured, strict=True):
        totals[replicate.rows] += np.where(own, replicate.contributions.T, 0)
        times[replicate.rows] += own
    scored = np.flatnonzero(times.any(1))
    per_row, seen = totals[scored] / np.maximum(times[scored], 1), times[scored] > 0
    by_unit = seen * (per_row - per_row.sum(0) / seen.sum(0)) / seen.sum(0)
    if groups is not None:
        _, unit_of = np.unique(groups[scored], return_inverse=True)
        by_unit = np.column_stack([np.bincount(unit_of, column) for column in by_unit.T])
    return Deviations(mean, by_replicate, by_unit * _unbiased(len(by_unit)), counts)


def _unbiased(count: np.ndarray | int) -> np.ndarray:
    return np.sqrt(count / np.maximum(count - 1, 1))


def pool_windows(windows: Sequence[Replicate]) -> Pooled:
    """For windows of time that resemble their neighbours.

    The covariance comes from the slowest cosines through the windows' means, which keep that
    resemblance where single windows would average it away (Lazarus, Lewis, Stock and Watson's
    equal-weighted cosine estimator). It includes the noise of the rows.

    So few cosines leave the covariance uncertain. It is widened by Student's quantile and then
    counts as known, so that forecasts allow for that too.
    """
    means = np.array([window.contributions.mean(1) for window in windows])
    share = np.array([len(window.rows) for window in windows], dtype=float)
    mean, count = (share := share / share.sum()) @ means, len(means)
    freedom = max(round(math.sqrt(count)), 1)
    waves = np.cos(np.pi * np.outer(np.arange(1, freedom + 1), np.arange(count) + 0.5) / count)
    slow = math.sqrt(2) * waves @ ((means - mean) * share[:, None])
    slow *= special.stdtrit(freedom, 0.975) / special.ndtri(0.975)
    return Pooled(mean, slow.T @ slow / freedom, np.zeros((len(mean), len(mean))), KNOWN)
