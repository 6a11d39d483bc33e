"""Engines advance a stack of models by one batch each. They differ only in speed."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.sgd import sgd

from .modules import laid_out_like, mean_loss, use_channels_last
from .recipe import Recipe
from .streams import Streams

# A learning rate. On a GPU it is a tensor, so that a recorded CUDA graph reads each step's value.
Rate = float | Tensor


@dataclass(eq=False)
class Trainee:
    """One model with everything needed to go on training it."""

    module: nn.Module
    train: np.ndarray  # its training rows
    seed: int
    epoch: int = 0  # so many are done
    seconds: float = 0.0
    optimiser: torch.optim.Optimizer | None = None  # in place of the recipe's SGD
    velocity: dict[str, Tensor] = field(init=False)  # SGD's momentum buffers

    def __post_init__(self) -> None:
        trainable = self.trainable()
        self.velocity = {name: torch.zeros_like(weights) for name, weights in trainable.items()}

    def trainable(self) -> dict[str, nn.Parameter]:
        """Return the parameters that are not frozen, by name."""
        parameters = self.module.named_parameters()
        return {name: weights for name, weights in parameters if weights.requires_grad}

    def align_velocity(self) -> None:
        """Give each velocity the memory layout of its weights, which may have been changed."""
        self.velocity = {
            name: laid_out_like(weights, self.velocity[name])
            for name, weights in self.trainable().items()
        }


class Engine(Protocol):
    """Holds the weights of a stack of models, in whatever form it trains them fastest."""

    def __init__(self, trainees: Sequence[Trainee], recipe: Recipe) -> None: ...

    def step(self, x: Tensor, y: Tensor, rate: Rate) -> None:
        """Take one step of SGD. The first axis of `x` and `y` runs over the models."""

    def state(self) -> list[Tensor] | None:
        """Return the tensors that a step changes in place, or None if it changes anything else."""

    def write_back(self) -> None:
        """Bring the trainees' modules and velocities up to date."""


@torch.no_grad()
def nesterov(
    weights: list[Tensor], grads: list[Tensor], velocity: list[Tensor], recipe: Recipe, rate: Rate
) -> None:
    """Update the weights and the velocity in place, as `torch.optim.SGD` does."""
    if isinstance(rate, Tensor):
        updates = torch._foreach_add(grads, weights, alpha=recipe.weight_decay)
        torch._foreach_mul_(velocity, recipe.momentum)
        torch._foreach_add_(velocity, updates)
        torch._foreach_add_(updates, velocity, alpha=recipe.momentum)
        torch._foreach_mul_(updates, rate)
        torch._foreach_sub_(weights, updates)
        return
    # With a plain number for a rate, torch does it all in one fused pass.
    sgd(
        weights,
        grads,
        list(velocity) if recipe.momentum else [None] * len(weights),
        fused=True,
        foreach=False,
        weight_decay=recipe.weight_decay,
        momentum=recipe.momentum,
        lr=rate,
        dampening=0.0,
        nesterov=recipe.momentum > 0,
        maximize=False,
    )


@torch.no_grad()
def unstack_into(stacked: Tensor, targets: Iterable[Tensor]) -> None:
    """Copy each model's slice of a stacked tensor into that model's own tensor."""
    for source, target in zip(stacked, targets, strict=True):
        target.copy_(source.view_as(target))


def _python_state(module: nn.Module) -> list[Any]:
    """Return a snapshot of the layers' plain attributes, such as a count of steps.

    Lists and dictionaries count by their length.
    """
    snapshot: list[Any] = []
    for layer in module.modules():
        for value in vars(layer).values():
            if isinstance(value, list | dict):
                snapshot.append(len(value))
            elif isinstance(value, int | float | str):
                snapshot.append(value)
    return snapshot


class VmapEngine:
    """Any module, stacked through `torch.func`. Each model has its own BatchNorm statistics."""

    def __init__(self, trainees: Sequence[Trainee], recipe: Recipe) -> None:
        self.trainees = trainees
        self.recipe = recipe
        modules = [trainee.module.train() for trainee in trainees]
        parameters, buffers = torch.func.stack_module_state(modules)
        self.tensors = {
            name: tensor.detach().contiguous() for name, tensor in (parameters | buffers).items()
        }
        self.velocity = {
            name: torch.stack([trainee.velocity[name] for trainee in trainees]).contiguous()
            for name in trainees[0].velocity
        }
        self.weights = [self.tensors[name].requires_grad_() for name in self.velocity]

        template = copy.deepcopy(modules[0])

        def forward_one(tensors: dict[str, Tensor], x: Tensor) -> Tensor:
            return torch.func.functional_call(template, tensors, (x,))

        # Random layers raise an error: their draws would depend on a model's place in the stack.
        self.forward = torch.vmap(forward_one, randomness="error")
        self.template = template
        self.initial_python_state = _python_state(template)

    def step(self, x: Tensor, y: Tensor, rate: Rate) -> None:
        output = self.forward(self.tensors, x)
        # The sum of the models' mean losses gives each model its own gradient.
        total_loss = mean_loss(output.flatten(0, 1), y.flatten()) * len(y)
        grads = [grad.contiguous() for grad in torch.autograd.grad(total_loss, self.weights)]
        nesterov(self.weights, grads, list(self.velocity.values()), self.recipe, rate)

    def state(self) -> list[Tensor] | None:
        if _python_state(self.template) != self.initial_python_state:
            return None
        return [*self.tensors.values(), *self.velocity.values()]

    def write_back(self) -> None:
        tensors_by_model = [
            dict(trainee.module.named_parameters()) | dict(trainee.module.named_buffers())
            for trainee in self.trainees
        ]
        for name, stacked in self.tensors.items():
            unstack_into(stacked, [tensors[name] for tensors in tensors_by_model])
        for name, stacked in self.velocity.items():
            unstack_into(stacked, [trainee.velocity[name] for trainee in self.trainees])


class ImageEngine:
    """Networks of convolutions and BatchNorm, each by itself in the channels-last layout.

    On a GPU such a network is bound by its memory traffic, which BatchNorm under vmap would double.
    So each has a stream of its own instead.
    """

    def __init__(self, trainees: Sequence[Trainee], recipe: Recipe) -> None:
        self.trainees = trainees
        self.recipe = recipe
        for trainee in trainees:
            trainee.module.train().to(memory_format=torch.channels_last)
            trainee.align_velocity()
        self.streams = Streams(len(trainees), next(trainees[0].module.parameters()).device)
        self.initial_python_state = _python_state(trainees[0].module)

    @staticmethod
    def suits(module: nn.Module, x: Tensor) -> bool:
        """Whether the module has a BatchNorm over images, and works in the channels-last layout."""
        has_batch_norm = any(isinstance(layer, nn.BatchNorm2d) for layer in module.modules())
        return has_batch_norm and use_channels_last(copy.deepcopy(module), x)

    def step(self, x: Tensor, y: Tensor, rate: Rate) -> None:
        self.streams.run(lambda i: self._step_one(self.trainees[i], x[i], y[i], rate))

    def _step_one(self, trainee: Trainee, x: Tensor, y: Tensor, rate: Rate) -> None:
        weights: list[Tensor] = list(trainee.trainable().values())
        output = trainee.module(x.contiguous(memory_format=torch.channels_last))
        grads = torch.autograd.grad(mean_loss(output, y), weights)
        aligned_grads = list(map(laid_out_like, weights, grads))
        nesterov(weights, aligned_grads, list(trainee.velocity.values()), self.recipe, rate)

    def state(self) -> list[Tensor] | None:
        if _python_state(self.trainees[0].module) != self.initial_python_state:
            return None
        tensors: list[Tensor] = []
        for trainee in self.trainees:
            tensors += trainee.trainable().values()
            tensors += trainee.module.buffers()
            tensors += trainee.velocity.values()
        return tensors

    def write_back(self) -> None:
        """Do nothing, as the modules and their velocities are updated in place."""
