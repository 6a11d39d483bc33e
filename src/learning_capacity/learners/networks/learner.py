"""A network as a learner. This module imports torch only once there is something to train."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from ...data.dataset import Dataset, is_torch_dataset
from ...errors import CapacityWarning, InputError, require_torch
from ...protocols.base import Split
from ...store.fingerprint import describe, layout
from ..base import Batches, Learner, Work
from .recipe import Recipe


class TorchLearner:
    """Your own network, for `estimate_capacity`.

    `factory()` returns a fresh module, which maps a batch of rows to one logit per class (or one
    value, for regression). A module may stand in for the factory: it is copied, and its layers
    are reset for every cell. Training is SGD with Nesterov momentum under one cosine cycle, whose
    first `warmup` share rises linearly. `optimizer(parameters)` may return another optimiser,
    whose own rate is then the peak of that cycle.
    """

    def __init__(
        self,
        factory: Callable[[], Any],
        *,
        epochs: int = 20,
        lr: float = 0.05,
        batch_size: int = 64,
        momentum: float = 0.9,
        weight_decay: float = 0.0,
        warmup: float = 0.0,
        device: str = "auto",
        optimizer: Callable[[Any], Any] | None = None,
    ) -> None:
        require_torch("TorchLearner")
        if not callable(factory):
            raise InputError(
                f"factory must be a function that returns a fresh torch module, not {factory!r}."
            )
        if optimizer is not None and not callable(optimizer):
            raise InputError(
                "optimizer must be a function, as in lambda parameters: AdamW(parameters, 1e-3)."
            )
        if optimizer and (lr, momentum, weight_decay) != (Recipe.lr, Recipe.momentum, 0):
            raise InputError("With an optimizer, give lr, momentum and weight_decay to it instead.")
        if hasattr(factory, "named_parameters"):
            warnings.warn(
                "This module's weights are reset for every model, so any training that it has had "
                "is lost. To start from its weights, pass a function that returns a copy of it.",
                CapacityWarning,
                stacklevel=2,
            )
        self._factory, self._device, self._optimizer = factory, device, optimizer
        self._recipe = Recipe(epochs, lr, batch_size, momentum, weight_decay, warmup)

    def __repr__(self) -> str:
        name = getattr(self._factory, "__name__", type(self._factory).__name__)
        return f"TorchLearner({name}, epochs={self._recipe.epochs}, lr={self._recipe.lr})"

    def _learner(self, prepare: Any, device: str) -> "NetworkLearner":
        device = self._device if device == "auto" else device
        return NetworkLearner(self._factory, self._recipe, device, prepare, self._optimizer)


class NetworkLearner(Learner):
    """`prepare` is an optional scikit-learn transformer, fitted inside each training set."""

    checkpoint_seconds = 120.0

    def __init__(
        self,
        factory: Callable[[], Any],
        recipe: Recipe,
        device: str = "auto",
        prepare: Any = None,
        optimizer: Any = None,
    ) -> None:
        self.optimizer = optimizer
        self.factory, self.recipe, self.device, self.prepare = factory, recipe, device, prepare

    def identity(self, data: Dataset) -> Any:
        is_module = hasattr(self.factory, "named_parameters")
        network = layout(self.factory) if is_module else self.factory
        found = describe(
            [network, asdict(self.recipe), self.prepare, *filter(None, [self.optimizer])]
        )
        # Its outputs follow the sorted labels, which matters only if some weights are given.
        reordered = (data.ranks != range(data.classes)).any()
        return [found, data.ranks.tolist()] if reordered and "ndarray" in str(found) else found

    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        require_torch("Training a network")
        if self.optimizer or data.weights is not None or is_torch_dataset(data.x):
            from .own_loop import OwnLoop

            return OwnLoop(self).train(data, splits, work)
        from .run import NetworkRun

        return NetworkRun(self, data, work).outcomes(splits)
