"""The interface of a dataset's source, and helpers to find its files or download them."""

import os
import re
import socket
import urllib.request
import warnings
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from typing import ClassVar, NamedTuple, NoReturn
from urllib.error import URLError

from ..settings import Settings
from .dataset import Dataset

TIMEOUT_SECONDS = 30
_LONGEST_CAUSE = 200
# A transfer that was cut shows as any of these, depending on where it is noticed.
_DOWNLOAD_ERRORS = (OSError, HTTPException, EOFError, zlib.error, ValueError, RuntimeError)


class Unavailable(Exception):
    """A dataset cannot be found or downloaded. The message says which file to put where."""


class Extent(NamedTuple):
    """The size of a whole dataset."""

    rows: int
    shape: tuple[int, ...]  # of one row
    classes: int  # 0 for regression

    @property
    def outputs(self) -> int:
        """The number of values that a model predicts for each row."""
        return max(self.classes, 1)


class Source(Settings, ABC):
    """Where a dataset comes from. The fields are the keys of a config's entry under `datasets`."""

    GUESSED: ClassVar[bool] = False  # whether the extent is only a guess
    STAND_IN: ClassVar[bool] = False  # whether results on it say nothing about the paper

    source: str
    label: str | None = None

    def is_ordered(self) -> bool:
        """Whether its rows are in time order. This is asked before the data is loaded."""
        return False

    @abstractmethod
    def load(self, folder: Path, download: bool) -> Dataset:
        """Read the data from the data `folder`, or `download` it, or else raise `Unavailable`."""

    @abstractmethod
    def extent(self) -> Extent:
        """Return the size of the whole dataset, without reading it."""

    @abstractmethod
    def default_label(self) -> str:
        """Return its name in figures, where the config gives no `label`."""

    def files(self, folder: Path) -> list[Path]:
        """Return its files in the data `folder`, the most complete first."""
        return []

    @property
    def title(self) -> str:
        return self.label or self.default_label()

    def whole_rows(self, rows: int) -> int:
        """Return the number of rows in the whole dataset, of which `rows` were loaded."""
        return rows if self.GUESSED else self.extent().rows


def data_folder(configured: str | None) -> Path:
    """Return the config's `data_dir`, or LEARNING_CAPACITY_DATA, or ./data. It is only read."""
    return Path(configured or os.environ.get("LEARNING_CAPACITY_DATA") or "data").expanduser()


def largest_first(paths: Iterable[Path]) -> list[Path]:
    """Return those of the paths that are files, from the largest to the smallest."""
    return sorted(filter(Path.is_file, paths), key=lambda path: (-path.stat().st_size, path))


def rows_in_name(path: Path) -> int | None:
    """Return the row count that a name such as higgs_35298.csv or cifar10_first100.npz states."""
    match = re.search(r"_(?:first)?(\d+)\.(?:csv|npz)", path.name)
    return int(match[1]) if match else None


class _RefuseAll(urllib.request.BaseHandler):
    """Makes every request of urllib fail."""

    def default_open(self, request: urllib.request.Request) -> NoReturn:
        raise URLError("downloads are off")


@contextmanager
def fetching(allowed: bool, remedy: str) -> Iterator[None]:
    """Run a library's download with a time-out, and turn any failure into `Unavailable`.

    If downloads are not `allowed`, the library can still read what it has cached. `remedy` tells
    the user how to get the data by hand.
    """
    previous_timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(TIMEOUT_SECONDS)
    if not allowed:
        urllib.request.install_opener(urllib.request.build_opener(_RefuseAll))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # one per retry
            yield
    except _DOWNLOAD_ERRORS as error:
        cause = " ".join(str(error).split())[:_LONGEST_CAUSE]
        reason = f"The download failed ({cause})" if allowed else "Downloads are off"
        raise Unavailable(f"{reason}. {remedy}") from error
    finally:
        socket.setdefaulttimeout(previous_timeout)
        if not allowed:
            urllib.request.install_opener(None)
