"""A network as a learner. This module imports torch only once there is something to train."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...data.dataset import Dataset
from ...errors import InputError, require_torch
from ...protocols import Split
from ..base import Batches
from ..identity import describe, layout
from .recipe import Recipe


class TorchLearner:
    """Your own network, for `estimate_capacity`.

    `factory()` returns a fresh module, which maps a batch of rows to one logit per class (or one
    value, for regression). A module may stand in for the factory: it is copied, and its layers
    are reset for every cell. Training is SGD with Nesterov momentum under one cosine cycle, whose
    first `warmup` share rises linearly.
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
    ) -> None:
        require_torch("TorchLearner")
        if not callable(factory):
            raise InputError(
                f"factory must be a function that returns a fresh torch module, not {factory!r}."
            )
        self._factory, self._device = factory, device
        self._recipe = Recipe(epochs, lr, batch_size, momentum, weight_decay, warmup)

    def __repr__(self) -> str:
        name = getattr(self._factory, "__name__", type(self._factory).__name__)
        return f"TorchLearner({name}, epochs={self._recipe.epochs}, lr={self._recipe.lr})"

    def _learner(self, prepare: Any = None, identity: Any = None) -> "NetworkLearner":
        return NetworkLearner(self._factory, self._recipe, self._device, prepare, identity)


class NetworkLearner:
    """`prepare` is an optional scikit-learn transformer, fitted inside each training set."""

    checkpoint_seconds = 120.0
    planned_steps: int | None = None  # a timing run takes the engine that this many steps would

    def __init__(
        self,
        factory: Callable[[], Any],
        recipe: Recipe,
        device: str = "auto",
        prepare: Any = None,
        identity: Any = None,
    ) -> None:
        self.factory, self.recipe, self.device = factory, recipe, device
        self.prepare, self._identity = prepare, identity

    def identity(self) -> Any:
        is_module = hasattr(self.factory, "named_parameters")
        network = layout(self.factory) if is_module else self.factory
        return self._identity or describe([network, asdict(self.recipe), self.prepare])

    def train(
        self,
        data: Dataset,
        splits: Sequence[Split],
        *,
        n_jobs: int | None,
        checkpoints: Path | None,
        advance: Callable[[float], None],
    ) -> Batches:
        require_torch("Training a network")
        from .run import NetworkRun

        return NetworkRun(self, data, checkpoints, advance).outcomes(splits, n_jobs)
