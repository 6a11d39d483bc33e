"""Turns cells into stacks of networks, and trained networks into outcomes."""

import copy
import io
import math
import time
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from ...data.dataset import Dataset
from ...errors import InputError
from ...files import checksum
from ...protocols.base import Split
from ...store.outcome import Outcome, classified, regressed
from ..base import Batches, ModelError, Work, recorded_warnings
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
    def __init__(self, learner: "NetworkLearner", data: Dataset, work: Work) -> None:
        self.learner, self.recipe, self.data, self.work = learner, learner.recipe, data, work
        self.device = resolve_device(learner.device)
        self.y = data.ranks[data.y] if data.classes else data.y  # outputs follow the sorted labels
        self.engine: type[Engine] | None = None
        self.kernel: Kernel | None = None
        self.limit, self.steps = 1, 0
        self.shared: tuple[Tensor, Tensor] | None = None

    def outcomes(self, splits: Sequence[Split]) -> Batches:
        sizes = [self.work.planned_rows] if self.work.planned_rows else [s.cell.n for s in splits]
        self.steps = self.recipe.epochs * sum(math.ceil(n / self.recipe.batch_size) for n in sizes)
        ordered = sorted(splits, key=lambda split: split.cell.n)
        for _, group in groupby(ordered, key=lambda split: split.cell.n):
            waiting = list(group)
            while waiting:
                with training_context(self.device, self.work.n_jobs), recorded_warnings() as said:
                    finished = self._next_stack(waiting)
                for _, outcome in finished:
                    outcome.warnings = said
                yield finished
                for split, _ in finished:
                    self.work.checkpoints.discard(_checkpoint_name(split))
                waiting = waiting[len(finished) :]

    def _next_stack(self, waiting: list[Split]) -> list[tuple[Split, Outcome]]:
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
                raise ModelError.of("The network", waiting[0].cell, error) from error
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
        self.kernel = choose_kernel(module, x, y, len(rows), self.steps)
        threads = torch.get_num_threads()
        self.limit = threads if self.kernel else stack_limit(self.engine, module, x[batch])
        if self.learner.prepare is not None:
            self.limit = max(1, min(self.limit, _PREPARED_BYTES // (x[0].nbytes * len(self.data))))

    def _tensors(self, splits: Sequence[Split]) -> tuple[Tensor, Tensor, list[tuple[Any, Any]]]:
        """Features and targets on the device, and where each cell's rows lie in them."""
        if self.learner.prepare is None:
            self.shared = self.shared or self._to_device(self.data.x, self.y)
            return *self.shared, [(split.train, split.test) for split in splits]
        features, targets, places, start = [], [], [], 0
        for split in splits:
            prepare, y = self._preparation(split.model_seed), self.y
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
            self.width: int = prepare.fit_transform(self.data.x, self.y).shape[1]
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

    def _train(self, splits: Sequence[Split]) -> list[tuple[Split, Outcome]]:
        started = time.perf_counter()
        x, y, places = self._tensors(splits)
        trainees, names = [], {}
        for split, (train, _) in zip(splits, places, strict=True):
            module = fresh_module(self.learner.factory, split.model_seed, self.device).to(
                self.device
            )
            if any(map(nn.parameter.is_lazy, module.parameters())):
                predict(module, x, train[:2])
                module.train()
            trainees.append(trainee := Trainee(module, train, split.model_seed))
            names[trainee] = _checkpoint_name(split)
            self._restore(trainee, names[trainee])
            self.work.advance(len(train) * trainee.epoch / self.recipe.epochs)
        earlier = [trainee.seconds for trainee in trainees]
        for epoch in sorted({trainee.epoch for trainee in trainees}, reverse=True):
            self._train_together({t: names[t] for t in trainees if t.epoch == epoch}, x, y)
        outcomes = [
            self._score(split, trainee, x, y, test)
            for split, trainee, (_, test) in zip(splits, trainees, places, strict=True)
        ]
        for outcome, before in zip(outcomes, earlier, strict=True):
            outcome.seconds = before + (time.perf_counter() - started) / len(splits)
        return list(zip(splits, outcomes, strict=True))

    def _restore(self, trainee: Trainee, name: str) -> None:
        if saved := self.work.checkpoints.latest(name):
            state = torch.load(io.BytesIO(saved[1]), map_location="cpu", weights_only=True)
            trainee.module.load_state_dict(state["module"])
            for key, velocity in trainee.velocity.items():
                velocity.copy_(state["velocity"][key])
            trainee.epoch, trainee.seconds = saved[0], state["seconds"]

    def _save(self, trainee: Trainee, name: str) -> None:
        state = {"module": trainee.module.state_dict(), "velocity": trainee.velocity}
        torch.save(state | {"seconds": trainee.seconds}, buffer := io.BytesIO())
        self.work.checkpoints.save(name, trainee.epoch, buffer.getvalue())

    def _train_together(self, names: dict[Trainee, str], x: Tensor, y: Tensor) -> None:
        trainees, saved_at = list(names), time.monotonic()

        def after_epoch(trainer: Trainer) -> None:
            nonlocal saved_at
            elapsed = time.monotonic() - saved_at
            if elapsed >= self.learner.checkpoint_seconds:
                trainer.write_back()
                for trainee in trainees:
                    trainee.seconds += elapsed / len(trainees)
                    self._save(trainee, names[trainee])
                saved_at = time.monotonic()
            self.work.advance(sum(len(t.train) for t in trainees) / self.recipe.epochs)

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
            outcome = classified(
                split.test, output.log_softmax(1).numpy()[:, self.data.ranks], truth
            )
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


def _checkpoint_name(split: Split) -> str:
    """A model has a file of its own, so that any later stack can take it up."""
    return checksum(split.train.tobytes() + str(split.model_seed).encode())


def _dense(features: Any) -> np.ndarray:
    return features.toarray() if hasattr(features, "toarray") else np.asarray(features)
