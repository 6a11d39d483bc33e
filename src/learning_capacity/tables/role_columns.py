"""Finds the columns that have a role, and parses those of groups, order and weights.

`cells` is one column of the table, as text. A `FileStyle` says how the file writes its numbers and
dates. A `Column` is the parsed `values`, with `notes` that tell the user how they were read.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..errors import InputError
from ..wording import counted
from .cell_text import find_column
from .columns import Column, numeric_column, read_ids
from .date_numbers import parse_number_like_dates
from .date_text import REMEDY, parse_dates
from .grid import Grid
from .number_text import parse_numbers
from .reading import FileStyle
from .row_numbers import first_cell, first_row

# An order column is read as dates if more than this share of its filled cells are dates.
_LEAST_SHARE_OF_DATES = 0.5


@dataclass(frozen=True)
class Roles:
    """The names of the columns that have a special role. None means that no column has it.

    `segments` is the column of --by, for each of whose values a curve is reported. `dropped`
    columns are no features, and `kept` ones are features even if they look like an id or a leak.
    """

    target: str
    groups: str | None
    order: str | None
    weight: str | None
    segments: str | None
    dropped: Sequence[str]
    kept: Sequence[str]

    def spelt_as_in(self, names: list[str]) -> "Roles":
        """Return the roles with the table's own spelling of each name, or refuse a wrong one."""

        def find_optional(name: str | None, role: str) -> str | None:
            return None if name is None else find_column(name, names, role)

        roles = Roles(
            target=find_column(self.target, names, "target"),
            segments=find_optional(self.segments, "column of segments"),
            groups=find_optional(self.groups, "groups column"),
            order=find_optional(self.order, "order column"),
            weight=find_optional(self.weight, "weight column"),
            dropped=[find_column(name, names, "column to drop") for name in self.dropped],
            kept=[find_column(name, names, "column to keep") for name in self.kept],
        )
        if roles.target in (roles.groups, roles.order, roles.weight, *roles.dropped):
            raise InputError(
                f"{roles.target!r} is the target, so it cannot be dropped, or give the groups, the "
                "order or the weights."
            )
        return roles

    def features_among(self, names: list[str]) -> list[str]:
        """Return the columns that no role keeps from being a feature."""
        excluded = {self.target, self.groups, self.order, self.weight, *self.dropped}
        return [name for name in names if name not in excluded]


@dataclass
class RowFacts:
    """Each row's group code, time and weight, where a column gives them. `notes` describe them."""

    groups: np.ndarray | None = None
    order: np.ndarray | None = None
    weights: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)


def read_row_facts(grid: Grid, roles: Roles, style: FileStyle) -> RowFacts:
    """Parse the columns of groups, order and weights that the user has named."""
    facts = RowFacts()
    if roles.groups is not None:
        column = read_groups(grid.cells[roles.groups])
        facts.groups = column.values.cat.codes.to_numpy(np.int64)
        group_count = counted(column.values.nunique(), "group")
        facts.notes.append(f"{roles.groups!r} makes {group_count}, kept whole.")
        facts.notes += column.notes
    if roles.order is not None:
        column = read_order(grid.cells[roles.order], style, grid.rankings.get(roles.order))
        facts.order = column.values.to_numpy(float)
        facts.notes.append(
            f"{roles.order!r} gives the order: models are scored only on later rows."
        )
        facts.notes += column.notes
    if roles.weight is not None:
        column = read_weights(grid.cells[roles.weight], style)
        facts.weights = column.values.to_numpy(float)
        extent = f"{facts.weights.min():g} to {facts.weights.max():g}"
        facts.notes.append(f"{roles.weight!r} gives the weights: {extent}.")
        facts.notes += column.notes
    return facts


def read_groups(cells: pd.Series) -> Column:
    """Parse the groups as categories. Every row must have one."""
    column = read_ids(cells)
    is_blank = column.values.isna()
    if is_blank.any():
        raise InputError(
            f"The groups column {cells.name!r} is blank in {counted(is_blank.sum(), 'row')} (the "
            f"first is on {first_row(cells.index[is_blank])}). Give every row a group, or remove "
            "those."
        )
    return column


def read_order(cells: pd.Series, style: FileStyle, ranking: list[str] | None = None) -> Column:
    """Parse the column that puts the rows in time order, as numbers. Dates become days.

    If the column is an ordered categorical, `ranking` lists its labels from first to last.
    """
    if ranking:
        positions = cells.map({label: position for position, label in enumerate(ranking)})
        column = Column("number", positions.astype(float))
    else:
        # Each parser of dates returns None for a column that is not of its kind.
        reading = (
            parse_number_like_dates(cells, style)
            or parse_dates(cells, style, share=_LEAST_SHARE_OF_DATES)
            or parse_numbers(cells, style)
        )
        column = numeric_column("number", cells, reading)

    is_unknown = column.values.isna()
    if is_unknown.any():
        raise InputError(
            f"The order column {cells.name!r} is blank or unreadable in "
            f"{counted(is_unknown.sum(), 'row')}, such as {first_cell(cells, is_unknown)}. Give "
            "every row a number or a date with its year, such as 2024-01-31, or remove those rows."
        )
    if np.ptp(column.values) == 0:
        raise InputError(f"The order column {cells.name!r} never changes. Choose one that does.")
    if not column.values.is_monotonic_increasing:
        _refuse_short_dates(cells)
    return column


def _refuse_short_dates(cells: pd.Series) -> None:
    """Refuse values such as 01.05, which could be January 2005 or the first of May.

    Sorted as the number 1.05, they would be in time order under neither reading.
    """
    if not cells.str.fullmatch(r"[0-3][0-9]\.[0-9]{2}").all():
        return
    has_leading_zero = cells.str.startswith("0")
    if has_leading_zero.any():
        raise InputError(
            f"The order column {cells.name!r} is ambiguous: {first_cell(cells, has_leading_zero)} "
            f"could be a number, a month or a day. {REMEDY}"
        )


def read_weights(cells: pd.Series, style: FileStyle) -> Column:
    """Parse the weights. Every row must have one that is 0 or more."""
    column = numeric_column("number", cells, parse_numbers(cells, style))
    is_invalid = column.values.isna() | (column.values < 0)
    if is_invalid.any():
        raise InputError(
            f"The weight column {cells.name!r} holds {first_cell(cells, is_invalid)}. Give every "
            "row a finite number that is 0 or more."
        )
    if not column.values.any():
        raise InputError(f"The weight column {cells.name!r} is 0 in every row. Choose another.")
    return column
