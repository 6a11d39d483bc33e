"""The evidence on the shape of curves, and on how the curves of a few models or tables compare."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ...estimate.interval import Interval
from ...estimate.regime import FLAT_SLOPE
from ..evidence import DATA, NOT_RUN, Evidence, above, divided, every, within
from ..numbers import Curve
from .recipe import same_recipe
from .sweep import common_top
from .table1 import ranged

Curves = Sequence[Curve]
SAME_ORDER, NEAR, SIMILAR = 10, 5, 2  # the factors that these words are taken to allow
SMALLEST_SIZE = 200


def name(curve: Curve) -> str:
    if "epochs" not in curve.spec or curve.experiment == "synthetic":
        return curve.data_label.partition(" (")[0].removeprefix("teacher, ")
    if curve.experiment == "mnist" and "lr" in curve.spec:  # it is not the printed rate
        return f"{curve.learner_label} at rate {curve.spec['lr']:g}"
    return curve.learner_label


def at_top(curve: Curve, column: str = "capacity") -> Interval:
    return curve.at(curve.top, column)


def smallest(curve: Curve) -> float:
    """The paper's smallest size, or the nearest to it that the curve has."""
    return min(max(SMALLEST_SIZE, curve.nominal(curve.measurement.n[0])), curve.top)


def _nearest(curve: Curve, nominal: Sequence[float]) -> np.ndarray:
    """The places of the distinct measured sizes that are nearest to these."""
    sizes = curve.nominal(1) * curve.measurement.n
    return np.unique(np.abs(np.log(sizes[:, None] / nominal)).argmin(0))


def _chord(curve: Curve, ends: np.ndarray) -> np.ndarray:
    own = curve.measurement
    return own.weights(ends, [1, -1]) / -np.diff(1 / own.n[ends])


def top_chord(curve: Curve) -> Interval | None:
    """The mean C over about the largest threefold range of N, with no law assumed."""
    if len(ends := _nearest(curve, [curve.top / 3, curve.top])) < 2:
        return None
    return curve.measurement.interval(curve.stretch * _chord(curve, ends))


def freezes(curve: Curve, *, at_large_sizes: bool = True) -> Evidence:
    """Whether C grows more slowly than N^¼, by two chords over about a ninefold range of N."""
    own, start = curve.measurement, curve.top / 9 if at_large_sizes else smallest(curve)
    if len(ends := _nearest(curve, [start, 3 * start, 9 * start])) < 3:
        return Evidence(f"{name(curve)}: too few sizes", lacks=DATA)
    lower, upper = _chord(curve, ends[:2]), _chord(curve, ends[1:])
    limit = (own.n[ends[2]] / own.n[ends[0]]) ** (FLAT_SLOPE / 2)
    excess = own.interval(upper - limit * lower)
    first, second = (ranged(own.interval(curve.stretch * chord)) for chord in (lower, upper))
    holds = True if excess.high < 0 else False if excess.low > 0 else None
    return Evidence(f"{name(curve)}: chords {first}, then {second}", holds)


def all_freeze(curves: Curves, at_large_sizes: bool = True) -> Evidence:
    return every(freezes(curve, at_large_sizes=at_large_sizes) for curve in curves)


def loss_falls(curves: Curves) -> Evidence:
    def case(curve: Curve) -> Evidence:
        chords, first = curve.chords, smallest(curve)
        ends = chords[["n_small", "n_large"]] * curve.nominal(1)
        rises = ends[(chords["capacity_high"] < 0) & (ends["n_small"] > 0.95 * first)].to_numpy()
        if len(rises):
            where = " and ".join(f"{small:,.0f} to {large:,.0f}" for small, large in rises)
            return Evidence(f"{name(curve)}: rises from N = {where}", False)
        falls = above(curve.at(first, "energy"), at_top(curve, "energy"))
        return Evidence(f"{name(curve)}: no clear rise", falls)

    return every(map(case, curves))


def capacity_grows(curves: Curves) -> Evidence:
    def case(curve: Curve) -> Evidence:
        first, last = curve.at(smallest(curve), "capacity"), at_top(curve)
        return Evidence(f"{name(curve)}: {ranged(first)}, then {ranged(last)}", above(last, first))

    return every(map(case, curves))


def share_of_weights(curves: Curves, low: float, high: float) -> Evidence:
    shares = {name(curve): divided(at_top(curve), curve.weights) for curve in curves}
    return every(Evidence(f"{n}: {percent(s)}", within(s, low, high)) for n, s in shares.items())


def percent(share: Interval) -> str:
    return "{:.3g}% ({:.2g}% to {:.2g}%)".format(*(100 * end for end in share))


def same_at_small_sizes(curves: Curves) -> Evidence:
    if len(curves) < 2:
        return NOT_RUN
    size = max(map(smallest, curves))
    if not all(curve.reaches(size) for curve in curves):
        return NOT_RUN
    values = {name(curve): curve.at(size, "capacity") for curve in curves}
    pairs = [sorted(pair) for pair in combinations(values.values(), 2)]
    alike = every(Evidence("", similar(*pair)) for pair in pairs)
    text = "; ".join(f"{label}: {ranged(value)}" for label, value in values.items())
    return same_recipe(curves, Evidence(f"at N = {size:,.0f}, {text}", alike.holds))


def similar(a: Interval, b: Interval) -> bool | None:
    """Whether each is above half of the other."""
    halves = [above(one, divided(other, SIMILAR)) for one, other in [(a, b), (b, a)]]
    return every(Evidence("", holds) for holds in halves).holds


def smaller_capacity_smaller_loss(curves: Curves) -> Evidence:
    if len(curves) < 2:
        return NOT_RUN
    size = common_top(curves)
    if not all(curve.reaches(size) for curve in curves):
        return Evidence("no size in common", lacks=DATA)
    points = sorted((c.at(size, "energy"), c.at(size, "capacity"), name(c)) for c in curves)
    pairs = [(a, b) for a, b in combinations(points, 2) if above(b[0], a[0])]
    holds = every(Evidence("", above(b[1], a[1])) for a, b in pairs).holds
    text = "; ".join(f"{label}: U {u.value:.3f}, C {ranged(c)}" for u, c, label in points)
    return same_recipe(curves, Evidence(f"at N = {size:,.0f}, {text}", holds))
