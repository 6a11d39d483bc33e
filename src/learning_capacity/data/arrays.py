"""A user's own data: arrays from Python, or a file that the config names."""

import reprlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import field
from pathlib import Path
from typing import Any, Literal
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import InputError
from .dataset import Dataset, codes, is_arrow_frame
from .source import Extent, Source, Unavailable, largest_first


class _OwnFile(Source):
    """Data in one file of the user's. Until it is read, its extent is guessed from its size."""

    GUESSED = True

    path: str

    def default_label(self) -> str:
        return Path(self.path).name

    def files(self, folder: Path) -> list[Path]:
        return largest_first([Path(self.path).expanduser()])

    def _bytes(self) -> int:
        return sum(path.stat().st_size for path in self.files(Path()))

    def _found(self, content: str) -> Path:
        if not (path := Path(self.path).expanduser()).exists():
            raise Unavailable(
                f"There is no file {path}. Put the {content} there, or correct `path`."
            )
        return path


class Table(_OwnFile):
    """A user's own file, read as `learning-capacity estimate` reads it."""

    source: str = "table"
    target: str
    groups: str | None = None
    drop: list[str] = field(default_factory=list)
    task: Literal["classification", "regression"] | None = None
    order: str | None = None
    weight: str | None = None

    def is_ordered(self) -> bool:
        return self.order is not None

    def extent(self) -> Extent:
        bytes_per_row = 100 if self.path.endswith((".csv", ".tsv")) else 20
        return Extent(max(self._bytes() // bytes_per_row, 1000), (30,), 2)

    def load(self, folder: Path, download: bool) -> Dataset:
        from ..tables.user_table import load_table

        path = self._found("table")
        table = load_table(
            path,
            self.target,
            groups=self.groups,
            drop=self.drop,
            task=self.task,
            order=self.order,
            weight=self.weight,
        )
        classify = table.task == "classification"
        data = as_dataset(
            table.features,
            table.y,
            classify,
            groups=table.groups,
            order=table.order,
            weights=table.weights,
        )
        data.notes[:0] = table.warnings
        return data


class Npz(_OwnFile):
    """A user's own arrays: `x` and `y`, and optionally `groups`, `order` and `sample_weight`."""

    source: str = "npz"
    task: Literal["classification", "regression"] | None = None

    def is_ordered(self) -> bool:
        with suppress(OSError, BadZipFile), ZipFile(Path(self.path).expanduser()) as file:
            return "order.npy" in map(str.lower, file.namelist())
        return False  # `load` says what is wrong with the file

    def extent(self) -> Extent:
        return Extent(max(self._bytes() // 1000, 1000), (250,), 2)

    def load(self, folder: Path, download: bool) -> Dataset:
        path = self._found("arrays")
        try:
            with np.load(path) as file:
                arrays = {name.lower(): file[name] for name in file.files}
            x, y = arrays["x"], arrays["y"]
        except Exception as error:  # a broken archive fails in many ways
            raise InputError(
                f"Cannot read arrays x and y from {path} ({error!r}). Save them, without objects, "
                "as numpy.savez(path, x=x, y=y)."
            ) from error
        classify = self.task == "classification" if self.task else looks_like_classes(as_targets(y))
        more: dict[str, Any] = {name: arrays.get(name) for name in ("groups", "order")}
        return as_dataset(x, y, classify, weights=arrays.get("sample_weight"), **more)


def as_targets(y: Any) -> np.ndarray:
    targets = _as_array(y)
    if targets.ndim == 2 and targets.shape[1] == 1:
        targets = targets[:, 0]
    if targets.ndim != 1:
        raise InputError(f"y must hold one target per row, and has shape {targets.shape}.")
    return targets


def _as_array(y: Any) -> np.ndarray:
    array = y.detach().cpu().numpy() if hasattr(y, "detach") else np.asarray(y)
    if not array.dtype.isnative:  # as FITS and netCDF files give them; pandas and torch refuse it
        array = array.astype(array.dtype.newbyteorder("="))
    is_text = isinstance(y, list | tuple) and array.dtype.kind == "U"
    return np.array(y, dtype=object) if is_text else array  # else a NaN would become "nan"


def looks_like_classes(targets: np.ndarray) -> bool:
    known = pd.Series(targets[~pd.isna(targets)]).infer_objects()
    if known.dtype.kind not in "fiu":
        return True
    return bool((known % 1 == 0).all()) and known.nunique() <= max(2, len(known) ** 0.5)


def as_dataset(
    x: Any,
    y: Any,
    classify: bool,
    *,
    groups: Any = None,
    weights: Any = None,
    order: Any = None,
    pairwise: bool = False,
    semi_supervised: bool = False,
) -> Dataset:
    x, targets = _as_features(x), as_targets(y)
    rows = x.shape[0] if hasattr(x, "shape") else len(x)
    if len(targets) != rows:
        raise InputError(f"X has {rows} rows but y has {len(targets)}. They must match.")
    if pairwise and getattr(x, "shape", None) != (rows, rows):
        raise InputError("The model takes a precomputed kernel or distances, so X must be square.")
    x = np.asarray(x) if pairwise and not sparse.issparse(x) else x
    data, known = Dataset(x, targets, 0, pairwise=pairwise), ~pd.isna(targets)
    if blank := rows - known.sum():
        data.notes.append(f"{blank} of {rows} rows have a blank target and are left out.")
    if semi_supervised and (unlabelled := pd.Series(targets).isin([-1]).to_numpy()).any():
        data.unlabelled, known = data.features(np.flatnonzero(unlabelled)), known & ~unlabelled
        data.notes.append(
            f"{unlabelled.sum():,} rows have the label -1 and count as unlabelled. They join every "
            "training set and are never scored, and n counts the labelled rows alone."
        )
    kept = np.flatnonzero(known)
    data.x, targets = data.features(kept) if len(kept) < rows else x, targets[kept]
    if len(pd.unique(targets)) < 2:
        raise InputError(
            "The target has fewer than two distinct values: there is nothing to learn."
        )
    if groups is not None:
        data.groups = codes(_per_row(groups, "groups", rows, kept))
    if weights is not None:
        data.weights = _as_weights(_per_row(weights, "sample_weight", rows, kept))
    if order is not None:
        data.order = _as_ranks(_per_row(order, "order", rows, kept))
    if classify:
        data.y, data.labels = _as_classes(targets)
        data.classes, targets = len(data.labels), data.labels[data.y]
    else:
        data.y = _numbers(targets)
        targets = targets if targets.dtype.kind in "fiu" else data.y
    data.given = targets.reshape(-1, *_as_array(y).shape[1:])
    if isinstance(y, pd.Series):
        data.given = pd.Series(data.given, y.index[kept], name=y.name)
    elif isinstance(y, pd.DataFrame):
        data.given = pd.DataFrame(data.given, y.index[kept], y.columns)
    return data


def _as_features(x: Any) -> Any:
    if sparse.issparse(x):
        return x.tocsr()
    if isinstance(x, pd.DataFrame | pd.Series) or is_arrow_frame(x):
        return x
    if isinstance(x, list | tuple):
        return _from_list(list(x))
    has_rows = hasattr(x, "__len__") and hasattr(x, "__getitem__")
    if has_rows and not (hasattr(x, "__array__") or isinstance(x, str | bytes | Mapping | range)):
        return x
    if not (array := _as_array(x)).shape:
        raise InputError(f"X must hold one row of features per target, not {reprlib.repr(x)}.")
    return array


def _per_row(values: Any, name: str, rows: int, kept: np.ndarray) -> np.ndarray:
    array = _as_array(values)
    if not array.shape:
        raise InputError(f"{name} must hold one value per row, such as a column, not {values!r}.")
    if array.shape[1:] not in [(), (1,)]:
        raise InputError(f"{name} must hold one value per row. Join its columns into one.")
    if len(array) != rows:
        raise InputError(f"X has {rows} rows but {name} has {len(array)}. They must match.")
    if blank := pd.isna(array := array.reshape(rows)[kept]).sum():
        raise InputError(f"{name} is blank in {blank} rows. Give each row a value.")
    return array


def _as_weights(values: np.ndarray) -> np.ndarray:
    weights = pd.to_numeric(values, errors="coerce").astype(float)
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError("sample_weight must hold finite numbers from 0 up, and not only 0.")
    return weights


def _as_ranks(values: np.ndarray) -> np.ndarray:
    times = pd.Series(values).infer_objects()
    if isinstance(times.iloc[0], str):  # 10/1/2024 would sort before 2/1/2024
        raise InputError("order holds text. Give numbers or dates, as pandas.to_datetime makes.")
    return pd.factorize(times, sort=True)[0]


def _as_classes(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes in order of appearance, which renaming the labels cannot change, and the labels."""
    y, labels = pd.factorize(targets)
    if len(labels) > max(20, len(y) // 2):
        raise InputError(
            f"The target has {len(labels)} classes in {len(y)} rows. If it is a quantity, use a "
            'regressor and task="regression".'
        )
    return y.astype(np.int64), pd.Series(labels).infer_objects().to_numpy()


def _from_list(items: list[Any]) -> Any:
    """Rows of numbers become an array; texts and dicts stay a list, for a Pipeline to read."""
    if items and isinstance(items[0], str | bytes | dict | Path):
        return items
    try:
        array = np.asarray(items)
    except ValueError:  # rows of unequal length
        return items
    return np.array(items, dtype=object) if array.dtype.kind == "U" else array


def _numbers(targets: np.ndarray) -> np.ndarray:
    try:
        numbers = targets.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Regression needs numeric targets ({error}). For labels, use a classifier."
        ) from error
    if not np.isfinite(numbers).all():
        raise InputError("The target holds infinite values. Remove those rows.")
    if not 1e-30 < np.ptp(numbers) < 1e60:
        raise InputError(f"The target spans {np.ptp(numbers):.1g}. Give it in other units.")
    return numbers
