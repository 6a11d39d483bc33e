"""The column that says which rows a model chose for labelling, and which were drawn at random."""

import numpy as np
import pandas as pd

from ..errors import InputError
from .cell_text import BLANK, is_among, name_key
from .row_numbers import first_cell

CHOSEN_BY = "chosen_by"
MODEL = "model"
RANDOM = "random"


def chosen_by_column(cells: pd.DataFrame, other_roles: set[str | None]) -> str | None:
    """Return the name of that column, if there is one. A column of people's names is none."""
    for name in cells:
        if name_key(name) == name_key(CHOSEN_BY) and name not in other_roles:
            is_ours = is_among(cells[name], {MODEL, RANDOM})
            if is_ours.any() or is_among(cells[name], BLANK).all():
                return name
    return None


def read_chosen_by(cells: pd.Series) -> np.ndarray:
    """Return each row's mark: `MODEL`, `RANDOM`, or "" for a blank, which counts as random."""
    is_unknown = ~is_among(cells, BLANK | {MODEL, RANDOM, "none"})
    if is_unknown.any():
        raise InputError(
            f"{cells.name!r} holds {first_cell(cells, is_unknown)}. Write {MODEL!r} for a row that "
            f"was picked out in any way, and {RANDOM!r} or nothing for the others."
        )
    return np.select([is_among(cells, {MODEL}), is_among(cells, {RANDOM})], [MODEL, RANDOM], "")
