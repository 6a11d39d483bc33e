"""Where the difference between two learning curves changes its sign."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd


class Crossing(NamedTuple):
    """The size `n` at which the lead changes hands, and the last sizes at which it is clear.

    `low` is 0, or `high` infinite, where the lead is never clear on that side.
    """

    n: float
    low: float
    high: float


def find_crossings(curve: pd.DataFrame) -> list[Crossing]:
    """Find at most one crossing between each two sizes at which the lead is clear.

    `curve` has the columns n, difference, difference_low and difference_high.
    """
    log_n = np.log(curve["n"].to_numpy(float))
    difference = curve["difference"].to_numpy()
    low = curve["difference_low"].to_numpy()
    high = curve["difference_high"].to_numpy()

    def size_at_zero(values: np.ndarray, index: int) -> float:
        """Interpolate in log N between the point at `index` and the next."""
        share = values[index] / (values[index] - values[index + 1])
        return math.exp(log_n[index] + share * (log_n[index + 1] - log_n[index]))

    is_clear = (low > 0) | (high < 0)
    edges = sorted({0, *np.flatnonzero(is_clear).tolist(), len(curve) - 1})
    crossings = []
    for first, last in pairwise(edges):
        if difference[first] * difference[last] >= 0:
            continue
        sign_changes = [
            index
            for index in range(first, last)
            if difference[index] and difference[index] * difference[index + 1] <= 0
        ]
        # The end of the interval that is nearer to 0 says where the lead stops being clear.
        near_end_before = low if difference[first] > 0 else high
        near_end_after = high if difference[first] > 0 else low
        crossings.append(
            Crossing(
                n=size_at_zero(difference, sign_changes[len(sign_changes) // 2]),
                low=size_at_zero(near_end_before, first) if is_clear[first] else 0.0,
                high=size_at_zero(near_end_after, last - 1) if is_clear[last] else math.inf,
            )
        )
    return crossings
