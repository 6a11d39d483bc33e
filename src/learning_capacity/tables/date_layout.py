"""Decides whether 01/02/03 has the day, the month or the year first, from its whole column.

Each layout gets a penalty for how unlikely its dates would be, roughly a negative log-likelihood.
"""

import math
import re
from dataclasses import dataclass

import numpy as np

from .date_shapes import DAY_FIRST, MONTH_FIRST, ParsedDays, as_dates, layouts_of, read_days

# A layout whose penalty is higher than the best by this much is ruled out.
_DECISIVE_PENALTY = 6
_IMPOSSIBLE_DATE_PENALTY = 10
# Typing errors do not explain impossible dates in a larger share of the rows.
_MOST_TYPO_SHARE = 0.05
_TOO_MANY_TYPOS_PENALTY = 1000
_AGAINST_CONVENTION_PENALTY = 7
_YEARS_LIKE_DAYS_PENALTY = 100
_DISORDER_WEIGHT = 9
_STRETCH_WEIGHT = 4
_DAYS_PER_YEAR = 366


@dataclass(frozen=True)
class Candidate:
    """A column's dates as read in one layout."""

    layout: str | None  # None if no date needs one
    days: np.ndarray  # for each distinct text; NaN where it is no date in this layout
    centuries_are_certain: bool
    penalty: float


def rank_layouts(texts: list[str], codes: np.ndarray, day_first: bool | None) -> list[Candidate]:
    """Return every layout that some text fits, the likeliest first.

    `texts` are the distinct dates, and `codes` gives each row's position among them. `day_first`
    is the convention of the file's other columns, if known.
    """
    layouts_by_text = {text: layouts_of(text) for text in texts}
    ambiguous = [text for text in texts if layouts_by_text[text]]
    if not ambiguous:
        parsed = read_days(texts, None)
        return [Candidate(None, parsed.days, parsed.centuries_are_certain, penalty=0.0)]

    if all(re.search(r"[0-9]\.[0-9]", text) for text in ambiguous):
        day_first = True  # nobody writes 01.31.2024
    unconventional_layout = {True: MONTH_FIRST, False: DAY_FIRST, None: None}[day_first]

    layouts = dict.fromkeys(layout for text in ambiguous for layout in layouts_by_text[text])
    candidates = []
    for layout in layouts:
        parsed = read_days(texts, layout)
        penalty = _penalty(parsed, codes, is_unconventional=layout == unconventional_layout)
        candidates.append(Candidate(layout, parsed.days, parsed.centuries_are_certain, penalty))
    return sorted(candidates, key=lambda candidate: candidate.penalty)


def close_runners_up(ranked: list[Candidate]) -> list[Candidate]:
    """Return the candidates after the first that the evidence does not rule out."""
    highest_penalty = ranked[0].penalty + _DECISIVE_PENALTY
    return [candidate for candidate in ranked[1:] if candidate.penalty < highest_penalty]


def _penalty(parsed: ParsedDays, codes: np.ndarray, is_unconventional: bool) -> float:
    """Add up the evidence against a layout."""
    days_by_row = parsed.days[codes]
    penalty = _IMPOSSIBLE_DATE_PENALTY * np.isnan(parsed.days).sum()
    penalty += _spread_penalty(parsed.days) + _disorder_penalty(days_by_row)
    if np.isnan(days_by_row).mean() > _MOST_TYPO_SHARE:
        penalty += _TOO_MANY_TYPOS_PENALTY
    if is_unconventional:
        penalty += _AGAINST_CONVENTION_PENALTY
    years = parsed.short_years
    if years and 1 <= years[0] <= 3 and 29 <= years[-1] <= 31:  # they run like a month's days
        penalty += _YEARS_LIKE_DAYS_PENALTY
    return penalty


def _spread_penalty(days: np.ndarray) -> float:
    """Return minus the log-probability of these dates, if drawn from a regular calendar.

    The calendar is the smallest that holds them all: a slot every so many days, or months.
    """
    dates = as_dates(days).unique().sort_values()
    if dates.empty:
        return math.inf
    year_count = dates.year.max() - dates.year.min() + 1
    are_month_boundaries = dates.is_month_start.all() or dates.is_month_end.all()
    are_monthly = are_month_boundaries or dates.day.nunique() == 1
    ticks = 12 * dates.year + dates.month if are_monthly else (dates - dates[0]).days
    step = max(np.gcd.reduce(np.diff(ticks), initial=0), 1)
    slot_count = (ticks[-1] - ticks[0]) // step + 1
    filled_share = len(dates) / slot_count

    # Taking days for years stretches a few months thinly over decades.
    stretch_penalty = 0.0
    if not are_month_boundaries and filled_share <= 0.5:
        stretch_penalty = _STRETCH_WEIGHT * math.log(year_count)

    # The 10th of each month from 2005 to 2020 is as tidy as the 5th to 20th of each month of 2010.
    # Neither may win by its tidiness, so both count as drawn from whole years.
    skips_part_of_each_month = filled_share < 0.9 and dates.day.max() - dates.day.min() < 26
    if are_monthly and not are_month_boundaries:
        slot_count = max(slot_count, _DAYS_PER_YEAR)
    elif not are_monthly and skips_part_of_each_month:
        slot_count = _DAYS_PER_YEAR * year_count
    return len(days) * math.log(slot_count) + stretch_penalty


def _disorder_penalty(days_by_row: np.ndarray) -> float:
    """Return 0 for sorted rows, and more for each row that steps against the file's direction."""
    steps = np.diff(days_by_row[~np.isnan(days_by_row)])
    steps_against = min((steps > 0).sum(), (steps < 0).sum())
    return _DISORDER_WEIGHT * math.log1p(steps_against)
