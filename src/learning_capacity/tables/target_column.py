"""The columns that are not features: the target with its task, the groups, order and weights."""

import numpy as np
import pandas as pd

from ..errors import InputError, suggest
from .cell_text import BLANK, counted, first_cell, quoted
from .columns import Column, read_labels, read_values
from .number_text import NumberStyle, parse_dates, parse_numbers

TASKS = ("classification", "regression")
MAX_CLASSES = 1_000
_SHARE_OF_A_CLASS = 0.05  # fewer words among numbers are slips or blanks


def read_target(cells: pd.Series, style: NumberStyle, task: str | None) -> tuple[Column, str]:
    """The target, with NaN where it is blank, and the task (inferred unless it is given)."""
    if task is not None and task not in TASKS:
        raise InputError(f"There is no task {task!r}. {suggest(task, TASKS)}")
    column = read_values(cells, style)
    if column.kind == "number" and task != "regression" and (sign := _like_labels(cells, column)):
        if task == "classification":
            column = read_labels(cells)
        elif _are_class_codes(column.values.dropna()):
            column.warnings.append(
                f"{cells.name!r} was read as numbers, so {sign}. To keep each label as it is "
                "written, pass --task classification."
            )
    known = column.values.dropna()
    if known.nunique() < 2:
        found = f"always {quoted([cells[known.index[0]]])}" if len(known) else "empty"
        raise InputError(f"The target {cells.name!r} is {found}. Choose a column that varies.")
    if column.kind == "category" and task == "regression":
        word = next((label for label in known if not label[0].isdigit()), known.iloc[0])
        raise InputError(
            f"Regression needs numbers, but {cells.name!r} holds text such as {quoted([word])}. "
            "Correct those cells, or pass --task classification."
        )
    if task is None:
        is_labels = column.kind == "category" or _are_class_codes(known)
        task = "classification" if is_labels else "regression"
        if column.kind == "number" and known.nunique() > 2 and _could_be_either(known):
            other = "regression" if is_labels else "classification"
            column.warnings.append(
                f"{cells.name!r} holds {known.nunique()} different whole numbers, which could be "
                f"classes or amounts. The task was taken as {task}; if not, pass --task {other}."
            )
    if task == "classification":
        _check_classes(str(cells.name), known)
        if column.kind != "category":
            column.values = _as_written(cells, column.values)
    return column, task


def _like_labels(cells: pd.Series, column: Column) -> str:
    """What reading the column as numbers would cost, if it holds codes such as 1.10 or A."""
    words = cells[column.values.isna() & ~cells.str.lower().isin(BLANK)]
    if len(words) >= _SHARE_OF_A_CLASS * len(cells):
        return f"{quoted(words.unique(), 3)} became blank"
    fractions = column.values[column.values % 1 > 0]
    spelt = pd.DataFrame({"value": fractions, "text": cells[fractions.index]}).drop_duplicates()
    alike = spelt[spelt.duplicated("value", keep=False)].sort_values("value")["text"]
    return f"{quoted(list(alike[:2]))} count as one" if len(alike) else ""


def _could_be_either(values: pd.Series) -> bool:
    return bool((values % 1 == 0).all() and values.nunique() <= min(100, len(values) / 4))


def _are_class_codes(values: pd.Series) -> bool:
    counts = values.value_counts()
    if len(counts) == 2 or not _could_be_either(values):
        return len(counts) == 2
    numbered = values.min() in (0, 1) and np.ptp(values) == len(counts) - 1
    return len(counts) <= 10 or (numbered and counts.min() >= 0.3 * counts.mean())


def _check_classes(name: str, values: pd.Series) -> None:
    classes = values.nunique()
    if classes > MAX_CLASSES or classes > max(10, len(values) / 2):
        raise InputError(
            f"The target {name!r} has {classes:,} different values in {counted(len(values), 'row')}"
            f": too many for classes (the limit is {MAX_CLASSES:,}, and half the rows). Choose "
            "another column, merge rare classes or, if they are amounts, pass --task regression."
        )


def _as_written(cells: pd.Series, values: pd.Series) -> pd.Series:
    """Equal numbers (1 and 1.0) share the label that was written first."""
    return cells.groupby(values).transform("first").reindex(cells.index)


def read_groups(cells: pd.Series) -> Column:
    """Group names stay text: as floats, long ids would merge."""
    blank = cells.str.lower().isin(BLANK)
    if blank.any():
        raise InputError(
            f"The groups column {cells.name!r} is blank in {counted(blank.sum(), 'row')} (the "
            f"first is on line {cells.index[blank][0]}). Give every row a group, or remove those."
        )
    return read_labels(cells.str.replace(r"^(-?[0-9]+)\.0$", r"\1", regex=True))


def read_order(cells: pd.Series, style: NumberStyle) -> Column:
    """Numbers, or dates as days."""
    read = parse_dates(cells, share=0.5) or parse_numbers(cells, style)
    if (unknown := np.isnan(read.values)).any():
        raise InputError(
            f"The order column {cells.name!r} is blank or unreadable in "
            f"{counted(unknown.sum(), 'row')}, such as {first_cell(cells, unknown)}. Give every "
            "row a number or a date, or remove those rows."
        )
    if np.ptp(read.values) == 0:
        raise InputError(f"The order column {cells.name!r} never changes. Choose one that does.")
    return Column("number", pd.Series(read.values + 0.0), read.warnings)


def read_weights(cells: pd.Series, style: NumberStyle) -> Column:
    read = parse_numbers(cells, style)
    if (wrong := ~(read.values >= 0)).any():
        raise InputError(
            f"The weight column {cells.name!r} holds {first_cell(cells, wrong)}. Give every row a "
            "finite number that is 0 or more."
        )
    if not read.values.any():
        raise InputError(f"The weight column {cells.name!r} is 0 in every row. Choose another.")
    return Column("number", pd.Series(read.values + 0.0), read.warnings)
