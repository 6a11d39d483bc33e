"""How many rows to have in hand before measuring again.

Buying is sequential, as in Mahmood, Lucas, Alvarez, Fidler and Law, "Optimizing Data Collection for
Machine Learning". A small purchase risks another round, and a large one risks rows that were not
needed. The constants come from `python -m benchmarks.pilots.play`.
"""

import numpy as np

MET = 0.95  # from this chance on, the goal counts as met
LEAST_RISE = 0.02  # buying that cannot raise the chance by this much makes no sense
ROUND = 0.5  # what one more round of buying and measuring is taken to cost, in present rows
LONGEST_STEP = 3  # times the present rows; after that, a new measurement knows far more


def next_size(sizes: np.ndarray, chances: np.ndarray) -> int:
    """The place of the first purchase in the schedule of least expected cost; 0 is none.

    `sizes` ascend from the rows in hand, and `chances` are those of the goal. A round is paid for
    only if the one before it missed the goal.
    """
    reached = np.maximum.accumulate(chances)
    if reached[0] >= MET or reached[-1] - reached[0] < LEAST_RISE:
        return 0
    missed = (reached[-1] - reached) / (reached[-1] - reached[0])  # given that buying gets there
    cost, place = np.zeros(len(sizes)), 0
    for start in reversed(range(len(sizes) - 1)):
        later = np.flatnonzero(
            (sizes > sizes[start]) & (sizes <= 1.01 * LONGEST_STEP * sizes[start])
        )
        each = missed[start] * (sizes[later] - sizes[start] + ROUND * sizes[0]) + cost[later]
        cost[start], place = each.min(), int(later[each.argmin()])
    return place
