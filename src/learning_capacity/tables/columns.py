"""What each column is: a number, a date, a category, free text, or nothing to learn from."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from ..errors import InputError
from .cell_text import BLANK, TEXT, counted, first_cell, name_key, quoted
from .date_text import parse_dates, parse_number_like_dates, puts_day_first
from .grid import Grid
from .number_text import decimal_mark, parse_numbers, without_bounds
from .reading import FileStyle, Reading

Kind = Literal["number", "date", "category", "text", "id", "constant", "empty"]

_FEW_VALUES = 10
# Words that end in "id". The short ones count only whole: "aid" also ends "mediaid".
_NOT_AN_ID = re.compile(
    r"(^(a|ma|ra|ar|av|k|l|m|am|sk)|(first|financial|medic|student)a|pa|sa|la|bra|fra"
    r"|(^|max|min|best|high|highest|low|lowest|last|open|opening|winning|avg|mean|final)b"
    r"|flu|qu|(?<!inter)(?<!appro)(?<!arri)(?<!festi)val|sol|ac|gr|hybr|madr|semiar|hum|lip|rap"
    r"|cov|rig|viv|orch|pyram|morb|turb|aph|plasm|dav|cand|cusp|carot|o)id$"
)
_IDS_LIKE_WORDS = re.compile(
    r"(phot|vide|rep|prom|comb|aut|ge|inf|carg|studi|scenari|portfoli|audi|mem|tod|dem|her)oid$"
    r"|(visa|formula|villa|empresa|mapa)id$"
)
_ID_WORDS = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)([\W_]|$))|[a-z](Id|ID)$")
_ROW_NAMES = re.compile(r"unnamed\d+|indexlevel\d+|rownames?|rownumber")
_INITIALS = ({"y", "n"}, {"m", "f"}, {"t", "f"})


@dataclass
class Column:
    kind: Kind
    values: pd.Series
    warnings: list[str] = field(default_factory=list)
    unit: str = ""
    notes: list[str] = field(default_factory=list)  # how it was read, for the summary


def file_style(grid: Grid) -> FileStyle:
    corner = grid.cells.iloc[:2000, :200]
    return FileStyle(decimal_mark(corner), grid.separator, puts_day_first(corner))


def read_feature(cells: pd.Series, style: FileStyle, ranking: list[str] | None = None) -> Column:
    """`ranking` lists the categories from first to last, if the file orders them."""
    column = read_values(cells, style)
    values, name = column.values.dropna(), str(cells.name)
    distinct = values.nunique()
    if values.empty:
        return Column("empty", values)
    if distinct == 1 and len(values) == len(cells):
        return Column("constant", values, column.warnings)
    if column.kind != "date" and _is_id(name, values):
        warning = f"{name!r} looks like an id, so it is not a feature (rename it if it is one)."
        if distinct < 0.95 * len(values):
            warning += " Its values repeat: if those rows belong together, pass it as --groups."
        elif not _named_like_id(name):
            warning = f"{name!r} looks like an id or a row number, so it is not a feature."
        return Column("id", values, [warning])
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
        column.warnings.append(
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


def _are_codes(labels: pd.Series) -> bool:
    """Whether NA fits among these, as beside EU and APAC, and not beside YES and NO."""
    like_na = labels.str.fullmatch("(?:[A-Z]{2}|APAC|EMEA)") & ~labels.isin(["NO", "OK", "ON"])
    return bool(like_na.any() and labels.str.fullmatch("[A-Z]{2,5}").all())


def _named_like_id(name: str) -> bool:
    key = name_key(name)
    last_word = re.split(r"[\W_]+", name.casefold())[-1]
    if _ID_WORDS.search(name) or _ROW_NAMES.fullmatch(key):
        return True
    return key.endswith("id") and (
        not _NOT_AN_ID.search(last_word) or bool(_IDS_LIKE_WORDS.search(last_word))
    )


def _is_id(name: str, values: pd.Series) -> bool:
    distinct = values.nunique()
    is_number = values.dtype == float
    if distinct <= _FEW_VALUES or (is_number and (values % 1 != 0).any()):
        return False
    if _named_like_id(name):
        return True
    if is_number:  # a row number, in any order
        return distinct == len(values) >= 20 and np.ptp(values) < 1.05 * len(values)
    return distinct >= 0.95 * len(values) and not _is_free_text(values)


def _is_free_text(values: pd.Series) -> bool:
    labels = values.cat.categories
    if len(labels) <= max(2 * _FEW_VALUES, 0.3 * len(values)):
        return False
    # Chinese and Japanese put no spaces between words.
    return np.mean([" " in label or max(label) >= "\u3040" for label in labels]) > 0.5
