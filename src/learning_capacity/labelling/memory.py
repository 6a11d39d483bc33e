"""What a report's folder remembers of its lists, so that the next run knows what came of them.

Rows are known by a hash of their features. So the file holds no feature, and the table may be
sorted or saved anew in between.

That hash is a row's *key*. The arguments `keys` and `labels` have an entry for each row of the
table as it is now.
"""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from ..errors import InputError
from ..files import read_json

FILE = "labelling.json"
_FORMAT = 1
_MOST_COLUMNS = 64


@dataclass(frozen=True)
class Suspect:
    """A row that was on the list to check."""

    key: int
    # Which of the rows with this key it is.
    occurrence: int
    # Its label when it was listed, and how many rows of this key had that label.
    label: str
    alike: int


@dataclass(frozen=True)
class Memory:
    """The content of the file, for one target."""

    target: str
    # The features that the keys are made of.
    columns: list[str]
    # The keys of the rows that a model has chosen for labelling.
    chosen: list[int] = field(default_factory=list)
    # The suspects that were checked, in the order of the lists, and those of the latest list.
    checked: list[Suspect] = field(default_factory=list)
    listed: list[Suspect] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path | None, target: str, features: pd.DataFrame) -> Self:
        """Return the folder's memory of this target, or else an empty one."""
        empty = cls(target, list(features.columns[:_MOST_COLUMNS]))
        if folder is None or not (folder / FILE).is_file():
            return empty
        try:
            content = read_json(folder / FILE)
            if content.pop("format") > _FORMAT:
                raise InputError(f"{folder / FILE} is of a later release. Upgrade the package.")
            for name in ("checked", "listed"):
                content[name] = [Suspect(**suspect) for suspect in content[name]]
            memory = cls(**content)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(
                f"Cannot read {folder / FILE}, which says which labels were corrected. Restore it, "
                "or delete it to score the labels as they are."
            ) from None
        is_same_problem = memory.target == target and set(memory.columns) <= set(features.columns)
        return memory if is_same_problem else empty

    def as_text(self) -> str:
        return json.dumps({"format": _FORMAT} | asdict(self))

    def keys_of(self, features: pd.DataFrame) -> np.ndarray:
        return row_keys(features[self.columns])

    def after_checks(self, keys: np.ndarray, labels: np.ndarray) -> Self:
        """Count the latest list as checked up to its last label that has changed.

        Users work down the list, and a check that confirms a label leaves no trace.
        """
        changed = np.flatnonzero(corrected_rows(self.listed, keys, labels) >= 0)
        count = changed[-1] + 1 if len(changed) else 0
        return replace(self, checked=self.checked + self.listed[:count], listed=[])


def row_keys(features: pd.DataFrame) -> np.ndarray:
    """Hash each row, alike whether a column was read as numbers or as codes."""
    columns = {}
    for name, column in features.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            numbers = pd.to_numeric(column.cat.categories, errors="coerce")
            is_numeric = numbers.notna().all()
            column = column.astype(object).astype(float if is_numeric else str)
        # Saving a table may change a number's last digits.
        columns[name] = (
            column.astype(np.float32) if column.dtype.kind == "f" else column.astype(str)
        )
    hashes = pd.util.hash_pandas_object(pd.DataFrame(columns), index=False).to_numpy()
    return (hashes >> np.uint64(11)).astype(np.int64)  # 53 bits, which JSON keeps exactly


def as_suspects(rows: np.ndarray, keys: np.ndarray, labels: np.ndarray) -> list[Suspect]:
    """Describe these rows so that a later run finds them, and sees if their labels changed."""
    table = _numbered(keys, labels)
    alike = table.groupby(["key", "label"])["key"].transform("size")
    chosen = table.assign(alike=alike).iloc[rows]
    return [Suspect(**row) for row in chosen.to_dict("records")]


def rows_of(suspects: list[Suspect], keys: np.ndarray) -> np.ndarray:
    """Return each suspect's row, or -1 if it is gone."""
    places = pd.MultiIndex.from_frame(_numbered(keys, keys)[["key", "occurrence"]])
    wanted = [(suspect.key, suspect.occurrence) for suspect in suspects]
    return places.get_indexer(wanted) if wanted else np.empty(0, int)


def corrected_rows(suspects: list[Suspect], keys: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each suspect's row if its label has changed, and else -1."""
    if not suspects:
        return np.empty(0, int)
    rows = rows_of(suspects, keys)
    counts = _numbered(keys, labels).groupby(["key", "label"]).size().to_dict()
    for index, suspect in enumerate(suspects):
        # Rows with the same features may just have changed places.
        is_fewer = counts.get((suspect.key, suspect.label), 0) < suspect.alike
        if not (is_fewer and str(labels[rows[index]]) != suspect.label):
            rows[index] = -1
    return rows


def _numbered(keys: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    """Tabulate each row's `key`, its `label`, and its `occurrence` among that key's rows."""
    table = pd.DataFrame({"key": keys, "label": labels.astype(str)})
    return table.assign(occurrence=table.groupby("key").cumcount())
