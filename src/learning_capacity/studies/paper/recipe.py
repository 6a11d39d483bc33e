"""How a curve departs from the paper's recipe, which limits what it can say about the paper."""

from typing import NamedTuple

import pandas as pd

from ..curve import Curve
from ..setups import precision_of
from . import published

AUTHORS_SETTINGS = "the authors' settings"


class Departure(NamedTuple):
    """One way in which a run differs from the printed recipe."""

    description: str
    # What a run without it would take.
    remedy: str
    # A slight departure may move a value, but not the shape of a curve.
    is_slight: bool = False


def departures(curve: Curve) -> list[Departure]:
    """List how a curve's run differs from the printed recipe, the gravest way first."""
    settings = curve.learner_settings
    rate = settings.get("lr", published.LEARNING_RATE)
    epochs = settings.get("epochs", published.EPOCHS)
    trees = settings.get("trees", published.TREES)
    precision = precision_of(settings)

    differences = []
    if curve.is_estimate:
        differences.append(Departure("an estimate", "a run by the paper's protocol"))
    if is_calibrated(curve):
        differences.append(Departure("settings calibrated to Table 1", AUTHORS_SETTINGS))
    if rate != published.LEARNING_RATE:
        differences.append(Departure(f"learning rate {rate:g}", AUTHORS_SETTINGS))
    if epochs != published.EPOCHS:
        differences.append(Departure(f"{epochs} epochs", AUTHORS_SETTINGS))
    if curve.setup.rows != curve.setup.whole_rows:
        differences.append(Departure("a subset of the dataset", "the whole tables"))
    if trees != published.TREES:
        remedy = f"forests of {published.TREES:,} trees"
        differences.append(Departure(f"{trees:,} trees", remedy, is_slight=True))
    if precision != "float32":
        description = f"settings of our own, such as {precision}"
        differences.append(Departure(description, AUTHORS_SETTINGS, is_slight=True))
    return differences


def is_calibrated(curve: Curve) -> bool:
    """Whether its data's settings were chosen to match the paper's losses."""
    return bool(curve.setup.settings["dataset"].get("spectrum") == "relative")


def leaves_at_full_size(forest: Curve) -> pd.Series:
    """Return a forest's leaves at each size, had it as many trees as the paper's."""
    return forest.table["leaves"] * published.TREES / forest.learner_settings["trees"]
