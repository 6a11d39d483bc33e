"""A dataset in the form that learners take, and its prepared copy on disk."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..files import atomic_path, read_json
from ..tasks import Task, task_of_labels
from .containers import arrays_to_hash, take

_OPTIONAL_ARRAYS = ("groups", "weights", "order")


@dataclass(eq=False)
class Dataset:
    """Features and encoded targets, with all that decides how they are split."""

    # The features, in any of the containers of `containers.py`.
    x: Any
    # Class codes from 0, or real values.
    y: np.ndarray
    # The number of classes, or 0 for a regression.
    classes: int
    # For each row, the code of a group that stays on one side of every split.
    groups: np.ndarray | None = None
    # The user's own label for each class code.
    labels: np.ndarray | None = None
    # Warnings about the data.
    notes: list[str] = field(default_factory=list)
    # The targets as the user passed them: with their labels, their shape and their name.
    given: Any = None
    weights: np.ndarray | None = None
    # For each row, the rank of its time.
    order: np.ndarray | None = None
    # Whether `x` is a kernel or distance matrix, whose columns are rows too.
    pairwise: bool = False
    # For a semi-supervised model, the features of further rows, which join every training set.
    unlabelled: Any = None
    # Whether the weights count in the scores alone, and not in training.
    weight_scores_only: bool = False
    # Whether a guard against leaks made the groups, and the user gave none.
    groups_were_found: bool = False
    # What the guards and the labelling did to the splits, in words. The latest comes last.
    split_notes: list[str] = field(default_factory=list)
    # The user's own splits: pairs of training rows and held-out rows.
    folds: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)
    # The number of rows, at the end, that are the user's test set.
    test_rows: int = 0
    # A mask of these rows among those that the user gave, some of which may have had no target.
    kept: np.ndarray | None = None
    # The pandas index of the rows that the user gave, if they had one.
    index: pd.Index | None = None
    # The targets before suspect ones were corrected. Models train on `y`, and are scored on these.
    first_y: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def task(self) -> Task:
        return task_of_labels(self.names)

    @property
    def rows_in_hand(self) -> int:
        """The number of rows that a model for real use would be trained on."""
        return len(self) - self.test_rows

    @property
    def groups_in_hand(self) -> int | None:
        """The number of the user's own groups among those rows."""
        if self.groups is None or self.groups_were_found:
            return None
        return len(np.unique(self.groups[: self.rows_in_hand]))

    @property
    def training_weights(self) -> np.ndarray | None:
        return None if self.weight_scores_only else self.weights

    @cached_property
    def checksum(self) -> str:
        """A hash of all values that a model sees, whatever file they came from."""
        sha = hashlib.sha256(str(self.classes).encode())
        for part in (self.x, self.y, self.training_weights, self.unlabelled):
            if part is None:
                continue
            for array in arrays_to_hash(part):
                sha.update(f"{array.dtype.str}{array.shape}".encode())
                sha.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        return sha.hexdigest()[:32]

    @cached_property
    def names(self) -> np.ndarray:
        """Each class's label, which is its code if the user gave none."""
        return np.arange(self.classes) if self.labels is None else self.labels

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each class's position among the sorted labels."""
        return pd.factorize(self.names, sort=True)[0]

    def features(self, rows: np.ndarray, trained_on: np.ndarray | None = None) -> Any:
        """Return these rows' features. A kernel keeps the columns of the rows `trained_on`."""
        if not self.pairwise:
            return take(self.x, rows)
        columns = rows if trained_on is None else trained_on
        return self.x[rows][:, columns]

    def targets(self, rows: np.ndarray) -> Any:
        """Return these rows' targets as the user gave them."""
        if self.given is None:
            return self.task.decode(self.y[rows])
        return take(self.given, rows)

    def save(self, folder: Path) -> None:
        """Write the arrays that `load_prepared` reads, in place of any earlier ones."""
        arrays = {name: getattr(self, name) for name in ("x", "y", *_OPTIONAL_ARRAYS)}
        (folder / "x.parquet").unlink(missing_ok=True)
        for name in arrays:
            (folder / f"{name}.npy").unlink(missing_ok=True)

        if isinstance(self.x, pd.DataFrame):
            with atomic_path(folder / "x.parquet") as partial:
                self.x.to_parquet(partial)
        for name, array in arrays.items():
            if isinstance(array, np.ndarray):
                with atomic_path(folder / f"{name}.npy") as partial, partial.open("wb") as file:
                    np.save(file, array)


def load_prepared(manifest_path: Path | str) -> Dataset:
    """Read the dataset that lies beside a manifest whose status is "ok"."""
    manifest = read_json(manifest_path)
    folder = Path(manifest_path).parent
    if (folder / "x.parquet").exists():
        x = pd.read_parquet(folder / "x.parquet")
    else:
        x = np.asarray(np.load(folder / "x.npy", mmap_mode="c"))  # jobs share the pages
    data = Dataset(
        x,
        np.load(folder / "y.npy"),
        manifest["classes"],
        labels=np.array(manifest["labels"]) if manifest.get("labels") else None,
        weight_scores_only=manifest["weight_scores_only"],
        groups_were_found=manifest["groups_were_found"],
    )
    for name in _OPTIONAL_ARRAYS:
        if (folder / f"{name}.npy").exists():
            setattr(data, name, np.load(folder / f"{name}.npy"))
    if manifest.get("target"):
        data.given = pd.Series(data.task.decode(data.y), name=manifest["target"])
    data.checksum = manifest["checksum"]
    return data


def codes(values: Any) -> np.ndarray:
    """Number the values in order of appearance, so that renaming them changes nothing."""
    return pd.factorize(np.asarray(values))[0].astype(np.int64)


def codes_by_label(labels: np.ndarray) -> dict[Any, int]:
    """Map each label, and that label as text, to its class code."""
    by_label = {label: code for code, label in enumerate(labels.tolist())}
    by_text = {str(label): code for label, code in by_label.items()}
    return by_text | by_label
