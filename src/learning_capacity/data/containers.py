"""Operations on rows of features, in whatever container a user gave them.

That is an array, a sparse matrix, a frame of pandas, polars or Arrow, a list, a torch Dataset, or
a dictionary or tuple of these for a model with several inputs.
"""

import reprlib
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from ..errors import InputError


def is_torch_dataset(x: Any) -> bool:
    """Whether it is one, without importing torch."""
    return "torch" in sys.modules and isinstance(x, sys.modules["torch"].utils.data.Dataset)


def is_arrow_frame(x: Any) -> bool:
    """Whether it is a table of Arrow or polars."""
    is_table = hasattr(x, "__arrow_c_stream__") and hasattr(x, "columns")
    return is_table and not isinstance(x, pd.DataFrame)


def as_array(values: Any) -> np.ndarray:
    """Convert a tensor, a column or a list to an array that pandas and torch accept."""
    if hasattr(values, "detach"):
        values = values.detach().cpu().numpy()
    array = np.asarray(values)
    if not array.dtype.isnative:  # as FITS and netCDF files give them
        array = array.astype(array.dtype.newbyteorder("="))
    if isinstance(values, list | tuple) and array.dtype.kind == "U":
        return np.array(values, dtype=object)  # or a NaN among texts would become "nan"
    return array


def as_features(x: Any, rows: int) -> Any:
    """Return X in a container from which rows can be taken. `rows` is the number of targets.

    A dictionary holds several inputs, and so does a tuple with fewer parts than there are rows.
    """
    if isinstance(x, Mapping):
        return {name: as_features(part, rows) for name, part in x.items()}
    if isinstance(x, tuple) and 0 < len(x) < rows and _has_rows(x[0], rows):
        return tuple(as_features(part, rows) for part in x)
    if sparse.issparse(x):
        return x.tocsr()
    if isinstance(x, pd.DataFrame | pd.Series) or is_arrow_frame(x):
        return x
    if isinstance(x, list | tuple):
        return _from_list(list(x))
    is_indexable = hasattr(x, "__len__") and hasattr(x, "__getitem__")
    if is_indexable and not (hasattr(x, "__array__") or isinstance(x, str | bytes | range)):
        return x
    array = as_array(x)
    if not array.shape:
        raise InputError(f"X must hold one row of features per target, not {reprlib.repr(x)}.")
    return array


def count_rows(x: Any) -> int:
    """Count the rows. Several inputs must all have the same number."""
    if isinstance(x, dict):
        return count_rows(tuple(x.values()))
    if isinstance(x, tuple):
        counts = {count_rows(part) for part in x}
        if len(counts) != 1:
            raise InputError(f"The inputs in X have {sorted(counts)} rows. They must match.")
        return counts.pop()
    return x.shape[0] if hasattr(x, "shape") else len(x)


def take(x: Any, rows: np.ndarray) -> Any:
    """Return some rows, in the same kind of container where there is a way to make one."""
    if isinstance(x, dict):
        return {name: take(part, rows) for name, part in x.items()}
    if isinstance(x, tuple):
        return tuple(take(part, rows) for part in x)
    if hasattr(x, "iloc"):
        return x.iloc[rows]
    if isinstance(x, pa.Table | pa.RecordBatch):
        return x.take(rows)
    if hasattr(x, "shape"):
        return x[rows]
    if is_torch_dataset(x):
        return sys.modules["torch"].utils.data.Subset(x, rows.tolist())
    return [x[row] for row in rows.tolist()]


def stack(x: Any, more: Any) -> Any:
    """Return the rows of both, in the first one's kind of container."""
    if isinstance(x, dict):
        return {name: stack(part, more[name]) for name, part in x.items()}
    if isinstance(x, tuple):
        return tuple(stack(*parts) for parts in zip(x, more, strict=True))
    if isinstance(x, pd.DataFrame):
        if not hasattr(more, "columns"):
            more = pd.DataFrame(more, columns=x.columns)
        # Categories that differ between the two would come out as objects.
        categories = dict.fromkeys(x.select_dtypes("category"), "category")
        return pd.concat([x, more[x.columns]]).astype(categories)
    if isinstance(x, pd.Series):
        return pd.concat([x, pd.Series(more, name=x.name)])
    if isinstance(x, pa.Table):
        return pa.concat_tables([x, more.select(x.column_names)])
    if is_arrow_frame(x):
        return x.vstack(more[x.columns])
    if sparse.issparse(x):
        return sparse.vstack([x, more], format="csr")
    if is_torch_dataset(x):
        return sys.modules["torch"].utils.data.ConcatDataset([x, more])
    if isinstance(x, np.ndarray):
        return np.concatenate([x, more])
    return [*x, *more]


def plain_items(x: Any) -> Iterator[Any]:
    """Yield each row, in a form whose pickle depends on its values alone."""
    items = iter(x) if hasattr(x, "shape") else (x[row] for row in range(len(x)))
    if is_torch_dataset(x):  # a tensor's pickle holds its address
        return (sys.modules["torch"].utils._pytree.tree_map(np.asarray, item) for item in items)
    return items


def arrays_to_hash(x: Any) -> list[np.ndarray]:
    """List arrays whose bytes identify the container's values. Stored keys depend on these."""
    if isinstance(x, dict):
        return [np.array(list(map(str, x))), *arrays_to_hash(tuple(x.values()))]
    if isinstance(x, tuple):
        return [array for part in x for array in arrays_to_hash(part)]
    if is_arrow_frame(x):
        x = pa.table(x).to_pandas()
    if sparse.issparse(x):
        return [np.array(x.shape), x.data, x.indices, x.indptr]
    if isinstance(x, np.ndarray) and x.dtype != object:
        return [x]
    if isinstance(x, pd.DataFrame):
        columns = np.array([f"{name}:{dtype}" for name, dtype in x.dtypes.items()])
        try:
            return [columns, pd.util.hash_pandas_object(x, index=False).to_numpy()]
        except TypeError:  # cells that hold lists or dicts
            x = x.to_numpy()
    import joblib

    return [np.array([joblib.hash(list(plain_items(x)), hash_name="sha1")])]


def _has_rows(x: Any, rows: int) -> bool:
    if isinstance(x, list):
        return len(x) == rows
    return getattr(x, "shape", ())[:1] == (rows,)


def _from_list(items: list[Any]) -> Any:
    """Make an array of rows of numbers. Texts and dicts stay a list, for a Pipeline to read."""
    if items and isinstance(items[0], str | bytes | dict | Path):
        return items
    try:
        array = np.asarray(items)
    except ValueError:  # rows of unequal length
        return items
    if array.dtype.kind == "U":
        return np.array(items, dtype=object)
    return array
