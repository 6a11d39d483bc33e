"""Reads learning curves that someone else measured: training size, held-out value, its error."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from .cell_text import find_column
from .columns import file_style
from .curve_columns import check_metric, size_column, value_column
from .curve_errors import interval_columns, stderr_column
from .curve_names import HELD_OUT_SPLITS, RISING_METRICS, SIZE_KEYS, higher_is_better, parse_name
from .curve_numbers import ValueColumns, parse_sizes, parse_values
from .curve_runs import (
    checkpoint_steps,
    curve_labels,
    finished_runs,
    held_out_rows,
    last_checkpoints,
)
from .growing_columns import check_growing_columns
from .table_file import read_grid

MAX_ROWS = 100_000

_CHART_SUFFIXES = ("__MIN", "__MAX")  # Weights & Biases adds these columns to a chart's export


@dataclass(frozen=True)
class GivenCurve:
    """One curve's points in the file's order, with NaN for a blank cell.

    All the curves of a file have the same `warnings` and `notes`.
    """

    n: np.ndarray
    loss: np.ndarray  # the values of `metric`
    stderr: np.ndarray | None
    warnings: list[str]
    notes: list[str]  # how the file was read, for the summary
    name: str = "curve"
    metric: str = "log_loss"


def read_curves(
    path: Path,
    *,
    n: str | None = None,
    value: str | None = None,
    by: str | None = None,
    metric: str | None = None,
    is_rising: bool = False,
    encoding: str | None = None,
) -> list[GivenCurve]:
    """Return the file's curves, in their order of appearance.

    `n`, `value` and `by` name the columns of the sizes, the values and the curves' names. These and
    the `metric` are guessed from the header unless they are given. `is_rising` says that higher is
    better, for a metric that no column's name would give.
    """
    grid = read_grid(Path(path), expected_names(n, value), MAX_ROWS, encoding)
    notes = list(grid.notes)
    style = file_style(grid)

    names = [name for name in grid.cells if not name.endswith(_CHART_SUFFIXES)]
    if by is not None:
        by = find_column(by, names, "--by column")
    n = size_column(names, n, notes)
    metric_was_given = metric is not None
    value, metric = value_column(grid.cells[names].drop(columns=n), value, metric, notes)
    is_rising = is_rising or metric in RISING_METRICS
    if metric_was_given:
        check_metric(value, metric, is_rising)
    if len({n, value, by}) < 3:
        raise InputError("The sizes (--n), values (--value) and curves (--by) need a column each.")
    stderr = stderr_column(names, value, metric, notes)
    interval = [] if stderr else interval_columns(names, value)
    other_names = [name for name in names if name not in (n, value, stderr, *interval)]
    marker_names = [name for name in other_names if name != by]  # may mark a split, state or step

    cells = held_out_rows(grid.cells, marker_names, notes)
    cells = finished_runs(cells, marker_names, notes)
    columns = ValueColumns(value, stderr, interval, metric, metric_was_given)
    points = parse_values(cells, columns, style, notes)
    points["n"] = parse_sizes(cells[n], style)
    points = points.dropna(how="all", subset=["n", "value"])
    if points["value"].isna().all():
        raise InputError(f"{value!r} is empty. Export the curve again.")

    # A training log also has rows without a held-out value, on which only training was scored.
    scored = cells.loc[points["value"].dropna().index]
    steps = checkpoint_steps(scored, marker_names, style)
    if not steps.empty:
        sizes = points["n"][scored.index]
        last_rows, other_names = last_checkpoints(scored, other_names, steps, sizes, by)
        if len(last_rows) < len(scored):
            notes.append(f"Of each run, only the last {steps.columns[-1]!r} was read.")
        points = points.loc[last_rows]

    if not is_rising:
        _refuse_rising_loss(value, metric, points)
    labels = curve_labels(cells.loc[points.index], other_names, points["n"], by, notes)
    curves = []
    warnings = list(grid.warnings)
    for label, curve_points in points.groupby(labels, sort=False):
        name = str(label)
        parsed = parse_name(name)
        if parsed and parsed.split:  # a long table, whose "curves" are several metrics
            check_metric(name, metric, is_rising)
        unused_cells = cells.loc[curve_points.index, other_names]
        growing = check_growing_columns(unused_cells, curve_points["n"], style)
        warnings += [text for text in growing if text not in warnings]
        has_stderr = curve_points["stderr"].notna().any()
        curve = GivenCurve(
            n=curve_points["n"].to_numpy(),
            loss=curve_points["value"].to_numpy(),
            stderr=curve_points["stderr"].to_numpy() if has_stderr else None,
            warnings=warnings,
            notes=notes,
            name=name,
            metric=metric,
        )
        curves.append(curve)
    return curves


def expected_names(n: str | None, value: str | None) -> list[str]:
    """Return the column names that help to find the file's header."""
    size_names = [n] if n else list(SIZE_KEYS)
    held_out_losses = [f"{split}loss" for split in HELD_OUT_SPLITS]
    return [*size_names, value or "loss", *held_out_losses]


def _refuse_rising_loss(value: str, metric: str, points: pd.DataFrame) -> None:
    """Refuse a column such as "score" that was taken for a loss, but rises with every size."""
    if higher_is_better(value) is not None:
        return
    means = points.groupby("n")["value"].mean().dropna()
    if len(means) >= 3 and (means.diff().dropna() > 0).all():
        raise InputError(
            f"{value!r} rises with every size, but lower is better for {metric}. If it is a score, "
            "pass a --metric such as accuracy. If it is a loss, put 'loss' in its name."
        )
