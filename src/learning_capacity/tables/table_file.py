"""A file as a grid of text. The format is told from the bytes, never from the name."""

import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError, suggest
from .cell_text import clean, clean_column, name_key, quoted
from .delimited import SEPARATORS, Row, decode, find_separator, split_rows
from .grid import HEADER_SEARCH_ROWS, Grid, build_grid, check_size, filled_rows, name_columns

MAX_BYTES = 2**30


def read_grid(path: Path, expected: Collection[str] = ()) -> Grid:
    """Read CSV, TSV (also gzipped), Parquet or xlsx. `expected` names help to find the header."""
    keys = {name_key(name) for name in expected}
    try:
        data = _read_bytes(path)
        if data.startswith(b"PAR1") and b"\x00" in data[:1000]:
            return _read_parquet(data)
        if data.startswith(b"PK\x03\x04"):
            return _read_workbook(data, keys)
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError("It is an old or password-protected workbook. Save it as xlsx or CSV.")
        return _read_delimited(data, keys)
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
        _check_bytes(path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the file's permissions.") from None
    if data.startswith(b"\x1f\x8b"):
        unpacked = io.BytesIO()
        try:
            with gzip.open(io.BytesIO(data)) as stream:
                while chunk := stream.read(2**24):
                    unpacked.write(chunk)
                    _check_bytes(unpacked.tell())
        except (OSError, EOFError, zlib.error):
            raise InputError("The gzip file is damaged or cut short. Copy it again.") from None
        return unpacked.getvalue()
    return data


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"It holds over {MAX_BYTES / 2**20:,.0f} MiB, the limit. Use a sample of the rows."
        )


def _read_delimited(data: bytes, keys: Collection[str]) -> Grid:
    text, encoding = decode(data)
    separator = find_separator(text)
    grid = build_grid(split_rows(text, separator), keys, separator)
    grid.notes.insert(0, f"{encoding} text, separated by {SEPARATORS[separator]}.")
    # Western languages seldom put three accents in a row; other code pages do, and so does UTF-8.
    if encoding == "Windows-1252" and re.search(rb"[\x80-\xff]{3}|\xc3[\x80-\xbf]", data):
        grid.warnings.append(
            "The file is not UTF-8 and was read as Windows-1252, which does not seem to be its "
            "encoding: names and labels may be garbled. Save it as UTF-8."
        )
    return grid


def _read_parquet(data: bytes) -> Grid:
    try:
        file = pq.ParquetFile(io.BytesIO(data))
        check_size(file.metadata.num_rows, len(file.schema_arrow))
        table = file.read()
    except (pa.ArrowException, OSError):
        raise InputError("The Parquet file is damaged or cut short. Copy it again.") from None
    if not table.num_rows:
        raise InputError("It has no rows of data. Export the table again.")
    grid = Grid(pd.DataFrame(), notes=["Parquet."])
    names: list[str] = []
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        # Arrow prints numbers exactly, so going through text costs nothing and leaves one reader.
        try:
            text = column.cast(pa.large_string())
        except pa.ArrowException:
            grid.warnings.append(
                f"{name!r} was left out: it holds {column.type}, not plain values."
            )
            continue
        columns[len(names)] = clean_column(pd.Series(pd.arrays.ArrowStringArray(text)))
        names.append(clean(name))
    grid.cells = pd.DataFrame(columns)
    grid.cells.index += 1
    name_columns(grid, names)
    return grid


def _read_workbook(data: bytes, keys: Collection[str]) -> Grid:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_bytes(sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and other decoration
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if _mentions(sheet, keys)]
            sheets = sheets or sorted(book.worksheets, key=lambda sheet: -len(_head(sheet)))[:1]
            sheets.sort(key=lambda sheet: (sheet.sheet_state != "visible", -len(_head(sheet))))
            grid = build_grid(_sheet_rows(sheets[0], _head(sheets[0])), keys, None)
    except InputError:
        raise
    except Exception:  # openpyxl raises whatever its zip and XML readers do
        raise InputError(
            "It is a zip archive, but not a sound xlsx workbook. Unpack it, or save it as CSV."
        ) from None
    grid.notes.insert(0, f"Workbook, sheet {sheets[0].title!r}.")
    if others := [sheet.title for sheet in sheets[1:]]:
        grid.warnings.append(
            f"Only the sheet {sheets[0].title!r} was read, though {quoted(others)} may hold such a "
            "table too. To use another sheet, save it as a file of its own."
        )
    return grid


def _head(sheet: Any) -> list[Row]:
    return list(islice(filled_rows(_sheet_rows(sheet, [])), HEADER_SEARCH_ROWS))


def _mentions(sheet: Any, keys: Collection[str]) -> bool:
    return any(name_key(cell) in keys for _, cells in _head(sheet) for cell in cells)


def _sheet_rows(sheet: Any, head: list[Row]) -> Iterator[Row]:
    """Rows padded to the widest of `head`: a workbook does not store trailing empty cells."""
    width = max((len(cells) for _, cells in head), default=0)
    sheet.reset_dimensions()  # some writers state a wrong extent, which would cut rows off
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = ["" if value is None else str(value) for value in values]
        yield line, cells + [""] * (width - len(cells))
