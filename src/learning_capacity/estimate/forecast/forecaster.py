"""The loss at sizes that were not measured, and the rows needed to reach a loss.

U, or `energy`, is the held-out loss with N training rows.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import interpolate, special

from ...errors import InputError
from ...stats.interval import Interval
from ...stats.measurement import Measurement
from ..noise import RESOLUTION, regularised
from .axis import Axis
from .correction import Change, Coefficients, Scales, corrected
from .features import CurveFeatures
from .hints import NO_HINTS, Hints
from .members import is_paired
from .mixture import DEGREES_OF_FREEDOM
from .networks import Networks, load_networks
from .priors import PAIRED, UNPAIRED, Prior
from .trend import Trend

NOISE_QUANTILE = float(special.ndtri(0.975))
# The rows that a loss needs are looked for at these t, up to 10,000 times the largest size.
_SEARCHED = np.linspace(0, math.log(1e4), 40)


class Forecast(NamedTuple):
    """The loss at one size, with its 95% interval."""

    energy: float
    low: float
    high: float


class RowsNeeded(NamedTuple):
    """The rows that reach a loss, with a 95% interval; infinite where the forecast does not."""

    rows: float
    low: float
    high: float


class Forecaster:
    """U at any N: the measured curve within its range, and a corrected `Trend` beyond it.

    It works on t = log(N / largest size) and on the y of an `Axis`, which is usually log U.
    `intervals` has the low and the high end of each measured U. Benchmarks may pass another
    `prior` or other `networks`, or see the trend alone with `is_corrected=False`.
    """

    def __init__(
        self,
        n: np.ndarray,
        energy: np.ndarray,
        covariance: np.ndarray | None = None,
        *,
        intervals: np.ndarray | None = None,
        hints: Hints = NO_HINTS,
        prior: Prior | None = None,
        networks: Networks | None = None,
        is_corrected: bool = True,
    ) -> None:
        self._smallest = float(n[0])
        self._largest = float(n[-1])
        self._axis = axis = Axis.of(energy, covariance)
        self._t = np.log(n / n[-1])
        self._y = axis.y_of(energy)
        self._forecast_at: dict[float, Forecast] = {}

        # From here on it is the covariance of y, by the delta method.
        if covariance is not None:
            covariance = covariance / np.outer(axis.derivative(energy), axis.derivative(energy))
        covariance = regularised(covariance, np.ones(len(n)))
        prior = prior or (PAIRED if is_paired(covariance) else UNPAIRED)
        self.trend = Trend(self._t, self._y, covariance, prior, axis.is_logarithmic)

        # How far the interval of each measured y reaches on each side, and on a typical one.
        self.noise = NOISE_QUANTILE * np.maximum(self.trend.noise_sd, RESOLUTION)
        self._noise_below = self._noise_above = self.noise
        if intervals is not None:
            low, high = axis.y_of_ends(intervals.T, energy)
            self._noise_below = self._y - low
            self._noise_above = high - self._y
            self.noise = np.sqrt(self._noise_below * self._noise_above)

        self.features = None
        self._coefficients = Coefficients()
        self._scales = Scales()
        if axis.is_logarithmic:
            self.features = CurveFeatures(n, energy, covariance, self.trend, hints)
        if self.features and is_corrected:
            self._coefficients = (networks or load_networks()).coefficients(self.features.values)
            self._scales = self.features.scales

    @classmethod
    def of(cls, measured: Measurement, errors_known: bool = True, **options: Any) -> Self:
        """Return the forecaster of a measured curve. The options are those of the constructor."""
        n = measured.n.astype(float)
        if not errors_known:
            return cls(n, measured.levels, **options)
        levels = [measured.level(index) for index in range(len(n))]
        intervals = np.array([(level.low, level.high) for level in levels])
        return cls(n, measured.levels, measured.level_covariance, intervals=intervals, **options)

    def forecast(self, n: float) -> Forecast:
        """Return U after training on n rows. The interval allows for the curve's unknown shape."""
        if checked_size(n) not in self._forecast_at:
            (self._forecast_at[n],) = self.forecasts([n])
        return self._forecast_at[n]

    def forecasts(self, sizes: Iterable[float]) -> list[Forecast]:
        """Forecast at several sizes at once, which costs hardly more than at one."""
        checked = np.array([checked_size(n) for n in sizes], float)
        bands = self._band(np.log(checked / self._largest))
        return [Forecast(*band) for band in bands.T.tolist()]

    def chance(self, n: float, u: float) -> float:
        """Return the probability that U is at most u after n rows. At the low end it is 2.5%."""
        aim, value, low, high = self._axis.y_of(np.array([u, *self.forecast(n)]))
        half_width = high - value if aim > value else value - low
        if half_width <= 0:
            return float(aim >= value)
        # The noise of the measured level has light tails, and the unknown shape has heavy ones.
        noise = np.interp(math.log(n / self._largest), self._t, self.noise)
        share_of_shape = 1 - (noise / half_width) ** 2
        # Satterthwaite's degrees of freedom. The floor keeps some weight in the tails.
        degrees = DEGREES_OF_FREEDOM / max(share_of_shape, 0.3) ** 2
        score = special.stdtrit(degrees, 0.975) * (aim - value) / half_width
        return float(special.stdtr(degrees, score))

    def gain(self, factor: float = 2.0, start: float = 0.0) -> Interval:
        """Return the fall in U from the largest size, or a larger `start`, to `factor` times it."""
        if not 1 < factor < math.inf:
            raise InputError(f"Cannot grow the data by a factor of {factor}. Give one above 1.")
        start = max(start, self._largest)
        sizes = [start, factor * start, factor * self._largest]
        to_start, to_end, first_step = map(np.array, self.gains_from_top(sizes))
        value, low, high = to_end - to_start
        # A later step is known no better than the first one.
        first_value, first_low, first_high = first_step
        below = max(value - low, first_value - first_low)
        above = max(high - value, first_high - first_value)
        return Interval(float(value), float(value - below), float(value + above))

    def gains_from_top(self, sizes: Sequence[float]) -> list[Interval]:
        """Return the fall in U from the largest size to each of these, which are no smaller."""
        gains = self._gains(np.log(np.array(sizes, float) / self._largest))
        return [Interval(*gain) for gain in gains.T.tolist()]

    def rows_for(self, u: float) -> RowsNeeded:
        """Return the first sizes at which the forecast, its low end and its high end reach u.

        Where the smallest measured size is already enough, that size is given, with a low end of 1.
        """
        if not (isinstance(u, Real) and math.isfinite(u)):
            raise InputError(f"Cannot aim for a loss of {u}. Give a finite number.")
        # A lucky small size does not count, if a larger measured one misses the aim again.
        is_missed = self._band(self._t) > u
        last_miss = np.where(is_missed, self._t, -np.inf).max(axis=1, keepdims=True)
        grid = np.union1d(self._t, _SEARCHED)
        t = _first_times(lambda t: (self._band(t) <= u) & (t > last_miss), grid)
        if_reached_at_once = [self._smallest, min(1.0, self._smallest), self._smallest]
        rows = np.where(t == grid[0], if_reached_at_once, self._largest * np.exp(t))
        return RowsNeeded(*rows.tolist())

    def rows_to_gain(self, fall: float) -> RowsNeeded:
        """Return the first sizes at which the fall from the largest size, and its ends, suffice."""
        if not (isinstance(fall, Real) and 0 < fall < math.inf):
            raise InputError(f"Cannot aim for a gain of {fall}. Give a number above 0.")
        likely, most, fewest = _first_times(lambda t: self._gains(t) >= fall, _SEARCHED)
        return RowsNeeded(*(self._largest * np.exp([likely, fewest, most])).tolist())

    def _gains(self, t: np.ndarray) -> np.ndarray:
        """Return rows of the fall in U, its low end and its high end."""
        change = self._change(t, from_measured=False)
        # Noise in the level of U cancels, except that it scales a fall that is a share of U.
        of_level = change.value * self.noise[-1] if self._axis.is_logarithmic else 0.0
        y = np.maximum(self._y[-1] + change.value, self._axis.least_after(self._y[-1], t))
        ends = [y, y + np.hypot(change.above, of_level), y - np.hypot(change.below, of_level)]
        return self._axis.energy_of(self._y[-1:]) - self._axis.energy_of(np.array(ends))

    def _band(self, t: np.ndarray) -> np.ndarray:
        """Return rows of U, its low end and its high end."""
        y, below, above = np.empty((3, len(t)))
        is_ahead = t >= 0
        change = self._change(t[is_ahead], from_measured=True)
        y[is_ahead] = self._y[-1] + change.value
        below[is_ahead] = change.below
        above[is_ahead] = change.above
        if not is_ahead.all():
            y[~is_ahead], below[~is_ahead] = self._behind(t[~is_ahead])
            above[~is_ahead] = below[~is_ahead]
        y = np.maximum(y, self._axis.least_after(self._y[-1], t))
        below = np.hypot(below, np.interp(t, self._t, self._noise_below))
        above = np.hypot(above, np.interp(t, self._t, self._noise_above))
        return self._axis.energy_of(np.array([y, y - below, y + above]))

    def _change(self, t: np.ndarray, from_measured: bool) -> Change:
        """Return the corrected trend's change in y from the largest size to each t.

        With `from_measured` it counts from the last point, noise and all, and else from the trend's
        own value there.
        """
        value, low, high = self.trend.change(t, from_measured=from_measured)
        of_trend = Change(value, below=value - low, above=high - value)
        return corrected(of_trend, t, self._coefficients, self._scales)

    def _behind(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return y below the largest size, and its uncertainty beyond the noise.

        Between sizes, that is twice the gap between a monotone cubic and a straight line. Below the
        smallest size the first step is continued, and all that it adds is uncertain.
        """
        inside = np.maximum(t, self._t[0])
        y = self._cubic(inside)
        first_slope = (self._y[1] - self._y[0]) / (self._t[1] - self._t[0])
        beyond = (t - inside) * first_slope
        gap = np.abs(y - np.interp(t, self._t, self._y))
        return y + beyond, 2 * gap + np.abs(beyond)

    @cached_property
    def _cubic(self) -> interpolate.PchipInterpolator:
        return interpolate.PchipInterpolator(self._t, self._y)


def checked_size(n: float) -> float:
    """Refuse a number of rows at which nothing can be forecast."""
    if not (isinstance(n, Real) and 0 < float(n) < math.inf):
        raise InputError(f"Cannot forecast at {n} rows. Give one positive, finite number.")
    return n


def _first_times(conditions: Callable[[np.ndarray], np.ndarray], grid: np.ndarray) -> np.ndarray:
    """Return the first t at which each of some conditions holds, or infinity.

    `conditions` gives a row for each of them, and a column for each t. The search is a bisection,
    since a root finder gets lost on a level stretch at exactly the aim.
    """
    on_grid = conditions(grid)
    index = on_grid.argmax(axis=1)
    before = grid[np.maximum(index - 1, 0)]
    after = grid[index]
    while (after - before).max() > 1e-8:
        middle = (before + after) / 2
        # Each condition is read at its own midpoint.
        holds = np.diag(conditions(middle))
        before = np.where(holds, before, middle)
        after = np.where(holds, middle, after)
    return np.where(on_grid.any(axis=1), after, math.inf)
