"""Dates and times as days since 1899-12-30, the number that a spreadsheet stores for them."""

import warnings

import numpy as np
import pandas as pd

from .cell_text import BLANK_AMONG_NUMBERS, TEXT
from .number_text import Numbers

_TIME = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[AaPp][Mm])?"
_AND_TIME = rf"(?:,?[T ]{_TIME}(?: ?(?:Z|UTC|GMT|[-+][0-9]{{2}}(?::?[0-9]{{2}})?))?)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_YEAR = r"(?:[0-9]{4}|[0-9]{2})"
_YEAR_FIRST = rf"[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}{_AND_TIME}|[12][0-9]{{3}}-[01][0-9]"
_YEAR_LAST = rf"[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.]{_YEAR}{_AND_TIME}"
_NAMED_MONTH = (
    rf"(?:[A-Za-z]{{3,9}},? )?(?:[0-9]{{1,2}}\.?[- ]{_MONTH}[- ]|{_MONTH} [0-9]{{1,2}},? )"
    rf"{_YEAR}{_AND_TIME}|{_MONTH}[- ][0-9]{{4}}"
)
_DAY_ZERO = pd.Timestamp("1899-12-30", tz="UTC")


def parse_dates(cells: pd.Series) -> Numbers | None:
    """The column as days, or None unless nine in ten of its filled cells are dates or times."""
    filled = ~cells.str.lower().isin(BLANK_AMONG_NUMBERS).to_numpy(bool)
    shapes = f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED_MONTH}|{_TIME})"
    shaped = cells.str.fullmatch(shapes).to_numpy(bool)
    if shaped.sum() <= 0.9 * filled.sum():
        return None
    doubts: list[str] = []
    codes, distinct = pd.factorize(_year_first(cells[shaped], doubts))
    text = pd.Series(distinct, dtype=TEXT)
    text = text.mask(text.str.fullmatch(_TIME), "1899-12-30 " + text)
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on each guess of a format
        stamps = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
        days = ((stamps - _DAY_ZERO) / pd.Timedelta(days=1)).to_numpy(float, copy=True)
        rest = np.isnan(days)
        stamps = pd.to_datetime(text[rest], format="mixed", utc=True, errors="coerce")
        days[rest] = (stamps - _DAY_ZERO) / pd.Timedelta(days=1)
    values = np.full(len(cells), np.nan)
    values[shaped] = days[codes]
    unread = filled & np.isnan(values)
    return Numbers(values, unread, "", doubts) if unread.sum() < 0.1 * filled.sum() else None


def _year_first(cells: pd.Series, doubts: list[str]) -> pd.Series:
    """Rewrite 31/01/2024 and 1/31/2024, with one order of day and month for the whole column."""
    year_last = cells.str.fullmatch(_YEAR_LAST).to_numpy(bool)
    if not year_last.any():
        return cells
    parts = cells[year_last].str.extract(r"([0-9]+)([-/.])([0-9]+)[-/.]([0-9]+)(.*)")
    first, second = parts[0].astype(int), parts[2].astype(int)
    for_days, for_months = (first > 12).sum(), (second > 12).sum()
    dotted = (parts[1] == ".").all()
    day_first = for_days > for_months or (for_days == for_months and dotted)
    unproven = not (for_days or for_months or dotted) and (first != second).any()
    if unproven or (for_days and for_months):
        line = parts.index[(first != second).to_numpy(bool)][0]
        doubts.append(
            f"{cells.name!r} is ambiguous: dates such as {cells[line]!r} (line {line}) were read "
            f"with the {'day' if day_first else 'month'} first. Save them as 2024-01-31."
        )
    day, month = (parts[0], parts[2]) if day_first else (parts[2], parts[0])
    year = parts[3].astype(int)
    year = year.mask(year < 69, year + 2000).mask(year.between(69, 99), year + 1900)
    rewritten = year.astype(TEXT) + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + parts[4]
    cells = cells.copy()
    cells[year_last] = rewritten.where(month.astype(int) <= 12, "")
    return cells
