"""Decides what a column holds: numbers, dates, categories, free text, or nothing to learn from."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from ..errors import InputError
from ..wording import counted
from .cell_text import BLANK, TEXT, is_among, quoted
from .codes import is_row_number
from .column_names import named_like_id
from .date_numbers import parse_number_like_dates
from .date_text import parse_dates, puts_day_first
from .decimal_marks import table_decimal_mark
from .grid import Grid
from .number_text import parse_numbers, without_bounds
from .reading import FileStyle, Reading
from .row_numbers import first_cell

Kind = Literal["number", "date", "category", "text", "image", "id", "leak", "constant", "empty"]

_FEW_VALUES = 10
_STYLE_SAMPLE_ROWS = 2000
_STYLE_SAMPLE_COLUMNS = 200
_TWO_LETTER_WORDS = ("no", "ok", "on")
_PAIRS_OF_INITIALS = ({"y", "n"}, {"m", "f"}, {"t", "f"})
# From Thai on come the scripts that put no spaces between words, and emoji.
_UNSPACED = re.compile("[\u0e00-\u1dff\u2190-\U0010ffff]")
_LETTERS_OF_A_SENTENCE = 40
_TEXT_SAMPLE_SIZE = 1000


@dataclass
class Column:
    """A parsed column. `notes` say how it was read, and `warnings` what the user should check."""

    kind: Kind
    values: pd.Series
    warnings: list[str] = field(default_factory=list)
    unit: str = ""
    notes: list[str] = field(default_factory=list)
    are_codes: bool = False  # numbers that were read as categories

    @property
    def is_feature(self) -> bool:
        """Whether its values go to the model as they are. Images go there as pixels."""
        return self.kind in ("number", "date", "category", "text")


def file_style(grid: Grid) -> FileStyle:
    """Return what the top of the table shows about its decimal mark and its layout of dates."""
    sample = grid.cells.iloc[:_STYLE_SAMPLE_ROWS, :_STYLE_SAMPLE_COLUMNS]
    return FileStyle(
        decimal=table_decimal_mark(sample),
        separator=grid.separator,
        day_first=puts_day_first(sample),
        float_columns=grid.float_columns,
    )


def read_feature(
    cells: pd.Series, style: FileStyle, ranking: list[str] | None = None, is_kept: bool = False
) -> Column:
    """Parse a column, and tell whether it is a feature, an id, constant or empty.

    `ranking` lists the categories from first to last, if the file orders them. A column that
    `is_kept` by the user is never taken for an id.
    """
    column = read_values(cells, style)
    name = str(cells.name)
    values = column.values.dropna()
    distinct_count = values.nunique()
    if values.empty:
        return Column("empty", values)
    if distinct_count == 1 and len(values) == len(cells):
        return Column("constant", values, column.warnings)

    if not is_kept:
        if column.kind != "date" and _identifies_each_row(name, values):
            return Column("id", column.values)
        is_code = column.kind == "number" and named_like_id(name) and (values % 1 == 0).all()
        if is_code and distinct_count > 2:  # the size of a code means nothing
            return read_ids(cells)

    if column.kind == "category" and _is_free_text(values):
        return Column("text", cells.mask(is_among(cells, BLANK)))
    if column.kind == "category" and ranking:
        labels = set(values.cat.categories)
        ranked_labels = [label for label in dict.fromkeys(ranking) if label in labels]
        column.values = column.values.cat.reorder_categories(ranked_labels, ordered=True)
    return column


def read_values(cells: pd.Series, style: FileStyle) -> Column:
    """Parse a column as dates or numbers if it can be, and else as categories."""
    if not cells.str.contains("[0-9]").any():
        lowered = cells.str.lower()
        if lowered.isin(BLANK | {"true", "false"}).all():
            return Column("number", lowered.map({"true": 1.0, "false": 0.0}).astype(float))
        return read_labels(cells)

    numbers = parse_numbers(cells, style)
    dates = parse_number_like_dates(cells, style)
    if dates is None and numbers.unreadable.any():
        dates = parse_dates(cells, style)
    if dates is not None:
        return numeric_column("date", cells, dates)

    if numbers.unreadable.any():
        numbers = _parse_with_bounds(cells, style) or numbers
    values = numbers.values[~np.isnan(numbers.values)]
    words = cells[numbers.unreadable]
    if _is_numeric(values, words):
        return numeric_column("number", cells, numbers)

    column = read_labels(cells)
    if len(values) > len(words) and len(np.unique(values)) > _FEW_VALUES:
        example = first_cell(cells, numbers.unreadable)
        column.notes.append(
            f"{cells.name!r} mixes numbers with text such as {example}, "
            "so it was read as categories."
        )
    return column


def _parse_with_bounds(cells: pd.Series, style: FileStyle) -> Reading | None:
    """Parse again with 20+ as 20. Returns None if there is no such bound, or only a few values.

    Among a few values, a bound such as 3+ is a category.
    """
    stripped = without_bounds(cells)
    is_bound = (stripped != cells).to_numpy(bool)
    if not is_bound.any() or cells.nunique() <= _FEW_VALUES:
        return None
    numbers = parse_numbers(stripped, style)
    is_parsed_bound = is_bound & ~numbers.unreadable
    if is_parsed_bound.any():
        example = first_cell(cells, is_parsed_bound)
        numbers.notes.append(
            f"In {cells.name!r}, a bound such as {example} was read as its number."
        )
    return numbers


def _is_numeric(numbers: np.ndarray, words: pd.Series) -> bool:
    """Whether a column of these numbers and words holds amounts, with typos or remarks."""
    if len(numbers) == 0:
        return False
    if words.empty:
        return True
    if len(np.unique(numbers)) <= _FEW_VALUES:  # 0, 1, 2, "3+" are categories; one typo is not
        words_are_rare = len(words) <= max(1, 0.01 * len(numbers))
        return words_are_rare and len(numbers) >= 4 * len(words)
    if len(words) <= 0.1 * len(numbers) or words.nunique() <= 2:
        return True
    are_remarks = words.nunique() <= _FEW_VALUES and not words.str.contains("[0-9]").any()
    return are_remarks and len(words) < len(numbers)


def numeric_column(kind: Kind, cells: pd.Series, reading: Reading) -> Column:
    """Accept parsed numbers or dates as a column. Refuse an ambiguity, and warn of bad cells."""
    if reading.ambiguity:
        raise InputError(reading.ambiguity)
    warnings = []
    if reading.unreadable.any():
        count = counted(reading.unreadable.sum(), "cell")
        warnings.append(
            f"{cells.name!r} holds {kind}s, but {count} could not be read as one and became "
            f"blank, such as {first_cell(cells, reading.unreadable)}."
        )
    values = pd.Series(reading.values + 0.0, cells.index)  # -0.0 would hash unlike 0.0
    return Column(kind, values, warnings=warnings, unit=reading.unit, notes=reading.notes)


def read_labels(cells: pd.Series, blanks: Collection[str] = BLANK) -> Column:
    """Parse a column as categories in order of appearance, which renaming them cannot change."""
    notes = []
    is_blank = is_among(cells, blanks)
    is_na = cells.eq("NA").to_numpy(bool)
    if (is_blank & is_na).any() and _na_is_a_code(cells[~is_blank]):
        is_blank = is_blank & ~is_na
        notes.append(f"In {cells.name!r}, 'NA' is a code like the others (--blank NA undoes this).")
    cells = _merge_spellings(cells.mask(is_blank), notes)

    codes, labels = pd.factorize(cells)
    values = pd.Categorical.from_codes(codes, pd.Index(list(labels), dtype=str))
    return Column("category", pd.Series(values, cells.index), notes=notes)


def read_ids(cells: pd.Series) -> Column:
    """Parse ids as categories, with 7.0 as 7. As floats, long ids would merge."""
    return read_labels(cells.str.replace(r"^(-?[0-9]+)\.0$", r"\1", regex=True))


def read_codes(cells: pd.Series, numbers: Column) -> Column:
    """Parse again, as categories, a column whose `numbers` have turned out to be codes."""
    column = read_ids(cells.mask(numbers.values.isna(), ""))
    column.warnings = numbers.warnings
    column.are_codes = True
    return column


def _na_is_a_code(labels: pd.Series) -> bool:
    """Whether NA fits among these labels, as beside EU and APAC, and not beside YES and NO."""
    is_region = labels.str.fullmatch("(?:[A-Z]{2}|APAC|EMEA)") & ~labels.isin(["NO", "OK", "ON"])
    return bool(is_region.any() and labels.str.fullmatch("[A-Z]{2,5}").all())


def _merge_spellings(cells: pd.Series, notes: list[str]) -> pd.Series:
    """Give words that differ only in letter case or a final stop their commonest spelling.

    Short codes stay apart, because AA and Aa can be two genotypes. Adds to `notes` what it found.
    """
    counts = cells.value_counts(sort=False).sort_values(ascending=False, kind="stable")
    spellings_by_key: dict[str, list[str]] = {}
    for label in counts.index:
        key = label.casefold().rstrip(".")
        spellings_by_key.setdefault(key, []).append(label)

    are_initials = spellings_by_key.keys() in _PAIRS_OF_INITIALS
    words = []
    codes = []
    for key, spellings in spellings_by_key.items():
        if len(spellings) == 1:
            continue
        if len(key) > 2 or key in _TWO_LETTER_WORDS or are_initials:
            words.append(spellings)
        else:
            codes.append(spellings)

    if words:
        commonest = {rarer: spellings[0] for spellings in words for rarer in spellings[1:]}
        cells = cells.map(commonest).astype(TEXT).fillna(cells)
        notes.append(f"In {cells.name!r}, spellings such as {quoted(words[0])} count as one.")
    if codes:
        notes.append(f"In {cells.name!r}, the codes {quoted(codes[0])} count as different.")
    return cells


def _identifies_each_row(name: str, values: pd.Series) -> bool:
    """Whether the column is an id that hardly repeats. The guards deal with one that does."""
    distinct_count = values.nunique()
    is_number = values.dtype == float
    if distinct_count <= _FEW_VALUES or (is_number and (values % 1 != 0).any()):
        return False
    if named_like_id(name):
        repeat_count = len(values) - distinct_count
        return repeat_count < max(3, 0.005 * len(values))
    if is_number:
        return is_row_number(values.rename(name))
    return distinct_count >= 0.95 * len(values) and not _is_free_text(values)


def _is_free_text(values: pd.Series) -> bool:
    """Whether a categorical column has many different values, most of several words."""
    count = len(values.cat.categories)
    if count <= 2 * _FEW_VALUES:
        return False
    labels = values.cat.categories[:: count // _TEXT_SAMPLE_SIZE + 1]
    are_sentences = np.mean([len(label) for label in labels]) >= _LETTERS_OF_A_SENTENCE
    if count <= 0.3 * len(values) and not are_sentences:  # sentences may have been posted again
        return False
    phrase_count = sum(" " in label or bool(_UNSPACED.search(label)) for label in labels)
    return phrase_count > len(labels) / 2
