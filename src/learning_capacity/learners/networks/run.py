"""Turns cells into stacks of networks, and trained networks into outcomes."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from ...data.dataset import Dataset
from ...errors import InputError
from ...protocols import Split
from ...store import Outcome
from ..base import Batches, classified, regressed
from .checkpoints import Checkpoints
from .devices import device_name, resolve_device, training_context
from .engines import Engine, Trainee
from .kernels.choice import choose_kernel
from .modules import check_output, fresh_module, predict
from .stacked import TorchTrainer, Trainer, choose_engine, halved_after, stack_limit, train_epochs

if TYPE_CHECKING:
    from .kernels.engine import Kernel
    from .learner import NetworkLearner

_ROWS_TO_JUDGE_THE_FIT = 256
_PREPARED_BYTES = 2**29  # per stack, where each model has its own copy of the features


class NetworkRun:
    def __init__(
        self,
        learner: "NetworkLearner",
        data: Dataset,
        checkpoints: Path | None,
        advance: Callable[[float], None],
    ) -> None:
        self.learner, self.recipe, self.data, self.advance = learner, learner.recipe, data, advance
        self.device = resolve_device(learner.device)
        self.checkpoints = Checkpoints(checkpoints)
        self.engine: type[Engine] | None = None
        self.kernel: Kernel | None = None
        self.limit, self.steps = 1, 0
        self.shared: tuple[Tensor, Tensor] | None = None

    def outcomes(self, splits: Sequence[Split], threads: int | None) -> Batches:
        self.steps = self.recipe.epochs * sum(len(self.recipe.batches(s.cell.n)) for s in splits)
        ordered = sorted(splits, key=lambda split: split.cell.n)
        for _, group in groupby(ordered, key=lambda split: split.cell.n):
            waiting = list(group)
            while waiting:
                with training_context(self.device, threads):
                    finished = self._next_stack(waiting)
                yield [(split, outcome) for split, _, outcome in finished]
                for _, trainee, _ in finished:
                    self.checkpoints.discard(trainee)
                waiting = waiting[len(finished) :]

    def _next_stack(self, waiting: list[Split]) -> list[tuple[Split, Trainee, Outcome]]:
        """Train the first few waiting cells, or none if memory ran out and the limit fell."""
        size = 1
        try:
            if self.engine is None:
                self._set_up(waiting[0])
            size = math.ceil(len(waiting) / math.ceil(len(waiting) / self.limit))  # even stacks
            return self._train(waiting[:size])
        except InputError:
            raise
        except Exception as error:
            try:
                self.limit = halved_after(error, size)
            except Exception:
                raise InputError(
                    f"The model failed in the cell ({waiting[0].cell}): "
                    f"{type(error).__name__}: {error}"
                ) from error
            return []

    def _set_up(self, split: Split) -> None:
        module = fresh_module(self.learner.factory, split.model_seed, self.device)
        factory = self.learner.factory
        if not isinstance(factory, nn.Module) and factory() is factory():
            raise InputError("The factory returns the same module every time. Build a new one.")
        weights = [p for p in module.parameters() if p.requires_grad]
        if not weights:
            raise InputError("The module has no trainable weights.")
        self.dtype = weights[0].dtype
        x, y, [(train, _)] = self._tensors([split])
        rows = train[: self.recipe.batch_size]
        check_output(predict(module.to(self.device), x, rows), self.data.classes)
        batch = torch.tensor(rows, device=self.device)
        self.engine = choose_engine(module, x[batch], y[batch])
        self.kernel = choose_kernel(
            module, x, y, len(rows), self.learner.planned_steps or self.steps
        )
        threads = torch.get_num_threads()
        self.limit = threads if self.kernel else stack_limit(self.engine, module, x[batch])
        if self.learner.prepare is not None:
            self.limit = max(1, min(self.limit, _PREPARED_BYTES // (x[0].nbytes * len(self.data))))

    def _tensors(self, splits: Sequence[Split]) -> tuple[Tensor, Tensor, list[tuple[Any, Any]]]:
        """Features and targets on the device, and where each cell's rows lie in them."""
        if self.learner.prepare is None:
            self.shared = self.shared or self._to_device(self.data.x, self.data.y)
            return *self.shared, [(split.train, split.test) for split in splits]
        features, targets, places, start = [], [], [], 0
        for split in splits:
            prepare, y = self._preparation(split.model_seed), self.data.y
            features.append(prepare.fit_transform(self.data.features(split.train), y[split.train]))
            features.append(prepare.transform(self.data.features(split.test)))
            targets += [y[split.train], y[split.test]]
            rows = start + np.arange(len(split.train) + len(split.test))
            places.append((rows[: len(split.train)], rows[len(split.train) :]))
            start += len(rows)
        # Small training sets miss categories, so their one-hot codes are narrower.
        wide = self._prepared_width()
        padded = [np.pad(_dense(f), ((0, 0), (0, max(0, wide - f.shape[1])))) for f in features]
        return *self._to_device(np.concatenate(padded), np.concatenate(targets)), places

    def _preparation(self, seed: int) -> Any:
        prepare = copy.deepcopy(self.learner.prepare)
        seeded = (name for name in prepare.get_params() if name.endswith("random_state"))
        return prepare.set_params(**dict.fromkeys(seeded, seed))

    def _prepared_width(self) -> int:
        if not hasattr(self, "width"):
            prepare = self._preparation(0)
            self.width: int = prepare.fit_transform(self.data.x, self.data.y).shape[1]
        return self.width

    def _to_device(self, x: Any, y: np.ndarray) -> tuple[Tensor, Tensor]:
        if hasattr(x, "toarray"):
            raise InputError("A network needs dense features. Pass X.toarray() if it fits.")
        features = np.require(x, requirements=["C", "W"])
        try:
            features = features if features.dtype.kind in "fiub" else features.astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"A network needs numeric features ({error}). Encode them in a Pipeline that "
                "ends in the TorchLearner."
            ) from error
        if features.dtype.kind == "f" and not np.isfinite(features.sum(dtype=float)):
            raise InputError(
                "The features hold blanks or infinities. Impute them in a Pipeline that ends in "
                "the TorchLearner."
            )
        tokens = features.dtype.kind in "iu" and self._embeds()
        inputs = torch.from_numpy(features).to(self.device, torch.long if tokens else self.dtype)
        if self.data.classes:
            return inputs, torch.tensor(y, device=self.device)
        # One fixed change of units for all cells, so that the rate need not follow the target's.
        self.centre, self.spread = self.data.y.mean(), self.data.y.std() or 1.0
        return inputs, torch.tensor((y - self.centre) / self.spread).to(self.device, self.dtype)

    def _embeds(self) -> bool:
        layers = fresh_module(self.learner.factory, 0).modules()
        return any(isinstance(layer, nn.Embedding | nn.EmbeddingBag) for layer in layers)

    def _train(self, splits: Sequence[Split]) -> list[tuple[Split, Trainee, Outcome]]:
        started = time.perf_counter()
        x, y, places = self._tensors(splits)
        trainees = []
        for split, (train, _) in zip(splits, places, strict=True):
            module = fresh_module(self.learner.factory, split.model_seed, self.device).to(
                self.device
            )
            if any(map(nn.parameter.is_lazy, module.parameters())):
                predict(module, x, train[:2])
                module.train()
            trainees.append(Trainee(module, train, split.model_seed))
            self.checkpoints.restore(trainees[-1], split.train)
            self.advance(len(train) * trainees[-1].epoch / self.recipe.epochs)
        earlier = [trainee.seconds for trainee in trainees]
        for epoch in sorted({trainee.epoch for trainee in trainees}, reverse=True):
            self._train_together([t for t in trainees if t.epoch == epoch], x, y)
        outcomes = [
            self._score(split, trainee, x, y, test)
            for split, trainee, (_, test) in zip(splits, trainees, places, strict=True)
        ]
        for outcome, before in zip(outcomes, earlier, strict=True):
            outcome.seconds = before + (time.perf_counter() - started) / len(splits)
        return list(zip(splits, trainees, outcomes, strict=True))

    def _train_together(self, trainees: list[Trainee], x: Tensor, y: Tensor) -> None:
        saved_at = time.monotonic()

        def after_epoch(trainer: Trainer) -> None:
            nonlocal saved_at
            elapsed = time.monotonic() - saved_at
            if elapsed >= self.learner.checkpoint_seconds:
                trainer.write_back()
                for trainee in trainees:
                    trainee.seconds += elapsed / len(trainees)
                    self.checkpoints.save(trainee)
                saved_at = time.monotonic()
            self.advance(sum(len(trainee.train) for trainee in trainees) / self.recipe.epochs)

        train_epochs(self._trainer(trainees, x, y), trainees, self.recipe, after_epoch)

    def _trainer(self, trainees: list[Trainee], x: Tensor, y: Tensor) -> Trainer:
        if self.kernel is None:
            assert self.engine is not None
            return TorchTrainer(self.engine, trainees, x, y, self.recipe)
        self.kernel = self.kernel.on(x, y)  # prepared features are new for each stack
        return self.kernel.trainer(trainees, self.recipe)

    def _score(self, split: Split, trainee: Trainee, x: Tensor, y: Tensor, test: Any) -> Outcome:
        output, truth = predict(trainee.module, x, test), self.data.y[split.test]
        if self.data.classes:
            outcome = classified(split.test, output.log_softmax(1).numpy(), truth)
        else:
            outcome = regressed(split.test, output.numpy() * self.spread + self.centre, truth)
        if outcome.status == "ok" and self._at_chance(trainee, x, y):
            outcome.status = "chance"
            outcome.detail = "training ended at chance on its own rows"
        outcome.weights = sum(p.numel() for p in trainee.trainable().values())
        outcome.hardware = device_name(self.device)
        return outcome

    def _at_chance(self, trainee: Trainee, x: Tensor, y: Tensor) -> bool:
        rows = trainee.train[:_ROWS_TO_JUDGE_THE_FIT]
        output = predict(trainee.module, x, rows)
        truth = y[torch.tensor(rows, device=y.device)].cpu()
        if not self.data.classes:
            return bool(
                (output.flatten() - truth).square().mean() >= 0.99 * truth.var(correction=0)
            )
        shares = truth.bincount() / len(truth)
        as_constant = (output.argmax(1) == truth).double().mean() <= shares.max() + 0.02
        entropy = torch.special.entr(shares).sum()
        return bool(as_constant and nn.functional.cross_entropy(output, truth) >= 0.99 * entropy)


def _dense(features: Any) -> np.ndarray:
    return features.toarray() if hasattr(features, "toarray") else np.asarray(features)
