"""Tests of the shape and the order of curves, which claims about networks and tables share.

U is the held-out loss at the sample size N, and C = -N² dU/dN is the learning capacity.
A `Case` holds (True), fails (False) or cannot tell (None), by 95% intervals.

A curve's C comes from its `fit`, or without one from its chords, each of which is C between two
neighbouring sizes. The authors judge by their fitted lines, so with a fit the line alone can
confirm a shape. C *freezes* on a plateau, where it changes by less than N to the power
`FLAT_SLOPE`.
"""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from ....stats.interval import Interval
from ....stats.regime import FLAT_SLOPE
from ....wording import listed
from ...comparisons import difference, is_above, is_positive, is_within, scaled
from ...curve import Curve, largest_common_size
from ...formatting import number, ranged, ranged_percent
from .. import published
from ..methods import short_name
from .claim import Case

# The factors that the paper's words are taken to allow.
SIMILAR = 2
NEAR = 5
SAME_ORDER = 10
# The largest share of a network's weights that is "tiny".
TINY = 0.05
# On the paper's linear axes, a difference under this share of the largest C looks like none.
INVISIBLE = 0.1
_STEP = 3

_PLATEAU_FACTOR = (
    f"a factor of {_STEP**FLAT_SLOPE:.2f}. The chords' steps differ a little, with a factor to "
    "match."
)
FREEZES_RULE = (
    f"Over the last threefold step of N, C changes by less than {_PLATEAU_FACTOR} It does not fail "
    "if the last two chords are level."
)
KEEPS_GROWING_RULE = f"Over the last threefold step of N, C grows by more than {_PLATEAU_FACTOR}"
FREEZES_AT_SMALL_SIZES_RULE = (
    f"Over the first threefold step from N = {published.SMALLEST_SIZE}, C changes by under "
    f"{INVISIBLE:.0%} of its value at the largest N. That looks flat on the paper's linear axis. "
    "It can mean no more, as the paper's own sigmoid is a power of N at small N."
)
GROWS_RULE = (
    "C at the largest N is above C at the smallest. A fitted line that doubles is enough. One that "
    "does not clearly rise fails if its band rules out a doubling."
)
FALLS_RULE = (
    "U is lower at the largest N than at the smallest, and rises along under a third of the chords."
)
ALIKE_RULE = (
    f"At the smallest N, the values of C differ by under {INVISIBLE:.0%} of the highest C at the "
    "largest N. They then look the same on the paper's linear axis."
)
ORDERED_RULE = "At the largest common N, each pair whose U differ has its C in the same order."


class Step(NamedTuple):
    """How C changes over a step of N, which is threefold or as near to that as the sizes allow."""

    before: Interval
    after: Interval
    # Where the two values were taken, such as "at N = 200".
    place_before: str
    place_after: str
    change: Interval
    # By how much C rises more, and falls more, than it would on a plateau.
    excess_rise: Interval
    excess_fall: Interval
    # The largest factor by which C may change over this step on a plateau.
    plateau_factor: float

    def __str__(self) -> str:
        return (
            f"C is {ranged(self.before)} {self.place_before}, "
            f"and {ranged(self.after)} {self.place_after}"
        )


def smallest_size(curve: Curve) -> float:
    """Return the paper's smallest size, or the nearest to it that the curve reaches."""
    return float(np.clip(published.SMALLEST_SIZE, curve.sizes[0], curve.largest_size))


def last_step(curve: Curve) -> Step | None:
    """Return how C changes up to the largest size, or None if there are too few sizes."""
    if curve.fit:
        return _step_of_fit(curve, start=curve.largest_size / _STEP)
    return _step_of_chords(curve, start=curve.largest_size / _STEP**2)


def _open_if_the_fit_has_collapsed(test: Callable[[Curve], Case]) -> Callable[[Curve], Case]:
    """Keep a test of a curve's shape from judging by a fit that shows none."""

    @wraps(test)
    def guarded(curve: Curve) -> Case:
        return _collapsed(curve) if curve.fit_has_collapsed else test(curve)

    return guarded


def remark_on_collapsed_fits(curves: Sequence[Curve]) -> str:
    """Name the collapsed fits behind a value of C. It still counts, as the method does give it."""
    names = [short_name(curve) for curve in curves if curve.fit_has_collapsed]
    return f"by a fit for {listed(names)} that is constant in N" if names else ""


@_open_if_the_fit_has_collapsed
def freezes(curve: Curve) -> Case:
    """Test whether C has stopped changing at the largest sizes."""
    step = last_step(curve)
    if step is None:
        return _too_few_sizes(curve)
    holds = None
    if is_positive(step.excess_rise) or is_positive(step.excess_fall):
        holds = False
    elif step.excess_rise.high < 0 or (curve.fit and step.excess_rise.value <= 0):
        holds = True
    text = _beside_a_plateau(step)
    if holds is False and not curve.fit and _last_two_chords_are_level(curve):
        earlier, later = map(number, curve.chords["capacity"].iloc[-2:])
        text += f". But its last two slopes are {earlier} and {later}, so a plateau may have begun"
        return Case(short_name(curve), text, None, [curve], lacks="closer sizes at large N")
    remark = ""
    if holds and curve.fit and is_above(curve.last_chord(), step.after):
        text += f". But the last measured slope is {ranged(curve.last_chord())}"
        remark = "although a fit misses the last slope"
    return Case(short_name(curve), text, holds, [curve], remark=remark)


@_open_if_the_fit_has_collapsed
def keeps_growing(curve: Curve) -> Case:
    """Test whether C still grows at the largest sizes."""
    step = last_step(curve)
    if step is None:
        return _too_few_sizes(curve)
    holds = is_positive(step.excess_rise)
    if curve.fit and step.excess_rise.value > 0:
        holds = True
    return Case(short_name(curve), _beside_a_plateau(step), holds, [curve])


@_open_if_the_fit_has_collapsed
def freezes_at_small_sizes(curve: Curve) -> Case:
    """Test whether C looks flat at the smallest sizes."""
    take_step = _step_of_fit if curve.fit else _step_of_chords
    step = take_step(curve, start=smallest_size(curve))
    if step is None:
        return _too_few_sizes(curve)
    holds = _is_invisible(step.change, [curve])
    remark = "although it grows there" if is_positive(step.excess_rise) else ""
    text = (
        f"{step}: a change of {number(abs(step.change.value))}, where {INVISIBLE:.0%} of its last "
        f"value, {number(curve.capacity().value)}, is allowed"
    )
    return Case(short_name(curve), text, holds, [curve], remark=remark)


@_open_if_the_fit_has_collapsed
def capacity_grows(curve: Curve) -> Case:
    """Test whether C is higher at the largest size than at the smallest."""
    size = smallest_size(curve)
    first = curve.capacity(size)
    last = curve.capacity()
    holds = is_above(last, first)
    if curve.fit and last.value > SIMILAR * first.value:
        holds = True
    elif curve.fit and holds is None and last.high < SIMILAR * first.low:
        holds = False
    text = (
        f"C is {ranged(first)} at N = {size:,.0f}, "
        f"and {ranged(last)} at N = {curve.largest_size:,.0f}"
    )
    return Case(short_name(curve), text, holds, [curve])


def loss_falls(curve: Curve) -> Case:
    """Test whether U falls in general. A single rise does not count against that."""
    size = smallest_size(curve)
    chords = curve.chords[curve.chords["N"] > size]
    rises = int((chords["capacity_high"] < 0).sum())  # a negative C is a rising U
    first = curve.loss(size)
    last = curve.loss()
    holds = is_above(first, last)
    if rises and 3 * rises >= len(chords):
        holds = False
    text = (
        f"U goes from {first.value:.2f} at N = {size:,.0f} to {last.value:.2f} at N = "
        f"{curve.largest_size:,.0f}, and clearly rises along {rises} of {len(chords)} chords"
    )
    return Case(short_name(curve), text, holds, [curve])


def share_of_weights(curve: Curve, *, high: float, low: float = -math.inf) -> Case:
    """Test whether C over the number of weights lies between `low` and `high`.

    A negative C means that the loss rises, which says nothing of how many weights are in use.
    """
    share = curve.capacity_per_weight()
    text = f"C/p is {ranged_percent(share)} at N = {curve.largest_size:,.0f}"
    if not curve.fit:
        last_share = scaled(curve.last_chord(), 1 / curve.weights)
        text += f", extrapolated from {ranged_percent(last_share)} at the last measured slope"
    if share.value < 0:
        return Case(short_name(curve), text, None, [curve], lacks="a loss that still falls")
    return Case(short_name(curve), text, is_within(share, low, high), [curve])


def alike_at_small_sizes(curves: Sequence[Curve]) -> list[Case]:
    """Test whether these curves start from the same C."""
    if len(curves) < 2:
        return []
    collapsed = [_collapsed(curve) for curve in curves if curve.fit_has_collapsed]
    if collapsed:
        return collapsed
    size = max(map(smallest_size, curves))
    capacities = [curve.capacity(size) for curve in curves]
    widest_gap = difference(max(capacities), min(capacities))
    values = ", ".join(
        f"{ranged(capacity)} for {short_name(curve)}"
        for curve, capacity in zip(curves, capacities, strict=True)
    )
    highest = max(curve.capacity().value for curve in curves)
    text = f"at N = {size:,.0f}, C is {values}. Later it reaches {highest:,.0f}"
    remark = "although they differ" if is_positive(widest_gap) else ""
    return [Case("", text, _is_invisible(widest_gap, curves), curves, remark=remark)]


def ordered_like_the_losses(curves: Sequence[Curve]) -> list[Case]:
    """Test, for each pair of curves, whether the one with the lower U has the lower C."""
    cases = []
    for pair in combinations(curves, 2):
        size = largest_common_size(pair)
        better, worse = sorted(pair, key=lambda curve: curve.loss(size))
        holds = None
        if is_above(worse.loss(size), better.loss(size)):
            holds = is_above(worse.capacity(size), better.capacity(size))
        values = ", and ".join(
            f"{short_name(curve)} has U = {curve.loss(size).value:.3f} with "
            f"C = {ranged(curve.capacity(size))}"
            for curve in (better, worse)
        )
        name = f"{short_name(better)} against {short_name(worse)}"
        text = f"at N = {size:,.0f}, {values}"
        cases.append(Case(name, text, holds, pair, remark=remark_on_collapsed_fits(pair)))
    return cases


def _last_two_chords_are_level(curve: Curve) -> bool:
    """Whether their values differ by no more than a plateau allows, whatever their intervals."""
    (earlier_size, earlier), (later_size, later) = curve.chords[["N", "capacity"]].to_numpy()[-2:]
    factor = (later_size / earlier_size) ** FLAT_SLOPE
    return bool(earlier / factor <= later <= earlier * factor)


def _beside_a_plateau(step: Step) -> str:
    """Describe a step, with its factor and the one that a plateau allows."""
    if min(step.before.value, step.after.value) <= 0:
        return str(step)
    factor = step.after.value / step.before.value
    return f"{step}: a factor of {factor:.2f}, where a plateau allows {step.plateau_factor:.2f}"


def _is_invisible(gap: Interval, curves: Sequence[Curve]) -> bool | None:
    """Whether a gap in C is too small to see beside these curves. Fitted lines can show that."""
    limit = INVISIBLE * max(abs(curve.capacity().value) for curve in curves)
    if all(curve.fit for curve in curves) and abs(gap.value) <= limit:
        return True
    return is_within(gap, -limit, limit)


def _collapsed(curve: Curve) -> Case:
    """Leave a shape open, as a fit that has collapsed shows none."""
    text = (
        f"our fit has collapsed to a C of {number(curve.capacity().value)} at every N, although "
        f"the measured slopes grow to {ranged(curve.last_chord())}"
    )
    return Case(short_name(curve), text, None, [curve], lacks="a fit that follows the losses")


def _too_few_sizes(curve: Curve) -> Case:
    return Case(short_name(curve), "too few sizes", None, [curve], lacks="more sizes")


def _step_of_fit(curve: Curve, start: float) -> Step:
    """Compare the fitted C at `start` with that at three times the size."""
    before = curve.capacity(start)
    after = curve.capacity(_STEP * start)
    factor = _STEP**FLAT_SLOPE
    return Step(
        before=before,
        after=after,
        place_before=f"at N = {start:,.0f}",
        place_after=f"at N = {_STEP * start:,.0f}",
        change=difference(after, before),
        excess_rise=difference(after, scaled(before, factor)),
        excess_fall=difference(before, scaled(after, factor)),
        plateau_factor=factor,
    )


def _step_of_chords(curve: Curve, start: float) -> Step | None:
    """Compare two chords in a row, between the sizes nearest to 1, 3 and 9 times `start`.

    They share their middle size, so their differences are taken from the curve's covariance.
    """
    wanted_sizes = start * _STEP ** np.arange(3)
    log_distances = np.abs(np.log(curve.sizes[:, None] / wanted_sizes))  # (measured, wanted)
    ends = np.unique(log_distances.argmin(axis=0))
    if len(ends) < len(wanted_sizes):
        return None
    sizes = curve.sizes[ends]
    loss = curve.measurement
    # Each chord is kept as weights on the measured losses, which `interval` then evaluates.
    before, after = (
        loss.contrast(pair, [1, -1]) / (1 / curve.sizes[pair[0]] - 1 / curve.sizes[pair[1]])
        for pair in pairwise(ends)
    )
    # The chords' centres lie the root of the whole span apart.
    factor = math.sqrt(sizes[2] / sizes[0]) ** FLAT_SLOPE
    return Step(
        before=loss.interval(before),
        after=loss.interval(after),
        place_before=f"from N = {sizes[0]:,.0f} to {sizes[1]:,.0f}",
        place_after=f"from there to {sizes[2]:,.0f}",
        change=loss.interval(after - before),
        excess_rise=loss.interval(after - factor * before),
        excess_fall=loss.interval(before - factor * after),
        plateau_factor=factor,
    )
