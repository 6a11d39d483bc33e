"""Reads a file of training runs: the model's size, the amount of data, and a held-out value."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..errors import InputError
from .cell_text import find_column, quoted
from .columns import file_style
from .curve_columns import check_metric, size_column, value_column
from .curve_file import MAX_ROWS, expected_names
from .curve_names import column_key, is_measurement, is_repeat
from .curve_numbers import ValueColumns, parse_amounts, parse_values
from .curve_runs import (
    checkpoint_steps,
    finished_runs,
    held_out_rows,
    last_checkpoints,
)
from .table_file import read_grid

_RUN_KEYS = ("run", "runid", "runname", "seed")
# What a law needs.
_FEWEST_SIZES = 3
_FEWEST_RUNS = 6


@dataclass(frozen=True)
class GivenRuns:
    """The runs of a file, with a law to fit to each group of them."""

    # For each group's name, a table of `size`, `n`, `value`, and `run` if the file names the runs.
    groups: dict[str, pd.DataFrame]
    metric: str
    warnings: list[str]
    # How the file was read, for the summary.
    notes: list[str]


def read_runs(
    path: Path,
    *,
    size: str,
    n: str | None,
    value: str | None,
    by: str | None,
    metric: str | None,
    is_rising: bool,
    encoding: str | None,
) -> GivenRuns:
    """Read the file. The arguments name its columns, and all but `size` can be guessed.

    `is_rising` says that higher is better in the `metric` that was given.
    """
    grid = read_grid(path, [size, *expected_names(n, value)], MAX_ROWS, encoding)
    notes = list(grid.notes)
    style = file_style(grid)

    size = find_column(size, list(grid.cells), "--size column")
    names = [name for name in grid.cells if name != size]
    if by is not None:
        by = find_column(by, names, "--by column")
    n = size_column(names, n, notes)
    metric_was_given = metric is not None
    value, metric = value_column(grid.cells[names].drop(columns=n), value, metric, notes)
    if metric_was_given:
        check_metric(value, metric, is_rising)
    if by in (n, value):
        raise InputError("The data (--n), values (--value) and groups (--by) need a column each.")
    other_names = [name for name in names if name not in (n, value)]
    marker_names = [name for name in other_names if name != by]

    cells = held_out_rows(grid.cells, marker_names, notes)
    cells = finished_runs(cells, marker_names, notes)
    columns = ValueColumns(value, None, [], metric, metric_was_given)
    runs = parse_values(cells, columns, style, notes)[["value"]]
    runs["size"] = parse_amounts(cells[size], style)
    runs["n"] = parse_amounts(cells[n], style)
    runs = runs.dropna(subset="value")
    if runs.empty:
        raise InputError(f"{value!r} is empty. Export the runs again.")

    # A run may have been scored several times on the same data, as after each epoch.
    points = runs.groupby(["size", "n"], dropna=False).ngroup()
    steps = checkpoint_steps(cells.loc[runs.index], marker_names, style)
    if not steps.empty:
        last_rows, other_names = last_checkpoints(
            cells.loc[runs.index], other_names, steps, points, by
        )
        if len(last_rows) < len(runs):
            notes.append(f"Of each run, only the last {steps.columns[-1]!r} was read.")
        runs = runs.loc[last_rows]

    cells = cells.loc[runs.index]
    run_names = [name for name in names if column_key(name) in _RUN_KEYS]
    if run_names:
        runs["run"] = cells.groupby([size, *run_names]).ngroup()
    warnings = list(grid.warnings)
    settings = [name for name in other_names if not (is_repeat(name) or is_measurement(name))]
    by = by or _grouping_column(cells[settings], runs)
    labels = pd.Series("runs", runs.index)
    if by is not None:
        labels = cells[by]
        notes.append(f"Each value of {by!r} gets a law of its own.")
    at_one_point = cells[settings].groupby([labels.to_numpy(), points[runs.index]]).nunique().max()
    differing = [name for name in settings if at_one_point[name] > 1]
    differing = [name for name in differing if cells[name].nunique() < len(cells) / 2]  # no names
    if differing:
        warnings.append(
            f"Runs of one size on the same data differ in {quoted(differing)}, which the law takes "
            "for noise. Keep only comparable runs, or name a column of groups with --by."
        )
    groups = {str(label): group for label, group in runs.groupby(labels, sort=False)}
    return GivenRuns(groups, metric, warnings, notes)


def _grouping_column(cells: pd.DataFrame, runs: pd.DataFrame) -> str | None:
    """Return the column, such as a corpus, whose values each have enough runs for a law.

    Its values must also cover the same sizes, which "small" and "large" would not.
    """
    candidates = []
    for name, labels in cells.items():
        by_label = runs.groupby(labels)
        has_enough = (by_label["size"].nunique() >= _FEWEST_SIZES) & (
            by_label.size() >= _FEWEST_RUNS
        )
        do_overlap = by_label["size"].min().max() < by_label["size"].max().min()
        is_text = pd.to_numeric(labels, errors="coerce").isna().any()
        if len(has_enough) > 1 and has_enough.all() and do_overlap and is_text:
            candidates.append(str(name))
    if len(candidates) > 1:
        raise InputError(
            f"The runs fall into groups by each of {quoted(candidates)}. Name one with --by, and "
            "keep one value of each other."
        )
    return candidates[0] if candidates else None
