"""Turns cells into stacks of networks, and trained networks into outcomes."""

import io
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import torch
from scipy import special

from ...data.dataset import Dataset
from ...errors import InputError
from ...files import checksum
from ...origin import origin_here
from ...outcome import Outcome, classified, regressed, training_sample
from ...protocols.cell import Split
from ..base import Batches, ModelError, Work, recorded_warnings
from .bfloat16 import InBfloat16
from .devices import device_name, resolve_device, seed_generators, training_context
from .engines import Engine, Trainee
from .kernels.choice import choose_kernel
from .loop import LoopTrainer
from .problem import Problem, Rows
from .recipe import Design
from .stacked import TorchTrainer, Trainer, choose_engine, halved_after, stack_limit, train_epochs

if TYPE_CHECKING:
    from .kernels.engine import Kernel

CHECKPOINT_SECONDS = 120.0
_PASSES_PER_CURVE = 50  # over the data, per epoch
_PREPARED_BYTES = 2**29  # per stack, where each model has its own copy of the features
_SIGNATURE_EPOCHS, _SIGNATURE_VALUES = 2, 16


class NetworkRun:
    def __init__(self, design: Design, device: str, data: Dataset, work: Work) -> None:
        self.design, self.recipe, self.data, self.work = design, design.recipe, data, work
        self.device = resolve_device(device)
        self.engine: type[Engine] | None = None  # with no kernel either, the loop trains
        self.kernel: Kernel | None = None
        self.limit = 0
        self.facts: dict[str, float] = {}

    @cached_property
    def problem(self) -> Problem:
        return Problem(self.design, self.data, self.device)

    def signature(self) -> dict[str, float]:
        """Some outputs after a few steps on fixed rows. They show a change that the code hides.

        A whole training would not do, as it turns the last digit of a sum into another model.
        """
        with training_context(self.device, 1), recorded_warnings(), _blaming("on a first batch"):
            problem, rows = self.problem, self.problem.trial_rows
            recipe = replace(self.recipe, epochs=min(self.recipe.epochs, _SIGNATURE_EPOCHS))
            trainee = problem.trainee(rows, np.arange(len(problem.trial)), 0)
            train_epochs(
                LoopTrainer(trainee, problem.loss(trainee, rows), recipe), [trainee], recipe
            )
            values = problem.predict(trainee.module, rows, trainee.train[:_SIGNATURE_VALUES])
        shown = values.reshape(len(values), -1)[:, 0] - (
            0 if self.data.classes else self.data.y.mean()
        )
        return {f"signature {index}": value for index, value in enumerate(shown.tolist())}

    def outcomes(self, splits: Sequence[Split], signature: dict[str, float]) -> Batches:
        """A checkpoint is taken up only if it has the `signature`, where one is given."""
        self.facts = signature
        ordered = sorted(splits, key=lambda split: split.cell.n)
        for _, group in groupby(ordered, key=lambda split: split.cell.n):
            waiting = list(group)
            while waiting:
                with (
                    training_context(self.device, self.work.n_jobs),
                    recorded_warnings() as said,
                    _blaming(f"in the cell ({waiting[0].cell})"),
                ):
                    finished = self._next_stack(waiting)
                for _, outcome in finished:
                    outcome.warnings = said
                yield finished
                for split, _ in finished:
                    self.work.checkpoints.discard(self._checkpoint_name(split))
                waiting = waiting[len(finished) :]

    def _next_stack(self, waiting: list[Split]) -> list[tuple[Split, Outcome]]:
        """Train the first few waiting cells, or none if memory ran out and the limit fell."""
        self.limit = self.limit or self._choose_engine(waiting[0])
        size = math.ceil(len(waiting) / math.ceil(len(waiting) / self.limit))  # even stacks
        try:
            return self._train(waiting[:size])
        except Exception as error:
            self.limit = halved_after(error, size)
            return []

    def _choose_engine(self, split: Split) -> int:
        """And say how many models it takes at once."""
        rows, [(train, _)] = self.problem.rows_of([split])
        if not self.problem.is_plain or rows.x is None:
            return 1
        module, x, y = self.problem.module, rows.x, rows.y
        batch = torch.tensor(train[: self.recipe.batch_size], device=self.device)
        self.engine = choose_engine(module, x[batch], y[batch])
        # By a usual curve and not by these cells, so that a resumed run keeps its engine.
        steps = _PASSES_PER_CURVE * self.recipe.epochs * len(self.data) // self.recipe.batch_size
        self.kernel = choose_kernel(module, x, y, len(batch), steps)
        limit = (
            torch.get_num_threads() if self.kernel else stack_limit(self.engine, module, x[batch])
        )
        if self.design.prepare is None:
            return limit
        return max(1, min(limit, _PREPARED_BYTES // (x[0].nbytes * len(self.data))))

    def _train(self, splits: Sequence[Split]) -> list[tuple[Split, Outcome]]:
        started = time.perf_counter()
        rows, places = self.problem.rows_of(splits)
        trainees, names = [], {}
        for split, (train, _) in zip(splits, places, strict=True):
            trainees.append(trainee := self.problem.trainee(rows, train, split.model_seed))
            names[trainee] = self._checkpoint_name(split)
            self._restore(trainee, names[trainee])
            self.work.advance(len(train) * trainee.epoch / self.recipe.epochs)
        earlier = [trainee.seconds for trainee in trainees]
        for epoch in sorted({trainee.epoch for trainee in trainees}, reverse=True):
            self._train_together({t: names[t] for t in trainees if t.epoch == epoch}, rows)
        outcomes = [
            self._score(split, trainee, rows, test, len(splits))
            for split, trainee, (_, test) in zip(splits, trainees, places, strict=True)
        ]
        for outcome, before in zip(outcomes, earlier, strict=True):
            outcome.seconds = before + (time.perf_counter() - started) / len(splits)
        return list(zip(splits, outcomes, strict=True))

    def _checkpoint_name(self, split: Split) -> str:
        """A model has a file of its own, so that any later stack can take it up."""
        variant = "".join(self.design.variant(len(split.train)))
        return checksum(split.train.tobytes() + f"{split.model_seed}{variant}".encode())

    def _restore(self, trainee: Trainee, name: str) -> None:
        if not (saved := self.work.checkpoints.latest(name)):
            return
        state = torch.load(io.BytesIO(saved[1]), map_location="cpu", weights_only=True)
        if self.facts and not has_signature(state.get("facts", {}), self.facts):
            return
        trainee.module.load_state_dict(state["module"])
        for key, velocity in trainee.velocity.items():
            velocity.copy_(state["velocity"][key])
        if trainee.optimiser:
            trainee.optimiser.load_state_dict(state["optimiser"])
        trainee.epoch, trainee.seconds = saved[0], state["seconds"]

    def _save(self, trainee: Trainee, name: str) -> None:
        state = {
            "module": trainee.module.state_dict(),
            "velocity": trainee.velocity,
            "optimiser": trainee.optimiser.state_dict() if trainee.optimiser else None,
            "seconds": trainee.seconds,
            "facts": self.facts,
        }
        torch.save(state, buffer := io.BytesIO())
        self.work.checkpoints.save(name, trainee.epoch, buffer.getvalue())

    def _train_together(self, names: dict[Trainee, str], rows: Rows) -> None:
        trainees, saved_at = list(names), time.monotonic()

        def after_epoch(trainer: Trainer) -> None:
            nonlocal saved_at
            elapsed = time.monotonic() - saved_at
            if elapsed >= CHECKPOINT_SECONDS:
                trainer.write_back()
                for trainee in trainees:
                    trainee.seconds += elapsed / len(trainees)
                    self._save(trainee, names[trainee])
                saved_at = time.monotonic()
            self.work.advance(sum(len(t.train) for t in trainees) / self.recipe.epochs)

        train_epochs(self._trainer(trainees, rows), trainees, self.recipe, after_epoch)

    def _trainer(self, trainees: list[Trainee], rows: Rows) -> Trainer:
        if self.kernel and rows.x is not None:
            self.kernel = self.kernel.on(rows.x, rows.y)  # prepared features are new for each stack
            return self.kernel.trainer(trainees, self.recipe)
        if self.engine and rows.x is not None:
            return TorchTrainer(self.engine, trainees, rows.x, rows.y, self.recipe)
        (trainee,) = trainees
        return LoopTrainer(trainee, self.problem.loss(trainee, rows), self.recipe)

    def _score(
        self, split: Split, trainee: Trainee, rows: Rows, test: np.ndarray, stack: int
    ) -> Outcome:
        def scored(places: np.ndarray, in_data: np.ndarray) -> Outcome:
            said, y = self.problem.predict(trainee.module, rows, places), self.data.y[in_data]
            if self.data.classes:
                return classified(in_data, said, y, ranks=self.data.ranks)
            return regressed(in_data, said, y)

        seed_generators(trainee.seed, self.device)  # a Dataset may draw as it is read
        outcome, sample = scored(test, split.test), training_sample(len(split.train))
        if outcome.status == "ok":
            outcome.training = scored(trainee.train[sample], split.train[sample])
            if _is_at_chance(outcome, self.data):
                outcome.status = "chance"
                outcome.detail = "training ended at chance on its own rows"
        outcome.weights = sum(p.numel() for p in trainee.trainable().values())
        outcome.facts = self.facts
        precision = str(self.problem.dtype).removeprefix("torch.")
        precision = InBfloat16.precision if isinstance(trainee.module, InBfloat16) else precision
        outcome.origin = origin_here(self._engine_name(stack), precision, device_name(self.device))
        return outcome

    def _engine_name(self, stack: int) -> str:
        """With all that decides how its sums round. A kernel trains each model by itself."""
        if self.kernel:
            return self.kernel.function.__name__
        parts = [self.engine.__name__ if self.engine else "loop"]
        if stack > 1:
            parts.append(f"a stack of {stack}")
        if self.device.type == "cpu" and torch.get_num_threads() > 1:
            parts.append(f"{torch.get_num_threads()} threads")
        return ", ".join(parts)


def has_signature(facts: dict[str, float], signature: dict[str, float]) -> bool:
    own = np.array(list(signature.values()))
    stored = np.array([facts.get(name, np.inf) for name in signature])
    scale = np.abs(own[np.isfinite(own)]).max(initial=0)
    return np.allclose(stored, own, rtol=0, atol=1e-4 * scale, equal_nan=True)


def _is_at_chance(outcome: Outcome, data: Dataset) -> bool:
    """Whether it does no better on its own training rows than a constant would."""
    own = outcome.training
    y = data.y[own.rows]
    weights = None if data.training_weights is None else data.training_weights[own.rows] + 1e-300
    if not len(y):
        return True
    if not data.classes:
        spread = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
        return bool(np.average(own.score**2, weights=weights) >= 0.99 * spread)
    shares = (counts := np.bincount(y, weights)) / counts.sum()
    as_constant = np.average(own.right, weights=weights) <= shares.max() + 0.02
    loss = -np.average(own.score, weights=weights)
    return bool(as_constant and loss >= 0.99 * special.entr(shares).sum())


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise ModelError(f"The network failed {place}: {type(error).__name__}: {error}") from error
