"""One colour for each network, table and κ, in every figure."""

from collections.abc import Sequence

from ....plots.style import COLOURS, Look
from ....settings import Json
from ...curve import Curve
from ...numbers import AnalysisResult
from ..methods import data_name, short_name

BLUE, RED, GREEN, PURPLE, ORANGE, LIGHT_BLUE, BLACK, GREY = COLOURS
BROWN = "#7F4F24"

_BY_KIND = {"fc": BLUE, "lenet": RED, "allcnn": GREEN, "wide_resnet": PURPLE}
_BY_LEARNER = {"fc-1-10": GREY, "fc-1-50": ORANGE}
_BY_DATASET = {
    "miniboone": BLUE,
    "higgs": ORANGE,
    "numerai": GREEN,
    "coin-flips": GREEN,
    "covertype": PURPLE,
    "jannis": RED,
    "connect": LIGHT_BLUE,
    "breast-cancer": BLUE,
    "digits": ORANGE,
}
_BY_KAPPA = {0.1: BLUE, 1: ORANGE, 10: GREEN, 20: RED}


def network_colour(learner: Json) -> str:
    """Return the colour of a learner's architecture. A user's own is black."""
    return _BY_KIND.get(learner["kind"], BLACK)


def colours_of(results: Sequence[AnalysisResult]) -> list[str]:
    """Give each result its architecture's colour, or a spare one if that colour is taken."""
    colours: list[str] = []
    for result in results:
        choices = [network_colour(result.setup.learner), *reversed(COLOURS)]
        colours.append(next((colour for colour in choices if colour not in colours), BLACK))
    return colours


def by_network(curve: Curve) -> Look:
    """Return the look of a curve among other networks on the same data."""
    colour = _BY_LEARNER.get(curve.learner) or network_colour(curve.learner_settings)
    if curve.experiment == "mnist" and curve.learner_settings["kind"] == "fc":
        colour = LIGHT_BLUE  # it is Table 1's network at another learning rate
    return {"color": colour, "marker": "o", "label": short_name(curve)}


def by_dataset(curve: Curve) -> Look:
    """Return the look of a curve among other datasets."""
    if curve.experiment == "synthetic":
        colour = _BY_KAPPA.get(curve.setup.settings["dataset"].get("kappa", 0), BLACK)
    else:
        colour = _BY_DATASET.get(curve.dataset, BLACK)
    if curve.dataset == "coin-flips":
        return {
            "color": colour,
            "marker": "o",
            "label": "coin flips (simulated)",
            "linestyle": "--",
        }
    return {"color": colour, "marker": "o", "label": data_name(curve)}
