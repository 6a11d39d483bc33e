"""One colour and marker per model, table and κ, in every figure."""

from ...plots.style import Look, look_at
from ...settings import Json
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


def network_look(spec: Json) -> Look:
    if spec["kind"] not in _KINDS:
        return look_at(-1)
    return look_at(6 if len(spec.get("hidden", ())) > 1 else _KINDS.index(spec["kind"]))


def dataset_look(curve: Curve) -> Look:
    return look_at(_DATASETS.get(curve.dataset, 6))
