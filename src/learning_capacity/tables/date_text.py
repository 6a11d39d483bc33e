"""A column of dates or times as days since 1899-12-30, the numbers that a spreadsheet stores."""

import re
import warnings

import numpy as np
import pandas as pd

from .cell_text import BLANK_AMONG_NUMBERS, TEXT
from .date_layout import Candidate, as_dates, close_rivals, weigh_layouts
from .date_shapes import DAY_FIRST, MONTH_AND_DAY, MONTH_FIRST, is_clear_date, layouts_of
from .reading import FileStyle, Reading
from .row_numbers import first_cell

_CLOCK = (
    r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[AaPp][Mm])?"
    r"(?: ?(?:Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?))?"
)
_AND_CLOCK = rf"(?:^|,?[T ]){_CLOCK}$"
_SERIAL = r"[1-9][0-9]{4}(?:[.,][0-9]+)?"
_SERIAL_REACH = 50 * 365  # further from the written dates, it is a code such as 99999
_YEAR = r"((?:19|20)[0-9]{2})"
# Dates that are also numbers, in another order: 01.2005 and 31012005.
_YEAR_LAST_NUMBERS = {
    rf"(0?[1-9]|1[0-2])[.,]?{_YEAR}": r"\1/\2",
    rf"(0?[1-9]|[12][0-9]|3[01])([0-3][0-9]){_YEAR}": r"\1/\2/\3",
}
_REMEDY = "Save the dates as 2024-01-31."


def puts_day_first(table: pd.DataFrame) -> bool | None:
    """What the table's dates prove, such as 31/01/2024, if they agree."""
    month, late_day = "(?:0?[1-9]|1[0-2])", "(?:1[3-9]|2[0-9]|3[01])"
    proofs = {True: f"{late_day}[-/]{month}[-/][0-9]", False: f"{month}[-/]{late_day}[-/][0-9]"}
    proven = {
        day_first
        for day_first, proof in proofs.items()
        if any(cells.str.match(proof).sum() > 0.1 * len(cells) for _, cells in table.items())
    }
    return proven.pop() if len(proven) == 1 else None


def parse_dates(cells: pd.Series, style: FileStyle, share: float = 0.9) -> Reading | None:
    """The column as days, or None unless over `share` of its filled cells are dates or times."""
    filled = ~cells.str.lower().isin(BLANK_AMONG_NUMBERS).to_numpy(bool)
    serial = cells.str.fullmatch(_SERIAL).to_numpy(bool)
    written = filled & ~serial
    if not _holds_dates(cells[written]):
        return None
    reading = Reading(np.full(len(cells), np.nan), filled)
    values = reading.values
    values[written] = _written_days(cells[written], style, reading)
    if np.isnan(values).all():
        return None
    if serial.any():
        days = cells[serial].str.replace(",", ".", regex=False).to_numpy(float)
        earliest, latest = np.nanmin(values) - _SERIAL_REACH, np.nanmax(values) + _SERIAL_REACH
        values[serial] = np.where((earliest < days) & (days < latest), days, np.nan)
    reading.unread = filled & np.isnan(values)
    reading.refusal = reading.refusal or _half_converted(cells, values)
    return reading if (~reading.unread[filled]).mean() > share else None


def parse_number_like_dates(cells: pd.Series, style: FileStyle) -> Reading | None:
    """The column as days if it is all dates such as 01.2005, which as numbers lose their order."""
    sample = _sample(cells)
    sample = sample[~sample.str.lower().isin(BLANK_AMONG_NUMBERS)]
    if sample.str.contains(r"^(?:19|20)[0-9]{2}\.|.(?:19|20)[0-9]{2}$").sum() <= len(sample) / 2:
        return None
    filled = cells[~cells.str.lower().isin(BLANK_AMONG_NUMBERS)]
    rewritten = _year_last_numbers(filled)
    refusal = ""
    if rewritten is None:
        rewritten, refusal = _months_after_a_point(filled)
    if rewritten is None:
        return None
    reading = parse_dates(rewritten.reindex(cells.index, fill_value=""), style)
    if reading is not None:
        reading.refusal = reading.refusal or refusal
    return reading


def _year_last_numbers(cells: pd.Series) -> pd.Series | None:
    # Saved as a number, 01.2010 becomes 1.201.
    cells = cells.mask(cells.str.fullmatch(r"[0-9]{1,2}[.,]2"), cells + "000")
    cells = cells.mask(cells.str.fullmatch(r"[0-9]{1,2}[.,][0-9]{3}"), cells + "0")
    for shape, as_date in _YEAR_LAST_NUMBERS.items():
        if not cells.str.fullmatch(shape).all():
            continue
        # Amounts have no leading zero, and do not keep to years while their first digits vary.
        heads, years = cells.str[:-4].nunique(), cells.str[-4:].nunique()
        varied = cells.nunique() >= 8 and (heads > 12 or (heads >= 3 and years >= 2))
        if varied or cells.str.startswith("0").any():
            return cells.str.replace(f"^{shape}$", as_date, regex=True)
    return None


def _months_after_a_point(cells: pd.Series) -> tuple[pd.Series | None, str]:
    """2005.9 to 2005.12 as months, with a refusal if October has lost its 0."""
    months = set(cells.str[5:].unique())
    is_counted = months >= {"9", "11"} or months >= {"1", "9", "10"}
    if not is_counted or not cells.str.fullmatch(rf"{_YEAR}\.(?:[1-9]|1[0-2])").all():
        return None, ""
    refusal = ""
    if "10" not in months and "1" in months:
        example = first_cell(cells, cells.str.endswith(".1").to_numpy(bool))
        refusal = f"{cells.name!r} is ambiguous: {example} could be January or October. {_REMEDY}"
    return cells.str.replace(".", "-", regex=False), refusal


def _sample(cells: pd.Series) -> pd.Series:
    return cells.iloc[:: len(cells) // 100 + 1]


def _holds_dates(cells: pd.Series) -> bool:
    """A quick look, which spares other columns the parsing of every cell."""
    texts = [re.sub(_AND_CLOCK, "", text) for text in _sample(cells)]
    dates = [text for text in texts if not text or is_clear_date(text) or layouts_of(text)]
    return len(dates) > 0.3 * len(texts)


def _written_days(cells: pd.Series, style: FileStyle, reading: Reading) -> np.ndarray:
    dates = cells.str.replace(_AND_CLOCK, "", regex=True)
    clocks = cells.str.replace(rf"^(?:.*?[T ])??({_CLOCK})$", r"\1", regex=True)
    seconds = _seconds(clocks.where(dates != cells, "00:00"))

    codes, distinct = pd.factorize(dates.replace("", "1899-12-30"))
    candidates = weigh_layouts(list(distinct), codes, style.day_first)
    best, rivals = candidates[0], close_rivals(candidates)
    if _may_lack_years(best, rivals):
        return np.full(len(cells), np.nan)
    reading.refusal = _unsettled(cells, codes, candidates)
    if best.layout is not None and len(read := as_dates(best.days)):
        reading.notes.append(
            f"{cells.name!r} was read as {best.layout}, from {read.min().date()} to "
            f"{read.max().date()}."
        )
    return (best.days[codes] * 86_400 + seconds) / 86_400


def _seconds(clocks: pd.Series) -> np.ndarray:
    """Since midnight in UTC."""
    codes, distinct = pd.factorize(clocks)
    texts = "2000-01-01 " + pd.Series(distinct, dtype=TEXT)
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on each guess of a format
        stamps = pd.to_datetime(texts, format="mixed", utc=True, errors="coerce")
    since_midnight = stamps - pd.Timestamp("2000-01-01", tz="UTC")
    return since_midnight.dt.total_seconds().to_numpy(float)[codes]


def _may_lack_years(best: Candidate, rivals: list[Candidate]) -> bool:
    """Whether Dec-30 and Jan-02 may be days, whose order across New Year nothing tells."""
    if best.layout == MONTH_AND_DAY:
        return True
    is_close = any(rival.layout == MONTH_AND_DAY for rival in rivals)
    return is_close and as_dates(best.days).year.nunique() > 1


def _unsettled(cells: pd.Series, codes: np.ndarray, candidates: list[Candidate]) -> str:
    """Why the likeliest layout is not safe to take, if it is not."""
    best = candidates[0]
    days = best.days[codes]
    for other in candidates[1:]:
        only_other = np.isnan(days) & ~np.isnan(other.days[codes])
        swapped = {best.layout, other.layout} == {DAY_FIRST, MONTH_FIRST}
        if swapped and only_other.sum() > max(1, 0.01 * len(cells)):
            return (
                f"{cells.name!r} is ambiguous: most dates are {best.layout}, but "
                f"{first_cell(cells, only_other)} is {other.layout}. {_REMEDY}"
            )
    for rival in close_rivals(candidates):
        both = pd.DataFrame({"best": days, "rival": rival.days[codes]})
        ranks = both.dropna().rank().reindex(both.index, fill_value=0)
        if (moved := (ranks["best"] != ranks["rival"]).to_numpy()).any():
            return (
                f"{cells.name!r} is ambiguous: {first_cell(cells, moved)} could be {best.layout} "
                f"or {rival.layout}, which put the rows in different orders. {_REMEDY}"
            )
    if not best.centuries_certain:
        return (
            f"{cells.name!r} is ambiguous: its two-digit years, as in "
            f"{first_cell(cells, ~np.isnan(days))}, do not tell the centuries apart. {_REMEDY}"
        )
    return ""


def _half_converted(cells: pd.Series, days: np.ndarray) -> str:
    """A spreadsheet that expects mm/dd turns 01/02 into January 2, and leaves 13/02 as text."""
    as_text = cells.str.match(r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.]").to_numpy(bool)
    left, converted = as_dates(days[as_text]), as_dates(days[~as_text])
    if min(left.nunique(), converted.nunique()) < 5 or converted.month.nunique() < 2:
        return ""
    if left.day.min() <= 12 or converted.day.max() > 12:
        return ""
    return (
        f"{cells.name!r} is ambiguous: only the days up to 12 are stored as dates, such as "
        f"{first_cell(cells, ~as_text & ~np.isnan(days))}, so a spreadsheet has probably swapped "
        f"their day and month. Import the original again. {_REMEDY}"
    )
