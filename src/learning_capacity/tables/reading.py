"""The input and the output of the parsers of numbers and dates."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class FileStyle:
    """Evidence from the whole file on how to read 1,234 and 01/02/2024. None means unknown."""

    decimal: str | None  # the decimal mark
    separator: str | None  # between cells; None for a workbook, Parquet or a data frame
    day_first: bool | None = None
    float_columns: Collection[str] = ()  # stored as numbers, so their point is a decimal mark


@dataclass
class Reading:
    """A column parsed as numbers, or as dates in days.

    `values` is NaN where a cell is blank or `unreadable`. `notes` are for the user's summary.
    `ambiguity` is an error message if the cells can be read in two ways. The caller raises it only
    once it has decided that the column really holds numbers, or dates.
    """

    values: np.ndarray
    unreadable: np.ndarray
    unit: str = ""
    notes: list[str] = field(default_factory=list)
    ambiguity: str = ""
