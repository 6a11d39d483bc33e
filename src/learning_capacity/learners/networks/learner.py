"""A network as a learner. This module imports torch only once there is something to train."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ...data.dataset import Dataset
from ...errors import CapacityWarning, InputError, require_torch
from ...outcome import Outcome
from ...protocols.cell import Split
from ...store.fingerprint import describe, layout
from ..base import Batches, Learner, Work
from ..workers import cluster_backend_name
from .recipe import Design, ProportionalRecipe, Recipe


def is_module(candidate: Any) -> bool:
    """Whether it is an instance of a torch module. This does not import torch."""
    return hasattr(candidate, "named_parameters") and not isinstance(candidate, type)


class TorchLearner:
    """Your own PyTorch network, as a model for `estimate_capacity`.

    Each model starts from fresh weights, and is trained by SGD with Nesterov momentum. The learning
    rate follows one cosine cycle down to 0. A `TorchLearner` may also end a scikit-learn Pipeline.

    It trains in the calling process, on its cores or its GPU. It does not use a joblib backend such
    as Dask, and warns if one is set.

    Parameters
    ----------
    factory : callable or torch.nn.Module
        A module's class, or a function without arguments that returns a fresh module. The module
        maps a batch of rows to a logit for each class, in the sorted order of the labels, or to
        one value for regression. An untrained module will also do: it is copied, and its layers
        are reset for every model.
    epochs : int, default=20
        The number of passes over each training set.
    lr : float, default=0.05
        The peak learning rate.
    batch_size : int, default=64
        The number of rows in a batch. A last batch of under half this size joins the one before.
        The last batch of an epoch steps in proportion to its rows.
    momentum : float, default=0.9
        The Nesterov momentum, from 0 to under 1.
    weight_decay : float, default=0.0
        The L2 penalty, as in `torch.optim.SGD`.
    warmup : float, default=0.0
        The share of the steps over which the learning rate first rises linearly to its peak.
    device : str, default="auto"
        "cpu", "cuda" or "cuda:N". "auto" takes an NVIDIA GPU if one works, and else the CPU.
    optimizer : callable, optional
        A function from the list of parameters to a torch optimizer, which replaces SGD. Its own
        learning rate is the peak of the cycle. Leave `lr`, `momentum` and `weight_decay` unset.
    loss : callable, optional
        ``loss(output, target)``, which replaces the cross-entropy or the squared error in training.
        It does not change how models are scored. With sample weights, it must return a value for
        each row, or be one of torch's loss modules.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from torch import nn
    >>> from learning_capacity import TorchLearner, estimate_capacity
    >>> def network():
    ...     return nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 3))
    >>> learner = TorchLearner(network, epochs=10, batch_size=16, device="cpu")
    >>> learner
    TorchLearner(network, epochs=10, lr=0.05)
    >>> X, y = load_iris(return_X_y=True)
    >>> result = estimate_capacity(learner, X - X.mean(axis=0), y, replicates=2)
    >>> print(result.scores["accuracy"].iloc[-1] > 0.9)
    True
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
        sets_sgd = lr != Recipe.lr or momentum != Recipe.momentum or weight_decay != 0
        if optimizer and sets_sgd:
            raise InputError("With an optimizer, give lr, momentum and weight_decay to it instead.")
        if loss is not None and (not callable(loss) or isinstance(loss, type)):
            raise InputError("loss must be a function of (output, target), such as nn.L1Loss().")
        if is_module(factory):
            from .modules import refuse_given_weights

            refuse_given_weights(factory)
        recipe = ProportionalRecipe(
            epochs=epochs,
            lr=lr,
            batch_size=batch_size,
            momentum=momentum,
            weight_decay=weight_decay,
            warmup=warmup,
        )
        self.design = Design(factory, recipe, optimizer=optimizer, loss=loss)
        self.device = device

    def __repr__(self) -> str:
        factory = self.design.factory
        recipe = self.design.recipe
        name = getattr(factory, "__name__", type(factory).__name__)
        return f"TorchLearner({name}, epochs={recipe.epochs}, lr={recipe.lr})"

    def learner(self, prepare: Any, device: str) -> "NetworkLearner":
        """Return the internal learner, behind the transformer `prepare` if there is one.

        A `device` other than "auto" overrides this object's.
        """
        design = replace(self.design, prepare=prepare)
        return NetworkLearner(design, self.device if device == "auto" else device)


class NetworkLearner(Learner):
    """Trains the network of a `Design`."""

    def __init__(self, design: Design, device: str = "auto") -> None:
        self.design = design
        self.device = device
        self.telling_rows = 2 * design.recipe.batch_size
        self._signatures: dict[Dataset, dict[str, float]] = {}

    def identity(self, data: Dataset) -> Any:
        design = self.design
        network = layout(design.factory) if is_module(design.factory) else design.factory
        custom_parts = [part for part in (design.optimizer, design.loss) if part is not None]
        description = describe([network, asdict(design.recipe), design.prepare, *custom_parts])
        # The outputs follow the sorted labels. Random weights treat all outputs alike, so the
        # order matters only with given weights, which show as arrays, or with the user's loss.
        is_reordered = (data.ranks != np.arange(len(data.ranks))).any()
        depends_on_order = design.loss is not None or "ndarray" in str(description)
        if is_reordered and depends_on_order:
            return [description, data.ranks.tolist()]
        return description

    def variant(self, n: int) -> list[str]:
        return self.design.recipe.variant(n)

    def signature(self, data: Dataset) -> dict[str, float]:
        """Return a few outputs after a short, fixed training. They change if the network does."""
        from .signature import compute_signature

        if data not in self._signatures:
            self._signatures[data] = compute_signature(self.design, data, self.device)
        return self._signatures[data]

    def recognises(self, data: Dataset, stored: Outcome) -> bool | None:
        from .signature import has_signature

        if not stored.facts:
            return None
        return has_signature(stored.facts, self.signature(data))

    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        require_torch("Training a network")
        from .run import NetworkRun

        backend = cluster_backend_name()
        if backend is not None:
            warnings.warn(
                f"Networks train in this process, and do not use joblib's {backend}. To spread "
                "them over a cluster, give the training as a function, or use the workflow on "
                "SLURM.",
                CapacityWarning,
                stacklevel=1,
            )
        run = NetworkRun(self.design, self.device, data, work)
        is_stored = work.checkpoints.folder is not None
        signature = self.signature(data) if is_stored and self.may_change_unseen else {}
        return run.outcomes(splits, signature)
