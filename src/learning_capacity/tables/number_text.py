"""Numbers as people write them: decimal commas, thousands marks, units and accounting formats."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from .cell_text import BLANK_AMONG_NUMBERS, DASHES, TEXT
from .reading import FileStyle, Reading
from .row_numbers import first_cell

# Alternatives are in brackets, because pandas 2 anchors only the first and the last of bare ones.
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_GRAMMAR = {
    ".": r"(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})"
    rf"(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}",
    ",": r"(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+)"
    rf"(?:,[0-9]+)?|,[0-9]+){_EXPONENT}",
}
_CURRENCY = r"(?:[$£¥₠-₿]|(?:R|US|CA|AU|[AC])\$|USD|EUR|GBP|CHF|JPY|CAD|AUD|zł|Kč|kr\.?)"
_PARTS = (
    rf"^(?P<sign>[-+(]?) ?(?P<currency>{_CURRENCY}|) ?(?P<inner_sign>[-(]?) ?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?{_EXPONENT})(?:,--?)? ?(?P<inner_end>[-)]?)"
    rf" ?(?P<unit>%|{_CURRENCY}|[A-Za-z°µ][A-Za-z/²³]{{0,4}}|)(?P<end>[-)]?)$"
)
_ACCOUNTING_ZERO = rf"(?:{_CURRENCY} ?[-–—]{{1,2}}|[-–—]{{1,2}} ?{_CURRENCY})"
_ACCOUNTING_AMOUNT = rf"{_CURRENCY}|\(.*[0-9].*\)|[0-9][.,' ][0-9]{{3}}[.,][0-9]{{2}}$"
_BOUND = (
    r"(?i)^(?:[<>]=?|[≤≥]|under|over|below|above|up to|(?:less|more) than) ?"
    r"| ?(?:\+|plus|(?:or|and) (?:more|less|over|under|above|below))$"
)
_EITHER_WAY = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_SENTINEL = r"(?:0+|1|9+)"  # with any sign, as in -1 and -999
_OTHER_MARK = {".": ",", ",": "."}


def decimal_mark(table: pd.DataFrame) -> str | None:
    """The mark that the table's columns of numbers prove, if they agree."""
    marks = set()
    for _, cells in table.items():
        cells = cells[~cells.str.lower().isin(BLANK_AMONG_NUMBERS)]
        if cells.str.fullmatch(r"[-+]?[0-9.,' ]+" + _EXPONENT).sum() > 0.9 * len(cells):
            marks.add(_proven_mark(cells.str.lstrip("+-")))
    marks.discard(None)
    return marks.pop() if len(marks) == 1 else None


def _proven_mark(digits: pd.Series) -> str | None:
    """The decimal mark under which more cells are numbers, if there is one."""
    point, comma = (int(digits.str.fullmatch(_GRAMMAR[mark]).sum()) for mark in ".,")
    if point == comma:
        return None
    return "." if point > comma else ","


def without_bounds(cells: pd.Series) -> pd.Series:
    """The cells with 20 in place of 20+, and 5 in place of <5."""
    return cells.mask(cells.str.contains("[0-9]"), cells.str.replace(_BOUND, "", regex=True))


def parse_numbers(cells: pd.Series, style: FileStyle, mark: str | None = None) -> Reading:
    """`mark` is the decimal mark for 1.234 and 1,234, if the caller knows it."""
    filled = ~cells.str.lower().isin(BLANK_AMONG_NUMBERS).to_numpy(bool)
    values = np.full(len(cells), np.nan)
    reading = Reading(values, filled)
    if cells.name in style.float_columns:
        mark = "."
    plain = _plain_floats(cells[filled])
    if plain is None:
        values[filled] = _written_floats(cells[filled], style, mark, reading)
        _fill_in_dashes(cells, reading)
    else:
        values[filled] = plain
    values[np.isinf(values)] = np.nan
    reading.unread = filled & np.isnan(values)
    return reading


def _plain_floats(cells: pd.Series) -> np.ndarray | None:
    """The quick way, for a column in which a point can only be a decimal mark."""
    try:
        values = _to_floats(cells)
    except pa.ArrowInvalid:
        return None
    pointed = cells.str.contains(".", regex=False).to_numpy(bool)
    if pointed.any() and cells[pointed].str.fullmatch(_EITHER_WAY).all():
        return None
    return values


def _to_floats(cells: Iterable[str]) -> np.ndarray:
    return pa.array(cells, pa.large_string()).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _written_floats(
    cells: pd.Series, style: FileStyle, mark: str | None, reading: Reading
) -> np.ndarray:
    codes, distinct = pd.factorize(cells)
    text = pd.Series(distinct, dtype=TEXT)
    text = text.mask(text.str.fullmatch(_ACCOUNTING_ZERO), "0").str.replace("–", "-", regex=False)
    parts = text.str.extract(_PARTS).fillna("")
    digits = parts["digits"]
    sign = parts["sign"] + parts["inner_sign"] + parts["inner_end"] + parts["end"]
    mark = _proven_mark(digits) or mark or _unproven_mark(cells, digits, style, reading)
    valid = digits.str.fullmatch(_GRAMMAR[mark]) & sign.isin(["", "+", "-", "()"])
    if not valid.any():
        return np.full(len(cells), np.nan)

    # The usual unit is the column's. A cell in another one is unread: 2k is not 2.
    units = parts["currency"] + parts["unit"]
    bare_zero = digits.eq("0") & units.eq("")
    usual = units.iloc[codes][(valid & ~bare_zero).to_numpy(bool)[codes]].mode()
    reading.unit = usual.iloc[0] if len(usual) else ""
    is_money = re.fullmatch(_CURRENCY, reading.unit) is not None
    valid &= units.eq(reading.unit) | bare_zero | (units.eq("") & is_money)

    bare = digits.str.replace(f"[{_OTHER_MARK[mark]}' ]", "", regex=True)
    values = _to_floats(bare.str.replace(",", ".", regex=False).where(valid, "nan"))
    values = np.where(sign.isin(["-", "()"]), -values, values)
    return (values / 100 if reading.unit == "%" else values)[codes]


def _fill_in_dashes(cells: pd.Series, reading: Reading) -> None:
    """An accounting format writes 0 as a dash, so a column that spells out 0 is not in one."""
    dashes = cells.isin(DASHES).to_numpy(bool)
    if not dashes.any() or cells[reading.values == 0].str.contains("0").any():
        return
    if cells[~np.isnan(reading.values)].str.contains(_ACCOUNTING_AMOUNT).any():
        reading.values[dashes] = 0
        reading.notes.append(
            f"In the amounts of {cells.name!r}, a dash is 0 (--blank={cells[dashes].iloc[0]} "
            "makes it a blank)."
        )


def _unproven_mark(cells: pd.Series, digits: pd.Series, style: FileStyle, reading: Reading) -> str:
    """The decimal mark of a column in which every mark has three digits after it."""
    marked = digits[digits.str.fullmatch(_EITHER_WAY).to_numpy(bool)]
    if marked.empty:
        return style.decimal or "."
    mark = marked.iloc[0][-4]
    whole = digits[digits.str.fullmatch("[0-9]+") & ~digits.str.fullmatch(_SENTINEL)]
    if whole.empty:  # the two readings differ by a factor, which no model minds
        is_decimal: bool | None = _is_usually_decimal(mark, style)
    else:
        is_decimal = _is_decimal_beside(_to_floats(whole), marked, style)
    example = first_cell(cells, cells.str.contains(marked.iloc[0], regex=False).to_numpy(bool))
    if is_decimal is None:
        reading.refusal = (
            f"{cells.name!r} is ambiguous: in {example}, the {mark!r} could be a decimal mark or "
            f"a thousands mark, and beside {whole.iloc[0]!r} that changes the order. Save the "
            "column without thousands marks, or with four decimals."
        )
    elif style.decimal is None or is_decimal != (mark == style.decimal):
        meaning = "decimal" if is_decimal else "thousands"
        reading.notes.append(f"In {cells.name!r}, {example} was read with a {meaning} mark.")
    return mark if is_decimal else _OTHER_MARK[mark]


def _is_usually_decimal(mark: str, style: FileStyle) -> bool:
    if style.decimal is not None:
        return mark == style.decimal
    return mark == "." or style.separator == ";"


def _is_decimal_beside(whole: np.ndarray, marked: pd.Series, style: FileStyle) -> bool | None:
    """Whether the mark in 1.234 is a decimal mark beside these whole numbers; None if unclear.

    A program that writes 2 for 2.000 also writes 1.2 for 1.200. So among whole numbers, it gives
    three decimals every time only to a few fractions, such as thirds, and none ends in 0.
    """
    mark = marked.iloc[0][-4]
    fractions = marked.str[-3:]
    could_be_trimmed = not fractions.str.endswith("0").any() and fractions.nunique() <= 12
    if could_be_trimmed and mark == "." and style.separator is None:
        return True
    as_decimals = _to_floats(marked.str.replace(",", ".", regex=False))
    lie_among_decimals = could_be_trimmed and whole.max() <= 2 * as_decimals.max()
    if 100 <= whole.max() < 1000 and not lie_among_decimals:  # they lead up to 1.000
        if style.decimal != mark:
            return False
        return True if len(whole) == 1 else None  # a single one is a cap or a code
    if style.decimal is not None:
        return mark == style.decimal
    if lie_among_decimals and len(marked) >= 2 * fractions.nunique():
        return True
    if style.separator == "," and (mark == "," or could_be_trimmed):
        return mark == "."
    return None
