"""The generalisation gap against the width, beside the margin bound."""

import pandas as pd
import torch

from ...data.dataset import Dataset
from ..analyses import Width
from .images import Start, hold_out, image_inputs, measure_binary, parity_signs, train_networks
from .network import layer_sizes


def run_width(settings: Width, data: Dataset, seed: int, device: torch.device) -> pd.DataFrame:
    """Return a row for each width and repeat, whose number is the column `seed`."""
    x = image_inputs(data, settings.pool, device)
    signs = parity_signs(data, device)
    # A repeat has one split at every width, so that widths can be compared repeat by repeat.
    splits = [
        hold_out(len(data), settings.train_rows, seed, repeat) for repeat in range(settings.seeds)
    ]
    rows = []
    for width in settings.widths:
        starts = [
            Start(train, settings.initial_norm, seed=(seed, repeat, width))
            for repeat, (train, _) in enumerate(splits)
        ]
        sizes = layer_sizes(len(x), width, settings.matrices)
        networks = train_networks(sizes, starts, x, signs[None], settings.training)
        for repeat, (weights, (train, test)) in enumerate(zip(networks, splits, strict=True)):
            facts, _ = measure_binary(weights, x, signs, train, test)
            rows.append(
                {
                    "width": width,
                    "seed": repeat,
                    "train_rows": len(train),
                    "test_rows": len(test),
                    **facts,
                    "gap": float(facts["test_error"]) - float(facts["train_error"]),
                }
            )
    return pd.DataFrame(rows)
