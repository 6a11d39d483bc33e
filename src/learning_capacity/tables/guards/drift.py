"""Proposes columns as the time of each row. Shuffled, such rows train a model on their future."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..column_names import named_like_category, named_like_row_time, time_words
from .probe import Probe, group_codes, residuals

_LEAST_DRIFT = 0.1  # of the squared error
_LEAST_ROUGHNESS = 0.04
_FEWEST_COUNTS = 40  # different values of a counter: more than the hours or the days of a month
_MOST_PROPOSALS = 3
_STRETCHES = 60
_NEIGHBOURS = 6
_SAMPLE_ROWS = 1000
# The degrees of the smooth effect that a time may have as an attribute, and any other number.
_DEGREE_OF_AN_AGE = 5
_DEGREE_OF_A_NUMBER = 25
# 202401, 20240131, and seconds and milliseconds since 1970.
_RANGES_OF_DATES = [(190_001, 210_012), (19e6, 21e6), (1e9, 2e9), (1e12, 2e12)]
_CALENDAR = ("year", "quarter", "month", "week", "day", "hour", "minute")


class _Time(NamedTuple):
    values: pd.Series
    degree: int  # of the smooth effect that is no drift
    is_the_rows_date: bool = False  # then even a smooth one is


def drifting_time(numbers: pd.DataFrame, dates: Collection[str], probe: Probe) -> pd.Series | None:
    """Return the time with which the target drifts most, if it does with any."""
    times = list(_proposed_times(numbers, dates))
    times.sort(key=lambda time: (not time.is_the_rows_date, time.degree))
    drifts = [_drift(time, probe) for time in times[:_MOST_PROPOSALS]]
    return times[np.argmax(drifts)].values if max(drifts, default=0) > _LEAST_DRIFT else None


def _proposed_times(numbers: pd.DataFrame, dates: Collection[str]) -> Iterator[_Time]:
    """Yield a year with its finer parts, dates, and numbers that are named as times or sorted."""
    by_word = {" ".join(time_words(name)): name for name in numbers if named_like_row_time(name)}
    parts = [by_word[word] for word in _CALENDAR if word in by_word]
    if "year" in by_word and len(parts) > 1:
        ranks = numbers.groupby(parts).ngroup().astype(float)
        yield _Time(ranks.rename(parts[0]), _DEGREE_OF_AN_AGE, is_the_rows_date=True)

    for name, values in numbers.items():
        known = values.to_numpy()[~np.isnan(values.to_numpy())]
        if len(known) <= len(values) / 2:
            continue
        is_date = any(low <= known.min() and known.max() <= high for low, high in _RANGES_OF_DATES)
        if is_date or (name in dates and known.min() > 1):  # a time of day is under 1
            yield _Time(values, _DEGREE_OF_AN_AGE, is_the_rows_date=named_like_row_time(name))
            continue
        steps = np.diff(known)
        is_sorted = (steps.min() >= 0 or steps.max() <= 0) and not named_like_category(name)
        if (is_sorted or name in dates or time_words(name)) and values.nunique() >= _FEWEST_COUNTS:
            is_counter = named_like_row_time(name) and name not in dates
            yield _Time(values, _DEGREE_OF_AN_AGE if is_counter else _DEGREE_OF_A_NUMBER)


def _drift(time: _Time, probe: Probe) -> float:
    """Return the share of the error that rows near in time give away.

    An age acts smoothly. The time of an event leaves neighbours alike once that is removed.
    """
    ranks = time.values.rank(method="min").to_numpy() - 1
    positions = ranks / time.values.count()
    trends = _trends(probe.target, positions, time.degree)
    # Trees that saw the time would give a whole stretch the noise of the rows beside it.
    in_order = positions.argsort()[: time.values.count() : len(ranks) // _SAMPLE_ROWS + 1]
    is_time = (np.diff(probe.features[in_order], axis=0) >= 0).all(axis=0)
    detrended = replace(
        probe, features=probe.features * ~is_time, target=residuals(probe.target, trends)
    )
    shares = [
        detrended.shared_error(group_codes(stretches), trends)
        for stretches in (positions * _STRETCHES // 1, ranks // _NEIGHBOURS)
    ]
    is_rough = time.degree == _DEGREE_OF_AN_AGE and max(shares) > _LEAST_ROUGHNESS
    if time.is_the_rows_date or is_rough:  # score the future
        shares.append(probe.error_saved(group_codes(positions >= 0.5)))
    return max(shares)


def _trends(target: np.ndarray, positions: np.ndarray, degree: int) -> np.ndarray:
    """Return polynomials in the positions, and the likeliest step, as at the age of retirement."""
    positions = np.nan_to_num(positions, nan=0.5)
    basis = np.polynomial.chebyshev.chebvander(2 * positions - 1, min(degree, len(target) // 10))
    in_order = positions.argsort()
    running_sums = residuals(target, basis)[in_order].cumsum(axis=0)
    step = positions[in_order[(running_sums**2).sum(axis=1).argmax()]]
    return np.column_stack([basis, positions > step])
