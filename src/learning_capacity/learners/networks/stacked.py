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
_MAX_STREAMS = 16  # the gain levels off by then
# Generous counts of the copies that exist at once: in the module, the engine and the backward pass.
_COPIES_OF_WEIGHTS = 10
_COPIES_OF_ACTIVATIONS = 3
_CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)


def choose_engine(module: nn.Module, x: Tensor, y: Tensor) -> type[Engine] | None:
    """Return the fastest engine for this module on batches like (x, y), or None for the loop."""
    if is_dense(module, x):
        return DenseEngine
    layers = list(module.modules())
    if x.device.type == "cpu" and any(isinstance(layer, _CONVOLUTIONS) for layer in layers):
        return None
    has_dropout = any("Dropout" in type(layer).__name__ for layer in layers)
    if not has_dropout and ImageEngine.suits(module, x):
        return ImageEngine
    try:  # a trial step on a stack of two
        pair = [Trainee(copy.deepcopy(module), np.empty(0), seed=0) for _ in range(2)]
        VmapEngine(pair, Recipe()).step(torch.stack([x, x]), torch.stack([y, y]), rate=0.0)
    except Exception:  # dropout, control flow on values, or an operation with no batching rule
        return None
    return VmapEngine


def stack_limit(engine: type[Engine] | None, module: nn.Module, x: Tensor) -> int:
    """Return how many models to stack, from the memory that one needs for the batch `x`."""
    if engine is None:
        return 1
    activation_bytes = _activation_bytes(module, x)
    weight_bytes = sum(weights.nbytes for weights in module.parameters())
    bytes_per_model = _COPIES_OF_WEIGHTS * weight_bytes + _COPIES_OF_ACTIVATIONS * activation_bytes
    limit = min(free_bytes(x.device) // 2 // bytes_per_model, _MAX_STACK[x.device.type])
    if x.device.type == "cpu":
        working_set = 3 * weight_bytes + x.nbytes  # weights, gradients, velocity and the batch
        limit_by_cache = max(_CPU_STACK_BYTES // working_set, 2 * torch.get_num_threads())
        limit = min(limit, limit_by_cache)
    if engine is ImageEngine:
        limit = min(limit, _MAX_STREAMS)
    return max(limit, 1)


def _activation_bytes(module: nn.Module, x: Tensor) -> int:
    """Return the size of the batch and of all that a forward pass saves for the backward pass."""
    sizes = [x.nbytes]

    def count(tensor: Tensor) -> None:  # it keeps nothing, as an output would hold its graph alive
        if not isinstance(tensor, nn.Parameter):
            sizes.append(tensor.nbytes)

    with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
        copy.deepcopy(module).train()(x)
    return sum(sizes)


class Trainer(Protocol):
    """Runs the epochs of some models: a `TorchTrainer`, a `LoopTrainer` or a compiled one."""

    def epoch(self, number: int, order: np.ndarray, rates: np.ndarray) -> None:
        """Train one epoch. `order` has each model's shuffled rows, and `rates` each step's rate."""

    def write_back(self) -> None:
        """Bring the trainees' modules and velocities up to date."""


def train_epochs(
    trainer: Trainer,
    trainees: Sequence[Trainee],
    recipe: Recipe,
    after_epoch: Callable[[Trainer], None] = lambda trainer: None,
) -> None:
    """Train to the last epoch. The models must have equally many rows, and be at the same epoch."""
    step_scales = recipe.step_scales(len(trainees[0].train))
    steps_per_epoch = len(step_scales)
    total_steps = recipe.epochs * steps_per_epoch
    for epoch in range(trainees[0].epoch, recipe.epochs):
        order = np.stack([epoch_order(trainee.train, trainee.seed, epoch) for trainee in trainees])
        steps = range(epoch * steps_per_epoch, (epoch + 1) * steps_per_epoch)
        rates = step_scales * np.array([recipe.rate(step, total_steps) for step in steps])
        trainer.epoch(epoch, order, rates)
        for trainee in trainees:
            trainee.epoch = epoch + 1
        after_epoch(trainer)
    trainer.write_back()


class TorchTrainer:
    """Feeds an engine its batches. On a GPU, fetching a batch and the step are one CUDA graph."""

    def __init__(
        self,
        engine: type[Engine],
        trainees: Sequence[Trainee],
        x: Tensor,
        y: Tensor,
        recipe: Recipe,
    ) -> None:
        self.engine = engine(trainees, recipe)
        self.x = x
        self.batches = recipe.batches(len(trainees[0].train))
        self.step = Graphed(partial(_step, self.engine, x, y), self.engine.state, x.device.type)
        self.dtype = next(iter(trainees[0].velocity.values())).dtype

    def epoch(self, number: int, order: np.ndarray, rates: np.ndarray) -> None:
        step_rates: Any = rates.tolist()
        if self.step.record or not self.x.is_cpu:  # a graph would freeze a plain number
            step_rates = self._on_device(torch.from_numpy(rates).to(self.dtype))
        rows = self._on_device(torch.from_numpy(order))
        for batch, rate in zip(self.batches, step_rates, strict=True):
            self.step(rows[:, batch], rate)

    def _on_device(self, tensor: Tensor) -> Tensor:
        """Copy to the device without waiting for it."""
        if self.x.is_cuda:
            tensor = tensor.pin_memory()
        return tensor.to(self.x.device, non_blocking=True)

    def write_back(self) -> None:
        self.engine.write_back()


def _step(engine: Engine, x: Tensor, y: Tensor, rows: Tensor, rate: Rate) -> None:
    """Take one step, in which model i trains on `rows[i]`."""
    batches = x.index_select(0, rows.flatten()).unflatten(0, rows.shape)
    engine.step(batches, y[rows], rate)


def train_stack(
    engine: type[Engine] | None, trainees: Sequence[Trainee], x: Tensor, y: Tensor, recipe: Recipe
) -> None:
    """Train the models to the end: together, or in turn if there is no engine."""
    if engine is None:
        for trainee in trainees:
            loss = plain_loss(trainee.module, x, y)
            train_epochs(LoopTrainer(trainee, loss, recipe), [trainee], recipe)
    else:
        train_epochs(TorchTrainer(engine, trainees, x, y, recipe), trainees, recipe)


def halved_after(error: Exception, size: int) -> int:
    """Return the stack size to try after running out of memory. Any other error is raised again."""
    if not is_out_of_memory(error) or size == 1:
        raise error
    torch.cuda.empty_cache()
    return size // 2
