"""A small store inside a record, with the costly models of the curves that are not finished.

A record is committed or copied, and the main store is not. With these files, a run can go on in
another clone without training those models again.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ...outcome import Outcome
from ...store.cell_file import keys_in, seconds_in
from ...store.folder import READ_ERRORS, Store, cell_files


def unfinished_store(record: Path) -> Store:
    return Store(record / "unfinished")


class MirroredStore(Store):
    """A store that copies to `mirror` each file whose models took `costly_seconds` to train."""

    def __init__(self, root: Path, mirror: Store, costly_seconds: float) -> None:
        super().__init__(root)
        self.mirror = mirror
        self.costly_seconds = costly_seconds

    def write(
        self, folder: Path, outcomes: Mapping[str, Outcome], cells: Sequence[Sequence[int]] = ()
    ) -> Path:
        path = super().write(folder, outcomes, cells)
        self.mirror_if_costly(path)
        return path

    def fetch_from_mirror(self, study: str) -> None:
        """Copy in the mirror's files of one learner on one dataset."""
        for folder in self.mirror.folders(study):
            for path in cell_files(folder):
                with suppress(FileNotFoundError):  # its curve has just been recorded
                    self.copy_in(path)

    def mirror_if_costly(self, path: Path) -> None:
        if sum(seconds_in(path).values()) >= self.costly_seconds:
            self.mirror.copy_in(path)


def discard_unfinished(record: Path, file_by_key: Mapping[str, str]) -> None:
    """Delete the files that hold only a finished curve's cells, given as a receipt lists them."""
    root = unfinished_store(record).root
    keys = set(file_by_key)
    folder_names = {Path(file).parent.name for file in file_by_key.values()}
    for name in folder_names:
        for path in cell_files(root / name):
            try:
                is_needed = not keys.issuperset(keys_in(path))
            except READ_ERRORS:  # damaged
                is_needed = False
            if not is_needed:
                path.unlink(missing_ok=True)


def remove_empty_folders(record: Path) -> None:
    """Tidy the store, and remove it if it has no cells. No job may be writing to it."""
    store = unfinished_store(record)
    store.remove_partial_files()
    if not any(store.root.rglob("*.parquet")):
        for marker in store.root.glob("format-*"):
            marker.unlink()
    for folder in [*store.root.glob("*"), store.root]:
        with suppress(OSError):  # it is not empty, or not a folder
            folder.rmdir()
