"""One network at a time, for whatever a stack or a kernel cannot take."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .devices import seed_generators
from .engines import Trainee, nesterov
from .modules import laid_out_like, mean_loss, use_channels_last
from .recipe import Recipe, epoch_seed

BatchLoss = Callable[[np.ndarray], Tensor]  # from a batch's rows


class LoopTrainer:
    """It follows the recipe's SGD, or else the trainee's own optimiser under the same schedule."""

    def __init__(self, trainee: Trainee, loss: BatchLoss, recipe: Recipe) -> None:
        self.trainee, self.loss, self.recipe = trainee, loss, recipe
        trainable = trainee.trainable()
        self.weights = list(trainable.values())
        self.velocity = [laid_out_like(p, trainee.velocity[name]) for name, p in trainable.items()]
        trainee.velocity = dict(zip(trainable, self.velocity, strict=True))

    def epoch(self, number: int, order: np.ndarray, rates: np.ndarray) -> None:
        seed_generators(epoch_seed(self.trainee.seed, number), self.weights[0].device)
        self.trainee.module.train()
        step = self._own_step if self.trainee.optimiser else self._step
        for batch, rate in zip(self.recipe.batches(order.shape[1]), rates.tolist(), strict=True):
            step(order[0, batch], rate)

    def write_back(self) -> None:
        """The module and its velocity are updated in place."""

    def _step(self, rows: np.ndarray, rate: float) -> None:
        grads = torch.autograd.grad(self.loss(rows), self.weights, allow_unused=True)
        used = [index for index, grad in enumerate(grads) if grad is not None]
        weights: list[Tensor] = [self.weights[index] for index in used]
        aligned = [laid_out_like(self.weights[index], grads[index].to_dense()) for index in used]
        nesterov(weights, aligned, [self.velocity[index] for index in used], self.recipe, rate)

    def _own_step(self, rows: np.ndarray, rate: float) -> None:
        optimiser: Any = self.trainee.optimiser
        for group in optimiser.param_groups:
            if group.get("lr") is not None:  # some find their own
                group["lr"] = group.setdefault("initial_lr", group["lr"]) * rate / self.recipe.lr

        def loss() -> Tensor:  # L-BFGS calls it several times
            optimiser.zero_grad()
            (found := self.loss(rows)).backward()
            return found

        optimiser.step(loss)


def plain_loss(module: nn.Module, x: Tensor, y: Tensor) -> BatchLoss:
    """For one tensor of inputs and the usual loss. Images get the fastest layout."""
    use_channels_last(module, x[:2])

    def loss(rows: np.ndarray) -> Tensor:
        index = torch.from_numpy(rows).to(x.device)
        return mean_loss(module(x.index_select(0, index)), y[index])

    return loss
