"""What every reader agrees on about the text of a cell: cleaning, blanks and names."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ..errors import InputError, suggest

TEXT = pd.StringDtype("pyarrow")

BLANK = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "?", "#n/a", "#nv"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
DASHES = frozenset({"-", "--", "–", "—"})
# These can be real labels (no garage: "none"; a test result: "-"), but never numbers or dates.
BLANK_AMONG_NUMBERS = BLANK | DASHES | {"none", "nil", "missing", "unknown", ".", ".."}

_PLAIN_FORMS = {
    **{code + 0xFEE0: code for code in range(0x21, 0x7F)},  # full-width letters and digits
    **dict.fromkeys(map(ord, "\u200b\ufeff\x00")),
    **dict.fromkeys(map(ord, "‘’"), ord("'")),
    **dict.fromkeys(map(ord, "“”"), ord('"')),
    ord("−"): ord("-"),
}
_CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f]")


def clean(text: str) -> str:
    """One spelling for text that looks the same: accents, widths, quotes and spaces."""
    text = unicodedata.normalize("NFC", text).translate(_PLAIN_FORMS)
    return " ".join(_CONTROL.sub("", text).split())


def clean_column(cells: pd.Series) -> pd.Series:
    """`clean` on each cell, skipping in bulk those that it would not change."""
    cells = cells.astype(TEXT).fillna("")
    unusual = cells.str.contains(r"[^ -~]|^ | $|  ").to_numpy(bool)
    if unusual.any():
        texts = cells.to_numpy(object, copy=True)
        texts[unusual] = [clean(text) for text in texts[unusual]]
        cells = pd.Series(texts, cells.index, TEXT, cells.name)
    return cells


def name_key(name: str) -> str:
    """A column name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", clean(name).casefold()) or clean(name)


def column_name(label: Any) -> str:
    """Return a column's label as text. The parts of a MultiIndex label are joined by spaces."""
    if isinstance(label, tuple):
        return " ".join(str(part) for part in label).strip()
    return str(label)


def find_column(label: Any, names: Sequence[str], role: str) -> str:
    """The column that the user means: the exact name, or else the only one spelt like it."""
    name = column_name(label)
    if clean(name) in names:
        return clean(name)
    alike = [other for other in names if other.casefold() == clean(name).casefold()]
    alike = alike or [other for other in names if name_key(other) == name_key(name)]
    if len(alike) > 1:
        raise InputError(f"The {role} {name!r} could be {quoted(alike)}. Type it exactly.")
    if not alike:
        raise InputError(f"The {role} {name!r} is not a column. {suggest(name, names)}")
    return alike[0]


def quoted(texts: Sequence[str], most: int = 6) -> str:
    """A short list of the user's texts for a message."""
    shown = [repr(text if len(text) <= 40 else text[:39] + "…") for text in map(str, texts[:most])]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(shown) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
