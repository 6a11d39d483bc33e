"""A test file's rows below those of the table, so that both are read in one way."""

import numpy as np
import pandas as pd

from ..errors import InputError
from .cell_text import find_column
from .columns import file_style, read_values
from .grid import Grid
from .reading import FileStyle
from .row_numbers import RowNumbering, first_cell, numbering_of


def with_test_rows(grid: Grid, test: Grid, dropped: list[str]) -> Grid:
    """They get minus their lines as their index."""
    theirs = list(test.cells.columns)
    try:
        found = {
            find_column(name, theirs, "column"): name for name in grid.cells if name not in dropped
        }
    except InputError as error:
        raise InputError(
            f"In the test file: {error} Add it there, or leave it out with --drop."
        ) from None
    if len({file_style(own).decimal for own in (grid, test)} - {None}) > 1:
        raise InputError("Only one of the two files has decimal commas. Save both in the same way.")
    more = test.cells[list(found)].rename(columns=found).set_axis(-test.cells.index)
    for name in more:
        if _counts_rows(grid.cells[name]) and _counts_rows(more[name]):  # else it repeats as an id
            more[name] = (more[name].astype(int) + len(grid.cells) + 1).astype(more[name].dtype)
    warnings = [*grid.warnings, *(f"In the test file: {own}" for own in test.warnings)]
    cells = pd.concat([grid.cells, more]).fillna("")
    cells.index.name = RowNumbering(
        numbering_of(grid.cells.index).unit, numbering_of(test.cells.index).unit
    )
    float_columns = grid.float_columns & {found.get(name) for name in test.float_columns}
    return Grid(cells, grid.separator, grid.notes, warnings, grid.rankings, float_columns)


def require_one_kind(cells: pd.Series, style: FileStyle) -> None:
    """Numbers beside words, or beside another unit, would be read as categories in both files."""
    own, theirs = (read_values(cells[rows], style) for rows in (cells.index > 0, cells.index < 0))
    is_known = own.values.notna().any() and theirs.values.notna().any()
    if is_known and own.kind != "category" and (own.kind, own.unit) != (theirs.kind, theirs.unit):
        raise InputError(
            f"{cells.name!r} holds values such as {first_cell(cells, cells.ne(''))}, but "
            f"{first_cell(cells, cells.ne('') & (cells.index < 0))}. Write both alike."
        )


def _counts_rows(cells: pd.Series) -> bool:
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())
