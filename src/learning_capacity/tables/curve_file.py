"""Learning curves that someone else measured: training size, held-out value, standard error."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError, suggest
from .cell_text import find_column, first_cell, name_key, quoted
from .columns import read_labels
from .curve_names import (
    HELD_OUT,
    METRICS,
    SIZES,
    TRAINING,
    error_column,
    is_measurement,
    size_column,
    value_column,
)
from .number_text import NumberStyle, number_style, parse_numbers
from .table_file import read_grid

MAX_ROWS = 100_000

_SHARES = ("accuracy", "balanced_accuracy", "f1", "roc_auc", "average_precision", "r2")
_REPEATS = re.compile(
    r"(seed|fold|run|rep|repeat|replicate|trial|split|bootstrap)(id)?|replicates|repeats|runs|count"
)


@dataclass(frozen=True)
class Curve:
    """In the file's order, with NaN for a blank cell. The curves of a file share its warnings."""

    n: np.ndarray
    loss: np.ndarray  # the values of `metric`
    stderr: np.ndarray | None
    warnings: list[str]
    name: str = "curve"
    metric: str = "log_loss"
    by: str | None = None  # the column that `name` comes from


def read_curve(path: Path) -> Curve:
    curve, *others = read_curves(path, metric="log_loss")
    if others:
        names = quoted([each.name for each in (curve, *others)])
        raise InputError(f"The file holds several curves: {curve.by!r} takes the values {names}.")
    return curve


def read_curves(
    path: Path,
    *,
    n: str | None = None,
    value: str | None = None,
    by: str | None = None,
    metric: str | None = None,
) -> list[Curve]:
    """The file's curves, in their order of appearance. `n`, `value` and `by` name columns."""
    if metric is not None and metric not in METRICS:
        raise InputError(f"There is no metric {metric!r}. {suggest(metric, METRICS)}")
    expected = [*([n] if n else SIZES), value or "loss", *(split + "loss" for split in HELD_OUT)]
    grid = read_grid(Path(path), expected, MAX_ROWS)
    cells, warnings, style = grid.cells, list(grid.warnings), number_style(grid)
    names = list(cells.columns)
    by = None if by is None else find_column(by, names, "--by column")
    n = size_column(names, n, warnings)
    value, metric = value_column(names, value, metric, warnings)
    if len({n, value, by}) < 3:
        raise InputError("The sizes (--n), values (--value) and curves (--by) need a column each.")
    error = error_column(names, value, metric, warnings)
    others = [name for name in names if name not in (n, value, error)]
    cells = _held_out_rows(cells, [name for name in others if name != by], warnings)

    sizes = _sizes(cells[n], style, warnings)
    values, stderr = _values(cells, value, error, metric, style, warnings)
    kept = ~(np.isnan(sizes) & np.isnan(values))
    if not kept.any():
        raise InputError(f"{n!r} and {value!r} are empty. Export the curve again.")
    cells, sizes, values, stderr = cells[kept], sizes[kept], values[kept], stderr[kept]
    by, labels = _curve_labels(cells, others, sizes, by, warnings)
    return [
        Curve(
            sizes[rows],
            values[rows],
            None if np.isnan(stderr[rows]).all() else stderr[rows],
            list(warnings),
            str(name),
            metric,
            by,
        )
        for name, rows in sorted(
            labels.groupby(labels).indices.items(), key=lambda item: item[1][0]
        )
    ]


def _held_out_rows(cells: pd.DataFrame, others: list[str], warnings: list[str]) -> pd.DataFrame:
    """A long table marks the rows of training scores in a column, such as `split`."""
    for name in others:
        splits = cells[name].map({label: _split_word(label) for label in cells[name].unique()})
        found = set(splits) - {""}
        best = next((split for split in HELD_OUT if split in found), None)
        if best is None and found & {"train", "training"}:
            raise InputError(f"{name!r} marks rows as training, and none as 'test'. Add those.")
        if best is None or not (found & {*TRAINING} or found <= {*HELD_OUT}):
            continue
        if len(found) > 1:
            cells = cells[splits == best]
            warnings.append(f"Only the rows whose {name!r} is {cells[name].iloc[0]!r} were read.")
    return cells


def _split_word(label: str) -> str:
    return re.sub(r"(?<=.)(set|data|scores?|loss|acc|accuracy)$", "", name_key(label))


def _values(
    cells: pd.DataFrame,
    value: str,
    error: str | None,
    metric: str,
    style: NumberStyle,
    warnings: list[str],
) -> tuple[np.ndarray, np.ndarray]:
    """The values and their standard errors (NaN for none), with percentages as shares."""
    if style.decimal is None and metric not in ("rmse", "mae"):
        # No other metric runs into thousands, so a comma in 1,234 can only be a decimal mark.
        style = NumberStyle("," if cells[value].str.contains(",").any() else ".", ";")
    values = _numbers(cells[value], style, warnings)
    stderr = values * np.nan if error is None else _numbers(cells[error], style, warnings)
    in_percent = cells[value].str.contains("%").any()
    if metric in _SHARES and (above := values > 1 + 1e-6).any():
        if in_percent or (values > 100).any():
            raise InputError(
                f"{value!r} holds {first_cell(cells[value], values == np.nanmax(values))}, but "
                f"{metric} is at most 1, or 100%. Correct it, or name the metric with --metric."
            )
        if (shares := (values > 0) & ~above).any():
            raise InputError(
                f"{value!r} seems to mix shares ({first_cell(cells[value], shares)}) and "
                f"percentages ({first_cell(cells[value], above)}). Write all as shares, or with %."
            )
        warnings.append(f"{value!r} was read as percentages, because {metric} is at most 1.")
        values, in_percent = values / 100, True
    if in_percent and not np.isnan(stderr).all() and not cells[error].str.contains("%").any():
        warnings.append(f"{error!r} was read as percentage points, like {value!r}.")
        stderr = stderr / 100
    is_negated = re.search("neg|score", name_key(value)) and not (values > 0).any()
    if metric not in _SHARES and is_negated and (values < 0).any():
        warnings.append(f"{value!r} was read as minus the {metric}, as scikit-learn writes it.")
        values = -values
    return values, stderr


def _numbers(cells: pd.Series, style: NumberStyle, warnings: list[str]) -> np.ndarray:
    numbers = parse_numbers(cells, style)
    if numbers.unread.any():
        raise InputError(
            f"{cells.name!r} holds {first_cell(cells, numbers.unread)}, which is not a finite "
            "number like the others. Correct it, or leave the cell blank."
        )
    warnings += numbers.warnings
    return numbers.values


def _sizes(cells: pd.Series, style: NumberStyle, warnings: list[str]) -> np.ndarray:
    """Sizes count rows, which settles whether 1.024 and 1,024 have decimals."""
    scale = cells.str.extract(r"[0-9] ?([kKM])$")[0].map({"k": 1e3, "K": 1e3, "M": 1e6})
    cells = cells.str.replace(r"([0-9]) ?[kKM]$", r"\1", regex=True)
    if cells.str.endswith("%").any():
        raise InputError(f"{cells.name!r} holds percentages. Give the number of training rows.")
    marks = sorted(".,", key=lambda mark: mark != (style.decimal or "."))
    if style.decimal is None and cells.str.fullmatch(r"[1-9][0-9]{0,2}\.000").any():
        marks.reverse()
    for mark in marks:
        sizes = _numbers(cells, replace(style, decimal=mark, separator=";"), warnings)
        sizes = sizes * scale.astype(float).fillna(1).to_numpy()
        broken = np.abs(sizes - np.round(sizes)) > 1e-6
        if not broken.any():
            return np.round(sizes)
    raise InputError(
        f"{cells.name!r} holds {first_cell(cells, broken)}, which is not a whole number. "
        "Give the number of training rows, not a share of them."
    )


def _curve_labels(
    cells: pd.DataFrame, others: list[str], sizes: np.ndarray, by: str | None, warnings: list[str]
) -> tuple[str | None, pd.Series]:
    """The column that tells the curves apart, if there is one, and each row's curve."""
    curves = pd.Series("curve", cells.index)
    if by is not None:
        column = read_labels(cells[by])
        if (blank := column.values.isna()).any():
            line = cells.index[blank][0]
            raise InputError(f"{by!r} is blank on line {line}. Name the curve in every row.")
        curves = column.values.astype(object)
        warnings += column.warnings
    splitting, varying = {}, []
    for name in others:
        if name == by or _REPEATS.fullmatch(name_key(name)):
            continue
        labels = read_labels(cells[name]).values
        is_text = not all(re.match(r"[-+.,0-9]", label) for label in labels.cat.categories)
        if is_measurement(name) and not is_text:
            continue
        codes, long_enough = labels.cat.codes, (labels.value_counts() >= 3).sum()
        # Repeated sizes are repeated runs, unless this column tells the rows apart.
        if long_enough >= 2 and codes.groupby([curves, sizes]).nunique().max() > 1:
            splitting[name] = list(labels.cat.categories)
        elif long_enough and is_text and codes.groupby(curves).nunique().max() > 1:
            varying.append(name)
    if not splitting:
        warnings += [
            f"{name!r} varies, but did not split the rows into curves. If it should, use --by."
            for name in varying
        ]
        return by, curves
    first = next(iter(splitting))
    # The epochs of one training run are not models to compare.
    if by is None and len(splitting) == 1 and name_key(first) not in ("epoch", "step"):
        return _curve_labels(cells, others, sizes, first, warnings)
    found = "; ".join(f"{name!r} takes the values {quoted(v)}" for name, v in splitting.items())
    raise InputError(
        f"The file holds several curves{f' for one {by!r}' if by else ''}: {found}. "
        f"{'Keep' if by else 'Name the column of the curves with --by, or keep'} the rows of one "
        "such value. If they are repeated runs of one model, name that column 'run'."
    )
