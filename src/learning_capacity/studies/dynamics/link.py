"""The learning capacity of the bias-free networks, beside their norm, margin and bound."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import torch

from ...data.dataset import Dataset
from ...learners.base import Batches, Learner, Work
from ...measure.cells import Cells
from ...outcome import Outcome
from ...protocols.cell import Cell, Split
from ...protocols.estimators.chords import measure_halving
from ...stats.regime import find_regime
from ...store.folder import Store
from ..analyses import Link
from .images import image_inputs, measure_binary, parity_signs, status_of, train_networks
from .network import layer_sizes

_CURVE = [f"{name}{end}" for name in ("energy", "capacity") for end in ("", "_low", "_high")]


@dataclass
class BiasFree(Learner):
    """One width of the text's network. An outcome's facts are its norm, margin and bounds."""

    settings: Link
    width: int
    device: torch.device
    may_change_unseen = False

    def identity(self, data: Dataset) -> Any:
        plain = self.settings.plain()
        own = {key: plain[key] for key in ("pool", "matrices", "training", "initial_norm")}
        return ["bias-free", self.width, own, self.settings.REVISION]

    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        x, signs = (
            image_inputs(data, self.settings.pool, self.device),
            parity_signs(data, self.device),
        )
        for _, group in groupby(splits, key=lambda split: split.cell.n):
            level = list(group)
            trained = train_networks(
                layer_sizes(len(x), self.width, self.settings.matrices),
                [self.settings.initial_norm] * len(level),
                [(split.model_seed, self.width) for split in level],
                [split.train for split in level],
                x,
                signs[None],
                self.settings.training,
            )
            for split, weights in zip(level, trained, strict=True):
                facts, loss = measure_binary(weights, x, signs, split.train, split.test)
                count, failed = facts.pop("weights"), facts.pop("status") == "diverged"
                scored = (
                    Outcome(status="diverged")
                    if failed
                    else Outcome(split.test, -loss, loss < np.log(2))
                )
                scored.weights, scored.facts = int(count), {k: float(v) for k, v in facts.items()}
                yield [(split, scored)]


def run_link(
    settings: Link, data: Dataset, seed: int, device: torch.device, store: Store | None = None
) -> pd.DataFrame:
    """A row for each trained network, with the U and C of its width and training size."""
    layout = settings.protocol.on(len(data), seed=seed)
    splits = sorted(layout.splits(layout.cells), key=lambda split: split.cell)
    tables = [
        _tabulate(
            width, splits, Cells(BiasFree(settings, width, device), data, store).obtain(splits)
        )
        for width in settings.widths
    ]
    return pd.concat(tables, ignore_index=True)


def _tabulate(width: int, splits: list[Split], outcomes: Mapping[Cell, Outcome]) -> pd.DataFrame:
    table = pd.DataFrame(
        {"width": width}
        | {key: getattr(split.cell, key) for key in ("n", "bootstrap", "fold", "block")}
        | {"test_rows": len(split.test), "status": status_of(one.facts), "weights": one.weights}
        | one.facts
        for split, one in zip(splits, outcomes.values(), strict=True)
    )
    if (table.status == "diverged").any():  # a curve of the survivors would flatter this width
        return table.assign(**dict.fromkeys(_CURVE, np.nan), regime="undetermined")
    losses = [-outcome.score for outcome in outcomes.values()]
    measurement = measure_halving(list(outcomes), losses, [split.test for split in splits])
    table = table.merge(measurement.curve()[["n", *_CURVE]], on="n", how="left")
    return table.assign(regime=find_regime(measurement))
