"""The errors of networks that are drawn from the Gaussian posterior.

The posterior is centred on the trained weights, with the precisions of the paper's Eq. 7. The
margin for sampling error shrinks with the number of independent networks, not of rows.

A *block* is one layer's curvature, as eigenvalues in an output basis and an input basis. Its last
input is the bias. Noise is drawn in those bases, where it is independent, and then rotated back.
"""

import copy
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .curvature import Curvature
from .formulas import posterior_precision

_BATCH = {"cpu": 128, "cuda": 4096}
_ROWS_PER_WHOLE_NETWORK = 100


class Posterior(ABC):
    """A Gaussian over the trainable weights, after n rows and under the prior precision ε."""

    def __init__(self, network: nn.Module, curvature: Curvature, n: int, epsilon: float) -> None:
        self.network = network
        self.blocks = curvature.blocks
        self.block_variances = {
            name: (1 / posterior_precision(block.eigenvalues, n, epsilon)).to(block.input_basis)
            for name, block in curvature.blocks.items()
        }
        self.diagonal_variances = {
            name: 1 / posterior_precision(values, n, epsilon)
            for name, values in curvature.diagonals.items()
        }

    @abstractmethod
    def networks_in(self, draws: int) -> int:
        """Return how many independent networks `sampled_error` uses for so many draws."""

    @abstractmethod
    def sampled_error(self, x: Tensor, y: Tensor, rows: np.ndarray, draws: int, seed: int) -> float:
        """Return the share of mistakes in so many pairs of a network and one of `rows`."""


class NetworkPerRow(Posterior):
    """For a chain of layers, in which every row can get a network of its own at little cost.

    A linear layer's output for one row is Gaussian, so it is drawn without the layer's weights.
    """

    @staticmethod
    def suits(network: nn.Module, curvature: Curvature, x: Tensor) -> bool:
        """Whether all weights lie in the chain's own layers, which have biases and get vectors."""
        if type(network) is not nn.Sequential or curvature.diagonals:
            return False
        layers = dict(network.named_children())
        # A layer that is used twice has only one name.
        if len(layers) < len(network) or not curvature.blocks.keys() <= layers.keys():
            return False
        with torch.no_grad():
            for name, layer in layers.items():
                if name in curvature.blocks:
                    dimensions = 2 if isinstance(layer, nn.Linear) else 4
                    if layer.bias is None or x.ndim != dimensions:
                        return False
                x = layer(x)
        return True

    def networks_in(self, draws: int) -> int:
        return draws

    def sampled_error(self, x: Tensor, y: Tensor, rows: np.ndarray, draws: int, seed: int) -> float:
        chosen = torch.from_numpy(np.random.default_rng(seed).choice(rows, draws)).to(x.device)
        generator = torch.Generator(x.device).manual_seed(seed)
        mistakes = sum(
            (self.logits(x[batch], generator).argmax(1) != y[batch]).sum()
            for batch in chosen.split(_BATCH[x.device.type])
        )
        return int(mistakes) / draws

    @torch.no_grad()
    def logits(self, x: Tensor, generator: torch.Generator) -> Tensor:
        """Return each row's logits, under a network that is drawn for that row alone."""
        for name, layer in self.network.named_children():
            if name not in self.blocks:
                x = layer(x)
            elif isinstance(layer, nn.Linear):
                x = layer(x) + self._linear_noise(name, x, generator)
            else:
                x = self._convolve(name, layer, x, generator)
        return x

    def _linear_noise(self, name: str, x: Tensor, generator: torch.Generator) -> Tensor:
        """Draw what the posterior's spread adds to a linear layer's output, for each row."""
        block = self.blocks[name]
        # The basis's last row is that of the bias, whose input is 1.
        rotated = torch.addmm(block.input_basis[-1], x, block.input_basis[:-1])
        deviations = (rotated.square_() @ self.block_variances[name].T).sqrt_()
        noise = torch.empty_like(deviations).normal_(generator=generator)
        return (deviations * noise) @ block.output_basis.T

    def _convolve(self, name: str, layer: Any, x: Tensor, generator: torch.Generator) -> Tensor:
        """All pixels of a row share one draw of the filters, so the filters are drawn in full."""
        block = self.blocks[name]
        deviations = self.block_variances[name].sqrt()
        noise = x.new_empty(len(x), *deviations.shape).normal_(generator=generator)
        shifts = block.output_basis @ (noise.mul_(deviations) @ block.input_basis.T)
        weight_shifts, bias_shifts = shifts[:, :, :-1], shifts[:, :, -1]
        filters = (layer.weight.flatten(1) + weight_shifts).view(-1, *layer.weight.shape[1:])
        biases = (layer.bias + bias_shifts).flatten()
        # The rows become groups of channels in a single image, so each meets only its own filters.
        output = functional.conv2d(
            x.flatten(0, 1)[None],
            filters,
            biases,
            stride=layer.stride,
            padding=layer.padding,
            dilation=layer.dilation,
            groups=len(x),
        )
        return output[0].unflatten(0, (len(x), -1))


class WholeNetworks(Posterior):
    """For any network. All its weights are drawn, and each such network classifies many rows."""

    def networks_in(self, draws: int) -> int:
        return max(draws // _ROWS_PER_WHOLE_NETWORK, 1)

    @torch.no_grad()
    def sampled_error(self, x: Tensor, y: Tensor, rows: np.ndarray, draws: int, seed: int) -> float:
        shape = (self.networks_in(draws), _ROWS_PER_WHOLE_NETWORK)
        batches = torch.from_numpy(np.random.default_rng(seed).choice(rows, shape)).to(x.device)
        generator = torch.Generator(x.device).manual_seed(seed)
        drawn = copy.deepcopy(self.network)
        mistakes = 0
        for batch in batches:
            self.draw_into(drawn, generator)
            mistakes += int((drawn(x[batch]).argmax(1) != y[batch]).sum())
        return mistakes / batches.numel()

    @torch.no_grad()
    def draw_into(self, drawn: nn.Module, generator: torch.Generator) -> None:
        """Give a copy of the network weights from the posterior."""
        for name, block in self.blocks.items():
            centre: Any = self.network.get_submodule(name)
            layer: Any = drawn.get_submodule(name)
            noise = _normal_noise(self.block_variances[name], generator)
            shift = block.output_basis @ noise @ block.input_basis.T
            if centre.bias is not None:
                layer.bias.copy_(centre.bias + shift[:, -1])
                shift = shift[:, :-1]
            layer.weight.copy_(centre.weight + shift.reshape(centre.weight.shape))
        for name, variances in self.diagonal_variances.items():
            noise = _normal_noise(variances, generator)
            drawn.get_parameter(name).copy_(self.network.get_parameter(name) + noise)


def _normal_noise(variances: Tensor, generator: torch.Generator) -> Tensor:
    return torch.empty_like(variances).normal_(generator=generator) * variances.sqrt()
