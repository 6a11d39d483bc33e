"""A small sample of a dataset's row hashes, which shows whether a later one holds its rows."""

from typing import Any

import numpy as np
import pandas as pd

from .dataset import Dataset

_SKETCH_SIZE = 128
# Only the first columns are hashed, as they are enough to tell rows apart.
_MOST_COLUMNS = 16


def row_sketch(data: Dataset) -> list[int]:
    """Return the smallest hashes of the rows, sorted (a MinHash), or [] if they cannot be hashed.

    The rows of a user's test set, which come last, are left out.
    """
    table = _leading_columns(data.x)
    if table is None:
        return []
    table.insert(0, "target", data.task.decode(data.y), allow_duplicates=True)
    try:
        hashes = pd.util.hash_pandas_object(table, index=False).to_numpy()
    except TypeError:  # cells that hold lists or dicts
        return []
    hashes = hashes[: data.rows_in_hand]
    short_hashes = hashes >> np.uint64(24)  # 40 bits, which any reader of JSON keeps exactly
    return np.unique(short_hashes)[:_SKETCH_SIZE].tolist()


def share_contained(earlier: list[int], later: list[int]) -> float:
    """Estimate from two sketches the share of the earlier dataset's rows that the later one has."""
    # The later sketch is complete only up to its largest hash.
    comparable = [value for value in earlier if later and value <= later[-1]]
    if not comparable:
        return 0.0
    return float(np.isin(comparable, later).mean())


def _leading_columns(x: Any) -> pd.DataFrame | None:
    if isinstance(x, pd.DataFrame):
        return x.iloc[:, :_MOST_COLUMNS].copy()
    if isinstance(x, np.ndarray):
        return pd.DataFrame(x.reshape(len(x), -1)[:, :_MOST_COLUMNS])
    if isinstance(x, list | pd.Series) and isinstance(next(iter(x)), str):
        return pd.DataFrame(list(x))
    return None
