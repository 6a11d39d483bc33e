"""For rows in time order: does reaching further back help?

A *shortfall* is a metric's distance from its best value, so a lower one is better.
"""

from typing import Literal, NamedTuple

from ..estimate.metric_curve import MetricCurve
from ..stats.interval import Interval


class History(NamedTuple):
    """The longest history that was measured, against a shorter one."""

    effect: Literal["helps", "hurts", "does not clearly help"]
    # The rows of the shorter history.
    shorter: int
    # How much better the longest one does, in the metric's units.
    gain: Interval


def judge_history(curve: MetricCurve) -> History:
    """Compare each shorter history with the longest, and return the most telling comparison."""
    shortfall = curve.shortfall
    longest = len(shortfall.n) - 1
    # Each shorter history's shortfall minus the longest's, with the interval of that difference.
    gains = [
        shortfall.interval(shortfall.contrast([shorter, longest], [1, -1]))
        for shorter in range(longest)
    ]
    best = min(range(longest), key=lambda shorter: gains[shorter].value)
    if gains[best].high < 0:
        return History("hurts", int(shortfall.n[best]), gains[best])
    second_longest = longest - 1
    if gains[second_longest].low > 0:
        return History("helps", int(shortfall.n[second_longest]), gains[second_longest])

    # The shortest history that is not clearly worse than the longest.
    enough = second_longest
    while enough > 0 and gains[enough - 1].low <= 0:
        enough -= 1
    return History("does not clearly help", int(shortfall.n[enough]), gains[enough])
