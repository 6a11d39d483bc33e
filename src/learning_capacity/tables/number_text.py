"""Numbers as people write them: decimal commas, thousands, brackets, currencies and units."""

import re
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
