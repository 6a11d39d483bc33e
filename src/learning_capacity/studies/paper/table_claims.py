"""The evidence on the paper's claims about forests and k-NN."""

from collections.abc import Callable

from ...stats.interval import Interval
from ..evidence import DATA, NOT_RUN, Evidence, above, divided, every, only_if, within
from ..numbers import Curve
from .curve_claims import NEAR, SIMILAR, Curves, at_top, freezes, name, percent
from .published import PAPER_TREES
from .recipe import LARGE_SIZE
from .sweep import common_top
from .table1 import ranged

PAPER_TABLES = 6
PLOTTED_TABLES = ("miniboone", "higgs", "numerai")  # those of two classes


def on_large_tables(judge: Callable[[Curves], Evidence]) -> Callable[[Curves], Evidence]:
    def judged(curves: Curves) -> Evidence:
        if large := [curve for curve in curves if curve.top >= LARGE_SIZE]:
            return judge(large)
        return only_if(False, judge(curves), f"no table reaches N = {LARGE_SIZE:,}", DATA)

    return judged


def on_plotted_tables(judge: Callable[[Curves], Evidence]) -> Callable[[Curves], Evidence]:
    """A log-loss has another range with more classes, so the other tables do not compare."""

    def judged(curves: Curves) -> Evidence:
        own = [curve for curve in curves if curve.dataset in PLOTTED_TABLES]
        return _if_all_plotted(own, judge(own))

    return judged


def _if_all_plotted(curves: Curves, found: Evidence) -> Evidence:
    count = sum(curve.dataset in PLOTTED_TABLES for curve in curves)
    why = f"on {count} of the paper's {len(PLOTTED_TABLES)} tables"
    return only_if(count == len(PLOTTED_TABLES), found, why, DATA)


def mostly_unfrozen(curves: Curves) -> Evidence:
    cases = [freezes(curve) for curve in curves]
    frozen, growing = (sum(case.holds is state for case in cases) for state in (True, False))
    holds = True if 2 * growing > PAPER_TABLES else False if 2 * frozen >= PAPER_TABLES else None
    lacks = "precision" if 2 * (len(cases) - frozen) > PAPER_TABLES else DATA
    return Evidence(every(cases).text, holds, lacks=lacks) if cases else NOT_RUN


def limit_holds_capacity_down(limited: Curves, free: Curves) -> Evidence:
    def case(own: Curve, other: Curve) -> Evidence:
        size = common_top([own, other])
        low, high = (curve.at(size, "capacity") for curve in (own, other))
        text = f"{name(own)} at N = {size:,.0f}: {ranged(low)} against {ranged(high)}"
        return Evidence(text, above(divided(high, SIMILAR), low))

    pairs = [(a, b) for a in limited for b in free if a.dataset == b.dataset]
    large = [pair for pair in pairs if common_top(pair) >= LARGE_SIZE]
    found = every(case(*pair) for pair in large or pairs)
    return only_if(bool(large), found, f"no table reaches N = {LARGE_SIZE:,}", DATA)


def share_of_leaves(*groups: Curves) -> Evidence:
    def case(curve: Curve) -> Evidence:
        share = divided(at_top(curve), curve.scores["leaves"].iloc[-1])
        return Evidence(f"{name(curve)}: {percent(share)}", within(share, 1e-3 / NEAR, 1e-3 * NEAR))

    curves = [curve for group in groups for curve in group]
    whole = {curve.dataset: curve for curve in curves if curve.spec["trees"] == PAPER_TREES}
    if not whole:
        why = f"the leaves of fewer than {PAPER_TREES:,} trees"
        return only_if(False, every(map(case, curves)), why)
    shown = [whole[table] for table in PLOTTED_TABLES if table in whole] or list(whole.values())
    return _if_all_plotted(shown, every(map(case, shown)))


def easiest_is_miniboone(curves: Curves) -> Evidence:
    tables = {curve.dataset: curve for curve in curves}
    others = [tables[table] for table in ("higgs", "numerai") if table in tables]
    if "miniboone" not in tables or not others:
        return Evidence("MiniBooNE is missing, or has no rival", lacks=DATA)
    shown = [tables["miniboone"], *others]
    size = common_top(shown)
    best, *rest = points = [
        [c.at(size, column) for column in ("energy", "capacity")] for c in shown
    ]
    pairs = (pair for other in rest for pair in zip(other, best, strict=True))
    text = "; ".join(
        f"{name(curve)}: U {ranged(u)}, C {ranged(c)}"
        for curve, (u, c) in zip(shown, points, strict=True)
    )
    found = every(Evidence("", above(*pair)) for pair in pairs)
    return Evidence(f"at N = {size:,.0f}, {text}", found.holds)


def numerai_rises(forests: Curves, neighbours: Curves) -> Evidence:
    pair = [
        next((c for c in curves if c.dataset == "numerai"), None)
        for curves in (forests, neighbours)
    ]
    forest, knn = pair
    if forest is None or knn is None:
        return Evidence("Numerai is missing", lacks=DATA)
    top, other = at_top(forest), at_top(knn)
    sharp = 10 * max(forest.table["capacity"].iloc[0], 1)
    rises = Evidence(f"forest {ranged(top)}", above(top, Interval(sharp, sharp, sharp)))
    return every([rises, Evidence(f"k-NN {ranged(other)}", above(top, other))])
