"""Unfinished work on disk, so that a later process can take it up."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import CapacityWarning
from ..files import checksum, write_bytes


@dataclass(frozen=True)
class Checkpoints:
    """Files are named NAME.STEP.CHECKSUM.pt. With no folder, nothing is kept."""

    folder: Path | None = None

    def save(self, name: str, step: int, content: bytes) -> None:
        if self.folder is not None:
            older = self._files(name)
            write_bytes(path := self.folder / f"{name}.{step:06}.{checksum(content)}.pt", content)
            for stale in set(older) - {path}:
                stale.unlink(missing_ok=True)

    def latest(self, name: str) -> tuple[int, bytes] | None:
        """The last step that was saved whole, and its content."""
        for path in reversed(self._files(name)):
            _, step, expected, _ = path.name.split(".")
            with suppress(FileNotFoundError):  # another job does this work too, and has moved on
                if checksum(content := path.read_bytes()) == expected:
                    return int(step), content
                warnings.warn(f"{path} is damaged and is not used.", CapacityWarning, stacklevel=2)
        return None

    def discard(self, name: str) -> None:
        for path in self._files(name):
            path.unlink(missing_ok=True)

    def _files(self, name: str) -> list[Path]:
        return sorted(self.folder.glob(f"{name}.*.*.pt")) if self.folder else []
