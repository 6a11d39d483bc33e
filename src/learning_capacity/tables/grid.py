"""Turns the rows of a file into a grid of text, without the titles and totals around the table."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError
from ..wording import counted
from .cell_text import TEXT, clean, clean_column, quoted
from .header import HEADER_SEARCH_ROWS, find_header, looks_like_number, starts_with_units
from .limits import check_shape
from .row_numbers import first_row, numbering_of

Row = tuple[int, list[str]]  # the line on which a row starts, and its cells

_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|summe?|gesamt|average|mean)\W*", re.IGNORECASE)
_BATCH_ROWS = 256


@dataclass
class Grid:
    """A table whose cells are all cleaned text, indexed by line or row number.

    `notes` say how it was read, and `warnings` what the user should check.
    """

    cells: pd.DataFrame
    separator: str | None = None  # None for a workbook, Parquet or a data frame
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # For each ordered Categorical, its categories from first to last.
    rankings: dict[str, list[str]] = field(default_factory=dict)
    float_columns: set[str] = field(default_factory=set)  # stored as numbers, not as text
    # By column, the cells that cleaning has changed, as they were before.
    uncleaned: dict[Any, pd.Series] = field(default_factory=dict)

    def cleaned(self, column: Any, texts: pd.Series) -> pd.Series:
        """Clean a column's cells, and keep those that this changes."""
        texts = texts.astype(TEXT).fillna("")
        cleaned = clean_column(texts)
        is_changed = (cleaned != texts).to_numpy(bool)
        if is_changed.any():
            self.uncleaned[column] = texts[is_changed]
        return cleaned


def filled_rows(rows: Iterable[Row]) -> Iterator[Row]:
    """Yield the rows that have something in them."""
    for line, cells in rows:
        if any(map(str.strip, cells)):
            yield line, cells


def build_grid(
    rows: Iterable[Row],
    *,
    expected: Collection[str],
    separator: str | None,
    line_count: int,
    max_rows: int | None,
) -> Grid:
    """Find the header, and store the rows of data below it.

    `expected` holds the `name_key`s of columns that help to tell the header from a title.
    `line_count` lets a table that is too large be refused before any of it is stored.
    """
    rows = filled_rows(rows)
    raw_rows = []
    first_rows = []
    for line, cells in islice(rows, HEADER_SEARCH_ROWS):
        check_shape(1, len(cells))
        raw_rows.append((line, cells))
        first_rows.append((line, [clean(cell) for cell in cells]))
    if not first_rows:
        raise InputError("It is empty. Export the table again.")

    header_position = find_header([cells for _, cells in first_rows], expected)
    header_line, header = first_rows[header_position]
    if separator == " " and header[0] == "#":  # as numpy.savetxt writes it
        header = header[1:]
    check_shape(line_count - header_line, len(header))

    grid = Grid(pd.DataFrame(), separator)
    if header_position > 0:
        grid.notes.append(f"The header is on line {header_line}; what is above it was skipped.")
    body = first_rows[header_position + 1 :]
    if starts_with_units([cells for _, cells in body]):
        line, units = body.pop(0)
        listed = quoted([unit for unit in units if unit])
        grid.notes.append(f"Line {line} ({listed}) was skipped: it looks like a row of units.")

    raw_body = raw_rows[len(raw_rows) - len(body) :]
    data_rows = _rows_of_width(chain(raw_body, rows), len(header), grid.warnings)
    grid.cells = _store_rows(grid, data_rows, len(header), max_rows)
    drop_repeated_headers(grid, header)
    drop_totals(grid)
    name_columns(grid, header)
    return grid


def _rows_of_width(rows: Iterable[Row], width: int, warnings: list[str]) -> Iterator[Row]:
    """Yield the rows with `width` cells each: pad short ones, skip footnotes, refuse long ones.

    After the last row, it adds to `warnings` what it has padded or skipped.
    """
    short_lines = []
    footnotes = []
    for line, cells in rows:
        if len(cells) == width:
            yield line, cells
        elif len(cells) > width:
            if "".join(cells[width:]).strip():
                raise InputError(
                    f"Line {line} has {len(cells)} cells, but the header has {width}. Name every "
                    "column, such as the chosen_by of rows that you have added, and put quotes "
                    "around cells that hold the separator (such as 1,5)."
                )
            yield line, cells[:width]
        elif len(cells) == 1 or cells[0].startswith("#"):
            footnotes.append((line, clean(cells[0])))
        else:
            short_lines.append(line)
            yield line, cells + [""] * (width - len(cells))

    if footnotes:
        line, text = footnotes[0]
        warnings.append(
            f"Skipped {counted(len(footnotes), 'line')} that did not look like a row of the table "
            f"(the first is line {line}: {quoted([text])})."
        )
    if short_lines:
        warnings.append(
            f"Found {counted(len(short_lines), 'row')} with fewer cells than the header (the first "
            f"is on line {short_lines[0]}); the last columns were taken as blank there."
        )


def _store_rows(grid: Grid, rows: Iterator[Row], width: int, max_rows: int | None) -> pd.DataFrame:
    """Return the cleaned cells, indexed by line, in columns that are numbered from 0."""
    # Small batches keep few Python strings alive. Those take ten times the memory of Arrow's, and
    # keep the garbage collector busy.
    lines: list[int] = []
    batches = []
    while batch := dict(islice(rows, _BATCH_ROWS)):
        lines += batch
        check_shape(len(lines), width, max_rows)
        columns = zip(*batch.values(), strict=True)
        batches.append([pa.array(cells, pa.large_string()) for cells in columns])
    if not batches:
        raise InputError("It has a header but no rows of data. Export the table again.")
    cells = {}
    index = pd.Index(np.array(lines))
    for column in reversed(range(width)):
        texts = pa.concat_arrays([batch.pop() for batch in batches])
        cells[column] = grid.cleaned(column, pd.Series(pd.array(texts, TEXT), index)).array
    return pd.DataFrame(dict(sorted(cells.items())), index=index, copy=False)


def drop_repeated_headers(grid: Grid, header: list[str]) -> None:
    """Drop the rows that repeat the header, as joining several files leaves them."""
    candidates = grid.cells[grid.cells.iloc[:, 0] == header[0]]
    repeats = candidates.index[(candidates.to_numpy(object) == header).all(axis=1)]
    if len(repeats):
        grid.cells = grid.cells.drop(index=repeats)
        count = counted(len(repeats), numbering_of(repeats).unit)
        grid.notes.append(f"The header recurs on {count}, now skipped.")


def drop_totals(grid: Grid) -> None:
    """Drop rows at the end that hold only numbers and a word such as "Total"."""
    while len(grid.cells) > 1:
        last_row = grid.cells.iloc[-1]
        words = {
            column: cell
            for column, cell in last_row.items()
            if cell and not looks_like_number(cell)
        }
        if len(words) != 1:
            return
        column, word = words.popitem()
        if not _TOTAL.fullmatch(word):
            return
        if (grid.cells[column] == word).sum() > 1:  # then it is a category like any other
            return
        row = first_row(grid.cells.index[-1:]).capitalize()
        grid.notes.append(f"{row} ({word!r}) was skipped as a summary row.")
        grid.cells = grid.cells.iloc[:-1]


def name_columns(grid: Grid, header: list[str]) -> None:
    """Put the header's names on the numbered columns.

    A column with neither a name nor content comes from a stray separator, and is dropped.
    """
    names = {}
    for column, name in enumerate(header):
        if name:
            names[column] = name
        elif (grid.cells[column] != "").any():
            names[column] = f"Unnamed: {column}"
    repeated = [name for name, count in Counter(names.values()).items() if count > 1]
    if repeated:
        raise InputError(f"Several columns are named {quoted(repeated)}. Give each its own name.")
    grid.cells = grid.cells[list(names)].rename(columns=names)
    grid.uncleaned = {names[key]: cells for key, cells in grid.uncleaned.items() if key in names}
