"""The one entry to the experiments: plain settings in, a tidy table out."""

from typing import Any

import pandas as pd

from ...data.dataset import Dataset
from ...errors import InputError, suggest
from ...learners.networks.devices import resolve_device, training_context
from .catalogue import PARTS
from .link import run_link
from .normalisation import run_normalisation
from .trajectories import run_trajectories
from .width import run_width

_ON_IMAGES = {"normalisation": run_normalisation, "width": run_width, "link": run_link}


def run_part(
    part: str, settings: dict[str, Any], data: Dataset | None, *, seed: int, device: str
) -> pd.DataFrame:
    if part not in PARTS:
        raise InputError(f"The dynamics have no part {part!r}. {suggest(part, PARTS)}")
    where = resolve_device(device)
    with training_context(where, threads=None):
        if part == "trajectories":
            return run_trajectories(settings, seed, where)
        if data is None:
            raise InputError(f"The part {part!r} needs data. Name a data set in its `dataset`.")
        return _ON_IMAGES[part](settings, data, seed, where)
