"""The training step: train the models that the store lacks, and list where all of them are.

A *cell* is one model with its training rows, held-out rows and seed. The *store* is the folder of
the cells' predictions. A *share* is the part of one learning curve's cells that one job trains. The
job's output is its *receipt*, a JSON file with each cell's key and its file in the store.
"""

import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from ...data.dataset import Dataset, load_prepared
from ...files import read_json, write_json
from ...learners.kind import LearnerKind
from ...measure.cells import Cells, Locations
from ...progress import lines
from ...protocols.base import Protocol
from ...protocols.cell import Split
from ...store.folder import Store
from ...store.typed_json import as_plain
from ..config.shares import select_cells
from ..record.unfinished import MirroredStore, unfinished_store
from .local_gpus import device_for, own_gpu
from .receipts import StoredCell, TrainedCells
from .step import say


@dataclass(frozen=True)
class ShareToTrain:
    """Some cells of one curve. `selector` picks them: "2of4" is the second of four even shares.

    `curve` is their key in the receipt, and `title` their name in messages.
    """

    curve: str
    title: str
    learner: LearnerKind
    protocol: Protocol
    selector: str


def train_cells(
    manifest: Path,
    shares: list[ShareToTrain],
    seed: int,
    store: Path,
    receipt: Path,
    record: Path | None,
    costly_seconds: float,
    device: str,
    threads: int,
) -> list[Path]:
    """Train the shares' cells that are not stored yet, and write the receipt.

    `manifest` describes the prepared dataset. `record` is a folder of results that is committed or
    copied, as the store is not. If there is one, each file that took at least `costly_seconds` to
    train is copied there too, so that another clone can resume the run.

    Returns the files by which a later run sees that this step is done, or none if it must run
    again.
    """
    description = read_json(manifest)
    if description["status"] != "ok":
        write_json(receipt, {})
        return [receipt, manifest]
    data = load_prepared(manifest)
    cell_store = Store(store)
    if record:
        cell_store = MirroredStore(store, unfinished_store(record), costly_seconds)

    entries = {}
    for share in shares:
        layout = share.protocol.on_data(data, seed, description["whole_rows"])
        splits = layout.splits(select_cells(share.selector, layout.cells))
        entries[share.curve] = _train_share(share, splits, data, cell_store, device, threads)
    write_json(receipt, as_plain(entries))

    if any(share.learner.runs_users_code for share in shares):
        return []  # that code can change at any time, and only this step can find out
    file_names = {stored.file for entry in entries.values() for stored in entry.cells}
    return [receipt, manifest, *(store / name for name in sorted(file_names))]


def _train_share(
    share: ShareToTrain, splits: list[Split], data: Dataset, store: Store, device: str, threads: int
) -> TrainedCells:
    """Train a share's missing cells, and return its entry in the receipt."""
    learner = share.learner.learner(data, device_for(device))  # built from the config's entry
    cells = Cells(learner, data, store)
    if isinstance(store, MirroredStore):
        store.fetch_from_mirror(cells.study)  # `study` is the hash of the data and the learner
    locations = cells.locate(splits)
    if isinstance(store, MirroredStore):  # a run without the record may have trained these
        for file in {location.file for location in locations.values()}:
            store.mirror_if_costly(file)
    some_are_missing = len(locations) < len(splits)
    # A user's model can change through a file or a library, so even its stored cells are checked.
    if some_are_missing or cells.learner.may_change_unseen:
        may_use_gpu = share.learner.uses_torch or "torch" in sys.modules
        gpu_reservation = own_gpu(device) if may_use_gpu else nullcontext()
        with gpu_reservation:
            locations = _confirm_and_train(cells, splits, threads, share.title)

    stored_cells = []
    for split in splits:
        key, path = locations[split]
        stored_cells.append(StoredCell(split.cell, key, path.relative_to(store.root).as_posix()))
    revision = share.learner.revision() or cells.study  # only some learners number their revisions
    return TrainedCells(revision, stored_cells)


def _confirm_and_train(cells: Cells, splits: list[Split], threads: int, title: str) -> Locations:
    """Train the missing cells, and return where all of the cells are stored.

    If the model may have changed, a few stored cells are first retrained and compared. Stored cells
    that it no longer reproduces count as missing.
    """
    stored = cells.confirm(splits, threads)
    for note in cells.notes:
        say(f"Warning: {title}: {note}")
    missing = [split for split in splits if split not in stored]
    print(f"{title}: {len(stored)} cells are stored, {len(missing)} to train", flush=True)
    cells.train(missing, threads, lines(title, say))
    return stored | cells.locate(missing)
