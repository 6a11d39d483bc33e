"""Reads a file as a grid of text. The format is told from the bytes, never from the name."""

import gzip
import io
import zlib
from collections.abc import Collection
from pathlib import Path

from ..errors import InputError, suggest
from .cell_text import name_key
from .delimited import read_delimited
from .grid import Grid
from .limits import check_bytes
from .parquet import is_parquet, read_parquet
from .workbook import is_workbook, read_workbook

_GZIP_SIGNATURE = b"\x1f\x8b"
_CHUNK_BYTES = 2**24


def read_grid(
    path: Path,
    expected: Collection[str] = (),
    max_rows: int | None = None,
    encoding: str | None = None,
) -> Grid:
    """Read CSV, TSV or JSON Lines (also gzipped), Parquet, or a workbook.

    `expected` are names that columns are likely to have. They help to find the sheet, the
    separator and the header.
    """
    expected_keys = {name_key(name) for name in expected}
    try:
        content = _read_bytes(path)
        if content.startswith(_GZIP_SIGNATURE):
            content = _gunzip(content)
        if is_parquet(content):
            return read_parquet(content, max_rows)
        if is_workbook(content):
            return read_workbook(content, expected_keys, max_rows)
        return read_delimited(content, expected_keys, max_rows, encoding)
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from None


def _read_bytes(path: Path) -> bytes:
    if path.is_dir():
        raise InputError("It is a folder. Give the path of one file.")
    if not path.exists():
        nearby = [entry.name for entry in path.parent.glob("*.*")]
        hint = suggest(path.name, nearby) if nearby else "Check the path."
        raise InputError(f"There is no such file. {hint}")
    try:
        check_bytes(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the file's permissions.") from None


def _gunzip(content: bytes) -> bytes:
    """Unpack in chunks, so as to stop as soon as the limit on bytes is passed."""
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(content)) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                unpacked.write(chunk)
                check_bytes(unpacked.tell())
    except (OSError, EOFError, zlib.error):
        raise InputError("The gzip file is damaged or cut short. Copy it again.") from None
    return unpacked.getvalue()
