"""The generalisation gap against width, beside the margin bound."""

import pandas as pd
import torch

from ...data.dataset import Dataset
from ..analyses import Width
from .images import hold_out, image_inputs, measure_binary, parity_signs, train_networks
from .network import layer_sizes


def run_width(settings: Width, data: Dataset, seed: int, device: torch.device) -> pd.DataFrame:
    x, signs = image_inputs(data, settings.pool, device), parity_signs(data, device)
    seeds = range(settings.seeds)
    # A seed has one split at every width, so that widths can be compared seed by seed.
    splits = [hold_out(len(data), settings.train_rows, seed, s) for s in seeds]
    records = []
    for width in settings.widths:
        trained = train_networks(
            layer_sizes(len(x), width, settings.matrices),
            [settings.initial_norm] * len(seeds),
            [(seed, s, width) for s in seeds],
            [train for train, _ in splits],
            x,
            signs[None],
            settings.training,
        )
        for s, weights, (train, test) in zip(seeds, trained, splits, strict=True):
            facts, _ = measure_binary(weights, x, signs, train, test)
            rows = {"train_rows": len(train), "test_rows": len(test)}
            gap = float(facts["test_error"]) - float(facts["train_error"])
            records.append({"width": width, "seed": s, **rows, **facts, "gap": gap})
    return pd.DataFrame(records)
