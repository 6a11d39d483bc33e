"""Reads a user's table as features and a target, with an account of how it was read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..wording import counted
from .cell_text import clean, column_name, quoted
from .chosen_rows import MODEL, chosen_by_column, read_chosen_by
from .codes import holds_codes
from .column_names import named_like_id
from .columns import Column, file_style, read_codes, read_feature, read_labels
from .folders import CLASS_COLUMN
from .given_rows import GivenRows
from .grid import Grid
from .guards.leaks import Guards
from .guards.probe import target_matrix
from .image_columns import ImageColumn, descriptors, locate_images, read_images
from .reading import FileStyle
from .role_columns import Roles, read_row_facts
from .second_file import require_one_kind, with_test_rows
from .summary import describe_blank_targets, describe_briefly, describe_columns, describe_target
from .table_source import TableSource
from .target_column import Target, read_target, task_by_evidence

Status = Callable[[str], None]

# From so many cells on, a step takes long enough to be announced.
_MANY_CELLS = 1_000_000
_MOST_COPIES_NAMED = 5


@dataclass(frozen=True, eq=False)
class TableReading:
    """How a table was read, so that more rows can be read alike, and some be handed back."""

    # The table and any test table, as the user gave them.
    given: GivenRows
    given_test: GivenRows | None
    # The cells of the labelled rows, and those of its columns that became features.
    grid: Grid
    columns: dict[str, Column]
    # The numbers of the rows that have no target.
    unlabelled: pd.Index
    folder: Path
    blank: Sequence[str]
    encoding: str | None

    @property
    def positions(self) -> np.ndarray:
        """Where each labelled row stands in its own table, counted from 0."""
        numbers = self.grid.cells.index
        positions = self.given.positions(numbers[numbers >= 0])
        if self.given_test is None:
            return positions
        return np.concatenate([positions, self.given_test.positions(-numbers[numbers < 0])])

    def rows_as_given(self, rows: np.ndarray) -> pd.DataFrame:
        """Return some labelled rows, which are all of the table or all of the test table."""
        numbers = self.grid.cells.index[rows]
        if self.given_test and (numbers < 0).any():
            return self.given_test.take(-numbers)
        return self.given.take(numbers)


@dataclass(frozen=True)
class UserTable:
    """A table that is ready for training.

    Among the `features`, numbers and dates are float64, categories are `category`, and free text
    is `string`. A column of images stands there as the float32 pixels of its thumbnails.
    """

    features: pd.DataFrame
    target: np.ndarray  # labels as text, or amounts as floats
    groups: np.ndarray | None  # those that the user named, joined with those of any repeated id
    task: str
    summary: list[str]  # how the table was read
    warnings: list[str]
    brief_summary: list[str] = field(default_factory=list)  # the choices that a user might undo
    split_groups: np.ndarray | None = None  # `groups`, joined with those of duplicates
    order: np.ndarray | None = None  # numbers, or dates as days
    weights: np.ndarray | None = None
    target_name: str | None = None
    guards: list[str] = field(default_factory=list)  # what the guards against leaks did
    groups_were_found: bool = False  # by a guard, where the user named none
    drifts_with: str | None = None  # the column that a guard took the order from
    target_copies: list[str] = field(default_factory=list)  # the columns that a guard left out
    images: dict[str, ImageColumn] = field(default_factory=dict)
    test_rows: int = 0  # so many rows at the end are the test set
    segments: np.ndarray | None = None  # each row's value in the column `by`
    source_name: str = "the table"  # or the name of its file
    chosen_by: np.ndarray | None = None  # "model", "random" or "", if a column says so
    reading: TableReading | None = None

    @property
    def texts(self) -> list[str]:
        """The names of the columns of free text."""
        dtypes = self.features.dtypes
        return [str(name) for name, dtype in dtypes.items() if isinstance(dtype, pd.StringDtype)]

    @property
    def is_mostly_content(self) -> bool:
        """Whether texts and images are half of its columns or more."""
        non_pixel_count = sum(dtype != np.float32 for dtype in self.features.dtypes)
        plain_count = non_pixel_count - len(self.texts)
        return len(self.texts) + len(self.images) >= plain_count

    @property
    def y(self) -> pd.Series:
        """The target with labels such as "1" as numbers, as a model's `class_weight` names them."""
        numbers = pd.to_numeric(pd.Series(self.target), errors="coerce")
        if numbers.notna().all() and numbers.nunique() == len(pd.unique(self.target)):
            return pd.Series(numbers.to_numpy(), name=self.target_name)
        return pd.Series(self.target, name=self.target_name)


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
    metric_task: str | None = None,
    status: Status | None = None,
) -> UserTable:
    """Read a table, parse its columns and run the guards against leaks.

    Parameters
    ----------
    path
        A file, a folder with a subfolder for each class, or a pandas, polars or Arrow table.
    target
        The column to predict. A folder needs none.
    groups, order, weight
        The columns that give each row's group, time and weight. They are not features.
    drop
        Columns to leave out.
    task
        "classification" or "regression". By default it is inferred from the target.
    keep
        Columns that no guard may touch. For the target, it makes words such as NA classes.
    blank
        Further texts that mean "no value".
    encoding
        The text encoding of a file. By default it is detected.
    independent
        Split single rows, even if there are duplicates, an id repeats or the target drifts.
    test
        A test set with the same columns, in any form that `path` takes.
    by
        The column whose values are the segments.
    metric_task
        The task that the user's metric is for. It settles a target of whole numbers.
    status
        A function that is called with a sentence before each step that will take long.
    """
    status = status or _say_nothing
    source = TableSource(path, frame_name="the table")
    if target is None and not source.is_folder:
        raise InputError("Name the column to predict with --target.")
    if source.is_folder:
        task = task or "classification"
    target_name = CLASS_COLUMN if target is None else column_name(target)
    trusts_folders = CLASS_COLUMN in keep
    grid = source.read(target_name, encoding, trusts_folders, status)
    given = GivenRows.of(grid, source.table)
    step_status = status if grid.cells.size >= _MANY_CELLS else _say_nothing

    names = list(grid.cells.columns)
    roles = Roles(
        target_name, groups=groups, order=order, weight=weight, segments=by, dropped=drop, kept=keep
    ).spelt_as_in(names)
    chosen_by = chosen_by_column(grid.cells, other_roles={roles.target, roles.groups})
    feature_names = [name for name in roles.features_among(names) if name != chosen_by]
    unkept_names = [name for name in feature_names if name not in roles.kept]
    image_names = locate_images(grid, source.folder, unkept_names)

    test_source = None
    given_test = None
    if test is not None:
        test_source = TableSource(test, frame_name="the test table")
        test_grid = test_source.read(roles.target, encoding, trusts_folders, status)
        given_test = GivenRows.of(test_grid, test_source.table)
        if chosen_by and chosen_by not in test_grid.cells:
            test_grid.cells[chosen_by] = ""
        shared_images = [name for name in image_names if name in test_grid.cells]
        locate_images(test_grid, test_source.folder, shared_images)
        grid = with_test_rows(grid, test_grid, roles)
    images = {name: read_images(grid, name, status) for name in image_names}

    step_status(f"Parsing {counted(len(names), 'column')} of {counted(len(grid.cells), 'row')}.")
    empty_cells(grid, blank)
    style = file_style(grid)
    keep_words = source.is_folder or roles.target in roles.kept
    parsed_target = read_target(grid.cells[roles.target], style, task, keep_words)
    unlabelled = grid.cells.index.difference(parsed_target.rows)
    _keep_labelled_rows(grid, roles.target, parsed_target)
    marks = read_chosen_by(grid.cells[chosen_by]) if chosen_by else None
    images = {name: column.of_rows(grid.cells.index) for name, column in images.items()}
    columns = _read_columns(grid, style, roles, feature_names, image_names)
    if test_source is not None:
        _check_test_rows(grid, style, columns, test_source, roles)
    features = feature_frame(columns, images)
    likelier_task = None if task else task_by_evidence(parsed_target, features, metric_task)
    if likelier_task not in (None, parsed_target.task):
        parsed_target = read_target(grid.cells[roles.target], style, likelier_task, keep_words)

    facts = read_row_facts(grid, roles, style)
    is_test = grid.cells.index < 0  # the test rows have negative numbers
    guards = Guards(
        table=features,
        target=parsed_target.values,
        classify=parsed_target.task == "classification",
        dates=[name for name, column in columns.items() if column.kind == "date"],
        kept=roles.kept,
        images=[descriptors(column) for column in images.values()],
        is_held_out=is_test if is_test.any() else None,
        groups=facts.groups,
        order=facts.order,
        may_order=marks is None or MODEL not in marks,
    )
    guards.run(independent, step_status)
    _apply_findings(guards, columns, grid)
    features = feature_frame(columns, images, guards.notes)

    test_rows = int(is_test.sum())
    row_count = counted(len(features) - test_rows, "row")
    feature_count = sum(column.is_feature for column in columns.values()) + len(images)
    heading = [f"{source.title}: {row_count}, {counted(feature_count, 'feature')}."]
    if test_source is not None:
        test_count = counted(test_rows, "row")
        heading.append(f"Every model is scored on the {test_count} of {test_source.name}.")
    summary = heading + grid.notes
    if style.decimal == ",":
        summary.append("Numbers have decimal commas.")
    summary += describe_target(roles.target, parsed_target, is_inferred=task is None)
    summary += describe_columns(columns, list(roles.dropped))
    summary += facts.notes
    choices = describe_briefly(roles.target, parsed_target, task is None, columns, grid.notes)

    column_warnings = [warning for column in columns.values() for warning in column.warnings]
    return UserTable(
        features=features,
        target=parsed_target.values,
        groups=guards.id_groups,
        task=parsed_target.task,
        summary=summary,
        warnings=grid.warnings + column_warnings + guards.warnings,
        brief_summary=heading + choices,
        split_groups=guards.groups,
        order=guards.order,
        weights=facts.weights,
        target_name=roles.target,
        guards=guards.notes,
        groups_were_found=facts.groups is None and guards.groups is not None,
        drifts_with=guards.ordered_by,
        target_copies=guards.copies,
        images=images,
        test_rows=test_rows,
        segments=_read_segments(grid, roles, parsed_target),
        source_name=source.name,
        chosen_by=marks,
        reading=TableReading(
            given=given,
            given_test=given_test,
            grid=grid,
            columns={name: c for name, c in columns.items() if c.is_feature or name in images},
            unlabelled=unlabelled[unlabelled >= 0],
            folder=source.folder,
            blank=blank,
            encoding=encoding,
        ),
    )


def _say_nothing(text: str) -> None:
    """Stand in for a `status` that nobody is to hear."""


def empty_cells(grid: Grid, blank_texts: Sequence[str]) -> None:
    """Empty every cell that holds one of these texts, in any letter case."""
    for text in blank_texts:
        spelling = clean(str(text)).lower()
        lowered = grid.cells.apply(lambda cells: cells.str.lower())
        is_blank = lowered.isin([spelling, f"{spelling}.0"])  # -999 is also written as -999.0
        grid.cells = grid.cells.mask(is_blank, "")
        grid.notes.append(f"{text!r} is a blank, in {counted(is_blank.sum().sum(), 'cell')}.")


def _keep_labelled_rows(grid: Grid, target_name: str, target: Target) -> None:
    """Drop from `grid` the rows that have no target, and add the warnings about the target."""
    grid.warnings += target.warnings
    is_labelled = grid.cells.index.isin(target.rows)
    if not is_labelled.all():
        grid.warnings.append(describe_blank_targets(grid.cells[target_name][~is_labelled]))
        grid.cells = grid.cells[is_labelled]


def _read_columns(
    grid: Grid, style: FileStyle, roles: Roles, names: list[str], image_names: list[str]
) -> dict[str, Column]:
    """Parse each of the named columns. Those of images keep their paths."""
    columns = {}
    for name in names:
        cells = grid.cells[name]
        if name in image_names:
            columns[name] = Column("image", cells)
        else:
            ranking = grid.rankings.get(name)
            columns[name] = read_feature(cells, style, ranking, is_kept=name in roles.kept)
    return columns


def _check_test_rows(
    grid: Grid, style: FileStyle, columns: dict[str, Column], source: TableSource, roles: Roles
) -> None:
    """Refuse a test set with no labels, or with a column that it writes in another way."""
    if not (grid.cells.index < 0).any():
        raise InputError(
            f"No row of {source.name} has a {roles.target!r}. A test set needs its labels."
        )
    for name, column in columns.items():
        if column.kind not in ("number", "date", "image") and not named_like_id(name):
            require_one_kind(grid.cells[name], style)


def _apply_findings(guards: Guards, columns: dict[str, Column], grid: Grid) -> None:
    """Leave out the ids and the copies of the target, and read numbers that are codes as such."""
    for name in guards.ids:
        columns[name].kind = "id"
    for name in guards.copies:
        columns[name].kind = "leak"
    if guards.copies:
        names = quoted(guards.copies, _MOST_COPIES_NAMED)
        note = f"What follows from the target is left out: {names} (--keep undoes that)."
        guards.notes.insert(0, note)

    # The rows of a group share their target, which would make any attribute of it look like a code.
    rows = np.arange(len(grid.cells))
    if guards.groups is not None:
        rows = np.unique(guards.groups, return_index=True)[1]
    target = target_matrix(guards.target[rows], guards.classify)
    for name, column in columns.items():
        is_open = column.kind == "number" and not column.unit and name not in guards.kept
        if is_open and holds_codes(column.values.rename(name), rows, target):
            columns[name] = read_codes(grid.cells[name], column)


def feature_frame(
    columns: dict[str, Column], images: dict[str, ImageColumn], findings: Sequence[str] = ()
) -> pd.DataFrame:
    """Join the features and the pixels. If there are none, refuse the table and say why."""
    features = {name: column.values for name, column in columns.items() if column.is_feature}
    parts = [column.thumbnails for column in images.values()]
    if features:
        parts.insert(0, pd.DataFrame(features, copy=False))
    if not parts:
        reasons = [*describe_columns(columns, dropped=[]), *findings]
        sentences = ["No column is left to predict from.", *reasons, "Add or keep a feature."]
        raise InputError(" ".join(sentences))
    return pd.concat(parts, axis=1).reset_index(drop=True)


def _read_segments(grid: Grid, roles: Roles, target: Target) -> np.ndarray | None:
    """Return each row's segment, if a column gives them."""
    if roles.segments is None:
        return None
    if roles.segments == roles.target:
        return target.values
    return read_labels(grid.cells[roles.segments]).values.to_numpy(object)
