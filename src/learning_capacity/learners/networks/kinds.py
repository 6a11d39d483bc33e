"""The paper's networks, as a config names them. torch is imported when one is built."""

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

SECONDS_PER_STEP = 2e-4
_KERNEL_SPEED = 6


class Network(LearnerKind):
    """The defaults are the paper's."""

    epochs: Count = 200
    lr: Positive = 0.5
    batch_size: Annotated[int, Rule(ge=2, le=1_000_000)] = 64
    momentum: Share = 0.9
    weight_decay: Annotated[float, Rule(ge=0)] = 0.0
    warmup: Share = 0.0

    @abstractmethod
    def module(self, shape: Sequence[int], outputs: int) -> Any:
        """A fresh torch module for rows of this shape."""

    @abstractmethod
    def operations(self, extent: Extent) -> float:
        """Of one row's forward pass."""

    @property
    def has_batch_norm(self) -> bool:
        return True

    @property
    def recipe(self) -> Recipe:
        return Recipe(**{field.name: getattr(self, field.name) for field in fields(Recipe)})

    @property
    def uses_torch(self) -> bool:
        return True

    def build(self, data: Dataset, device: str) -> Learner:
        self.check(data)
        shape, prepare = data.x.shape[1:], None
        if hasattr(data.x, "columns"):
            from ..scikit.preprocess import encoder_for

            prepare = encoder_for(data.x)
            shape = encoder_for(data.x).fit(data.x).transform(data.x[:1]).shape[1:]
        design = Design(lambda: self.module(shape, data.classes or 1), self.recipe, prepare)
        learner = NetworkLearner(design, device)
        learner.may_change_unseen = False
        return learner

    def effort(self) -> str:
        return f"{self.epochs} epochs at rate {self.lr:g}"

    def seconds_per_row(self, extent: Extent) -> float:
        return 3 * self.operations(extent) / FLOPS + SECONDS_PER_STEP / self.batch_size

    def seconds(self, extent: Extent, n: int, test: int) -> float:
        return (self.epochs * n + test / 3) * self.seconds_per_row(extent) / self.SPEED


class FullyConnected(Network):
    SPEED = _KERNEL_SPEED
    REVISION = 0

    kind: str = "fc"
    hidden: Annotated[list[Annotated[int, Rule(gt=0, le=20_000)]], Rule(max_length=100)]
    batch_norm: bool = True

    def module(self, shape: Sequence[int], outputs: int) -> Any:
        from .architectures import fully_connected

        return fully_connected(math.prod(shape), self.hidden, outputs, self.batch_norm)

    def operations(self, extent: Extent) -> float:
        widths = [math.prod(extent.shape), *self.hidden, extent.classes or 1]
        return 2 * sum(a * b for a, b in pairwise(widths))

    @property
    def has_batch_norm(self) -> bool:
        return self.batch_norm

    def default_label(self) -> str:
        hidden = self.hidden[:1] if len(set(self.hidden)) == 1 else self.hidden
        name = f"FC-{len(self.hidden)}-{'-'.join(map(str, hidden)) or 'linear'}"
        return name + ("" if self.batch_norm else ", no BatchNorm")


class _Convolutional(Network):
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
                f"these rows have shape {tuple(shape)}. Use the kind fc, or another data set."
            )

    def operations(self, extent: Extent) -> float:
        return self.OPERATIONS_PER_PIXEL * math.prod(extent.shape[1:])

    def default_label(self) -> str:
        return self.NAME


class LeNet(_Convolutional):
    NAME, SMALLEST_SIDE, OPERATIONS_PER_PIXEL = "LeNet", 16, 1_500
    SPEED = _KERNEL_SPEED
    REVISION = 0

    kind: str = "lenet"

    @property
    def has_batch_norm(self) -> bool:
        return False


class _ForCifar(_Convolutional):
    """`precision` is part of a cell's key, so a curve never mixes two."""

    OPERATIONS_PER_PIXEL = 80_000 // 2  # wide convolutions run at twice `FLOPS`

    precision: Literal["float32", "bfloat16"] = "float32"

    def module(self, shape: Sequence[int], outputs: int) -> Any:
        from .bfloat16 import InBfloat16

        layers = super().module(shape, outputs)
        return layers if self.precision == "float32" else InBfloat16(*layers)

    def effort(self) -> str:
        return super().effort() + ("" if self.precision == "float32" else f", in {self.precision}")


class AllCnn(_ForCifar):
    NAME = "ALLCNN"
    REVISION = 0

    kind: str = "allcnn"


class WideResNet(_ForCifar):
    NAME = "Wide-ResNet"
    REVISION = 0

    kind: str = "wide_resnet"
