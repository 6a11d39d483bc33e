"""The ensemble of small networks that choose the correction's coefficients from a curve's features.

`python -m benchmarks.pilots.train` makes networks.npz.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from .correction import UNSIGNED, Coefficients

FILE = Path(__file__).with_name("networks.npz")
_LAYERS = 3


@dataclass(frozen=True, eq=False)
class Networks:
    """Each array has the networks along its first axis. In training, they are torch tensors."""

    # The name of the feature that each input reads.
    inputs: Sequence[str]
    # A linear map from the inputs to the outputs, which is added to that of the layers.
    linear: Any
    weights: Sequence[Any]
    biases: Sequence[Any]

    def outputs(self, features: Any, xp: Any = np) -> Any:
        """Return the outputs by network, curve and coefficient. `xp` is numpy or torch."""
        hidden = features
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            hidden = hidden @ weights + biases
            hidden = hidden * (1 + xp.tanh(hidden)) / 2  # a smooth ReLU: x sigmoid(2x)
        return features @ self.linear + hidden @ self.weights[-1] + self.biases[-1]

    def coefficients(self, features: Mapping[str, float]) -> Coefficients:
        """Return the networks' mean for one curve."""
        in_order = np.array([[features[name] for name in self.inputs]])
        of_the_only_curve = self.outputs(in_order)[:, 0]
        by_network = Coefficients(*of_the_only_curve.T)
        # Signs that do not count would cancel in the mean.
        magnitudes = {name: np.abs(getattr(by_network, name)) for name in UNSIGNED}
        return Coefficients(*np.mean(by_network._replace(**magnitudes), axis=1))

    def subset(self, which: slice) -> Self:
        """Return some of the networks."""
        return replace(
            self,
            linear=self.linear[which],
            weights=[weights[which] for weights in self.weights],
            biases=[biases[which] for biases in self.biases],
        )

    def save(self, path: Path) -> None:
        """Write the networks for `load_networks`, in half precision to keep the file small."""
        arrays = {"linear": self.linear}
        for layer in range(_LAYERS):
            arrays[f"weights{layer}"] = self.weights[layer]
            arrays[f"biases{layer}"] = self.biases[layer]
        halves: dict[str, Any] = {
            name: np.asarray(array, np.float16) for name, array in arrays.items()
        }
        np.savez_compressed(path, inputs=np.array(self.inputs), **halves)


@cache
def load_networks(path: Path = FILE) -> Networks:
    """Read the networks that ship with the package, or others."""
    with np.load(path) as archive:
        return Networks(
            inputs=archive["inputs"].tolist(),
            linear=archive["linear"].astype(float),
            weights=[archive[f"weights{layer}"].astype(float) for layer in range(_LAYERS)],
            biases=[archive[f"biases{layer}"].astype(float) for layer in range(_LAYERS)],
        )
