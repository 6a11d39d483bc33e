"""A data set in the form that learners take, and its prepared copy on disk."""

import hashlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from ..files import atomic_path, read_json
from ..tasks import Task, task_of_labels

_OPTIONAL = ("groups", "weights", "order")


@dataclass(eq=False)
class Dataset:
    """Features, and targets that are class codes 0..classes-1 or, with `classes` 0, real values.

    `labels` are the user's own, behind the codes, and `given` is y as the user passed it. `notes`
    are warnings about the data. In a `pairwise` x, such as a kernel, a column is a row too.
    `unlabelled` are the features of further rows, which join every training set.
    `groups_were_found` says that a guard made the groups, and the user gave none. `splitting`
    says what the guards found. `folds` are a user's own pairs of training rows and held-out rows.
    The last `test_rows` rows are a test set. `kept` marks these rows among those given.
    """

    x: Any
    y: np.ndarray
    classes: int
    groups: np.ndarray | None = None
    labels: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    given: Any = None
    weights: np.ndarray | None = None
    order: np.ndarray | None = None
    pairwise: bool = False
    unlabelled: Any = None
    weight_scores_only: bool = False
    groups_were_found: bool = False
    splitting: list[str] = field(default_factory=list)
    folds: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)
    test_rows: int = 0
    kept: np.ndarray | None = None
    index: pd.Index | None = None  # of the rows that were given, if pandas held them

    def __len__(self) -> int:
        return len(self.y)

    @property
    def training_weights(self) -> np.ndarray | None:
        return None if self.weight_scores_only else self.weights

    @cached_property
    def checksum(self) -> str:
        """A hash of the values, whatever file they came from."""
        sha = hashlib.sha256(str(self.classes).encode())
        parts = (self.x, self.y, self.training_weights, self.unlabelled)
        for array in (array for part in parts if part is not None for array in _arrays_of(part)):
            sha.update(f"{array.dtype.str}{array.shape}".encode())
            sha.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        return sha.hexdigest()[:32]

    @cached_property
    def names(self) -> np.ndarray:
        """Each class's label."""
        return np.arange(self.classes) if self.labels is None else self.labels

    @cached_property
    def task(self) -> Task:
        return task_of_labels(self.names)

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each class's place among the sorted labels."""
        return pd.factorize(self.names, sort=True)[0]

    def features(self, rows: np.ndarray, trained_on: np.ndarray | None = None) -> Any:
        if not self.pairwise:
            return take(self.x, rows)
        columns = rows if trained_on is None else trained_on
        return self.x[rows][:, columns]

    def targets(self, rows: np.ndarray) -> Any:
        """As the user gave them: with their labels, their shape and their type."""
        if self.given is not None:
            return take(self.given, rows)
        return self.names[self.y[rows]] if self.classes else self.y[rows]

    def save(self, folder: Path) -> None:
        arrays = {name: getattr(self, name) for name in ("x", "y", *_OPTIONAL)}
        for stale in [*(f"{name}.npy" for name in arrays), "x.parquet"]:
            (folder / stale).unlink(missing_ok=True)
        if isinstance(self.x, pd.DataFrame):
            with atomic_path(folder / "x.parquet") as partial:
                self.x.to_parquet(partial)
        for name, array in arrays.items():
            if isinstance(array, np.ndarray):
                with atomic_path(folder / f"{name}.npy") as partial, partial.open("wb") as file:
                    np.save(file, array)


def load_prepared(manifest_path: Path | str) -> Dataset:
    """The data set beside a manifest whose status is "ok"."""
    manifest, folder = read_json(manifest_path), Path(manifest_path).parent
    if (folder / "x.parquet").exists():
        x = pd.read_parquet(folder / "x.parquet")
    else:
        x = np.asarray(np.load(folder / "x.npy", mmap_mode="c"))  # jobs share the pages
    paths = {name: folder / f"{name}.npy" for name in _OPTIONAL}
    more = {name: np.load(path) for name, path in paths.items() if path.exists()}
    labels = np.array(manifest["labels"]) if manifest.get("labels") else None
    data = Dataset(x, np.load(folder / "y.npy"), manifest["classes"], labels=labels, **more)
    if name := manifest.get("target"):
        data.given = pd.Series(data.targets(np.arange(len(data))), name=name)
    data.weight_scores_only = manifest["weight_scores_only"]
    data.groups_were_found = manifest["groups_were_found"]
    data.checksum = manifest["checksum"]
    return data


def codes(values: Any) -> np.ndarray:
    """Integers in order of first appearance, so that renaming the values changes nothing."""
    return pd.factorize(np.asarray(values))[0].astype(np.int64)


def codes_by_label(names: np.ndarray) -> dict[Any, int]:
    """Each class's code, under its label and under that label as text."""
    code_of = {name: code for code, name in enumerate(names.tolist())}
    return {str(name): code for name, code in code_of.items()} | code_of


def take(x: Any, rows: np.ndarray) -> Any:
    """Some rows, in the same sort of container where there is a way to make one."""
    if isinstance(x, dict):  # several inputs
        return {name: take(part, rows) for name, part in x.items()}
    if isinstance(x, tuple):
        return tuple(take(part, rows) for part in x)
    if hasattr(x, "iloc"):
        return x.iloc[rows]
    if isinstance(x, pa.Table | pa.RecordBatch):
        return x.take(rows)
    if hasattr(x, "shape"):
        return x[rows]
    if is_torch_dataset(x):
        return sys.modules["torch"].utils.data.Subset(x, rows.tolist())
    return [x[row] for row in rows.tolist()]


def is_torch_dataset(x: Any) -> bool:
    return "torch" in sys.modules and isinstance(x, sys.modules["torch"].utils.data.Dataset)


def is_arrow_frame(x: Any) -> bool:
    """A table of Arrow or polars."""
    is_table = hasattr(x, "__arrow_c_stream__") and hasattr(x, "columns")
    return is_table and not isinstance(x, pd.DataFrame)


def plain_items(x: Any) -> Iterator[Any]:
    """Each row, in a form whose pickle depends on its values alone."""
    items = iter(x) if hasattr(x, "shape") else (x[row] for row in range(len(x)))
    if is_torch_dataset(x):  # a tensor's pickle holds its address
        return (sys.modules["torch"].utils._pytree.tree_map(np.asarray, item) for item in items)
    return items


def _arrays_of(x: Any) -> list[np.ndarray]:
    if isinstance(x, dict):
        return [np.array(list(map(str, x))), *_arrays_of(tuple(x.values()))]
    if isinstance(x, tuple):
        return [array for part in x for array in _arrays_of(part)]
    x = pa.table(x).to_pandas() if is_arrow_frame(x) else x
    if sparse.issparse(x):
        return [np.array(x.shape), x.data, x.indices, x.indptr]
    if isinstance(x, np.ndarray) and x.dtype != object:
        return [x]
    if isinstance(x, pd.DataFrame):
        names = np.array([f"{name}:{kind}" for name, kind in x.dtypes.items()])
        try:
            return [names, pd.util.hash_pandas_object(x, index=False).to_numpy()]
        except TypeError:  # cells that hold lists or dicts
            x = x.to_numpy()
    import joblib

    return [np.array([joblib.hash(list(plain_items(x)), hash_name="sha1")])]
