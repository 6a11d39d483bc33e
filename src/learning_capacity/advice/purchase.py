"""The purchase of rows with the highest expected gain.

Buying is sequential, as in Mahmood, Lucas, Alvarez, Fidler and Law, "Optimizing Data Collection for
Machine Learning". A small purchase risks another round, and a large one risks rows that were not
needed. Every amount here is counted in rows.
"""

from typing import NamedTuple

import numpy as np

# The trouble of one more round of buying and measuring, as a multiple of the rows in hand.
ROUND_COST = 0.5
# No round multiplies the rows by more than this. By then a new measurement knows far more.
LONGEST_STEP = 3


class Purchase(NamedTuple):
    """The first step of the best schedule of purchases."""

    # Its position among the sizes. 0 is to buy nothing.
    step: int
    # What the whole schedule is expected to gain over buying nothing.
    expected_gain: float


def best_purchase(sizes: np.ndarray, chances: np.ndarray, goal_value: float) -> Purchase:
    """Find the best schedule by backward induction. It may stop after any round.

    `sizes` ascend from the rows in hand, and `chances` are those of the goal at each. A later
    round is paid for only if the one before it missed the goal.
    """
    reached = np.maximum.accumulate(chances)
    # For each size, the best purchase from there. To begin with, that is to stop.
    best = [Purchase(step, 0.0) for step in range(len(sizes))]
    for start in reversed(range(len(sizes) - 1)):
        for end in range(start + 1, len(sizes)):
            # The 1% allows for sizes that were rounded to whole groups.
            is_too_long = sizes[end] > 1.01 * LONGEST_STEP * sizes[start]
            if is_too_long and end > start + 1:  # the next size is always allowed
                break
            cost = sizes[end] - sizes[start]
            if start > 0:
                cost = (1 - reached[start]) * (cost + ROUND_COST * sizes[0])
            gain = goal_value * (reached[end] - reached[start]) - cost + best[end].expected_gain
            if gain > best[start].expected_gain:
                best[start] = Purchase(end, float(gain))
    return best[0]
