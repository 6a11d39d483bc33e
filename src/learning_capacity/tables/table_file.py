"""A file as a grid of text. The format is told from the bytes, never from the name."""

import codecs
import csv
import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import clevercsv
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..errors import InputError, suggest
from .cell_text import name_key, quoted
from .frames import grid_from_arrow
from .grid import HEADER_SEARCH_ROWS, Grid, Row, build_grid, check_size, filled_rows

MAX_BYTES = 2**30

_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
# What spreadsheets save today. Given all that it knows, chardet often takes a Western table for a
# DOS, Mac, Baltic or Thai code page, and for Windows-1250, in which £12 is no longer an amount.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030", "big5"),
)


def read_grid(
    path: Path,
    expected: Collection[str] = (),
    max_rows: int | None = None,
    encoding: str | None = None,
) -> Grid:
    """Read CSV, TSV (also gzipped), Parquet or xlsx. `expected` names help to find the header."""
    keys = {name_key(name) for name in expected}
    try:
        data = _read_bytes(path)
        if data.startswith(b"PAR1") and b"\x00" in data[:1000]:
            return _read_parquet(data, max_rows)
        if data.startswith(b"PK\x03\x04"):
            return _read_workbook(data, keys, max_rows)
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError("It is an old or password-protected workbook. Save it as xlsx or CSV.")
        return _read_delimited(data, keys, max_rows, encoding)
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


def _read_delimited(
    data: bytes, keys: Collection[str], max_rows: int | None, encoding: str | None
) -> Grid:
    if len(data) <= 4:  # no more than a byte-order mark
        raise InputError("It is empty. Export the table again.")
    text, encoding_name = decode(data, encoding)
    if len(re.findall(r"[\x01-\x08\x0e-\x19]", text[:2000])) > 0.02 * len(text[:2000]):
        raise InputError("It is not a table. Give a CSV, TSV, Parquet or xlsx file.")
    if re.match(r'\s*(\[\s*[\[{]|\{\s*"|<\?xml|<!doctype|<html)', text[:200], re.IGNORECASE):
        raise InputError("It holds JSON, XML or HTML. Save the table as CSV, Parquet or xlsx.")
    separator = _find_separator(text, keys)
    check_size(text.count(separator), 1)  # before one endless line is split
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")  # StringIO takes 4 bytes a letter
    height = text.count("\n") or text.count("\r")
    grid = build_grid(_split_rows(lines, separator), keys, separator, height, max_rows)
    hint = "" if encoding or encoding_name.startswith("UTF") else " (detected; --encoding sets it)"
    grid.notes.insert(0, f"{encoding_name} text{hint}, separated by {_SEPARATORS[separator]}.")
    return grid


def _find_separator(text: str, keys: Collection[str]) -> str:
    """CleverCSV's choice among the marks that set off an expected name, or else the common ones."""
    lines = re.findall(r"[^\r\n]+", text[:200_000].replace("\x00", ""))
    lines = [line for line in lines if line.strip() and not line.startswith("# ")][:200]
    sample = "\n".join(lines)
    unquoted = re.sub(r'"[^"\n]*"', "", sample)
    common = [mark for mark in "\t;|," if unquoted.count(mark) >= 0.3 * len(lines)]
    naming = []
    for mark in "\t;|,":
        split = (line.split(mark) for line in lines if mark in line)
        headers = sum(any(name_key(cell) in keys for cell in cells) for cells in split)
        if 0 < headers <= max(1, len(lines) / 8):  # more are data that hold the same word
            naming.append(mark)
    offered = [mark for mark in naming if mark in common] or naming or common or [" "]
    dialect = clevercsv.Sniffer().sniff(sample[:20_000], offered) if offered[1:] else None
    return (dialect and dialect.delimiter) or offered[0]


def _split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows, refusing a stray quote that would swallow the lines after it."""
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line, width = 1, 0
    for cells in reader:
        for cell in cells if reader.line_num > line else ():
            swallowed = cell.split("\n")[1:-1]
            like_rows = all(part.count(separator) >= width - 1 for part in swallowed if part)
            if any(swallowed) and like_rows and (len(swallowed) > 2 or len(cells) < width):
                raise InputError(
                    f"A quote opens on line {line} and swallows the rows after it. "
                    'Close it, or write a quote inside a cell as "".'
                )
        yield line, cells
        line, width = reader.line_num + 1, max(width, len(cells))


def _read_parquet(data: bytes, max_rows: int | None) -> Grid:
    try:
        about = pq.read_metadata(io.BytesIO(data))
        check_size(about.num_rows, about.num_columns, max_rows)
        groups = [about.row_group(k) for k in range(about.num_row_groups)]
        _check_bytes(sum(group.total_byte_size for group in groups))
        # Each item of a list is a cell, and a repeated text is stored once until it is spelt out.
        parts = (group.column(k) for group in groups for k in range(group.num_columns))
        check_size(sum(part.num_values for part in parts), 1)
        table = pq.ParquetFile(io.BytesIO(data), read_dictionary=range(about.num_columns)).read()
        table.validate(full=True)
        names = table.column_names
        schema = pq.read_schema(io.BytesIO(data))
        ordered = {field.name for field in schema if getattr(field.type, "ordered", False)}
        _check_bytes(sum(_text_bytes(chunk) for column in table.columns for chunk in column.chunks))
    except (pa.ArrowException, OSError, UnicodeError):
        raise InputError("The Parquet file is damaged or cut short. Copy it again.") from None
    # Reading made every text column a dictionary, and forgot which ones were ordered.
    columns = [
        column.cast(pa.dictionary(column.type.index_type, column.type.value_type, name in ordered))
        if pa.types.is_dictionary(column.type)
        else column
        for name, column in zip(names, table.columns, strict=True)
    ]
    grid = grid_from_arrow(pa.Table.from_arrays(columns, names))
    grid.notes.insert(0, "Parquet.")
    return grid


def _text_bytes(chunk: pa.Array) -> int:
    if not pa.types.is_dictionary(chunk.type):
        return 0
    return pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0


def _read_workbook(data: bytes, keys: Collection[str], max_rows: int | None) -> Grid:
    import openpyxl

    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        _check_bytes(sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and other decoration
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            heads = {
                sheet: list(islice(filled_rows(_sheet_rows(sheet, 0)), HEADER_SEARCH_ROWS))
                for sheet in book.worksheets
            }
            sheets = [
                sheet
                for sheet, head in heads.items()
                if any(name_key(cell) in keys for _, cells in head for cell in cells)
            ] or [max(heads, key=lambda sheet: len(heads[sheet]))]
            sheets.sort(key=lambda sheet: (sheet.sheet_state != "visible", -len(heads[sheet])))
            width = max((len(cells) for _, cells in heads[sheets[0]]), default=0)
            with archive.open(sheets[0]._worksheet_path) as xml:  # its stated extent may be wrong
                height = sum(part.count(b"row>") for part in iter(lambda: xml.read(2**24), b""))
            grid = build_grid(_sheet_rows(sheets[0], width), keys, None, height, max_rows)
    except InputError:
        raise
    except Exception:  # openpyxl raises whatever its zip and XML readers do
        raise InputError(
            "It is a zip archive, but not a sound xlsx workbook. Unpack it, or save it as CSV."
        ) from None
    grid.notes.insert(0, f"Workbook, sheet {sheets[0].title!r}.")
    if others := [sheet.title for sheet in sheets[1:]]:
        grid.notes.append(
            f"Only the sheet {sheets[0].title!r} was read, though {quoted(others)} may hold such a "
            "table too. To use another sheet, save it as a file of its own."
        )
    return grid


def _sheet_rows(sheet: Any, width: int) -> Iterator[Row]:
    """Rows padded to `width`: a workbook does not store trailing empty cells."""
    sheet.reset_dimensions()  # some writers state a wrong extent, which would cut rows off
    size = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = ["" if value is None else str(value) for value in values]
        _check_bytes(size := size + sum(map(len, cells)))  # a repeated text is stored only once
        yield line, cells + [""] * (width - len(cells))


def decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and the name of its encoding, which is detected unless it is given."""
    if encoding is None:
        found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)
        encoding = found["encoding"] or "utf-8"
    try:
        text = data.decode(encoding)
    except LookupError:
        raise InputError(
            f"There is no text encoding {encoding!r}. Give --encoding a name such as utf-8, "
            "cp1252 or gbk."
        ) from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"Line {line} is not {encoding} text. If this is a CSV file, name its encoding with "
            "--encoding, or save it as UTF-8."
        ) from None
    name = codecs.lookup(encoding).name.upper().replace("CP125", "Windows-125")
    return text.removeprefix("\ufeff"), "UTF-8" if name in ("ASCII", "UTF-8-SIG") else name
