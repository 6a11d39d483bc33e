"""The paper's networks, as a config names them. torch is imported only when one is built."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import fields
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal

from ...data.dataset import Dataset
from ...data.source import Extent
from ...errors import InputError
from ...settings import Count, Positive, Rule, Share
from ..base import Learner
from ..kind import FLOPS, LearnerKind
from .learner import NetworkLearner
from .recipe import Design, Recipe

SECONDS_PER_STEP = 2e-4  # the overhead of one batch
_KERNEL_SPEED = 6  # the compiled kernels are so many times as fast as torch
_PASS_COST = 3  # a forward and a backward pass cost as much as so many forward passes


class Network(LearnerKind):
    """The training settings that all networks share. The defaults are the paper's."""

    epochs: Count = 200
    lr: Positive = 0.5
    batch_size: Annotated[int, Rule(ge=2, le=1_000_000)] = 64
    momentum: Share = 0.9
    weight_decay: Annotated[float, Rule(ge=0)] = 0.0
    warmup: Share = 0.0

    @abstractmethod
    def module(self, shape: Sequence[int], outputs: int) -> Any:
        """Return a fresh torch module for rows of this shape."""

    @abstractmethod
    def operations(self, extent: Extent) -> float:
        """Return the floating-point operations in the forward pass of one row."""

    @property
    def recipe(self) -> Recipe:
        return Recipe(**{field.name: getattr(self, field.name) for field in fields(Recipe)})

    @property
    def uses_torch(self) -> bool:
        return True

    def build(self, data: Dataset, device: str) -> Learner:
        self.check(data)
        shape = data.x.shape[1:]
        prepare = None
        if hasattr(data.x, "columns"):  # a table, whose width is known once it is encoded
            from ..scikit.preprocess import encoder_for

            prepare = encoder_for(data.x)
            shape = encoder_for(data.x).fit(data.x).transform(data.x[:1]).shape[1:]
        design = Design(lambda: self.module(shape, data.task.outputs), self.recipe, prepare)
        learner = NetworkLearner(design, device)
        learner.may_change_unseen = False
        return learner

    def effort(self) -> str:
        return f"{self.epochs} epochs at rate {self.lr:g}"

    def seconds_per_row(self, extent: Extent) -> float:
        """Return the time that torch takes to train on one row, once."""
        return _PASS_COST * self.operations(extent) / FLOPS + SECONDS_PER_STEP / self.batch_size

    def seconds(self, extent: Extent, n: int, test: int) -> float:
        row_passes = self.epochs * n + test / _PASS_COST
        return row_passes * self.seconds_per_row(extent) / self.SPEED


class FullyConnected(Network):
    """A ReLU network. `hidden` lists the widths of its hidden layers."""

    SPEED = _KERNEL_SPEED
    REVISION = 0

    kind: str = "fc"
    hidden: Annotated[list[Annotated[int, Rule(gt=0, le=20_000)]], Rule(max_length=100)]
    batch_norm: bool = True

    def module(self, shape: Sequence[int], outputs: int) -> Any:
        from .architectures import fully_connected

        return fully_connected(math.prod(shape), self.hidden, outputs, self.batch_norm)

    def operations(self, extent: Extent) -> float:
        widths = [math.prod(extent.shape), *self.hidden, extent.outputs]
        return 2 * sum(inputs * outputs for inputs, outputs in pairwise(widths))

    def default_label(self) -> str:
        """Return a name such as FC-2-100, for two hidden layers of 100 units each."""
        widths = self.hidden[:1] if len(set(self.hidden)) == 1 else self.hidden
        listed = "-".join(map(str, widths)) or "linear"
        name = f"FC-{len(self.hidden)}-{listed}"
        return name if self.batch_norm else f"{name}, no BatchNorm"


class _Convolutional(Network):
    """A network for images, built by the function in architectures.py that `kind` names."""

    NAME: ClassVar[str]
    SMALLEST_SIDE: ClassVar[int] = 1
    OPERATIONS_PER_PIXEL: ClassVar[int]

    def module(self, shape: Sequence[int], outputs: int) -> Any:
        from . import architectures

        self._check_shape(shape)
        return getattr(architectures, self.kind)(shape, outputs)

    def check(self, data: Dataset) -> None:
        self._check_shape(data.x.shape[1:])

    def _check_shape(self, shape: Sequence[int]) -> None:
        if len(shape) != 3 or min(shape[1:]) < self.SMALLEST_SIDE:
            raise InputError(
                f"A {self.kind} network needs images (for lenet, of 16 pixels a side or more), and "
                f"these rows have shape {tuple(shape)}. Use the kind fc, or another dataset."
            )

    def operations(self, extent: Extent) -> float:
        return self.OPERATIONS_PER_PIXEL * math.prod(extent.shape[1:])

    def default_label(self) -> str:
        return self.NAME


class LeNet(_Convolutional):
    NAME = "LeNet"
    SMALLEST_SIDE = 16
    OPERATIONS_PER_PIXEL = 1_500
    SPEED = _KERNEL_SPEED
    REVISION = 0

    kind: str = "lenet"


class _ForCifar(_Convolutional):
    """A large network that can train in bfloat16. The store keeps the two precisions apart."""

    OPERATIONS_PER_PIXEL = 80_000 // 2  # wide convolutions run at twice `FLOPS`

    precision: Literal["float32", "bfloat16"] = "float32"

    def module(self, shape: Sequence[int], outputs: int) -> Any:
        from .bfloat16 import InBfloat16

        layers = super().module(shape, outputs)
        return layers if self.precision == "float32" else InBfloat16(*layers)

    def effort(self) -> str:
        effort = super().effort()
        return effort if self.precision == "float32" else f"{effort}, in {self.precision}"


class AllCnn(_ForCifar):
    NAME = "ALLCNN"
    REVISION = 0

    kind: str = "allcnn"


class WideResNet(_ForCifar):
    NAME = "Wide-ResNet"
    REVISION = 0

    kind: str = "wide_resnet"
