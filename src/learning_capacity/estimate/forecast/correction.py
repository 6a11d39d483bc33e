"""What real learning curves do that the trend does not foresee.

A few coefficients bend the trend's forecast, and scale each side of its interval. Small networks
choose them for each curve; see `networks.py`. Every quantity here is a change in y = log U, and may
be a numpy array or, in training, a torch tensor.

U is the held-out loss, and the *trend* is a Bayesian extrapolation of the curve by damped power
laws. The networks were trained with the constants in these formulas, so a change to one needs new
networks.
"""

from typing import Any, NamedTuple

import numpy as np


class Coefficients(NamedTuple):
    """The networks' outputs. With all of them 0, the trend stays as it is."""

    # Bends that level off quickly, at a middling rate and slowly, in units of the uncertainty.
    quick_bend: Any = 0.0
    middling_bend: Any = 0.0
    slow_bend: Any = 0.0
    # The share by which the trend's own change grows.
    stretch: Any = 0.0
    # The logarithms of the factors on the interval's lower and upper side, and their growth in t.
    log_below: Any = 0.0
    log_below_far: Any = 0.0
    log_above: Any = 0.0
    log_above_far: Any = 0.0
    # What is added to those sides, in units of the uncertainty.
    more_below: Any = 0.0
    more_above: Any = 0.0
    # The change of a curve that starts to move only later, and the room for that below.
    late_start: Any = 0.0
    late_start_below: Any = 0.0
    # The shares of the `Scales` of these names that go on.
    of_pace: Any = 0.0
    of_slope: Any = 0.0
    of_error_slope: Any = 0.0
    # What is added to the lower side, in units of the pace.
    pace_below: Any = 0.0
    # The share of the way from the trend to the floor.
    to_floor: Any = 0.0


# Of these only the magnitude counts.
UNSIGNED = ("more_below", "more_above", "late_start_below", "pace_below")


class Scales(NamedTuple):
    """What the coefficients multiply. With a `roughness` of 0, only a late start has an effect."""

    # About the standard deviation of the trend at 4 times the rows.
    uncertainty: Any = 0.0
    # How fast the curve and the squared errors move, whichever way.
    pace: Any = 0.0
    # The curve's slope in log-log over its last two doublings, and that of the squared errors.
    slope: Any = 0.0
    error_slope: Any = 0.0
    # The fall that least squares would have left, or 0 if the training error is not known.
    floor: Any = 0.0
    # From 0, for a curve so clean that it shows its own law, to 1.
    roughness: Any = 0.0


class Change(NamedTuple):
    """A change in y, and how far its 95% interval reaches on each side."""

    value: Any
    below: Any
    above: Any


def corrected(trend: Change, t: Any, by: Coefficients, scales: Scales, xp: Any = np) -> Change:
    """Correct the trend's change after t = log(N / largest size). `xp` is numpy or torch."""
    roughness = scales.roughness
    onset = xp.tanh(t / 2)  # rises from 0 to 1
    farness = 2 * onset - 1.2  # is 0 at 4 times the rows
    # A curve that has not begun to fall has no pace. It may start to, but not at once.
    lateness = 0.5 * xp.tanh((t - 0.8).clip(0) / 1.1) ** 2
    shift = roughness * _shift(trend.value, t, lateness, by, scales, xp)

    below = trend.below * xp.exp(roughness * (by.log_below + by.log_below_far * farness))
    more_below = abs(by.more_below) * scales.uncertainty + abs(by.pace_below) * scales.pace
    below = below + roughness * more_below * onset
    below = below + 4 * lateness * xp.tanh(by.late_start_below / 2) ** 2

    above = trend.above * xp.exp(roughness * (by.log_above + by.log_above_far * farness))
    above = above + roughness * abs(by.more_above) * scales.uncertainty * onset

    # The interval reaches back to the trend, which may be right after all, unless the curve falls
    # so steeply that it must slow.
    way_back = shift / (1 + (4 * shift) ** 2 * (shift > 0))
    # A nearly clean curve may level off as its trend allows, however real ones go on.
    kept_above = 1 - roughness**4 * 2 / 3
    return Change(
        value=trend.value + shift,
        below=xp.maximum(below, trend.below / 3 + way_back),
        above=xp.maximum(above, trend.above * kept_above - way_back),
    )


def _shift(change: Any, t: Any, lateness: Any, by: Coefficients, scales: Scales, xp: Any) -> Any:
    """Return how far the forecast of a rough curve lies from the trend's `change`.

    It adds up five effects: a stretch of the trend, bends, slopes that go on but fade, a pull
    towards the floor, and a late start, which sets in with `lateness`.
    """

    def levelling(rate: float) -> Any:
        """Rise from 0 towards 1."""
        return -xp.expm1(-rate * t)

    bend = (
        by.quick_bend * levelling(2.0)
        + by.middling_bend * levelling(0.6)
        + by.slow_bend * levelling(0.15)
    )
    extra_slope = (
        by.of_pace * scales.pace
        + by.of_slope * scales.slope
        + by.of_error_slope * scales.error_slope
    )
    way_to_floor = (scales.floor < 0) * (scales.floor * levelling(1.0) - change)
    return (
        by.stretch * change
        + scales.uncertainty * bend
        + extra_slope * levelling(0.3) / 0.3
        + by.to_floor * way_to_floor
        + xp.tanh(by.late_start) * lateness / 2
    )
