"""Heads read what a user's module returns as a logit for each class, or as one value per row."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ...errors import InputError

Key = int | str | None  # of the prediction in a tuple or a dictionary; None for a bare tensor

# Operations, by the names of their nodes in autograd's graph.
_AFFINE_OPERATIONS = {
    *("Squeeze", "Unsqueeze", "View", "UnsafeView", "Reshape", "Select", "Slice", "Index", "Clone"),
    *("Transpose", "Permute", "Split", "Unbind", "Cat", "Stack", "Alias", "ToCopy", "Expand"),
    *("Mean", "Sum", "Add", "Sub", "Rsub", "Mul", "Div", "Neg"),
}
_LINEAR_LAYERS = {"Addmm", "Mm", "Bmm", "Mv", "Convolution"}
_SQUASHING_OPERATIONS = {"Sigmoid", "Hardsigmoid", "Softmax", "Exp", "Erf", "Tanh", "Clamp"}


@dataclass(frozen=True)
class Head:
    """For a module that returns a logit for each class, or a probability for each."""

    key: Key
    is_probability: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether the module's output can go to the default loss as it is."""
        return self.key is None and not self.is_probability

    def __call__(self, output: Any) -> Tensor:
        """Return what the default loss takes: logits, or for regression the values."""
        return self._as_logits(select(output, self.key))

    def target_like(self, output: Any, y: Tensor) -> Tensor:
        """Return the target in the form that a user's loss expects beside this output."""
        return y

    def _as_logits(self, scores: Tensor) -> Tensor:
        if self.is_probability:
            return scores.clamp_min(torch.finfo(scores.dtype).tiny).log()
        return scores


class ValueHead(Head):
    """For a module that returns one number per row."""

    def __call__(self, output: Any) -> Tensor:
        values = select(output, self.key)
        return values.reshape(len(values))

    def target_like(self, output: Any, y: Tensor) -> Tensor:
        values = select(output, self.key)
        return y.to(values.dtype).reshape(values.shape)


class BinaryHead(ValueHead):
    """For a module that returns one logit or probability per row, of the second of two classes."""

    @property
    def is_plain(self) -> bool:
        return False

    def __call__(self, output: Any) -> Tensor:
        second = super().__call__(output)
        first = 1 - second if self.is_probability else torch.zeros_like(second)
        return self._as_logits(torch.stack([first, second], 1))


def select(output: Any, key: Key) -> Tensor:
    """Return the part of a module's output that is the prediction."""
    return output if key is None else output[key]


def has_shape(part: Any, shapes: list[tuple[int, ...]]) -> bool:
    """Whether this is a tensor of real numbers with one of the shapes."""
    return isinstance(part, Tensor) and part.is_floating_point() and part.shape in shapes


def find_key(output: Any, could_be_prediction: Callable[[Any], bool]) -> Key:
    """Find the prediction: the first candidate in a tuple; the only one or "logits" in a dict."""
    if isinstance(output, Tensor):
        return None
    if isinstance(output, tuple | list):
        for position, part in enumerate(output):
            if could_be_prediction(part):
                return position
    elif isinstance(output, Mapping):
        names = [name for name, part in output.items() if could_be_prediction(part)]
        if "logits" in names:
            return "logits"
        if len(names) == 1:
            return names[0]
    raise InputError(
        f"The module gives a {type(output).__name__}, and it is not clear which part is the "
        "prediction. Return one tensor, put it first in a tuple, or name it 'logits'."
    )


def ends_in_linear_layer(prediction: Tensor) -> bool:
    """Whether a linear layer or a convolution made this tensor, so that it can take any value."""
    return not _last_operations(prediction).isdisjoint(_LINEAR_LAYERS)


def is_squashed_to_unit_range(prediction: Tensor) -> bool:
    """Whether a sigmoid or the like made this tensor, and all its values are from 0 to 1."""
    operations = _last_operations(prediction)
    if not operations.isdisjoint(_LINEAR_LAYERS) or operations.isdisjoint(_SQUASHING_OPERATIONS):
        return False
    return bool(((prediction >= 0) & (prediction <= 1)).all())


def _last_operations(tensor: Tensor) -> set[str]:
    """Walk back through the tensor's graph, past reshaping and scaling, and name what is met."""
    names = set()
    visited = set()
    waiting: list[Any] = [tensor.grad_fn]
    while waiting:
        node = waiting.pop()
        if node in visited:
            continue
        visited.add(node)
        name = type(node).__name__.partition("Backward")[0]
        names.add(name)
        if name in _AFFINE_OPERATIONS:
            waiting += [previous for previous, _ in node.next_functions]
    return names
