"""Copies of one record, which must not lie on both sides of a split.

In a coarse table, rows also repeat by chance, and new rows would do so too. The two are told apart
by near misses: where chance fills a place twice, it more often fills the place next to it.
"""

from itertools import islice
from typing import Any

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from ..errors import InputError
from ..tables.likeness import joined_groups
from .containers import is_arrow_frame, plain_items
from .dataset import Dataset, codes

_LEAST_SHARE = 0.005  # of the rows: fewer copies move no result
_MOST_COLUMNS = 300  # wider rows count as one value
_MOST_CELLS = 2 * 10**7
_CROWD = 10  # so many equal rows with several targets are a common case, and no record
_STEPS_OF_A_GRID = 0.02  # rounded numbers have so many neighbours at the least distance
_LARGEST_SHARE = 0.1  # of the rows, for one record


def keep_copies_together(data: Dataset) -> None:
    """Make them groups, or join the groups that share one, and say so in the data's notes."""
    records = find_copies(data)
    if records is None and (records := _copies_in_fine_columns(data)) is None:
        return
    copies = len(data) - len(np.unique(records))
    if data.groups is None:
        data.groups, data.groups_were_found = records, True
    elif (both := joined_groups(data.groups, records)) is not None:
        data.groups = both
    else:
        raise InputError(
            f"{copies:,} rows are copies of other rows, and they tie most of the groups together, "
            "so no split keeps both apart. Remove the duplicates or, if the rows only happen to "
            "be equal, pass --independent (in Python, independent=True)."
        )
    data.splitting.append(
        f"{copies:,} rows ({copies / len(data):.0%}) are copies of other rows, more than chance "
        "explains. Each stays on the same side of every split as its original. If they are "
        "separate cases, pass --independent (in Python, independent=True)."
    )


def find_copies(data: Dataset) -> np.ndarray | None:
    """A code per row, equal for the copies of one record. None where chance explains them."""
    same_x = _row_codes(data.x)
    same = _combined([same_x, codes(data.y)])
    # Copies that the user's groups already hold together count once.
    apart = same if data.groups is None else same[_firsts(_combined([same, data.groups]))]
    counts = np.bincount(apart)
    if len(apart) - len(counts) < max(3, _LEAST_SHARE * (data.test_rows or len(data))):
        return None
    firsts = _firsts(same)
    columns = _bundled(_columns(data.x, firsts) or [same_x[firsts]])
    # A few rows that recur are the values of a category, unless many columns tell them apart.
    is_varied = len(counts) >= (10 if len(columns) > 2 else 30)
    is_beyond_chance = _exceeds(counts, _near_misses([*columns, data.y[firsts]], data.classes > 0))
    if is_varied and is_beyond_chance and data.classes:  # a class may simply follow from a category
        own = _firsts(same_x[firsts])
        by_chance = _near_misses([column[own] for column in columns], False)
        is_beyond_chance = _exceeds(np.bincount(same_x), by_chance)
    if is_varied and is_beyond_chance:
        return _records(same_x, same)
    # However coarse a table is, chance does not put every row in it an even number of times.
    times = int(np.gcd.reduce(counts))
    if 1 < times <= _CROWD and len(counts) >= 20 and len(data) >= 50 * times:
        return _combined([same, pd.Series(same).groupby(same).cumcount().to_numpy() // times])
    return None


def _copies_in_fine_columns(data: Dataset) -> np.ndarray | None:
    """Rows that agree in the target and in three columns of many values, whatever else differs.

    Two exports of one table do, with a column that says which is which.
    """
    shape = getattr(data.x, "shape", (0,))
    if not 0 < np.prod(shape) <= _MOST_CELLS:
        return None
    coded = (codes(column) + 1 for column in _columns(data.x, np.arange(len(data))))
    fine = list(islice((own for own in coded if len(data) / 5 < own.max() < len(data)), 8))
    if len(fine) < 3:
        return None
    same, y = _combined(fine), codes(data.y)
    same = codes(np.where(np.bincount(same)[same] > _CROWD, -1 - np.arange(len(data)), same))
    apart = same if data.groups is None else same[_firsts(_combined([same, data.groups]))]
    if len(apart) - same.max() - 1 < max(10, _LEAST_SHARE * (data.test_rows or len(data))):
        return None
    first = _firsts(same)[same]
    later = np.flatnonzero(first != np.arange(len(data)))
    by_chance = np.sum(1 - np.bincount(y)[y[first[later]]] / len(data))
    return same if np.sum(y[later] != y[first[later]]) < 0.05 * (by_chance - 5) else None


def _exceeds(counts: np.ndarray, by_chance: float) -> bool:
    return bool(np.count_nonzero(counts > 1) > by_chance + 3 * np.sqrt(by_chance) + 2)


def _records(same_x: np.ndarray, same: np.ndarray) -> np.ndarray:
    """By the features alone, so that a copy with another target stays with its original too."""
    sizes, targets = np.bincount(same_x), np.bincount(same_x[_firsts(same)])
    is_common = ((sizes > _CROWD) & (targets > 1)) | (sizes > _LARGEST_SHARE * len(same_x))
    return codes(np.where(is_common[same_x], -1 - np.arange(len(same_x)), same_x))


def _near_misses(columns: list[np.ndarray], ends_in_class: bool) -> float:
    """How many of these distinct rows would meet another, if one of their values were another.

    By chance, that is at least twice the number that repeat. A column counts by how often it
    gives such a miss, as one that follows from the others never does.
    """
    rng, count = np.random.default_rng(0), len(columns[0])
    coded = [np.unique(column, return_inverse=True) for column in columns]
    tags = [rng.integers(2**63, size=len(values), dtype=np.uint64) for values, _ in coded]
    whole = np.sum([tag[code] for tag, (_, code) in zip(tags, coded, strict=True)], axis=0)
    hits, weights = np.zeros(count), np.full(count, 1e-9)
    can_repeat = np.ones(count, bool)
    for tag, (values, code) in zip(tags, coded, strict=True):
        if len(values) < 2:
            continue
        rest, sizes = whole - tag[code], np.bincount(code)
        # A value that only its own row has says nothing of what chance would draw.
        others = (sizes[code] - 1) / (count - 1)
        place = codes(rest)
        hit = (np.bincount(place, others)[place] - others) / (1 - others)
        if ends_in_class and tag is tags[-1]:  # equal features with another class are no copies
            hit = 1.0 * (np.bincount(place)[place] > 1)
        elif values.dtype.kind == "f" and np.isfinite(gaps := np.diff(values)).any():
            is_step = np.r_[gaps < 1.5 * np.nanmin(gaps), False]
            up = is_step[code] & np.isin(rest + tag[(code + 1) % len(tag)], whole)
            down = is_step[code - 1] & np.isin(rest + tag[code - 1], whole)
            hit = np.maximum(hit, (up * 1.0 + down) / 2)
            if is_step.mean() < _STEPS_OF_A_GRID:  # chance does not draw a real number twice
                can_repeat &= sizes[code] > 1
        # From a column's usual value, any change leads to rarer rows, and would count too few.
        can_change = others <= 2 / 3
        weight = can_change * hit[can_change].sum()
        hits, weights = hits + weight * hit, weights + weight
    return float((hits / weights)[can_repeat].sum())


def _columns(x: Any, rows: np.ndarray) -> list[np.ndarray]:
    """Numbers as floats, and the rest as codes. Empty, where the rows are no narrow table."""
    x = pa.table(x).to_pandas() if is_arrow_frame(x) else x
    shape = getattr(x, "shape", None)
    if shape is None or np.prod(shape[1:]) > _MOST_COLUMNS:
        return []
    if sparse.issparse(x):
        table = pd.DataFrame(x[rows].toarray())
    elif hasattr(x, "iloc"):
        table = pd.DataFrame(x.iloc[rows])
    else:
        table = pd.DataFrame(np.asarray(x[rows]).reshape(len(rows), -1)).infer_objects()
    return [
        column.to_numpy(float, na_value=np.nan)
        if column.dtype.kind in "fiub"
        else _row_codes(column)
        for _, column in table.items()
    ]


def _bundled(columns: list[np.ndarray]) -> list[np.ndarray]:
    """Neighbouring 0/1 columns that exclude each other are one category."""
    found: list[np.ndarray] = []
    is_open = False
    for column in columns:
        values, code = np.unique(column, return_inverse=True)
        if len(values) != 2:
            found, is_open = [*found, column], False
        elif is_open and not found[-1][code == 1].any():
            found[-1] = np.where(code == 1, found[-1].max() + 1, found[-1])
        else:
            found, is_open = [*found, code], True
    return found


def _row_codes(x: Any) -> np.ndarray:
    """Equal for equal rows."""
    x = pa.table(x).to_pandas() if is_arrow_frame(x) else x
    if isinstance(x, dict | tuple):
        return _combined(list(map(_row_codes, x.values() if isinstance(x, dict) else x)))
    if sparse.issparse(x):
        x, edges = x.sorted_indices(), zip(x.indptr[:-1], x.indptr[1:], strict=True)
        return codes([hash((x.indices[a:b].tobytes(), x.data[a:b].tobytes())) for a, b in edges])
    if isinstance(x, np.ndarray) and x.dtype != object:
        return codes([hash(row.tobytes()) for row in x])
    if isinstance(x, np.ndarray):
        x = pd.DataFrame(x.reshape(len(x), -1))
    if isinstance(x, pd.DataFrame | pd.Series):
        try:
            return codes(pd.util.hash_pandas_object(x, index=False))
        except (TypeError, ValueError):  # cells that hold lists, arrays or dicts
            x = x.to_numpy().tolist()
    return codes(
        [hash(item if isinstance(item, str) else joblib.hash(item)) for item in plain_items(x)]
    )


def _combined(parts: list[np.ndarray]) -> np.ndarray:
    both = parts[0]
    for part in parts[1:]:
        both = codes(both * (part.max() + 1) + part)
    return both


def _firsts(row_codes: np.ndarray) -> np.ndarray:
    return np.unique(row_codes, return_index=True)[1]
