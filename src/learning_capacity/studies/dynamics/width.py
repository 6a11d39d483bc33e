"""The generalisation gap against the width, beside the margin bound."""

import pandas as pd
import torch

from ...data.dataset import Dataset
from ..analyses import Width
from .images import Start, hold_out, image_inputs, measure_binary, parity_signs, train_networks
from .network import layer_sizes


def run_width(settings: Width, data: Dataset, seed: int, device: torch.device) -> pd.DataFrame:
    """Train networks of each width to tell odd classes from even ones, and measure each.

    Return a row for each width and repeat. The column `seed` holds the repeat's number.
    """
    x = image_inputs(data, settings.pool, device)
    features, _ = x.shape
    signs = parity_signs(data, device)
    targets = signs[None]  # of shape (outputs, rows), with one output
    # A repeat has one split at every width, so that widths can be compared repeat by repeat.
    splits = [
        hold_out(len(data), settings.train_rows, seed, repeat) for repeat in range(settings.seeds)
    ]
    rows = []
    for width in settings.widths:
        starts = [
            Start(train, norm=settings.initial_norm, seed=(seed, repeat, width))
            for repeat, (train, _) in enumerate(splits)
        ]
        sizes = layer_sizes(features, width, settings.matrices)
        networks = train_networks(sizes, starts, x, targets, settings.training)
        for repeat, (weights, (train, test)) in enumerate(zip(networks, splits, strict=True)):
            measured, _test_losses = measure_binary(weights, x, signs, train, test)
            gap = float(measured["test_error"]) - float(measured["train_error"])
            rows.append(
                {
                    "width": width,
                    "seed": repeat,
                    "train_rows": len(train),
                    "test_rows": len(test),
                    **measured,  # the norm, the margin, the errors and the bounds
                    "gap": gap,
                }
            )
    return pd.DataFrame(rows)
