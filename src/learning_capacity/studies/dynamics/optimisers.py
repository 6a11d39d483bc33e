"""Optimisers for a stack. They return the step and leave it to the caller to constrain it."""

import torch

from ..analyses import AdamRun, DescentRun, Training
from .network import Layers, inner


class Descent:
    """The step -γ(t) ∇R: the plain gradient, so the path is that of gradient flow.

    γ(t) is `rate`, lowered for a network whose step would be longer than `longest_step`, as the
    exponential loss has no bound on its gradient.
    """

    def __init__(self, rate: float, longest_step: float) -> None:
        self.rate, self.longest_step = rate, longest_step

    def step(self, gradients: Layers) -> Layers:
        length = torch.stack([inner(g, g) for g in gradients]).sum(0).sqrt()
        rate = (self.longest_step / length).clamp(max=self.rate)
        return [-rate * gradient for gradient in gradients]


class Adam:
    """Kingma and Ba's rule, with PyTorch's defaults."""

    FIRST_DECAY, SECOND_DECAY, EPSILON = 0.9, 0.999, 1e-8

    def __init__(self, rate: float) -> None:
        self.rate, self.count = rate, 0
        self.moments: list[tuple[torch.Tensor, torch.Tensor]] = []

    def step(self, gradients: Layers) -> Layers:
        self.moments = self.moments or [
            (g.new_zeros(g.shape), g.new_zeros(g.shape)) for g in gradients
        ]
        self.count += 1
        rate = self.rate / (1 - self.FIRST_DECAY**self.count)
        correction = 1 - self.SECOND_DECAY**self.count
        steps = []
        for gradient, (mean, square) in zip(gradients, self.moments, strict=True):
            mean.lerp_(gradient, 1 - self.FIRST_DECAY)
            square.lerp_(gradient.square(), 1 - self.SECOND_DECAY)
            steps.append(-rate * mean / (square / correction).sqrt_().add_(self.EPSILON))
        return steps


Optimiser = Descent | Adam


def build_optimiser(training: Training | AdamRun | DescentRun) -> Optimiser:
    if isinstance(training, AdamRun) or getattr(training, "optimiser", "descent") == "adam":
        return Adam(training.rate)
    return Descent(training.rate, training.longest_step)
