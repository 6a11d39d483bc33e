"""The evidence on the paper's claims about networks."""

from collections.abc import Sequence
from itertools import combinations, pairwise

from ...estimate.fit_result import Interval
from ...estimate.regime import capacity_slope, regime_of
from ..evidence import (
    NOT_RUN,
    Evidence,
    above,
    divided,
    every,
    only_if,
    regress,
    within,
)
from ..numbers import TRAINING_SHARE, Curve, Numbers
from .bayes_figures import certificates, chain_averages
from .sweep import across, common_top, six_sizes
from .table1 import PAPER_SIZE, PUBLISHED, published_key, ranged

Curves = Sequence[Curve]
SAME_ORDER, NEAR, SIMILAR = 10, 5, 2  # the factors that these words are taken to allow
_PAPER_EPOCHS, _PAPER_P_VALUE = 200, 0.005
_SHORT = "the paper's N = 50,000 is not reached"


def same_recipe(curves: Sequence[Curve], evidence: Evidence) -> Evidence:
    equal = all(curve.recipe == curves[0].recipe for curve in curves)
    return only_if(equal, evidence, "trained by unequal recipes")


def name(curve: Curve) -> str:
    if "epochs" not in curve.spec or curve.experiment == "synthetic":
        return curve.data_label.partition(" (")[0].removeprefix("teacher, ")
    printed = f" ({curve.spec['epochs']} epochs)" if curve.experiment == "mnist-printed" else ""
    return curve.learner_label + printed


def freezes(curve: Curve, *, at_top: bool = True) -> Evidence:
    """Frozen means that C is flat or falling. As printed, a plateau of the sigmoid also counts."""
    plateau = curve.fits["sigmoid"]["plateau"]
    if at_top and curve.as_printed and plateau:
        return Evidence(f"{name(curve)}: plateau {plateau[0] * curve.stretch:,.0f}", True)
    slope = capacity_slope(curve.measurement, at_top=at_top)
    regime = regime_of(slope)
    text = f"{name(curve)}: {regime}" + (f", γ = {slope.value:.2f}" if slope else "")
    return Evidence(text, None if regime == "undetermined" else regime != "growing")


def _top(curve: Curve, column: str = "capacity") -> Interval:
    return curve.at(curve.top, column)


def _at_full_size(curves: Curves, evidence: Evidence) -> Evidence:
    return only_if(all(curve.reaches(PAPER_SIZE) for curve in curves), evidence, _SHORT)


def _fully_trained(curves: Curves, evidence: Evidence) -> Evidence:
    trained = all(curve.spec["epochs"] >= _PAPER_EPOCHS for curve in curves)
    return only_if(trained, evidence, "fewer than the paper's 200 epochs")


def share_of_weights(curves: Curves, low: float, high: float) -> Evidence:
    shares = {name(curve): divided(_top(curve), curve.weights) for curve in curves}
    cases = (Evidence(f"{n}: {s.value:.2%}", within(s, low, high)) for n, s in shares.items())
    return _at_full_size(curves, every(cases))


def matches_table(curves: Curves, key: tuple[str, str]) -> Evidence:
    """The longest-trained run's three intervals must each overlap the paper's."""
    own = [curve for curve in curves if published_key(curve) == key]
    if not own:
        return NOT_RUN
    curve, cases = max(own, key=lambda c: (c.spec["epochs"], c.spec["lr"])), []
    for column, form in [("accuracy", "{:.1%}"), ("energy", "U {:.3f}"), ("capacity", "C {:,.0f}")]:
        (value, half), ours = getattr(PUBLISHED[key], column), _top(curve, column)
        half = max(half, 0.005 * (column == "energy"))  # U is printed to two decimals
        agrees = within(ours, value - half, value + half) is not False
        cases.append(Evidence(form.format(ours.value) + ("" if agrees else " (differs)"), agrees))
    if not curve.reaches(PAPER_SIZE) or curve.spec["epochs"] < _PAPER_EPOCHS:
        text = every(cases).text.replace(" (differs)", "")
        return Evidence(f"{text} (N = {curve.top:,.0f} and {curve.spec['epochs']} epochs only)")
    calibrated = curve.about["settings"]["dataset"].get("spectrum") == "relative"
    return only_if(not calibrated, every(cases), "calibrated to this row")


def loss_falls(curves: Curves) -> Evidence:
    def case(curve: Curve) -> Evidence:
        chords = curve.chords
        rises = int((chords["capacity_high"] < 0).sum())
        falls = above(
            curve.at(curve.nominal(curve.measurement.n[0]), "energy"), _top(curve, "energy")
        )
        return Evidence(f"{name(curve)}: {rises} clear rises", False if rises else falls)

    return every(map(case, curves))


def capacity_grows(curves: Curves) -> Evidence:
    def case(curve: Curve) -> Evidence:
        first, last = curve.at(curve.nominal(curve.measurement.n[0]), "capacity"), _top(curve)
        return Evidence(
            f"{name(curve)}: {first.value:,.3g} to {last.value:,.0f}", above(last, first)
        )

    return every(map(case, curves))


def freezes_at_large_sizes(curves: Curves) -> Evidence:
    return _at_full_size(curves, every(map(freezes, curves)))


def same_at_small_sizes(curves: Curves) -> Evidence:
    """No two differ by more than a factor of 2 at the smallest size that all have."""
    if len(curves) < 2:
        return NOT_RUN
    size = max(200, *(curve.nominal(curve.measurement.n[0]) for curve in curves))
    if not all(curve.reaches(size) for curve in curves):
        return NOT_RUN
    values = {name(curve): curve.at(size, "capacity") for curve in curves}
    pairs = [sorted(pair) for pair in combinations(values.values(), 2)]
    alike = every(Evidence("", above(small, divided(large, SIMILAR))) for small, large in pairs)
    text = "; ".join(f"{label}: {value.value:.3g}" for label, value in values.items())
    return same_recipe(curves, Evidence(f"at N = {size:,.0f}, {text}", alike.holds))


def falls_with_kappa(curves: Curves) -> Evidence:
    """The ends must differ clearly, and no step may clearly go the other way."""
    if len(curves) < 2:
        return NOT_RUN
    ordered = sorted(curves, key=lambda curve: curve.about["settings"]["dataset"].get("kappa", 0))
    values = [curve.at(common_top(curves), "capacity") for curve in ordered]
    reversed_step = any(above(later, earlier) for earlier, later in pairwise(values))
    text = "; ".join(f"{name(c)}: {ranged(v)}" for c, v in zip(ordered, values, strict=True))
    holds = False if reversed_step else above(values[0], values[-1])
    return _at_full_size(curves, same_recipe(curves, Evidence(text, holds)))


def smaller_capacity_smaller_loss(curves: Curves) -> Evidence:
    """Every pair whose losses clearly differ must have its capacities in the same order."""
    if len(curves) < 2:
        return NOT_RUN
    size = common_top(curves)
    if not all(curve.reaches(size) for curve in curves):
        return Evidence("no size in common")
    points = sorted((c.at(size, "energy"), c.at(size, "capacity"), name(c)) for c in curves)
    pairs = [(a, b) for a, b in combinations(points, 2) if above(b[0], a[0])]
    holds = every(Evidence("", above(b[1], a[1])) for a, b in pairs).holds
    text = "; ".join(f"{label}: U {u.value:.3f}, C {ranged(c)}" for u, c, label in points)
    return same_recipe(curves, Evidence(f"at N = {size:,.0f}, {text}", holds))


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


def falls_with_weights(curves: Curves) -> Evidence:
    table = across(curves, common_top(curves)) if curves else None
    if table is None or not (line := regress(table["weights"], table["capacity"])):
        return NOT_RUN
    # An interval that excludes the paper's contradicts it, even if it also includes 0.
    holds = True if line.slope.high < 0 else False if line.slope.low > -0.004 else None
    return _at_full_size(curves, same_recipe(curves, Evidence(ranged(line.slope, ".2g"), holds)))


def double_descent(curves: Curves) -> Evidence:
    """At one depth, some network is clearly worse than both a narrower and a wider one."""
    if len(curves) < 3:
        return NOT_RUN
    peaks = 0
    for _, part in across(curves, common_top(curves)).groupby("hidden_layers"):
        losses = [
            Interval(*row) for row in part[["energy", "energy_low", "energy_high"]].to_numpy()
        ]
        peaks += any(above(b, a) and above(b, c) for a, b, c in combinations(losses, 3))
    found = Evidence(f"a clear peak at {peaks} of the depths", peaks > 0)
    return _fully_trained(curves, _at_full_size(curves, same_recipe(curves, found)))


def loss_rises_with_capacity(curves: Curves, at_largest: bool) -> Evidence:
    """Figure 4: slopes above 0 with p < 0.005 at five sizes, and none at the largest."""
    if len(curves) < 3:
        return NOT_RUN
    cases = []
    for size in six_sizes(curves)[-1:] if at_largest else six_sizes(curves)[:-1]:
        table = across(curves, size)
        if line := regress(table["capacity"], table["energy"]):
            significant = line.p_value < _PAPER_P_VALUE
            rising = True if significant and line.slope.value > 0 else None
            if at_largest:  # between the paper's threshold and the usual one, it is left open
                holds = False if significant else True if line.p_value > 0.05 else None
            else:
                holds = False if line.slope.high < 0 else rising
            text = f"N = {size:,.0f}: {line.slope.value:.1e} (p = {line.p_value:.1g})"
            cases.append(Evidence(text, holds))
    return _at_full_size(curves, same_recipe(curves, every(cases)))


def like_pac_bayes(numbers: Numbers, curves: Curves) -> Evidence:
    cases = []
    for run in (run for run in numbers.analyses("pac_bayes") if run.ok):
        for curve in (c for c in curves if c.spec == run.about["learner"]):
            ratios = [
                divided(curve.at(n / TRAINING_SHARE, "capacity"), dimension)
                for n, dimension in certificates(run)[["n", "dimension"]].to_numpy()
                if curve.reaches(n / TRAINING_SHARE) and dimension > 0
            ]
            holds = every(Evidence("", within(r, 1 / SAME_ORDER, SAME_ORDER)) for r in ratios).holds
            listed = ", ".join(f"{ratio.value:.2g}" for ratio in ratios)
            cases.append(Evidence(f"{name(curve)}: C / dimension = {listed}", holds))
    return every(cases)


def sigmoid_fits(curves: Curves) -> Evidence:
    statuses = {name(curve): curve.fits["sigmoid"]["status"] for curve in curves}
    verdicts = {"ok": True, "lack of fit": False}
    return every(Evidence(f"{label}: {s}", verdicts.get(s)) for label, s in statuses.items())


def fits_agree(curves: Curves) -> Evidence:
    """At the largest size the two fitted values lie within a factor of 2."""
    cases = []
    for curve in curves:
        laws = [curve.law(law) for law in ("polynomial", "sigmoid")]
        if all(map(len, laws)):
            a, b = (law["capacity"].iloc[-1] for law in laws)
            similar = bool(max(a, b) <= SIMILAR * min(a, b))
            cases.append(Evidence(f"{name(curve)}: {a:,.0f} and {b:,.0f}", similar))
    return every(cases)


def plateau_is_weights(curves: Curves) -> Evidence:
    def case(curve: Curve) -> Evidence:
        if not (plateau := curve.fits["sigmoid"]["plateau"]):
            return Evidence(f"{name(curve)}: not identified")
        share = divided(Interval(*plateau), curve.weights / curve.stretch)
        return Evidence(
            f"{name(curve)}: a/p = {share.value:.2%}", within(share, 1 / SIMILAR, SIMILAR)
        )

    return every(map(case, curves))


def sgld_against_sgd(numbers: Numbers, curves: Curves, column: str) -> Evidence:
    """Whether SGLD's `energy` or `capacity` is the larger, or its C a small share of `weights`."""
    cases = []
    for run in (run for run in numbers.analyses("sgld") if run.ok):
        own = (run.about["settings"]["dataset"], run.about["settings"]["learner"])
        curve = next((c for c in curves if (c.dataset, c.learner) == own), None)
        if curve is None:
            continue
        printed, value = curve.as_printed, "energy" if column == "energy" else "capacity"
        table = chain_averages(run, "_printed" if printed else "").dropna(subset=[f"{value}_low"])
        sizes = table["N" if column == "energy" else "capacity_n"] / (
            1 if printed else TRAINING_SHARE
        )
        reached = sizes[sizes.map(curve.reaches).astype(bool)]
        if reached.empty:
            continue
        ours = Interval(*table.loc[reached.index[-1], [value, f"{value}_low", f"{value}_high"]])
        if column == "weights":
            share = divided(ours, curve.weights)
            cases.append(Evidence(f"{name(curve)}: {share.value:.2%}", within(share, -0.05, 0.05)))
        else:
            sgd = curve.at(reached.iloc[-1], value)
            text = f"{name(curve)}: SGLD {ranged(ours)}, SGD {ranged(sgd)}"
            cases.append(Evidence(text, above(ours, sgd)))
    return every(cases)
