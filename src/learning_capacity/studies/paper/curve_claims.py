"""The evidence on the shape of curves, and on how the curves of a few models or tables compare."""

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np

from ...stats.interval import Interval
from ...stats.regime import FLAT_SLOPE
from ..evidence import DATA, NOT_RUN, WORDS, Evidence, above, divided, every, only_if, within
from ..numbers import Curve
from .recipe import same_recipe
from .sweep import common_top
from .table1 import ranged

Curves = Sequence[Curve]
SAME_ORDER, NEAR, SIMILAR = 10, 5, 2  # the factors that these words are taken to allow
SMALLEST_SIZE = 200
VISIBLE = 0.2  # of the largest C: a smaller change looks flat on a linear axis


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
    return own.contrast(ends, [1, -1]) / -np.diff(1 / own.n[ends])


def freezes(curve: Curve, *, at_large_sizes: bool = True) -> Evidence:
    """Whether C changes more slowly than N^±¼, over a threefold step at that end of the curve."""
    if curve.by_sigmoid:
        start = curve.top / 3 if at_large_sizes else smallest(curve)
        first, second = (curve.at(size, "capacity") for size in (start, 3 * start))
        limit, places = 3**FLAT_SLOPE, [f"at N = {size:,.0f}" for size in (start, 3 * start)]
        moves = [above(divided(a, limit), b) for a, b in [(second, first), (first, second)]]
    else:
        own, start = curve.measurement, curve.top / 9 if at_large_sizes else smallest(curve)
        if len(ends := _nearest(curve, [start, 3 * start, 9 * start])) < 3:
            return Evidence(f"{name(curve)}: too few sizes", lacks=DATA)
        lower, upper = _chord(curve, ends[:2]), _chord(curve, ends[1:])
        first, second = (own.interval(curve.stretch * chord) for chord in (lower, upper))
        limit = (own.n[ends[2]] / own.n[ends[0]]) ** (FLAT_SLOPE / 2)
        places = [
            f"from N = {a:,.0f} to {b:,.0f}" for a, b in pairwise(map(curve.nominal, own.n[ends]))
        ]
        excesses = (own.interval(a - limit * b) for a, b in [(upper, lower), (lower, upper)])
        moves = [within(excess, 0, np.inf) for excess in excesses]
    holds = False if True in moves else None if None in moves else True
    text = f"{ranged(first)} {places[0]}, and {ranged(second)} {places[1]}"
    found = Evidence(f"{name(curve)}: {text}", holds)
    return found if at_large_sizes else _if_visible(found, second.value - first.value, [curve])


def _if_visible(found: Evidence, change: float, curves: Curves) -> Evidence:
    """At small N, a C that is not flat in proportion may still be so beside its later values."""
    is_visible = abs(change) > VISIBLE * max(at_top(curve).value for curve in curves)
    why = "which differ in proportion, but little beside C at the largest N"
    return only_if(found.holds is not False or is_visible, found, why, WORDS)


def all_freeze(curves: Curves, at_large_sizes: bool = True) -> Evidence:
    return every(freezes(curve, at_large_sizes=at_large_sizes) for curve in curves)


def loss_falls(curves: Curves) -> Evidence:
    def case(curve: Curve) -> Evidence:
        first, chords = smallest(curve), curve.chords
        chords = chords[chords["n_small"] * curve.nominal(1) > 0.95 * first]
        rises = int((chords["capacity_high"] < 0).sum())
        start, end = curve.at(first, "energy"), at_top(curve, "energy")
        holds = False if 3 * rises >= len(chords) > 0 else above(start, end)
        text = f"from {start.value:.2f} to {end.value:.2f}, with {rises} clear rise(s) on the way"
        return Evidence(f"{name(curve)}: {text}", holds)

    return every(map(case, curves))


def capacity_grows(curves: Curves) -> Evidence:
    def case(curve: Curve) -> Evidence:
        first, last = curve.at(smallest(curve), "capacity"), at_top(curve)
        text = f"{ranged(first)} at N = {smallest(curve):,.0f}, and {ranged(last)}"
        return Evidence(f"{name(curve)}: {text} at N = {curve.top:,.0f}", above(last, first))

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
    found = Evidence(f"at N = {size:,.0f}, {text}", alike.holds)
    spread = np.ptp([value.value for value in values.values()])
    return same_recipe(curves, _if_visible(found, spread, curves))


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


def allcnn_has_the_smaller_loss(curves: Curves) -> Evidence:
    by_kind = {curve.spec["kind"]: curve for curve in curves}
    if not {"allcnn", "wide_resnet"} <= by_kind.keys():
        return NOT_RUN
    allcnn, rival = by_kind["allcnn"], by_kind["wide_resnet"]
    sizes = [n for n in allcnn.table["N"] if n >= SMALLEST_SIZE and rival.reaches(n)]
    found = [above(rival.at(n, "energy"), allcnn.at(n, "energy")) for n in sizes]
    better, worse = found.count(True), found.count(False)
    holds = True if 2 * better > len(sizes) else False if 2 * worse >= len(sizes) else None
    text = f"clearly smaller at {better} of {len(sizes)} sizes, and larger at {worse}"
    return same_recipe(curves, Evidence(f"up to N = {common_top(curves):,.0f}, {text}", holds))
