"""One Parquet file of the store, with a row per cell. docs/reference/store.md has its columns."""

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
_COORDINATES = ("n", "nominal_n", "bootstrap", "fold", "block", "seed")
_ON_TRAINING_ROWS = "train_"
_ARRAYS = {
    prefix + name: pa.list_(pa.from_numpy_dtype(empty.dtype))
    for prefix in ("", _ON_TRAINING_ROWS)
    for name, empty in Predictions().arrays().items()
}
_FACTS = {
    "status": pa.string(),
    "detail": pa.string(),
    "seconds": pa.float64(),
    "weights": pa.int64(),
    "leaves": pa.int64(),
    "warnings": pa.list_(pa.string()),
    "facts": pa.map_(pa.string(), pa.float64()),
}
_SCHEMA = pa.schema(
    {
        "key": pa.string(),
        **dict.fromkeys(_COORDINATES, pa.int64()),
        **_ARRAYS,
        **_FACTS,
        **dict.fromkeys(("engine", "precision", "hardware", "commit"), pa.string()),
        "versions": pa.map_(pa.string(), pa.string()),
    },
    metadata={_VERSION_KEY: str(FORMAT_VERSION)},
)


def file_content(outcomes: Mapping[str, Outcome], cells: Sequence[Sequence[int]] = ()) -> bytes:
    """`cells` are the outcomes' coordinates, for whoever reads the files with other tools."""
    rows = [
        {"key": key}
        | outcome.arrays()
        | {_ON_TRAINING_ROWS + name: array for name, array in outcome.training.arrays().items()}
        | {name: getattr(outcome, name) for name in _FACTS}
        | asdict(outcome.origin)
        for key, outcome in outcomes.items()
    ]
    for row, cell in zip(rows, cells, strict=False):
        row.update(zip(_COORDINATES, cell, strict=True))
    buffer = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows, _SCHEMA), buffer, compression="zstd")
    return buffer.getvalue().to_pybytes()


def keys_in(path: Path) -> list[str]:
    with pq.ParquetFile(path) as file:
        version = _version(file, path)
        rows = file.read(["key", "status", "detail"], use_threads=False).to_pylist()
    return [row["key"] for row in rows if older_formats.still_stands(row, version)]


def seconds_in(path: Path) -> dict[str, float]:
    with pq.ParquetFile(path) as file:
        columns = file.read(["key", "seconds"], use_threads=False).to_pydict()
    return dict(zip(columns["key"], columns["seconds"], strict=True))


def outcomes_in(path: Path, keys: Collection[str], data: Dataset) -> Iterator[tuple[str, Outcome]]:
    with pq.ParquetFile(path) as file:
        version = _version(file, path)
        names = sorted({*file.schema_arrow.names} & {*_SCHEMA.names} - {*_COORDINATES})
        table = file.read(names, use_threads=False)
    arrays = [name for name in names if name in _ARRAYS]
    for index, row in enumerate(table.drop_columns(arrays).to_pylist()):
        if (key := row.pop("key")) in keys:
            for name in arrays:
                row[name] = table[name][index].values.to_numpy(zero_copy_only=False)
            yield key, older_formats.completed(_outcome(row), version, data)


def _outcome(row: dict[str, Any]) -> Outcome:
    for name in {"facts", "versions"} & row.keys():
        row[name] = dict(row[name])
    origin = {own.name: row.pop(own.name) for own in fields(Origin) if own.name in row}
    training = {
        name.removeprefix(_ON_TRAINING_ROWS): row.pop(name)
        for name in list(row)
        if name.startswith(_ON_TRAINING_ROWS)
    }
    return Outcome(**row, origin=Origin(**origin), training=Predictions(**training))


def _version(file: pq.ParquetFile, path: Path) -> int:
    refuse_newer(version := int(file.schema_arrow.metadata[_VERSION_KEY]), path)
    return version


def refuse_newer(version: int, where: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{where} has store format {version}, and this version of learning-capacity reads "
            f"formats up to {FORMAT_VERSION}. Upgrade learning-capacity, or use another folder."
        )
