"""The loss at sizes that were not measured, and the rows needed to reach a loss."""

import math
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy import interpolate, special

from ..errors import InputError
from .fit_result import Interval
from .noise import RESOLUTION, magnitude, regularised
from .trend import Prior, Trend

REACH = 1e4  # a loss that needs more than this many times the largest size is out of reach
NOISE_QUANTILE = float(special.ndtri(0.975))
TREND_FREEDOM = 3  # errors of extrapolation are heavy-tailed: Student's t describes them
TREND_QUANTILE = float(special.stdtrit(TREND_FREEDOM, 0.975))
TUNED = Prior()


class Forecast(NamedTuple):
    """The loss at one size, with its 95% interval."""

    energy: float
    low: float
    high: float


class RowsNeeded(NamedTuple):
    """The rows that reach a loss, with a 95% interval; infinite where it is out of reach."""

    rows: float
    low: float
    high: float


class Forecaster:
    """U at any N: the measured curve within its range, and a `Trend` from its last point on.

    It works on y = log U, or on U in units of its last values where the logarithm makes no sense.
    """

    def __init__(
        self,
        n: np.ndarray,
        energy: np.ndarray,
        covariance: np.ndarray | None = None,
        *,
        prior: Prior = TUNED,
    ) -> None:
        self._smallest, self._largest = float(n[0]), float(n[-1])
        self._t = np.log(n / n[-1])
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
        self._trend = Trend(self._t, self._y, regularised(covariance, np.ones(len(n))), prior)
        self._noise = NOISE_QUANTILE * np.maximum(self._trend.noise_sd, RESOLUTION)

    def forecast(self, n: float) -> Forecast:
        """U after training on n rows. The interval includes doubt about the curve's shape."""
        if not (isinstance(n, Real) and 0 < float(n) < math.inf):
            raise InputError(f"Cannot forecast at {n} rows. Give one positive, finite number.")
        return Forecast(*self._band(np.array([math.log(n / self._largest)]))[:, 0].tolist())

    def chance(self, n: float, u: float) -> float:
        """The probability that U is at most u after n rows. At the interval's low end, 2.5%."""
        ends = np.array([u, *self.forecast(n)])
        aim, centre, _, high = np.log(np.maximum(ends, 1e-300)) if self._logarithmic else ends
        if high == centre:
            return float(aim >= centre)
        return float(
            special.stdtr(TREND_FREEDOM, TREND_QUANTILE * (aim - centre) / (high - centre))
        )

    def gain(self, factor: float = 2.0) -> Interval:
        """The fall in U from the largest size to `factor` times it; negative if U rises."""
        if not 1 < factor < math.inf:
            raise InputError(f"Cannot grow the data by a factor of {factor}. Give one above 1.")
        (change,), (scale,) = self._trend.change(np.array([math.log(factor)]))
        # Noise in the level of U cancels, except that it scales a fall that is a share of U.
        level = change * self._noise[-1] if self._logarithmic else 0.0
        half = math.hypot(TREND_QUANTILE * scale, level)
        ends = max(self._y[-1] + change, self._least_y) + np.array([0, half, -half])
        return Interval(*(self._energy(self._y[-1:]) - self._energy(ends)).tolist())

    def rows_for(self, u: float) -> RowsNeeded:
        """The first sizes at which the forecast, its low end and its high end come down to u.

        Where the smallest measured size is already enough, that size is given, with a low end of 1.
        """
        if not (isinstance(u, Real) and math.isfinite(u)):
            raise InputError(f"Cannot aim for a loss of {u}. Give a finite number.")
        grid = np.union1d(self._t, np.linspace(self._t[0], math.log(REACH), 200))
        reached = self._band(grid) <= u

        def first(part: int, if_already: float) -> float:
            if not reached[part].any():
                return math.inf
            index = int(reached[part].argmax())
            if index == 0:
                return if_already

            # Plain bisection, since a root finder gets lost on a level stretch at exactly u.
            before, after = grid[index - 1 : index + 1]
            while after - before > 1e-10:
                middle = (before + after) / 2
                if self._band(np.array([middle]))[part, 0] <= u:
                    after = middle
                else:
                    before = middle
            return self._largest * math.exp(after)

        smallest = self._smallest
        return RowsNeeded(first(0, smallest), first(1, min(1.0, smallest)), first(2, smallest))

    def _band(self, t: np.ndarray) -> np.ndarray:
        """Rows of U, its low end and its high end, at t = log(N / largest size)."""
        y, doubt = np.empty((2, len(t)))
        ahead = t >= 0
        change, scale = self._trend.change(t[ahead])
        y[ahead], doubt[ahead] = self._y[-1] + change, TREND_QUANTILE * scale
        if not ahead.all():
            y[~ahead], doubt[~ahead] = self._behind(t[~ahead])
        half = np.hypot(np.interp(t, self._t, self._noise), doubt)
        y = np.maximum(y, self._least_y)
        return self._energy(np.array([y, y - half, y + half]))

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
