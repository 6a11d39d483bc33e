"""Puts the rows of a test table below those of the training table, so that both are read alike.

The test rows are told apart by their index, which holds their negated line or row numbers.
"""

import numpy as np
import pandas as pd

from ..errors import InputError
from .cell_text import TEXT, find_column
from .columns import file_style, read_values
from .grid import Grid
from .reading import FileStyle
from .role_columns import Roles
from .row_numbers import RowNumbering, first_cell, numbering_of


def with_test_rows(train: Grid, test: Grid, roles: Roles) -> Grid:
    """Return one grid with the rows of both. The test table may lack the dropped columns."""
    train_name_of = _match_columns(train, test, roles)
    test_cells = with_marks_of(train, test)[list(train_name_of)].rename(columns=train_name_of)
    test_cells = test_cells.set_axis(-test.cells.index)
    for name, column in test_cells.items():
        # Row numbers that start again in the test table would look like a repeated id.
        if _numbers_the_rows(train.cells[name]) and _numbers_the_rows(column):
            continued = column.astype(int) + len(train.cells) + 1
            test_cells[name] = continued.astype(column.dtype)

    cells = pd.concat([train.cells, test_cells]).fillna("")
    cells.index.name = RowNumbering(
        unit=numbering_of(train.cells.index).unit, test_unit=numbering_of(test.cells.index).unit
    )
    return Grid(
        cells,
        separator=train.separator,
        notes=train.notes,
        warnings=train.warnings + [f"In the test file: {warning}" for warning in test.warnings],
        rankings=train.rankings,
        float_columns=train.float_columns
        & {train_name_of.get(name) for name in test.float_columns},
    )


def _match_columns(train: Grid, test: Grid, roles: Roles) -> dict[str, str]:
    """Map the test table's names to those of the training table. Refuse if a column is missing."""
    test_names = list(test.cells.columns)
    roles_with_a_column = (roles.groups, roles.order, roles.weight, roles.segments)
    train_name_of = {}
    for name in train.cells:
        if name in roles.dropped and name != roles.segments:
            continue
        try:
            train_name_of[find_column(name, test_names, "column")] = name
        except InputError as error:
            if name == roles.target:
                raise InputError(
                    f"The test file has no column {name!r}, and models cannot be scored without "
                    "the target. Add it there, or leave out --test to score on held-out rows."
                ) from None
            other_way = "" if name in roles_with_a_column else ", or leave it out with --drop"
            raise InputError(f"In the test file: {error} Add it there{other_way}.") from None
    return train_name_of


def with_marks_of(train: Grid, test: Grid) -> pd.DataFrame:
    """Return the test table's cells, with its numbers in the training table's decimal mark."""
    test_style = file_style(test)
    if _decimal_mark(file_style(train)) == _decimal_mark(test_style):
        return test.cells
    cells = test.cells.copy()
    for name, column in test.cells.items():
        if column.dtype == TEXT and read_values(column, test_style).kind == "number":
            cells[name] = column.str.translate(str.maketrans(".,", ",."))
    return cells


def _decimal_mark(style: FileStyle) -> str:
    return style.decimal or ("," if style.separator == ";" else ".")


def _numbers_the_rows(cells: pd.Series) -> bool:
    """Whether the cells count up from 0 or 1."""
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def require_one_kind(cells: pd.Series, style: FileStyle) -> None:
    """Refuse a column with numbers in the training rows, and words or another unit in the test.

    Together they would be read as categories, none of which the model has seen.
    """
    is_test = cells.index < 0
    train = read_values(cells[~is_test], style)
    test = read_values(cells[is_test], style)
    if train.kind == "category" or train.values.isna().all() or test.values.isna().all():
        return
    if train.kind != test.kind or train.unit != test.unit:
        is_filled = cells.ne("")
        raise InputError(
            f"{cells.name!r} holds values such as {first_cell(cells, is_filled)}, but "
            f"{first_cell(cells, is_filled & is_test)}. Write both alike."
        )
