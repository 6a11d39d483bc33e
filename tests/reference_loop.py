"""The plain loop that trains one network. Every fast path is tested against it."""

import numpy as np
import torch
from torch import Tensor, nn

from learning_capacity.learners.networks.modules import mean_loss
from learning_capacity.learners.networks.recipe import Recipe, epoch_order, epoch_seed


def train_reference(
    module: nn.Module, x: Tensor, y: Tensor, train: np.ndarray, recipe: Recipe, seed: int
) -> nn.Module:
    """Train `module` in place, on the device of `x`, on the rows `train`."""
    module.to(x.device).train()
    optimiser = torch.optim.SGD(
        module.parameters(),
        lr=recipe.lr,
        momentum=recipe.momentum,
        nesterov=recipe.momentum > 0,
        weight_decay=recipe.weight_decay,
    )
    batches = recipe.batches(len(train))
    for epoch in range(recipe.epochs):
        torch.manual_seed(epoch_seed(seed, epoch))
        order = torch.from_numpy(epoch_order(train, seed, epoch)).to(x.device)
        for step, batch in enumerate(batches, start=epoch * len(batches)):
            optimiser.param_groups[0]["lr"] = recipe.rate(step, recipe.epochs * len(batches))
            optimiser.zero_grad()
            mean_loss(module(x[order[batch]]), y[order[batch]]).backward()
            optimiser.step()
    return module.eval()
