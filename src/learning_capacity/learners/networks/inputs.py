"""Turns a user's rows into a module's inputs: one array, several, or a torch Dataset's items."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.utils.data import default_collate

from ...data.containers import is_torch_dataset, take
from ...errors import InputError
from .targets import Targets

Forward = Callable[[nn.Module, Any], Any]  # calls a module on a batch

_SAMPLED_ITEMS = 64
_TARGET_KEYS = ("label", "labels", "target", "y")


@dataclass(frozen=True)
class Cast:
    """Moves a tensor to the device and converts its type."""

    device: torch.device
    float_dtype: torch.dtype
    integer_dtype: torch.dtype | None = None  # also for Booleans; None keeps their own

    def __call__(self, tensor: Tensor) -> Tensor:
        dtype = self.float_dtype if tensor.is_floating_point() else self.integer_dtype
        return tensor.to(self.device, dtype or tensor.dtype)


def map_tensors(function: Callable[[Tensor], Any], nested: Any) -> Any:
    """Apply the function to each tensor inside nested dictionaries, tuples and lists."""
    if isinstance(nested, Tensor):
        return function(nested)
    if isinstance(nested, Mapping):
        return {key: map_tensors(function, part) for key, part in nested.items()}
    if isinstance(nested, tuple | list):
        parts = [map_tensors(function, part) for part in nested]
        is_named_tuple = hasattr(nested, "_fields")
        return type(nested)(*parts) if is_named_tuple else type(nested)(parts)
    return nested


def as_tensors(x: Any) -> Any:
    """Convert an array or a frame to a tensor, or each one in a dictionary or a tuple."""
    if isinstance(x, dict):
        return {key: _as_tensor_if_numeric(part) for key, part in x.items()}
    if isinstance(x, tuple):
        return tuple(_as_tensor_if_numeric(part) for part in x)
    if hasattr(x, "toarray"):
        raise InputError("A network needs dense features. Pass X.toarray() if it fits.")
    try:
        array = np.require(x, requirements=["C", "W"])  # contiguous and writable, as torch needs
        if array.dtype.kind not in "fiub":
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"A network needs numeric features ({error}). Encode them in a Pipeline that ends in "
            "the TorchLearner."
        ) from error
    return _require_finite(torch.from_numpy(array))


def _as_tensor_if_numeric(x: Any) -> Any:
    """Convert one of several inputs. A list or a column of texts stays a list."""
    is_column = isinstance(x, np.ndarray | pd.Series) and x.ndim == 1
    if isinstance(x, list) or (is_column and not pd.api.types.is_numeric_dtype(x)):
        return list(x)
    return as_tensors(x)


def _require_finite(tensor: Tensor) -> Tensor:
    if tensor.is_floating_point() and not tensor.sum(dtype=torch.float64).isfinite():
        raise InputError(
            "The features hold blanks or infinities. Impute them in a Pipeline that ends in the "
            "TorchLearner."
        )
    return tensor


def batch_loader(x: Any, targets: Targets, module: nn.Module) -> Callable[[np.ndarray], Any]:
    """Return a function from row numbers to those rows' inputs, as a DataLoader would give them."""
    if not is_torch_dataset(x):
        tensors = as_tensors(x)
        return lambda rows: take(tensors, rows)
    inputs_of = _target_remover(x, targets, module)

    def load(rows: np.ndarray) -> Any:
        items = [inputs_of(x[row]) for row in rows.tolist()]
        return map_tensors(_require_finite, default_collate(items))

    return load


def _target_remover(dataset: Any, targets: Targets, module: nn.Module) -> Callable[[Any], Any]:
    """Return a function from an item of a torch Dataset to its inputs, without any target.

    A sample of the items shows which of their parts is the target.
    """
    rows = np.unique(np.linspace(0, len(dataset) - 1, _SAMPLED_ITEMS).astype(int))
    items = [dataset[row] for row in rows.tolist()]

    def is_target(values: Sequence[Any]) -> bool:
        try:
            column = np.array([np.asarray(value).item() for value in values])
        except (TypeError, ValueError):  # more than one value per row
            return False
        return targets.equals(column, rows)

    if isinstance(items[0], Mapping):
        keys = [key for key in _TARGET_KEYS if key in items[0]]
        target_keys = [key for key in keys if is_target([item[key] for item in items])]
        return lambda item: {key: part for key, part in item.items() if key not in target_keys}
    if not isinstance(items[0], tuple | list):
        return lambda item: item

    parts = list(zip(*items, strict=True))
    target_positions = (i for i in range(1, len(parts)) if is_target(parts[i]))
    input_count = next(target_positions, None) or _input_count_by_forward(module, len(parts))
    if input_count == 1:
        return lambda item: item[0]
    return lambda item: tuple(item[:input_count])


def _input_count_by_forward(module: nn.Module, part_count: int) -> int:
    """Return how many of an item's parts are inputs, where none of them equals the target."""
    arguments = range(part_count)
    if _accepts(module, *arguments) and not _accepts(module, *arguments[:-1]):
        return part_count
    if part_count > 2:
        raise InputError(
            f"An item of the Dataset has {part_count} parts, and none of them equals y, so it "
            "is not clear which are inputs. Make each item (inputs, target), with several "
            "inputs in a tuple or a dictionary."
        )
    return 1  # the second part is the target in another form, such as one-hot


def forward_for(module: nn.Module, batch: Any) -> Forward:
    """Return how to call the module on a batch: with an argument per input, or with the whole."""
    is_several_inputs = isinstance(batch, tuple | list) and not isinstance(batch[0], str | bytes)
    if is_several_inputs and _accepts(module, *batch):
        return lambda module, batch: module(*batch)
    if isinstance(batch, Mapping):
        names = _keyword_inputs(module, batch)
        if names:
            return lambda module, batch: module(**{name: batch[name] for name in names})
    return lambda module, batch: module(batch)


def _keyword_inputs(module: nn.Module, batch: Mapping[str, Any]) -> list[str]:
    """Return the keys to pass as keyword arguments, or none if `forward` takes the dictionary."""
    parameters = inspect.signature(module.forward).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    takes_dictionary = len(parameters) == 1 and not takes_any and len(batch) > 1
    names = [name for name in batch if takes_any or name in parameters]
    if not names or takes_dictionary or not _accepts(module, **dict.fromkeys(names)):
        return []
    unused = [name for name in batch if name not in names]
    unfilled = [name for name in parameters if name not in names]
    if unused and unfilled:  # probably a misspelt name
        raise InputError(
            f"The module's forward has no argument {unused[0]!r}, and gets nothing for "
            f"{unfilled[0]!r}. Name the inputs as its arguments, or leave that one out."
        )
    return names


def _accepts(module: nn.Module, *arguments: Any, **keywords: Any) -> bool:
    """Whether the signature of the module's `forward` allows these arguments."""
    try:
        inspect.signature(module.forward).bind(*arguments, **keywords)
    except TypeError:
        return False
    return True
