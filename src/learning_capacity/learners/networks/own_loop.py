"""The loop for what stacks and kernels cannot take: any optimiser, a torch Dataset, or weights."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import default_collate

from ...data.dataset import Dataset, is_torch_dataset
from ...errors import InputError
from ...protocols.base import Split
from ...store.outcome import Outcome, classified, regressed
from ..base import Batches, Work
from ..one_by_one import OneByOne, Task
from .devices import device_name, resolve_device, training_context
from .modules import check_output, fresh_module
from .recipe import epoch_order, epoch_seed

if TYPE_CHECKING:
    from .learner import NetworkLearner


class OwnLoop(OneByOne):
    """One network at a time, with the batches and the schedule of every other engine."""

    name = "The network"

    def __init__(self, network: "NetworkLearner") -> None:
        self.network, self.recipe = network, network.recipe
        self.device = resolve_device(network.device)

    def identity(self, data: Dataset) -> Any:
        return self.network.identity(data)

    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        if self.network.prepare is not None:
            self.width = self._preparation(0).fit_transform(data.x, data.y).shape[1]
        self.centre, self.spread = data.y.mean(), data.y.std() or 1.0
        with training_context(self.device, work.n_jobs):  # torch spreads one model over the cores
            for batch in super().train(data, splits, replace(work, n_jobs=1)):
                for _, outcome in batch:
                    outcome.hardware = device_name(self.device)
                yield batch

    def outcome(self, task: Task) -> Outcome:
        train, test, seed = task.train, task.test, task.split.model_seed
        x, x_test = self._features(task)
        module = fresh_module(self.network.factory, seed, self.device).to(self.device)
        check_output(self._predict(module, x, min(len(train), 2)), train.classes)
        self._fit(module, x, train, seed)
        output = self._predict(module, x_test, len(test))
        if test.classes:
            log_p = output.log_softmax(1).numpy()[:, test.ranks]
            outcome = classified(task.split.test, log_p, test.y, 0, test.ranks)
        else:
            outcome = regressed(task.split.test, output.numpy() * self.spread + self.centre, test.y)
        outcome.weights = sum(p.numel() for p in module.parameters() if p.requires_grad)
        return outcome

    def _fit(self, module: nn.Module, x: Any, train: Dataset, seed: int) -> None:
        recipe, optimiser = self.recipe, self._optimiser(module.train())
        peaks = [group["lr"] for group in optimiser.param_groups]
        y = train.ranks[train.y] if train.classes else (train.y - self.centre) / self.spread
        weights = np.ones(len(y)) if train.weights is None else train.weights
        targets, shares = (
            torch.tensor(a, device=self.device) for a in (y, weights / (weights.mean() or 1))
        )
        batches = recipe.batches(len(y))
        for epoch in range(recipe.epochs):
            torch.manual_seed(epoch_seed(seed, epoch))
            order = epoch_order(np.arange(len(y)), seed, epoch)
            for step, batch in enumerate(batches, start=epoch * len(batches)):
                for group, peak in zip(optimiser.param_groups, peaks, strict=True):
                    group["lr"] = peak * recipe.rate(step, recipe.epochs * len(batches)) / recipe.lr
                inputs, rows = self._batch(module, x, order[batch]), order[batch]

                def loss(inputs: Any = inputs, rows: Any = rows) -> Tensor:  # L-BFGS calls it often
                    optimiser.zero_grad()
                    (
                        mean := (_losses(module(inputs), targets[rows]) * shares[rows]).mean()
                    ).backward()
                    return mean

                optimiser.step(loss)

    def _optimiser(self, module: nn.Module) -> Any:
        parameters, recipe = [p for p in module.parameters() if p.requires_grad], self.recipe
        if self.network.optimizer is None:
            options = {"weight_decay": recipe.weight_decay, "nesterov": recipe.momentum > 0}
            return torch.optim.SGD(parameters, recipe.lr, recipe.momentum, **options)  # type: ignore[arg-type]
        if not isinstance(optimiser := self.network.optimizer(parameters), torch.optim.Optimizer):
            raise InputError(f"optimizer must return a torch optimiser, not {optimiser!r}.")
        return optimiser

    def _preparation(self, seed: int) -> Any:
        prepare = copy.deepcopy(self.network.prepare)
        seeded = (name for name in prepare.get_params() if name.endswith("random_state"))
        return prepare.set_params(**dict.fromkeys(seeded, seed))

    def _features(self, task: Task) -> list[Any]:
        parts = [task.train.x, task.test.x]
        if self.network.prepare is not None:
            prepare = self._preparation(task.split.model_seed)
            parts = [prepare.fit_transform(parts[0], task.train.given), prepare.transform(parts[1])]
            parts = [part.toarray() if hasattr(part, "toarray") else part for part in parts]
            # Small training sets miss categories, so their one-hot codes are narrower.
            return [np.pad(p, ((0, 0), (0, max(0, self.width - p.shape[1])))) for p in parts]
        return [part if is_torch_dataset(part) else np.asarray(part) for part in parts]

    def _batch(self, module: nn.Module, x: Any, rows: np.ndarray) -> Any:
        """An item of a Dataset is a row's features, or a tuple that starts with them."""
        if is_torch_dataset(x):
            items = (x[row] for row in rows.tolist())
            batch = default_collate([i[0] if isinstance(i, tuple | list) else i for i in items])
        else:
            batch = torch.from_numpy(x[rows])
        embeds = any(
            isinstance(layer, nn.Embedding | nn.EmbeddingBag) for layer in module.modules()
        )

        def moved(part: Tensor) -> Tensor:
            tokens = embeds and not part.is_floating_point()
            return part.to(self.device, torch.long if tokens else next(module.parameters()).dtype)

        return {k: moved(v) for k, v in batch.items()} if isinstance(batch, dict) else moved(batch)

    @torch.no_grad()
    def _predict(self, module: nn.Module, x: Any, count: int) -> Tensor:
        module.eval()
        parts = np.array_split(np.arange(count), -(-count // (4 * self.recipe.batch_size)))
        return torch.cat([module(self._batch(module, x, rows)).cpu() for rows in parts]).double()


def _losses(output: Tensor, y: Tensor) -> Tensor:
    if y.is_floating_point():
        return (output.reshape(y.shape) - y).square() / 2
    return nn.functional.cross_entropy(output, y, reduction="none")
