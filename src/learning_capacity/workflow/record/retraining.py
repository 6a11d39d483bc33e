"""Train a recorded curve's models again, from what the record says of them alone.

A *record* is a folder of finished results, which is committed or copied, and which runs add to.
Its cells.csv.gz has a row for each model, whose held-out loss is the column `energy`.
"""

import math
from typing import NamedTuple

import pandas as pd
from threadpoolctl import threadpool_limits

from ...data.dataset import Dataset
from ...estimate.metrics.base import Scored
from ...estimate.metrics.losses import EXACT_LOSS, LOG_LOSS
from ...learners.kind import LearnerKind
from ...measure.recheck import Recheck
from ...origin import Origin
from ...outcome import Outcome
from ...processes import unwinding_on_signals
from ...protocols.base import Protocol
from ...protocols.cell import Cell, Split
from ...store.typed_json import typed
from .folder import CurveNames, Record, reading


class LossPair(NamedTuple):
    """A model's loss in the record and after training it again, and what trained it this time."""

    recorded: float
    fresh: float
    origin: Origin


class Retraining:
    """Compares a recorded curve's models with fresh ones, by the losses that a record keeps."""

    def __init__(self, record: Record, experiment: str, names: CurveNames, data: Dataset) -> None:
        setup = record.curves(experiment)[names]
        with reading(record.energy_path(experiment)):
            kind = typed(LearnerKind, setup.settings["learner"])
            protocol = typed(Protocol, setup.settings["protocol"])
            seed = setup.settings["protocol"]["seed"]
            self.layout = protocol.on_data(data, seed, setup.whole_rows or 0)
            self.noise_std = record.entries(experiment)[names]["noise_std"] or 1
            has_floor = setup.settings.get("scoring", {}).get("probability_floor", True)
        self.loss = LOG_LOSS if has_floor else EXACT_LOSS
        self.data = data
        self.learner = kind.learner(data)

    def compare(self, rows: pd.DataFrame, threads: int = 1) -> list[LossPair]:
        """Train these rows of cells.csv.gz again, and return both losses of each."""
        cells = [Cell(*row) for row in rows[list(Cell._fields)].to_numpy().tolist()]
        recorded = dict(zip(cells, rows["energy"], strict=True))

        def losses(split: Split, fresh: Outcome) -> LossPair:
            return LossPair(recorded[split.cell], self._mean_loss(fresh), fresh.origin)

        with unwinding_on_signals(), threadpool_limits(threads):
            recheck = Recheck(self.learner, self.data, threads)
            return recheck.compare(self.layout.splits(cells), losses)

    def _mean_loss(self, outcome: Outcome) -> float:
        """Return a model's held-out loss on the record's scale, which divides by any noise."""
        if not len(outcome.rows):  # it diverged
            return math.nan
        return float(self.loss.parts(Scored(outcome, self.data)).mean()) / self.noise_std**2
