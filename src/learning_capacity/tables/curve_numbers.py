"""Parses the numbers in a curve file: the training sizes, the values and their standard errors."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from .cell_text import name_key
from .columns import numeric_column
from .curve_names import BARE_ERROR_KEYS, RISING_METRICS, column_key
from .number_text import parse_numbers
from .reading import FileStyle
from .row_numbers import first_cell

_Z_95 = 1.96  # standard errors in half a 95% interval
_METRICS_UP_TO_ONE = (*RISING_METRICS, "error_rate")
_METRICS_WITH_UNITS = ("rmse", "mae")
_SIZE_SUFFIXES = {"k": 1e3, "K": 1e3, "m": 1e6, "M": 1e6, "b": 1e9, "B": 1e9, "G": 1e9, "T": 1e12}
_ROUNDING = 1e-6


@dataclass(frozen=True)
class ValueColumns:
    """The columns with a curve's values and their uncertainty, and the metric of those values."""

    value: str
    stderr: str | None
    interval: list[str]  # the low and the high end, or empty
    metric: str
    metric_was_given: bool  # by the user, as opposed to guessed from the column's name


def parse_values(
    cells: pd.DataFrame, columns: ValueColumns, style: FileStyle, notes: list[str]
) -> pd.DataFrame:
    """Return each row's `value` and `stderr` (NaN for none), with percentages as shares."""
    value_cells = cells[columns.value]
    mark = None
    if columns.metric not in _METRICS_WITH_UNITS:
        # No other metric runs into thousands, so the mark in 1,234 is a decimal mark.
        mark = "," if value_cells.str.contains(",").any() else "."
    values = _parse_strictly(value_cells, style, mark, notes)

    stderr_name = columns.stderr
    if columns.interval:
        stderr_name = columns.interval[0]
        stderr = _stderr_from_interval(cells, columns, values, style, mark)
        low_name, high_name = columns.interval
        notes.append(f"{low_name!r} and {high_name!r} were read as a 95% interval.")
    elif stderr_name is not None:
        stderr = _parse_strictly(cells[stderr_name], style, mark, notes)
    else:
        stderr = pd.Series(np.nan, values.index)

    is_in_percent = value_cells.str.contains("%").any()  # the parser has divided those by 100
    if columns.metric in _METRICS_UP_TO_ONE and _are_bare_percentages(value_cells, values, columns):
        notes.append(f"{columns.value!r} was read as percentages.")
        values = values / 100
        is_in_percent = True
    if is_in_percent and stderr.notna().any() and not cells[stderr_name].str.contains("%").any():
        notes.append(f"{stderr_name!r} was read as percentage points, like {columns.value!r}.")
        stderr = stderr / 100

    if columns.metric not in _METRICS_UP_TO_ONE and _is_negated(columns.value, values):
        notes.append(
            f"{columns.value!r} was read as minus the {columns.metric}, as scikit-learn writes it."
        )
        values = -values
    return pd.DataFrame({"value": values, "stderr": stderr})


def _is_negated(name: str, values: pd.Series) -> bool:
    """Whether these are errors with a minus sign, such as "neg_mean_absolute_error" gives."""
    is_named_as_score = re.search("neg|score", name_key(name)) is not None
    return bool(is_named_as_score and (values < 0).any() and not (values > 0).any())


def _stderr_from_interval(
    cells: pd.DataFrame,
    columns: ValueColumns,
    values: pd.Series,
    style: FileStyle,
    mark: str | None,
) -> pd.Series:
    """Return the standard errors that a 95% interval implies."""
    low_name, high_name = columns.interval
    low = _parse_strictly(cells[low_name], style, mark, notes=[])
    high = _parse_strictly(cells[high_name], style, mark, notes=[])
    is_outside = (values < low) | (values > high)
    if is_outside.any():
        raise InputError(
            f"{columns.value!r} holds {first_cell(cells[columns.value], is_outside)}, which is not "
            f"between its {low_name!r} and {high_name!r}. Correct it, or rename those if they are "
            "no interval."
        )
    # The shorter side may have been cut at the end of the metric's range.
    return np.fmax(high - values, values - low) / _Z_95


def _are_bare_percentages(cells: pd.Series, values: pd.Series, columns: ValueColumns) -> bool:
    """Whether a metric that is at most 1 is written in percent, without the percent sign."""
    name = columns.value
    has_signs = cells.str.contains("%").any()
    is_error_rate = columns.metric == "error_rate"
    is_above_one = values > 1 + _ROUNDING
    if not is_above_one.any():  # an error of 0.9% is a usual one, and an accuracy of 0.9% is not
        name_says_percent = re.search("%|pct|percent", name, re.IGNORECASE) is not None
        return is_error_rate and name_says_percent and not has_signs

    if has_signs or (values > 100).any():
        raise InputError(
            f"{name!r} holds {first_cell(cells, values == values.max())}, but {columns.metric} is "
            "at most 1, or 100%. Correct it, or name the metric with --metric."
        )
    if column_key(name) in BARE_ERROR_KEYS and "%" not in name and not columns.metric_was_given:
        raise InputError(
            f"{name!r} is ambiguous: it holds {first_cell(cells, is_above_one)}, which could be an "
            "error rate in percent or another error. Pass --metric error_rate, rmse or mae."
        )
    is_below_one = (values > 0) & ~is_above_one
    # An error rate may fall from 4% to 0.9%, but it does not jump from 15 to 0.2.
    has_no_jump = values[is_above_one].min() < 10 * values[is_below_one].max()
    if is_below_one.any() and not (is_error_rate and has_no_jump):
        raise InputError(
            f"{name!r} seems to mix shares ({first_cell(cells, is_below_one)}) and percentages "
            f"({first_cell(cells, is_above_one)}). Write all as shares, or with %."
        )
    return True


def parse_sizes(cells: pd.Series, style: FileStyle) -> pd.Series:
    """Parse sizes such as 500, 1.024 or 10k, with the decimal mark that makes them whole."""
    cells, factors = split_suffixes(cells)
    if cells.str.endswith("%").any():
        raise InputError(f"{cells.name!r} holds percentages. Give the number of training rows.")
    for mark in _decimal_marks_to_try(cells, style):
        sizes = _parse_strictly(cells, style, mark, notes=[]) * factors
        is_fraction = (sizes - sizes.round()).abs() > _ROUNDING
        if not is_fraction.any():
            return sizes.round()
    raise InputError(
        f"{cells.name!r} holds {first_cell(cells, is_fraction)}, which is not a whole number. "
        "Give the number of training rows, not a share of them."
    )


def parse_amounts(cells: pd.Series, style: FileStyle) -> pd.Series:
    """Parse model sizes or amounts of data, such as 125M or 1.3B. They need not be whole."""
    cells, factors = split_suffixes(cells)
    return _parse_strictly(cells, style, mark=None, notes=[]) * factors


def split_suffixes(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return the cells without a suffix such as the k of 10k, and the factors that those mean."""
    pattern = rf"([0-9]) ?([{''.join(_SIZE_SUFFIXES)}])$"  # the last digit, and the suffix
    factors = cells.str.extract(pattern)[1].map(_SIZE_SUFFIXES).astype(float).fillna(1)
    return cells.str.replace(pattern, r"\1", regex=True), factors


def _decimal_marks_to_try(sizes: pd.Series, style: FileStyle) -> list[str]:
    """Return both decimal marks, the likelier first."""
    # Beside 500, the size 1.000 is a thousand, although one row would be a whole number too.
    has_unmarked = sizes.str.fullmatch("[0-9]+").any()
    has_point_thousands = sizes.str.fullmatch(r"[1-9][0-9]{0,2}\.000").any()
    has_comma_thousands = sizes.str.fullmatch(r"[1-9][0-9]{0,2},000").any()
    if has_point_thousands and (has_unmarked or style.decimal != "."):
        return [",", "."]
    if has_comma_thousands and has_unmarked:
        return [".", ","]
    return [",", "."] if style.decimal == "," else [".", ","]


def _parse_strictly(
    cells: pd.Series, style: FileStyle, mark: str | None, notes: list[str]
) -> pd.Series:
    """Parse numbers with this decimal mark, and refuse any cell that is neither one nor blank."""
    reading = parse_numbers(cells, style, mark)
    if reading.unreadable.any():
        raise InputError(
            f"{cells.name!r} holds {first_cell(cells, reading.unreadable)}, which is not a finite "
            "number like the others. Correct it, or leave the cell blank."
        )
    notes += reading.notes
    return numeric_column("number", cells, reading).values
