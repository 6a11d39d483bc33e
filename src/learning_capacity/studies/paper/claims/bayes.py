"""The claims of Figures 5 and 9, which set C beside PAC-Bayes and beside Langevin chains (SGLD).

U is the held-out loss at the sample size N, and C = -N² dU/dN is the learning capacity.
A `View` reads the results by one method: the paper's, or the best evidence.
A `Case` holds (True), fails (False) or cannot tell (None), by 95% intervals.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ....settings import Json
from ....stats.interval import Interval
from ...comparisons import all_hold, is_above, is_within, scaled
from ...curve import Curve
from ...formatting import ranged, ranged_percent
from ...numbers import AnalysisResult
from ..bayes_tables import pac_bayes_table, sgld_table
from ..methods import View, short_name
from ..recipe import AUTHORS_SETTINGS, Departure
from .claim import Case, Claim
from .shapes import SAME_ORDER, TINY, remark_on_collapsed_fits

_OUR_CHAINS = Departure("a step size and a prior of our own", AUTHORS_SETTINGS)


def _like_pac_bayes(view: View) -> list[Case]:
    """Set each PAC-Bayes dimension beside the C of its network, briefly and fully trained."""
    cases = []
    for result in view.analyses("pac_bayes"):
        learner = result.setup.learner
        certified = [
            curve for curve in view.curves("certified") if curve.learner_settings == learner
        ]
        fully_trained = view.curves("mnist", kind=learner["kind"]) if certified else []
        cases += [_compare_with_dimension(curve, result) for curve in certified + fully_trained]
    return cases


def _compare_with_dimension(curve: Curve, result: AnalysisResult) -> Case:
    """Test whether C is of the order of the dimension, at every size that both reach."""
    ratios = {
        size: scaled(curve.capacity(size), 1 / dimension)
        for size, dimension in pac_bayes_table(result)[["N", "dimension"]].to_numpy()
        if curve.reaches(size) and dimension > 0
    }
    holds = all_hold(is_within(ratio, 1 / SAME_ORDER, SAME_ORDER) for ratio in ratios.values())
    values = ", ".join(
        f"{ranged(ratio, '.2g')} at N = {size:,.0f}" for size, ratio in ratios.items()
    )
    network, _, _ = short_name(curve).partition(",")
    name = f"{network} after {curve.learner_settings['epochs']} epochs"
    return Case(name, f"C over the dimension is {values}", holds, [curve])


class _SgldValue(NamedTuple):
    """SGLD's U or C at the largest size that the same network reaches by SGD, which is `curve`."""

    curve: Curve
    size: float
    value: Interval


def _architecture_on_data(dataset: str, learner: Json) -> tuple[str, ...]:
    """Return what SGLD and SGD must share. Their recipes, and so their learners' names, differ."""
    return (dataset, *(str(learner.get(key)) for key in ("kind", "hidden", "batch_norm")))


def _sgld_values(view: View, column: str) -> Iterator[_SgldValue]:
    """Yield the "energy" or the "capacity" of each network that has both SGLD and SGD."""
    curves = {
        _architecture_on_data(curve.dataset, curve.learner_settings): curve
        for curve in view.image_networks()
    }
    size_column = "N" if column == "energy" else "capacity_n"
    for result in view.analyses("sgld"):
        curve = curves.get(_architecture_on_data(result.settings["dataset"], result.setup.learner))
        if curve is None:
            continue
        table = sgld_table(result, as_printed=view.is_papers_method).dropna(subset=f"{column}_low")
        rows = [row for _, row in table.iterrows() if curve.reaches(row[size_column])]
        if rows:
            largest = rows[-1]
            value = Interval(*largest[[column, f"{column}_low", f"{column}_high"]])
            yield _SgldValue(curve, largest[size_column], value)


def _sgld_is_larger(view: View, column: str) -> list[Case]:
    """Test whether SGLD's "energy", which is U, or its "capacity" is above that of SGD."""
    cases = []
    for curve, size, by_sgld in _sgld_values(view, column):
        by_sgd = curve.loss(size) if column == "energy" else curve.capacity(size)
        text = f"at N = {size:,.0f}, SGLD gives {ranged(by_sgld)}, and SGD {ranged(by_sgd)}"
        if column == "capacity" and curve.fit_has_collapsed:
            text += f", {remark_on_collapsed_fits([curve])}"
        holds = is_above(by_sgld, by_sgd)
        cases.append(Case(curve.learner_label, text, holds, [curve], departure=_OUR_CHAINS))
    return cases


def _sgld_is_a_tiny_share(view: View) -> list[Case]:
    """Test whether SGLD's C is a tiny share of the number of weights p."""
    cases = []
    for curve, size, capacity in _sgld_values(view, "capacity"):
        share = scaled(capacity, 1 / curve.weights)
        text = f"C/p is {ranged_percent(share)} at N = {size:,.0f}"
        holds = is_within(share, -TINY, TINY)
        cases.append(Case(curve.learner_label, text, holds, [curve], departure=_OUR_CHAINS))
    return cases


_SGLD_FORMS = (
    "The paper's method takes SGLD's U as Eq. 17's 1 − p, which is always under the log-loss of "
    "the same predictions. The best evidence takes the log-loss."
)

LIKE_PAC_BAYES = Claim(
    text="C is of the order of the PAC-Bayes dimension",
    output="figure5",
    where="Abstract, §3.3",
    stated="the same order",
    rule=f"At each size, the two are within a factor of {SAME_ORDER}. The dimension is that of "
    "a briefly trained network, which the bound certifies. C is taken after brief training "
    "and after full training.",
    test=_like_pac_bayes,
)
CLAIMS = [
    LIKE_PAC_BAYES,
    Claim(
        text="SGLD gives a larger U than SGD",
        output="figure9",
        where="App. B.1",
        stated="larger",
        rule=f"At the largest common N, it is larger. {_SGLD_FORMS}",
        test=partial(_sgld_is_larger, column="energy"),
    ),
    Claim(
        text="SGLD gives a larger C than SGD",
        output="figure9",
        where="App. B.1",
        stated="much larger",
        rule=f"At the largest common N, it is larger. {_SGLD_FORMS}",
        test=partial(_sgld_is_larger, column="capacity"),
    ),
    Claim(
        text="SGLD's C is a tiny share of the weights",
        output="figure9",
        where="App. B.1",
        stated="much smaller than their number",
        rule=f"At the largest N, it is under {TINY:.0%} of them. {_SGLD_FORMS}",
        test=_sgld_is_a_tiny_share,
    ),
]
