"""Finds the header among the first rows of a file, which may start with titles and comments."""

import re
from collections.abc import Collection

from ..errors import InputError
from .cell_text import BLANK_AMONG_NUMBERS, name_key

HEADER_SEARCH_ROWS = 100

_NUMBER = re.compile(r"[-+($€£¥]*[.,]?\d[\d.,' ]*([eE][-+]?\d+)?[)%]?")
_DIGIT_OUTSIDE_A_UNIT = re.compile(r"(?<![A-Za-z^])\d")  # m2 and m^2 are units
# A title has fewer filled cells than this share of those in a typical row.
_WIDE_SHARE = 0.6
# A column of numbers has over this share of them.
_NUMBER_SHARE = 0.8


def looks_like_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def find_header(rows: list[list[str]], expected: Collection[str]) -> int:
    """Return the position of the first wide row that names an expected column, or of any wide row.

    A row is wide if it has about as many filled cells as a typical one. `expected` holds the
    `name_key`s of columns that the table should have.
    """
    widths = [sum(cell != "" for cell in cells) for cells in rows]
    typical_width = sorted(widths)[len(widths) // 2]
    least_width = max(_WIDE_SHARE * typical_width, min(2, typical_width))
    wide_rows = [i for i, width in enumerate(widths) if width >= least_width]
    uncommented = [i for i in wide_rows if not rows[i][0].startswith("# ")]
    first_wide = (uncommented or wide_rows)[0]

    naming_rows = [
        i for i in wide_rows if _names_a_column(rows, i, expected, may_be_data=i > first_wide)
    ]
    full_naming_rows = [i for i in naming_rows if widths[i] >= typical_width - 1]
    position = (full_naming_rows or naming_rows or [first_wide])[0]

    # Numbers count as names only if the user asked for one of them and they all differ.
    numbers = [cell for cell in rows[position] if looks_like_number(cell)]
    numbers_are_names = naming_rows and len(set(numbers)) == len(numbers)
    if len(numbers) == widths[position] and not numbers_are_names:
        raise InputError("Its first row holds numbers, not names. Add a header row of names.")
    return position


def _names_a_column(
    rows: list[list[str]], position: int, expected: Collection[str], may_be_data: bool
) -> bool:
    """Whether the row at this position has the name of an expected column in a cell.

    A user may give a class label in place of a column's name. That must not turn a row of data
    into the header, so a row that `may_be_data` does not count if it looks like data.
    """
    cells = rows[position]
    for column, cell in enumerate(cells):
        if not cell or name_key(cell) not in expected:
            continue
        if not may_be_data:
            return True
        recurs_below = cell in _filled_cells(rows[position + 1 :], column)
        if not recurs_below and not any(map(looks_like_number, cells)):
            return True
    return False


def starts_with_units(rows: list[list[str]]) -> bool:
    """Whether the first row has words above columns of numbers, and nothing like data."""
    if len(rows) <= 2:
        return False
    has_word_above_numbers = False
    for column, cell in enumerate(rows[0]):
        if cell.lower() in BLANK_AMONG_NUMBERS:
            continue
        below = _filled_cells(rows[1:], column)
        if cell in below or _DIGIT_OUTSIDE_A_UNIT.search(cell):
            return False
        if sum(map(looks_like_number, below)) > _NUMBER_SHARE * len(below):
            has_word_above_numbers = True
    return has_word_above_numbers


def _filled_cells(rows: list[list[str]], column: int) -> list[str]:
    return [cells[column] for cells in rows if column < len(cells) and cells[column]]
