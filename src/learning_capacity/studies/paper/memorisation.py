"""What the leak does to one model: its test fold, split by whether a row was also trained on."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from ...data.dataset import Dataset
from ...errors import InputError
from ...learners.networks.kinds import Network
from ...measure.cells import Cells
from ...protocols.paper import Paper
from ...store.folder import Store
from ..analyses import Memorisation


def run_memorisation(
    settings: Memorisation,
    network: Network,
    data: Dataset,
    seed: int,
    device: torch.device,
    store: Store | None = None,
) -> pd.DataFrame:
    if not data.classes:
        raise InputError("memorisation needs classes, not real targets. Use another data set.")
    size = min(settings.size, len(data))  # on a subset, the same share of the fold leaks
    layout = Paper(sizes=[size], bootstraps=1, seeds=1).on_data(data, seed)
    (split,) = layout.splits(layout.cells[:1])
    learner = replace(network, epochs=settings.epochs).learner(data, str(device))
    outcome = Cells(learner, data, store).obtain([split])[split.cell]
    if outcome.status == "diverged":
        return pd.DataFrame({"status": ["diverged"]})
    test = pd.DataFrame({"row": outcome.rows, "accuracy": outcome.right, "energy": -outcome.score})
    seen = np.isin(outcome.rows, split.train)
    parts = {"all": test, "seen": test[seen], "unseen": test[~seen]}
    return pd.DataFrame(
        {"status": "ok", "part": part, "epochs": settings.epochs, "rows": len(own)}
        | {name: own[name].mean() for name in ("accuracy", "energy")}
        # A bootstrap draws some rows twice, and those count once.
        | {
            f"{name}_stderr": own[name].std() / own["row"].nunique() ** 0.5
            for name in ("accuracy", "energy")
        }
        for part, own in parts.items()
    )
