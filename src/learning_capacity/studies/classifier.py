"""A network on a dataset, in the one form that SGLD and PAC-Bayes work with.

That form is two tensors, `x` and `y`, and modules that map `x[rows]` to a logit for each class.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..data.dataset import Dataset
from ..errors import InputError
from ..learners.kind import LearnerKind
from ..learners.networks.engines import Trainee
from ..learners.networks.kinds import Network
from ..learners.networks.learner import NetworkLearner
from ..learners.networks.loop import LoopTrainer
from ..learners.networks.modules import blaming_the_network, class_tensors
from ..learners.networks.problem import Problem
from ..learners.networks.recipe import Design, Recipe
from ..learners.networks.stacked import choose_engine, train_epochs, train_stack
from ..learners.networks.targets import targets_of

_LARGEST_SEED = 2**31


class Classifier:
    """A network whose modules take the data as it is, and return logits."""

    def __init__(
        self, factory: Callable[[], nn.Module], recipe: Recipe, x: Tensor, y: Tensor
    ) -> None:
        self.factory = factory
        self.recipe = recipe
        self.x = x
        self.y = y

    def new_module(self) -> nn.Module:
        """Return an untrained module, whose weights follow from torch's global generator."""
        return self.factory().to(self.x.device)

    def train(self, trainees: Sequence[Trainee]) -> None:
        """Train these modules in place, by the network's recipe. They have equally many rows."""
        first = trainees[0]
        batch = first.train[: self.recipe.batch_size]
        engine = choose_engine(first.module, self.x[batch], self.y[batch])
        train_stack(engine, trainees, self.x, self.y, self.recipe)


class UsersClassifier(Classifier):
    """Any network that a `TorchLearner` takes.

    Where its inputs are not one tensor, `x` holds the rows' numbers, and a module loads them.
    """

    def __init__(self, design: Design, data: Dataset, device: torch.device) -> None:
        if design.prepare is not None:
            data = replace(data, x=_prepared_features(design.prepare, data))
            design = replace(design, prepare=None)
        with blaming_the_network("on a first batch"):
            self._problem = Problem(design, data, device)
            self._rows, _ = self._problem.rows_of([])
        x = self._rows.x
        if x is None:
            x = torch.arange(len(data), device=device)
        super().__init__(self._build, design.recipe, x, self._rows.y)

    def train(self, trainees: Sequence[Trainee]) -> None:
        """Train as a stack where possible, and else one by one, by the user's own loss or rule."""
        optimizer = self._problem.design.optimizer
        has_usual_training = optimizer is None and self._problem.design.loss is None
        if has_usual_training and self._rows.x is not None:
            super().train(trainees)
            return
        for trainee in trainees:
            unwrapped = Trainee(
                trainee.module.get_submodule("network"), trainee.train, trainee.seed
            )
            if optimizer:
                unwrapped.optimiser = optimizer(list(unwrapped.trainable().values()))
            loss = self._problem.loss(unwrapped, self._rows)
            train_epochs(LoopTrainer(unwrapped, loss, self.recipe), [unwrapped], self.recipe)

    @property
    def _is_plain(self) -> bool:
        """Whether the network maps one tensor to logits by itself, and so needs no wrapper."""
        return self._problem.is_plain and self._rows.x is not None

    def _build(self) -> nn.Module:
        """Return an untrained module that gives logits, seeded from torch's global generator."""
        seed = int(torch.randint(_LARGEST_SEED, ()))
        network = self._problem.trainee(self._rows, self._problem.trial, seed).module
        if not self._is_plain:
            return _WithLogits(network, lambda module, x: self._logits(module, x))
        if type(network) is nn.Linear:  # the fast engines take chains of layers
            return nn.Sequential(network)
        return network

    def _logits(self, network: nn.Module, x: Tensor) -> Tensor:
        """Return the logits for `x`, which holds either the inputs or their rows' numbers."""
        inputs = x if self._rows.x is not None else self._rows.inputs(x.cpu().numpy())
        return self._problem.outputs(network, inputs)


class _WithLogits(nn.Module):
    """A user's module, behind the function that feeds it and reads its output."""

    def __init__(self, network: nn.Module, logits: Callable[[nn.Module, Tensor], Tensor]) -> None:
        super().__init__()
        self.network = network
        # A plain function, as a copy of this module would copy a method's object with all its data.
        self.logits = logits

    def forward(self, x: Tensor) -> Tensor:
        return self.logits(self.network, x)


def classifier_of(
    network: LearnerKind | Design, data: Dataset, device: torch.device, purpose: str
) -> Classifier:
    """Return a config's learner, or a user's design, on the data. `purpose` says what needs it."""
    if isinstance(network, Network):
        x, y = class_tensors(data, device, purpose)
        return Classifier(partial(network.module, x.shape[1:], data.classes), network.recipe, x, y)
    targets_of(data).class_codes(purpose)  # refuses real targets
    if isinstance(network, LearnerKind):
        network = users_learner(network, data, purpose).design
    return UsersClassifier(network, data, device)


def users_learner(kind: LearnerKind, data: Dataset, purpose: str) -> NetworkLearner:
    """Return the learner of a config's `module:factory`, which must be a `TorchLearner`."""
    learner = kind.learner(data, "cpu")
    if not isinstance(learner, NetworkLearner):
        raise InputError(
            f"{purpose} needs a network, and {kind.title} is none. Let the factory return a "
            "learning_capacity.TorchLearner."
        )
    return learner


def trainable_weights(module: nn.Module) -> dict[str, nn.Parameter]:
    """Return the parameters that are not frozen, by name."""
    return {name: weights for name, weights in module.named_parameters() if weights.requires_grad}


def describe_layer(module: nn.Module, name: str) -> str:
    """Name a layer as its user knows it, as in "'encoder.norm' (BatchNorm1d)"."""
    kind = type(module.get_submodule(name)).__name__
    if isinstance(module, _WithLogits):
        name = name.removeprefix("network").removeprefix(".")
    return f"{name!r} ({kind})"


def without_randomness(module: nn.Module) -> nn.Module:
    """Put a module into the mode in which it gives gradients with no dropout, and return it."""
    module.eval()
    for layer in module.modules():
        if isinstance(layer, nn.RNNBase):  # on a GPU, it has gradients only in training mode
            layer.dropout = 0.0
            layer.train()
    return module


def _prepared_features(transformer: Any, data: Dataset) -> np.ndarray:
    """Fit the transformer on all rows. It must not see their labels, as some will be held out."""
    try:
        features = copy.deepcopy(transformer).fit_transform(data.x)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The steps before the network could not be fitted without the labels ({error}). "
            "SGLD and PAC-Bayes fit them once, on all rows. Leave out any step that needs labels."
        ) from error
    return features.toarray() if hasattr(features, "toarray") else np.asarray(features)
