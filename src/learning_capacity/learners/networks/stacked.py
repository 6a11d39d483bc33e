"""The stacked trainer: many models of one architecture advance together, on any device.

Each model has its own rows, weights, batch order and statistics. Nothing is summed across models,
so one that diverges cannot touch the others, and no step reads a value back from the device.
"""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from .dense_engine import DenseEngine, is_dense
from .devices import free_bytes, is_out_of_memory
from .engines import Engine, ImageEngine, Rate, Trainee, VmapEngine
from .graphs import Graphed
from .loop import LoopTrainer, plain_loss
from .recipe import Recipe, epoch_order

# A CPU stack is fastest while its working set stays in the last-level cache.
_CPU_STACK_BYTES = 8 * 2**20
_MAX_STACK = {"cpu": 64, "cuda": 1024}
_CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)


def choose_engine(module: nn.Module, x: Tensor, y: Tensor) -> type[Engine] | None:
    """The fastest engine for this module on a batch like (x, y). None leaves it to the loop."""
    if is_dense(module, x):
        return DenseEngine
    if x.device.type == "cpu" and any(isinstance(m, _CONVOLUTIONS) for m in module.modules()):
        return None
    draws = any("Dropout" in type(layer).__name__ for layer in module.modules())
    if not draws and ImageEngine.suits(module, x):
        return ImageEngine
    try:
        pair = [Trainee(copy.deepcopy(module), np.empty(0), 0) for _ in range(2)]
        VmapEngine(pair, Recipe()).step(torch.stack([x, x]), torch.stack([y, y]), 0.0)
    except Exception:  # dropout, control flow on values, or an operation with no batching rule
        return None
    return VmapEngine


def stack_limit(engine: type[Engine] | None, module: nn.Module, x: Tensor) -> int:
    """How many models to stack, from what one of them needs for the batch `x`."""
    if engine in (None, ImageEngine):
        return 1
    kept = [x.nbytes]

    def count(tensor: Tensor) -> None:
        """It keeps nothing: a saved output would hold its own graph alive."""
        if not isinstance(tensor, nn.Parameter):
            kept.append(tensor.nbytes)

    with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
        copy.deepcopy(module).train()(x)
    weights = sum(p.nbytes for p in module.parameters())
    by_memory = free_bytes(x.device) // 2 // (10 * weights + 3 * sum(kept))
    limit = min(by_memory, _MAX_STACK[x.device.type])
    if x.device.type == "cpu":
        by_cache = _CPU_STACK_BYTES // (3 * weights + x.nbytes)
        limit = min(limit, max(by_cache, 2 * torch.get_num_threads()))
    return max(limit, 1)


class Trainer(Protocol):
    def epoch(self, number: int, order: np.ndarray, rates: np.ndarray) -> None:
        """One pass. `order` has each model's rows, and `rates` has each step's rate."""

    def write_back(self) -> None:
        """Bring the trainees' modules and velocities up to date."""


def train_epochs(
    trainer: Trainer,
    trainees: Sequence[Trainee],
    recipe: Recipe,
    after_epoch: Callable[[Trainer], None] = lambda trainer: None,
) -> None:
    """Train models that have equally many rows, and equally many epochs behind them."""
    count = len(recipe.batches(len(trainees[0].train)))
    for epoch in range(trainees[0].epoch, recipe.epochs):
        order = np.stack([epoch_order(t.train, t.seed, epoch) for t in trainees])
        steps = range(epoch * count, (epoch + 1) * count)
        trainer.epoch(
            epoch, order, np.array([recipe.rate(s, recipe.epochs * count) for s in steps])
        )
        for trainee in trainees:
            trainee.epoch = epoch + 1
        after_epoch(trainer)
    trainer.write_back()


class TorchTrainer:
    """Feeds an engine its batches. On a GPU, fetching a batch and the step are one graph."""

    def __init__(
        self,
        engine: type[Engine],
        trainees: Sequence[Trainee],
        x: Tensor,
        y: Tensor,
        recipe: Recipe,
    ) -> None:
        self.engine, self.x = engine(trainees, recipe), x
        self.batches = recipe.batches(len(trainees[0].train))
        self.step = Graphed(partial(_step, self.engine, x, y), self.engine.state, x.device.type)
        self.dtype = next(iter(trainees[0].velocity.values())).dtype

    def epoch(self, number: int, order: np.ndarray, rates: np.ndarray) -> None:
        each_rate: Any = rates.tolist()
        if self.step.record or not self.x.is_cpu:
            each_rate = self._on_device(torch.from_numpy(rates).to(self.dtype))
        rows = self._on_device(torch.from_numpy(order))
        for batch, rate in zip(self.batches, each_rate, strict=True):
            self.step(rows[:, batch], rate)

    def _on_device(self, tensor: Tensor) -> Tensor:
        return (tensor.pin_memory() if self.x.is_cuda else tensor).to(
            self.x.device, non_blocking=True
        )

    def write_back(self) -> None:
        self.engine.write_back()


def _step(engine: Engine, x: Tensor, y: Tensor, rows: Tensor, rate: Rate) -> None:
    engine.step(x.index_select(0, rows.flatten()).unflatten(0, rows.shape), y[rows], rate)


def train_stack(
    engine: type[Engine] | None, trainees: Sequence[Trainee], x: Tensor, y: Tensor, recipe: Recipe
) -> None:
    if engine is ImageEngine:
        for one in trainees:
            train_epochs(TorchTrainer(engine, [one], x, y, recipe), [one], recipe)
    elif engine is None:
        for one in trainees:
            train_epochs(LoopTrainer(one, plain_loss(one.module, x, y), recipe), [one], recipe)
    else:
        train_epochs(TorchTrainer(engine, trainees, x, y, recipe), trainees, recipe)


def halved_after(error: Exception, size: int) -> int:
    """The next stack size to try after an error, which is raised again unless memory ran out."""
    if not is_out_of_memory(error) or size == 1:
        raise error
    torch.cuda.empty_cache()
    return size // 2
