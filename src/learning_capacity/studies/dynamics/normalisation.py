"""Test loss against training loss across initial scales, before and after normalising layers."""

import math

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from ...data.dataset import Dataset
from ..analyses import Normalisation, Row
from . import network
from .images import Start, hold_out, image_inputs, train_networks


def run_normalisation(
    settings: Normalisation, data: Dataset, seed: int, device: torch.device
) -> pd.DataFrame:
    """Return a row for each initial norm and repeat, whose number is the column `seed`."""
    x = image_inputs(data, settings.pool, device)
    labels = torch.tensor(data.y, dtype=torch.int64, device=device)
    one_hot = functional.one_hot(labels, data.classes).T.float()
    # One split for all, so that the networks differ by their initial weights alone.
    train, test = hold_out(len(data), settings.train_rows, seed)

    rows: list[Row] = []
    starts = []
    for norm_index, norm in enumerate(settings.initial_norms):
        for repeat in range(settings.seeds):
            rows.append({"initial_norm": norm, "seed": repeat})
            starts.append(Start(train, norm, seed=(seed, repeat, norm_index)))
    sizes = network.layer_sizes(len(x), settings.width, settings.matrices, data.classes)
    networks = train_networks(sizes, starts, x, one_hot, settings.training, network.cross_entropy)
    return pd.DataFrame(
        row | measure_losses(weights, x, labels, train, test)
        for row, weights in zip(rows, networks, strict=True)
    )


def measure_losses(
    weights: network.Layers, x: Tensor, labels: Tensor, train: np.ndarray, test: np.ndarray
) -> Row:
    """Return the cross-entropy of a network f, and of the normalised network f/ρ.

    The second is very close to chance, ln(classes), so it is given as its `excess` over chance.
    ρ is the product of the layers' norms.
    """
    logits = network.forward(weights, x)[0].T.double()  # of the only network, as (rows, classes)
    chance = math.log(logits.shape[1])
    rho = network.norm_product(weights).item()
    facts = {"rho": rho}
    for name, rows in {"train": train, "test": test}.items():
        outputs = logits[rows]
        truth = labels[rows]
        facts[f"{name}_loss"] = functional.cross_entropy(outputs, truth).item()
        facts[f"{name}_excess"] = functional.cross_entropy(outputs / rho, truth).item() - chance
        facts[f"{name}_error"] = (outputs.argmax(1) != truth).double().mean().item()

    status = "not separated" if facts["train_error"] else "separated"
    if not np.isfinite(list(facts.values())).all():
        status = "diverged"
        facts = dict.fromkeys(facts, np.nan)
    return {"status": status, **facts, "train_rows": len(train), "test_rows": len(test)}
