"""What chosen rows, or corrected labels, have been worth in random rows.

A *shortfall* is a metric's distance from its best value, and `top` is the largest training set. A
test row's *part* is its term in the shortfall, which is the mean of the parts.
"""

import math

import numpy as np
import pandas as pd
from scipy import special

from ..estimate.metric_curve import MetricCurve
from ..results.result import Result
from ..stats.interval import Interval

_NORMAL_QUANTILE = float(special.ndtri(0.975))
# The forecast is tested up to about so many times the largest training set.
_MOST_FACTOR = 20
# The folds train on each other's test rows, which adds to the variance across rows.
_VARIANCE_FACTOR = 1.25


def rows_worth(better: Result, plain: Result) -> Interval:
    """Return the random rows that `plain` would need to gain what `better` has over it.

    Both are one model's results on the same test rows. It is negative where `better` is worse.
    """
    curve = plain.metric()
    gain = _paired_gain(better, plain)
    level = curve.shortfall.levels[-1]  # at the largest size
    # The log of the rows that give the gain, and each end of its interval.
    centre, low, high = (_log_rows_for(curve, level - value)[0] for value in gain)
    # The forecast's shape is uncertain too, whatever the gain is.
    _, least, most = _log_rows_for(curve, level - gain.value, is_of_shape=True)
    below = math.hypot(centre - low, centre - least)
    above = math.hypot(high - centre, most - centre)
    rows = np.exp([centre, centre - below, centre + above])
    return Interval(*(rows - curve.top).tolist())


def _paired_gain(better: Result, plain: Result) -> Interval:
    """Return by how much the largest models of `better` fall short less, row for row."""
    differences = {}
    better_parts, plain_parts = (_top_parts(result) for result in (better, plain))
    for replicate in better_parts.keys() & plain_parts.keys():
        differences[replicate] = plain_parts[replicate] - better_parts[replicate]
    by_row = pd.concat(differences.values()).groupby(level=0).mean()
    assert better.models
    groups = better.models.data.groups
    # The rows of a group depend on each other, so the variance is taken over groups.
    units = by_row.index if groups is None else groups[by_row.index]
    unit_sums = (by_row - by_row.mean()).groupby(units).sum()
    variance = (unit_sums**2).sum() / len(by_row) ** 2
    margin = _NORMAL_QUANTILE * math.sqrt(_VARIANCE_FACTOR * variance)
    return Interval(by_row.mean(), by_row.mean() - margin, by_row.mean() + margin)


def _top_parts(result: Result) -> dict[tuple[int, int], pd.Series]:
    """Return, for each replicate, each test row's part in the largest model's shortfall."""
    models = result.models
    assert models
    _, metric = models.find_metric(result.record.metric)
    measured = models.curve(metric)
    top = len(measured.measurement.n) - 1
    return {
        key: pd.Series(replicate.contributions[top], replicate.rows)
        for key, replicate in measured.replicates.items()
    }


def _log_rows_for(curve: MetricCurve, shortfall: float, is_of_shape: bool = False) -> np.ndarray:
    """Return the log of the rows at which the curve has this shortfall, within its reach.

    With `is_of_shape` the ends of the forecast's own range follow, and else the same value again.
    """
    fall = curve.shortfall.levels[-1] - shortfall
    if fall <= 0:
        rows = [min(curve.forecaster.rows_for(shortfall).rows, curve.top)] * 3
    elif is_of_shape:
        rows = list(curve.forecaster.rows_to_gain(fall))
    else:
        rows = [curve.forecaster.rows_to_gain(fall).rows] * 3
    return np.log(np.minimum(rows, _MOST_FACTOR * curve.top))
