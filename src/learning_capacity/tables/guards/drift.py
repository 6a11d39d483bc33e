"""Proposes columns as the time of each row. Shuffled, such rows train a model on their future.

A *drift* is a change of the target over time that the features do not explain. The *probe* is a
cheap model, which measures the share of its error that rows of one group give away about each
other.
"""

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
    """Return the time with which the target drifts most, if it does with any.

    `numbers` has the numeric columns, and `dates` names those of them that were read as dates.
    """
    times = list(_proposed_times(numbers, dates))
    times.sort(key=lambda time: (not time.is_the_rows_date, time.degree))
    drifts = [_drift(time, probe) for time in times[:_MOST_PROPOSALS]]
    if max(drifts, default=0) > _LEAST_DRIFT:
        return times[np.argmax(drifts)].values
    return None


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
    # So any feature that only rises with it is zeroed. Blanks sort last, and are cut off.
    stride = len(ranks) // _SAMPLE_ROWS + 1
    in_order = positions.argsort()[: time.values.count() : stride]
    is_time = (np.diff(probe.features[in_order], axis=0) >= 0).all(axis=0)
    detrended = replace(
        probe, features=probe.features * ~is_time, target=residuals(probe.target, trends)
    )
    long_stretches = positions * _STRETCHES // 1
    short_stretches = ranks // _NEIGHBOURS
    shares = [
        detrended.shared_error(group_codes(stretches), trends)
        for stretches in (long_stretches, short_stretches)
    ]
    is_rough = time.degree == _DEGREE_OF_AN_AGE and max(shares) > _LEAST_ROUGHNESS
    if time.is_the_rows_date or is_rough:  # score the future
        shares.append(probe.error_saved(group_codes(positions >= 0.5)))
    return max(shares)


def _trends(target: np.ndarray, positions: np.ndarray, degree: int) -> np.ndarray:
    """Return polynomials in the positions, and the likeliest step, as at the age of retirement.

    `positions` are the rows' places in time, from 0 to 1. The result has a column for each trend.
    """
    positions = np.nan_to_num(positions, nan=0.5)
    degree = min(degree, len(target) // 10)  # so that few rows are not fitted exactly
    basis = np.polynomial.chebyshev.chebvander(2 * positions - 1, degree)
    in_order = positions.argsort()
    running_sums = residuals(target, basis)[in_order].cumsum(axis=0)
    # The running sum of the residuals strays furthest from 0 at a step.
    row_of_step = in_order[(running_sums**2).sum(axis=1).argmax()]
    step = positions[row_of_step]
    return np.column_stack([basis, positions > step])
