"""Parses a column of dates or times as days since 1899-12-30, the numbers a spreadsheet stores."""

import re
import warnings
from collections import Counter

import numpy as np
import pandas as pd

from .cell_text import BLANK_AMONG_NUMBERS, TEXT, is_among
from .date_layout import Candidate, close_runners_up, rank_layouts
from .date_shapes import (
    DAY_FIRST,
    DAY_ZERO,
    MONTH_AND_DAY,
    MONTH_FIRST,
    as_dates,
    is_clear_date,
    layouts_of,
)
from .reading import FileStyle, Reading
from .row_numbers import first_cell

REMEDY = "Save the dates as 2024-01-31."

_TIME = (
    r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?"
    r"(?: ?[AaPp][Mm])?"
    r"(?: ?(?:Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?))?"
)
_TIME_AT_THE_END = rf"(?:^|,?[T ]){_TIME}$"
_SECONDS_PER_DAY = 86_400
# A spreadsheet shows its own day number, such as 45322, in a cell that has lost its date format.
_SERIAL_NUMBER = r"[1-9][0-9]{4}(?:[.,][0-9]+)?"
_SERIAL_REACH_DAYS = 50 * 365  # further from the written dates, it is a code such as 99999
_SAMPLE_SIZE = 100
_LEAST_SAMPLE_SHARE = 0.3  # of dates in the sample, for the whole column to be parsed
_LEAST_PROOF_SHARE = 0.1  # of a column's cells, to prove the file's convention


def puts_day_first(table: pd.DataFrame) -> bool | None:
    """Whether dates such as 31/01/2024 prove that the day comes first. None if none or both do."""
    month = "(?:0?[1-9]|1[0-2])"
    day_over_12 = "(?:1[3-9]|2[0-9]|3[01])"

    def occurs(pattern: str) -> bool:
        return any(
            cells.str.match(pattern).sum() > _LEAST_PROOF_SHARE * len(cells)
            for _, cells in table.items()
        )

    has_day_first = occurs(f"{day_over_12}[-/]{month}[-/][0-9]")
    has_month_first = occurs(f"{month}[-/]{day_over_12}[-/][0-9]")
    if has_day_first == has_month_first:
        return None
    return has_day_first


def sample_cells(cells: pd.Series) -> pd.Series:
    """Return up to 100 evenly spaced cells."""
    return cells.iloc[:: len(cells) // _SAMPLE_SIZE + 1]


def parse_dates(cells: pd.Series, style: FileStyle, share: float = 0.9) -> Reading | None:
    """Return the column as days, or None unless over `share` of its filled cells are dates."""
    is_filled = ~is_among(cells, BLANK_AMONG_NUMBERS)
    is_serial = cells.str.fullmatch(_SERIAL_NUMBER).to_numpy(bool)
    is_written = is_filled & ~is_serial
    if not _sample_has_dates(cells[is_written]):
        return None

    days = np.full(len(cells), np.nan)
    reading = Reading(days, unreadable=is_filled)
    days[is_written] = _parse_written(cells[is_written], style, reading)
    if np.isnan(days).all():
        return None
    if is_serial.any():
        days[is_serial] = _parse_serials(cells[is_serial], days)

    reading.unreadable = is_filled & np.isnan(days)
    reading.ambiguity = reading.ambiguity or _swapped_by_a_spreadsheet(cells, days)
    read_share = (~reading.unreadable[is_filled]).mean()
    return reading if read_share > share else None


def _sample_has_dates(cells: pd.Series) -> bool:
    """Whether a quick look finds dates or times. It spares other columns a full parse."""
    counts = Counter(re.sub(_TIME_AT_THE_END, "", text) for text in sample_cells(cells))
    dates = [text for text in counts if not text or is_clear_date(text) or layouts_of(text)]
    return sum(counts[text] for text in dates) > _LEAST_SAMPLE_SHARE * counts.total()


def _parse_serials(cells: pd.Series, written_days: np.ndarray) -> np.ndarray:
    """Return a spreadsheet's day numbers, with NaN for those far from the written dates."""
    days = cells.str.replace(",", ".", regex=False).to_numpy(float)
    earliest = np.nanmin(written_days) - _SERIAL_REACH_DAYS
    latest = np.nanmax(written_days) + _SERIAL_REACH_DAYS
    return np.where((earliest < days) & (days < latest), days, np.nan)


def _parse_written(cells: pd.Series, style: FileStyle, reading: Reading) -> np.ndarray:
    """Return each cell's day in the likeliest layout. Notes and ambiguity go into `reading`."""
    dates = cells.str.replace(_TIME_AT_THE_END, "", regex=True)
    times = cells.str.replace(rf"^(?:.*?[T ])??({_TIME})$", r"\1", regex=True)
    has_time = dates != cells
    seconds = _seconds_since_midnight(times.where(has_time, "00:00"))

    codes, distinct = pd.factorize(dates.replace("", DAY_ZERO.isoformat()))
    ranked = rank_layouts(list(distinct), codes, style.day_first)
    if _may_lack_years(ranked):
        return np.full(len(cells), np.nan)
    reading.ambiguity = _layout_ambiguity(cells, codes, ranked)

    best = ranked[0]
    parsed = as_dates(best.days)
    if best.layout is not None and len(parsed):
        reading.notes.append(
            f"{cells.name!r} was read as {best.layout}, from {parsed.min().date()} to "
            f"{parsed.max().date()}."
        )
    return (best.days[codes] * _SECONDS_PER_DAY + seconds) / _SECONDS_PER_DAY


def _seconds_since_midnight(times: pd.Series) -> np.ndarray:
    """Parse times of day. One that has a time zone is converted to UTC."""
    codes, distinct = pd.factorize(times)
    texts = "2000-01-01 " + pd.Series(distinct, dtype=TEXT)
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on each guess of a format
        stamps = pd.to_datetime(texts, format="mixed", utc=True, errors="coerce")
    since_midnight = stamps - pd.Timestamp("2000-01-01", tz="UTC")
    return since_midnight.dt.total_seconds().to_numpy(float)[codes]


def _may_lack_years(ranked: list[Candidate]) -> bool:
    """Whether Dec-30 and Jan-02 may be days without a year, whose order is then unknown."""
    best = ranked[0]
    if best.layout == MONTH_AND_DAY:
        return True
    is_possible = any(other.layout == MONTH_AND_DAY for other in close_runners_up(ranked))
    return is_possible and as_dates(best.days).year.nunique() > 1


def _layout_ambiguity(cells: pd.Series, codes: np.ndarray, ranked: list[Candidate]) -> str:
    """Return an error message if the likeliest layout is not safe to take, and else ""."""
    best = ranked[0]
    days = best.days[codes]

    most_typos = max(1, 0.01 * len(cells))
    for other in ranked[1:]:
        fits_only_other = np.isnan(days) & ~np.isnan(other.days[codes])
        swaps_day_and_month = {best.layout, other.layout} == {DAY_FIRST, MONTH_FIRST}
        if swaps_day_and_month and fits_only_other.sum() > most_typos:
            return (
                f"{cells.name!r} is ambiguous: most dates are {best.layout}, but "
                f"{first_cell(cells, fits_only_other)} is {other.layout}. {REMEDY}"
            )

    for other in close_runners_up(ranked):
        both = pd.DataFrame({"best": days, "other": other.days[codes]})
        ranks = both.dropna().rank().reindex(both.index, fill_value=0)
        changes_rank = (ranks["best"] != ranks["other"]).to_numpy()
        if changes_rank.any():
            return (
                f"{cells.name!r} is ambiguous: {first_cell(cells, changes_rank)} could be "
                f"{best.layout} or {other.layout}, which put the rows in different orders. {REMEDY}"
            )

    if not best.centuries_are_certain:
        return (
            f"{cells.name!r} is ambiguous: its two-digit years, as in "
            f"{first_cell(cells, ~np.isnan(days))}, do not tell the centuries apart. {REMEDY}"
        )
    return ""


def _swapped_by_a_spreadsheet(cells: pd.Series, days: np.ndarray) -> str:
    """Return an error message if a spreadsheet has swapped days and months, and else "".

    One that expects mm/dd turns 01/02 into January 2, and leaves 13/02 as text.
    """
    is_text = cells.str.match(r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.]").to_numpy(bool)
    left_as_text = as_dates(days[is_text])
    converted = as_dates(days[~is_text])
    if min(left_as_text.nunique(), converted.nunique()) < 5 or converted.month.nunique() < 2:
        return ""  # too few dates to tell
    if left_as_text.day.min() <= 12 or converted.day.max() > 12:
        return ""
    return (
        f"{cells.name!r} is ambiguous: only the days up to 12 are stored as dates, such as "
        f"{first_cell(cells, ~is_text & ~np.isnan(days))}, so a spreadsheet has probably swapped "
        f"their day and month. Import the original again. {REMEDY}"
    )
