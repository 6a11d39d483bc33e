"""How a network is trained: the settings, the schedule and the order of the batches."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from ...errors import InputError


@dataclass(frozen=True)
class Recipe:
    """SGD with Nesterov momentum and one cosine cycle, stepped per batch.

    The rate rises linearly over the first `warmup` share of the steps.
    """

    epochs: int = 20
    lr: float = 0.05
    batch_size: int = 64
    momentum: float = 0.9
    weight_decay: float = 0.0
    warmup: float = 0.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, Real):
                raise InputError(f"{name} must be a number, not {value!r}.")
        whole = (int, np.integer)
        rules = {
            "epochs": ("a whole number from 1", isinstance(self.epochs, whole) and self.epochs > 0),
            "batch_size": (
                "a whole number from 1",
                isinstance(self.batch_size, whole) and self.batch_size > 0,
            ),
            "lr": ("above 0", self.lr > 0),
            "momentum": ("from 0 to under 1", 0 <= self.momentum < 1),
            "weight_decay": ("0 or more", self.weight_decay >= 0),
            "warmup": ("from 0 to under 1", 0 <= self.warmup < 1),
        }
        for name, (rule, holds) in rules.items():
            if not holds:
                raise InputError(f"{name} must be {rule}, not {getattr(self, name)!r}.")

    def batches(self, rows: int) -> list[slice]:
        """A last batch of under half the size joins the one before it.

        A few rows would get a full step, and under BatchNorm they would set the statistics too.
        """
        edges = [*range(0, rows, self.batch_size), rows]
        if self.joins(rows) or (rows > self.batch_size > 1 and rows % self.batch_size == 1):
            del edges[-2]
        return [slice(*edge) for edge in pairwise(edges)]

    def joins(self, rows: int) -> bool:
        """Whether a last batch of several rows is joined, which is part of a cell's key."""
        return rows > self.batch_size and 1 < rows % self.batch_size < self.batch_size / 2

    def rate(self, step: int, steps: int) -> float:
        rising = int(self.warmup * steps)
        if step < rising:
            return self.lr * (step + 1) / rising
        return self.lr * (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2


@dataclass(frozen=True, eq=False)
class Design:
    """A network and its training. `prepare` is a transformer, fitted inside each training set."""

    factory: Callable[[], Any]
    recipe: Recipe
    prepare: Any = None
    optimizer: Callable[[Any], Any] | None = None
    loss: Callable[[Any, Any], Any] | None = None

    def variant(self, n: int) -> list[str]:
        return ["last batch joined"] if self.recipe.joins(n) else []


def epoch_seed(model_seed: int, epoch: int) -> int:
    return int(np.random.SeedSequence([model_seed, epoch]).generate_state(1)[0])


def epoch_order(train: np.ndarray, model_seed: int, epoch: int) -> np.ndarray:
    """The rows of one epoch. It follows from the epoch's number, so training can resume."""
    bits = np.random.PCG64(epoch_seed(model_seed, epoch))
    return train[np.random.RandomState(bits).permutation(len(train))]
