"""Reads the unlabelled rows that could be labelled next: those of the table, or of a pool."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..wording import counted
from .cell_text import (
    BLANK,
    BLANK_AMONG_NUMBERS,
    IMAGE_SUFFIXES,
    TEXT,
    find_column,
    is_among,
    quoted,
)
from .columns import Column, file_style, read_codes, read_feature, read_ids, read_values
from .folders import MAX_FILES, read_text
from .given_rows import GivenRows
from .grid import Grid
from .image_columns import ImageColumn, locate_images, read_images
from .reading import FileStyle
from .row_numbers import numbered_rows
from .second_file import with_marks_of
from .table_source import TableSource
from .user_table import UserTable, empty_cells, feature_frame

# The next rows are chosen among at most so many, which are drawn at random. More would hardly be
# better ones. An encoder takes much longer over each.
_MOST_CANDIDATES = 50_000
_MOST_ENCODED_CANDIDATES = 10_000
_CANDIDATES_PER_ROW_ASKED = 10


@dataclass(frozen=True, eq=False)
class Pool:
    """Candidates for labelling, which are a random sample if there are very many."""

    # The labelled rows and then the candidates, parsed together. Only the first have targets.
    table: UserTable
    given: GivenRows
    # The candidates' numbers among the `given` rows.
    numbers: pd.Index
    # How many unlabelled rows there are in all.
    count: int
    warnings: list[str]

    @property
    def labelled_count(self) -> int:
        return len(self.table.features) - len(self.numbers)

    @property
    def is_blank(self) -> np.ndarray:
        """For each candidate, whether it has no feature at all, as a line of units has not."""
        return self.table.features[self.labelled_count :].isna().all(axis=1).to_numpy()


def read_pool(table: UserTable, pool: Any, batch: int | None, seed: int) -> Pool | None:
    """Read a path or a data frame or, with no `pool`, take the table's rows that have no target."""
    reading = table.reading
    assert reading
    most = _MOST_ENCODED_CANDIDATES if table.texts or table.images else _MOST_CANDIDATES
    most = max(most, _CANDIDATES_PER_ROW_ASKED * (batch or 0))
    rng = np.random.default_rng([seed, len(table.target)])  # each round sees another sample
    warnings: list[str] = []
    if pool is None:
        given = reading.given
        folder = reading.folder
        numbers = reading.unlabelled
        count = len(numbers)
    else:
        source = TableSource(pool, frame_name="the pool")
        given, count = _read_source(source, table, most, rng)
        folder = source.folder
        numbers = _unlabelled_numbers(given.grid, table, warnings)
    if not len(numbers):
        return None
    numbers = numbers[np.sort(rng.permutation(len(numbers))[:most])]

    grid = _feature_cells(given.grid, numbers, table)
    locate_images(grid, folder, list(table.images))
    images = {name: read_images(grid, name, lambda text: None) for name in table.images}
    empty_cells(grid, reading.blank)
    warnings += [f"In the pool: {text}" for text in grid.warnings]
    return Pool(_joined(table, grid, images), given, grid.cells.index, count, warnings)


def _read_source(
    source: TableSource, table: UserTable, most: int, rng: np.random.Generator
) -> tuple[GivenRows, int]:
    """Return the pool's rows and their number. Of a large data frame, only a sample is read."""
    assert table.reading
    if source.is_folder:
        grid = _read_flat_folder(source.table, table)
        return GivenRows.of(grid, source.table), len(grid.cells)
    count = None
    if isinstance(source.table, pd.DataFrame):
        count = len(source.table)
        source.table = source.table.iloc[np.sort(rng.permutation(count)[:most])]
    first_feature = next(iter(table.reading.columns))
    grid = source.read(first_feature, table.reading.encoding, False, lambda text: None)
    return GivenRows.of(grid, source.table), count or len(grid.cells)


def _read_flat_folder(folder: Path, table: UserTable) -> Grid:
    """Read a folder of unlabelled images or .txt files, for a table that has just those."""
    assert table.reading
    name, *others = table.reading.columns
    if others or name not in (*table.images, *table.texts):
        raise InputError(f"The pool {folder} is a folder. Give a table with the same columns.")
    suffixes = IMAGE_SUFFIXES if table.images else (".txt",)
    paths = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in suffixes)
    if not 0 < len(paths) <= MAX_FILES:
        raise InputError(f"The pool {folder} must hold 1 to {MAX_FILES:,} {suffixes[0]} files.")
    cells = pd.DataFrame(index=numbered_rows(len(paths)))
    if table.images:
        cells[name] = pd.Series([str(path.absolute()) for path in paths], cells.index, object)
    else:
        cells["file"] = pd.array([str(path) for path in paths], TEXT)
        cells[name] = pd.array([read_text(path) for path in paths], TEXT)
    return Grid(cells)


def _unlabelled_numbers(grid: Grid, table: UserTable, warnings: list[str]) -> pd.Index:
    """Return the pool's rows that have no target. Refuse a pool in which all have one."""
    try:
        name = find_column(table.target_name, list(grid.cells), "target")
    except InputError:
        return grid.cells.index
    assert table.reading
    blanks = BLANK | {str(text).lower() for text in table.reading.blank}
    is_labelled = ~is_among(grid.cells[name], blanks)
    if is_labelled.all():
        raise InputError(
            f"Every row of the pool is already labelled: it has a {name!r}. Add those rows to the "
            "table, or remove that column from the pool."
        )
    if is_labelled.any():
        warnings.append(
            f"Left out {counted(is_labelled.sum(), 'row')} of the pool that are already labelled "
            f"in {name!r}. To train on those, add them to the table."
        )
    return grid.cells.index[~is_labelled]


def _feature_cells(pool: Grid, numbers: pd.Index, table: UserTable) -> Grid:
    """Return the candidates' features, under the table's names and with its decimal mark."""
    assert table.reading
    names = {}
    missing = []
    for name in table.reading.columns:
        try:
            names[find_column(name, list(pool.cells), "column")] = name
        except InputError:
            missing.append(name)
    if missing:
        raise InputError(
            f"The pool lacks the table's column(s) {quoted(missing)}; it has "
            f"{quoted(list(pool.cells), 12)}. Add them, or leave them out with --drop."
        )
    candidates = Grid(pool.cells.loc[numbers, list(names)], pool.separator)
    candidates.cells = with_marks_of(table.reading.grid, candidates).rename(columns=names)
    return candidates


def _joined(table: UserTable, grid: Grid, images: dict[str, ImageColumn]) -> UserTable:
    """Parse the candidates below the labelled rows, so that both are read alike."""
    reading = table.reading
    assert reading
    labelled = slice(len(table.target) - table.test_rows)
    labelled_cells = reading.grid.cells[list(reading.columns)][labelled]
    cells = pd.concat([labelled_cells, grid.cells], ignore_index=True)
    style = file_style(replace(reading.grid, cells=cells))

    columns = {}
    joined_images = {}
    for name, column in reading.columns.items():
        if name not in images:
            columns[name] = _parse_like(column, cells[name], style, reading.grid.rankings.get(name))
            _require_same_kind(column, columns[name], grid.cells[name])
            continue
        parts = [table.images[name].of_rows(labelled_cells.index)]
        parts.append(images[name].of_rows(grid.cells.index))
        joined_images[name] = ImageColumn(
            paths=pd.concat([part.paths for part in parts], ignore_index=True),
            thumbnails=pd.concat([part.thumbnails for part in parts], ignore_index=True),
            value_range=table.images[name].value_range,
        )
    features = feature_frame(columns, joined_images)
    return replace(table, features=features, images=joined_images, reading=None)


def _parse_like(
    model: Column, cells: pd.Series, style: FileStyle, ranking: list[str] | None
) -> Column:
    """Parse cells as the kind of column that the labelled rows alone made."""
    if model.kind == "text":
        return Column("text", cells.mask(is_among(cells, BLANK)))
    if model.are_codes:
        return read_codes(cells, read_values(cells, style))
    column = read_feature(cells, style, ranking, is_kept=True)
    if model.kind == "category" and column.kind != "category":
        return read_ids(cells)
    return column


def _require_same_kind(labelled: Column, joined: Column, candidates: pd.Series) -> None:
    """Refuse a column whose candidates change its kind, or are mostly unreadable as that."""
    is_filled = ~is_among(candidates, BLANK_AMONG_NUMBERS)
    is_lost = is_filled & joined.values[-len(candidates) :].isna().to_numpy()
    if joined.kind != labelled.kind or is_lost.sum() > is_filled.sum() / 2:
        example = candidates[is_lost if is_lost.any() else is_filled].tolist()[:1]
        raise InputError(
            f"{candidates.name!r} holds a {labelled.kind} in the table, and something else in the "
            f"pool, such as {quoted(example)}. Write both alike."
        )
