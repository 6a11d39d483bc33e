"""The evidence on the paper's claims about single networks: Table 1, PAC-Bayes and SGLD."""

from collections.abc import Sequence
from itertools import pairwise

from ...stats.interval import Interval
from ..evidence import NOT_RUN, SETTINGS, Evidence, above, divided, every, within
from ..numbers import TRAINING_SHARE, Curve, Numbers
from .bayes_figures import certificates, chain_averages
from .curve_claims import SAME_ORDER, Curves, at_top, name, percent
from .published import PAPER_SIZE, PUBLISHED, published_key
from .recipe import same_recipe
from .sweep import common_top
from .table1 import ranged

TINY = 0.05
_ROUNDING = {"accuracy": 0.0005, "energy": 0.005, "capacity": 0.5}  # half of the last digit printed
_COLUMNS = {"accuracy": ("accuracy", 100), "energy": ("U", 1), "capacity": ("C", 1)}


def matches_table(curves: Curves, columns: Sequence[str]) -> Evidence:
    def case(curve: Curve, column: str) -> Evidence:
        (value, half), ours = (
            getattr(PUBLISHED[published_key(curve)], column),
            at_top(curve, column),
        )
        half += _ROUNDING[column]
        label, unit = _COLUMNS[column]
        text = f"{name(curve)}: {label} {ranged(divided(ours, 1 / unit))}"
        if not curve.reaches(PAPER_SIZE):
            return Evidence(text)  # the table is of a larger N
        if within(ours, value - half, value + half) is False:
            is_above = ours.value > value
            if column != "capacity" and is_above == (column == "accuracy"):
                gist = "ours is better, and we do not know why"
                return Evidence(f"{text}, better than the paper's", lacks=SETTINGS, gist=gist)
            return Evidence(f"{text}, {'above' if is_above else 'under'} the paper's", False)
        # An interval that is wide enough would overlap anything.
        return Evidence(text, ours.high - ours.low < 2 * (value + half) or None)

    known = [curve for curve in curves if published_key(curve) in PUBLISHED]
    return every(case(curve, column) for curve in known for column in columns)


def falls_with_kappa(curves: Curves) -> Evidence:
    if len(curves) < 2:
        return NOT_RUN
    ordered = sorted(curves, key=lambda curve: curve.setup.settings["dataset"].get("kappa", 0))
    values = [curve.at(common_top(curves), "capacity") for curve in ordered]
    reversed_step = any(above(later, earlier) for earlier, later in pairwise(values))
    text = "; ".join(f"{name(c)}: {ranged(v)}" for c, v in zip(ordered, values, strict=True))
    holds = False if reversed_step else above(values[0], values[-1])
    return same_recipe(curves, Evidence(text, holds))


def harder_data_larger_capacity(easy: Curves, hard: Curves) -> Evidence:
    both = [*easy, *hard]
    if not easy or not hard or not all(curve.reaches(common_top(both)) for curve in both):
        return NOT_RUN
    size = common_top(both)
    holds = every(
        Evidence("", above(b.at(size, "capacity"), a.at(size, "capacity")))
        for a in easy
        for b in hard
    ).holds
    text = "; ".join(f"{name(c)}: {c.at(size, 'capacity').value:,.0f}" for c in both)
    return same_recipe(both, Evidence(f"at N = {size:,.0f}, {text}", holds))


def like_pac_bayes(numbers: Numbers, certified: Curves, trained: Curves) -> Evidence:
    """Against the C of the certified networks themselves, and of their kind after full training."""
    cases = []
    for run in (run for run in numbers.analyses("pac_bayes") if run.ok):
        own = [c for c in certified if c.spec == run.setup.learner]
        for curve in own + [c for c in trained if c.spec["kind"] == run.setup.learner["kind"]]:
            ratios = {
                n / TRAINING_SHARE: divided(curve.at(n / TRAINING_SHARE, "capacity"), dimension)
                for n, dimension in certificates(run)[["n", "dimension"]].to_numpy()
                if curve.reaches(n / TRAINING_SHARE) and dimension > 0
            }
            near = (within(ratio, 1 / SAME_ORDER, SAME_ORDER) for ratio in ratios.values())
            holds = every(Evidence("", one) for one in near).holds
            listed = ", ".join(f"{ranged(one, '.2g')} at N = {n:,.0f}" for n, one in ratios.items())
            whose = f"{name(curve)}, {curve.spec['epochs']} epochs"
            cases.append(Evidence(f"{whose}: C / dimension = {listed}", holds))
    return every(cases)


def sgld_against_sgd(numbers: Numbers, curves: Curves, column: str) -> Evidence:
    """Whether SGLD's `energy` or `capacity` is the larger, or its C a small share of `weights`."""
    cases = []
    for run in (run for run in numbers.analyses("sgld") if run.ok):
        own = (run.settings["dataset"], run.settings["learner"])
        curve = next((c for c in curves if (c.dataset, c.learner) == own), None)
        if curve is None:
            continue
        printed, value = curve.as_printed, "energy" if column == "energy" else "capacity"
        table = chain_averages(run, "_printed" if printed else "").dropna(subset=[f"{value}_low"])
        share = 1 if printed else TRAINING_SHARE  # the log-loss is tabulated by the training rows
        sizes = table["N" if column == "energy" else "capacity_n"] / share
        reached = sizes[sizes.map(curve.reaches).astype(bool)]
        if reached.empty:
            continue
        ours = Interval(*table.loc[reached.index[-1], [value, f"{value}_low", f"{value}_high"]])
        ours = ours if column == "energy" else divided(ours, share)
        form = "Eq. 17's 1 − p" if printed else "its log-loss"
        whose = f"{name(curve)} at N = {reached.iloc[-1]:,.0f}, SGLD by {form}"
        if column == "weights":
            used = divided(ours, curve.weights)
            found = Evidence(f"{whose}: {percent(used)}", within(used, -TINY, TINY))
        else:
            sgd = curve.at(reached.iloc[-1], value)
            found = Evidence(f"{whose}: {ranged(ours)}; SGD: {ranged(sgd)}", above(ours, sgd))
        cases.append(found)
    return every(cases)
