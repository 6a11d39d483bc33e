"""The claims of Figures 1 and 4, about networks of many widths.

U is the held-out loss at the sample size N, which tables call `energy`, and C = -N² dU/dN is the
learning capacity. A `View` reads the results by one method: the paper's, or the best evidence. A
`Case` holds (True), fails (False) or cannot tell (None), by 95% intervals.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from ....wording import counted
from ...comparisons import Line
from ...curve import Curve, largest_common_size
from ...formatting import number, plus_minus, ranged
from .. import published
from ..methods import View
from ..recipe import AUTHORS_SETTINGS, Departure
from ..sweep import (
    capacity_on_weights,
    compare_widths,
    figure4_sizes,
    loss_on_capacity,
    slopes_beside_the_authors,
    sweep_table,
)
from .claim import Case, Claim
from .shapes import share_of_weights

# Double descent is ruled out if U cannot fall with the width by this share of itself.
_SMALLEST_FALL = 0.1
# About twice the share that the authors' own figure gives FC-1-10, which they call small.
_SMALL_FRACTION = 0.25
_SHARE_OF_FC_1_10 = published.CAPACITIES["mnist", "fc-1-10"] / published.WEIGHTS_OF_FC_1_10
_USUAL_P_VALUE = 0.05


def _small_fraction_of_weights(view: View) -> list[Case]:
    """Test each network's C against its weights. Those for which it holds share one case."""
    curves = sorted(view.curves("widths"), key=lambda curve: curve.weights)
    cases = [share_of_weights(curve, high=_SMALL_FRACTION) for curve in curves]
    departure = _steeper_than_the_authors(curves[0]) if curves else None
    exceptions = [replace(case, departure=departure) for case in cases if not case.holds]
    small = [curve for curve, case in zip(curves, cases, strict=True) if case.holds]
    if not small:
        return exceptions
    shares = [curve.capacity_per_weight().value for curve in small]
    text = f"C/p is {min(shares):.1%} to {max(shares):.1%}"
    return [Case(counted(len(small), "network"), text, True, small, count=len(small)), *exceptions]


def _steeper_than_the_authors(narrowest: Curve) -> Departure | None:
    """Return a departure if the authors' losses for this network pass the test, and ours fail."""
    slopes = slopes_beside_the_authors(narrowest)
    if slopes is None or not slopes.theirs <= _SMALL_FRACTION < slopes.ours:
        return None
    description = (
        f"steeper losses than the authors': from N = {slopes.start:,} up, the slope of "
        f"{narrowest.learner_label} is {slopes.ours:.0%} of its weights, and theirs "
        f"{slopes.theirs:.0%}"
    )
    return Departure(description, AUTHORS_SETTINGS)


def _capacity_falls_with_weights(view: View) -> list[Case]:
    """Test whether the slope of C on the weights is negative.

    It fails only if it is clearly above the paper's slope.
    """
    curves = view.curves("widths")
    if not curves:
        return []
    line = capacity_on_weights(sweep_table(curves, largest_common_size(curves)))
    if line is None:
        return []
    text = f"the slope is {ranged(line.slope, '.2g')}"
    if line.slope.high < published.FIGURE1_SLOPE.low:
        text += ", which is steeper than the paper's"
    holds = None
    if line.slope.high < 0:
        holds = True
    elif line.slope.low > published.FIGURE1_SLOPE.high:
        holds = False
    return [Case("", text, holds, curves)]


def _double_descent(view: View) -> list[Case]:
    """Test whether, at any depth, a wider network has a clearly lower loss than a narrower one."""
    curves = view.curves("widths")
    answers = []
    texts = []
    for depth, (means, margin) in compare_widths(curves).items():
        fall = max(narrower - wider for narrower, wider in combinations(means, 2))
        if fall > margin:
            answers.append(True)
        elif fall + margin < _SMALLEST_FALL * means.mean():
            answers.append(False)
        texts.append(
            f"with {counted(depth, 'hidden layer')}, U starts at {means[0]:.3f}, peaks at "
            f"{means.max():.3f} and ends at {means[-1]:.3f}; its largest fall is "
            f"{fall:.3f} ± {margin:.3f}"
        )
    if not texts:
        return []
    holds = None
    if True in answers:
        holds = True
    elif len(answers) == len(texts):  # every depth rules it out
        holds = False
    return [Case("", ", and ".join(texts), holds, curves)]


def _lines_of_loss_on_capacity(curves: Sequence[Curve]) -> dict[float, Line | None]:
    """Return Figure 4's regression at each of its sizes, or None where there can be none."""
    if not curves:
        return {}
    return {size: loss_on_capacity(sweep_table(curves, size)) for size in figure4_sizes(curves)}


def _describe(line: Line) -> str:
    return f"the slope is {number(line.slope.value, '.2g')}, with p = {line.p_value:.1g}"


def _loss_rises_with_capacity(view: View) -> list[Case]:
    """Test the slope of U on C at each of Figure 4's sizes but the largest."""
    curves = view.curves("widths")
    cases = []
    for size, line in list(_lines_of_loss_on_capacity(curves).items())[:-1]:
        if line is None:
            continue
        holds = None
        if line.p_value < published.FIGURE4_P_VALUE:
            holds = bool(line.slope.value > 0)
        cases.append(Case(f"N = {size:,.0f}", _describe(line), holds, curves))
    return cases


def _no_slope_at_the_largest_size(view: View) -> list[Case]:
    """Test whether the slope of U on C is insignificant at Figure 4's largest size."""
    curves = view.curves("widths")
    lines = list(_lines_of_loss_on_capacity(curves).values())
    if not lines or lines[-1] is None:
        return []
    line = lines[-1]
    holds = None
    if line.p_value >= _USUAL_P_VALUE:
        holds = True
    elif line.p_value < published.FIGURE4_P_VALUE:
        holds = False
    return [Case("", _describe(line), holds, curves)]


LOSS_RISES_WITH_CAPACITY = Claim(
    text="U rises with C up to N = 10,000, with no double descent",
    output="figure4",
    where="Abstract, §3.2, Fig. 4",
    stated=f"slopes above 0 at five sizes, with p < {published.FIGURE4_P_VALUE}",
    rule="At each size, the slope of U on C is above 0 at the paper's p. A size fails if the "
    "slope is as clearly under 0.",
    test=_loss_rises_with_capacity,
)
CLAIMS = [
    Claim(
        text="C is a small fraction of the weights, for Figure 1's networks",
        output="figure1",
        where="Fig. 1",
        stated="a small fraction. For FC-1-10, a figure of its second version shows about "
        f"{_SHARE_OF_FC_1_10:.0%}",
        rule=f"At the largest N, C is under {_SMALL_FRACTION:.0%} of the number of weights p.",
        test=_small_fraction_of_weights,
        about="a value",
    ),
    Claim(
        text="C falls with the number of weights",
        output="figure1",
        where="Fig. 1",
        stated=f"a slope of {plus_minus(published.FIGURE1_SLOPE, '.3f')}".replace("-", "−"),
        rule="The slope is under 0. It fails if the whole interval lies above the paper's.",
        test=_capacity_falls_with_weights,
    ),
    Claim(
        text="Double descent, in that U falls from a peak as weights are added",
        output="figure4",
        where="§3.2, Fig. 4",
        stated="at N = 50,000, the loss falls as weights are added",
        rule="At one of the depths, a wider network has a lower U than a narrower one, by a margin "
        "that allows for all pairs of widths (Tukey's). That is how §3.2 describes it; no first "
        f"descent is asked for. It fails if neither depth allows a fall of {_SMALLEST_FALL:.0%}.",
        test=_double_descent,
    ),
    LOSS_RISES_WITH_CAPACITY,
    Claim(
        text="The slope of U on C is not significant at the largest N",
        output="figure4",
        where="§3.2, Fig. 4",
        stated="not significant",
        rule=f"Its p-value is at least {_USUAL_P_VALUE}. It fails under "
        f"{published.FIGURE4_P_VALUE}, which the paper reports for the other slopes.",
        test=_no_slope_at_the_largest_size,
    ),
]
