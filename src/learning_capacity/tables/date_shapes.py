"""The ways in which a date is written, and the day that each text means in a given layout.

A day is counted from 1899-12-30, as a spreadsheet does. A month, quarter or week is its first day.
"""

import re
from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np

DAY_ZERO = date(1899, 12, 30)
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "dd/mm/yy", "mm/dd/yy", "yy/mm/dd"
MONTH_AND_YEAR, MONTH_AND_DAY = "month and year", "month and day"

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = (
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

_CLEAR = (
    rf"(?P<year>[0-9]{{4}})[-/.年]{_MONTH}[-/.月]{_DAY}日?",
    rf"{_YEAR}(?P<month>[01][0-9])(?P<day>[0-3][0-9])",
    rf"{_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}",
    rf"{_WEEKDAY}{_NTH_DAY}[-/ ]?{_NAME}[-/, ]*{_ANY_YEAR}",
    rf"{_WEEKDAY}{_NAME}[-/ ]{_NTH_DAY},?[-/ ]{_ANY_YEAR}",
    rf"{_YEAR}(?:[-/年]|[- ]?M){_MONTH}月?",
    rf"{_MONTH}[-/]{_YEAR}",
    rf"{_YEAR}[-/ ]?{_NAME}",
    rf"{_NAME}[-/, ]*{_YEAR}",
    rf"{_NAME} ?'{_SHORT_YEAR}",
    rf"(?:FY ?)?{_ANY_YEAR}[-/. ]?Q{_QUARTER}",
    rf"Q{_QUARTER}[-/.' ]*(?:FY ?)?{_ANY_YEAR}",
    rf"{_QUARTER}Q[-/' ]?{_ANY_YEAR}",
    rf"{_YEAR}[- ]?W(?P<week>[0-4]?[0-9]|5[0-3])(?:-(?P<weekday>[1-7]))?",
    r"W(?P<week>[0-4]?[0-9]|5[0-3])[-/ ]" + _YEAR,
)
_UNCLEAR = {
    MONTH_FIRST: (rf"{_WEEKDAY}{_MONTH}[-/.]{_DAY}[-/.]{_ANY_YEAR}",),
    DAY_FIRST: (rf"{_WEEKDAY}{_DAY}[-/.]{_MONTH}[-/.]{_ANY_YEAR}",),
    YEAR_FIRST: (rf"{_SHORT_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",),
    # A spreadsheet rewrites Jan-05 as 5-Jan.
    MONTH_AND_YEAR: (rf"{_NAME}[-/ ]?{_SHORT_YEAR}", rf"(?P<year>[0-9]{{1,2}})-{_NAME}"),
    MONTH_AND_DAY: (rf"{_NAME}[-/ ]?{_DAY}", rf"{_DAY}[-/ ]{_NAME}"),
}
_YEAR_BEYOND_RECORDS = 30  # two-digit years that skip it end before 2030


def _fields(text: str, shapes: Sequence[str]) -> dict[str, str]:
    matches = (re.fullmatch(shape, text, re.IGNORECASE) for shape in shapes)
    return next((match.groupdict("") for match in matches if match), {})


def is_clear_date(text: str) -> bool:
    return bool(_fields(text, _CLEAR))


def layouts_of(text: str) -> list[str]:
    """The layouts that a text such as 01/02/03 has the shape of."""
    return [layout for layout, shapes in _UNCLEAR.items() if _fields(text, shapes)]


def read_days(texts: Sequence[str], layout: str | None) -> tuple[np.ndarray, list[int], bool]:
    """The days (NaN for none), the two-digit years, and whether their centuries are certain."""
    shapes = _CLEAR if layout is None else (*_UNCLEAR[layout], *_CLEAR)
    found = [_fields(text, shapes) for text in texts]
    written = {fields["year"] for fields in found if "year" in fields and _day(fields, 2000)}
    short = sorted({int(year) for year in written if len(year) <= 2})
    first_year, certain = _century_start(short, [int(year) for year in written if len(year) > 2])

    days = np.full(len(texts), np.nan)
    for i, fields in enumerate(found):
        text = fields.get("year", "2000")  # a leap year, so that Feb 29 exists
        year = int(text) if len(text) > 2 else first_year + (int(text) - first_year) % 100
        if fields and (day := _day(fields, year)):
            days[i] = (day - DAY_ZERO).days
    return days, short, certain


def _day(fields: dict[str, str], year: int) -> date | None:
    if "week" in fields:  # counted on from week 1, since some calendars have a week 0 or 53
        start = date.fromisocalendar(year, 1, int(fields.get("weekday") or 1))
        return start + timedelta(weeks=int(fields["week"]) - 1)
    if "quarter" in fields:
        return date(year, 3 * int(fields["quarter"]) - 2, 1)
    text = fields["month"].casefold()
    try:
        month = int(text) if text.isdigit() else _MONTHS.index(text[:3]) + 1
        return date(year, month, int(fields.get("day", 1)))
    except ValueError:
        return None


def _century_start(short: list[int], full: list[int]) -> tuple[int, bool]:
    """The first of the hundred years that hold the two-digit ones as one compact span."""
    if not short:
        return 1950, True
    gaps = np.diff(short, append=short[0] + 100)
    widest = int(gaps.argmax())
    first, last = short[(widest + 1) % len(short)], short[widest]
    second_widest = np.delete(gaps, widest).max(initial=0)
    is_in_the_future = (_YEAR_BEYOND_RECORDS - last) % 100 < gaps[widest]
    certain = gaps[widest] >= 2 * second_widest or (
        gaps[widest] > second_widest and is_in_the_future
    )
    span = (last - first) % 100
    if full:
        centuries = round((np.median(full) - first - span / 2) / 100)
        return first + 100 * centuries, bool(certain)
    last_year = 1950 + (last - 1950) % 100
    return last_year - span, bool(certain)
