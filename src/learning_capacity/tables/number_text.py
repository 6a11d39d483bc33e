"""Numbers and dates as people write them: decimal commas, thousands, units, day or month first.

A date is read as days since 1899-12-30, the number that a spreadsheet stores for it.
"""

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from .cell_text import BLANK_AMONG_NUMBERS, TEXT
from .grid import Grid

_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_GRAMMAR = {
    ".": r"(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})"
    rf"(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}",
    ",": r"(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+)"
    rf"(?:,[0-9]+)?|,[0-9]+){_EXPONENT}",
}
_CURRENCIES = ("$", "€", "£", "¥", "₹", "R$", "USD", "EUR", "GBP", "CHF")
_PARTS = (
    rf"^(?P<sign>[-+(]?)(?P<currency>{'|'.join(map(re.escape, _CURRENCIES))}|) ?"
    r"(?P<inner_sign>[-(]?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?{_EXPONENT})"
    r" ?(?P<unit>[%$€£¥]?|[A-Za-z°µ][A-Za-z/²³]{0,4})(?P<end>[-)]?)$"
)
_EITHER_WAY = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"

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


@dataclass
class Numbers:
    """A column read as numbers. A cell is NaN if it is blank, or `unread`."""

    values: np.ndarray
    unread: np.ndarray
    unit: str = ""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class NumberStyle:
    """What the rest of the file says about a number like 1,234, which could be read two ways."""

    decimal: str | None
    separator: str | None


def number_style(grid: Grid) -> NumberStyle:
    marks = set()
    for _, cells in grid.cells.iloc[:2000, :200].items():
        cells = cells[~cells.str.lower().isin(BLANK_AMONG_NUMBERS)]
        if cells.str.fullmatch(r"[-+]?[0-9.,' ]+" + _EXPONENT).sum() > 0.9 * len(cells):
            marks.add(_proven_mark(cells.str.lstrip("+-")))
    marks.discard(None)
    return NumberStyle(marks.pop() if len(marks) == 1 else None, grid.separator)


def _proven_mark(digits: pd.Series) -> str | None:
    """The decimal mark under which more cells are numbers, if there is one."""
    point, comma = (int(digits.str.fullmatch(_GRAMMAR[mark]).sum()) for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def parse_numbers(cells: pd.Series, style: NumberStyle) -> Numbers:
    filled = ~cells.str.lower().isin(BLANK_AMONG_NUMBERS).to_numpy(bool)
    values = np.full(len(cells), np.nan)
    result = Numbers(values, filled)
    plain = _plain_floats(cells[filled], style)
    values[filled] = _written_floats(cells[filled], style, result) if plain is None else plain
    values[np.isinf(values)] = np.nan
    result.unread = filled & np.isnan(values)
    return result


def _plain_floats(cells: pd.Series, style: NumberStyle) -> np.ndarray | None:
    """The quick way, for a column that a program wrote."""
    try:
        values = _to_floats(cells)
    except pa.ArrowInvalid:
        return None
    if style.decimal == "." or (style.decimal is None and style.separator is None):
        return values
    return None if cells.str.fullmatch(_EITHER_WAY).any() else values


def _to_floats(cells: Iterable[str]) -> np.ndarray:
    return pa.array(cells, pa.large_string()).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _written_floats(cells: pd.Series, style: NumberStyle, result: Numbers) -> np.ndarray:
    codes, distinct = pd.factorize(cells)
    parts = pd.Series(distinct, dtype=TEXT).str.extract(_PARTS).fillna("")
    digits, sign = parts["digits"], parts["sign"] + parts["inner_sign"] + parts["end"]
    mark = _proven_mark(digits) or _guess_mark(cells, digits, style, result.warnings)
    valid = digits.str.fullmatch(_GRAMMAR[mark]) & sign.isin(["", "+", "-", "()"])
    if not valid.any():
        return np.full(len(cells), np.nan)
    # The usual unit is the column's. A cell in another one is unread: 2k is not 2.
    units = parts["currency"] + parts["unit"]
    result.unit = units.iloc[codes][valid.to_numpy(bool)[codes]].mode().iloc[0]
    bare_is_alike = digits.eq("0") | (result.unit in _CURRENCIES)
    valid &= (units == result.unit) | ((units == "") & bare_is_alike)
    bare = digits.str.replace(r"[,' ]" if mark == "." else r"[.' ]", "", regex=True)
    values = _to_floats(bare.str.replace(",", ".", regex=False).where(valid, "nan"))
    values = np.where(sign.isin(["-", "()"]), -values, values)
    return (values / 100 if result.unit == "%" else values)[codes]


def _guess_mark(cells: pd.Series, digits: pd.Series, style: NumberStyle, doubts: list[str]) -> str:
    """The decimal mark of a column whose own cells do not settle it."""
    unclear = digits[digits.str.fullmatch(_EITHER_WAY).to_numpy(bool)]
    if unclear.empty:
        return style.decimal or "."
    example = unclear.iloc[0]
    if "." in example and style.decimal != "," and style.separator != ";":
        return "."
    if style.decimal and style.separator is not None:
        return style.decimal
    # A workbook can hold real numbers beside text with decimal commas, so its style is only a hint.
    mark = style.decimal or ("," if "," in example and style.separator == ";" else ".")
    meaning = "decimal mark" if mark in example else "thousands separator"
    line = cells.index[cells.str.contains(example, regex=False).to_numpy(bool)][0]
    doubts.append(
        f"{cells.name!r} is ambiguous: in {example!r} (line {line}) the {example[-4]!r} was read "
        f"as a {meaning}. If that is wrong, save the numbers in the form 1234.5."
    )
    return mark


def parse_dates(cells: pd.Series, share: float = 0.9) -> Numbers | None:
    """The column as days, or None unless over `share` of its filled cells are dates or times."""
    filled = ~cells.str.lower().isin(BLANK_AMONG_NUMBERS).to_numpy(bool)
    shapes = f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED_MONTH}|{_TIME})"
    shaped = cells.str.fullmatch(shapes).to_numpy(bool)
    if shaped.sum() <= share * filled.sum():
        return None
    doubts: list[str] = []
    codes, distinct = pd.factorize(_year_first(cells[shaped], doubts))
    text = pd.Series(distinct, dtype=TEXT)
    text = text.mask(text.str.fullmatch(_TIME), "1899-12-30 " + text)
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on each guess of a format
        stamps = pd.to_datetime(text, format="mixed", utc=True, errors="coerce")
    if stamps.max().year > 2190:  # nanoseconds since day zero would overflow
        stamps = stamps.dt.as_unit("us")
    days = ((stamps - _DAY_ZERO) / pd.Timedelta(days=1)).to_numpy(float)
    values = np.full(len(cells), np.nan)
    values[shaped] = days[codes]
    unread = filled & np.isnan(values)
    return Numbers(values, unread, "", doubts) if (~unread[filled]).mean() > share else None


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
