"""One colour and marker per model, table and κ, in every figure."""

from typing import Any

from ...plots.style import COLOURS, MARKERS
from ..numbers import Curve

_KINDS = ("fc", "lenet", "allcnn", "wide_resnet")
_DATASETS = {
    **{name: place for place, name in enumerate(("higgs", "connect", "jannis", "covertype"))},
    **{"miniboone": 4, "numerai": 5, "coin-flips": 1, "breast-cancer": 0, "digits": 1},
    # Not the networks' four colours, as every κ is the same network.
    **{
        f"{reading}-{kappa}": 4 + place
        for reading in ("kappa", "teacher")
        for place, kappa in enumerate((0.1, 1, 10, 20))
    },
}


def look(place: int) -> dict[str, Any]:
    return {"color": COLOURS[place % len(COLOURS)], "marker": MARKERS[place % len(MARKERS)]}


def network_look(spec: dict[str, Any]) -> dict[str, Any]:
    if spec["kind"] not in _KINDS:
        return look(-1)
    return look(6 if len(spec.get("hidden", ())) > 1 else _KINDS.index(spec["kind"]))


def dataset_look(curve: Curve) -> dict[str, Any]:
    return look(_DATASETS.get(curve.dataset, 6))
