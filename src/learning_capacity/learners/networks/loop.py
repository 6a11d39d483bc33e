"""Trains one network at a time, for whatever a stack or a kernel cannot take."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .devices import seed_generators
from .engines import Trainee, nesterov
from .modules import laid_out_like, mean_loss, use_channels_last
from .recipe import Recipe, epoch_seed

BatchLoss = Callable[[np.ndarray], Tensor]  # from a batch's row numbers to its loss


class LoopTrainer:
    """An ordinary training loop, with the recipe's SGD or else the trainee's own optimiser."""

    def __init__(self, trainee: Trainee, loss: BatchLoss, recipe: Recipe) -> None:
        self.trainee = trainee
        self.loss = loss
        self.recipe = recipe
        trainee.align_velocity()
        self.weights: list[Tensor] = list(trainee.trainable().values())
        self.velocity = list(trainee.velocity.values())

    def epoch(self, number: int, order: np.ndarray, rates: np.ndarray) -> None:
        """Take one step for each rate. `order` has a single row, with the shuffled row numbers."""
        (rows,) = order
        seed_generators(epoch_seed(self.trainee.seed, number), self.weights[0].device)
        self.trainee.module.train()
        step = self._optimiser_step if self.trainee.optimiser else self._sgd_step
        for batch, rate in zip(self.recipe.batches(len(rows)), rates.tolist(), strict=True):
            step(rows[batch], rate)

    def write_back(self) -> None:
        """Do nothing, as the module and its velocity are updated in place."""

    def _sgd_step(self, rows: np.ndarray, rate: float) -> None:
        all_grads = torch.autograd.grad(self.loss(rows), self.weights, allow_unused=True)
        used = [index for index, grad in enumerate(all_grads) if grad is not None]
        weights = [self.weights[index] for index in used]
        grads = [laid_out_like(self.weights[index], all_grads[index].to_dense()) for index in used]
        velocity = [self.velocity[index] for index in used]
        nesterov(weights, grads, velocity, self.recipe, rate)

    def _optimiser_step(self, rows: np.ndarray, rate: float) -> None:
        """Scale the optimiser's own learning rates by the schedule, and let it take a step."""
        optimiser: Any = self.trainee.optimiser
        for group in optimiser.param_groups:
            if group.get("lr") is not None:  # some optimisers find their own
                peak_rate = group.setdefault("initial_lr", group["lr"])
                group["lr"] = peak_rate * rate / self.recipe.lr

        def closure() -> Tensor:  # L-BFGS calls it several times
            optimiser.zero_grad()
            loss = self.loss(rows)
            loss.backward()
            return loss

        optimiser.step(closure)


def plain_loss(module: nn.Module, x: Tensor, y: Tensor) -> BatchLoss:
    """Return the default loss of a module on one tensor. Images get the fastest memory layout."""
    use_channels_last(module, x[:2])

    def loss(rows: np.ndarray) -> Tensor:
        index = torch.from_numpy(rows).to(x.device)
        return mean_loss(module(x.index_select(0, index)), y[index])

    return loss
