"""The limits on a table's size. The readers check them before they store any cells."""

from ..errors import InputError

MAX_BYTES = 2**30
MAX_COLUMNS = 10_000
MAX_CELLS = 200_000_000


def check_bytes(size: int) -> None:
    """Refuse a file whose content, once unpacked, has too many bytes."""
    if size > MAX_BYTES:
        raise InputError(
            f"It holds over {MAX_BYTES / 2**20:,.0f} MiB, the limit. Use a sample of the rows."
        )


def check_shape(rows: int, columns: int, max_rows: int | None = None) -> None:
    """Refuse a table with too many rows, columns or cells."""
    if max_rows is not None and rows > max_rows:
        raise InputError(f"It has over {max_rows:,} rows, the limit. Keep fewer.")
    if columns > MAX_COLUMNS:
        raise InputError(f"It has {columns:,} columns; the limit is {MAX_COLUMNS:,}. Keep fewer.")
    check_cells(rows * columns)


def check_cells(count: int) -> None:
    """Refuse a table with too many cells."""
    if count > MAX_CELLS:
        raise InputError(f"It has over {MAX_CELLS:,} cells, the limit. Use a sample of the rows.")
