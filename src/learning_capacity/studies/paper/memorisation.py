"""What the leak does to one model: its test fold, split by whether a row was also trained on.

The paper cuts its folds from a bootstrap, so copies of a row can be on both sides.
"""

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
from ..analyses import Memorisation, Row


def run_memorisation(
    settings: Memorisation,
    network: Network,
    data: Dataset,
    seed: int,
    device: torch.device,
    store: Store | None = None,
) -> pd.DataFrame:
    """Train one model by the paper's protocol, and return a row for each part of its test fold."""
    if not data.classes:
        raise InputError("memorisation needs classes, not real targets. Use another dataset.")
    size = min(settings.size, len(data))  # on a subset, the same share of the fold leaks
    layout = Paper(sizes=[size], bootstraps=1, seeds=1).on_data(data, seed)
    (split,) = layout.splits(layout.cells[:1])
    learner = replace(network, epochs=settings.epochs).learner(data, str(device))
    outcome = Cells(learner, data, store).obtain([split])[split.cell]
    if outcome.status == "diverged":
        return pd.DataFrame({"status": ["diverged"]})

    test = pd.DataFrame({"row": outcome.rows, "accuracy": outcome.right, "energy": -outcome.score})
    was_trained_on = np.isin(outcome.rows, split.train)
    parts = {"all": test, "seen": test[was_trained_on], "unseen": test[~was_trained_on]}
    return pd.DataFrame(
        {"status": "ok", "part": name, "epochs": settings.epochs, **_scores(rows)}
        for name, rows in parts.items()
    )


def _scores(test: pd.DataFrame) -> Row:
    """Return the accuracy and the loss, `energy`, of these rows, with their standard errors."""
    distinct_rows = test["row"].nunique()  # a bootstrap draws some rows twice, and those count once
    return {
        "rows": len(test),
        "accuracy": test["accuracy"].mean(),
        "energy": test["energy"].mean(),
        "accuracy_stderr": test["accuracy"].std() / distinct_rows**0.5,
        "energy_stderr": test["energy"].std() / distinct_rows**0.5,
    }
