"""Reads a user's table as features and a target, with an account of how it was read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .cell_text import clean, column_name, counted
from .columns import Column, file_style, read_feature, read_labels
from .folders import CLASS_COLUMN
from .grid import Grid
from .ids import named_like_id
from .images import locate_images, thumbnails
from .leaks import Guards
from .reading import FileStyle
from .role_columns import Roles, read_row_facts
from .second_file import require_one_kind, with_test_rows
from .summary import describe_blank_targets, describe_columns, describe_target
from .table_source import TableSource
from .target_column import Target, read_target


@dataclass(frozen=True)
class UserTable:
    """A table that is ready for training.

    Among the `features`, numbers and dates are float64, categories are `category`, and free text
    is `string`. A column of images stands there as the float32 pixels of its thumbnails.
    """

    features: pd.DataFrame
    target: np.ndarray  # labels as text, or amounts as floats
    groups: np.ndarray | None
    task: str
    summary: list[str]  # how the table was read
    warnings: list[str]
    order: np.ndarray | None = None  # numbers, or dates as days
    weights: np.ndarray | None = None
    target_name: str | None = None
    guards: list[str] = field(default_factory=list)  # what the guards against leaks did
    groups_were_found: bool = False  # by a guard, where the user named none
    drifts_with: str | None = None  # the column that a guard took the order from
    images: dict[str, list[str]] = field(default_factory=dict)  # the paths in each such column
    test_rows: int = 0  # so many rows at the end are the test set
    segments: np.ndarray | None = None  # each row's value in the column `by`
    source_name: str = "the table"  # or the name of its file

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
        Split single rows, even if an id repeats or the target drifts in time.
    test
        A test set with the same columns, in any form that `path` takes.
    by
        The column whose values are the segments.
    """
    source = TableSource(path, frame_name="the table")
    if target is None and not source.is_folder:
        raise InputError("Name the column to predict with --target.")
    if source.is_folder:
        task = task or "classification"
    target_name = CLASS_COLUMN if target is None else column_name(target)
    grid = source.read(target_name, encoding)

    names = list(grid.cells.columns)
    roles = Roles(
        target_name, groups=groups, order=order, weight=weight, segments=by, dropped=drop, kept=keep
    ).spelt_as_in(names)
    feature_names = roles.features_among(names)
    unkept_names = [name for name in feature_names if name not in roles.kept]
    image_names = locate_images(grid, source.folder, unkept_names)

    test_source = None
    if test is not None:
        test_source = TableSource(test, frame_name="the test table")
        grid = _add_test_rows(grid, test_source, roles, image_names, encoding)
    pixels = _read_thumbnails(grid, image_names)
    _empty_cells(grid, blank)

    style = file_style(grid)
    keep_words = source.is_folder or roles.target in roles.kept
    parsed_target = read_target(grid.cells[roles.target], style, task, keep_words)
    _keep_labelled_rows(grid, roles.target, parsed_target)

    columns = _read_columns(grid, style, roles, feature_names, image_names)
    if test_source is not None:
        _check_test_columns(grid, style, columns)
    facts = read_row_facts(grid, roles, style)
    guards = Guards(
        columns,
        parsed_target.values,
        classify=parsed_target.task == "classification",
        kept=roles.kept,
        groups=facts.groups,
        order=facts.order,
    )
    guards.run(independent, is_split=test_source is not None)
    features = _feature_frame(columns, [part.loc[grid.cells.index] for part in pixels], guards)

    test_rows = int((grid.cells.index < 0).sum())  # the test rows have negative numbers
    row_count = counted(len(features) - test_rows, "row")
    feature_count = sum(column.is_feature for column in columns.values()) + len(image_names)
    summary = [f"{source.title}: {row_count}, {counted(feature_count, 'feature')}."]
    if test_source is not None:
        if not test_rows:
            raise InputError(
                f"No row of {test_source.name} has a {roles.target!r}. A test set needs its labels."
            )
        summary.append(
            f"Every model is scored on the {counted(test_rows, 'row')} of {test_source.name}."
        )
    summary += grid.notes
    if style.decimal == ",":
        summary.append("Numbers have decimal commas.")
    summary += describe_target(roles.target, parsed_target, is_inferred=task is None)
    summary += describe_columns(columns, list(roles.dropped))
    summary += facts.notes

    column_warnings = [warning for column in columns.values() for warning in column.warnings]
    return UserTable(
        features=features,
        target=parsed_target.values,
        groups=guards.groups,
        task=parsed_target.task,
        summary=summary,
        warnings=grid.warnings + column_warnings + guards.warnings,
        order=guards.order,
        weights=facts.weights,
        target_name=roles.target,
        guards=guards.notes,
        groups_were_found=facts.groups is None and guards.groups is not None,
        drifts_with=guards.ordered_by,
        images={name: grid.cells[name].tolist() for name in image_names},
        test_rows=test_rows,
        segments=_read_segments(grid, roles, parsed_target),
        source_name=source.name,
    )


def _add_test_rows(
    grid: Grid, source: TableSource, roles: Roles, image_names: list[str], encoding: str | None
) -> Grid:
    """Read the test table, and return a grid with its rows at the end."""
    test_grid = source.read(roles.target, encoding)
    shared_images = [name for name in image_names if name in test_grid.cells]
    locate_images(test_grid, source.folder, shared_images)
    unneeded = [name for name in roles.dropped if name != roles.segments]
    return with_test_rows(grid, test_grid, unneeded)


def _read_thumbnails(grid: Grid, image_names: list[str]) -> list[pd.DataFrame]:
    """Return the pixels of each column of images, and drop from `grid` the rows of damaged ones."""
    all_pixels = []
    for name in image_names:
        pixels, warnings = thumbnails(grid.cells[name])
        grid.cells = grid.cells.loc[pixels.index]
        grid.warnings += warnings
        all_pixels.append(pixels)
    return all_pixels


def _empty_cells(grid: Grid, blank_texts: Sequence[str]) -> None:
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


def _check_test_columns(grid: Grid, style: FileStyle, columns: dict[str, Column]) -> None:
    """Refuse a column that became text only because the test rows write it in another way."""
    for name, column in columns.items():
        if column.kind not in ("number", "date") and not named_like_id(name):
            require_one_kind(grid.cells[name], style)


def _feature_frame(
    columns: dict[str, Column], pixels: list[pd.DataFrame], guards: Guards
) -> pd.DataFrame:
    """Join the features and the pixels. If there are none, refuse the table and say why."""
    features = {name: column.values for name, column in columns.items() if column.is_feature}
    parts = [pd.DataFrame(features), *pixels] if features else pixels
    if not parts:
        reasons = describe_columns(columns, dropped=[]) + guards.notes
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
