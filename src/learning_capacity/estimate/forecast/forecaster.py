"""The loss at sizes that were not measured, and the rows needed to reach a loss."""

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
from ..noise import RESOLUTION, magnitude, regularised
from .correction import COEFFICIENTS, Networks, agreed, corrected, shipped
from .features import NO_HINTS, Hints, features
from .priors import PAIRED, UNPAIRED, Prior
from .trend import FREEDOM, QUANTILE, Trend, is_paired, student_share

REACH = 1e4  # times the largest size: the rows that a loss needs are looked for up to here
NOISE_QUANTILE = float(special.ndtri(0.975))
# On a log scale, an interval that reaches 0 ends at this share of its value.
_LEAST_SHARE = 0.05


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
    """U at any N: the measured curve within its range, and a `Trend` from its last point on.

    It works on y = log U, or on U in units of its last values where the logarithm makes no sense.
    On log U, `networks` correct the trend: by default those that ship, and with () none.
    `intervals` has a row for each size: the low and the high end of its measured U.
    """

    def __init__(
        self,
        n: np.ndarray,
        energy: np.ndarray,
        covariance: np.ndarray | None = None,
        *,
        prior: Prior | None = None,
        intervals: np.ndarray | None = None,
        hints: Hints = NO_HINTS,
        networks: Networks | None = None,
    ) -> None:
        self._smallest, self._largest = float(n[0]), float(n[-1])
        self._t = np.log(n / n[-1])
        self._forecast_at: dict[float, Forecast] = {}
        self._logarithmic = bool(
            np.all(energy > 0) and (covariance is None or covariance[-1, -1] < energy[-1] ** 2)
        )
        if self._logarithmic:
            self._unit = float(energy[-1])
            self._y, per_y = np.log(energy / self._unit), energy
        else:
            self._unit = magnitude(energy[-3:] if np.any(energy[-3:]) else energy)
            self._y, per_y = energy / self._unit, np.full(len(n), self._unit)
        # A loss that was never negative is not forecast to be.
        self._least_y = 0.0 if not self._logarithmic and np.all(energy >= 0) else -math.inf
        if covariance is not None:
            covariance = covariance / np.outer(per_y, per_y)
        covariance = regularised(covariance, np.ones(len(n)))
        prior = prior or (PAIRED if is_paired(covariance) else UNPAIRED)
        self.trend = Trend(self._t, self._y, covariance, prior, self._logarithmic)
        self.noise = NOISE_QUANTILE * np.maximum(self.trend.noise_sd, RESOLUTION)
        self._noise_down = self._noise_up = self.noise
        if intervals is not None:
            ends = intervals.T / self._unit
            if self._logarithmic:
                ends = np.log(np.maximum(intervals.T, _LEAST_SHARE * energy) / self._unit)
            self._noise_down = self._y - ends[0]
            self._noise_up = ends[1] - self._y
            self.noise = np.sqrt(self._noise_down * self._noise_up)
        self.features = None
        self._bends, self._units = np.zeros(COEFFICIENTS), np.zeros(6)
        networks = shipped() if networks is None else networks
        if self._logarithmic:
            self.features = features(n, energy, covariance, self.trend, hints)
        if self.features and len(networks):
            self._bends = agreed(self.features.values, networks)
            self._units = self.features.units

    @classmethod
    def of(cls, measured: Measurement, errors_known: bool = True, **options: Any) -> Self:
        n, energy = measured.n.astype(float), measured.levels
        if not errors_known:
            return cls(n, energy, **options)
        intervals = np.array([measured.level(index)[1:] for index in range(len(n))])
        return cls(n, energy, measured.level_covariance, intervals=intervals, **options)

    def forecast(self, n: float) -> Forecast:
        """Return U after training on n rows. The interval allows for the curve's unknown shape."""
        if checked_size(n) not in self._forecast_at:
            (self._forecast_at[n],) = self.forecasts([n])
        return self._forecast_at[n]

    def forecasts(self, sizes: Iterable[float]) -> list[Forecast]:
        """Forecast at several sizes at once, which costs hardly more than at one."""
        checked = np.array([checked_size(n) for n in sizes], float)
        return [Forecast(*band) for band in self._band(np.log(checked / self._largest)).T.tolist()]

    def chance(self, n: float, u: float) -> float:
        """The probability that U is at most u after n rows. At the interval's low end, 2.5%."""
        ends = np.array([u, *self.forecast(n)])
        aim, value, low, high = np.log(np.maximum(ends, 1e-300)) if self._logarithmic else ends
        half = high - value if aim > value else value - low
        if half <= 0:
            return float(aim >= value)
        # The noise of the measured level has light tails, and the doubt about the shape heavy ones.
        noise = np.interp(math.log(n / self._largest), self._t, self.noise)
        shape = 1 - (noise * (1 if self._logarithmic else self._unit) / half) ** 2
        freedom = FREEDOM / max(shape, 0.3) ** 2
        return float(special.stdtr(freedom, special.stdtrit(freedom, 0.975) * (aim - value) / half))

    def gain(self, factor: float = 2.0, start: float = 0.0) -> Interval:
        """The fall in U from the largest size, or a larger `start`, to `factor` times it."""
        if not 1 < factor < math.inf:
            raise InputError(f"Cannot grow the data by a factor of {factor}. Give one above 1.")
        t = np.log(max(start / self._largest, 1) * np.array([1, factor]))
        before, after, first = self._gains(np.r_[t, math.log(factor)]).T
        later = after - before
        # A later step is known no better than the first one.
        down, up = (
            max(sign * (own[end] - own[0]) for own in (later, first))
            for end, sign in ((1, -1), (2, 1))
        )
        return Interval(*(later[0] + np.array([0, -down, up])).tolist())

    def gains_from_top(self, sizes: Sequence[float]) -> list[Interval]:
        """Return the fall in U from the largest size to each of these, which are no smaller."""
        gains = self._gains(np.log(np.array(sizes, float) / self._largest))
        return [Interval(*gain) for gain in gains.T.tolist()]

    def rows_for(self, u: float) -> RowsNeeded:
        """The first sizes at which the forecast, its low end and its high end come down to u.

        Where the smallest measured size is already enough, that size is given, with a low end of 1.
        """
        if not (isinstance(u, Real) and math.isfinite(u)):
            raise InputError(f"Cannot aim for a loss of {u}. Give a finite number.")
        grid = np.union1d(self._t, np.linspace(0, math.log(REACH), 40))
        # A lucky small size does not count, if a larger measured one misses the aim again.
        is_missed = self._band(self._t) > u
        last_miss = np.where(is_missed, self._t, -np.inf).max(axis=1, keepdims=True)
        t = _first(lambda t: (self._band(t) <= u) & (t > last_miss), grid)
        already = [self._smallest, min(1.0, self._smallest), self._smallest]
        return RowsNeeded(*np.where(t == grid[0], already, self._largest * np.exp(t)).tolist())

    def rows_to_gain(self, fall: float) -> RowsNeeded:
        """The first sizes at which the fall from the largest size, or its ends, reach `fall`."""
        if not (isinstance(fall, Real) and 0 < fall < math.inf):
            raise InputError(f"Cannot aim for a gain of {fall}. Give a number above 0.")
        t = _first(lambda t: self._gains(t)[[0, 2, 1]] >= fall, np.linspace(0, math.log(REACH), 40))
        return RowsNeeded(*(self._largest * np.exp(t)).tolist())

    def _gains(self, t: np.ndarray) -> np.ndarray:
        """Rows of the fall in U, its low end and its high end."""
        change, down, up = self._change(t, from_measured=False)
        # Noise in the level of U cancels, except that it scales a fall that is a share of U.
        level = change * self.noise[-1] if self._logarithmic else 0.0
        y = np.maximum(self._y[-1] + change, self._least_y)
        ends = [y, y + np.hypot(up, level), y - np.hypot(down, level)]
        return self._energy(self._y[-1:]) - self._energy(np.array(ends))

    def _band(self, t: np.ndarray) -> np.ndarray:
        """Rows of U, its low end and its high end, at t = log(N / largest size)."""
        y, down, up = np.empty((3, len(t)))
        ahead = t >= 0
        change, down[ahead], up[ahead] = self._change(t[ahead], from_measured=True)
        y[ahead] = self._y[-1] + change
        if not ahead.all():
            y[~ahead], down[~ahead] = self._behind(t[~ahead])
            up[~ahead] = down[~ahead]
        y = np.maximum(y, self._least_y)
        down = np.hypot(down, np.interp(t, self._t, self._noise_down))
        up = np.hypot(up, np.interp(t, self._t, self._noise_up))
        return self._energy(np.array([y, y - down, y + up]))

    def _change(self, t: np.ndarray, from_measured: bool) -> tuple[np.ndarray, ...]:
        """The change in y after t, and how far its interval reaches down and up."""
        band = self.trend.change(t, from_measured=from_measured)
        return corrected(self._bends, t, band, self._units)

    def _behind(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """y below the largest size, and the doubt about it beyond the noise.

        Between sizes the doubt is twice the gap between a monotone cubic and a straight line.
        Below the smallest size the first step is continued, and doubted in full.
        """
        inside = np.maximum(t, self._t[0])
        y = self._cubic(inside)
        beyond = (t - inside) * (self._y[1] - self._y[0]) / (self._t[1] - self._t[0])
        return y + beyond, 2 * np.abs(y - np.interp(t, self._t, self._y)) + np.abs(beyond)

    @cached_property
    def _cubic(self) -> interpolate.PchipInterpolator:
        return interpolate.PchipInterpolator(self._t, self._y)

    def _energy(self, y: np.ndarray) -> np.ndarray:
        if self._logarithmic:
            return self._unit * np.exp(np.clip(y, -300, 300))
        return self._unit * np.maximum(y, self._least_y)


def checked_size(n: float) -> float:
    if not (isinstance(n, Real) and 0 < float(n) < math.inf):
        raise InputError(f"Cannot forecast at {n} rows. Give one positive, finite number.")
    return n


def share_below(x: float, band: Interval) -> float:
    """The probability of at most x, with Student's t on each side of the band's centre."""
    half = band.high - band.value if x > band.value else band.value - band.low
    if half <= 0:
        return float(x >= band.value)
    return float(student_share(QUANTILE * (x - band.value) / half))


def _first(reached: Callable[[np.ndarray], np.ndarray], grid: np.ndarray) -> np.ndarray:
    """For each of the three rows that `reached` gives, the first t at which it holds.

    By plain bisection, since a root finder gets lost on a level stretch at exactly the aim.
    """
    on_grid = reached(grid)
    index = on_grid.argmax(1)
    before, after = grid[np.maximum(index - 1, 0)], grid[index]
    while (after - before).max() > 1e-8:
        holds = np.diag(reached(middle := (before + after) / 2))
        before, after = np.where(holds, before, middle), np.where(holds, middle, after)
    return np.where(on_grid.any(1), after, math.inf)
