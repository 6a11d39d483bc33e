"""A user's rows as a module's inputs: one array, several, or the items of a torch Dataset."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.utils.data import default_collate

from ...data.containers import is_torch_dataset, take
from ...data.dataset import Dataset
from ...errors import InputError

_ITEMS_LOOKED_AT = 64


@dataclass(frozen=True)
class Types:
    """What the module's inputs become. `whole` is for integers and Booleans; None keeps theirs."""

    device: torch.device
    real: torch.dtype
    whole: torch.dtype | None = None

    def __call__(self, tensor: Tensor) -> Tensor:
        kind = self.real if tensor.is_floating_point() else self.whole
        return tensor.to(self.device, kind or tensor.dtype)


def on_tensors(change: Callable[[Tensor], Any], nested: Any) -> Any:
    if isinstance(nested, Tensor):
        return change(nested)
    if isinstance(nested, Mapping):
        return {key: on_tensors(change, part) for key, part in nested.items()}
    if isinstance(nested, tuple | list):
        parts = [on_tensors(change, part) for part in nested]
        return type(nested)(*parts) if hasattr(nested, "_fields") else type(nested)(parts)
    return nested


def checked_features(x: Any) -> Any:
    """Arrays and frames as tensors. Among several inputs, what is no number stays as it is."""
    if isinstance(x, dict):
        return {key: _one_of_several(part) for key, part in x.items()}
    if isinstance(x, tuple):
        return tuple(map(_one_of_several, x))
    if hasattr(x, "toarray"):
        raise InputError("A network needs dense features. Pass X.toarray() if it fits.")
    try:
        array = np.require(x, requirements=["C", "W"])
        array = array if array.dtype.kind in "fiub" else array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"A network needs numeric features ({error}). Encode them in a Pipeline that ends in "
            "the TorchLearner."
        ) from error
    return _finite(torch.from_numpy(array))


def _one_of_several(x: Any) -> Any:
    is_column = isinstance(x, np.ndarray | pd.Series) and x.ndim == 1
    if isinstance(x, list) or (is_column and not pd.api.types.is_numeric_dtype(x)):
        return list(x)
    return checked_features(x)


def _finite(tensor: Tensor) -> Tensor:
    if tensor.is_floating_point() and not tensor.sum(dtype=torch.float64).isfinite():
        raise InputError(
            "The features hold blanks or infinities. Impute them in a Pipeline that ends in the "
            "TorchLearner."
        )
    return tensor


def batches_of(data: Dataset, module: nn.Module) -> Callable[[np.ndarray], Any]:
    """A function from rows to their inputs, as a DataLoader would give them."""
    if not is_torch_dataset(data.x):
        x = checked_features(data.x)
        return lambda rows: take(x, rows)
    without_target = _inputs_of_an_item(data, module)

    def batch(rows: np.ndarray) -> Any:
        items = [without_target(data.x[row]) for row in rows.tolist()]
        return on_tensors(_finite, default_collate(items))

    return batch


def _inputs_of_an_item(data: Dataset, module: nn.Module) -> Callable[[Any], Any]:
    """An item is a row's inputs, which may be followed by its target."""
    rows = np.unique(np.linspace(0, len(data) - 1, _ITEMS_LOOKED_AT).astype(int))
    items = [data.x[row] for row in rows.tolist()]
    if isinstance(items[0], Mapping):
        names = [name for name in ("label", "labels", "target", "y") if name in items[0]]
        targets = [n for n in names if _is_target([item[n] for item in items], data, rows)]
        return lambda item: {key: part for key, part in item.items() if key not in targets}
    if not isinstance(items[0], tuple | list):
        return lambda item: item
    parts = list(zip(*items, strict=True))
    count = next((at for at in range(1, len(parts)) if _is_target(parts[at], data, rows)), None)
    if count is None:  # it holds no target, or holds it in another form
        needs_all = _accepts(module, *parts) and not _accepts(module, *parts[:-1])
        if len(parts) > 2 and not needs_all:
            raise InputError(
                f"An item of the Dataset has {len(parts)} parts, and none of them equals y, so it "
                "is not clear which are inputs. Make each item (inputs, target), with several "
                "inputs in a tuple or a dictionary."
            )
        count = len(parts) if needs_all else 1
    return lambda item: item[0] if count == 1 else tuple(item[:count])


def _is_target(values: Any, data: Dataset, rows: np.ndarray) -> bool:
    try:
        column = np.array([np.asarray(value).item() for value in values])
    except (TypeError, ValueError):  # more than one value per row
        return False
    if data.classes:
        return np.array_equal(pd.factorize(column)[0], pd.factorize(data.y[rows])[0])
    return column.dtype.kind in "fiu" and np.allclose(column, data.y[rows], rtol=1e-4)


def calling(module: nn.Module, batch: Any) -> Callable[[nn.Module, Any], Any]:
    """Several inputs become several arguments, if `forward` has a place for each."""
    if isinstance(batch, tuple | list) and not isinstance(batch[0], str | bytes):
        if _accepts(module, *batch):
            return lambda module, batch: module(*batch)
    elif isinstance(batch, Mapping):
        arguments = inspect.signature(module.forward).parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in arguments.values())
        names = [name for name in batch if takes_any or name in arguments]
        is_whole = len(arguments) == 1 and not takes_any and len(batch) > 1
        if names and not is_whole and _accepts(module, **dict.fromkeys(names)):
            if unused := [name for name in batch if name not in names]:
                _refuse_if_left_at_default(unused, [n for n in arguments if n not in names])
            return lambda module, batch: module(**{name: batch[name] for name in names})
    return lambda module, batch: module(batch)


def _refuse_if_left_at_default(unused: list[str], unfilled: list[str]) -> None:
    if unfilled:
        raise InputError(
            f"The module's forward has no argument {unused[0]!r}, and gets nothing for "
            f"{unfilled[0]!r}. Name the inputs as its arguments, or leave that one out."
        )


def _accepts(module: nn.Module, *arguments: Any, **named: Any) -> bool:
    try:
        inspect.signature(module.forward).bind(*arguments, **named)
    except TypeError:
        return False
    return True
