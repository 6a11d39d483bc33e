"""What the readers of numbers and of dates are told about a file, and what they find."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class FileStyle:
    """What the rest of the file says about 1,234 and 01/02/2024, which can be read two ways."""

    decimal: str | None
    separator: str | None  # None where the format stores numbers as numbers
    day_first: bool | None = None
    float_columns: Collection[str] = ()  # stored as numbers, so their point is a decimal mark


@dataclass
class Reading:
    """A column as numbers, or as days. A cell is NaN if it is blank, or `unread`.

    `refusal` says why no reading is safe. It counts only if the column is of this kind at all,
    which the caller decides.
    """

    values: np.ndarray
    unread: np.ndarray
    unit: str = ""
    notes: list[str] = field(default_factory=list)
    refusal: str = ""
