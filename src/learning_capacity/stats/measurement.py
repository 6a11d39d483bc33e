"""A measured learning curve: its level at each size, its chords, and their joint uncertainty.

The level U is a loss, or any other quantity that falls with data, such as 1 - AUC. A chord is
(U(small) - U(large)) / (1/small - 1/large). That is a mean of the capacity C(N) = -N² dU/dN
between the two sizes, and it assumes no shape for the curve.
"""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from .interval import CAPACITY_COLUMNS, Interval, interval_columns

# The degrees of freedom of a variance that is known exactly.
KNOWN = 1e9
# A chord is clearly positive from so many standard errors above 0.
CLEAR_STANDARD_ERRORS = 3
# A chord from N/2 to N averages C with the weight 1/N², under which log N averages log(0.68 N).
_CHORD_POSITION = math.log2(1 / 0.68)
# A steep C is seldom a straight line in log-log. This is the error in log C per squared slope.
_ERROR_PER_SQUARED_SLOPE = 0.2
_LARGEST_SQUARED_SLOPE = 4
# As a share of the level, so that even a noiseless curve has intervals of some width.
_RESOLUTION = 1e-9
# Per unit of skewness, an interval grows by this share on the side of the long tail, which is about
# what Hall's transformation gives. On the other side it shrinks by less, as a log scale does too.
_GROWTH_PER_SKEW = 1.1
_SHRINKAGE_PER_SKEW = 0.3
# A log scale lengthens an interval's upper side by at most this factor. With one or two errors
# among the test rows, it would otherwise allow any accuracy at all.
_MOST_STRETCH = 2


class FittedLaw(Protocol):
    """A law for U(N) that was fitted to a curve, such as the paper's sigmoid."""

    def predict(self, n: ArrayLike) -> pd.DataFrame:
        """Return U and C with their intervals at these sizes, or no rows if the fit failed."""


@dataclass(frozen=True, eq=False)
class Measurement:
    """Any interval is that of a contrast: a vector of coefficients, one for each of `values`.

    The fields' names are keys of stored files.
    """

    # The training sizes, ascending.
    n: np.ndarray
    # Each chord's (small, large) sizes, ascending.
    spans: np.ndarray
    # The level at each size, then the chords, then the baseline's level if there is one.
    values: np.ndarray
    # The covariance of `values` is the sum of a part between replicates and a part across rows.
    between: np.ndarray
    rows: np.ndarray
    # The degrees of freedom of those two parts: one number, or one for each value.
    freedom: np.ndarray | float
    row_freedom: np.ndarray | float = KNOWN
    # The skewness of each value's error, as where a few rows have huge losses. If it was not
    # measured, as with errors that someone stated, intervals are plain and symmetric.
    skew: np.ndarray | None = None

    @property
    def levels(self) -> np.ndarray:
        """The curve's level at each size."""
        return self.values[: len(self.n)]

    @property
    def level_covariance(self) -> np.ndarray:
        sizes = slice(len(self.n))
        return self.between[sizes, sizes] + self.rows[sizes, sizes]

    @property
    def baseline(self) -> float | None:
        """The level of a model that ignores the features, if that was measured."""
        if len(self.values) == len(self.n) + len(self.spans):
            return None
        return float(self.values[-1])

    @property
    def chord_index(self) -> np.ndarray:
        """The positions of the chords in `values`."""
        return len(self.n) + np.arange(len(self.spans))

    @property
    def chord_n(self) -> np.ndarray:
        """The size at which each chord estimates C."""
        small, large = self.spans.T
        return large * (small / large) ** _CHORD_POSITION

    def contrast(self, index: ArrayLike, coefficients: ArrayLike = 1.0) -> np.ndarray:
        """Return the contrast that has these coefficients at these positions of `values`."""
        contrast = np.zeros(len(self.values))
        contrast[np.asarray(index)] = coefficients
        return contrast

    def variances(self, contrast: np.ndarray) -> tuple[float, float]:
        """Return the two parts of a contrast's variance: between replicates, and across rows."""
        used = np.flatnonzero(contrast)
        coefficients = contrast[used]
        block = np.ix_(used, used)
        between = coefficients @ self.between[block] @ coefficients
        across_rows = coefficients @ self.rows[block] @ coefficients
        return max(float(between), 0.0), max(float(across_rows), 0.0)

    def degrees_of_freedom(self, contrast: np.ndarray) -> float:
        """Return Satterthwaite's degrees of freedom for a contrast's variance."""
        between, across_rows = self.variances(contrast)
        parts = [
            (between, self.between, self.freedom),
            (across_rows, self.rows, self.row_freedom),
        ]
        inverse = 1 / KNOWN
        for variance, covariance, degrees in parts:
            if variance > 0:
                # Within a part, each value counts by its share of the variance.
                shares = contrast**2 * np.diag(covariance)
                mean_inverse = np.sum(shares / degrees) / shares.sum()
                inverse += (variance / (between + across_rows)) ** 2 * mean_inverse
        return 1 / inverse

    def half_width(self, contrast: np.ndarray, level: float = 0.95) -> float:
        """Return half the width of a contrast's interval at this confidence level."""
        quantile = special.stdtrit(self.degrees_of_freedom(contrast), (1 + level) / 2)
        half_width = quantile * math.sqrt(sum(self.variances(contrast)))

        units = np.ones(len(self.values))
        units[self.chord_index] = self.spans[:, 1]  # a chord is a level times a size
        magnitude = np.abs(self.levels).max() or 1.0
        narrowest = _RESOLUTION * magnitude * (np.abs(contrast) @ units)
        return float(max(half_width, narrowest))

    def interval(self, contrast: np.ndarray) -> Interval:
        """Return a contrast's value and its 95% interval."""
        value = float(contrast @ self.values)
        half_width = self.half_width(contrast)
        return Interval(value, value - half_width, value + half_width)

    def _level_margins(self, index: int) -> tuple[float, float]:
        """Return how far a level's interval reaches down and up, to first order.

        It is as skewed as the level's error. A sample that lacks the rare, large losses has both a
        low mean and a low standard error.
        """
        half_width = self.half_width(self.contrast(index))
        if self.skew is None:
            return half_width, half_width
        skew = self.skew[index]
        long_side = half_width * math.exp(_GROWTH_PER_SKEW * abs(skew))
        short_side = half_width * math.exp(-_SHRINKAGE_PER_SKEW * abs(skew))
        return (short_side, long_side) if skew > 0 else (long_side, short_side)

    def level(self, index: int) -> Interval:
        """Return the level at the size `n[index]`, with its interval."""
        value = float(self.levels[index])
        down, up = self._level_margins(index)
        if self.skew is not None and self._is_clear_of_zero():
            with np.errstate(over="ignore"):
                low, high = value * np.exp([-down / value, up / value])
            return Interval(value, float(low), min(float(high), value + _MOST_STRETCH * up))
        if (self.levels < 0).any():  # as the log-loss of a density can be
            return Interval(value, value - down, value + up)
        return Interval(value, max(value - down, 0.0), value + up)

    def _is_clear_of_zero(self) -> bool:
        """Whether the levels' intervals can be on a log scale."""
        top_variance = self.level_covariance[-1, -1]
        return bool(np.all(self.levels > 0) and top_variance < self.levels[-1] ** 2)

    def clearly_positive(self, index: np.ndarray) -> bool:
        """Whether the chords at these positions of `values` are all clearly above 0."""
        variances = self.between[index, index] + self.rows[index, index]
        resolution = _RESOLUTION * np.abs(self.levels).max() * self.n[-1]
        standard_errors = np.maximum(np.sqrt(np.maximum(variances, 0)), resolution)
        return bool(np.all(self.values[index] > CLEAR_STANDARD_ERRORS * standard_errors))

    def capacity_chords(self, n: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of the chords that give C(n), and their coefficients.

        They make a straight line in log N through the two nearest chords. Beyond the last chord,
        it is the least-squares line through the top three.
        """
        log_sizes = np.log(self.chord_n)
        if len(log_sizes) == 1:
            return self.chord_index, np.ones(1)
        log_n = math.log(n)
        if log_n > log_sizes[-1]:
            nearest = slice(-3, None)
        else:
            above = max(int(np.searchsorted(log_sizes, log_n)), 1)
            nearest = slice(above - 1, above + 1)
        centre = log_sizes[nearest].mean()
        offsets = log_sizes[nearest] - centre
        slope_coefficients = offsets / (offsets @ offsets)
        return self.chord_index[nearest], 1 / len(offsets) + slope_coefficients * (log_n - centre)

    def capacity(self, n: float) -> Interval:
        """Return C(n), on a log scale where the chords allow it. Negative values are kept."""
        index, coefficients = self.capacity_chords(n)
        if not self.clearly_positive(index):
            return self.interval(self.contrast(index, coefficients))
        chords = self.values[index]
        on_line = coefficients @ np.log(chords)
        log_capacity = on_line
        half_width = self.half_width(self.contrast(index, coefficients / chords))
        if len(index) > 1:
            offsets = np.log(self.chord_n[index - len(self.n)]) - math.log(n)
            slope = np.log(chords[-1] / chords[0]) / (offsets[-1] - offsets[0])
            # U cannot fall for ever, so beyond the chords C may grow no faster than N.
            log_capacity -= max(slope - 1, 0) * max(-offsets[-1], 0)
            on_parabola = np.polyfit(offsets, np.log(chords), len(index) - 1)[-1]
            for_steepness = _ERROR_PER_SQUARED_SLOPE * min(slope**2, _LARGEST_SQUARED_SLOPE)
            half_width = math.hypot(half_width, for_steepness, (on_parabola - on_line) / 2)
        return Interval(
            math.exp(log_capacity),
            math.exp(log_capacity - half_width),
            math.exp(log_capacity + half_width),
        )

    def curve(self, law: FittedLaw | None = None) -> pd.DataFrame:
        """Return U and C at each size. C is from the chords, or from a `law` whose fit worked."""
        levels = [self.level(index) for index in range(len(self.n))]
        capacities = [self.capacity(n) for n in self.n]
        table = pd.DataFrame(
            {
                "n": self.n,
                **interval_columns("energy", levels),
                **interval_columns("capacity", capacities),
            }
        )
        fitted = law.predict(self.n) if law else pd.DataFrame()
        if not fitted.empty:
            table[CAPACITY_COLUMNS] = fitted[CAPACITY_COLUMNS]
        return table

    def chords(self) -> pd.DataFrame:
        """Return each chord with its interval, its two sizes, and the size that it stands for."""
        capacities = [self.interval(self.contrast(index)) for index in self.chord_index]
        return pd.DataFrame(
            {
                "n": self.chord_n,
                "n_small": self.spans[:, 0],
                "n_large": self.spans[:, 1],
                **interval_columns("capacity", capacities),
            }
        )

    def scaled(self, factor: float) -> "Measurement":
        """Return the same measurement in other units."""
        return replace(
            self,
            values=self.values * factor,
            between=self.between * factor**2,
            rows=self.rows * factor**2,
            skew=None if self.skew is None else self.skew * np.sign(factor),
        )
