"""Numbered rows as a grid of text under a header, without the titles and totals around it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import pandas as pd

from ..errors import InputError
from .cell_text import BLANK_AMONG_NUMBERS, TEXT, clean, clean_column, counted, name_key, quoted
from .row_numbers import first_row, numbering_of

Row = tuple[int, list[str]]  # the line on which a row starts, and its cells

MAX_COLUMNS = 10_000
MAX_CELLS = 200_000_000
HEADER_SEARCH_ROWS = 100

_NUMERIC = re.compile(r"[-+($€£¥]*[.,]?\d[\d.,' ]*([eE][-+]?\d+)?[)%]?")
_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|summe?|gesamt|average|mean)\W*", re.IGNORECASE)


@dataclass
class Grid:
    """Cleaned text cells, indexed by their line in the file, and what was noticed on the way."""

    cells: pd.DataFrame
    separator: str | None = None  # None where the format stores numbers as numbers
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    rankings: dict[str, list[str]] = field(default_factory=dict)  # of ordered Categoricals
    float_columns: set[str] = field(default_factory=set)  # stored as numbers, not as text


def check_size(rows: int, columns: int, max_rows: int | None = None) -> None:
    if max_rows is not None and rows > max_rows:
        raise InputError(f"It has over {max_rows:,} rows, the limit. Keep fewer.")
    if columns > MAX_COLUMNS:
        raise InputError(f"It has {columns:,} columns; the limit is {MAX_COLUMNS:,}. Keep fewer.")
    if rows * columns > MAX_CELLS:
        raise InputError(f"It has over {MAX_CELLS:,} cells, the limit. Use a sample of the rows.")


def filled_rows(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if "".join(row[1]).strip())


def build_grid(
    rows: Iterable[Row],
    expected: Collection[str],
    separator: str | None,
    height: int,
    max_rows: int | None,
) -> Grid:
    """`expected` holds the `name_key`s of columns that help to tell the header from a title.

    `height` counts the file's lines, so that too many cells are refused before any is stored.
    """
    rows = filled_rows(rows)
    head = []
    for line, cells in islice(rows, HEADER_SEARCH_ROWS):
        check_size(1, len(cells))
        head.append((line, list(map(clean, cells))))
    if not head:
        raise InputError("It is empty. Export the table again.")
    top = find_header([cells for _, cells in head], expected)
    (header_line, header), body = head[top], head[top + 1 :]
    if separator == " " and header[0] == "#":  # as numpy.savetxt writes it
        header = header[1:]
    check_size(height - header_line, len(header))
    grid = Grid(pd.DataFrame(), separator)
    if top:
        grid.notes.append(f"The header is on line {header_line}; what is above it was skipped.")
    if _starts_with_units([cells for _, cells in body]):
        line, units = body.pop(0)
        shown = quoted([unit for unit in units if unit])
        grid.notes.append(f"Line {line} ({shown}) was skipped: it looks like a row of units.")
    grid.cells = _collect(chain(body, rows), len(header), max_rows, grid.warnings)
    drop_repeated_headers(grid, header)
    drop_totals(grid)
    name_columns(grid, header)
    return grid


def find_header(rows: list[list[str]], expected: Collection[str]) -> int:
    """The first wide row that names an expected column, or else the first wide row."""
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = sorted(filled)[len(filled) // 2]
    wide = [i for i, count in enumerate(filled) if count >= max(0.6 * usual, min(2, usual))]
    first = next((i for i in wide if not rows[i][0].startswith("# ")), wide[0])
    named = [i for i in wide if _names_a_column(rows, i, expected, is_first=i <= first)]
    top = next((i for i in named if filled[i] >= usual - 1), named[0] if named else first)
    numbers = [cell for cell in rows[top] if _NUMERIC.fullmatch(cell)]
    if len(numbers) == filled[top] and not (named and len(set(numbers)) == len(numbers)):
        raise InputError("Its first row holds numbers, not names. Add a header row of names.")
    return top


def _names_a_column(
    rows: list[list[str]], i: int, expected: Collection[str], is_first: bool
) -> bool:
    # A label given in place of a column's name must not turn a row of data into the header.
    for column, cell in enumerate(rows[i]):
        if cell and name_key(cell) in expected:
            is_data = cell in _column(rows[i + 1 :], column) or any(
                map(_NUMERIC.fullmatch, rows[i])
            )
            if is_first or not is_data:
                return True
    return False


def _column(rows: list[list[str]], column: int) -> list[str]:
    return [cells[column] for cells in rows if column < len(cells) and cells[column]]


def _starts_with_units(rows: list[list[str]]) -> bool:
    """Whether the first row has words above numbers, and nothing that looks like data."""
    above_numbers = False
    for column, cell in enumerate(rows[0] if len(rows) > 2 else []):
        if cell.lower() in BLANK_AMONG_NUMBERS:
            continue
        below = _column(rows[1:], column)
        if cell in below or re.search(r"(?<![A-Za-z^])\d", cell):
            return False
        above_numbers |= sum(bool(_NUMERIC.fullmatch(c)) for c in below) > 0.8 * len(below) > 0
    return above_numbers


def _collect(
    rows: Iterator[Row], width: int, max_rows: int | None, warnings: list[str]
) -> pd.DataFrame:
    """Store the rows in batches, because a Python string per cell takes ten times the memory."""
    batches, short, remarks, total = [], [], [], 0
    while batch := list(islice(rows, min(50_000, 2_000_000 // width))):
        kept = {}
        for line, cells in batch:
            if len(cells) < width and (len(cells) == 1 or cells[0].startswith("#")):
                remarks.append((line, cells[0]))
                continue
            if len(cells) > width and "".join(cells[width:]).strip():
                raise InputError(
                    f"Line {line} has {len(cells)} cells, but the header has {width}. Name every "
                    "column, and put quotes around cells that hold the separator (such as 1,5)."
                )
            if len(cells) < width:
                short.append(line)
            kept[line] = cells if len(cells) == width else (cells + [""] * width)[:width]
        check_size(total := total + len(kept), width, max_rows)
        batches.append(pd.DataFrame(list(kept.values()), list(kept), range(width), dtype=TEXT))
    if not total:
        raise InputError("It has a header but no rows of data. Export the table again.")
    if remarks:
        line, text = remarks[0]
        warnings.append(
            f"Skipped {counted(len(remarks), 'line')} that did not look like a row of the table "
            f"(the first is line {line}: {quoted([text])})."
        )
    if short:
        warnings.append(
            f"Found {counted(len(short), 'row')} with fewer cells than the header (the first is on "
            f"line {short[0]}); the last columns were taken as blank there."
        )
    cells = pd.concat(batches)
    return pd.DataFrame({column: clean_column(cells[column]) for column in cells})


def drop_repeated_headers(grid: Grid, header: list[str]) -> None:
    repeats = grid.cells[grid.cells.iloc[:, 0] == header[0]]
    lines = repeats.index[(repeats.to_numpy(object) == header).all(axis=1)]
    if len(lines):
        grid.cells = grid.cells.drop(index=lines)
        count = counted(len(lines), numbering_of(lines).unit)
        grid.notes.append(f"The header recurs on {count}, now skipped.")


def drop_totals(grid: Grid) -> None:
    while len(grid.cells) > 1:
        last = grid.cells.iloc[-1]
        words = [c for c in last.index if last[c] and not _NUMERIC.fullmatch(last[c])]
        if len(words) != 1 or not _TOTAL.fullmatch(last[words[0]]):
            return
        if (grid.cells[words[0]] == last[words[0]]).sum() > 1:
            return
        row = first_row(grid.cells.index[-1:]).capitalize()
        grid.notes.append(f"{row} ({last[words[0]]!r}) was skipped as a summary row.")
        grid.cells = grid.cells.iloc[:-1]


def name_columns(grid: Grid, header: list[str]) -> None:
    """Put the names on the columns. One with neither name nor content is a stray separator."""
    names = {
        column: name or f"Unnamed: {column}"
        for column, name in enumerate(header)
        if name or (grid.cells[column] != "").any()
    }
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise InputError(f"Several columns are named {quoted(repeated)}. Give each its own name.")
    grid.cells = grid.cells[list(names)].rename(columns=names)
