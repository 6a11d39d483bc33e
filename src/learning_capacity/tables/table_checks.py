"""Signs that held-out rows are not new to the model, which would make a curve look too good."""

import numpy as np
import pandas as pd

from .cell_text import counted


def leak_warnings(features: pd.DataFrame, target: np.ndarray, task: str) -> list[str]:
    gives_away = _gives_away_labels if task == "classification" else _gives_away_amounts
    coded = pd.Series(pd.factorize(target)[0] if task == "classification" else target)
    return [
        f"{name!r} gives the target away almost exactly. If it is a copy of the target, or is "
        "only known afterwards, leave it out with --drop (in a config, `drop`)."
        for name, values in features.items()
        if gives_away(values, coded)
    ]


def _gives_away_labels(values: pd.Series, labels: pd.Series) -> bool:
    """Whether one label per value, or per range of values, removes 98% of the errors."""
    if values.dtype == float and values.nunique() > len(values) / 5:
        ordered = labels.to_numpy()[np.argsort(values.to_numpy(), kind="stable")]
        if len(values) < 50 or np.count_nonzero(np.diff(ordered)) > labels.max():
            return False
        # Rows sorted by label would otherwise make one run out of the ties and the blanks.
        return bool((labels.groupby(values, dropna=False).nunique() == 1).all())
    if values.nunique() > max(labels.nunique(), len(values) / 5):
        return False
    counts = labels.groupby([pd.factorize(values)[0], labels]).size()
    errors = len(labels) - counts.groupby(level=0).max().sum()
    return errors <= 0.02 * (len(labels) - labels.value_counts().max())


def _gives_away_amounts(values: pd.Series, amounts: pd.Series) -> bool:
    known = values.notna()
    if values.dtype != float or known.mean() < 0.5:
        return False
    if min(values.nunique(), amounts[known].nunique()) < 3:
        return False
    return abs(np.corrcoef(values[known].rank(), amounts[known].rank())[0, 1]) > 0.999


def duplicate_warnings(features: pd.DataFrame, target: np.ndarray) -> list[str]:
    rows = pd.DataFrame({"x": pd.util.hash_pandas_object(features, index=False), "y": target})
    copies = int(rows.duplicated().sum())
    if copies < max(3, 0.05 * len(rows)):
        return []
    return [
        f"The table has {counted(copies, 'duplicate row')} ({copies / len(rows):.0%}). If they are "
        "copies of one record, remove them: a model that memorises looks better than it is."
    ]


def time_order_warnings(dates: pd.DataFrame) -> list[str]:
    return [
        f"The rows are in order of {name!r}. If this is a time series, the result is too hopeful: "
        "rows are shuffled, so models are trained on the future of the rows that score them. "
        "To score them only on their future, pass --order COLUMN."
        for name, days in dates.items()
        if days.nunique() > 10
        and (days.dropna().is_monotonic_increasing or days.dropna().is_monotonic_decreasing)
    ][:1]
