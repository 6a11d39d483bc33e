"""The columns that are not features: the target with its task, the groups, order and weights."""

import shlex

import numpy as np
import pandas as pd

from ..errors import InputError, suggest
from .cell_text import BLANK, BLANK_AMONG_NUMBERS, DASHES, counted, quoted
from .columns import Column, numeric_column, read_ids, read_labels, read_values
from .date_text import parse_dates, parse_number_like_dates
from .number_text import parse_numbers, without_bounds
from .reading import FileStyle
from .row_numbers import first_cell, first_row

TASKS = ("classification", "regression")
MAX_CLASSES = 1_000
_SHARE_OF_A_CLASS = 0.05  # a rarer word is a slip or a blank
_NEVER_A_CLASS = frozenset(text for text in BLANK if not text or text[0] in "#<\\")
_MAYBE_ZERO = DASHES | {"none", "nil"}


def read_target(
    cells: pd.Series, style: FileStyle, task: str | None, keep_words: bool = False
) -> tuple[Column, str]:
    """The target, with NaN where it is blank, and the task (inferred unless it is given).

    With `keep_words`, words such as NA are classes.
    """
    if task is not None and task not in TASKS:
        raise InputError(f"There is no task {task!r}. {suggest(task, TASKS)}")
    column = read_values(cells, style)
    words = column.values.isna() & ~cells.str.lower().isin(_NEVER_A_CLASS)
    if keep_words and words.any():
        column = read_labels(cells, _NEVER_A_CLASS)
    elif column.kind == "category":
        _check_blank_words(cells, words)
    elif _needs_labels(cells, column.values, task):
        column = read_labels(cells)
    known = column.values.dropna()
    if known.nunique() < 2:
        found = f"always {quoted([cells[known.index[0]]])}" if len(known) else "empty"
        raise InputError(f"The target {cells.name!r} is {found}. Choose a column that varies.")
    if column.kind == "category" and task == "regression":
        word = next((label for label in known if not label[-1].isdigit()), known.iloc[0])
        raise InputError(
            f"Regression needs numbers, but {cells.name!r} holds text such as {quoted([word])}. "
            "Correct those cells, or pass --task classification."
        )
    if task is None:
        is_labels = column.kind == "category" or _are_class_codes(known)
        task = "classification" if is_labels else "regression"
        if column.kind == "number" and known.nunique() > 2 and _could_be_either(known):
            other = "regression" if is_labels else "classification"
            column.notes.append(
                f"Its {known.nunique()} different whole numbers could be classes or amounts; "
                f"--task {other} takes the other view."
            )
    if task == "classification":
        _check_classes(str(cells.name), known)
        if column.kind != "category":
            column.values = _as_written(cells, column.values)
    return column, task


def _check_blank_words(cells: pd.Series, words: pd.Series) -> None:
    """Among labels, a frequent NA is as likely one of them as a blank."""
    if words.mean() >= _SHARE_OF_A_CLASS:
        word = cells[words].mode().iloc[0]
        raise InputError(
            f"The target {cells.name!r} is {quoted(cells[words].unique())} in "
            f"{counted(words.sum(), 'row')} (the first is on {first_row(cells.index[words])}), "
            f"which could be a class or a blank. Pass --keep {shlex.quote(str(cells.name))} to "
            f"make it a class, or --blank {shlex.quote(word)} to leave those rows out."
        )


def _needs_labels(cells: pd.Series, values: pd.Series, task: str | None) -> bool:
    """Whether reading the target as numbers would lose a class. Amounts that would are refused."""
    lowered = cells.str.lower()
    are_classes = task == "classification" or (task is None and _are_class_codes(values.dropna()))
    blanks = BLANK if are_classes else BLANK_AMONG_NUMBERS - _MAYBE_ZERO
    words = values.isna() & ~lowered.isin(blanks)
    # Even one bound counts: leaving out the largest values would flatter every model.
    lost = without_bounds(cells) != cells
    if words.mean() >= _SHARE_OF_A_CLASS:
        lost |= words
    if not lost.any():
        return task != "regression" and _merges_labels(cells, values, task)
    if are_classes:
        return True
    text = cells[lost].iloc[0]
    raise InputError(
        f"The target {cells.name!r} holds amounts, but in {counted(lost.sum(), 'row')} it is text "
        f"such as {first_cell(cells, lost)}. Write a number there, pass "
        f"--blank={shlex.quote(text)} to leave those rows out, or pass --task classification to "
        "make each value a class."
    )


def _merges_labels(cells: pd.Series, values: pd.Series, task: str | None) -> bool:
    """Whether equal numbers stand for different labels, as the sections 1.1 and 1.10 do."""
    spellings = pd.DataFrame({"value": values, "text": cells})[values % 1 > 0].drop_duplicates()
    alike = spellings["text"][spellings.duplicated("value", keep=False)]
    if alike.empty or task == "classification":
        return not alike.empty
    # A change of format would have turned 1.2 into 1.20 as well.
    only_tenths = alike.str.contains(r"\.10?$").all()
    return bool(only_tenths and spellings["text"].str.contains(r"\.[2-9]$").any())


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
    column = read_ids(cells)
    if (blank := column.values.isna()).any():
        raise InputError(
            f"The groups column {cells.name!r} is blank in {counted(blank.sum(), 'row')} (the "
            f"first is on {first_row(cells.index[blank])}). Give every row a group, or remove "
            "those."
        )
    return column


def read_order(cells: pd.Series, style: FileStyle, ranking: list[str] | None = None) -> Column:
    """Numbers, dates as days, or the places in `ranking` of ordered categories."""
    if ranking:
        places = cells.map({label: place for place, label in enumerate(ranking)})
        column = Column("number", places.astype(float))
    else:
        dates = parse_number_like_dates(cells, style) or parse_dates(cells, style, share=0.5)
        column = numeric_column("number", cells, dates or parse_numbers(cells, style))
    if (unknown := column.values.isna()).any():
        raise InputError(
            f"The order column {cells.name!r} is blank or unreadable in "
            f"{counted(unknown.sum(), 'row')}, such as {first_cell(cells, unknown)}. Give every "
            "row a number or a date with its year, such as 2024-01-31, or remove those rows."
        )
    if np.ptp(column.values) == 0:
        raise InputError(f"The order column {cells.name!r} never changes. Choose one that does.")
    _check_short_months(cells, column.values)
    return column


def _check_short_months(cells: pd.Series, values: pd.Series) -> None:
    """01.05 may be January 2005 or the first of May, and as a number it is in neither order."""
    if values.is_monotonic_increasing or not cells.str.fullmatch(r"[0-3][0-9]\.[0-9]{2}").all():
        return
    if (padded := cells.str.startswith("0")).any():
        raise InputError(
            f"The order column {cells.name!r} is ambiguous: {first_cell(cells, padded)} could be "
            "a number, a month or a day. Save the dates as 2024-01-31."
        )


def read_weights(cells: pd.Series, style: FileStyle) -> Column:
    column = numeric_column("number", cells, parse_numbers(cells, style))
    if (wrong := ~(column.values >= 0)).any():
        raise InputError(
            f"The weight column {cells.name!r} holds {first_cell(cells, wrong)}. Give every row a "
            "finite number that is 0 or more."
        )
    if not column.values.any():
        raise InputError(f"The weight column {cells.name!r} is 0 in every row. Choose another.")
    return column
