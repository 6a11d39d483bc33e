"""Checking the arguments that hold one value for each row: targets, groups, weights and times.

`is_kept` is a mask over the user's rows, false for those left out for lack of a target. `name` is
what messages call the argument.
"""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError
from .containers import as_array
from .dataset import codes


def as_targets(y: Any) -> np.ndarray:
    """Return the targets as a flat array. A single column will do."""
    targets = as_array(y)
    if targets.ndim == 2 and targets.shape[1] == 1:
        targets = targets[:, 0]
    if targets.ndim != 1:
        raise InputError(f"y must hold one target per row, and has shape {targets.shape}.")
    return targets


def in_order_of(x: Any, values: Any, name: str) -> Any:
    """Reorder a Series that has the index of X in another order, or refuse if that is in doubt."""
    pandas_types = (pd.Series, pd.DataFrame)
    if not (isinstance(x, pandas_types) and isinstance(values, pandas_types)):
        return values
    is_permutation = len(values) == len(x) and values.index.isin(x.index).all()
    if values.index.equals(x.index) or not is_permutation:
        return values
    # An index of 0, 1, 2 and so on may just have been reset.
    default_index = pd.RangeIndex(len(values))
    for index in (values.index, x.index):
        if index.equals(default_index) or not index.is_unique:
            raise InputError(
                f"X and {name} have the same index in another order. To pair their rows by it, "
                f"pass {name}.loc[X.index]; to pair them by their places, pass {name}.to_numpy()."
            )
    return values.loc[x.index]


def group_codes(groups: Any, is_kept: np.ndarray) -> np.ndarray:
    """Return a code from 0 for the group of each row that the mask `is_kept` marks."""
    return codes(_kept_values(groups, "groups", is_kept))


def sample_weights(weights: Any, is_kept: np.ndarray) -> np.ndarray:
    """Return the weight of each row that the mask `is_kept` marks."""
    values = _kept_values(weights, "sample_weight", is_kept)
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    if not (np.isfinite(numbers).all() and numbers.min() >= 0 and numbers.any()):
        raise InputError("sample_weight must hold finite numbers from 0 up, and not only 0.")
    return numbers


def time_ranks(order: Any, is_kept: np.ndarray) -> np.ndarray:
    """Return the rank of the time of each row that the mask `is_kept` marks."""
    values = _kept_values(_categories_as_positions(order), "order", is_kept)
    times = pd.Series(values).infer_objects()
    if isinstance(times.iloc[0], str):  # 10/1/2024 would sort before 2/1/2024
        raise InputError("order holds text. Give numbers or dates, as pandas.to_datetime makes.")
    return pd.factorize(times, sort=True)[0]


def _kept_values(values: Any, name: str, is_kept: np.ndarray) -> np.ndarray:
    """Return the kept rows' values as a flat array. Refuse a wrong shape, or a blank among them."""
    array = as_array(values)
    rows = len(is_kept)
    if not array.shape:
        raise InputError(f"{name} must hold one value per row, such as a column, not {values!r}.")
    if array.shape[1:] not in [(), (1,)]:
        raise InputError(f"{name} must hold one value per row. Join its columns into one.")
    if len(array) != rows:
        raise InputError(f"X has {rows} rows but {name} has {len(array)}. They must match.")
    kept = array.reshape(rows)[is_kept]
    blanks = pd.isna(kept).sum()
    if blanks:
        raise InputError(f"{name} is blank in {blanks} rows. Give each row a value.")
    return kept


def _categories_as_positions(order: Any) -> Any:
    """Replace the values of an ordered categorical by their positions in its order."""
    if hasattr(order, "to_arrow"):  # polars
        order = order.to_arrow()
    if isinstance(order, pa.Array | pa.ChunkedArray | pa.Table):
        order = order.to_pandas()
    if isinstance(order, pd.DataFrame):
        order = order.squeeze("columns")
    if getattr(getattr(order, "dtype", None), "ordered", False):
        positions = pd.Categorical(order).codes
        return np.where(positions < 0, np.nan, positions)
    return order
