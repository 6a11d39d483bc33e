"""Data that needs no file: the synthetic teacher and scikit-learn's bundled sets."""

from typing import Any

import numpy as np

from ..errors import InputError
from .dataset import Dataset
from .images import normalised

_SMALLEST_SCALE = 1e-12  # smaller inputs would lead to denormal floats, and carry no signal


def teacher(
    kappa: float,
    rows: int,
    features: int,
    hidden: int,
    seed: int,
    spectrum: str = "printed",
    scale: float = 1.0,
) -> Dataset:
    """Gaussian inputs with decaying variances, labelled by a random network.

    The `printed` variances are ∝ exp(-κ i), and sum to the number of features d. The `relative`
    ones are exp(-κ i / d). `scale` multiplies the inputs once they are labelled.

    The teacher is tanh with no biases, so it is odd and the classes are balanced; one with ReLU
    and biases gives a single class at large κ.
    """
    rng = np.random.RandomState(seed)
    first = rng.standard_normal((features, hidden)) / np.sqrt(features)
    second = rng.standard_normal((hidden, 2))
    if spectrum == "printed":
        variances = np.exp(-kappa * np.arange(features))
        scales = np.sqrt(features * variances / variances.sum())
    else:
        scales = np.sqrt(np.exp(-kappa * np.arange(features) / features))
    scales[scales < _SMALLEST_SCALE] = 0
    x = (rng.standard_normal((rows, features)) * scales + 0.0).astype(np.float32)
    parts = np.array_split(x, -(-rows // 2000))
    y = np.concatenate([(np.tanh(part @ first) @ second).argmax(1) for part in parts])
    if not 0.2 < y.mean() < 0.8:
        raise InputError(f"The teacher gave {y.mean():.0%} of the rows one class. Add rows.")
    return Dataset(x * np.float32(scale), y.astype(np.int64), 2)


def bundled(spec: dict[str, Any]) -> Dataset:
    from sklearn import datasets

    name = spec["name"]
    if name != "digits" and (spec["image"] or spec["parity"]):
        raise InputError(f"`image` and `parity` are for digits, not {name}. Leave them out.")
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    if name == "diabetes":
        return Dataset(x.astype(np.float32), y.astype(float), 0)
    if spec["image"]:
        zoom = spec["image"] // 8
        x = normalised(x.astype(np.uint8).reshape(-1, 1, 8, 8).repeat(zoom, 2).repeat(zoom, 3))
    y = y.astype(np.int64) % 2 if spec["parity"] else y.astype(np.int64)
    return Dataset(x.astype(np.float32), y, int(y.max()) + 1)
