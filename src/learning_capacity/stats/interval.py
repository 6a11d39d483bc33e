"""An estimate with its 95% interval, alone and as the columns of a table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

ENERGY_COLUMNS = ["energy", "energy_low", "energy_high"]
CAPACITY_COLUMNS = ["capacity", "capacity_low", "capacity_high"]
COLUMNS = ["n", *ENERGY_COLUMNS, *CAPACITY_COLUMNS]


class Interval(NamedTuple):
    """An estimate, and the ends of its 95% interval.

    Attributes
    ----------
    value : float
        The estimate.
    low : float
        The lower end.
    high : float
        The upper end.
    """

    value: float
    low: float
    high: float

    def negated(self) -> "Interval":
        """Return the interval of minus the quantity."""
        return Interval(-self.value, -self.high, -self.low)


def interval_columns(name: str, intervals: Sequence[Interval]) -> dict[str, np.ndarray]:
    """Return the intervals as the columns NAME, NAME_low and NAME_high."""
    value, low, high = np.array(intervals, dtype=float).reshape(-1, 3).T
    return {name: value, f"{name}_low": low, f"{name}_high": high}
