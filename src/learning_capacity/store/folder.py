"""The store: a folder with the predictions of every trained model, or "cell".

    STORE/format-3                            the format version
    STORE/<study>.<run>/<checksum>.parquet    some cells of one learner on one dataset, a row each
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
from .cell_file import FORMAT_VERSION, file_content, keys_in, outcomes_in, refuse_newer_format
from .older_formats import folders_inherited_by

# What reading a damaged Parquet file can raise.
READ_ERRORS = (pa.ArrowException, OSError, KeyError, TypeError, ValueError)
_CHECKSUM_LENGTH = 32
_SECONDS_UNTIL_ABANDONED = 24 * 3600


class Store:
    """The store in the folder `root`, which need not exist yet. A newer format is refused.

    `checked` names the folders that another process has just checked against their model, and says
    for each whether the model still gives its cells.
    """

    def __init__(self, root: Path | str, checked: Mapping[str, bool] | None = None) -> None:
        self.root = Path(root)
        self.checked = checked or {}
        for marker in self.root.glob("format-*"):
            match = re.fullmatch(r"format-(\d+)", marker.name)
            if match:
                refuse_newer_format(int(match[1]), self.root)

    def folders(self, study: str) -> list[Path]:
        """Return the folders of a study, which is one learner on one dataset.

        There are several if the model changed in a way that the study's hash does not show.
        """
        return sorted({*self.root.glob(f"{study}*"), *folders_inherited_by(self.root, study)})

    def write(
        self, folder: Path, outcomes: Mapping[str, Outcome], cells: Sequence[Sequence[int]] = ()
    ) -> Path:
        """Save outcomes, by their keys, as a new file in a study's folder. Return its path."""
        content = file_content(outcomes, cells)
        marker = self.root / f"format-{FORMAT_VERSION}"
        if not marker.exists():
            write_bytes(marker, b"")
        path = folder / f"{checksum(content)}.parquet"
        write_bytes(path, content)
        return path

    def copy_in(self, path: Path) -> None:
        """Copy a file of another store into the folder of the same name here."""
        copy = self.root / path.parent.name / path.name
        if not copy.exists():
            write_bytes(copy, path.read_bytes())

    def locate(self, folder: Path, keys: Collection[str]) -> dict[str, Path]:
        """Return the undamaged file that holds each key, for those that the folder has.

        Where a cell was written twice, every reader takes the file whose name sorts first.
        """
        path_by_key: dict[str, Path] = {}
        missing_keys = set(keys)
        unused_paths = []
        for path in cell_files(folder):
            matches = missing_keys.intersection(self._keys_in(path))
            if not matches:
                unused_paths.append(path)
            elif self.check(path):
                path_by_key.update(dict.fromkeys(matches, path))
                missing_keys -= matches
        if missing_keys:
            for path in unused_paths:  # damage may have changed a file's keys
                self.check(path)
        return path_by_key

    def check(self, path: Path) -> bool:
        """Whether a file matches its checksum. If not, move it to `damaged/` with a warning."""
        with suppress(FileNotFoundError):  # another process may have moved it
            if file_digest(path) == path.name[:_CHECKSUM_LENGTH]:
                return True
            new_path = self.root / "damaged" / path.name
            new_path.parent.mkdir(exist_ok=True)
            path.replace(new_path)
            warnings.warn(
                f"{path} is damaged. It was moved to {new_path}; its cells will be trained again.",
                CapacityWarning,
                stacklevel=2,
            )
        return False

    def remove_partial_files(self) -> None:
        """Remove what killed writers left. A recent file may belong to a writer that is alive."""
        for path in self.root.rglob(".*.partial"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _SECONDS_UNTIL_ABANDONED:
                    path.unlink()

    def _keys_in(self, path: Path) -> list[str]:
        try:
            return keys_in(path)
        except READ_ERRORS:
            if self.check(path):  # it is undamaged, so the error has another cause
                raise
            return []


def cell_files(folder: Path) -> list[Path]:
    """Return the finished files in a study's folder, sorted by name."""
    return sorted(folder.glob("[!.]*.parquet"))


def read_located(path_by_key: Mapping[str, Path], data: Dataset) -> Iterator[tuple[str, Outcome]]:
    """Yield each key with its outcome, reading one file at a time."""
    keys_by_path = defaultdict(set)
    for key, path in path_by_key.items():
        keys_by_path[path].add(key)
    for path, keys in keys_by_path.items():
        yield from outcomes_in(path, keys, data)
