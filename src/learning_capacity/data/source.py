"""What every source of a data set offers, where its files are, and the terms of a download."""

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
# A transfer that was cut shows as any of these, by where it is noticed.
_FAILURES = (OSError, HTTPException, EOFError, zlib.error, ValueError, RuntimeError)


class Unavailable(Exception):
    """A data set that cannot be had. The message says which file to put where."""


class Extent(NamedTuple):
    """The size of a whole data set."""

    rows: int
    shape: tuple[int, ...]
    classes: int


class Source(Settings, ABC):
    """The fields are the keys of an entry under `datasets`."""

    GUESSED: ClassVar[bool] = False  # whether the extent is only a guess
    STAND_IN: ClassVar[bool] = False  # whether results on it say nothing about the paper

    source: str
    label: str | None = None

    def is_ordered(self) -> bool:
        """Whether its rows are in time order. This is asked before the data is loaded."""
        return False

    @abstractmethod
    def load(self, folder: Path, download: bool) -> Dataset:
        """Raises `Unavailable` if the data cannot be had."""

    @abstractmethod
    def extent(self) -> Extent:
        """Known before anything is read."""

    @abstractmethod
    def default_label(self) -> str: ...

    def files(self, folder: Path) -> list[Path]:
        """The files at hand, the most complete first."""
        return []

    @property
    def title(self) -> str:
        return self.label or self.default_label()

    def whole_rows(self, rows: int) -> int:
        """The size of the data set that `rows` loaded rows are from."""
        return rows if self.GUESSED else self.extent().rows


def data_folder(configured: str | None) -> Path:
    """`data_dir`, or else LEARNING_CAPACITY_DATA, or else ./data. It is only ever read."""
    return Path(configured or os.environ.get("LEARNING_CAPACITY_DATA") or "data").expanduser()


def largest_first(paths: Iterable[Path]) -> list[Path]:
    return sorted(filter(Path.is_file, paths), key=lambda path: (-path.stat().st_size, path))


def rows_in_name(path: Path) -> int | None:
    """The row count that a name such as higgs_35298.csv or cifar10_first10000.npz promises."""
    promised = re.search(r"_(?:first)?(\d+)\.(?:csv|npz)", path.name)
    return int(promised[1]) if promised else None


class _Refuse(urllib.request.BaseHandler):
    def default_open(self, request: urllib.request.Request) -> NoReturn:
        raise URLError("downloads are off")


@contextmanager
def fetching(allowed: bool, remedy: str) -> Iterator[None]:
    """A silent server is given up on, and any failure becomes `Unavailable`.

    Where downloads are not allowed, the library can still read what it has cached.
    """
    before = socket.getdefaulttimeout()
    socket.setdefaulttimeout(TIMEOUT_SECONDS)
    if not allowed:
        urllib.request.install_opener(urllib.request.build_opener(_Refuse))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # one per retry
            yield
    except _FAILURES as error:
        cause = " ".join(str(error).split())[:200]
        reason = f"The download failed ({cause})" if allowed else "Downloads are off"
        raise Unavailable(f"{reason}. {remedy}") from error
    finally:
        socket.setdefaulttimeout(before)
        if not allowed:
            urllib.request.install_opener(None)
