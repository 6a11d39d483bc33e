"""Reads the sheet that holds the table from an Excel or OpenDocument workbook."""

import io
import zipfile
from collections.abc import Collection, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from ..errors import InputError
from .cell_text import name_key, quoted
from .grid import Grid, Row, build_grid, filled_rows
from .header import HEADER_SEARCH_ROWS
from .limits import check_bytes
from .row_numbers import first_row

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_ZIP_SIGNATURE = b"PK\x03\x04"  # xlsx, xlsb and ods
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"  # also any workbook that has a password


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP_SIGNATURE, _XLS_SIGNATURE))


def read_workbook(content: bytes, expected: Collection[str], max_rows: int | None) -> Grid:
    """Read the sheet that has an expected column. `expected` holds their `name_key`s."""
    from python_calamine import CalamineWorkbook

    try:
        if content.startswith(_ZIP_SIGNATURE):
            members = zipfile.ZipFile(io.BytesIO(content)).infolist()
            check_bytes(sum(member.file_size for member in members))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet, *other_sheets = _candidate_sheets(workbook, expected)
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in the Rust library is no Exception
        raise InputError(
            f"It is not a workbook that can be read ({error}). If it is a zip archive, unpack it. "
            "If it has a password, remove that. Otherwise save it as CSV."
        ) from None

    grid = build_grid(
        _sheet_rows(sheet),
        expected=expected,
        separator=None,
        line_count=sheet.total_height + 1,
        max_rows=max_rows,
    )
    _refuse_early_dates(grid)
    grid.notes.insert(0, f"Workbook, sheet {sheet.name!r}.")
    if other_sheets:
        other_names = quoted([other.name for other in other_sheets])
        grid.notes.append(
            f"Only the sheet {sheet.name!r} was read, though {other_names} may hold such a "
            "table too. To use another sheet, save it as a file of its own."
        )
    return grid


def _refuse_early_dates(grid: Grid) -> None:
    """Refuse dates before 1900. They are stored below 1, and the library takes them for times."""
    for name, cells in grid.cells.items():
        is_time = cells.str.fullmatch(r"[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?")
        if not is_time.any():
            continue
        has_dates = cells.str.match("[0-9]{4}-[0-9]{2}-[0-9]{2}").any()
        if has_dates or cells[is_time].eq("00:00:00").all():
            raise InputError(
                f"{name!r} has a date before 1900 on {first_row(cells.index[is_time])}, which a "
                "workbook cannot hold. Store that column as text, or save the table as CSV."
            )


def _candidate_sheets(
    workbook: "CalamineWorkbook", expected: Collection[str]
) -> list["CalamineSheet"]:
    """Return the sheets with an expected column, visible and long ones first; or the longest."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = []
    matching = []
    lengths = {}
    is_hidden = {}
    for metadata in workbook.sheets_metadata:
        if metadata.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
        first_rows = list(islice(filled_rows(_sheet_rows(sheet)), HEADER_SEARCH_ROWS))
        sheets.append(sheet)
        lengths[sheet.name] = len(first_rows)
        is_hidden[sheet.name] = metadata.visible != SheetVisibleEnum.Visible
        if any(name_key(cell) in expected for _, cells in first_rows for cell in cells):
            matching.append(sheet)
    if not matching:
        return [max(sheets, key=lambda sheet: lengths[sheet.name])]
    return sorted(matching, key=lambda sheet: (is_hidden[sheet.name], -lengths[sheet.name]))


def _sheet_rows(sheet: "CalamineSheet") -> Iterator[Row]:
    """Yield each row's number and its cells as text, from column A on."""
    if sheet.start is None:
        return
    _, first_column = sheet.start
    margin = [""] * first_column
    text_bytes = 0
    for line, values in enumerate(sheet.iter_rows(), start=1):
        cells = [_cell_text(value) for value in values]
        text_bytes += sum(map(len, cells))  # the file stores a repeated text only once
        check_bytes(text_bytes)
        yield line, margin + cells


def _cell_text(value: object) -> str:
    if isinstance(value, float):  # a workbook stores whole numbers as floats too
        return str(value).removesuffix(".0")
    return str(value)
