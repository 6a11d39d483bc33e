"""Test loss against training loss across initial scales, before and after normalising layers."""

import math

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ...data.dataset import Dataset
from ..analyses import Normalisation, Row
from . import network
from .images import hold_out, image_inputs, train_networks


def run_normalisation(
    settings: Normalisation, data: Dataset, seed: int, device: torch.device
) -> pd.DataFrame:
    x = image_inputs(data, settings.pool, device)
    labels = torch.tensor(data.y, dtype=torch.int64, device=device)
    one_hot = torch.nn.functional.one_hot(labels, data.classes).T.float()
    # One split for all, so that the networks differ by their initial weights alone.
    train, test = hold_out(len(data), settings.train_rows, seed)
    runs = [(norm, s) for norm in settings.initial_norms for s in range(settings.seeds)]
    trained = train_networks(
        network.layer_sizes(len(x), settings.width, settings.matrices, data.classes),
        [norm for norm, _ in runs],
        [(seed, s, settings.initial_norms.index(norm)) for norm, s in runs],
        [train] * len(runs),
        x,
        one_hot,
        settings.training,
        network.cross_entropy,
    )
    return pd.DataFrame(
        {"initial_norm": norm, "seed": s, **measure_losses(weights, x, labels, train, test)}
        for (norm, s), weights in zip(runs, trained, strict=True)
    )


def measure_losses(
    weights: network.Layers, x: Tensor, labels: Tensor, train: np.ndarray, test: np.ndarray
) -> Row:
    """The cross-entropy of f and of f̃ = f/ρ.

    That of f̃ is within a hair of chance, ln(classes), so it is stored as its `excess` over chance.
    """
    logits, rho = network.forward(weights, x)[0].T.double(), network.norm_product(weights).item()
    facts = {"rho": rho}
    for name, rows in {"train": train, "test": test}.items():
        f, y = logits[rows], labels[rows]
        normalised = torch.nn.functional.cross_entropy(f / rho, y).item()
        facts[f"{name}_loss"] = torch.nn.functional.cross_entropy(f, y).item()
        facts[f"{name}_excess"] = normalised - math.log(f.shape[1])
        facts[f"{name}_error"] = (f.argmax(1) != y).double().mean().item()
    status = "not separated" if facts["train_error"] else "separated"
    if not np.isfinite(list(facts.values())).all():
        status, facts = "diverged", dict.fromkeys(facts, np.nan)
    return {"status": status, **facts, "train_rows": len(train), "test_rows": len(test)}
