"""The evidence on the paper's claims about forests and k-NN."""

from collections.abc import Sequence

from ...estimate.fit_result import Interval
from ..evidence import NOT_RUN, Evidence, above, divided, every, only_if, within
from ..numbers import Curve
from .network_claims import NEAR, freezes, name
from .sweep import common_top
from .table1 import ranged

Curves = Sequence[Curve]
_PAPER_TREES = 1000


def mostly_unfrozen(curves: Curves) -> Evidence:
    cases = [freezes(curve) for curve in curves]
    frozen, growing = (sum(case.holds is state for case in cases) for state in (True, False))
    holds = True if 2 * growing > len(cases) else False if 2 * frozen >= len(cases) else None
    return Evidence(every(cases).text, holds) if cases else NOT_RUN


def share_of_leaves(curves: Curves) -> Evidence:
    def case(curve: Curve) -> Evidence:
        share = divided(curve.at(curve.top, "capacity"), curve.scores["leaves"].iloc[-1])
        return Evidence(
            f"{name(curve)}: {share.value:.2%}", within(share, 1e-3 / NEAR, 1e-3 * NEAR)
        )

    whole = all(curve.spec["trees"] == _PAPER_TREES for curve in curves)
    return only_if(whole, every(map(case, curves)), "the leaves of fewer than 1,000 trees")


def easiest_is_miniboone(curves: Curves) -> Evidence:
    best = next((curve for curve in curves if curve.dataset == "miniboone"), None)
    if best is None or len(curves) < 2:
        return Evidence("MiniBooNE is missing")
    size = common_top(curves)
    holds = every(
        Evidence("", above(other.at(size, column), best.at(size, column)))
        for other in curves
        if other is not best
        for column in ("energy", "capacity")
    ).holds
    return Evidence(
        f"U {ranged(best.at(size, 'energy'))}, C {ranged(best.at(size, 'capacity'))}", holds
    )


def numerai_rises(forests: Curves, neighbours: Curves) -> Evidence:
    """The forest's C grows, and ends clearly above k-NN's."""
    pair = [
        next((c for c in curves if c.dataset == "numerai"), None)
        for curves in (forests, neighbours)
    ]
    forest, knn = pair
    if forest is None or knn is None:
        return Evidence("Numerai is missing")
    top, other = forest.at(forest.top, "capacity"), knn.at(knn.top, "capacity")
    # A sharp rise ends at ten times the start or more.
    sharp = 10 * max(forest.table["capacity"].iloc[0], 1)
    rises = Evidence(f"forest {ranged(top)}", above(top, Interval(sharp, sharp, sharp)))
    return every([rises, Evidence(f"k-NN {ranged(other)}", above(top, other))])
