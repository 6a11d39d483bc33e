"""The two steps by which `estimate --profile` trains a user's models.

They take pickles, which the run that submits them has written into its own folder.

A *cell* is one model to train, with its training rows, its held-out rows and its seed.
"""

import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import joblib

from ...data.dataset import Dataset
from ...files import atomic_path, write_json
from ...learners.base import Learner
from ...measure.cells import Cells
from ...progress import lines
from ...protocols.cell import Split
from ...store.folder import Store
from .step import say


class Trainings(NamedTuple):
    """All the cells of one model."""

    learner: Learner
    data: Dataset
    splits: list[Split]
    # The name of their folders in the store, as the submitting process knows it.
    study: str | None = None

    def cells_in(self, store: Store) -> Cells:
        return Cells(self.learner, self.data, store, self.study)


class ModelJobs(NamedTuple):
    """One model's part in the run."""

    # It is called on a compute node, as it may have to encode texts or images.
    make_trainings: Callable[[], Trainings]
    batches: int
    uses_gpu: bool
    data_megabytes: float


def dump(content: object, path: Path) -> None:
    """Pickle something that may hold a user's code, with the paths that the code imports from."""
    with atomic_path(path) as partial, partial.open("wb") as file:
        pickle.dump(sys.path, file)
        pickle.dump(joblib.wrap_non_picklable_objects(content, keep_wrapper=False), file)


def _load(path: Path) -> Any:
    """Read what `dump` wrote. The paths come first, as unpickling the content imports from them."""
    with path.open("rb") as file:
        sys.path += [entry for entry in pickle.load(file) if entry not in sys.path]
        return pickle.load(file)


def prepare_model(task: Path, store: Path, ready: Path, checks: Path, threads: int) -> list[Path]:
    """Encode any texts or images, and check which stored cells the model still gives."""
    make_trainings: Callable[[], Trainings] = _load(task)
    trainings = make_trainings()
    cells = trainings.cells_in(Store(store))
    cells.confirm(trainings.splits, threads)
    folders = cells.checked_folders()
    dump((trainings, folders), ready)
    write_json(checks, {"folders": folders, "notes": cells.notes})
    return []


def train_batch(ready: Path, store: Path, batch: int, batches: int, threads: int) -> list[Path]:
    """Train the missing cells of one batch. Batches are dealt out by size, so they cost alike."""
    trainings, folders = _load(ready)
    cells = trainings.cells_in(Store(store, checked=folders))
    splits = sorted(trainings.splits, key=lambda split: split.cell)[batch::batches]
    stored = cells.locate(splits)
    missing = [split for split in splits if split not in stored]
    print(f"{len(stored)} cells are stored, {len(missing)} to train", flush=True)
    cells.train(missing, threads, lines(f"Batch {batch + 1} of {batches}", say))
    return []
