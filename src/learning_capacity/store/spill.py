"""A run's outcomes, which can be far larger than its data: hundreds of models score each row."""

import os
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


class _Spilled(NamedTuple):
    """Where an outcome lies in a spill's file. `facts` is the outcome without its predictions."""

    facts: Outcome
    spill: "DiskSpill"
    offset: int
    compressed_bytes: int
    pickled_bytes: int


class DiskSpill:
    """Keeps the first outcomes in memory, and the rest in a file that vanishes with the process."""

    def __init__(self) -> None:
        self._free_bytes = _BYTES_IN_MEMORY
        self._lock = threading.Lock()

    def put(self, outcome: Outcome) -> Outcome | _Spilled:
        """Return an entry for `Outcomes`: the outcome itself, or a reference to it on disk."""
        self._free_bytes -= sum(array.nbytes for array in outcome.arrays().values())
        if self._free_bytes >= 0:
            return outcome
        pickled = pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL)
        compressed = pa.compress(pickled, "lz4")
        try:
            with self._lock:
                offset = self._file.seek(0, os.SEEK_END)
                self._file.write(compressed)
        except OSError as error:
            raise InputError(
                f"Cannot keep the predictions in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more space, or set max_rows."
            ) from error
        return _Spilled(
            facts=outcome.without_predictions(),
            spill=self,
            offset=offset,
            compressed_bytes=len(compressed),
            pickled_bytes=len(pickled),
        )

    def get(self, spilled: _Spilled) -> Outcome:
        with self._lock:
            self._file.seek(spilled.offset)
            compressed = self._file.read(spilled.compressed_bytes)
        return pickle.loads(pa.decompress(compressed, spilled.pickled_bytes, "lz4"))

    @cached_property
    def _file(self) -> IO[bytes]:
        return tempfile.TemporaryFile()


class Outcomes(Mapping[Cell, Outcome]):
    """A mapping from cells to outcomes, which reads those that are on disk when they are used."""

    def __init__(self, entries: Iterable[tuple[Cell, Outcome | _Spilled]] = ()) -> None:
        self._entries = dict(entries)

    def __getitem__(self, cell: Cell) -> Outcome:
        entry = self._entries[cell]
        if isinstance(entry, _Spilled):
            return entry.spill.get(entry)
        return entry

    def __contains__(self, cell: object) -> bool:
        return cell in self._entries

    def __iter__(self) -> Iterator[Cell]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __or__(self, other: "Outcomes[Cell]") -> "Outcomes[Cell]":
        return Outcomes((self._entries | other._entries).items())

    def subset(self, cells: Iterable[Cell]) -> "Outcomes[Cell]":
        """Return the outcomes of these cells, without reading any from the disk."""
        return Outcomes((cell, self._entries[cell]) for cell in cells)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the outcomes themselves, as the file does not outlive the process."""
        return Outcomes, (list(self.items()),)

    @cached_property
    def facts(self) -> dict[Cell, Outcome]:
        """The outcomes without reading the disk. Their predictions may be left out."""
        return {
            cell: entry.facts if isinstance(entry, _Spilled) else entry
            for cell, entry in self._entries.items()
        }
