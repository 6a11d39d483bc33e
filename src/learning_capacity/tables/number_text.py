"""Parses numbers as people write them: decimal commas, thousands marks, units and accounting."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from .cell_text import BLANK_AMONG_NUMBERS, DASHES, TEXT, is_among
from .decimal_marks import (
    AMBIGUOUS_NUMBER,
    EXPONENT,
    NUMBER_PATTERNS,
    OTHER_MARK,
    guess_mark,
    proven_mark,
    to_floats,
)
from .reading import FileStyle, Reading

_CURRENCY = r"(?:[$£¥₠-₿]|(?:R|US|CA|AU|[AC])\$|USD|EUR|GBP|CHF|JPY|CAD|AUD|zł|Kč|kr\.?)"
_MAGNITUDES = {
    **dict.fromkeys(["k", "thousand", "tsd"], 1e3),
    "lakh": 1e5,
    **dict.fromkeys(["m", "mm", "mn", "mil", "mio", "million"], 1e6),
    **dict.fromkeys(["cr", "crore"], 1e7),
    **dict.fromkeys(["b", "bn", "mrd", "billion"], 1e9),
}
# A sign or a bracket may stand on either side of the currency: -$5, $-5, ($5), $(5), (5) €.
_NUMBER_PARTS = (
    r"^(?P<sign>[-+(]?) ?"
    rf"(?P<currency>{_CURRENCY}|) ?"
    r"(?P<inner_sign>[-(]?) ?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?{EXPONENT})"
    r"(?:,--?)? ?"  # no cents, as in 7,-
    r"(?P<inner_end>[-)]?) ?"
    rf"(?:(?P<magnitude>(?i:{'|'.join(_MAGNITUDES)}))(?:\. ?| |\b))?"
    rf"(?P<unit>%|{_CURRENCY}|[A-Za-z°µ][A-Za-z/²³]{{0,4}}|)"
    r"(?P<end>[-)]?)$"
)
_POSITIVE_SIGNS = ["", "+"]
_NEGATIVE_SIGNS = ["-", "()"]
_ACCOUNTING_ZERO = rf"(?:{_CURRENCY} ?[-–—]{{1,2}}|[-–—]{{1,2}} ?{_CURRENCY})"
# A currency, brackets, or both a thousands mark and cents.
_ACCOUNTING_AMOUNT = rf"{_CURRENCY}|\(.*[0-9].*\)|[0-9][.,' ][0-9]{{3}}[.,][0-9]{{2}}$"
_BOUND_WORDS = (
    r"(?i)^(?:[<>]=?|[≤≥]|under|over|below|above|up to|(?:less|more) than) ?"
    r"| ?(?:\+|plus|(?:or|and) (?:more|less|over|under|above|below))$"
)


def without_bounds(cells: pd.Series) -> pd.Series:
    """Return the cells with 20 in place of 20+, and 5 in place of <5."""
    has_digit = cells.str.contains("[0-9]")
    return cells.mask(has_digit, cells.str.replace(_BOUND_WORDS, "", regex=True))


def parse_numbers(cells: pd.Series, style: FileStyle, mark: str | None = None) -> Reading:
    """Parse a column as numbers. `mark` is the decimal mark in 1.234 or 1,234, if it is known."""
    if cells.name in style.float_columns:
        mark = "."
    is_filled = ~is_among(cells, BLANK_AMONG_NUMBERS)
    reading = Reading(np.full(len(cells), np.nan), unreadable=is_filled)
    plain_values = _parse_plain(cells[is_filled])
    if plain_values is None:
        reading.values[is_filled] = _parse_formatted(cells[is_filled], style, mark, reading)
        _read_dashes_as_zero(cells, reading)
    else:
        reading.values[is_filled] = plain_values
    reading.values[np.isinf(reading.values)] = np.nan
    reading.unreadable = is_filled & np.isnan(reading.values)
    return reading


def _parse_plain(cells: pd.Series) -> np.ndarray | None:
    """Parse quickly if all cells are plain numbers whose point is surely a decimal mark."""
    try:
        values = to_floats(cells)
    except pa.ArrowInvalid:
        return None
    has_point = cells.str.contains(".", regex=False).to_numpy(bool)
    if has_point.any() and cells[has_point].str.fullmatch(AMBIGUOUS_NUMBER).all():
        return None
    return values


def _parse_formatted(
    cells: pd.Series, style: FileStyle, mark: str | None, reading: Reading
) -> np.ndarray:
    """Return each cell's number, or NaN. The unit, notes and any ambiguity go into `reading`."""
    codes, distinct = pd.factorize(cells)  # each distinct text is parsed once
    texts = pd.Series(distinct, dtype=TEXT)
    texts = texts.mask(texts.str.fullmatch(_ACCOUNTING_ZERO), "0")
    texts = texts.str.replace("–", "-", regex=False)
    parts = texts.str.extract(_NUMBER_PARTS).fillna("")
    digits = parts["digits"]
    signs = parts["sign"] + parts["inner_sign"] + parts["inner_end"] + parts["end"]

    mark = proven_mark(digits) or mark
    if mark is None:
        mark, note, reading.ambiguity = guess_mark(cells, digits, style)
        if note:
            reading.notes.append(note)
    is_valid = digits.str.fullmatch(NUMBER_PATTERNS[mark])
    is_valid &= signs.isin(_POSITIVE_SIGNS + _NEGATIVE_SIGNS)
    if not is_valid.any():
        return np.full(len(cells), np.nan)

    # The commonest unit is the column's. A cell in another unit is unreadable: 2 kg is not 2 g.
    factors, units = _magnitudes_and_units(parts)
    is_bare_zero = digits.eq("0") & units.eq("")
    shows_unit = (is_valid & ~is_bare_zero).to_numpy(bool)
    commonest_units = units.iloc[codes][shows_unit[codes]].mode()
    reading.unit = commonest_units.iloc[0] if len(commonest_units) else ""
    is_money = re.fullmatch(_CURRENCY, reading.unit) is not None
    is_valid &= units.eq(reading.unit) | is_bare_zero | (units.eq("") & is_money)

    ungrouped = digits.str.replace(f"[{OTHER_MARK[mark]}' ]", "", regex=True)
    plain = ungrouped.str.replace(",", ".", regex=False)
    values = to_floats(plain.where(is_valid, "nan"))
    values = np.where(factors == 1, values, np.round(values * factors, 6))
    values = np.where(signs.isin(_NEGATIVE_SIGNS), -values, values)
    if reading.unit == "%":
        values = values / 100
    return values[codes]


def _magnitudes_and_units(parts: pd.DataFrame) -> tuple[np.ndarray, pd.Series]:
    """Return each number's factor, such as 1,000 for $450K, and its unit.

    Without a currency, a letter that all numbers have is their unit, as in 300 K or 12 m.
    """
    letters = parts["magnitude"].str.lower()
    units = parts["currency"] + parts["unit"]
    used = set(letters[parts["digits"].str.contains("[1-9]")])
    is_money = units.str.fullmatch(_CURRENCY).any()
    is_count = len(used) > 1 and units.eq("").all() and not used <= {"", "m", "mm", "b"}
    if not (is_money or is_count):
        return np.ones(len(parts)), parts["magnitude"] + units
    return np.array([_MAGNITUDES.get(letter, 1.0) for letter in letters]), units


def _read_dashes_as_zero(cells: pd.Series, reading: Reading) -> None:
    """Set the dashes to 0 if the column has an accounting format, which writes 0 that way."""
    is_dash = cells.isin(DASHES).to_numpy(bool)
    if not is_dash.any():
        return
    if cells[reading.values == 0].str.contains("0").any():  # an accounting format never would
        return
    amounts = cells[~np.isnan(reading.values)]
    if amounts.str.contains(_ACCOUNTING_AMOUNT).any():
        reading.values[is_dash] = 0
        reading.notes.append(
            f"In the amounts of {cells.name!r}, a dash is 0 (--blank={cells[is_dash].iloc[0]} "
            "makes it a blank)."
        )
