"""A learning curve from a single score for each of a few models.

Without predictions, the rows' own scatter is unknown, and ten scores say little about it. So a
usual amount of noise is assumed, and raised where the scores scatter more.

A *shortfall* is a score's distance from the metric's best value, and a *level* is the mean
shortfall at one size.
"""

from collections.abc import Mapping

import numpy as np

from ..estimate.metrics.base import Metric
from ..protocols.cell import Split
from ..stats.measurement import Measurement
from ..stats.unpaired import measure_unpaired

# Two models that are scored on the same rows share this much of their luck with those rows.
_SHARED_LUCK = 0.7
# The luck of a training run, as a share of the shortfall, at the largest size.
_TRAINING_NOISE = 0.02
# For a mean over rows, the variance of one row's part over its square.
_SQUARED_VARIATION = 3.0
# The assumed noise counts as much as so many scores that agree with it.
_PRIOR_SCORES = 4
_LEAST_MISTAKES = 2


def curve_of_scores(shortfalls: Mapping[Split, float], metric: Metric) -> Measurement:
    """Fit a level for each size by generalised least squares, given the models' shortfalls.

    A size that was scored on one fold is thus corrected for how hard that fold is.
    """
    splits = list(shortfalls)
    scores = np.array(list(shortfalls.values()))
    n = np.array([split.cell.n for split in splits])
    sizes, size_index = np.unique(n, return_inverse=True)
    design = np.eye(len(sizes))[size_index]
    # The mean score at each model's size.
    typical = (scores @ design / design.sum(axis=0))[size_index]

    test_rows = np.array([len(split.test) for split in splits])
    row_sd = np.sqrt(_variance_from_rows(typical, test_rows, metric))
    overlap = np.array([[_overlap(a.test, b.test) for b in splits] for a in splits])
    correlation = np.maximum(_SHARED_LUCK * overlap, np.eye(len(splits)))
    training_variance = (_TRAINING_NOISE * typical) ** 2 * sizes[-1] / n
    # The tiny term keeps it invertible where all the scores are perfect.
    noise = np.outer(row_sd, row_sd) * correlation + np.diag(training_variance + 1e-18)

    precision = np.linalg.inv(noise)
    covariance = np.linalg.inv(design.T @ precision @ design)
    levels = covariance @ design.T @ precision @ scores
    residuals = scores - design @ levels
    degrees_of_freedom = _PRIOR_SCORES + len(scores) - len(sizes)
    # The factor by which the scores' variance exceeds the assumed one.
    excess = (_PRIOR_SCORES + residuals @ precision @ residuals) / degrees_of_freedom
    if scores.min() >= 0:
        levels = np.maximum(levels, 0)
    return measure_unpaired(
        sizes, levels, covariance=max(excess, 1) * covariance, degrees_of_freedom=degrees_of_freedom
    )


def _variance_from_rows(shortfall: np.ndarray, test_rows: np.ndarray, metric: Metric) -> np.ndarray:
    """Return the variance that a score usually owes to the choice of its test rows."""
    if metric.counts_mistakes:
        share = np.clip(shortfall, _LEAST_MISTAKES / test_rows, 0.5)
        return share * (1 - share) / test_rows
    variance = _SQUARED_VARIATION * shortfall**2 / test_rows
    return variance / 2 if metric.family == "root" else variance


def _overlap(rows: np.ndarray, other_rows: np.ndarray) -> float:
    """Return the correlation of two test sets' means that their common rows cause."""
    return len(np.intersect1d(rows, other_rows)) / np.sqrt(len(rows) * len(other_rows))
