"""The learning capacity of the bias-free networks, beside their norm, margin and bound."""

from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ...data.dataset import Dataset
from ...estimate.halving import measure_halving
from ...estimate.regime import find_regime
from ...protocols import Halving, Split
from .images import image_inputs, measure_binary, parity_signs, train_networks
from .network import layer_sizes

_CURVE = [f"{name}{end}" for name in ("energy", "capacity") for end in ("", "_low", "_high")]


def run_link(
    settings: dict[str, Any], data: Dataset, seed: int, device: torch.device
) -> pd.DataFrame:
    """A row for each trained network, with the U and C of its width and training size."""
    x, signs = image_inputs(data, settings["pool"], device), parity_signs(data, device)
    protocol = Halving(
        len(data), replicates=settings["replicates"], max_rows=settings["max_rows"], seed=seed
    )
    splits = sorted(protocol.splits(protocol.cells()), key=lambda split: split.cell)
    tables = [_measure_width(settings, width, splits, x, signs) for width in settings["widths"]]
    return pd.concat(tables, ignore_index=True)


def _measure_width(
    settings: dict[str, Any], width: int, splits: list[Split], x: Tensor, signs: Tensor
) -> pd.DataFrame:
    records, losses = [], []
    for _, group in groupby(splits, key=lambda split: split.cell.n):
        level = list(group)
        trained = train_networks(
            layer_sizes(len(x), width, settings["matrices"]),
            [settings["initial_norm"]] * len(level),
            [(split.model_seed, width) for split in level],
            [split.train for split in level],
            x,
            signs[None],
            settings["training"],
        )
        for split, weights in zip(level, trained, strict=True):
            facts, loss = measure_binary(weights, x, signs, split.train, split.test)
            cell = {key: getattr(split.cell, key) for key in ("n", "bootstrap", "fold", "block")}
            records.append({"width": width, **cell, "test_rows": len(split.test), **facts})
            losses.append(loss)
    table = pd.DataFrame(records)
    if (table.status == "diverged").any():  # a curve of the survivors would flatter this width
        return table.assign(**dict.fromkeys(_CURVE, np.nan), regime="undetermined")
    measurement = measure_halving([s.cell for s in splits], losses, [s.test for s in splits])
    table = table.merge(measurement.curve()[["n", *_CURVE]], on="n", how="left")
    return table.assign(regime=find_regime(measurement))
