"""Stacks of bias-free ReLU networks, trained side by side in batched matrix products.

A layer is (networks, outputs, inputs). Data is (features, rows), or (networks, features, rows)
where each network has its own: with rows last, narrow layers multiply several times faster.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from ..analyses import AdamRun, DescentRun, Training

Layers = list[Tensor]
# From the outputs and the targets: each network's mean loss, and its gradient in the outputs.
Loss = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]

_FLOATS_PER_STACK = 25_000_000  # 100 MB
_COPIES_OF_WEIGHTS = 5  # with their gradients, their steps and Adam's two moments


class Descent:
    """The step -γ(t) ∇R: the plain gradient, so the path is that of gradient flow.

    γ(t) is `rate`, lowered for a network whose step would be longer than `longest_step`, as the
    exponential loss has no bound on its gradient.
    """

    def __init__(self, rate: float, longest_step: float) -> None:
        self.rate = rate
        self.longest_step = longest_step

    def step(self, gradients: Layers) -> Layers:
        """Return what to add to each layer."""
        length = torch.stack([inner(gradient, gradient) for gradient in gradients]).sum(0).sqrt()
        rate = (self.longest_step / length).clamp(max=self.rate)
        return [-rate * gradient for gradient in gradients]


class Adam:
    """Kingma and Ba's rule, with PyTorch's defaults."""

    FIRST_DECAY = 0.9
    SECOND_DECAY = 0.999
    EPSILON = 1e-8

    def __init__(self, rate: float) -> None:
        self.rate = rate
        self.steps_taken = 0
        # The running means of each layer's gradient, and of its square.
        self.means: Layers = []
        self.squares: Layers = []

    def step(self, gradients: Layers) -> Layers:
        """Return what to add to each layer."""
        if not self.steps_taken:
            self.means = [gradient.new_zeros(gradient.shape) for gradient in gradients]
            self.squares = [gradient.new_zeros(gradient.shape) for gradient in gradients]
        self.steps_taken += 1
        rate = self.rate / (1 - self.FIRST_DECAY**self.steps_taken)
        correction = 1 - self.SECOND_DECAY**self.steps_taken
        steps = []
        for gradient, mean, square in zip(gradients, self.means, self.squares, strict=True):
            mean.lerp_(gradient, 1 - self.FIRST_DECAY)
            square.lerp_(gradient.square(), 1 - self.SECOND_DECAY)
            steps.append(-rate * mean / (square / correction).sqrt_().add_(self.EPSILON))
        return steps


Optimiser = Descent | Adam


def build_optimiser(training: Training | AdamRun | DescentRun) -> Optimiser:
    """Return a fresh optimiser with these settings."""
    if isinstance(training, AdamRun):
        return Adam(training.rate)
    if isinstance(training, Training) and training.optimiser == "adam":
        return Adam(training.rate)
    return Descent(training.rate, training.longest_step)


def layer_sizes(inputs: int, width: int, matrices: int, outputs: int = 1) -> list[int]:
    """Return the number of units in each layer, from the inputs to the outputs."""
    hidden = [width] * (matrices - 1)
    return [inputs, *hidden, outputs]


def random_directions(sizes: Sequence[int], seeds: Sequence[Sequence[int]]) -> Layers:
    """Draw matrices uniformly from the unit sphere. A network depends on its own seed alone."""
    generators = [np.random.default_rng(seed) for seed in seeds]
    drawn = [
        np.stack([rng.standard_normal((outputs, inputs), np.float32) for rng in generators])
        for inputs, outputs in pairwise(sizes)
    ]
    return directions([torch.from_numpy(layer) for layer in drawn])


def inner(a: Tensor, b: Tensor) -> Tensor:
    """Return each network's Frobenius inner product, shaped to broadcast over a layer."""
    return (a * b).sum((1, 2), keepdim=True)


def norm(layer: Tensor) -> Tensor:
    """Return each network's Frobenius norm, shaped to broadcast over a layer."""
    return torch.linalg.vector_norm(layer, dim=(1, 2), keepdim=True)


def directions(weights: Layers) -> Layers:
    """Return V_k = W_k / ‖W_k‖."""
    return [layer / norm(layer) for layer in weights]


def product(factors: Sequence[Tensor]) -> Tensor:
    """Multiply one number from each layer, for each network."""
    return torch.stack(list(factors)).prod(0).flatten()


def norm_product(weights: Layers) -> Tensor:
    """Return ρ = Π ‖W_k‖, so that f = ρ f̃, where f̃ is the network of the directions."""
    return product([norm(layer) for layer in weights])


def forward(weights: Layers, x: Tensor) -> Tensor:
    """Return the outputs, with the shape (networks, outputs, rows)."""
    return _activations(weights, x)[-1]


def exponential_loss(outputs: Tensor, signs: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean of exp(-y f) for y = ±1, and its gradient in the outputs."""
    losses = torch.exp(-signs * outputs)
    return losses.mean((1, 2)), losses * (-signs / outputs.shape[2])


def cross_entropy(outputs: Tensor, one_hot: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean cross-entropy, and its gradient in the outputs."""
    log_p = outputs.log_softmax(1)
    loss = -(log_p * one_hot).sum(1).mean(1)
    return loss, (log_p.exp() - one_hot) / outputs.shape[2]


def backpropagate(
    weights: Layers, x: Tensor, targets: Tensor, loss: Loss = exponential_loss
) -> tuple[Tensor, Tensor, Layers]:
    """Return the outputs, the risk R, and each ∂R/∂W_k."""
    *inputs, outputs = _activations(weights, x)
    risk, slope = loss(outputs, targets)
    gradients = []
    for k in reversed(range(len(weights))):
        gradients.append(slope @ inputs[k].mT)
        if k > 0:  # a ReLU passes the slope on where its output is positive
            slope = (weights[k].mT @ slope).mul_(inputs[k].sign())
    return outputs, risk, gradients[::-1]


def networks_per_stack(sizes: Sequence[int], rows: int) -> int:
    """Return how many networks fit into a stack, with their activations on so many rows."""
    weights = sum(map(math.prod, pairwise(sizes)))
    floats_per_network = rows * sum(sizes) + _COPIES_OF_WEIGHTS * weights
    return max(1, _FLOATS_PER_STACK // floats_per_network)


def _activations(weights: Layers, x: Tensor) -> list[Tensor]:
    """Return the input of each layer, and then the outputs."""
    values = [x.expand(len(weights[0]), -1, -1)]
    for layer in weights[:-1]:
        values.append(torch.bmm(layer, values[-1]).relu_())
    return [*values, torch.bmm(weights[-1], values[-1])]
