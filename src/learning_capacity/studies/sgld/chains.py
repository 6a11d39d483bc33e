"""Independent Langevin chains that advance together, with all their weights in one buffer."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ...learners.networks.dense_engine import DenseEngine, is_dense
from ...learners.networks.engines import Trainee
from ...learners.networks.graphs import Graphed
from ...learners.networks.modules import mean_loss
from ...learners.networks.recipe import Recipe


class Chains:
    """Each samples exp(-n H(w)) times a Gaussian prior about its module's initial weights.

    The modules' parameters become views of `weights`, so they always hold the current sample.
    """

    def __init__(
        self, modules: Sequence[nn.Module], x: Tensor, step_size: float, prior_std: float
    ) -> None:
        self.modules, self.step_size, self.prior_std = modules, step_size, prior_std
        self.engine = None
        if is_dense(modules[0], x):
            self.engine = DenseEngine([Trainee(m, np.empty(0), 0) for m in modules], Recipe())
            self.weights, self.grads, _ = self.engine.buffers
            views = [part[c] for c in range(len(modules)) for part in self.engine.weights.values()]
        else:
            self.weights = torch.cat([p.detach().flatten() for p in self._parameters()])
            self.grads = torch.empty_like(self.weights)
            views = list(self.weights.split([p.numel() for p in self._parameters()]))
        for parameter, view in zip(self._parameters(), views, strict=True):
            parameter.data = view.view_as(parameter)
        self.centre = self.weights.clone()
        # BatchNorm's running statistics change too, but `calibrate` replaces them.
        self.fill_gradients = Graphed(self._fill_gradients, lambda: [self.grads], x.device.type)

    def step(self, x: Tensor, y: Tensor, n: int, generator: torch.Generator) -> None:
        """w ← w - η (∇H + (w - w₀)/(n σ²)) + √(2η/n) ξ, with the chains on the first axis."""
        self.fill_gradients(x, y)
        self.weights.lerp_(self.centre, self.step_size / (n * self.prior_std**2))
        self.weights.sub_(self.grads, alpha=self.step_size)
        noise = self.grads.normal_(generator=generator)  # the spent buffer is still in cache
        self.weights.add_(noise, alpha=math.sqrt(2 * self.step_size / n))

    @torch.no_grad()
    def calibrate(self, chain: int, x: Tensor) -> Tensor:
        """Set BatchNorm's statistics to those of `x`, and return the outputs for `x`.

        Running averages would describe earlier samples, not this one.
        """
        for layer in self.modules[chain].train().modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.reset_running_stats()
                layer.momentum = 1.0
        return self.modules[chain](x)

    def _parameters(self) -> list[nn.Parameter]:
        return [p for module in self.modules for p in module.parameters()]

    def _fill_gradients(self, x: Tensor, y: Tensor) -> None:
        if self.engine is not None:
            self.engine.gradients(x, y)
            return
        for chain, out in enumerate(self.grads.view(len(self.modules), -1)):
            parameters = list(self.modules[chain].train().parameters())
            loss = mean_loss(self.modules[chain](x[chain]), y[chain])
            torch.cat([grad.flatten() for grad in torch.autograd.grad(loss, parameters)], out=out)
