"""Decides whether the point or the comma is the decimal mark of a column of numbers."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from .cell_text import BLANK_AMONG_NUMBERS, is_among
from .reading import FileStyle
from .row_numbers import first_cell

EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_WHOLE = r"[0-9]+"
_GROUPED_BY_COMMAS = r"[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+"  # 1,234,567, 1'234 or 1 234
_GROUPED_BY_POINTS = r"[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+"
_GROUPED_AS_IN_INDIA = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # 12,34,567
# An unsigned number, for each decimal mark.
# Alternatives are in brackets, because pandas 2 anchors only the first and the last of bare ones.
NUMBER_PATTERNS = {
    ".": rf"(?:(?:{_WHOLE}|{_GROUPED_BY_COMMAS}|{_GROUPED_AS_IN_INDIA})(?:\.[0-9]*)?|\.[0-9]+)"
    + EXPONENT,
    ",": rf"(?:(?:{_WHOLE}|{_GROUPED_BY_POINTS})(?:,[0-9]+)?|,[0-9]+){EXPONENT}",
}
OTHER_MARK = {".": ",", ",": "."}
# One mark with three digits after it, as in 1.234, can be read in both ways.
AMBIGUOUS_NUMBER = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"

_MISSING_CODE = r"(?:0+|1|9+)"  # the digits of codes such as -1 and -999
_NUMBER_SHARE = 0.9  # of the filled cells, for a column to count as evidence
_FEW_FRACTIONS = 12


class MarkChoice(NamedTuple):
    """A decimal mark, with a note for the summary or, if it is not safe, an error message."""

    mark: str
    note: str = ""
    ambiguity: str = ""


def to_floats(texts: Iterable[str]) -> np.ndarray:
    """Parse plain numbers such as 1.5 and 2e3. Anything else raises `pyarrow.ArrowInvalid`."""
    return pa.array(texts, pa.large_string()).cast(pa.float64()).to_numpy(zero_copy_only=False)


def table_decimal_mark(table: pd.DataFrame) -> str | None:
    """Return the decimal mark that the table's columns of numbers prove, if they agree on one."""
    marks = set()
    for _, cells in table.items():
        cells = cells[~is_among(cells, BLANK_AMONG_NUMBERS)]
        number_count = cells.str.fullmatch(r"[-+]?[0-9.,' ]+" + EXPONENT).sum()
        if number_count > _NUMBER_SHARE * len(cells):
            marks.add(proven_mark(cells.str.lstrip("+-")))
    marks.discard(None)
    return marks.pop() if len(marks) == 1 else None


def proven_mark(digits: pd.Series) -> str | None:
    """Return the decimal mark under which more of the texts are numbers, or None for a tie."""
    with_point = digits.str.fullmatch(NUMBER_PATTERNS["."]).sum()
    with_comma = digits.str.fullmatch(NUMBER_PATTERNS[","]).sum()
    if with_point == with_comma:
        return None
    return "." if with_point > with_comma else ","


def guess_mark(cells: pd.Series, digits: pd.Series, style: FileStyle) -> MarkChoice:
    """Choose the decimal mark of a column in which every mark has three digits after it.

    `digits` are the column's distinct numbers, without their signs and units.
    """
    marked = digits[digits.str.fullmatch(AMBIGUOUS_NUMBER).to_numpy(bool)]
    if marked.empty:
        return MarkChoice(style.decimal or ".")
    mark = "." if "." in marked.iloc[0] else ","
    whole = digits[digits.str.fullmatch(_WHOLE) & ~digits.str.fullmatch(_MISSING_CODE)]
    is_decimal: bool | None
    if whole.empty:  # the two readings differ by a factor, which no model minds
        is_decimal = _is_decimal_by_convention(mark, style)
    else:
        is_decimal = _is_decimal_beside_whole_numbers(mark, marked, to_floats(whole), style)

    example = first_cell(cells, cells.str.contains(marked.iloc[0], regex=False).to_numpy(bool))
    if is_decimal is None:
        return MarkChoice(
            OTHER_MARK[mark],
            ambiguity=f"{cells.name!r} is ambiguous: in {example}, the {mark!r} could be a decimal "
            f"mark or a thousands mark, and beside {whole.iloc[0]!r} that changes the order. Save "
            "the column without thousands marks, or with four decimals.",
        )
    decimal_mark = mark if is_decimal else OTHER_MARK[mark]
    if decimal_mark == style.decimal:
        return MarkChoice(decimal_mark)
    meaning = "decimal" if is_decimal else "thousands"
    note = f"In {cells.name!r}, {example} was read with a {meaning} mark."
    return MarkChoice(decimal_mark, note)


def _is_decimal_by_convention(mark: str, style: FileStyle) -> bool:
    if style.decimal is not None:
        return mark == style.decimal
    return mark == "." or style.separator == ";"


def _is_decimal_beside_whole_numbers(
    mark: str, marked: pd.Series, whole: np.ndarray, style: FileStyle
) -> bool | None:
    """Whether the mark in texts such as 1.234 is a decimal mark, given the column's whole numbers.

    Returns None if the evidence does not settle it.
    """
    # A program that writes 2 for 2.000 also writes 1.2 for 1.200. So it writes three decimals every
    # time only for a few fractions, such as thirds, and none of them ends in 0.
    fractions = marked.str[-3:]
    are_like_fractions = (
        not fractions.str.endswith("0").any() and fractions.nunique() <= _FEW_FRACTIONS
    )
    if are_like_fractions and mark == "." and style.separator is None:
        return True

    as_decimals = to_floats(marked.str.replace(",", ".", regex=False))
    whole_lie_among_decimals = are_like_fractions and whole.max() <= 2 * as_decimals.max()
    whole_lead_up_to_a_thousand = 100 <= whole.max() < 1000 and not whole_lie_among_decimals
    if whole_lead_up_to_a_thousand:  # as in 950, 1.200
        if style.decimal != mark:
            return False
        if len(whole) == 1:  # a single one is a cap or a code
            return True
        return None

    if style.decimal is not None:
        return mark == style.decimal
    fractions_recur = len(marked) >= 2 * fractions.nunique()
    if whole_lie_among_decimals and fractions_recur:
        return True
    if style.separator == "," and (mark == "," or are_like_fractions):
        return mark == "."
    return None
