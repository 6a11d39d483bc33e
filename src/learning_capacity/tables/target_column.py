"""Reads the column to predict, and infers its task unless the user has named one."""

import shlex
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError, suggest
from ..wording import counted
from .cell_text import BLANK, BLANK_AMONG_NUMBERS, DASHES, is_among, quoted
from .codes import are_class_codes
from .columns import Column, read_labels, read_values
from .guards.points import as_points
from .label_sets import merged_label_sets
from .number_text import without_bounds
from .reading import FileStyle
from .row_numbers import first_cell, first_row

MAX_CLASSES = 1_000

_FEW_CLASSES = 10
_MOST_CLASS_CODES = 100
_ROWS_OF_A_CLASS = 4
_SAMPLE_ROWS = 10_000
_LEAST_CLASS_SHARE = 0.05  # a rarer word is a typo or a blank
# Empty cells, spreadsheet errors, <NA> and \N.
_NEVER_A_CLASS = frozenset(text for text in BLANK if not text or text[0] in "#<\\")
# Among amounts, a dash or "none" may mean 0, so its rows are not left out in silence.
_BLANK_AMONG_AMOUNTS = BLANK_AMONG_NUMBERS - DASHES - {"none", "nil"}


@dataclass(frozen=True)
class Target:
    """The targets of the `rows` that have one: labels as text, or amounts as floats."""

    values: np.ndarray
    rows: pd.Index
    task: str
    notes: list[str]
    warnings: list[str]
    has_several_labels: bool = False  # in a cell


def read_target(
    cells: pd.Series, style: FileStyle, task: str | None, keep_words: bool = False
) -> Target:
    """Parse the target for the named task. With `keep_words`, words such as NA are classes."""
    if task is None:
        reader: _TargetReader = _UnknownTask()
    elif task in _READERS:
        reader = _READERS[task]
    else:
        raise InputError(f"There is no task {task!r}. {suggest(task, _READERS)}")

    column = read_values(cells, style)
    is_blank_word = column.values.isna() & ~is_among(cells, _NEVER_A_CLASS)
    if keep_words and is_blank_word.any():
        column = read_labels(cells, _NEVER_A_CLASS)
    elif column.kind == "category":
        _refuse_frequent_blank_words(cells, is_blank_word)
    elif reader.needs_labels(cells, column.values):
        column = read_labels(cells)

    known = column.values.dropna()
    if known.nunique() < 2:
        content = f"always {quoted([cells[known.index[0]]])}" if len(known) else "empty"
        raise InputError(f"The target {cells.name!r} is {content}. Choose a column that varies.")
    return reader.target(cells, column)


def task_by_evidence(target: Target, features: pd.DataFrame, metric_task: str | None) -> str | None:
    """Return the task that the metric or the features show for a target of whole numbers, if any.

    1 to 72 may be months or the codes of classes. Only neighbouring months have like features.
    """
    codes, distinct = pd.factorize(target.values)
    if len(distinct) > min(MAX_CLASSES, len(codes) / _ROWS_OF_A_CLASS):
        return None
    numbers = pd.to_numeric(pd.Series(distinct), errors="coerce").astype(float)
    if not (numbers.is_unique and (numbers % 1 == 0).all()):
        return None
    if metric_task:
        # With two classes, a metric for amounts is likelier to be a slip.
        return metric_task if len(numbers) > 2 else None
    if len(numbers) <= _FEW_CLASSES or not _are_consecutive(numbers):
        return None
    rows = np.random.RandomState(0).permutation(len(codes))[:_SAMPLE_ROWS]
    are_classes = are_class_codes(numbers.iloc[codes[rows]], as_points(features.iloc[rows]))
    if are_classes is None:
        return None
    return _Classes.task if are_classes else _Amounts.task


class _TargetReader(ABC):
    """The steps of reading a target that depend on the task."""

    @abstractmethod
    def needs_labels(self, cells: pd.Series, numbers: pd.Series) -> bool:
        """Whether cells that were parsed as these numbers must be read as text instead."""

    @abstractmethod
    def target(self, cells: pd.Series, column: Column) -> Target:
        """Return the target in the parsed column, or refuse it if it does not suit the task."""


class _Classes(_TargetReader):
    task = "classification"

    def needs_labels(self, cells: pd.Series, numbers: pd.Series) -> bool:
        if _lost_as_numbers(cells, numbers, BLANK).any():
            return True
        spellings = _decimal_spellings(cells, numbers)
        return bool(spellings.duplicated("number").any())

    def target(self, cells: pd.Series, column: Column) -> Target:
        labels = column.values.dropna()
        label_sets = merged_label_sets(labels) if column.kind == "category" else None
        if label_sets is not None:
            labels = label_sets
        class_count = labels.nunique()
        if class_count > MAX_CLASSES or class_count > max(_FEW_CLASSES, len(labels) / 2):
            raise InputError(
                f"The target {cells.name!r} has {class_count:,} different values in "
                f"{counted(len(labels), 'row')}: too many for classes (the limit is "
                f"{MAX_CLASSES:,}, and half the rows). Choose another column, merge rare classes "
                "or, if they are amounts, pass --task regression."
            )
        if column.kind != "category":  # 1 and 1.0 share the label that was written first
            labels = cells.loc[labels.index].groupby(labels).transform("first")
        values = labels.to_numpy(object)
        return Target(
            values,
            labels.index,
            self.task,
            column.notes,
            column.warnings,
            has_several_labels=label_sets is not None,
        )


class _Amounts(_TargetReader):
    task = "regression"

    def needs_labels(self, cells: pd.Series, numbers: pd.Series) -> bool:
        is_lost = _lost_as_numbers(cells, numbers, _BLANK_AMONG_AMOUNTS)
        if is_lost.any():
            raise InputError(
                f"The target {cells.name!r} holds amounts, but in {counted(is_lost.sum(), 'row')} "
                f"it is text such as {first_cell(cells, is_lost)}. Write a number there, pass "
                f"--blank={shlex.quote(cells[is_lost].iloc[0])} to leave those rows out, or pass "
                "--task classification to make each value a class."
            )
        return False

    def target(self, cells: pd.Series, column: Column) -> Target:
        known = column.values.dropna()
        if column.kind == "category":
            words = (label for label in known if not label[-1].isdigit())
            example = quoted([next(words, known.iloc[0])])
            raise InputError(
                f"Regression needs numbers, but {cells.name!r} holds text such as {example}. "
                "Correct those cells, or pass --task classification."
            )
        return Target(known.to_numpy(float), known.index, self.task, column.notes, column.warnings)


class _UnknownTask(_TargetReader):
    """Infers the task from the values."""

    def needs_labels(self, cells: pd.Series, numbers: pd.Series) -> bool:
        if _look_like_class_codes(numbers.dropna()):
            has_text_class = bool(_lost_as_numbers(cells, numbers, BLANK).any())
        else:
            has_text_class = _Amounts().needs_labels(cells, numbers)
        return has_text_class or _are_section_numbers(cells, numbers)

    def target(self, cells: pd.Series, column: Column) -> Target:
        known = column.values.dropna()
        if column.kind == "category" or _look_like_class_codes(known):
            reader: _TargetReader = _Classes()
            other_task = _Amounts.task
        else:
            reader = _Amounts()
            other_task = _Classes.task
        if column.kind == "number" and known.nunique() > 2 and _could_be_class_codes(known):
            column.notes.append(
                f"Its {known.nunique()} different whole numbers could be classes or amounts; "
                f"--task {other_task} takes the other view."
            )
        return reader.target(cells, column)


_READERS: dict[str, _TargetReader] = {_Classes.task: _Classes(), _Amounts.task: _Amounts()}


def _refuse_frequent_blank_words(cells: pd.Series, is_blank_word: pd.Series) -> None:
    """Refuse labels among which a word such as NA is frequent: it may be a class or a blank."""
    if is_blank_word.mean() < _LEAST_CLASS_SHARE:
        return
    words = cells[is_blank_word]
    raise InputError(
        f"The target {cells.name!r} is {quoted(words.unique())} in {counted(len(words), 'row')} "
        f"(the first is on {first_row(words.index)}), which could be a class or a blank. Pass "
        f"--keep {shlex.quote(str(cells.name))} to make it a class, or --blank "
        f"{shlex.quote(words.mode().iloc[0])} to leave those rows out."
    )


def _lost_as_numbers(cells: pd.Series, numbers: pd.Series, blanks: frozenset[str]) -> pd.Series:
    """Return a mask of the cells that reading as numbers would lose: bounds and frequent words."""
    # Even one bound, such as 20+, counts: leaving out the largest values would flatter every model.
    is_lost = without_bounds(cells) != cells
    is_word = numbers.isna() & ~is_among(cells, blanks)
    is_lost |= is_word & cells.str.contains("[0-9]")  # so does an amount in another unit
    if is_word.mean() >= _LEAST_CLASS_SHARE:
        is_lost |= is_word
    return is_lost


def _decimal_spellings(cells: pd.Series, numbers: pd.Series) -> pd.DataFrame:
    """Return the distinct pairs of a `number` that is not whole and its `text`."""
    pairs = pd.DataFrame({"number": numbers, "text": cells})
    return pairs[numbers % 1 > 0].drop_duplicates()


def _are_section_numbers(cells: pd.Series, numbers: pd.Series) -> bool:
    """Whether 1.1 and 1.10 are different labels, as the sections of a book are."""
    spellings = _decimal_spellings(cells, numbers)
    clashing = spellings["text"][spellings.duplicated("number", keep=False)]
    if clashing.empty:
        return False
    # A mere change of format would have turned 1.2 into 1.20 as well.
    only_tenths_clash = clashing.str.contains(r"\.10?$").all()
    return bool(only_tenths_clash and spellings["text"].str.contains(r"\.[2-9]$").any())


def _could_be_class_codes(numbers: pd.Series) -> bool:
    """Whether the numbers are whole, and few enough to have four rows each."""
    are_whole = (numbers % 1 == 0).all()
    return bool(
        are_whole and numbers.nunique() <= min(_MOST_CLASS_CODES, len(numbers) / _ROWS_OF_A_CLASS)
    )


def _look_like_class_codes(numbers: pd.Series) -> bool:
    """Whether the numbers are likelier to stand for classes than for amounts."""
    counts = numbers.value_counts()
    if len(counts) == 2:
        return True
    if not _could_be_class_codes(numbers):
        return False
    are_balanced = counts.min() >= 0.3 * counts.mean()
    return len(counts) <= _FEW_CLASSES or (_are_consecutive(numbers) and are_balanced)


def _are_consecutive(numbers: pd.Series) -> bool:
    """Whether whole numbers count from 0 or 1, with none left out."""
    return numbers.min() in (0, 1) and np.ptp(numbers) == numbers.nunique() - 1
