"""The claims of Figures 6, 7 and 10, about forests and nearest neighbours on tables.

U is the held-out loss at the sample size N, and C = -N² dU/dN is the learning capacity. C *freezes*
if it stops changing with N. A `View` reads the results by one method: the paper's, or the best
evidence. A `Case` holds (True), fails (False) or cannot tell (None), by 95% intervals.
"""

from dataclasses import replace
from functools import partial

from ....stats.interval import Interval
from ...comparisons import all_hold, is_above, is_within, scaled
from ...curve import Curve, largest_common_size
from ...formatting import ranged, ranged_percent
from .. import published
from ..methods import View, short_name
from ..published import LARGE_SIZE
from ..recipe import leaves_at_full_size
from . import shapes
from .claim import Case, Claim

_SHARE_OF_LEAVES = 0.001
_SHARP_RISE = 10
_ONLY_LARGE = f"Only tables that reach N = {LARGE_SIZE:,} count."
_ONLY_PLOTTED = (
    "Only the paper's three tables of two classes count, as a loss has another range with more."
)


def _if_large(case: Case) -> Case:
    """Leave a case open unless all its curves reach large N."""
    if largest_common_size(case.curves) >= LARGE_SIZE:
        return case
    return replace(case, holds=None, lacks="the whole tables")


def _plotted_tables(view: View, experiment: str) -> dict[str, Curve]:
    """Return an experiment's curves on the three tables that the paper plots, by dataset."""
    curves = view.curves(experiment)
    return {curve.dataset: curve for curve in curves if curve.dataset in published.PLOTTED_TABLES}


def _absent_tables(curves: dict[str, Curve]) -> list[Case]:
    """Return an open case for each of the paper's three tables that is not among these."""
    return [
        Case(title, "the table was not at hand", None, lacks=title)
        for dataset, title in published.PLOTTED_TABLES.items()
        if dataset not in curves
    ]


def _ordered_like_the_losses(view: View, experiment: str) -> list[Case]:
    curves = _plotted_tables(view, experiment)
    cases = shapes.ordered_like_the_losses(list(curves.values()))
    return _absent_tables(curves) + [_if_large(case) for case in cases]


def _does_not_freeze(view: View, experiment: str) -> list[Case]:
    """The claim is about most tables, so a frozen one is against it only if half of them are."""
    cases = [_if_large(shapes.keeps_growing(curve)) for curve in view.large_tables(experiment)]
    frozen = sum(case.holds is False for case in cases)
    if 2 * frozen >= len(cases):
        return cases
    return [replace(case, holds=case.holds or None) for case in cases]


def _miniboone_is_easiest(view: View, experiment: str) -> list[Case]:
    """Test whether MiniBooNE has a lower U, and a lower C, than each other plotted table."""
    curves = _plotted_tables(view, experiment)
    miniboone = curves.get("miniboone")
    cases = []
    for other in curves.values():
        if miniboone is None or other is miniboone:
            continue
        pair = [miniboone, other]
        size = largest_common_size(pair)
        for quantity, symbol in (("loss", "U"), ("capacity", "C")):
            lower, higher = (getattr(curve, quantity)(size) for curve in pair)
            text = f"at N = {size:,.0f}, {ranged(lower)} against {ranged(higher)}"
            case = Case(
                f"{symbol} against {short_name(other)}", text, is_above(higher, lower), pair
            )
            cases.append(case if symbol == "U" else _if_large(case))
    return _absent_tables(curves) + cases


def _numerai_rises(view: View) -> list[Case]:
    """Test whether the forest's C on Numerai ends far above its start, and above k-NN's."""
    forest = _plotted_tables(view, "forests").get("numerai")
    neighbours = _plotted_tables(view, "knn").get("numerai")
    if forest is None or neighbours is None:
        return [Case("", "the table was not at hand", None, lacks="Numerai")]
    # At least 1, as any value would be a sharp rise from a C near or under 0.
    start = max(forest.capacity(shapes.smallest_size(forest)).value, 1)
    sharply_higher = scaled(Interval(start, start, start), _SHARP_RISE)
    end = forest.capacity()
    holds = all_hold([is_above(end, sharply_higher), is_above(end, neighbours.capacity())])
    text = (
        f"the forest's C goes from {start:,.0f} to {ranged(end)}, and k-NN's ends at "
        f"{ranged(neighbours.capacity())}"
    )
    return [Case("", text, holds, [forest, neighbours])]


def _share_of_leaves(view: View, *, high: float, low: float = 0) -> list[Case]:
    """Test whether C over a forest's leaves lies between `low` and `high`, on each large table."""
    curves = {curve.dataset: curve for curve in view.large_tables("forests")}
    # Where a table also has a forest with more trees, that one counts.
    curves |= {curve.dataset: curve for curve in view.curves("large-forest")}
    cases = []
    for curve in curves.values():
        share = scaled(curve.capacity(), 1 / leaves_at_full_size(curve).iloc[-1])
        holds = is_within(share, low, high)
        text = f"{ranged_percent(share)} at N = {curve.largest_size:,.0f}"
        text += f", or {share.value / _SHARE_OF_LEAVES:.2g} times the paper's"
        cases.append(_if_large(Case(short_name(curve), text, holds, [curve])))
    return cases


def _capacity_grows(view: View) -> list[Case]:
    return [_if_large(shapes.capacity_grows(curve)) for curve in view.large_tables("forests")]


def _limit_holds_capacity_down(view: View) -> list[Case]:
    """Test whether a limit on the leaves at least halves a forest's C, on each large table."""
    unlimited = {curve.dataset: curve for curve in view.curves("forests")}
    cases = []
    for limited in view.large_tables("small-forests"):
        if limited.dataset not in unlimited:
            continue
        pair = [limited, unlimited[limited.dataset]]
        size = largest_common_size(pair)
        lower, higher = (curve.capacity(size) for curve in pair)
        text = f"at N = {size:,.0f}, C is {ranged(lower)} against {ranged(higher)}"
        holds = is_above(higher, scaled(lower, shapes.SIMILAR))
        cases.append(_if_large(Case(short_name(limited), text, holds, pair)))
    return cases


def _limit_makes_it_freeze(view: View) -> list[Case]:
    return [_if_large(shapes.freezes(curve)) for curve in view.large_tables("small-forests")]


def _figure6_claims(experiment: str, learner: str, subject: str) -> list[Claim]:
    """Return the four claims that the paper makes alike of a forest and of k-NN."""
    claim = partial(Claim, output="figure6", where="§3.4, Fig. 6")
    return [
        claim(
            text=f"Tables with a larger C have a larger loss, for {learner}",
            stated="in the same order",
            rule=f"{shapes.ORDERED_RULE} {_ONLY_PLOTTED} {_ONLY_LARGE}",
            test=partial(_ordered_like_the_losses, experiment=experiment),
        ),
        claim(
            text=f"All tables give {learner} the same C at small N, seen on a linear axis",
            stated="the same",
            rule=shapes.ALIKE_RULE,
            test=lambda view: shapes.alike_at_small_sizes(view.curves(experiment)),
        ),
        claim(
            text=f"{subject} does not freeze on most tables",
            stated="no plateau",
            rule=f"{shapes.KEEPS_GROWING_RULE} Tables that freeze count against the claim only if "
            f"they are half of all. {_ONLY_LARGE}",
            test=partial(_does_not_freeze, experiment=experiment),
        ),
        claim(
            text=f"MiniBooNE gives {learner} the least U and C",
            stated="the least",
            rule=f"At the largest common N, both are under those of each other table. "
            f"{_ONLY_PLOTTED} For C, they must reach N = {LARGE_SIZE:,}.",
            test=partial(_miniboone_is_easiest, experiment=experiment),
        ),
    ]


CLAIMS = [
    *_figure6_claims("forests", learner="a forest", subject="A forest"),
    *_figure6_claims("knn", learner="k-NN", subject="k-NN"),
    Claim(
        text="On Numerai a forest's C rises sharply, past k-NN's",
        output="figure6",
        where="Fig. 6",
        stated="a sharp rise",
        rule=f"The forest's C ends above {_SHARP_RISE} times its start, and above k-NN's.",
        test=_numerai_rises,
    ),
    Claim(
        text="C is much smaller than a forest's number of leaves",
        output="figure7",
        where="§3.4, Fig. 7",
        stated="much smaller",
        rule=f"At the largest N, it is under {shapes.TINY:.0%} of them. {_ONLY_LARGE}",
        test=partial(_share_of_leaves, high=shapes.TINY),
    ),
    Claim(
        text="C is near 0.1% of a forest's leaves",
        output="figure7",
        where="§3.4, Fig. 7",
        stated="about 0.1%, whatever the dataset",
        rule=f"At the largest N, the share is within a factor of {shapes.NEAR} of 0.1%. C hardly "
        f"depends on the number of trees, so the leaves are counted as for {published.TREES:,} "
        f"trees. {_ONLY_LARGE}",
        test=partial(
            _share_of_leaves,
            low=_SHARE_OF_LEAVES / shapes.NEAR,
            high=_SHARE_OF_LEAVES * shapes.NEAR,
        ),
        about="a value",
    ),
    Claim(
        text="As N grows, a forest's C grows with its leaves",
        output="figure7",
        where="Fig. 7",
        stated="it grows",
        rule=f"{shapes.GROWS_RULE} {_ONLY_LARGE}",
        test=_capacity_grows,
    ),
    Claim(
        text="A leaf limit holds a forest's C far under that of one without",
        output="figure10",
        where="App. D, Fig. 10",
        stated="saturation against quick growth",
        rule=f"At the largest N, C with the limit is under half of C without it. {_ONLY_LARGE}",
        test=_limit_holds_capacity_down,
    ),
    Claim(
        text="A leaf limit makes a forest freeze",
        output="figure10",
        where="App. D, Fig. 10",
        stated="a plateau",
        rule=f"{shapes.FREEZES_RULE} {_ONLY_LARGE}",
        test=_limit_makes_it_freeze,
    ),
]
