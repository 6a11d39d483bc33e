"""Trains cells as stacks of networks, and scores the trained networks.

A stack is a group of models with equally many training rows, which advance together.

A *cell* is one model to train, with its training rows, its held-out rows and its seed.
"""

import math
import time
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import torch

from ...data.dataset import Dataset
from ...origin import Origin, origin_here
from ...outcome import Outcome, Predictions, training_sample
from ...protocols.cell import Split
from ..base import Batches, Work, recorded_warnings
from .bfloat16 import InBfloat16
from .checkpoints import checkpoint_name, restore_checkpoint, save_checkpoint
from .devices import device_name, resolve_device, seed_generators, training_context
from .engines import Engine, Trainee
from .kernels.choice import choose_kernel
from .loop import LoopTrainer
from .modules import blaming_the_network
from .problem import Problem, Rows
from .recipe import Design
from .stacked import TorchTrainer, Trainer, choose_engine, halved_after, stack_limit, train_epochs

if TYPE_CHECKING:
    from .kernels.engine import Kernel

CHECKPOINT_SECONDS = 120.0
# In each epoch, the cells of a typical learning curve together see the data so many times.
_PASSES_PER_CURVE = 50
# The memory for a stack in which each model has its own copy of the preprocessed features.
_PREPARED_BYTES = 2**29


class NetworkRun:
    """One call to train some cells. Without a `kernel` or an `engine`, a plain loop trains."""

    def __init__(self, design: Design, device: str, data: Dataset, work: Work) -> None:
        self.design = design
        self.recipe = design.recipe
        self.data = data
        self.work = work
        self.device = resolve_device(device)
        self.engine: type[Engine] | None = None
        self.kernel: Kernel | None = None
        self.max_stack: int | None = None  # chosen with the engine, for the first cell
        self.signature: dict[str, float] = {}

    @cached_property
    def problem(self) -> Problem:
        return Problem(self.design, self.data, self.device)

    def outcomes(self, splits: Sequence[Split], signature: dict[str, float]) -> Batches:
        """Train the cells from the smallest up, and yield each stack's outcomes.

        The `signature` identifies the network, and is stored with its checkpoints and outcomes.
        """
        self.signature = signature
        smallest_first = sorted(splits, key=lambda split: split.cell.n)
        for _, same_size in groupby(smallest_first, key=lambda split: split.cell.n):
            waiting = list(same_size)
            while waiting:
                with (
                    training_context(self.device, self.work.n_jobs),
                    recorded_warnings() as messages,
                    blaming_the_network(f"in the cell ({waiting[0].cell})"),
                ):
                    finished = self._train_next_stack(waiting)
                for _, outcome in finished:
                    outcome.warnings = messages
                yield finished
                for split, _ in finished:
                    self.work.checkpoints.discard(checkpoint_name(self.design, split))
                waiting = waiting[len(finished) :]

    def _train_next_stack(self, waiting: list[Split]) -> list[tuple[Split, Outcome]]:
        """Train the first few waiting cells. If memory runs out, halve the stack and train none."""
        if self.max_stack is None:
            self.max_stack = self._choose_engine(waiting[0])
        stack_count = math.ceil(len(waiting) / self.max_stack)
        size = math.ceil(len(waiting) / stack_count)  # even stacks, with no small last one
        try:
            return self._train_stack(waiting[:size])
        except Exception as error:
            self.max_stack = halved_after(error, size)
            return []

    def _choose_engine(self, split: Split) -> int:
        """Set the engine and the kernel, and return how many models to train at once."""
        rows, positions = self.problem.rows_of([split])
        if not self.problem.is_plain or rows.x is None:
            return 1
        module = self.problem.module
        train, _ = positions[0]
        batch = torch.tensor(train[: self.recipe.batch_size], device=self.device)
        self.engine = choose_engine(module, rows.x[batch], rows.y[batch])
        # Counted for a typical curve and not for these cells, so a resumed run keeps its engine.
        steps = _PASSES_PER_CURVE * self.recipe.epochs * len(self.data) // self.recipe.batch_size
        self.kernel = choose_kernel(module, rows.x, rows.y, len(batch), steps)
        if self.kernel:
            limit = torch.get_num_threads()
        else:
            limit = stack_limit(self.engine, module, rows.x[batch])
        if self.design.prepare is None:
            return limit
        bytes_per_model = rows.x[0].nbytes * len(self.data)
        return max(1, min(limit, _PREPARED_BYTES // bytes_per_model))

    def _train_stack(self, splits: Sequence[Split]) -> list[tuple[Split, Outcome]]:
        """Train a model for each split, from its checkpoint if it has one, and score it."""
        started = time.perf_counter()
        rows, positions = self.problem.rows_of(splits)
        checkpoint_names: dict[Trainee, str] = {}
        for split, (train, _) in zip(splits, positions, strict=True):
            trainee = self.problem.trainee(rows, train, split.model_seed)
            name = checkpoint_name(self.design, split)
            restore_checkpoint(self.work.checkpoints, name, trainee, self.signature)
            checkpoint_names[trainee] = name
            self.work.advance(len(train) * trainee.epoch / self.recipe.epochs)
        trainees = list(checkpoint_names)
        earlier_seconds = [trainee.seconds for trainee in trainees]

        # Checkpoints may be from different epochs, and only models at one epoch can be stacked.
        for epoch in sorted({trainee.epoch for trainee in trainees}, reverse=True):
            at_this_epoch = [trainee for trainee in trainees if trainee.epoch == epoch]
            self._train_together(at_this_epoch, rows, checkpoint_names)

        outcomes = []
        for split, trainee, (_, test) in zip(splits, trainees, positions, strict=True):
            outcome = self._score(split, trainee, rows, test)
            outcome.origin = self._origin(trainee, stack_size=len(splits))
            outcomes.append(outcome)
        seconds_each = (time.perf_counter() - started) / len(splits)
        for outcome, earlier in zip(outcomes, earlier_seconds, strict=True):
            outcome.seconds = earlier + seconds_each
        return list(zip(splits, outcomes, strict=True))

    def _train_together(
        self, trainees: list[Trainee], rows: Rows, checkpoint_names: dict[Trainee, str]
    ) -> None:
        """Train to the last epoch, reporting progress and saving checkpoints on the way."""
        saved_at = time.monotonic()

        def after_epoch(trainer: Trainer) -> None:
            nonlocal saved_at
            elapsed = time.monotonic() - saved_at
            if elapsed >= CHECKPOINT_SECONDS:
                trainer.write_back()
                for trainee in trainees:
                    trainee.seconds += elapsed / len(trainees)
                    name = checkpoint_names[trainee]
                    save_checkpoint(self.work.checkpoints, name, trainee, self.signature)
                saved_at = time.monotonic()
            self.work.advance(sum(len(trainee.train) for trainee in trainees) / self.recipe.epochs)

        train_epochs(self._trainer(trainees, rows), trainees, self.recipe, after_epoch)

    def _trainer(self, trainees: list[Trainee], rows: Rows) -> Trainer:
        if self.kernel and rows.x is not None:
            self.kernel = self.kernel.on(rows.x, rows.y)  # prepared features are new for each stack
            return self.kernel.trainer(trainees, self.recipe)
        if self.engine and rows.x is not None:
            return TorchTrainer(self.engine, trainees, rows.x, rows.y, self.recipe)
        (trainee,) = trainees
        return LoopTrainer(trainee, self.problem.loss(trainee, rows), self.recipe)

    def _score(self, split: Split, trainee: Trainee, rows: Rows, test: np.ndarray) -> Outcome:
        """Score a model on its held-out positions `test`, and on a sample of its training rows."""

        def outcome_on(positions: np.ndarray, data_rows: np.ndarray) -> Outcome:
            predictions = self.problem.predict(trainee.module, rows, positions)
            return self.data.task.outcome(data_rows, predictions, self.data.y[data_rows])

        seed_generators(trainee.seed, self.device)  # a torch Dataset may draw as it is read
        outcome = outcome_on(test, split.test)
        if outcome.status == "ok":
            sample = training_sample(len(split.train))
            outcome.training = outcome_on(trainee.train[sample], split.train[sample])
            if self._is_at_chance(outcome.training):
                outcome.status = "chance"
                outcome.detail = "training ended at chance on its own rows"
        outcome.weights = sum(weights.numel() for weights in trainee.trainable().values())
        outcome.facts = self.signature
        return outcome

    def _is_at_chance(self, training: Predictions) -> bool:
        """Whether a model does no better on its own training rows than a constant would."""
        if len(training.rows) == 0:  # its predictions for them were not finite
            return True
        weights = self.data.training_weights
        if weights is not None:
            weights = weights[training.rows] + 1e-300  # the sample's weights may all be 0
        return self.data.task.is_at_chance(training, self.data.y[training.rows], weights)

    def _origin(self, trainee: Trainee, stack_size: int) -> Origin:
        """Return the record of what trained the model."""
        if isinstance(trainee.module, InBfloat16):
            precision = InBfloat16.precision
        else:
            precision = str(self.problem.dtype).removeprefix("torch.")
        return origin_here(self._engine_name(stack_size), precision, device_name(self.device))

    def _engine_name(self, stack_size: int) -> str:
        """Name the engine, with all else that decides how its sums are rounded."""
        if self.kernel:  # it trains each model by itself, on one thread
            return self.kernel.function.__name__
        parts = [self.engine.__name__ if self.engine else "loop"]
        if stack_size > 1:
            parts.append(f"a stack of {stack_size}")
        if self.device.type == "cpu" and torch.get_num_threads() > 1:
            parts.append(f"{torch.get_num_threads()} threads")
        return ", ".join(parts)
