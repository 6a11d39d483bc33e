"""Columns that were made from the target, and so would not be there when it is to be predicted."""

import numpy as np
import pandas as pd

_SLIPS = 0.02  # of the rows that a constant would get wrong
_FEW_VALUES = 20
_FEWEST_ROWS = 10  # of a value, or a class, for a pattern in them to mean something


def follows_from_target(values: pd.Series, target: np.ndarray, classify: bool) -> bool:
    """Whether the column is a function of the target. A strong feature scatters about one."""
    labels = pd.factorize(target)[0]
    coded = pd.factorize(values, use_na_sentinel=False)[0]
    # An amount that is 0 or blank for one class gives it away, whatever it is for the others.
    views = [coded, coded == np.bincount(coded).argmax(), values.isna().to_numpy()]
    if classify or labels.max() < _FEW_VALUES:
        has_rows = len(labels) >= _FEWEST_ROWS * (labels.max() + 1) / 2
        return has_rows and any(_decides(labels, view.astype(int)) for view in views)
    if any(_steps_with(view, target) for view in views):
        return True
    return values.dtype == float and _moves_with(values, target)


def names_the_class(values: pd.Series, target: np.ndarray) -> bool:
    """Whether each value belongs to one class, as a finer status does.

    A quantity with a threshold does that too. A numeric code differs: its classes alternate.
    """
    coded, labels = pd.factorize(values, use_na_sentinel=False)[0], pd.factorize(target)[0]
    if coded.max() >= len(coded) / _FEWEST_ROWS or not _decides(coded, labels):
        return False
    if not pd.api.types.is_numeric_dtype(values):
        return True
    in_order = pd.Series(labels).groupby(values.to_numpy()).median()
    return np.count_nonzero(np.diff(in_order)) > labels.max() + 1


def nearly_decides(values: pd.Series, target: np.ndarray, classify: bool) -> bool:
    """Whether this number alone predicts the target. The data cannot say which came first."""
    known = values.notna().to_numpy()
    if values.dtype != float or known.sum() < max(50, len(known) / 2) or values.nunique() < 3:
        return False
    pairs = pd.DataFrame({"x": values[known], "y": target[known]})
    if not classify:
        return bool(abs(pairs.corr("spearman").iloc[0, 1]) > 0.999)
    spans = pairs.groupby("y")["x"].agg(["min", "max"]).sort_values("min").to_numpy()
    return len(spans) > 1 and bool((spans[1:, 0] > spans[:-1, 1]).all())


def _decides(cause: np.ndarray, effect: np.ndarray) -> bool:
    counts = pd.DataFrame({"cause": cause, "effect": effect}).value_counts()
    errors = len(effect) - counts.groupby(level="cause").max().sum()
    by_constant = len(effect) - np.bincount(effect).max()
    return bool(by_constant >= _FEWEST_ROWS and errors <= _SLIPS * by_constant)


def _steps_with(coded: np.ndarray, target: np.ndarray) -> bool:
    """Whether each value belongs to a range of the target, as a band of prices does.

    Such ranges meet where rows are as dense as elsewhere. A strong feature leaves gaps.
    """
    pairs = pd.DataFrame({"y": target, "x": coded}).drop_duplicates().sort_values("y")
    y, x = pairs["y"].to_numpy(), pairs["x"].to_numpy()
    count, edges = len(np.unique(x)), np.flatnonzero(x[1:] != x[:-1])
    is_used = len(coded) - np.bincount(coded).max() >= _FEWEST_ROWS and 1 < count <= len(y) / 3
    if not is_used or len(edges) > 1.1 * count or (np.diff(y) == 0).sum() > count / 10:
        return False
    places = np.arange(len(y) - 1)
    gaps = y[np.minimum(places + 3, len(y) - 1)] - y[np.maximum(places - 2, 0)]
    is_common = pd.Series(target).value_counts()[y].to_numpy() >= _FEWEST_ROWS  # such as 0
    is_dense = (gaps < 4 * np.median(gaps)) | is_common[:-1] | is_common[1:]
    return bool(is_dense[edges].mean() >= 0.5)


def _moves_with(values: pd.Series, target: np.ndarray) -> bool:
    """Whether it seldom turns as the target rises. Noise makes it turn at most rows."""
    counts = values.value_counts()  # a value such as 0 may stand for "does not apply"
    is_filler = len(counts) > 1 and counts.iloc[0] >= max(_FEWEST_ROWS, 3 * counts.iloc[1])
    values = values.mask(values == counts.index[0]) if is_filler else values
    pairs = pd.DataFrame({"y": target, "x": values.rank()}).dropna()
    scatter = (pairs["x"] - pairs.groupby("y")["x"].transform("mean")).var()
    if len(pairs) < len(target) / 5 or not scatter <= 0.01 * pairs["x"].var():
        return False
    steps = np.diff(pairs.groupby("y")["x"].mean())
    signs = np.sign(steps[steps != 0])
    turns = int(np.count_nonzero(np.diff(signs)))
    return len(signs) >= _FEW_VALUES and turns <= 2 + 0.05 * len(signs)
