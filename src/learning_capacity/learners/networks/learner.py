"""A network as a learner. This module imports torch only once there is something to train."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

from ...data.dataset import Dataset
from ...errors import InputError, require_torch
from ...outcome import Outcome
from ...protocols.cell import Split
from ...store.fingerprint import describe, layout
from ..base import Batches, Learner, Work
from .recipe import Design, Recipe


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
        recipe = Recipe(epochs, lr, batch_size, momentum, weight_decay, warmup)
        self.design, self.device = Design(factory, recipe, None, optimizer, loss), device

    def __repr__(self) -> str:
        factory, recipe = self.design.factory, self.design.recipe
        name = getattr(factory, "__name__", type(factory).__name__)
        return f"TorchLearner({name}, epochs={recipe.epochs}, lr={recipe.lr})"

    def learner(self, prepare: Any, device: str) -> "NetworkLearner":
        design = replace(self.design, prepare=prepare)
        return NetworkLearner(design, self.device if device == "auto" else device)


class NetworkLearner(Learner):
    def __init__(self, design: Design, device: str = "auto") -> None:
        self.design, self.device = design, device
        self.telling_rows = 2 * design.recipe.batch_size
        self._signatures: dict[Dataset, dict[str, float]] = {}

    def identity(self, data: Dataset) -> Any:
        design = self.design
        network = layout(design.factory) if is_module(design.factory) else design.factory
        own = [part for part in (design.optimizer, design.loss) if part is not None]
        found = describe([network, asdict(design.recipe), design.prepare, *own])
        # Its outputs follow the sorted labels, which matters only if some weights are given.
        reordered = (data.ranks != range(data.classes)).any()
        knows_order = design.loss is not None or "ndarray" in str(found)
        return [found, data.ranks.tolist()] if reordered and knows_order else found

    def variant(self, n: int) -> list[str]:
        return self.design.variant(n)

    def signature(self, data: Dataset) -> dict[str, float]:
        from .run import NetworkRun

        if data not in self._signatures:
            self._signatures[data] = NetworkRun(self.design, self.device, data, Work()).signature()
        return self._signatures[data]

    def recognises(self, data: Dataset, stored: Outcome) -> bool | None:
        from .run import has_signature

        return has_signature(stored.facts, self.signature(data)) if stored.facts else None

    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        require_torch("Training a network")
        from .run import NetworkRun

        is_checked = work.checkpoints.folder and self.may_change_unseen
        run = NetworkRun(self.design, self.device, data, work)
        return run.outcomes(splits, self.signature(data) if is_checked else {})
