"""A user's own data in a file that the config names."""

from contextlib import suppress
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from zipfile import BadZipFile, ZipFile

import numpy as np

from ..errors import InputError
from .arrays import as_dataset, as_targets, looks_like_classes
from .dataset import Dataset
from .source import Extent, Source, Unavailable, largest_first

if TYPE_CHECKING:
    from ..tables.user_table import UserTable


class _OwnFile(Source):
    """Data in one file of the user's. Until it is read, its extent is guessed from its size."""

    GUESSED = True

    path: str
    independent: bool = False
    weight_scores_only: bool = False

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
    keep: list[str] = field(default_factory=list)
    blank: list[str] = field(default_factory=list)
    encoding: str | None = None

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
            keep=self.keep,
            blank=self.blank,
            encoding=self.encoding,
            independent=self.independent,
        )
        if table.drifts_with:  # the jobs were laid out before the table was read
            raise InputError(
                f"In {path}, the target drifts with {table.drifts_with!r}, so shuffled rows would "
                "train a model on their future. Add that column to the data set as `order`, or "
                "add `independent: true`."
            )
        data = dataset_of(table, self.independent, self.weight_scores_only)
        data.notes[:0] = table.warnings
        return data


def dataset_of(
    table: "UserTable", independent: bool, weight_scores_only: bool, semi_supervised: bool = False
) -> Dataset:
    data = as_dataset(
        table.features,
        table.y,
        table.task == "classification",
        groups=table.groups,
        order=table.order,
        weights=table.weights,
        weight_scores_only=weight_scores_only,
        independent=independent,
        semi_supervised=semi_supervised,
        test_rows=table.test_rows,
    )
    data.groups_were_found |= table.groups_were_found
    data.splitting[:0] = table.guards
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
        more |= {"independent": self.independent, "weight_scores_only": self.weight_scores_only}
        return as_dataset(x, y, classify, weights=arrays.get("sample_weight"), **more)
