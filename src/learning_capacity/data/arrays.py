"""A user's arrays, checked and made into a data set."""

import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from ..errors import InputError
from .copies import keep_copies_together
from .dataset import Dataset, codes, is_arrow_frame
from .own_split import set_folds, splits_of, stacked


def as_targets(y: Any) -> np.ndarray:
    targets = _as_array(y)
    if targets.ndim == 2 and targets.shape[1] == 1:
        targets = targets[:, 0]
    if targets.ndim != 1:
        raise InputError(f"y must hold one target per row, and has shape {targets.shape}.")
    return targets


def _as_array(y: Any) -> np.ndarray:
    array = y.detach().cpu().numpy() if hasattr(y, "detach") else np.asarray(y)
    if not array.dtype.isnative:  # as FITS and netCDF files give them; pandas and torch refuse it
        array = array.astype(array.dtype.newbyteorder("="))
    is_text = isinstance(y, list | tuple) and array.dtype.kind == "U"
    return np.array(y, dtype=object) if is_text else array  # else a NaN would become "nan"


def looks_like_classes(targets: np.ndarray) -> bool:
    known = pd.Series(targets[~pd.isna(targets)]).infer_objects()
    if known.dtype.kind not in "fiu":
        return True
    return bool((known % 1 == 0).all()) and known.nunique() <= max(2, len(known) ** 0.5)


def as_dataset(
    x: Any,
    y: Any,
    classify: bool,
    *,
    groups: Any = None,
    weights: Any = None,
    order: Any = None,
    pairwise: bool = False,
    semi_supervised: bool = False,
    weight_scores_only: bool = False,
    independent: bool = True,
    test: Any = None,
    test_rows: int = 0,
    cv: Any = None,
) -> Dataset:
    """Unless the rows are known to be `independent`, copies among them are kept together.

    A test set is given apart as `test`, or as the last `test_rows` rows.
    """
    y = in_order_of(x, y, "y")
    groups, order = in_order_of(x, groups, "groups"), in_order_of(x, order, "order")
    weights, targets = in_order_of(x, weights, "sample_weight"), as_targets(y)
    x = _matching(x, targets, "X", "y")
    if sum(given is not None for given in (test_rows or test, cv, order)) > 1:
        raise InputError("A test set, cv and an order each decide the split. Give only one.")
    if test is not None:
        if pairwise or not (isinstance(test, tuple | list) and len(test) == 2):
            raise InputError("test must be (X_test, y_test), for a model that takes features.")
        x, y, groups, weights, test_rows = _with_test_set(x, y, groups, weights, *test)
        targets = as_targets(y)
    rows = len(targets)
    pairs = [] if cv is None else splits_of(cv, x, targets, groups, classify)
    if test_rows:
        pairs = [(np.arange(rows - test_rows), np.arange(rows - test_rows, rows))]
    if pairwise and getattr(x, "shape", None) != (rows, rows):
        raise InputError("The model takes a precomputed kernel or distances, so X must be square.")
    x = np.asarray(x) if pairwise and not sparse.issparse(x) else x
    data, known = Dataset(x, targets, 0, pairwise=pairwise), ~pd.isna(targets)
    if blank := rows - known.sum():
        data.notes.append(f"{blank} of {rows} rows have a blank target and are left out.")
    if semi_supervised and (unlabelled := pd.Series(targets).isin([-1]).to_numpy()).any():
        data.unlabelled, known = data.features(np.flatnonzero(unlabelled)), known & ~unlabelled
        data.notes.append(
            f"{unlabelled.sum():,} rows have the label -1 and count as unlabelled. They join every "
            "training set and are never scored, and n counts the labelled rows alone."
        )
    kept, data.kept = np.flatnonzero(known), known
    data.index = x.index if isinstance(x, pd.Series | pd.DataFrame) else None
    data.test_rows = int(known[rows - test_rows :].sum())
    data.x, targets = data.features(kept) if len(kept) < rows else x, targets[kept]
    if len(pd.unique(targets)) < 2:
        raise InputError(
            "The target has fewer than two distinct values: there is nothing to learn."
        )
    if groups is not None:
        data.groups = codes(_per_row(groups, "groups", rows, kept))
    if weights is not None:
        data.weights = _as_weights(_per_row(weights, "sample_weight", rows, kept))
    elif weight_scores_only:
        raise InputError(
            "There are no weights for the scores. Give some, or leave that option out."
        )
    data.weight_scores_only = weight_scores_only
    if order is not None:
        data.order = _as_ranks(_per_row(_by_category(order), "order", rows, kept))
    if classify:
        data.y, data.labels = _as_classes(targets)
        data.classes, targets = len(data.labels), data.labels[data.y]
    else:
        data.y = _numbers(targets)
        targets = targets if targets.dtype.kind in "fiu" else data.y
    data.given = targets.reshape(-1, *_as_array(y).shape[1:])
    if isinstance(y, pd.Series):
        data.given = pd.Series(data.given, y.index[kept], name=y.name)
    elif isinstance(y, pd.DataFrame):
        data.given = pd.DataFrame(data.given, y.index[kept], y.columns)
    if not independent:
        keep_copies_together(data)
    set_folds(data, pairs)
    return data


def _with_test_set(x: Any, y: Any, groups: Any, weights: Any, x_test: Any, y_test: Any) -> tuple:
    """The first four with the test rows after their own, and the number of those."""
    own, more = as_targets(y), as_targets(in_order_of(x_test, y_test, "y_test"))
    if not len(more):
        raise InputError("The test set is empty. Give it rows, or leave it out.")
    x, both = stacked(x, _matching(x_test, more, "X_test", "y_test")), stacked(own, more)
    if groups is not None and len(groups) == len(own):  # each test row is a new group
        known = codes(_per_row(groups, "groups", len(own), slice(None)))
        groups = np.r_[known, -1 - np.arange(len(more))]
    if weights is not None and len(weights) == len(own):
        weights = np.r_[_as_array(weights), np.full(len(more), np.mean(weights))]
    if isinstance(y, pd.Series):
        y = pd.Series(both, x.index if hasattr(x, "iloc") else None, name=y.name)
    else:
        y = both.reshape(-1, *_as_array(y).shape[1:])
    return x, y, groups, weights, len(more)


def _matching(x: Any, targets: np.ndarray, *names: str) -> Any:
    if (rows := _count_rows(x := _as_features(x, len(targets)))) != len(targets):
        raise InputError(
            f"{names[0]} has {rows} rows but {names[1]} has {len(targets)}. They must match."
        )
    return x


def in_order_of(x: Any, values: Any, name: str) -> Any:
    """A Series whose index is that of X in another order is read by that index."""
    if not all(isinstance(each, pd.Series | pd.DataFrame) for each in (x, values)):
        return values
    own, numbers = values.index, pd.RangeIndex(len(values))
    if own.equals(x.index) or len(own) != len(x) or not own.isin(x.index).all():
        return values
    if own.equals(numbers) or x.index.equals(numbers) or not (own.is_unique and x.index.is_unique):
        raise InputError(
            f"X and {name} have the same index in another order. To pair their rows by it, pass "
            f"{name}.loc[X.index]; to pair them by their places, pass {name}.to_numpy()."
        )
    return values.loc[x.index]


def _by_category(order: Any) -> Any:
    """An ordered category says which of its values come first."""
    if isinstance(order, pa.Array | pa.ChunkedArray) or hasattr(order, "to_arrow"):
        order = (order.to_arrow() if hasattr(order, "to_arrow") else order).to_pandas()
    order = order.squeeze("columns") if isinstance(order, pd.DataFrame) else order
    if getattr(getattr(order, "dtype", None), "ordered", False):
        places = pd.Categorical(order).codes
        return np.where(places < 0, np.nan, places)
    return order


def _count_rows(x: Any) -> int:
    if isinstance(x, dict | tuple):
        counts = {_count_rows(part) for part in (x.values() if isinstance(x, dict) else x)}
        if len(counts) != 1:
            raise InputError(f"The inputs in X have {sorted(counts)} rows. They must match.")
        return counts.pop()
    return x.shape[0] if hasattr(x, "shape") else len(x)


def _as_features(x: Any, rows: int) -> Any:
    """A dictionary holds several inputs, and so does a tuple with fewer parts than rows."""
    if isinstance(x, Mapping):
        return {name: _as_features(part, rows) for name, part in x.items()}
    if isinstance(x, tuple) and 0 < len(x) < rows and _has_rows(x[0], rows):
        return tuple(_as_features(part, rows) for part in x)
    if sparse.issparse(x):
        return x.tocsr()
    if isinstance(x, pd.DataFrame | pd.Series) or is_arrow_frame(x):
        return x
    if isinstance(x, list | tuple):
        return _from_list(list(x))
    has_rows = hasattr(x, "__len__") and hasattr(x, "__getitem__")
    if has_rows and not (hasattr(x, "__array__") or isinstance(x, str | bytes | range)):
        return x
    if not (array := _as_array(x)).shape:
        raise InputError(f"X must hold one row of features per target, not {reprlib.repr(x)}.")
    return array


def _has_rows(x: Any, rows: int) -> bool:
    return getattr(x, "shape", ())[:1] == (rows,) or (isinstance(x, list) and len(x) == rows)


def _per_row(values: Any, name: str, rows: int, kept: Any) -> np.ndarray:
    array = _as_array(values)
    if not array.shape:
        raise InputError(f"{name} must hold one value per row, such as a column, not {values!r}.")
    if array.shape[1:] not in [(), (1,)]:
        raise InputError(f"{name} must hold one value per row. Join its columns into one.")
    if len(array) != rows:
        raise InputError(f"X has {rows} rows but {name} has {len(array)}. They must match.")
    if blank := pd.isna(array := array.reshape(rows)[kept]).sum():
        raise InputError(f"{name} is blank in {blank} rows. Give each row a value.")
    return array


def _as_weights(values: np.ndarray) -> np.ndarray:
    weights = pd.to_numeric(values, errors="coerce").astype(float)
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError("sample_weight must hold finite numbers from 0 up, and not only 0.")
    return weights


def _as_ranks(values: np.ndarray) -> np.ndarray:
    times = pd.Series(values).infer_objects()
    if isinstance(times.iloc[0], str):  # 10/1/2024 would sort before 2/1/2024
        raise InputError("order holds text. Give numbers or dates, as pandas.to_datetime makes.")
    return pd.factorize(times, sort=True)[0]


def _as_classes(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes in order of appearance, which renaming the labels cannot change, and the labels."""
    y, labels = pd.factorize(targets)
    if len(labels) > max(20, len(y) // 2):
        raise InputError(
            f"The target has {len(labels)} classes in {len(y)} rows. If it is a quantity, use a "
            'regressor and task="regression".'
        )
    return y.astype(np.int64), pd.Series(labels).infer_objects().to_numpy()


def _from_list(items: list[Any]) -> Any:
    """Rows of numbers become an array; texts and dicts stay a list, for a Pipeline to read."""
    if items and isinstance(items[0], str | bytes | dict | Path):
        return items
    try:
        array = np.asarray(items)
    except ValueError:  # rows of unequal length
        return items
    return np.array(items, dtype=object) if array.dtype.kind == "U" else array


def _numbers(targets: np.ndarray) -> np.ndarray:
    try:
        numbers = targets.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Regression needs numeric targets ({error}). For labels, use a classifier."
        ) from error
    if not np.isfinite(numbers).all():
        raise InputError("The target holds infinite values. Remove those rows.")
    if not 1e-30 < np.ptp(numbers) < 1e60:
        raise InputError(f"The target spans {np.ptp(numbers):.1g}. Give it in other units.")
    return numbers
