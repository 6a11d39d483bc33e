"""The store: what training found, kept on disk for as long as it is valid.

    STORE/format-3                            the format version
    STORE/<study>.<run>/<sha256>.parquet      some cells of one learner on one data set, a row each
    STORE/checkpoints/<study>/                training that is not finished
    STORE/damaged/                            files that failed their checksum

A file is named by its content and never changes. So two writers cannot collide, damage is
detectable, and two stores merge by copying.
"""

import re
import time
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from ..data.dataset import Dataset
from ..errors import CapacityWarning
from ..files import checksum, file_digest, write_bytes
from ..outcome import Outcome
from .cell_file import FORMAT_VERSION, file_content, keys_in, outcomes_in, refuse_newer
from .older_formats import inherited_by

_ABANDONED_SECONDS = 24 * 3600


class Store:
    def __init__(self, root: Path | str) -> None:
        self.root = Path(root)
        for marker in self.root.glob("format-*"):
            if match := re.fullmatch(r"format-(\d+)", marker.name):
                refuse_newer(int(match[1]), self.root)

    def folders(self, study: str) -> list[Path]:
        """A study has several where its model changed in a way that its name does not show."""
        return sorted({*self.root.glob(f"{study}*"), *inherited_by(self.root, study)})

    def write(
        self, folder: Path, outcomes: Mapping[str, Outcome], cells: Sequence[Sequence[int]] = ()
    ) -> Path:
        content = file_content(outcomes, cells)
        if not (marker := self.root / f"format-{FORMAT_VERSION}").exists():
            write_bytes(marker, b"")
        write_bytes(path := folder / f"{checksum(content)}.parquet", content)
        return path

    def locate(self, folder: Path, keys: Collection[str]) -> dict[str, Path]:
        """The sound file that holds each of these cells, for those that are stored.

        Where a cell was written twice, every reader takes the file whose name sorts first.
        """
        found: dict[str, Path] = {}
        wanted, passed_over = set(keys), []
        for path in sorted(folder.glob("[!.]*.parquet")):
            held = wanted.intersection(self._keys(path))
            if not held:
                passed_over.append(path)
            elif self.check(path):
                found.update(dict.fromkeys(held, path))
                wanted -= held
        for path in passed_over if wanted else ():  # damage may have changed its keys
            self.check(path)
        return found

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
            return keys_in(path)
        except (pa.ArrowException, OSError, KeyError, TypeError, ValueError):
            if self.check(path):  # sound, so the error has another cause
                raise
            return []


def read_located(files: Mapping[str, Path], data: Dataset) -> Iterator[tuple[str, Outcome]]:
    """Each key with its outcome, a file at a time."""
    by_file = defaultdict(set)
    for key, path in files.items():
        by_file[path].add(key)
    for path, keys in by_file.items():
        yield from outcomes_in(path, keys, data)
