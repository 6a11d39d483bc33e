"""Predictions of the Gaussian posterior, with a network of its own drawn for every row.

The margin for sampling error shrinks with the number of independent networks, not of rows. A
linear layer's output for one row is Gaussian, so it is drawn without drawing the layer's weights.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .curvature import Block
from .formulas import posterior_precision

_BATCH = {"cpu": 128, "cuda": 4096}


class Posterior:
    """Centred on the network's weights, with the precisions of Eq. 7."""

    def __init__(
        self, network: nn.Sequential, blocks: dict[str, Block], n: int, epsilon: float
    ) -> None:
        self.network, self.blocks = network, blocks
        self.variances = {
            name: (1 / posterior_precision(block.eigenvalues, n, epsilon)).to(block.input_basis)
            for name, block in blocks.items()
        }

    def sampled_error(self, x: Tensor, y: Tensor, rows: np.ndarray, draws: int, seed: int) -> float:
        """The share of mistakes in independent pairs of a network and one of `rows`."""
        chosen = torch.from_numpy(np.random.default_rng(seed).choice(rows, draws)).to(x.device)
        generator = torch.Generator(x.device).manual_seed(seed)
        mistakes = sum(
            (self.logits(x[part], generator).argmax(1) != y[part]).sum()
            for part in chosen.split(_BATCH[x.device.type])
        )
        return int(mistakes) / draws

    @torch.no_grad()
    def logits(self, x: Tensor, generator: torch.Generator) -> Tensor:
        for name, layer in self.network.named_children():
            if isinstance(layer, nn.Linear):
                x = layer(x) + self._linear_noise(name, x, generator)
            elif isinstance(layer, nn.Conv2d):
                x = self._convolve(name, layer, x, generator)
            else:
                x = layer(x)
        return x

    def _linear_noise(self, name: str, x: Tensor, generator: torch.Generator) -> Tensor:
        block = self.blocks[name]
        rotated = torch.addmm(block.input_basis[-1], x, block.input_basis[:-1])
        spread = (rotated.square_() @ self.variances[name].T).sqrt_()
        noise = torch.empty_like(spread).normal_(generator=generator)
        return (spread * noise) @ block.output_basis.T

    def _convolve(self, name: str, layer: Any, x: Tensor, generator: torch.Generator) -> Tensor:
        """All pixels of a row share one draw of the filters, so the filters are drawn in full."""
        block, spread = self.blocks[name], self.variances[name].sqrt()
        noise = x.new_empty(len(x), *spread.shape).normal_(generator=generator)
        shift = block.output_basis @ (noise.mul_(spread) @ block.input_basis.T)
        filters = (layer.weight.flatten(1) + shift[:, :, :-1]).view(-1, *layer.weight.shape[1:])
        out = functional.conv2d(
            x.flatten(0, 1)[None],
            filters,
            (layer.bias + shift[:, :, -1]).flatten(),
            layer.stride,
            layer.padding,
            layer.dilation,
            groups=len(x),
        )
        return out[0].unflatten(0, (len(x), -1))
