"""The rules by which measured intervals support a claim, contradict it, or leave it open."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...estimate.fit_result import Interval
from ...estimate.regime import capacity_slope, regime_of
from ..numbers import Curve

VERDICTS = {True: "holds", False: "does not hold", None: "not decidable at this scale"}


class Evidence(NamedTuple):
    """What we measured, in words, and whether the claim holds there; None is "cannot tell"."""

    text: str
    holds: bool | None = None


NOT_RUN = Evidence("not run")


def every(cases: Iterable[Evidence]) -> Evidence:
    """A claim about several cases fails if one clearly does, and holds if all do."""
    cases = list(cases)
    if not cases:
        return NOT_RUN
    found = {case.holds for case in cases}
    holds = False if False in found else None if None in found else True
    return Evidence("; ".join(case.text for case in cases), holds)


def above(a: Interval, b: Interval) -> bool | None:
    """Whether a exceeds b by more than their errors, taken as independent."""
    if a.value < b.value:
        return False if above(b, a) else None
    error = ((a.value - a.low) ** 2 + (b.high - b.value) ** 2) ** 0.5
    return True if a.value - b.value > error else None


def within(interval: Interval, low: float, high: float) -> bool | None:
    if low <= interval.low and interval.high <= high:
        return True
    return False if interval.high < low or interval.low > high else None


def divided(interval: Interval, by: float) -> Interval:
    return Interval(*(end / by for end in interval))


def only_if(condition: bool, evidence: Evidence, lacking: str) -> Evidence:
    """Keep the measurement, but pass no verdict where the run lacks what the claim is about."""
    if condition or evidence is NOT_RUN:
        return evidence
    return Evidence(f"{evidence.text} ({lacking})")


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
    if at_top and curve.protocol == "paper" and plateau:
        return Evidence(f"{name(curve)}: plateau {plateau[0] * curve.stretch:,.0f}", True)
    slope = capacity_slope(curve.measurement, at_top=at_top)
    regime = regime_of(slope)
    text = f"{name(curve)}: {regime}" + (f", γ = {slope.value:.2f}" if slope else "")
    return Evidence(text, None if regime == "undetermined" else regime != "growing")
