"""Dates on which the target drifts. Shuffled, such rows would train a model on their own future."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from .likeness import clear_likeness, label_means

_MOST_ROWS = 5000  # enough to see any drift that matters
_FEWEST_ROWS = 40
_LEAST_LIKENESS = 0.02
_MOST_FEATURES = 50
_BIRTH = re.compile(r"birth|born|\bdob\b|bday|geburt|naissance|nacimiento")
_TIME = re.compile(
    r"(^| )(date|datetime|datum|fecha|day|month|time|timestamp|ts|epoch|period|at|on"
    r"|created|updated|modified|yyyymm(dd)?|unix\w*|utc)( (ms|s|num|key|id|int))?$|^date |date$"
)
# The ranges of spreadsheets' days, and of seconds and milliseconds since 1970.
_COUNTS_OF_TIME = [(25_000, 60_000), (3e8, 2.5e9), (3e11, 2.5e12)]


def times_among(features: pd.DataFrame, dates: Collection[str]) -> dict[str, pd.Series]:
    """Dates, numbers that are written or named as dates, and a year with its month and day."""
    words = {name: _words(name) for name in features}
    found = {
        name: features[name]
        for name in features
        if not _BIRTH.search(words[name])  # that is an age
        and features[name].dtype == float
        # A time of day is under 1.
        and (features[name].min() > 1 if name in dates else _is_time(words[name], features[name]))
    }
    parts = {word: name for name, word in words.items() if features[name].dtype == float}
    if {"year", "month"} <= parts.keys():
        day = features[parts["day"]] if "day" in parts else 1
        found[parts["year"]] = (
            10_000 * features[parts["year"]] + 100 * features[parts["month"]] + day
        )
    return found


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold().strip()


def _is_time(words: str, values: pd.Series) -> bool:
    known = values.dropna()
    for days in (known, 100 * known + 1):  # 20240131, or 202401
        month, day = days // 100 % 100, days % 100
        if (days.between(19e6, 21e6) & month.between(1, 12) & day.isin(range(1, 32))).all():
            return True
    is_named = bool(_TIME.search(words)) and not words.endswith(("to date", "candidate", "update"))
    return is_named and any(known.between(*ends).all() for ends in _COUNTS_OF_TIME)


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
