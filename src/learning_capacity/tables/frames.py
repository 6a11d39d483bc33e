"""Tables whose columns have types (pandas, polars, Arrow, Parquet) as grids of text.

Arrow prints numbers exactly. So going through text loses nothing, and a data frame is read by the
same code as the file that it came from.
"""

from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from .cell_text import clean, column_name
from .grid import Grid, drop_repeated_headers, drop_totals, name_columns
from .label_sets import LABEL_SEPARATOR
from .limits import check_shape
from .row_numbers import numbered_rows


def read_frame(frame: Any) -> Grid:
    """Read a pandas or polars data frame, or an Arrow table, without changing it."""
    if isinstance(frame, pd.DataFrame):
        check_shape(*frame.shape)
        index_columns = _index_columns(frame)
        grid = grid_from_arrow(_to_arrow(frame, index_columns))
        for name in index_columns:
            grid.notes.append(f"The index {name!r} was read as a column.")
    elif hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns"):
        table = pa.table(frame)
        check_shape(*table.shape)
        grid = grid_from_arrow(table)
    else:
        raise InputError(
            f"A table must be a path or a data frame, not {type(frame).__name__}. "
            "Put the features and the target into one pandas.DataFrame."
        )
    # pandas keeps these rows when it reads a file.
    drop_repeated_headers(grid, list(grid.cells.columns))
    drop_totals(grid)
    return grid


def grid_from_arrow(table: pa.Table) -> Grid:
    """Print each cell as text. Containers other than lists of texts are left out, with a note."""
    if not table.num_rows:
        raise InputError("It has no rows of data.")
    grid = Grid(pd.DataFrame())
    index = numbered_rows(table.num_rows)
    header: list[str] = []
    columns = {}
    for field, column in zip(table.schema, table.columns, strict=True):
        name = clean(field.name)
        try:
            text = _printed(column)
        except pa.ArrowException:
            grid.notes.append(f"{name!r} was left out: it holds {field.type}, not plain values.")
            continue
        texts = pd.Series(pd.arrays.ArrowStringArray(text), index)
        columns[len(header)] = grid.cleaned(len(header), texts)
        header.append(name)
        if pa.types.is_floating(field.type) or pa.types.is_decimal(field.type):
            grid.float_columns.add(name)
        if pa.types.is_dictionary(field.type) and field.type.ordered:
            labels = column.unify_dictionaries().chunk(0).dictionary.cast(pa.large_string())
            grid.rankings[name] = [clean(label) for label in labels.drop_null().to_pylist()]
    if not columns:
        raise InputError("It has no column of numbers, dates or text.")
    grid.cells = pd.DataFrame(columns).set_axis(index)
    name_columns(grid, header)
    return grid


def _printed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    item_type = getattr(column.type, "value_type", None)
    if pa.types.is_nested(column.type) and item_type in (pa.string(), pa.large_string()):
        column = pc.binary_join(column, pa.scalar(LABEL_SEPARATOR, item_type))  # lists of labels
    if pa.types.is_dictionary(column.type):  # Arrow cannot expand polars' dictionaries directly
        column = column.cast(pa.dictionary(column.type.index_type, pa.large_string()))
    return column.cast(pa.large_string())


def _index_columns(frame: pd.DataFrame) -> dict[str, pd.Index]:
    """Return the levels of the index that hold data: those with a name, and those of times.

    An index of ids or dates must reach the guards against leaks, as a column would.
    """
    column_names = {column_name(label) for label in frame.columns}
    levels = {}
    for position, label in enumerate(frame.index.names):
        level = frame.index.get_level_values(position)
        if label is None and not isinstance(level, pd.DatetimeIndex | pd.PeriodIndex):
            continue
        name = "index" if label is None else column_name(label)
        if name not in column_names:  # after set_index(drop=False), it is there already
            levels[name] = level
    return levels


def _to_arrow(frame: pd.DataFrame, index_columns: dict[str, pd.Index]) -> pa.Table:
    """Convert the index columns and then the frame's own, under names that are text."""
    names = list(index_columns)
    arrays = [_column_to_arrow(pd.Series(level)) for level in index_columns.values()]
    for label, column in frame.items():
        names.append(column_name(label))
        arrays.append(_column_to_arrow(column))
    return pa.Table.from_arrays(arrays, names)


def _column_to_arrow(column: pd.Series) -> pa.Array:
    """Convert a column. Values that Arrow prints in another way than pandas become text here."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(
            pa.array(codes, mask=codes < 0),
            _column_to_arrow(pd.Series(column.cat.categories)),
            ordered=column.cat.ordered,
        )
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if pd.api.types.is_timedelta64_dtype(column):
        column = column.dt.total_seconds()
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):  # such as numbers among words
        return _as_text(column)
    if pa.types.is_boolean(array.type) or isinstance(array.type, pa.BaseExtensionType):
        return _as_text(column)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _as_text(column: pd.Series) -> pa.Array:
    # Encoding here replaces the lone surrogates that Arrow would refuse.
    texts = [str(value).encode(errors="replace") for value in column]
    return pa.array(texts, pa.large_string(), mask=column.isna().to_numpy())
