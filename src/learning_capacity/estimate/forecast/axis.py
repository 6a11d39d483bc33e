"""The scale on which a curve is forecast.

U, or `energy`, is the held-out loss at each training size N, from the smallest up.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..noise import magnitude

# On a log scale, an interval that reaches 0 ends at this share of its value.
_LEAST_SHARE = 0.05


@dataclass(frozen=True)
class Axis:
    """y is log(U / unit), or U / unit where the loss is not clearly above 0."""

    is_logarithmic: bool
    unit: float
    # A loss that was never negative is not forecast to be.
    least_y: float = -math.inf

    @classmethod
    def of(cls, energy: np.ndarray, covariance: np.ndarray | None) -> Self:
        """Choose a log scale if all losses are above 0, the last by over its standard error."""
        is_last_precise = covariance is None or covariance[-1, -1] < energy[-1] ** 2
        if np.all(energy > 0) and is_last_precise:
            return cls(is_logarithmic=True, unit=float(energy[-1]))
        # The forecast starts from the last sizes, so they set the unit, unless they are all 0.
        unit = magnitude(energy[-3:] if np.any(energy[-3:]) else energy)
        least_y = 0.0 if np.all(energy >= 0) else -math.inf
        return cls(is_logarithmic=False, unit=unit, least_y=least_y)

    def y_of(self, energy: np.ndarray) -> np.ndarray:
        """Return y for these losses. On a log scale, one of 0 or less gives a very low y."""
        if self.is_logarithmic:
            return np.log(np.maximum(energy / self.unit, 1e-300))
        return energy / self.unit

    def y_of_ends(self, ends: np.ndarray, energy: np.ndarray) -> np.ndarray:
        """Return y for the ends of the intervals about these losses."""
        if self.is_logarithmic:
            ends = np.maximum(ends, _LEAST_SHARE * energy)
        return self.y_of(ends)

    def least_after(self, last_y: float, t: np.ndarray) -> np.ndarray:
        """Return the least forecast at t = log(N / largest size): a fall as fast as 1/N.

        On a log scale the trend keeps that limit itself, and negative losses have none.
        """
        if self.least_y < 0:
            return np.full(len(t), -math.inf)
        return np.where(t > 0, last_y * np.exp(-t), 0.0)

    def derivative(self, energy: np.ndarray) -> np.ndarray:
        """Return dU/dy at these losses."""
        return energy if self.is_logarithmic else np.full(len(energy), self.unit)

    def energy_of(self, y: np.ndarray) -> np.ndarray:
        """Undo `y_of`, with no overflow and no loss under the least possible one."""
        if self.is_logarithmic:
            return self.unit * np.exp(np.clip(y, -300, 300))
        return self.unit * np.maximum(y, self.least_y)
