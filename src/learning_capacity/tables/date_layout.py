"""Whether 01/02/03 has the day, the month or the year first, from the evidence of its column."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .date_shapes import DAY_FIRST, DAY_ZERO, MONTH_FIRST, layouts_of, read_days

# Evidence is added up as surprise, in nats. A layout this much more surprising is ruled out.
_DECISIVE = 6
_PER_IMPOSSIBLE_DATE = 10
_TOO_MANY_FOR_SLIPS = 1000
_AGAINST_CUSTOM = 7
_YEARS_LIKE_DAYS = 100


@dataclass(frozen=True)
class Candidate:
    layout: str | None  # None if no date needs one
    days: np.ndarray  # for each distinct text
    centuries_certain: bool
    surprise: float


def weigh_layouts(texts: list[str], codes: np.ndarray, day_first: bool | None) -> list[Candidate]:
    """Every layout that some text fits, the likeliest first. `codes` gives each row's text."""
    fitting = {text: layouts_of(text) for text in texts}
    unclear = [text for text in texts if fitting[text]]
    if not unclear:
        days, _, certain = read_days(texts, None)
        return [Candidate(None, days, certain, 0.0)]
    if all(re.search(r"[0-9]\.[0-9]", text) for text in unclear):
        day_first = True  # nobody writes 01.31.2024
    against_custom = {True: MONTH_FIRST, False: DAY_FIRST, None: None}[day_first]

    candidates = []
    for layout in dict.fromkeys(layout for text in unclear for layout in fitting[text]):
        days, short_years, certain = read_days(texts, layout)
        surprise = _PER_IMPOSSIBLE_DATE * np.isnan(days).sum()
        surprise += _spread(days) + _disorder(days[codes])
        if np.isnan(days[codes]).mean() > 0.05:
            surprise += _TOO_MANY_FOR_SLIPS
        if layout == against_custom:
            surprise += _AGAINST_CUSTOM
        if short_years and 1 <= short_years[0] <= 3 and 29 <= short_years[-1] <= 31:
            surprise += _YEARS_LIKE_DAYS
        candidates.append(Candidate(layout, days, certain, surprise))
    return sorted(candidates, key=lambda candidate: candidate.surprise)


def close_rivals(candidates: list[Candidate]) -> list[Candidate]:
    """Those that the evidence does not tell from the likeliest."""
    return [
        other for other in candidates[1:] if other.surprise < candidates[0].surprise + _DECISIVE
    ]


def as_dates(days: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.datetime64(DAY_ZERO) + days[~np.isnan(days)].astype(int))


def _spread(days: np.ndarray) -> float:
    """The surprise of drawing these dates from the smallest regular calendar that holds them."""
    dates = as_dates(days).unique().sort_values()
    if dates.empty:
        return math.inf
    years = dates.year.max() - dates.year.min() + 1
    marks_periods = dates.is_month_start.all() or dates.is_month_end.all()
    is_monthly = marks_periods or dates.day.nunique() == 1
    ticks = 12 * dates.year + dates.month if is_monthly else (dates - dates[0]).days
    step = max(np.gcd.reduce(np.diff(ticks), initial=0), 1)
    slots = (ticks[-1] - ticks[0]) // step + 1
    filled = len(dates) / slots
    # Taking days for years stretches a few months thinly over decades.
    stretch = 0 if marks_periods or filled > 0.5 else 4 * math.log(years)
    # The 10th of each month from 2005 to 2020 is as tidy as the 5th to 20th of each month of 2010.
    if is_monthly and not marks_periods:
        slots = max(slots, 366)
    elif not is_monthly and filled < 0.9 and dates.day.max() - dates.day.min() < 26:
        slots = 366 * years
    return len(days) * math.log(slots) + stretch


def _disorder(days: np.ndarray) -> float:
    """Grows with the rows that step against the file's direction, from 0 for a sorted file."""
    steps = np.diff(days[~np.isnan(days)])
    return 9 * math.log1p(min((steps > 0).sum(), (steps < 0).sum()))
