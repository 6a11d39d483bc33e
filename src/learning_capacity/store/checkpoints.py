"""Unfinished work on disk, from which a later process can resume."""

import warnings
from dataclasses import dataclass
from pathlib import Path

from ..errors import CapacityWarning
from ..files import checksum, write_bytes


@dataclass(frozen=True)
class Checkpoints:
    """A folder of files named NAME.STEP.CHECKSUM.pt. With no folder, nothing is kept."""

    folder: Path | None = None

    def save(self, name: str, step: int, content: bytes) -> None:
        """Write a checkpoint, and then delete the earlier ones of that name."""
        if self.folder is None:
            return
        earlier_paths = self._paths(name)
        path = self.folder / f"{name}.{step:06}.{checksum(content)}.pt"
        write_bytes(path, content)
        for earlier_path in earlier_paths:
            if earlier_path != path:
                earlier_path.unlink(missing_ok=True)

    def latest(self, name: str) -> tuple[int, bytes] | None:
        """Return the step and the content of the last undamaged checkpoint, if there is one."""
        for path in reversed(self._paths(name)):
            _, step, expected_checksum, _ = path.name.split(".")
            try:
                content = path.read_bytes()
            except FileNotFoundError:  # another job does the same work, and has moved on
                continue
            if checksum(content) == expected_checksum:
                return int(step), content
            warnings.warn(f"{path} is damaged and is not used.", CapacityWarning, stacklevel=2)
        return None

    def discard(self, name: str) -> None:
        for path in self._paths(name):
            path.unlink(missing_ok=True)

    def _paths(self, name: str) -> list[Path]:
        if self.folder is None:
            return []
        return sorted(self.folder.glob(f"{name}.*.*.pt"))
