"""Comparisons of estimates that have 95% intervals. An answer of None means "cannot tell"."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd
from scipy import special

from ..stats.interval import Interval

_FEWEST_POINTS = 3


def scaled(interval: Interval, factor: float) -> Interval:
    """Multiply an estimate and its interval by a positive number."""
    return Interval(*(float(end * factor) for end in interval))


def difference(a: Interval, b: Interval) -> Interval:
    """Return a - b, with their errors taken as independent."""
    value = a.value - b.value
    down = math.hypot(a.value - a.low, b.high - b.value)
    up = math.hypot(a.high - a.value, b.value - b.low)
    return Interval(value, value - down, value + up)


def is_positive(interval: Interval) -> bool | None:
    """Whether the whole interval lies above 0, or under it."""
    if interval.low > 0:
        return True
    if interval.high < 0:
        return False
    return None


def is_above(a: Interval, b: Interval) -> bool | None:
    """Whether a is clearly above b, or clearly under it."""
    return is_positive(difference(a, b))


def is_within(interval: Interval, low: float, high: float) -> bool | None:
    """Whether the whole interval lies between `low` and `high`, or wholly outside them."""
    if low <= interval.low and interval.high <= high:
        return True
    if interval.high < low or interval.low > high:
        return False
    return None


def all_hold(answers: Iterable[bool | None]) -> bool | None:
    """Return True if all the answers are, False if one is, and else None."""
    distinct = set(answers)
    if False in distinct:
        return False
    if distinct == {True}:
        return True
    return None


def mean_interval(values: pd.Series) -> Interval:
    """Return the mean, with Student's interval."""
    mean = values.mean()
    half_width = values.sem() * special.stdtrit(values.count() - 1, 0.975)
    return Interval(mean, mean - half_width, mean + half_width)


def rank_correlation(a: pd.Series, b: pd.Series) -> float:
    """Return Spearman's correlation of the complete pairs; NaN for under 3, or for a constant."""
    pairs = pd.DataFrame({"a": a, "b": b})
    return float(pairs.corr("spearman", min_periods=_FEWEST_POINTS).iloc[0, 1])


class Line(NamedTuple):
    """A least-squares line. `p_value` is that of its slope."""

    slope: Interval
    intercept: float
    p_value: float
    r_squared: float

    def __str__(self) -> str:
        half_width = self.slope.high - self.slope.value
        return f"slope {self.slope.value:.3g} ± {half_width:.2g}, R² {self.r_squared:.3f}"


def regress(x: pd.Series, y: pd.Series) -> Line | None:
    """Fit a line to the complete pairs. Return None if there are under 3, or x is constant."""
    from scipy.stats import linregress  # slow to import, and most figures have no line

    is_complete = x.notna() & y.notna()
    x = x[is_complete]
    y = y[is_complete]
    if len(x) < _FEWEST_POINTS or x.nunique() < 2:
        return None
    fit = linregress(x, y)
    half_width = special.stdtrit(len(x) - 2, 0.975) * fit.stderr
    slope = Interval(fit.slope, fit.slope - half_width, fit.slope + half_width)
    return Line(slope, fit.intercept, fit.pvalue, fit.rvalue**2)
