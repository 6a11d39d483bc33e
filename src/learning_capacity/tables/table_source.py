"""Where a table comes from: a file, a folder of classes, or a data frame."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError
from .folders import read_folder
from .frames import read_frame
from .grid import Grid
from .table_file import read_grid

_MANY_BYTES = 5_000_000  # they take a second or so


class TableSource:
    """A path or a data frame. `name` is what messages call it.

    `folder` is where the relative paths of its images start.
    """

    def __init__(self, table: Any, frame_name: str) -> None:
        self.is_folder = False
        self.name = frame_name
        self.folder = Path()
        self.table = table
        if isinstance(table, str | PathLike):
            self.table = Path(table).expanduser()
            self.is_folder = self.table.is_dir()
            self.name = self.table.absolute().name
            self.folder = self.table if self.is_folder else self.table.parent

    @property
    def title(self) -> str:
        """The name, as the start of a sentence."""
        return self.name if isinstance(self.table, Path) else self.name.capitalize()

    def read(
        self, target: str, encoding: str | None, trusts_folders: bool, status: Callable[[str], None]
    ) -> Grid:
        """Return the cells as text. The target's name helps to find a file's header.

        If the user `trusts_folders`, every subfolder is a class, whatever its name.
        """
        if self.is_folder:
            return read_folder(self.table, trusts_folders)
        if isinstance(self.table, Path):
            if self.table.is_file() and self.table.stat().st_size >= _MANY_BYTES:
                status(f"Reading {self.name}.")
            return read_grid(self.table, [target], encoding=encoding)
        try:
            return read_frame(self.table)
        except InputError as error:
            raise InputError(f"Cannot read {self.name}. {error}") from None
