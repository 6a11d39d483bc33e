"""Reads a Parquet file, after checking how large it is once unpacked."""

import io

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..errors import InputError
from .frames import grid_from_arrow
from .grid import Grid
from .limits import check_bytes, check_cells, check_shape


def is_parquet(content: bytes) -> bool:
    # The zero byte tells it from a CSV file whose first column is named PAR1.
    return content.startswith(b"PAR1") and b"\x00" in content[:1000]


def read_parquet(content: bytes, max_rows: int | None) -> Grid:
    """Read a Parquet file as a grid of text."""
    try:
        metadata = pq.read_metadata(io.BytesIO(content))
        _check_stated_size(metadata, max_rows)
        # As dictionaries, repeated texts take no room before their size has been checked.
        all_columns = range(metadata.num_columns)
        table = pq.ParquetFile(io.BytesIO(content), read_dictionary=all_columns).read()
        table.validate(full=True)
        check_bytes(sum(map(_expanded_text_bytes, table.columns)))
        table = _with_order_restored(table, pq.read_schema(io.BytesIO(content)))
    except (pa.ArrowException, OSError, UnicodeError):
        raise InputError("The Parquet file is damaged or cut short. Copy it again.") from None
    grid = grid_from_arrow(table)
    grid.notes.insert(0, "Parquet.")
    return grid


def _check_stated_size(metadata: pq.FileMetaData, max_rows: int | None) -> None:
    check_shape(metadata.num_rows, metadata.num_columns, max_rows)
    row_groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    check_bytes(sum(group.total_byte_size for group in row_groups))
    chunks = [group.column(i) for group in row_groups for i in range(group.num_columns)]
    check_cells(sum(chunk.num_values for chunk in chunks))  # each item of a list counts


def _expanded_text_bytes(column: pa.ChunkedArray) -> int:
    """Return the size that a dictionary column has once each row holds its own text."""
    if not pa.types.is_dictionary(column.type):
        return 0
    total = 0
    for chunk in column.chunks:
        lengths = pc.binary_length(chunk.dictionary).take(chunk.indices)
        total += pc.sum(lengths).as_py() or 0
    return total


def _with_order_restored(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Mark the ordered Categoricals again. Reading all columns as dictionaries loses the mark."""
    ordered = {field.name for field in schema if getattr(field.type, "ordered", False)}
    columns = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        dtype = column.type
        if name in ordered and pa.types.is_dictionary(dtype):
            column = column.cast(pa.dictionary(dtype.index_type, dtype.value_type, ordered=True))
        columns.append(column)
    return pa.Table.from_arrays(columns, table.column_names)
