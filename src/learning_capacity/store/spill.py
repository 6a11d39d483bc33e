"""A run's outcomes, which can be far larger than its data: hundreds of models score each row."""

import pickle
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import IO, Any, NamedTuple, TypeVar

import pyarrow as pa

from ..errors import InputError
from ..outcome import Outcome

_BYTES_IN_MEMORY = 2**27
Cell = TypeVar("Cell")


class _Packed(NamedTuple):
    facts: Outcome
    shelf: "DiskSpill"
    start: int
    length: int
    size: int


class DiskSpill:
    """Keeps the first outcomes in memory, and the rest in a file that vanishes with the process."""

    def __init__(self) -> None:
        self._room, self._lock = _BYTES_IN_MEMORY, threading.Lock()

    def put(self, outcome: Outcome) -> Outcome | _Packed:
        self._room -= sum(array.nbytes for array in outcome.arrays().values())
        if self._room >= 0:
            return outcome
        content = pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL)
        packed = pa.compress(content, "lz4")
        try:
            with self._lock:
                start = self._file.seek(0, 2)
                self._file.write(packed)
        except OSError as error:
            raise InputError(
                f"Cannot keep the predictions in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more space, or set max_rows."
            ) from error
        return _Packed(outcome.without_predictions(), self, start, len(packed), len(content))

    def get(self, packed: _Packed) -> Outcome:
        with self._lock:
            self._file.seek(packed.start)
            content = self._file.read(packed.length)
        return pickle.loads(pa.decompress(content, packed.size, "lz4"))

    @cached_property
    def _file(self) -> IO[bytes]:
        return tempfile.TemporaryFile()


class Outcomes(Mapping[Cell, Outcome]):
    """Each cell's outcome, from the shelf where it has to be."""

    def __init__(self, entries: Iterable[tuple[Cell, Outcome | _Packed]] = ()) -> None:
        self._entries = dict(entries)

    def __getitem__(self, cell: Cell) -> Outcome:
        entry = self._entries[cell]
        return entry.shelf.get(entry) if isinstance(entry, _Packed) else entry

    def __contains__(self, cell: object) -> bool:
        return cell in self._entries

    def __iter__(self) -> Iterator[Cell]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __or__(self, other: "Outcomes[Cell]") -> "Outcomes[Cell]":
        return Outcomes((self._entries | other._entries).items())

    def __reduce__(self) -> tuple[Any, ...]:
        return Outcomes, (list(self.items()),)

    @cached_property
    def facts(self) -> dict[Cell, Outcome]:
        """The outcomes at no cost, for a reader that needs none of their predictions."""
        return {
            cell: entry.facts if isinstance(entry, _Packed) else entry
            for cell, entry in self._entries.items()
        }
