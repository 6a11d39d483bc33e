"""Sources for a user's own data, in a file that the config names."""

from contextlib import suppress
from dataclasses import field
from pathlib import Path
from typing import Literal
from zipfile import BadZipFile, ZipFile

import numpy as np

from ..errors import InputError
from ..tasks import infer_task
from .arrays import as_dataset
from .dataset import Dataset
from .per_row import as_targets
from .source import Extent, Source, Unavailable, largest_first

_FEWEST_GUESSED_ROWS = 1000


class _UserFile(Source):
    """Data in one file. Until it is read, its extent is guessed from the file's size.

    `path` is taken as it stands, so the data `folder` and `download` of a `Source` are not used.
    """

    GUESSED = True

    path: str
    independent: bool = False
    weight_scores_only: bool = False

    def default_label(self) -> str:
        return Path(self.path).name

    def files(self, folder: Path) -> list[Path]:
        """Return the one file, or none if it is missing."""
        return largest_first([self._full_path()])

    def _full_path(self) -> Path:
        return Path(self.path).expanduser()

    def _guess_extent(self, bytes_per_row: int, features: int) -> Extent:
        """Return a rough extent, from which the jobs are laid out before the file is read."""
        path = self._full_path()
        file_bytes = path.stat().st_size if path.is_file() else 0
        rows = max(file_bytes // bytes_per_row, _FEWEST_GUESSED_ROWS)
        return Extent(rows, shape=(features,), classes=2)

    def _existing_path(self, content: str) -> Path:
        """Return the path, or raise `Unavailable`, whose message calls the data `content`."""
        path = self._full_path()
        if not path.exists():
            raise Unavailable(
                f"There is no file {path}. Put the {content} there, or correct `path`."
            )
        return path


class Table(_UserFile):
    """A table, read as `learning-capacity estimate` reads it. The fields are its options."""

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
        is_text = self.path.endswith((".csv", ".tsv"))
        return self._guess_extent(bytes_per_row=100 if is_text else 20, features=30)

    def load(self, folder: Path, download: bool) -> Dataset:
        # The readers need libraries that a training job does not have.
        from ..tables.user_table import load_table
        from .table_dataset import dataset_of

        path = self._existing_path("table")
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
        data = dataset_of(table, self.weight_scores_only)
        data.notes = table.warnings + data.notes
        return data


class Npz(_UserFile):
    """An archive of arrays: `x` and `y`, and optionally `groups`, `order` and `sample_weight`."""

    source: str = "npz"
    task: Literal["classification", "regression"] | None = None

    def is_ordered(self) -> bool:
        with suppress(OSError, BadZipFile), ZipFile(self._full_path()) as archive:
            return "order.npy" in map(str.lower, archive.namelist())
        return False  # `load` says what is wrong with the file

    def extent(self) -> Extent:
        return self._guess_extent(bytes_per_row=1000, features=250)

    def load(self, folder: Path, download: bool) -> Dataset:
        path = self._existing_path("arrays")
        try:
            with np.load(path) as archive:
                arrays = {name.lower(): archive[name] for name in archive.files}
            x = arrays["x"]
            y = arrays["y"]
        except Exception as error:  # a broken archive fails in many ways
            raise InputError(
                f"Cannot read arrays x and y from {path} ({error!r}). Save them, without objects, "
                "as numpy.savez(path, x=x, y=y)."
            ) from error
        return as_dataset(
            x,
            y,
            self.task or infer_task(as_targets(y)),
            groups=arrays.get("groups"),
            order=arrays.get("order"),
            weights=arrays.get("sample_weight"),
            independent=self.independent,
            weight_scores_only=self.weight_scores_only,
        )
