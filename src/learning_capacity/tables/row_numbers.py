"""How a message points at a row: by its line in a file, or by its position in a data frame.

The cells of a table are indexed by row numbers that count from 1, and the rows of a test table by
their negated numbers. The name of that index is a `RowNumbering`, which says what the numbers mean.
pandas keeps an index's name, so any selection of cells can say where its rows came from.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from .cell_text import quoted

Unit = Literal["line", "row"]


@dataclass(frozen=True)
class RowNumbering:
    """Whether the numbers are lines of a file or positions of rows, in a table and its test set."""

    unit: Unit = "line"
    test_unit: Unit = "line"


def numbered_rows(count: int) -> pd.Index:
    """Return the index for a table that has no lines, such as a data frame."""
    return pd.RangeIndex(1, count + 1, name=RowNumbering("row"))


def numbering_of(index: pd.Index) -> RowNumbering:
    """Return what the numbers of an index mean. Those of an unnamed index are lines."""
    return index.name if isinstance(index.name, RowNumbering) else RowNumbering()


def first_row(index: pd.Index) -> str:
    """Name the first of these rows, as in "line 7" or "row 5 of the test table".

    Lines count from 1, as editors do. Rows count from 0, as `iloc` does.
    """
    numbering = numbering_of(index)
    number = index[0]
    if number >= 0:
        return f"line {number}" if numbering.unit == "line" else f"row {number - 1}"
    if numbering.test_unit == "line":
        return f"line {-number} of the test file"
    return f"row {-number - 1} of the test table"


def first_cell(cells: pd.Series, mask: np.ndarray | pd.Series) -> str:
    """Quote the first cell that the mask selects, as in "'soon' on line 7"."""
    selected = cells[mask]
    return f"{quoted([selected.iloc[0]])} on {first_row(selected.index)}"
