"""The loss store: what training found, kept on disk for as long as it is valid.

    STORE/format-2                    the format version
    STORE/<study>/<sha256>.parquet    some cells of one learner on one data set, a row each
    STORE/checkpoints/<study>/        training that is not finished
    STORE/damaged/                    files that failed their checksum

A file is named by its content and never changes. So two writers cannot collide, damage is
detectable, and two stores merge by copying.
"""

import re
import time
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import CapacityWarning, InputError
from ..files import checksum, file_digest, write_bytes
from .outcome import Outcome

FORMAT_VERSION = 2
_VERSION_KEY = b"learning_capacity_format"
_ABANDONED_SECONDS = 24 * 3600
_COORDINATES = ("n", "nominal_n", "bootstrap", "fold", "block", "seed")
_ARRAYS = {
    "rows": pa.int64(),
    "score": pa.float64(),
    "right": pa.bool_(),
    "voters": pa.int32(),
    "rivals": pa.int32(),
    "rival_scores": pa.float32(),
}
_SCHEMA = pa.schema(
    {
        "key": pa.string(),
        **dict.fromkeys(_COORDINATES, pa.int64()),
        **{name: pa.list_(kind) for name, kind in _ARRAYS.items()},
        "status": pa.string(),
        "detail": pa.string(),
        "seconds": pa.float64(),
        "weights": pa.int64(),
        "leaves": pa.int64(),
        "hardware": pa.string(),
        "warnings": pa.list_(pa.string()),
        "facts": pa.map_(pa.string(), pa.float64()),
    },
    metadata={_VERSION_KEY: str(FORMAT_VERSION)},
)


class Store:
    def __init__(self, root: Path | str) -> None:
        self.root = Path(root)
        for marker in self.root.glob("format-*"):
            if match := re.fullmatch(r"format-(\d+)", marker.name):
                _refuse_newer(int(match[1]), self.root)

    def write(
        self, study: str, outcomes: Mapping[str, Outcome], cells: Sequence[Sequence[int]] = ()
    ) -> Path:
        """`cells` are the outcomes' coordinates, for whoever reads the files with other tools."""
        columns = {f.name: [getattr(o, f.name) for o in outcomes.values()] for f in fields(Outcome)}
        unknown: Any = [[None] * len(_COORDINATES)] * len(outcomes)
        places = zip(*(cells or unknown), strict=True)
        columns |= dict(zip(_COORDINATES, map(list, places), strict=True), key=list(outcomes))
        buffer = pa.BufferOutputStream()
        pq.write_table(pa.table(columns, schema=_SCHEMA), buffer, compression="zstd")
        content = buffer.getvalue().to_pybytes()
        if not (marker := self.root / f"format-{FORMAT_VERSION}").exists():
            write_bytes(marker, b"")
        write_bytes(path := self.root / study / f"{checksum(content)}.parquet", content)
        return path

    def locate(self, study: str, keys: Collection[str]) -> dict[str, Path]:
        """The sound file that holds each of these cells, for those that are stored.

        Where a cell was written twice, every reader takes the file whose name sorts first.
        """
        found: dict[str, Path] = {}
        wanted, passed_over = set(keys), []
        for path in sorted((self.root / study).glob("[!.]*.parquet")):
            held = wanted.intersection(self._keys(path))
            if not held:
                passed_over.append(path)
            elif self.check(path):
                found.update(dict.fromkeys(held, path))
                wanted -= held
        for path in passed_over if wanted else ():  # damage may have changed its keys
            self.check(path)
        return found

    def read(self, study: str, keys: Collection[str]) -> dict[str, Outcome]:
        return read_located(self.locate(study, keys))

    def passes_to(self, former: str, study: str, *, claim: bool) -> bool:
        """Whether the cells under a former name may serve this study.

        A former name can tell less than the present one, so only the first to claim it has them.
        """
        heirs = [path.name for path in (self.root / former).glob("heir-*")]
        if claim and not heirs and (self.root / former).is_dir():
            with suppress(InputError):  # a store may be read-only
                write_bytes(self.root / former / f"heir-{study}", b"")
        return heirs in ([], [f"heir-{study}"])

    def check(self, path: Path) -> bool:
        """Whether the file is sound. A damaged one is named and set aside."""
        with suppress(FileNotFoundError):  # another process may have set it aside
            if file_digest(path) == path.name[:32]:
                return True
            aside = self.root / "damaged" / path.name
            aside.parent.mkdir(exist_ok=True)
            path.replace(aside)
            warnings.warn(
                f"{path} is damaged. It was moved to {aside}; its cells will be trained again.",
                CapacityWarning,
                stacklevel=2,
            )
        return False

    def remove_partial_files(self) -> None:
        """Remove what killed writers left. A recent file may belong to a writer that is alive."""
        for path in self.root.rglob(".*.partial"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                    path.unlink()

    def _keys(self, path: Path) -> list[str]:
        try:
            with pq.ParquetFile(path) as file:
                _refuse_newer(version := int(file.schema_arrow.metadata[_VERSION_KEY]), path)
                rows = file.read(["key", "status", "detail"], use_threads=False).to_pylist()
            return [row["key"] for row in rows if version > 1 or not _lacked_a_class(row)]
        except (pa.ArrowException, OSError, KeyError, TypeError, ValueError):
            if self.check(path):  # sound, so the error has another cause
                raise
            return []


def _lacked_a_class(row: Mapping[str, str]) -> bool:
    """Format 1 has no scores for a training set that was short of a class. It is tried again."""
    return row["status"] == "untrainable" and bool(re.search("class|fold", row["detail"]))


def read_located(files: Mapping[str, Path]) -> dict[str, Outcome]:
    return {
        key: outcome
        for path in dict.fromkeys(files.values())
        for key, outcome in _outcomes(path)
        if files.get(key) == path
    }


def _outcomes(path: Path) -> Iterator[tuple[str, Outcome]]:
    with pq.ParquetFile(path) as file:
        names = [name for name in file.schema_arrow.names if name not in _COORDINATES]
        table = file.read(names, use_threads=False)
    arrays = [name for name in names if name in _ARRAYS]
    for index, row in enumerate(table.drop_columns(arrays).to_pylist()):
        row |= {name: table[name][index].values.to_numpy(zero_copy_only=False) for name in arrays}
        yield row.pop("key"), Outcome(**row | {"facts": dict(row.get("facts", ()))})


def _refuse_newer(version: int, where: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{where} has store format {version}, and this version of learning-capacity reads "
            f"formats up to {FORMAT_VERSION}. Upgrade learning-capacity, or use another folder."
        )
