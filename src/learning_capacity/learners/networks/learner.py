"""A network as a learner. This module imports torch only once there is something to train."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ...data.dataset import Dataset
from ...errors import InputError, require_torch
from ...protocols.base import Split
from ...store.fingerprint import describe, layout
from ...store.outcome import Outcome
from ..base import Batches, Learner, Work
from .recipe import Recipe


def is_module(thing: Any) -> bool:
    return hasattr(thing, "named_parameters") and not isinstance(thing, type)


class TorchLearner:
    """Your own network, for `estimate_capacity`.

    `factory()` returns a fresh module, which maps a batch of rows to one logit per class (or one
    value, for regression). An untrained module may stand in for the factory: it is copied, and its
    layers are reset for every cell. Training is SGD with Nesterov momentum under one cosine cycle,
    whose first `warmup` share rises linearly. `optimizer(parameters)` may return another optimiser,
    whose own rate is then the peak of that cycle. `loss(output, target)` replaces the
    cross-entropy, or the squared error, in training.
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
        loss: Callable[[Any, Any], Any] | None = None,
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
        if loss is not None and (not callable(loss) or isinstance(loss, type)):
            raise InputError("loss must be a function of (output, target), such as nn.L1Loss().")
        if is_module(factory):
            from .modules import refuse_given_weights

            refuse_given_weights(factory)
        self._factory, self._device, self._optimizer, self._loss = factory, device, optimizer, loss
        self._recipe = Recipe(epochs, lr, batch_size, momentum, weight_decay, warmup)

    def __repr__(self) -> str:
        name = getattr(self._factory, "__name__", type(self._factory).__name__)
        return f"TorchLearner({name}, epochs={self._recipe.epochs}, lr={self._recipe.lr})"

    def _learner(self, prepare: Any, device: str) -> "NetworkLearner":
        device = self._device if device == "auto" else device
        return NetworkLearner(
            self._factory, self._recipe, device, prepare, self._optimizer, self._loss
        )


class NetworkLearner(Learner):
    """`prepare` is an optional scikit-learn transformer, fitted inside each training set."""

    checkpoint_seconds = 120.0
    amplifies_rounding = True

    def __init__(
        self,
        factory: Callable[[], Any],
        recipe: Recipe,
        device: str = "auto",
        prepare: Any = None,
        optimizer: Any = None,
        loss: Any = None,
    ) -> None:
        self.factory, self.recipe, self.device, self.prepare = factory, recipe, device, prepare
        self.optimizer, self.loss = optimizer, loss
        self._signatures: dict[Dataset, dict[str, float]] = {}

    def identity(self, data: Dataset) -> Any:
        network = layout(self.factory) if is_module(self.factory) else self.factory
        own = [part for part in (self.optimizer, self.loss) if part is not None]
        found = describe([network, asdict(self.recipe), self.prepare, *own])
        # Its outputs follow the sorted labels, which matters only if some weights are given.
        reordered = (data.ranks != range(data.classes)).any()
        knows_order = self.loss is not None or "ndarray" in str(found)
        return [found, data.ranks.tolist()] if reordered and knows_order else found

    def variant(self, n: int) -> list[str]:
        return ["last batch joined"] if self.recipe.joins(n) else []

    def signature(self, data: Dataset) -> dict[str, float]:
        from .run import NetworkRun

        if data not in self._signatures:
            self._signatures[data] = NetworkRun(self, data, Work()).signature()
        return self._signatures[data]

    def has_signature(self, data: Dataset, facts: dict[str, float]) -> bool:
        own = np.array(list(self.signature(data).values()))
        stored = np.array([facts.get(name, np.inf) for name in self.signature(data)])
        scale = np.abs(own[np.isfinite(own)]).max(initial=0)
        return np.allclose(stored, own, rtol=0, atol=1e-4 * scale, equal_nan=True)

    def recognises(self, data: Dataset, stored: Outcome) -> bool | None:
        return self.has_signature(data, stored.facts) if stored.facts else None

    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        require_torch("Training a network")
        from .run import NetworkRun

        return NetworkRun(self, data, work).outcomes(splits)
