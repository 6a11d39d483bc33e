"""Text helpers that all readers share: cleaning cells, recognising blanks, matching names."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, suggest

TEXT = pd.StringDtype("pyarrow")
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff")

# The texts that mean "no value", in lower case.
BLANK = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "?", "#n/a", "#nv"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
DASHES = frozenset({"-", "--", "–", "—"})
# These can be real labels (no garage: "none"; a test result: "-"), but never numbers or dates.
BLANK_AMONG_NUMBERS = BLANK | DASHES | {"none", "nil", "missing", "unknown", ".", ".."}

_PLAIN_CHARACTERS = {
    **{code + 0xFEE0: code for code in range(0x21, 0x7F)},  # full-width letters and digits
    **dict.fromkeys(map(ord, "\u200b\ufeff\x00")),  # invisible characters are deleted
    **dict.fromkeys(map(ord, "‘’"), ord("'")),
    **dict.fromkeys(map(ord, "“”"), ord('"')),
    ord("−"): ord("-"),
}
_CONTROL_CODES = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f]")
_NEEDS_CLEANING = r"[^ -~]|^ | $|  |^'[-+=@]"
# Our own lists put an apostrophe before a text that a spreadsheet would run as a formula.
_FORMULA_GUARD = re.compile(r"^'(?=[-+=@])")
_LONGEST_QUOTE = 40


def clean(text: str) -> str:
    """Normalise accents, character widths, quotes and spaces, so that look-alikes are equal."""
    text = unicodedata.normalize("NFC", text).translate(_PLAIN_CHARACTERS)
    text = _CONTROL_CODES.sub("", text)
    text = _FORMULA_GUARD.sub("", text)
    return " ".join(text.split())


def clean_column(cells: pd.Series) -> pd.Series:
    """Apply `clean` to each cell but the paths of images. Missing cells become empty."""
    cells = cells.astype(TEXT).fillna("")
    # Most cells need nothing, and finding the others in bulk is far quicker than cleaning all.
    needs_cleaning = cells.str.contains(_NEEDS_CLEANING).to_numpy(bool)
    if not needs_cleaning.any():
        return cells
    texts = cells.to_numpy(object, copy=True)
    texts[needs_cleaning] = [_clean_cell(text) for text in texts[needs_cleaning]]
    return pd.Series(texts, index=cells.index, dtype=TEXT, name=cells.name)


def _clean_cell(text: str) -> str:
    is_path = text.rstrip().lower().endswith(IMAGE_SUFFIXES)  # respelt, it would name no file
    return text.strip(" \t\r\n") if is_path else clean(text)


def is_among(cells: pd.Series, words: Collection[str]) -> np.ndarray:
    """Return a mask of the cells that equal one of these lower-case words, in any letter case."""
    return cells.str.lower().isin(words).to_numpy(bool)


@lru_cache(maxsize=2**14)
def name_key(name: str) -> str:
    """Return a column name without its letter case, spaces and punctuation."""
    name = clean(name)
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def column_name(label: Any) -> str:
    """Return a column's label as text. The parts of a MultiIndex label are joined by spaces."""
    if isinstance(label, tuple):
        return " ".join(str(part) for part in label).strip()
    return str(label)


def find_column(label: Any, names: Sequence[str], role: str) -> str:
    """Return the column that the user means: the exact name, or else the only similar one.

    `role` says in an error message what the column is for, such as "target".
    """
    name = column_name(label)
    cleaned = clean(name)
    if cleaned in names:
        return cleaned
    matches = [other for other in names if other.casefold() == cleaned.casefold()]
    if not matches:
        matches = [other for other in names if name_key(other) == name_key(name)]
    if len(matches) > 1:
        raise InputError(f"The {role} {name!r} could be {quoted(matches)}. Type it exactly.")
    if not matches:
        raise InputError(f"The {role} {name!r} is not a column. {suggest(name, names)}")
    return matches[0]


def quoted(texts: Sequence[str], limit: int = 6) -> str:
    """List the first `limit` texts for a message, as in "'a', 'b' and 3 more"."""
    listed = ", ".join(repr(_shortened(str(text))) for text in texts[:limit])
    if len(texts) > limit:
        return f"{listed} and {len(texts) - limit:,} more"
    return listed


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST_QUOTE:
        return text
    return text[: _LONGEST_QUOTE - 1] + "…"
