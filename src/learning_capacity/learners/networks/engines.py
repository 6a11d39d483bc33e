"""Engines advance a group of models by one batch each. They differ in speed alone."""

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

# Off the CPU it is a tensor, so that a graph reads each step's own.
Rate = float | Tensor


@dataclass(eq=False)
class Trainee:
    """One model with everything needed to go on training it."""

    module: nn.Module
    train: np.ndarray
    seed: int
    epoch: int = 0
    seconds: float = 0.0
    optimiser: torch.optim.Optimizer | None = None  # in place of the recipe's SGD
    velocity: dict[str, Tensor] = field(init=False)

    def __post_init__(self) -> None:
        self.velocity = {name: torch.zeros_like(p) for name, p in self.trainable().items()}

    def trainable(self) -> dict[str, nn.Parameter]:
        return {name: p for name, p in self.module.named_parameters() if p.requires_grad}


class Engine(Protocol):
    def __init__(self, trainees: Sequence[Trainee], recipe: Recipe) -> None: ...

    def step(self, x: Tensor, y: Tensor, rate: Rate) -> None:
        """One update. The first axis of `x` and `y` runs over the models."""

    def state(self) -> list[Tensor] | None:
        """The tensors that a step changes in place, or None if a step does more than that."""

    def write_back(self) -> None:
        """Bring the trainees' modules and velocities up to date."""


def nesterov(
    weights: list[Tensor], grads: list[Tensor], velocity: list[Tensor], recipe: Recipe, rate: Rate
) -> None:
    """The update of `torch.optim.SGD`. With a plain number for a rate, it is one fused pass."""
    with torch.no_grad():
        if isinstance(rate, Tensor):
            moves = torch._foreach_add(grads, weights, alpha=recipe.weight_decay)
            torch._foreach_mul_(velocity, recipe.momentum)
            torch._foreach_add_(velocity, moves)
            torch._foreach_add_(moves, velocity, alpha=recipe.momentum)
            torch._foreach_mul_(moves, rate)
            torch._foreach_sub_(weights, moves)
            return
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


def unstack_into(stacked: Tensor, targets: Iterable[Tensor]) -> None:
    with torch.no_grad():
        for source, target in zip(stacked, targets, strict=True):
            target.copy_(source.view_as(target))


def _attributes(module: nn.Module) -> list[Any]:
    """What a module's layers hold beside tensors: numbers by value, and lists by length."""
    return [
        len(value) if isinstance(value, list | dict) else value
        for layer in module.modules()
        for value in vars(layer).values()
        if isinstance(value, int | float | str | list | dict)
    ]


class VmapEngine:
    """Any module, stacked through `torch.func`, with its own BatchNorm statistics per model."""

    def __init__(self, trainees: Sequence[Trainee], recipe: Recipe) -> None:
        self.trainees, self.recipe = trainees, recipe
        modules = [trainee.module.train() for trainee in trainees]
        weights, buffers = torch.func.stack_module_state(modules)
        self.tensors = {name: t.detach().contiguous() for name, t in (weights | buffers).items()}
        self.velocity = {
            name: torch.stack([trainee.velocity[name] for trainee in trainees]).contiguous()
            for name in trainees[0].velocity
        }
        self.weights = [self.tensors[name].requires_grad_() for name in self.velocity]
        self.template = template = copy.deepcopy(modules[0])
        self.at_start = _attributes(template)
        # Random layers raise here: their draws would depend on a model's place in the stack.
        self.forward = torch.vmap(
            lambda state, x: torch.func.functional_call(template, state, (x,)), randomness="error"
        )

    def step(self, x: Tensor, y: Tensor, rate: Rate) -> None:
        output = self.forward(self.tensors, x)
        total = mean_loss(output.flatten(0, 1), y.flatten()) * len(y)
        grads = [grad.contiguous() for grad in torch.autograd.grad(total, self.weights)]
        nesterov(self.weights, grads, list(self.velocity.values()), self.recipe, rate)

    def state(self) -> list[Tensor] | None:
        if _attributes(self.template) != self.at_start:  # such as a count of its own steps
            return None
        return [*self.tensors.values(), *self.velocity.values()]

    def write_back(self) -> None:
        states = [
            dict(trainee.module.named_parameters()) | dict(trainee.module.named_buffers())
            for trainee in self.trainees
        ]
        for name, stacked in self.tensors.items():
            unstack_into(stacked, (state[name] for state in states))
        for name, stacked in self.velocity.items():
            unstack_into(stacked, (trainee.velocity[name] for trainee in self.trainees))


class ImageEngine:
    """One network of convolutions and BatchNorm, in the channels-last layout.

    On a GPU such a network is bound by its memory traffic, which BatchNorm under vmap would double.
    """

    def __init__(self, trainees: Sequence[Trainee], recipe: Recipe) -> None:
        (trainee,), self.recipe = trainees, recipe
        self.module = trainee.module.train().to(memory_format=torch.channels_last)
        trainable = trainee.trainable()
        trainee.velocity = {n: laid_out_like(p, trainee.velocity[n]) for n, p in trainable.items()}
        self.weights: list[Tensor] = list(trainable.values())
        self.velocity, self.at_start = list(trainee.velocity.values()), _attributes(self.module)

    @staticmethod
    def suits(module: nn.Module, x: Tensor) -> bool:
        normalises = any(isinstance(layer, nn.BatchNorm2d) for layer in module.modules())
        return normalises and use_channels_last(copy.deepcopy(module), x)

    def step(self, x: Tensor, y: Tensor, rate: Rate) -> None:
        output = self.module(x[0].contiguous(memory_format=torch.channels_last))
        grads = torch.autograd.grad(mean_loss(output, y[0]), self.weights)
        aligned = list(map(laid_out_like, self.weights, grads))
        nesterov(self.weights, aligned, self.velocity, self.recipe, rate)

    def state(self) -> list[Tensor] | None:
        is_stateless = _attributes(self.module) == self.at_start
        return [*self.weights, *self.module.buffers(), *self.velocity] if is_stateless else None

    def write_back(self) -> None:
        """The module and its velocity are updated in place."""
