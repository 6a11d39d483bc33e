"""The ways in which a date is written, and the day that each text means in a given layout.

A layout says how to read an ambiguous text such as 01/02/03. Days are counted from 1899-12-30, as
a spreadsheet counts them. A month, quarter or week stands for its first day.

The date libraries are not used, because each lacks some of these shapes, and none tells that a
text fits two layouts or has no year.
"""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

DAY_ZERO = date(1899, 12, 30)

# The layouts, as messages name them.
DAY_FIRST = "dd/mm/yy"
MONTH_FIRST = "mm/dd/yy"
YEAR_FIRST = "yy/mm/dd"
MONTH_AND_YEAR = "month and year"
MONTH_AND_DAY = "month and day"

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAME = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_WEEKDAY = r"(?:[a-z]{3,9},? )?"
_DAY = r"(?P<day>[0-9]{1,2})"
_NTH_DAY = rf"{_DAY}(?:\.|st|nd|rd|th)?"
_MONTH = r"(?P<month>[0-9]{1,2})"
_YEAR = r"(?P<year>(?:1[5-9]|2[01])[0-9]{2})"  # without a day, 1/4000 is rather a fraction
_SHORT_YEAR = r"(?P<year>[0-9]{2})"
_ANY_YEAR = r"(?P<year>[0-9]{4}|[0-9]{2})"
_QUARTER = r"(?P<quarter>[1-4])"
_WEEK = r"(?P<week>[0-4]?[0-9]|5[0-3])"

_CLEAR_SHAPES = (
    rf"(?P<year>[0-9]{{4}})[-/.年]{_MONTH}[-/.月]{_DAY}日?",  # 2024-01-31
    rf"{_YEAR}(?P<month>[01][0-9])(?P<day>[0-3][0-9])",  # 20240131
    rf"{_YEAR}[-/ ]{_MONTH_NAME}[-/ ]{_DAY}",  # 2024-Jan-31
    rf"{_WEEKDAY}{_NTH_DAY}[-/ ]?{_MONTH_NAME}[-/, ]*{_ANY_YEAR}",  # Wed, 31 Jan 2024
    rf"{_WEEKDAY}{_MONTH_NAME}[-/ ]{_NTH_DAY},?[-/ ]{_ANY_YEAR}",  # January 31st, 2024
    rf"{_YEAR}(?:[-/年]|[- ]?M){_MONTH}月?",  # 2024-01, 2024M01
    rf"{_MONTH}[-/]{_YEAR}",  # 01/2024
    rf"{_YEAR}[-/ ]?{_MONTH_NAME}",  # 2024 Jan
    rf"{_MONTH_NAME}[-/, ]*{_YEAR}",  # January 2024
    rf"{_MONTH_NAME} ?'{_SHORT_YEAR}",  # Jan '24
    rf"(?:FY ?)?{_ANY_YEAR}[-/. ]?Q{_QUARTER}",  # 2024Q1
    rf"Q{_QUARTER}[-/.' ]*(?:FY ?)?{_ANY_YEAR}",  # Q1 2024
    rf"{_QUARTER}Q[-/' ]?{_ANY_YEAR}",  # 1Q24
    rf"{_YEAR}[- ]?W{_WEEK}(?:-(?P<weekday>[1-7]))?",  # 2024-W05, 2024-W05-3
    rf"W{_WEEK}[-/ ]{_YEAR}",  # W05 2024
)
_SHAPES_BY_LAYOUT = {
    MONTH_FIRST: (rf"{_WEEKDAY}{_MONTH}[-/.]{_DAY}[-/.]{_ANY_YEAR}",),
    DAY_FIRST: (rf"{_WEEKDAY}{_DAY}[-/.]{_MONTH}[-/.]{_ANY_YEAR}",),
    YEAR_FIRST: (rf"{_SHORT_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",),
    MONTH_AND_YEAR: (
        rf"{_MONTH_NAME}[-/ ]?{_SHORT_YEAR}",
        rf"(?P<year>[0-9]{{1,2}})-{_MONTH_NAME}",  # a spreadsheet rewrites Jan-05 as 5-Jan
    ),
    MONTH_AND_DAY: (rf"{_MONTH_NAME}[-/ ]?{_DAY}", rf"{_DAY}[-/ ]{_MONTH_NAME}"),
}

_LEAP_YEAR = 2000  # stands in for an unknown year, so that February 29 exists
_EARLIEST_LAST_YEAR = 1950  # a span of two-digit years ends between this and 2049
_FUTURE_SHORT_YEAR = 30  # no record is from 2030 yet

Fields = dict[str, str]  # the named groups of a shape, such as "year" and "month"


class ParsedDays(NamedTuple):
    """The result of reading some texts in one layout."""

    days: np.ndarray  # NaN where a text is no date
    short_years: list[int]  # the distinct two-digit years, sorted
    centuries_are_certain: bool


def is_clear_date(text: str) -> bool:
    """Whether the text is a date that can be read in only one way."""
    return bool(_match(text, _CLEAR_SHAPES))


def layouts_of(text: str) -> list[str]:
    """Return the layouts whose shape an ambiguous text such as 01/02/03 has."""
    return [layout for layout, shapes in _SHAPES_BY_LAYOUT.items() if _match(text, shapes)]


def as_dates(days: np.ndarray) -> pd.DatetimeIndex:
    """Convert day numbers to dates, leaving out the NaNs."""
    known_days = days[~np.isnan(days)].astype(int)
    return pd.DatetimeIndex(np.datetime64(DAY_ZERO) + known_days)


def read_days(texts: Sequence[str], layout: str | None) -> ParsedDays:
    """Convert each text to a day number. Without a layout, only clear dates are read."""
    shapes = _CLEAR_SHAPES if layout is None else (*_SHAPES_BY_LAYOUT[layout], *_CLEAR_SHAPES)
    matches = [_match(text, shapes) for text in texts]

    years = {
        fields["year"] for fields in matches if "year" in fields and _to_date(fields, _LEAP_YEAR)
    }
    short_years = sorted({int(year) for year in years if len(year) <= 2})
    full_years = [int(year) for year in years if len(year) > 2]
    first_year, is_certain = _century_window(short_years, full_years)

    days = np.full(len(texts), np.nan)
    for i, fields in enumerate(matches):
        if not fields:
            continue
        year_text = fields.get("year", str(_LEAP_YEAR))
        year = int(year_text)
        if len(year_text) <= 2:
            year = first_year + (year - first_year) % 100
        day = _to_date(fields, year)
        if day is not None:
            days[i] = (day - DAY_ZERO).days
    return ParsedDays(days, short_years, is_certain)


def _match(text: str, shapes: Sequence[str]) -> Fields:
    """Return the fields of the first shape that the text has, or none."""
    for shape in shapes:
        match = re.fullmatch(shape, text, re.IGNORECASE)
        if match:
            return match.groupdict("")
    return {}


def _to_date(fields: Fields, year: int) -> date | None:
    """Return the date in this year, or None if there is no such date."""
    if "week" in fields:  # counted on from week 1, since some calendars have a week 0 or 53
        in_first_week = date.fromisocalendar(year, 1, int(fields.get("weekday") or 1))
        return in_first_week + timedelta(weeks=int(fields["week"]) - 1)
    if "quarter" in fields:
        return date(year, 3 * int(fields["quarter"]) - 2, 1)
    month_text = fields["month"].casefold()
    try:
        month = int(month_text) if month_text.isdigit() else _MONTHS.index(month_text[:3]) + 1
        return date(year, month, int(fields.get("day", 1)))
    except ValueError:
        return None


def _century_window(short_years: list[int], full_years: list[int]) -> tuple[int, bool]:
    """Return the first of the 100 years that hold the two-digit years, and whether it is certain.

    Two-digit years lie on a circle. Cutting it at the widest gap makes them one compact span, such
    as 1985 to 2014. The span is then put near the column's four-digit years, if it has any.
    """
    if not short_years:
        return _EARLIEST_LAST_YEAR, True
    gaps = np.diff(short_years, append=short_years[0] + 100)
    cut = int(gaps.argmax())
    first = short_years[(cut + 1) % len(short_years)]
    last = short_years[cut]
    span = (last - first) % 100

    widest_gap = gaps[cut]
    second_gap = np.delete(gaps, cut).max(initial=0)
    gap_is_the_future = (_FUTURE_SHORT_YEAR - last) % 100 < widest_gap
    is_certain = widest_gap >= 2 * second_gap or (widest_gap > second_gap and gap_is_the_future)

    if full_years:
        centuries = round((np.median(full_years) - first - span / 2) / 100)
        return first + 100 * centuries, bool(is_certain)
    last_year = _EARLIEST_LAST_YEAR + (last - _EARLIEST_LAST_YEAR) % 100
    return last_year - span, bool(is_certain)
