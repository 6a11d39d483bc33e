"""An estimate with its 95% interval, alone and as the columns of a table."""

from typing import NamedTuple

import numpy as np

ENERGY_COLUMNS = ["energy", "energy_low", "energy_high"]
CAPACITY_COLUMNS = ["capacity", "capacity_low", "capacity_high"]
COLUMNS = ["n", *ENERGY_COLUMNS, *CAPACITY_COLUMNS]


class Interval(NamedTuple):
    """An estimate, and the ends of its 95% interval."""

    value: float
    low: float
    high: float


def columns(name: str, intervals: list[Interval]) -> dict[str, np.ndarray]:
    value, low, high = np.array(intervals, dtype=float).reshape(-1, 3).T
    return {name: value, f"{name}_low": low, f"{name}_high": high}
