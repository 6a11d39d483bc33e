"""The mean of some statistics over replicates, with its covariance.

A replicate is one measurement of a whole curve on one set of held-out rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from .measurement import KNOWN, Measurement

_TINY = 1e-300
# What the scatter between replicates is expected to be counts as so many degrees of freedom.
_PRIOR_DEGREES_OF_FREEDOM = 6


@dataclass(frozen=True, eq=False)
class Replicate:
    """What each held-out row contributes to each statistic."""

    # The held-out rows, as indices into the dataset.
    rows: np.ndarray
    # Shape (statistics, rows). A statistic is the mean of its line, or NaN if it was not measured.
    contributions: np.ndarray
    # For each size: the number of models, and the variance of one's score that is due to its
    # training rows and its seed. That is NaN where there are under two.
    models: np.ndarray | None = None
    model_variance: np.ndarray | None = None


class Pooled(NamedTuple):
    """Means and their covariance. The fields are those of a `Measurement`."""

    values: np.ndarray
    between: np.ndarray
    rows: np.ndarray
    freedom: np.ndarray | float
    row_freedom: np.ndarray | float = KNOWN
    skew: np.ndarray | None = None

    def at_sizes(self, n: np.ndarray) -> Measurement:
        """Return these values as a curve with one level for each size, and no chords."""
        return Measurement(n, np.empty((0, 2)), *self)


class Deviations(NamedTuple):
    """How far each replicate, and each unit of data (a row, or a group), moves the means.

    The covariance is the sum of the outer products of both. Either part alone is too small:
    replicates share their data, and rows share their models.
    """

    means: np.ndarray
    # Shape (replicates, statistics).
    by_replicate: np.ndarray
    # Shape (units, statistics).
    by_unit: np.ndarray
    # The number of replicates that measured each statistic.
    replicates: np.ndarray
    # The covariance that the luck of each replicate's held-out rows alone would cause between them.
    from_test_rows: np.ndarray

    def pooled(self, from_models: np.ndarray | float = 0.0) -> Pooled:
        """Return the means and their covariance. `from_models` is as for `between`."""
        return Pooled(
            values=self.means,
            between=self.between(from_models),
            rows=self.by_unit.T @ self.by_unit,
            freedom=self.replicates - 1 + _PRIOR_DEGREES_OF_FREEDOM,
            row_freedom=self._row_degrees_of_freedom(),
            skew=self._skew(),
        )

    def between(self, from_models: np.ndarray | float) -> np.ndarray:
        """Return the covariance between replicates: a weighted mean of the seen and the expected.

        The scatter of a few replicates is too uncertain to use alone. It is expected to be what
        their held-out rows cause, plus `from_models`, which their training rows and seeds cause.
        """
        prior_share = _PRIOR_DEGREES_OF_FREEDOM / (_PRIOR_DEGREES_OF_FREEDOM + self.replicates - 1)
        seen = self.by_replicate * np.sqrt(1 - prior_share)
        expected = self.from_test_rows + from_models
        return seen.T @ seen + np.sqrt(np.outer(prior_share, prior_share)) * expected

    def _skew(self) -> np.ndarray:
        """Return the skewness of each mean, as the units give it."""
        scaled = self.by_unit / np.maximum(np.abs(self.by_unit).max(axis=0), _TINY)
        squares = scaled**2
        return (squares * scaled).sum(axis=0) / np.maximum(squares.sum(axis=0), 1) ** 1.5

    def _row_degrees_of_freedom(self) -> np.ndarray:
        """Satterthwaite's, for a sum of squares. They are few where a few units make most of it."""
        largest = np.maximum(np.abs(self.by_unit).max(axis=0), _TINY)
        squares = (self.by_unit / largest) ** 2
        total = squares.sum(axis=0)
        units = len(squares)
        variance_of_total = np.maximum((squares**2).sum(axis=0) - total**2 / units, _TINY)
        degrees = np.clip(2 * total**2 / variance_of_total, 2, max(units - 1, 2))
        return np.where(total > 0, degrees, KNOWN)


def deviations(replicates: Sequence[Replicate], groups: np.ndarray | None) -> Deviations:
    """Pool replicates of shuffled rows. `groups` has a code for each row of the dataset."""
    replicate_means = np.array([replicate.contributions.mean(axis=1) for replicate in replicates])
    is_measured = ~np.isnan(replicate_means)
    counts = is_measured.sum(axis=0)

    # Replicates count by their rows, as folds of whole groups can differ much in size.
    weights = is_measured * np.array([[len(replicate.rows)] for replicate in replicates], float)
    weights /= weights.sum(axis=0)
    means = np.nansum(weights * replicate_means, axis=0)
    by_replicate = np.where(is_measured, replicate_means - means, 0) * weights

    from_test_rows = np.zeros((len(means), len(means)))
    for replicate, replicate_weights in zip(replicates, weights, strict=True):
        contributions = np.nan_to_num(replicate.contributions.T)
        by_row = (contributions - contributions.mean(axis=0)) / len(contributions)
        effects = sum_by_unit(by_row, replicate.rows, groups) * replicate_weights
        from_test_rows += effects.T @ effects

    rows, by_row = _row_deviations(replicates, is_measured)
    return Deviations(
        means=means,
        by_replicate=by_replicate * _bessel_correction(counts),
        by_unit=sum_by_unit(by_row, rows, groups),
        replicates=counts,
        from_test_rows=from_test_rows,
    )


def sum_by_unit(by_row: np.ndarray, rows: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Sum these rows' deviations within each group, and scale them for an unbiased variance."""
    if groups is None:
        return by_row * _bessel_correction(len(by_row))
    _, group_of_row = np.unique(groups[rows], return_inverse=True)
    by_group = np.column_stack([np.bincount(group_of_row, column) for column in by_row.T])
    return by_group * _bessel_correction(len(by_group))


def _row_deviations(
    replicates: Sequence[Replicate], is_measured: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that were scored, and how far each of them moves each statistic."""
    rows = np.unique(np.concatenate([replicate.rows for replicate in replicates]))
    shape = (len(rows), is_measured.shape[1])
    totals = np.zeros(shape)
    times_scored = np.zeros(shape, np.int32)
    for replicate, has_statistic in zip(replicates, is_measured, strict=True):
        positions = np.searchsorted(rows, replicate.rows)
        totals[positions] += np.where(has_statistic, replicate.contributions.T, 0)
        times_scored[positions] += has_statistic

    is_scored = times_scored > 0
    row_counts = is_scored.sum(axis=0)
    # In place, as a large table makes this array large.
    by_row = np.divide(totals, times_scored, out=totals, where=is_scored)
    by_row -= by_row.sum(axis=0) / row_counts
    by_row *= is_scored
    by_row /= row_counts
    return rows, by_row


def _bessel_correction(count: np.ndarray | int) -> np.ndarray:
    """Return the factor on deviations from a sample's mean that makes their variance unbiased."""
    return np.sqrt(count / np.maximum(count - 1, 1))


def pool_windows(windows: Sequence[Replicate]) -> Pooled:
    """Pool successive windows of time, each of which resembles its neighbours.

    The covariance comes from the slowest cosines through the windows' means. They keep that
    resemblance, which single windows would average away. This is the equal-weighted cosine
    estimator of Lazarus, Lewis, Stock and Watson. It includes the noise of the rows.
    """
    window_means = np.array([window.contributions.mean(axis=1) for window in windows])
    weights = np.array([len(window.rows) for window in windows], dtype=float)
    weights /= weights.sum()
    means = weights @ window_means

    terms = max(round(math.sqrt(len(windows))), 1)
    frequencies = np.arange(1, terms + 1)
    times = (np.arange(len(windows)) + 0.5) / len(windows)
    cosines = math.sqrt(2) * np.cos(np.pi * np.outer(frequencies, times))
    amplitudes = cosines @ ((window_means - means) * weights[:, None])

    # So few terms leave the covariance uncertain. It is widened by Student's quantile and then
    # counts as known, so that forecasts allow for that too.
    amplitudes *= special.stdtrit(terms, 0.975) / special.ndtri(0.975)
    covariance = amplitudes.T @ amplitudes / terms
    return Pooled(means, between=covariance, rows=np.zeros_like(covariance), freedom=KNOWN)
