"""The learning capacity of the bias-free networks, beside their norm, margin and bound.

U is the held-out loss at N training rows, and C = -N² dU/dN is the learning capacity. A *cell* is
one network's place in the halving protocol, and its *split* has its rows. An *outcome* is what the
store keeps of it.
"""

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
from ...stats.interval import CAPACITY_COLUMNS, ENERGY_COLUMNS
from ...stats.regime import find_regime
from ...store.folder import Store
from ..analyses import Link, Row
from .images import Start, image_inputs, measure_binary, parity_signs, status_of, train_networks
from .network import layer_sizes

_CURVE_COLUMNS = [*ENERGY_COLUMNS, *CAPACITY_COLUMNS]
# The settings that decide what a single network learns.
_NETWORK_SETTINGS = ("pool", "matrices", "training", "initial_norm")


@dataclass
class BiasFree(Learner):
    """One width of the text's network. An outcome's facts are its norm, margin and bounds."""

    settings: Link
    width: int
    device: torch.device
    may_change_unseen = False

    def identity(self, data: Dataset) -> Any:
        all_settings = self.settings.plain()
        network_settings = {key: all_settings[key] for key in _NETWORK_SETTINGS}
        return ["bias-free", self.width, network_settings, self.settings.REVISION]

    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        """Train the splits of each size as a stack, and yield each outcome as it is measured."""
        settings = self.settings
        x = image_inputs(data, settings.pool, self.device)
        signs = parity_signs(data, self.device)
        sizes = layer_sizes(len(x), self.width, settings.matrices)
        for _, group in groupby(splits, key=lambda split: split.cell.n):
            same_size = list(group)
            starts = [
                Start(split.train, settings.initial_norm, seed=(split.model_seed, self.width))
                for split in same_size
            ]
            targets = signs[None]  # of shape (outputs, rows), with one output
            networks = train_networks(sizes, starts, x, targets, settings.training)
            for split, weights in zip(same_size, networks, strict=True):
                facts, losses = measure_binary(weights, x, signs, split.train, split.test)
                yield [(split, _outcome(split, facts, losses))]


def run_link(
    settings: Link, data: Dataset, seed: int, device: torch.device, store: Store | None = None
) -> pd.DataFrame:
    """Return a row for each trained network, with the U and C of its width and training size."""
    layout = settings.protocol.on(len(data), seed=seed)
    splits = sorted(layout.splits(), key=lambda split: split.cell)
    tables = []
    for width in settings.widths:
        outcomes = Cells(BiasFree(settings, width, device), data, store).obtain(splits)
        tables.append(_tabulate(width, splits, outcomes))
    return pd.concat(tables, ignore_index=True)


def _outcome(split: Split, facts: Row, losses: np.ndarray) -> Outcome:
    """Return what the store keeps of a network that `measure_binary` has measured."""
    if facts["status"] == "diverged":
        outcome = Outcome(status="diverged")
    else:
        is_correct = losses < np.log(2)  # the true class has a probability over 1/2
        outcome = Outcome(rows=split.test, score=-losses, right=is_correct)
    outcome.weights = int(facts["weights"])
    outcome.facts = {
        name: float(value) for name, value in facts.items() if name not in ("status", "weights")
    }
    return outcome


def _tabulate(width: int, splits: list[Split], outcomes: Mapping[Cell, Outcome]) -> pd.DataFrame:
    """Return a row for each model of one width, with the curve's values at that model's size."""
    table = pd.DataFrame(
        {
            "width": width,
            "n": split.cell.n,
            "bootstrap": split.cell.bootstrap,
            "fold": split.cell.fold,
            "block": split.cell.block,
            "test_rows": len(split.test),
            "status": status_of(outcome.facts),
            "weights": outcome.weights,
            **outcome.facts,
        }
        for split, outcome in zip(splits, outcomes.values(), strict=True)
    )
    if (table["status"] == "diverged").any():  # a curve of the survivors would flatter this width
        return table.assign(**dict.fromkeys(_CURVE_COLUMNS, np.nan), regime="undetermined")
    losses = [-outcome.score for outcome in outcomes.values()]
    measurement = measure_halving(list(outcomes), losses, [split.test for split in splits])
    table = table.merge(measurement.curve()[["n", *_CURVE_COLUMNS]], on="n", how="left")
    return table.assign(regime=find_regime(measurement))
