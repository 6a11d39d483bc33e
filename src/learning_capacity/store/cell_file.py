"""One Parquet file of the store, with a row per cell. docs/reference/store.md has its columns.

A *cell* is one model to train, with its training rows, its held-out rows and its seed.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..data.dataset import Dataset
from ..errors import InputError
from ..origin import Origin
from ..outcome import Outcome, Predictions
from . import older_formats

FORMAT_VERSION = 3
_VERSION_KEY = b"learning_capacity_format"
# Starts the name of each column about a model's predictions for its own training rows.
_TRAINING_PREFIX = "train_"

_COORDINATE_COLUMNS = ("n", "nominal_n", "bootstrap", "fold", "block", "seed")
_ARRAY_COLUMNS = {
    prefix + name: pa.list_(pa.from_numpy_dtype(empty_array.dtype))
    for prefix in ("", _TRAINING_PREFIX)
    for name, empty_array in Predictions().arrays().items()
}
_FACT_COLUMNS = {
    "status": pa.string(),
    "detail": pa.string(),
    "seconds": pa.float64(),
    "weights": pa.int64(),
    "leaves": pa.int64(),
    "warnings": pa.list_(pa.string()),
    "facts": pa.map_(pa.string(), pa.float64()),
}
_ORIGIN_COLUMNS = {
    "engine": pa.string(),
    "precision": pa.string(),
    "hardware": pa.string(),
    "commit": pa.string(),
    "versions": pa.map_(pa.string(), pa.string()),
}
_SCHEMA = pa.schema(
    {
        "key": pa.string(),
        **dict.fromkeys(_COORDINATE_COLUMNS, pa.int64()),
        **_ARRAY_COLUMNS,
        **_FACT_COLUMNS,
        **_ORIGIN_COLUMNS,
    },
    metadata={_VERSION_KEY: str(FORMAT_VERSION)},
)


def file_content(outcomes: Mapping[str, Outcome], cells: Sequence[Sequence[int]] = ()) -> bytes:
    """Return the bytes of a file that holds these outcomes under their keys.

    `cells` are the outcomes' coordinates, for whoever reads the files with other tools.
    """
    rows = [_as_row(key, outcome) for key, outcome in outcomes.items()]
    for row, cell in zip(rows, cells, strict=False):
        row.update(zip(_COORDINATE_COLUMNS, cell, strict=True))
    buffer = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows, _SCHEMA), buffer, compression="zstd")
    return buffer.getvalue().to_pybytes()


def keys_in(path: Path) -> list[str]:
    """Return the keys of the usable cells in a file."""
    with pq.ParquetFile(path) as file:
        version = _format_version(file, path)
        rows = file.read(["key", "status", "detail"], use_threads=False).to_pylist()
    return [row["key"] for row in rows if older_formats.is_usable(row, version)]


def seconds_in(path: Path) -> dict[str, float]:
    """Return the training time of each cell in a file, by its key."""
    with pq.ParquetFile(path) as file:
        columns = file.read(["key", "seconds"], use_threads=False).to_pydict()
    return dict(zip(columns["key"], columns["seconds"], strict=True))


def outcomes_in(path: Path, keys: Collection[str], data: Dataset) -> Iterator[tuple[str, Outcome]]:
    """Yield each of these keys that the file holds, with its outcome."""
    with pq.ParquetFile(path) as file:
        version = _format_version(file, path)
        known_columns = set(file.schema_arrow.names) & set(_SCHEMA.names)
        columns = sorted(known_columns - set(_COORDINATE_COLUMNS))
        table = file.read(columns, use_threads=False)
    # The arrays go straight to NumPy, as Python lists of them would be slow and large.
    array_columns = [name for name in columns if name in _ARRAY_COLUMNS]
    for index, row in enumerate(table.drop_columns(array_columns).to_pylist()):
        key = row.pop("key")
        if key not in keys:
            continue
        for name in array_columns:
            row[name] = table[name][index].values.to_numpy(zero_copy_only=False)
        yield key, older_formats.fill_missing_columns(_as_outcome(row), version, data)


def refuse_newer_format(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has store format {version}, and this version of learning-capacity reads "
            f"formats up to {FORMAT_VERSION}. Upgrade learning-capacity, or use another folder."
        )


def _as_row(key: str, outcome: Outcome) -> dict[str, Any]:
    row: dict[str, Any] = {"key": key}
    row.update(outcome.arrays())
    for name, array in outcome.training.arrays().items():
        row[_TRAINING_PREFIX + name] = array
    for name in _FACT_COLUMNS:
        row[name] = getattr(outcome, name)
    row.update(asdict(outcome.origin))
    return row


def _as_outcome(row: dict[str, Any]) -> Outcome:
    """Return the outcome in a row, which lacks some columns if its format is older."""
    for name in {"facts", "versions"} & row.keys():
        row[name] = dict(row[name])  # Arrow gives a map as a list of pairs
    origin = {field.name: row.pop(field.name) for field in fields(Origin) if field.name in row}
    training = {
        name.removeprefix(_TRAINING_PREFIX): row.pop(name)
        for name in list(row)
        if name.startswith(_TRAINING_PREFIX)
    }
    return Outcome(**row, origin=Origin(**origin), training=Predictions(**training))


def _format_version(file: pq.ParquetFile, path: Path) -> int:
    version = int(file.schema_arrow.metadata[_VERSION_KEY])
    refuse_newer_format(version, path)
    return version
