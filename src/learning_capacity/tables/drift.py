"""Dates on which the target drifts. Shuffled, such rows would train a model on their own future."""

import re

import numpy as np
import pandas as pd

from .likeness import clear_likeness, label_means

_MOST_ROWS = 5000  # enough to see any drift that matters
_FEWEST_ROWS = 40
_LEAST_LIKENESS = 0.02
_MOST_FEATURES = 50
_BIRTH = re.compile(r"birth|born|\bdob\b|bday|geburt|naissance|nacimiento")
_TIME = re.compile(r"date|timestamp")


def is_time(name: str, kind: str, values: pd.Series) -> bool:
    """A date, or a number such as 20240131 that is named as one. A birthday is an age."""
    words = name.casefold().replace("_", " ")
    is_dated = kind == "date" or (kind == "number" and bool(_TIME.search(words)))
    # A time of day is under 1, and a count of days or a duration is seldom as large as a date.
    return (
        is_dated and values.min() > (1 if kind == "date" else 20_000) and not _BIRTH.search(words)
    )


def drift(
    times: pd.Series, target: np.ndarray, features: pd.DataFrame, groups: np.ndarray | None
) -> float:
    """How much more alike rows are for being near in time; 0 unless that is beyond chance.

    It is looked for in the target, in what the features leave of it, and in their effect on it.
    """
    known = np.random.RandomState(0).permutation(np.flatnonzero(times.notna()))
    found = []
    for values in _series(target, features):
        if groups is None:
            found.append(_in_time(times, values, known))
        else:  # the rows of a group are alike, and often near in time too
            one_each = known[np.sort(np.unique(groups[known], return_index=True)[1])]
            with_mates = known[np.bincount(groups)[groups[known]] > 1]
            within = values - label_means(values, groups)[groups]
            found += [_in_time(times, values, one_each), _in_time(times, within, with_mates)]
    return max(found)


def _series(target: np.ndarray, features: pd.DataFrame) -> list[np.ndarray]:
    numbers = features.select_dtypes("number").iloc[:, : min(_MOST_FEATURES, len(target) // 20)]
    if numbers.empty:
        return [target]
    x = (numbers.rank(pct=True).fillna(0.5) - 0.5).to_numpy()
    x, centred = x - x.mean(0), target - target.mean(0)
    fitted = x @ np.linalg.lstsq(x, centred)[0]
    left = centred - fitted
    return [target, left, (left * fitted).sum(1, keepdims=True)]


def _in_time(times: pd.Series, values: np.ndarray, shuffled: np.ndarray) -> float:
    """By stretches of 2, 8, 32 rows and so on, and by tenths of them all."""
    rows = shuffled[:_MOST_ROWS]
    if len(rows) < _FEWEST_ROWS or np.ptp(values[rows], axis=0).max() < 1e-9:
        return 0.0
    rows = rows[np.argsort(times.to_numpy()[rows], kind="stable")]
    lengths = [*(n for n in (2, 8, 32, 128) if n < len(rows) / 10), -(-len(rows) // 10)]
    stretches = [np.arange(len(rows)) // length for length in lengths]
    return clear_likeness(values[rows], stretches, _LEAST_LIKENESS)
