"""What each column is: a number, a date, a category, free text, or nothing to learn from."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from ..errors import InputError
from .cell_text import BLANK, TEXT, counted, quoted
from .date_text import parse_dates, parse_number_like_dates, puts_day_first
from .grid import Grid
from .ids import named_like_id
from .number_text import decimal_mark, parse_numbers, without_bounds
from .reading import FileStyle, Reading
from .row_numbers import first_cell

Kind = Literal["number", "date", "category", "text", "picture", "id", "leak", "constant", "empty"]

_FEW_VALUES = 10
_INITIALS = ({"y", "n"}, {"m", "f"}, {"t", "f"})


@dataclass
class Column:
    kind: Kind
    values: pd.Series
    warnings: list[str] = field(default_factory=list)
    unit: str = ""
    notes: list[str] = field(default_factory=list)  # how it was read, for the summary

    @property
    def is_feature(self) -> bool:
        return self.kind in ("number", "date", "category", "text")


def file_style(grid: Grid) -> FileStyle:
    corner = grid.cells.iloc[:2000, :200]
    return FileStyle(
        decimal_mark(corner), grid.separator, puts_day_first(corner), grid.float_columns
    )


def read_feature(
    cells: pd.Series, style: FileStyle, ranking: list[str] | None = None, is_kept: bool = False
) -> Column:
    """A column that `is_kept` is no id.

    `ranking` lists the categories from first to last, if the file orders them.
    """
    column = read_values(cells, style)
    values, name = column.values.dropna(), str(cells.name)
    distinct = values.nunique()
    if values.empty:
        return Column("empty", values)
    if distinct == 1 and len(values) == len(cells):
        return Column("constant", values, column.warnings)
    if column.kind != "date" and not is_kept and _names_each_row(name, values):
        return Column("id", column.values)
    is_code = column.kind == "number" and named_like_id(name) and (values % 1 == 0).all()
    if is_code and distinct > 2 and not is_kept:  # its size means nothing
        return read_ids(cells)
    if column.kind == "category" and _is_free_text(values):
        return Column("text", cells.mask(cells.str.lower().isin(BLANK)))
    if column.kind == "category" and ranking:
        labels = set(values.cat.categories)
        ranked = [label for label in dict.fromkeys(ranking) if label in labels]
        column.values = column.values.cat.reorder_categories(ranked, ordered=True)
    return column


def read_values(cells: pd.Series, style: FileStyle) -> Column:
    """The column as dates or numbers if it can be, or else as categories."""
    lowered = cells.str.lower()
    if lowered.isin(BLANK | {"true", "false"}).all():
        return Column("number", lowered.map({"true": 1.0, "false": 0.0}).astype(float))
    numbers = parse_numbers(cells, style)
    dates = parse_number_like_dates(cells, style)
    if dates is None and numbers.unread.any():
        dates = parse_dates(cells, style)
    if dates is not None:
        return numeric_column("date", cells, dates)
    if numbers.unread.any():
        numbers = _with_bounds_read(cells, style, numbers)
    if _is_numeric(cells, numbers):
        return numeric_column("number", cells, numbers)
    column = read_labels(cells)
    read = numbers.values[~np.isnan(numbers.values)]
    if len(read) > numbers.unread.sum() and len(np.unique(read)) > _FEW_VALUES:
        column.notes.append(
            f"{cells.name!r} mixes numbers with text such as {first_cell(cells, numbers.unread)}, "
            "so it was read as categories."
        )
    return column


def _with_bounds_read(cells: pd.Series, style: FileStyle, numbers: Reading) -> Reading:
    """Among many values, 20 is the nearest known one to 20+. Among few, 3+ is a category."""
    stripped = without_bounds(cells)
    bounded = (stripped != cells).to_numpy(bool)
    if not bounded.any() or cells.nunique() <= _FEW_VALUES:
        return numbers
    numbers = parse_numbers(stripped, style)
    if (read := bounded & ~numbers.unread).any():
        numbers.notes.append(
            f"In {cells.name!r}, a bound such as {first_cell(cells, read)} was read as its number."
        )
    return numbers


def _is_numeric(cells: pd.Series, numbers: Reading) -> bool:
    read = numbers.values[~np.isnan(numbers.values)]
    words = cells[numbers.unread]
    if not len(read) or words.empty:
        return bool(len(read))
    if len(np.unique(read)) <= _FEW_VALUES:  # 0, 1, 2, "3+" are categories; one slip is not
        return len(words) <= max(1, 0.01 * len(read)) and len(read) >= 4 * len(words)
    if len(words) <= 0.1 * len(read) or words.nunique() <= 2:
        return True
    are_remarks = words.nunique() <= _FEW_VALUES and not words.str.contains("[0-9]").any()
    return are_remarks and len(words) < len(read)


def numeric_column(kind: Kind, cells: pd.Series, reading: Reading) -> Column:
    if reading.refusal:
        raise InputError(reading.refusal)
    warnings = []
    if reading.unread.any():
        warnings.append(
            f"{cells.name!r} holds {kind}s, but {counted(reading.unread.sum(), 'cell')} could not "
            f"be read as one and became blank, such as {first_cell(cells, reading.unread)}."
        )
    values = pd.Series(reading.values + 0.0, cells.index)  # -0.0 would hash unlike 0.0
    return Column(kind, values, warnings, reading.unit, reading.notes)


def read_labels(cells: pd.Series, blanks: Collection[str] = BLANK) -> Column:
    """Categories in their order of appearance, which renaming them cannot change.

    Words that differ only in letter case or a final stop are one category. Short codes are left
    apart, because AA and Aa can be two genotypes.
    """
    notes = []
    blank = cells.str.lower().isin(blanks)
    if (blank & cells.eq("NA")).any() and _are_codes(cells[~blank]):
        blank &= cells.ne("NA")
        notes.append(f"In {cells.name!r}, 'NA' is a code like the others (--blank NA undoes this).")
    cells = cells.mask(blank)

    spellings: dict[str, list[str]] = {}
    for label in cells.value_counts(sort=False).sort_values(ascending=False, kind="stable").index:
        spellings.setdefault(label.casefold().rstrip("."), []).append(label)
    merged: list[list[str]] = []
    apart: list[list[str]] = []
    for key, labels in spellings.items():
        is_word = len(key) > 2 or key in ("no", "ok", "on") or spellings.keys() in _INITIALS
        if len(labels) > 1:
            (merged if is_word else apart).append(labels)
    if merged:
        usual = {label: labels[0] for labels in merged for label in labels[1:]}
        cells = cells.map(usual).astype(TEXT).fillna(cells)
        notes.append(f"In {cells.name!r}, spellings such as {quoted(merged[0])} count as one.")
    if apart:
        notes.append(f"In {cells.name!r}, the codes {quoted(apart[0])} count as different.")
    codes, labels = pd.factorize(cells)
    values = pd.Categorical.from_codes(codes, pd.Index(list(labels), dtype=str))
    return Column("category", pd.Series(values, cells.index), notes=notes)


def read_ids(cells: pd.Series) -> Column:
    """They stay text: as floats, long ids would merge."""
    return read_labels(cells.str.replace(r"^(-?[0-9]+)\.0$", r"\1", regex=True))


def _are_codes(labels: pd.Series) -> bool:
    """Whether NA fits among these, as beside EU and APAC, and not beside YES and NO."""
    like_na = labels.str.fullmatch("(?:[A-Z]{2}|APAC|EMEA)") & ~labels.isin(["NO", "OK", "ON"])
    return bool(like_na.any() and labels.str.fullmatch("[A-Z]{2,5}").all())


def _names_each_row(name: str, values: pd.Series) -> bool:
    """An id that repeats is left to the guards, which make it the groups or a category."""
    distinct, is_number = values.nunique(), values.dtype == float
    if distinct <= _FEW_VALUES or (is_number and (values % 1 != 0).any()):
        return False
    is_unique = len(values) - distinct < max(3, 0.005 * len(values))
    if named_like_id(name):
        return is_unique
    if is_number:  # a row number, in any order
        return distinct == len(values) >= 20 and np.ptp(values) < 1.05 * len(values)
    return distinct >= 0.95 * len(values) and not _is_free_text(values)


def _is_free_text(values: pd.Series) -> bool:
    labels = values.cat.categories
    if len(labels) <= max(2 * _FEW_VALUES, 0.3 * len(values)):
        return False
    # Chinese and Japanese put no spaces between words.
    return np.mean([" " in label or max(label) >= "\u3040" for label in labels]) > 0.5
