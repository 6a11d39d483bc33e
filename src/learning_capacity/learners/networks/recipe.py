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
    """SGD with Nesterov momentum, whose learning rate follows one cosine cycle, batch by batch.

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

        def require(name: str, is_valid: bool, rule: str) -> None:
            if not is_valid:
                raise InputError(f"{name} must be {rule}, not {getattr(self, name)!r}.")

        require("epochs", _is_count(self.epochs), "a whole number from 1")
        require("batch_size", _is_count(self.batch_size), "a whole number from 1")
        require("lr", self.lr > 0, "above 0")
        require("momentum", 0 <= self.momentum < 1, "from 0 to under 1")
        require("weight_decay", self.weight_decay >= 0, "0 or more")
        require("warmup", 0 <= self.warmup < 1, "from 0 to under 1")

    def batches(self, rows: int) -> list[slice]:
        """Cut an epoch of so many rows into batches. A small last one joins the one before it.

        A few rows would get a full step, and under BatchNorm they would set the statistics too.
        """
        edges = [*range(0, rows, self.batch_size), rows]
        ends_in_one_row = rows > self.batch_size > 1 and rows % self.batch_size == 1
        if ends_in_one_row or self.joins(rows):
            del edges[-2]
        return [slice(start, stop) for start, stop in pairwise(edges)]

    def joins(self, rows: int) -> bool:
        """Whether the last batch has several rows but under half the size, and so is joined."""
        return rows > self.batch_size and 1 < rows % self.batch_size < self.batch_size / 2

    def rate(self, step: int, steps: int) -> float:
        """Return the learning rate at this step, counted from 0, of so many in all."""
        warmup_steps = int(self.warmup * steps)
        if step < warmup_steps:
            return self.lr * (step + 1) / warmup_steps
        angle = math.pi * (step - warmup_steps) / (steps - warmup_steps)
        return self.lr * (1 + math.cos(angle)) / 2

    def step_scales(self, rows: int) -> np.ndarray:
        """Return the factor on the learning rate for each batch of an epoch."""
        return np.ones(len(self.batches(rows)))

    def variant(self, rows: int) -> list[str]:
        """Return a mark for the key of a cell that older stores hold trained in another way."""
        return ["last batch joined"] if self.joins(rows) else []


class ProportionalRecipe(Recipe):
    """A recipe whose last batch steps in proportion to its rows, for a user's own network.

    With a full step for every batch, the loss of a network that is still learning would jump at
    each size that adds a batch, and C is the slope between sizes.
    """

    def step_scales(self, rows: int) -> np.ndarray:
        sizes = [batch.stop - batch.start for batch in self.batches(rows)]
        return np.array(sizes) / min(self.batch_size, rows)

    def variant(self, rows: int) -> list[str]:
        return ["proportional steps"] if (self.step_scales(rows) != 1).any() else []


def _is_count(value: Any) -> bool:
    return isinstance(value, int | np.integer) and bool(value > 0)


@dataclass(frozen=True, eq=False)
class Design:
    """A network and its training. `prepare` is a transformer, fitted inside each training set."""

    factory: Callable[[], Any]
    recipe: Recipe
    prepare: Any = None
    optimizer: Callable[[Any], Any] | None = None
    loss: Callable[[Any, Any], Any] | None = None


def epoch_seed(model_seed: int, epoch: int) -> int:
    """Return the seed for one epoch of one model."""
    return int(np.random.SeedSequence([model_seed, epoch]).generate_state(1)[0])


def epoch_order(train: np.ndarray, model_seed: int, epoch: int) -> np.ndarray:
    """Shuffle the training rows. The order follows from the epoch, so training can resume."""
    bit_generator = np.random.PCG64(epoch_seed(model_seed, epoch))
    return train[np.random.RandomState(bit_generator).permutation(len(train))]
