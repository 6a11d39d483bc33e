"""A user's table as features, a target and groups, with an account of how it was read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .cell_text import clean, column_name, counted, find_column, quoted
from .columns import Column, file_style, read_feature, read_labels
from .frames import read_frame
from .grid import Grid
from .ids import named_like_id
from .images import CLASS, located, read_folder, thumbnails
from .leaks import Guards
from .row_numbers import first_row
from .second_file import require_one_kind, with_test_rows
from .table_file import read_grid
from .target_column import read_groups, read_order, read_target, read_weights

_USED = {
    "number": "Numbers",
    "date": "Dates",
    "category": "Categories",
    "text": "Free text",
    "picture": "Pictures",
}
_UNUSED = {
    "id": "Left out as ids, unless --keep names them",
    "constant": "Left out as constant",
    "empty": "Left out as empty",
}


@dataclass(frozen=True)
class UserTable:
    """Numbers and dates are float64, categories are `category`, and free text is `string`.

    A column of pictures stands in the features as the float32 pixels of its thumbnails, and in
    `images` as paths. The last `test_rows` rows are those of a test file.
    """

    features: pd.DataFrame
    target: np.ndarray
    groups: np.ndarray | None
    task: str
    summary: list[str]
    warnings: list[str]
    order: np.ndarray | None = None  # numbers, or dates as days
    weights: np.ndarray | None = None
    target_name: str | None = None
    guards: list[str] = field(default_factory=list)  # what they found, for the summary
    groups_were_found: bool = False
    drifts_with: str | None = None  # the column that a guard took the order from
    images: dict[str, list[str]] = field(default_factory=dict)
    test_rows: int = 0
    segments: np.ndarray | None = None
    source_name: str = "the table"  # or the name of its file

    @property
    def texts(self) -> list[str]:
        return [
            str(n) for n, kind in self.features.dtypes.items() if isinstance(kind, pd.StringDtype)
        ]

    @property
    def is_mostly_content(self) -> bool:
        """Whether texts and pictures are half of its columns or more."""
        plain = sum(kind != np.float32 for kind in self.features.dtypes) - len(self.texts)
        return len(self.texts) + len(self.images) >= plain

    @property
    def y(self) -> pd.Series:
        """The target as a model's parameters would name it: labels such as "1" are numbers."""
        numbers = pd.to_numeric(pd.Series(self.target), errors="coerce")
        same = numbers.notna().all() and numbers.nunique() == len(pd.unique(self.target))
        return pd.Series(numbers.to_numpy() if same else self.target, name=self.target_name)


def load_table(
    path: Any,
    target: str | None,
    *,
    groups: str | None = None,
    drop: Sequence[str] = (),
    task: str | None = None,
    order: str | None = None,
    weight: str | None = None,
    keep: Sequence[str] = (),
    blank: Sequence[str] = (),
    encoding: str | None = None,
    independent: bool = False,
    test: Any = None,
    by: str | None = None,
) -> UserTable:
    """Unless the rows are `independent`, repeated ids and a drift in time choose the split.

    No guard touches a column that `keep` names. In the target, it makes words such as NA classes.
    `blank` texts mean no value.
    """
    path, test = _as_path(path), _as_path(test)
    is_folder = isinstance(path, Path) and path.is_dir()
    source_name = path.absolute().name if isinstance(path, Path) else "the table"
    test_name = test.name if isinstance(test, Path) else "the test table"
    if target is None and not is_folder:
        raise InputError("Name the column to predict with --target.")
    target = CLASS if target is None else column_name(target)
    grid = _read(path, source_name, target, encoding)
    names = list(grid.cells.columns)
    target = find_column(target, names, "target")
    by = None if by is None else find_column(by, names, "column of segments")
    groups = None if groups is None else find_column(groups, names, "groups column")
    order = None if order is None else find_column(order, names, "order column")
    weight = None if weight is None else find_column(weight, names, "weight column")
    dropped = [find_column(name, names, "column to drop") for name in drop]
    kept = [find_column(name, names, "column to keep") for name in keep]
    if target in (groups, order, weight, *dropped):
        raise InputError(
            f"{target!r} is the target, so it cannot be dropped, or give the groups, the order or "
            "the weights."
        )

    unused = {target, groups, order, weight, *dropped}
    may_be_pictures = [name for name in names if name not in (*unused, *kept)]
    pictured = located(grid, _folder_of(path), may_be_pictures)
    if test is not None:
        more = _read(test, test_name, target, encoding)
        located(more, _folder_of(test), [name for name in pictured if name in more.cells])
        grid = with_test_rows(grid, more, [name for name in dropped if name != by])
    pixels = _without_damaged_pictures(grid, pictured)
    _make_blank(grid, blank)
    style = file_style(grid)
    keep_words, task = (
        is_folder or target in kept,
        task or ("classification" if is_folder else None),
    )
    outcome, found_task = read_target(grid.cells[target], style, task, keep_words=keep_words)
    known = outcome.values.notna()
    cells = grid.cells[known]
    y = outcome.values[known].to_numpy(float if found_task == "regression" else object)
    warnings = [*grid.warnings, *outcome.warnings, *_blank_targets(grid.cells[target][~known])]

    columns = {
        name: Column("picture", cells[name])
        if name in pictured
        else read_feature(cells[name], style, grid.rankings.get(name), name in kept)
        for name in names
        if name not in unused
    }
    for name in columns if test is not None else ():
        if columns[name].kind not in ("number", "date") and not named_like_id(name):
            require_one_kind(cells[name], style)
    about_rows: list[str] = []
    members = times = weights = None
    if groups is not None:
        column = read_groups(cells[groups])
        members = column.values.cat.codes.to_numpy(np.int64)
        about_rows.append(
            f"{groups!r} makes {counted(column.values.nunique(), 'group')}, kept whole."
        )
        about_rows += column.notes
    if order is not None:
        column = read_order(cells[order], style, grid.rankings.get(order))
        times = column.values.to_numpy(float)
        about_rows.append(f"{order!r} gives the order: models are scored only on later rows.")
        about_rows += column.notes
    if weight is not None:
        column = read_weights(cells[weight], style)
        weights = column.values.to_numpy(float)
        about_rows.append(f"{weight!r} gives the weights: {weights.min():g} to {weights.max():g}.")
        about_rows += column.notes
    guards = Guards(columns, y, found_task == "classification", kept, members, times)
    guards.run(independent, is_split=test is not None)
    features = _feature_frame(columns, [own.loc[cells.index] for own in pixels], guards.notes)
    test_rows, count = (
        int((cells.index < 0).sum()),
        sum(c.is_feature for c in columns.values()) + len(pictured),
    )
    if test is not None and not test_rows:
        raise InputError(f"No row of {test_name} has a {target!r}. A test file needs its labels.")
    warnings += [warning for column in columns.values() for warning in column.warnings]
    title = source_name if isinstance(path, Path) else "The table"
    summary = [
        f"{title}: {counted(len(y) - test_rows, 'row')}, {counted(count, 'feature')}.",
        *(
            [f"Every model is scored on the {counted(test_rows, 'row')} of {test_name}."]
            if test is not None
            else []
        ),
        *grid.notes,
        *(["Numbers have decimal commas."] if style.decimal == "," else []),
        _describe_target(target, y, found_task, inferred=task is None),
        *outcome.notes,
        *_describe_columns(columns),
        *([f"Dropped: {quoted(dropped, 12)}."] if dropped else []),
        *about_rows,
    ]
    return UserTable(
        features,
        y,
        guards.groups,
        found_task,
        summary,
        warnings + guards.warnings,
        guards.order,
        weights,
        target,
        guards.notes,
        groups_were_found=members is None and guards.groups is not None,
        drifts_with=guards.ordered_by,
        images={name: cells[name].tolist() for name in pictured},
        test_rows=test_rows,
        source_name=source_name,
        segments=None
        if by is None
        else y
        if by == target
        else read_labels(cells[by]).values.to_numpy(object),
    )


def _as_path(source: Any) -> Any:
    return Path(source).expanduser() if isinstance(source, str | PathLike) else source


def _read(source: Any, name: str, target: str, encoding: str | None) -> Grid:
    if not isinstance(source, Path):
        try:
            return read_frame(source)
        except InputError as error:
            raise InputError(f"Cannot read {name}. {error}") from None
    if source.is_dir():
        return read_folder(source)
    return read_grid(source, [target], encoding=encoding)


def _folder_of(path: Any) -> Path:
    if not isinstance(path, Path):
        return Path()
    return path if path.is_dir() else path.parent


def _without_damaged_pictures(grid: Grid, names: list[str]) -> list[pd.DataFrame]:
    """Their rows leave the grid. Gives each column's thumbnails."""
    found = []
    for name in names:
        pixels, warnings = thumbnails(grid.cells[name])
        grid.cells, grid.warnings = grid.cells.loc[pixels.index], grid.warnings + warnings
        found.append(pixels)
    return found


def _make_blank(grid: Grid, texts: Sequence[str]) -> None:
    for text in texts:
        spellings = {clean(text).lower() + ending for ending in ("", ".0")}  # -999 and -999.0
        found = grid.cells.apply(lambda cells: cells.str.lower()).isin(spellings)
        grid.cells = grid.cells.mask(found, "")
        grid.notes.append(f"{text!r} is a blank, in {counted(found.sum().sum(), 'cell')}.")


def _feature_frame(
    columns: dict[str, Column], pixels: list[pd.DataFrame], guards: list[str]
) -> pd.DataFrame:
    used = {name: column.values for name, column in columns.items() if column.is_feature}
    if not (used or pixels):
        reasons = "".join(f"{line} " for line in [*_describe_columns(columns), *guards])
        raise InputError(f"No column is left to predict from. {reasons}Add or keep a feature.")
    return pd.concat([pd.DataFrame(used), *pixels] if used else pixels, axis=1).reset_index(
        drop=True
    )


def _blank_targets(cells: pd.Series) -> list[str]:
    if cells.empty:
        return []
    spellings = [text for text in cells.unique() if text]
    spelt = f" or {quoted(spellings)}" if spellings else ""
    return [
        f"Left out {counted(len(cells), 'row')} whose target {cells.name!r} is blank{spelt} "
        f"(the first is on {first_row(cells.index)})."
    ]


def _describe_target(name: str, y: np.ndarray, task: str, inferred: bool) -> str:
    opening = f"Task: {task}{' (inferred; --task sets it)' if inferred else ''}. {name!r}"
    if task == "regression":
        return f"{opening} runs from {y.min():,.6g} to {y.max():,.6g}."
    shares = pd.Series(y).value_counts(normalize=True)
    shown = ", ".join(f"{quoted([label])} {share:.1%}" for label, share in shares.iloc[:5].items())
    return f"{opening} has {len(shares)} classes: {shown}{', …' if len(shares) > 5 else '.'}"


def _describe_columns(columns: dict[str, Column]) -> list[str]:
    lines = []
    for kind, title in (_USED | _UNUSED).items():
        if names := [name for name, column in columns.items() if column.kind == kind]:
            lines.append(f"{title} ({len(names)}): {quoted(names, 12)}.")
    if units := [f"{name!r} in {column.unit}" for name, column in columns.items() if column.unit]:
        lines.append(f"Read with a unit: {', '.join(units[:12])}{', …' if units[12:] else '.'}")
    blanks = {name: c.values.isna().sum() for name, c in columns.items() if c.is_feature}
    if holed := [name for name, count in blanks.items() if count]:
        lines.append(f"Blank cells ({sum(blanks.values()):,}) in {quoted(holed, 12)}.")
    notes = [note for column in columns.values() for note in column.notes]
    lines += notes[:12]
    if notes[12:]:
        lines.append(f"… and {counted(len(notes[12:]), 'more note')} on how columns were read.")
    return lines
