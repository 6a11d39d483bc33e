"""Which curves may bear a verdict: those that were run by the paper's recipe."""

from collections.abc import Sequence

from ..evidence import DATA, GPU, RECIPE, SETTINGS, Evidence, only_if
from ..numbers import Curve
from ..setups import precision_of
from .published import PAPER_EPOCHS, PAPER_RATE, PAPER_SIZE, PAPER_TREES

FEWEST_TREES = 100
LARGE_SIZE = 10_000  # a table that ends below this says nothing about large N


def lacking(curve: Curve, any_size: bool = False) -> tuple[str, str] | None:
    """Why the curve can bear no verdict at all, and what that lacks."""
    if curve.setup.stand_in:
        return "stand-in data", DATA
    if curve.setup.settings["dataset"].get("spectrum") == "relative":
        return "we calibrated these runs to Table 1", SETTINGS
    if "epochs" not in curve.spec:
        trees = curve.spec.get("trees", FEWEST_TREES)
        return (f"{trees} trees", RECIPE) if trees < FEWEST_TREES else None
    # The networks of the PAC-Bayes bound are only ever judged beside fully trained ones.
    trained = curve.spec["epochs"] >= PAPER_EPOCHS or curve.experiment == "certified"
    if trained and (any_size or curve.reaches(PAPER_SIZE)):
        return None
    why = f"up to N = {curve.top:,.0f}, with {curve.spec['epochs']} epochs"
    return why, GPU if curve.experiment == "cifar10" else RECIPE


def by_recipe(curves: Sequence[Curve], evidence: Evidence, any_size: bool = False) -> Evidence:
    short = next(filter(None, (lacking(curve, any_size) for curve in curves)), None)
    return only_if(False, evidence, *short) if short else evidence


def is_faithful(curve: Curve) -> bool:
    """Whether it has every printed setting and all of the data, and so may contradict the paper."""
    printed = {"lr": PAPER_RATE, "epochs": PAPER_EPOCHS, "trees": PAPER_TREES}
    is_unrounded = precision_of(curve.spec) == "float32"
    is_same = all(curve.spec.get(key, value) == value for key, value in printed.items())
    return is_same and is_unrounded and curve.setup.rows == curve.setup.whole_rows


def same_recipe(curves: Sequence[Curve], evidence: Evidence) -> Evidence:
    equal = all(curve.recipe == curves[0].recipe for curve in curves)
    return only_if(equal, evidence, "trained by unequal recipes")


def nearest_the_paper(curves: Sequence[Curve]) -> list[Curve]:
    """One curve to a model: the printed FC-1-100, and CIFAR-10 only once it is trained in full."""
    printed = {(c.dataset, c.learner) for c in curves if c.experiment == "mnist-printed"}
    mixed = len({curve.experiment for curve in curves}) > 1
    return [
        curve
        for curve in curves
        if not (curve.experiment == "mnist" and (curve.dataset, curve.learner) in printed)
        and not (curve.experiment == "cifar10" and mixed and lacking(curve))
    ]
