"""Learning curves that someone else measured: training size, held-out value, and its error."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from .cell_text import find_column, name_key
from .columns import file_style, numeric_column
from .curve_columns import check_metric, error_column, interval_columns, size_column, value_column
from .curve_names import HELD_OUT, RISING, SIZES, column_key, parse_name, rises
from .curve_runs import (
    checkpoint_steps,
    curve_labels,
    finished_runs,
    held_out_rows,
    last_checkpoints,
)
from .number_text import parse_numbers
from .reading import FileStyle
from .row_numbers import first_cell
from .table_file import read_grid

MAX_ROWS = 100_000

_STANDARD_ERRORS = 1.96  # in half a 95% interval
_SHARES = (*RISING, "error_rate")


@dataclass(frozen=True)
class GivenCurve:
    """In the file's order, with NaN for a blank cell. The curves of a file share its remarks."""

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
    """The file's curves, in their order of appearance. `n`, `value` and `by` name columns.

    `is_rising` says that higher is better, for a metric that no column's name would give.
    """
    expected = [*([n] if n else SIZES), value or "loss", *(split + "loss" for split in HELD_OUT)]
    grid = read_grid(Path(path), expected, MAX_ROWS, encoding)
    notes, style = list(grid.notes), file_style(grid)
    # Weights & Biases adds these to each column of a chart.
    names = [name for name in grid.cells if not name.endswith(("__MIN", "__MAX"))]
    by = None if by is None else find_column(by, names, "--by column")
    n = size_column(names, n, notes)
    told_metric = metric is not None
    value, metric = value_column(grid.cells[names].drop(columns=n), value, metric, notes)
    is_rising = is_rising or metric in RISING
    if told_metric:
        check_metric(value, metric, is_rising)
    if len({n, value, by}) < 3:
        raise InputError("The sizes (--n), values (--value) and curves (--by) need a column each.")
    error = error_column(names, value, metric, notes)
    ends = [] if error else interval_columns(names, value)
    others = [name for name in names if name not in (n, value, error, *ends)]
    markers = [name for name in others if name != by]
    cells = finished_runs(held_out_rows(grid.cells, markers, notes), markers, notes)

    points = _values(cells, value, error, ends, metric, told_metric, style, notes)
    points["n"] = _sizes(cells[n], style)
    points = points.dropna(how="all", subset=["n", "value"])
    if points["value"].isna().all():
        raise InputError(f"{value!r} is empty. Export the curve again.")

    # A log also has rows without a held-out value, on which only training was scored.
    scored = cells.loc[points["value"].dropna().index]
    steps = checkpoint_steps(scored, markers, style)
    if not steps.empty:
        lines, others = last_checkpoints(scored, others, steps, points["n"][scored.index], by)
        if len(lines) < len(scored):
            notes.append(f"Of each run, only the last {steps.columns[-1]!r} was read.")
        points = points.loc[lines]

    if not is_rising:
        _check_direction(value, metric, points)
    labels = curve_labels(cells.loc[points.index], others, points["n"], by, notes)
    curves = []
    for name, own in points.groupby(labels, sort=False):
        if (named := parse_name(str(name))) and named.split:  # a long table of several metrics
            check_metric(str(name), metric, is_rising)
        stderr = None if own["stderr"].isna().all() else own["stderr"].to_numpy()
        sizes, values = own["n"].to_numpy(), own["value"].to_numpy()
        curves.append(GivenCurve(sizes, values, stderr, grid.warnings, notes, str(name), metric))
    return curves


def _check_direction(value: str, metric: str, points: pd.DataFrame) -> None:
    """The name "score" fits any metric, so only its values can show that it is no loss."""
    if rises(value) is not None:
        return
    means = points.groupby("n")["value"].mean().dropna()
    if len(means) >= 3 and (means.diff().dropna() > 0).all():
        raise InputError(
            f"{value!r} rises with every size, but lower is better for {metric}. If it is a score, "
            "pass a --metric such as accuracy. If it is a loss, put 'loss' in its name."
        )


def _values(
    cells: pd.DataFrame,
    value: str,
    error: str | None,
    ends: list[str],
    metric: str,
    told_metric: bool,
    style: FileStyle,
    notes: list[str],
) -> pd.DataFrame:
    """Each row's `value` and `stderr` (NaN for none), with percentages as shares."""
    mark = None
    if metric not in ("rmse", "mae"):
        # No other metric runs into thousands, so the mark in 1,234 is a decimal mark.
        mark = "," if cells[value].str.contains(",").any() else "."
    values = _numbers(cells[value], style, mark, notes)
    stderr = values * np.nan if error is None else _numbers(cells[error], style, mark, notes)
    if ends:
        stderr = _from_interval(cells, value, ends, style, mark, notes)
    in_percent = cells[value].str.contains("%").any()
    if metric in _SHARES and _are_percentages(cells[value], values, metric, told_metric):
        notes.append(f"{value!r} was read as percentages.")
        values, in_percent = values / 100, True
    error = ends[0] if ends else error
    if in_percent and stderr.notna().any() and not cells[error].str.contains("%").any():
        notes.append(f"{error!r} was read as percentage points, like {value!r}.")
        stderr = stderr / 100
    is_negated = re.search("neg|score", name_key(value)) and not (values > 0).any()
    if metric not in _SHARES and is_negated and (values < 0).any():
        notes.append(f"{value!r} was read as minus the {metric}, as scikit-learn writes it.")
        values = -values
    return pd.DataFrame({"value": values, "stderr": stderr})


def _from_interval(
    cells: pd.DataFrame,
    value: str,
    ends: list[str],
    style: FileStyle,
    mark: str | None,
    notes: list[str],
) -> pd.Series:
    """From its longer side, as the other may have been cut at the end of the metric's range."""
    centre, low, high = (_numbers(cells[name], style, mark, []) for name in (value, *ends))
    if (outside := (centre < low) | (centre > high)).any():
        raise InputError(
            f"{value!r} holds {first_cell(cells[value], outside)}, which is not between its "
            f"{ends[0]!r} and {ends[1]!r}. Correct it, or rename those if they are no interval."
        )
    notes.append(f"{ends[0]!r} and {ends[1]!r} were read as a 95% interval.")
    return np.fmax(high - centre, centre - low) / _STANDARD_ERRORS


def _are_percentages(cells: pd.Series, values: pd.Series, metric: str, told_metric: bool) -> bool:
    """Whether a metric that is at most 1 is written in percent, without the sign."""
    name = str(cells.name)
    has_signs = cells.str.contains("%").any()
    above = values > 1 + 1e-6
    if not above.any():  # an error of 0.9% is a usual one, and an accuracy of 0.9% is not
        says_percent = re.search("%|pct|percent", name, re.IGNORECASE) is not None
        return metric == "error_rate" and says_percent and not has_signs
    if has_signs or (values > 100).any():
        raise InputError(
            f"{name!r} holds {first_cell(cells, values == values.max())}, but "
            f"{metric} is at most 1, or 100%. Correct it, or name the metric with --metric."
        )
    if column_key(name) in ("error", "err") and "%" not in name and not told_metric:
        raise InputError(
            f"{name!r} is ambiguous: it holds {first_cell(cells, above)}, which could be an error "
            "rate in percent or another error. Pass --metric error_rate, rmse or mae."
        )
    shares = (values > 0) & ~above
    falls_below_one = metric == "error_rate" and values[above].min() < 10 * values[shares].max()
    if shares.any() and not falls_below_one:
        raise InputError(
            f"{name!r} seems to mix shares ({first_cell(cells, shares)}) and "
            f"percentages ({first_cell(cells, above)}). Write all as shares, or with %."
        )
    return True


def _numbers(cells: pd.Series, style: FileStyle, mark: str | None, notes: list[str]) -> pd.Series:
    reading = parse_numbers(cells, style, mark)
    if reading.unread.any():
        raise InputError(
            f"{cells.name!r} holds {first_cell(cells, reading.unread)}, which is not a finite "
            "number like the others. Correct it, or leave the cell blank."
        )
    notes += reading.notes
    return numeric_column("number", cells, reading).values


def _sizes(cells: pd.Series, style: FileStyle) -> pd.Series:
    """Sizes count rows, which settles whether 1.024 and 1,024 have decimals."""
    scale = cells.str.extract(r"[0-9] ?([kKM])$")[0].map({"k": 1e3, "K": 1e3, "M": 1e6})
    cells = cells.str.replace(r"([0-9]) ?[kKM]$", r"\1", regex=True)
    if cells.str.endswith("%").any():
        raise InputError(f"{cells.name!r} holds percentages. Give the number of training rows.")
    # Beside 500, the size 1.000 is a thousand, although one row would be a whole number too.
    has_bare = cells.str.fullmatch("[0-9]+").any()
    has_points = cells.str.fullmatch(r"[1-9][0-9]{0,2}\.000").any()
    has_commas = cells.str.fullmatch(r"[1-9][0-9]{0,2},000").any()
    if has_points and (has_bare or style.decimal != "."):
        marks = ",."
    elif has_commas and has_bare:
        marks = ".,"
    else:
        marks = ",." if style.decimal == "," else ".,"
    for mark in marks:
        sizes = _numbers(cells, style, mark, []) * scale.astype(float).fillna(1)
        broken = (sizes - sizes.round()).abs() > 1e-6
        if not broken.any():
            return sizes.round()
    raise InputError(
        f"{cells.name!r} holds {first_cell(cells, broken)}, which is not a whole number. "
        "Give the number of training rows, not a share of them."
    )
