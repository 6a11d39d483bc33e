"""What a user's module gives, read as logits or as values in the target's units."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from ...errors import InputError

# By the names of autograd's nodes.
_AFFINE = (
    *("Squeeze", "Unsqueeze", "View", "UnsafeView", "Reshape", "Select", "Slice", "Index", "Clone"),
    *("Transpose", "Permute", "Split", "Unbind", "Cat", "Stack", "Alias", "ToCopy", "Expand"),
    *("Mean", "Sum", "Add", "Sub", "Rsub", "Mul", "Div", "Neg"),
)
_LINEAR = ("Addmm", "Mm", "Bmm", "Mv", "Convolution")
_SQUASHING = ("Sigmoid", "Hardsigmoid", "Softmax", "Exp", "Erf", "Tanh", "Clamp")


@dataclass(frozen=True)
class Head:
    """`key` finds the prediction in a tuple or a dictionary.

    `is_linear` says that a linear layer comes last, so that the output can take any value.
    """

    classes: int
    key: int | str | None
    is_probability: bool
    is_single: bool
    is_linear: bool

    @property
    def is_plain(self) -> bool:
        """Whether the output is already a logit per class, or a value."""
        return self.key is None and not self.is_probability and self.is_single != bool(self.classes)

    def __call__(self, output: Any) -> Tensor:
        found = output if self.key is None else output[self.key]
        if self.is_single:
            found = found.reshape(len(found))
        if self.is_single and self.classes:
            other = 1 - found if self.is_probability else torch.zeros_like(found)
            found = torch.stack([other, found], 1)
        if self.is_probability:
            return found.clamp_min(torch.finfo(found.dtype).tiny).log()
        return found


def find_head(output: Any, rows: int, classes: int) -> Head:
    """From the output for a batch of so many rows, with its graph."""
    key = None if isinstance(output, Tensor) else _key_of_the_prediction(output, rows, classes)
    found = output if key is None else output[key]
    if not _fits(found, rows, classes):
        need = f"one logit for each of the {classes} classes" if classes else "one value"
        other = ', or pass task="regression"' if classes and _fits(found, rows, 0) else ""
        raise InputError(
            f"The module gives an output of shape {tuple(found.shape[1:])} per row, and must give "
            f"{need}. Change its last layer{other}."
        )
    is_single, last = _fits(found, rows, 0), _last_operations(found.grad_fn)
    is_linear = not last.isdisjoint(_LINEAR)
    if is_single:
        is_squashed = not is_linear and not last.isdisjoint(_SQUASHING)
        is_probability = classes == 2 and is_squashed and bool(((found >= 0) & (found <= 1)).all())
    else:
        is_probability = bool((found >= 0).all() and (found.sum(1) - 1).abs().max() < 1e-5)
    return Head(classes, key, is_probability, is_single, is_linear)


def _fits(part: Any, rows: int, classes: int) -> bool:
    shapes: list[tuple[int, ...]] = [(rows, classes)] if classes else []
    shapes += [(rows,), (rows, 1)] if classes in (0, 2) else []
    return isinstance(part, Tensor) and part.is_floating_point() and part.shape in shapes


def _key_of_the_prediction(output: Any, rows: int, classes: int) -> int | str:
    if isinstance(output, tuple | list):
        fitting = [at for at, part in enumerate(output) if _fits(part, rows, classes)]
        if fitting:
            return fitting[0]
    elif isinstance(output, Mapping):
        names = [name for name, part in output.items() if _fits(part, rows, classes)]
        if len(names) == 1 or "logits" in names:
            return "logits" if "logits" in names else names[0]
    raise InputError(
        f"The module gives a {type(output).__name__}, and it is not clear which part is the "
        "prediction. Return one tensor, put it first in a tuple, or name it 'logits'."
    )


def _last_operations(node: Any) -> set[str]:
    """Those that made the output, apart from reshaping, pooling, adding and scaling."""
    waiting, seen, found = [node], set(), set()
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            found.add(name := type(node).__name__.partition("Backward")[0])
            waiting += [before for before, _ in node.next_functions] if name in _AFFINE else []
    return found


def losses_by_row(predicted: Tensor, y: Tensor) -> Tensor:
    """Cross-entropy for class codes; half the squared error for real targets."""
    if y.is_floating_point():
        return (predicted - y).square() / 2
    return nn.functional.cross_entropy(predicted, y, reduction="none")


def own_losses(loss: Callable[[Any, Tensor], Tensor], head: Head, output: Any, y: Tensor) -> Tensor:
    """A user's loss gets the output as it is. Beside one value per row, so does the target."""
    if head.is_single:
        like = output if head.key is None else output[head.key]
        y = y.to(like.dtype).reshape(like.shape)
    return loss(output, y)
