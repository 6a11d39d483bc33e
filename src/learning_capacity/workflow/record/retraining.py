"""Training a recorded model again, from what the record says of it alone."""

import math

import pandas as pd
from threadpoolctl import threadpool_limits

from ...data.dataset import Dataset
from ...estimate.metrics.base import Scored
from ...estimate.metrics.losses import EXACT_LOSS, LOG_LOSS
from ...learners.kind import LearnerKind
from ...measure.cells import Cells
from ...origin import Origin
from ...protocols.base import Cell, Protocol
from ...store.typed_json import typed
from ...studies.setups import CurveSetup


class Retraining:
    """It uses no store."""

    def __init__(self, setup: CurveSetup, data: Dataset) -> None:
        own, self.data = setup.settings, data
        protocol = typed(Protocol, own["protocol"])
        self.layout = protocol.on_data(data, own["protocol"]["seed"], setup.whole_rows or 0)
        self.cells = Cells(typed(LearnerKind, own["learner"]).learner(data), data)
        self.loss = (
            LOG_LOSS if own.get("scoring", {}).get("probability_floor", True) else EXACT_LOSS
        )

    def train(
        self, rows: pd.DataFrame, noise_std: float | None, threads: int = 1
    ) -> list[tuple[float, Origin]]:
        """The energy of each of these rows of `cells.csv.gz`, and what trained it this time."""
        cells = [Cell(*row) for row in rows[list(Cell._fields)].to_numpy().tolist()]
        with threadpool_limits(threads):
            outcomes = self.cells.obtain(self.layout.splits(cells), n_jobs=threads).values()
        losses = (
            self.loss.parts(Scored(one, self.data)).mean() if len(one.rows) else math.nan
            for one in outcomes
        )
        pairs = zip(losses, outcomes, strict=True)
        return [(float(loss) / (noise_std or 1) ** 2, one.origin) for loss, one in pairs]
