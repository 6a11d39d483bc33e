"""Trains cells and keeps their predictions in the store, for Python, the commands and the rules.

A *cell* is one model to train, with its training rows, its held-out rows and its seed. A `Split` is
a cell with those rows spelt out, and an `Outcome` is what its model predicted.
"""

import hashlib
import time
import uuid
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..files import digest
from ..learners.base import Learner, Work
from ..outcome import Outcome
from ..processes import unwinding_on_signals
from ..progress import Progress
from ..protocols.cell import Split
from ..store import older_formats
from ..store.cell_file import seconds_in
from ..store.checkpoints import Checkpoints
from ..store.folder import Store, read_located
from ..store.spill import DiskSpill, Outcomes
from . import recheck

# Cheap cells share a file; a killed process loses at most this much finished work.
_SAVE_EVERY_SECONDS = 0.5
_MOST_UNSAVED_ROWS = 200_000


class Location(NamedTuple):
    """A cell's key, and the file of the store that holds it."""

    key: str
    file: Path


Locations = dict[Split, Location]


class Cells:
    """The cells, or trained models, of one learner on one dataset. With no store, none is kept.

    `notes` say why stored cells were not used. Pass the `study` if the learner came through a
    pickle, which changes the description of a user's code.
    """

    def __init__(
        self, learner: Learner, data: Dataset, store: Store | None = None, study: str | None = None
    ) -> None:
        self.learner = learner
        self.data = data
        self.store = store
        self._given_study = study
        self.notes: list[str] = []
        # For each folder that was checked, whether the model still gives its cells.
        self._is_valid: dict[Path, bool] = {}
        if store:
            self._is_valid = {store.root / name: valid for name, valid in store.checked.items()}
        self._spill = DiskSpill()

    @cached_property
    def study(self) -> str:
        """The hash of the data and the learner, which names the cells' folders in the store."""
        if self._given_study:
            return self._given_study
        return digest([self.data.checksum, self.learner.identity(self.data), self.learner.version])

    def obtain(
        self, splits: Sequence[Split], n_jobs: int | None = None, progress: Progress | None = None
    ) -> Outcomes:
        """Return each cell's outcome. Those that the store lacks are trained and saved."""
        locations = self.confirm(splits, n_jobs)
        split_by_key = {location.key: split for split, location in locations.items()}
        entries = {}

        def keep(split: Split, outcome: Outcome) -> None:
            entries[split] = self._spill.put(outcome)

        for key, outcome in read_located(dict(locations.values()), self.data):
            keep(split_by_key[key], outcome)
        missing = [split for split in splits if split not in entries]
        self.train(missing, n_jobs, progress, on_finished=keep)
        return Outcomes((split.cell, entries[split]) for split in splits)

    def locate(self, splits: Sequence[Split]) -> Locations:
        """Locate the stored cells without training any, except those known to be out of date."""
        locations: Locations = {}
        if self.store is None:
            return locations
        for folder in self.store.folders(self.study):
            if self._is_valid.get(folder, True):
                locations |= self._locate_in(folder, splits, already=locations)
        return locations

    def confirm(self, splits: Sequence[Split], n_jobs: int | None = None) -> Locations:
        """Locate the stored cells, after retraining a few to confirm that the model is unchanged.

        The paper's learners cannot change without their hash changing, and are not retrained.

        Folders of an older format have another hash, so nothing says whose they are. Such an
        *unclaimed* one is used if retraining gives its predictions.
        """
        if self.store is None or not self.learner.may_change_unseen:
            return self.locate(splits)
        newest_first = sorted(
            self.store.folders(self.study), key=lambda folder: -folder.stat().st_mtime
        )
        older_folders = older_formats.older_folders(self.store.root)
        unclaimed = [folder for folder in older_folders if folder not in newest_first]

        check = recheck.Recheck(self.learner, self.data, n_jobs)
        locations: Locations = {}
        reasons = []
        with unwinding_on_signals():
            for folder in newest_first + unclaimed:
                if self._is_valid.get(folder) is False:
                    continue
                stored = self._locate_in(folder, splits, already=locations)
                if not stored:
                    continue
                if folder not in self._is_valid and folder in unclaimed:
                    self._is_valid[folder] = self._try_to_inherit(check, folder, stored)
                elif folder not in self._is_valid:
                    reason = self._why_changed(check, stored)
                    self._is_valid[folder] = not reason
                    reasons.append(reason)
                if self._is_valid[folder]:
                    locations |= stored

        if len(locations) < len(splits):
            for reason in dict.fromkeys(filter(None, reasons)):
                self.notes.append(f"The model was trained again: {reason}.")
        return locations

    def train(
        self,
        splits: Sequence[Split],
        n_jobs: int | None = None,
        progress: Progress | None = None,
        on_finished: Callable[[Split, Outcome], None] = lambda split, outcome: None,
    ) -> None:
        """Train these cells, whether or not they are stored, and save each as it finishes."""
        if not splits:
            return
        total_rows = float(sum(split.cell.n for split in splits))
        trained_rows = 0.0

        def advance(rows: float) -> None:
            nonlocal trained_rows
            trained_rows += rows
            if progress:
                progress(min(trained_rows, total_rows), total_rows)

        advance(0)
        checkpoints = Checkpoints()
        if self.store:
            checkpoints = Checkpoints(self.store.root / "checkpoints" / self.study)
        work = Work(n_jobs, checkpoints, advance)
        with unwinding_on_signals(), closing(self._train_and_save(splits, work)) as finished:
            for split, outcome in finished:
                on_finished(split, outcome)

    def checked_folders(self) -> dict[str, bool]:
        """Return a `Store.checked` with which other processes share these cells' folders.

        It says of each folder, by its path within the store, whether the model still gives its
        cells.
        """
        assert self.store
        is_valid = {self._destination: True} | self._is_valid
        return {str(path.relative_to(self.store.root)): is_valid[path] for path in is_valid}

    def keys(self, splits: Sequence[Split], study: str) -> list[str]:
        """Return each cell's key: a hash of the study, its training and test rows, and its seed."""
        hash_by_id: dict[int, str] = {}

        def hash_rows(rows: np.ndarray) -> str:
            if id(rows) not in hash_by_id:  # many cells share one array of held-out rows
                hash_by_id[id(rows)] = hashlib.sha256(rows.astype("<i8").tobytes()).hexdigest()
            return hash_by_id[id(rows)]

        keys = []
        for split in splits:
            parts = [study, hash_rows(split.train), hash_rows(split.test), split.model_seed]
            parts += self.learner.variant(len(split.train))
            keys.append(digest(parts))
        return keys

    def _locate_in(self, folder: Path, splits: Sequence[Split], already: Locations) -> Locations:
        """Locate in one folder those of the cells that are not located `already`."""
        assert self.store
        wanted = [split for split in splits if split not in already]
        if not wanted:
            return {}
        keys = self.keys(wanted, study=folder.stem)
        path_by_key = self.store.locate(folder, keys)
        return {
            split: Location(key, path_by_key[key])
            for split, key in zip(wanted, keys, strict=True)
            if key in path_by_key
        }

    def _read(self, location: Location) -> Outcome:
        outcomes = dict(read_located({location.key: location.file}, self.data))
        return outcomes[location.key]

    def _why_changed(self, check: recheck.Recheck, stored: Locations) -> str:
        """Return why the model no longer gives these stored cells, or "" if it does."""
        if not recheck.is_enabled():
            return ""
        seconds_by_key: dict[str, float] = {}
        for file in {location.file for location in stored.values()}:
            seconds_by_key |= seconds_in(file)
        seconds = {split: seconds_by_key[location.key] for split, location in stored.items()}
        return check.why_changed(seconds, lambda split: self._read(stored[split]))

    def _try_to_inherit(self, check: recheck.Recheck, folder: Path, stored: Locations) -> bool:
        """Whether a folder of an older format is this model's. If so, mark it for the next run."""
        if not check.can_inherit(list(stored), lambda split: self._read(stored[split])):
            return False
        older_formats.mark_as_inherited(folder, self.study)
        return True

    def _train_and_save(
        self, splits: Sequence[Split], work: Work
    ) -> Generator[tuple[Split, Outcome], None, None]:
        """Yield cells as they finish. Whatever ends the training, the finished ones are saved."""
        unsaved: dict[Split, Outcome] = {}
        saved_at = time.monotonic()
        try:
            with closing(self.learner.train(self.data, splits, work)) as batches:
                for batch in batches:
                    unsaved.update(batch)
                    batch_seconds = sum(outcome.seconds for _, outcome in batch)
                    unsaved_rows = sum(len(split.test) for split in unsaved)
                    if (
                        batch_seconds > _SAVE_EVERY_SECONDS / 2
                        or unsaved_rows > _MOST_UNSAVED_ROWS
                        or time.monotonic() - saved_at > _SAVE_EVERY_SECONDS
                    ):
                        to_save = unsaved
                        unsaved = {}  # first, so that a failed write is not tried twice
                        self._save(to_save)
                        saved_at = time.monotonic()
                    yield from batch
        finally:
            self._save(unsaved)

    def _save(self, outcomes: Mapping[Split, Outcome]) -> None:
        if not (self.store and outcomes):
            return
        keys = self.keys(list(outcomes), self.study)
        outcome_by_key = dict(zip(keys, outcomes.values(), strict=True))
        self.store.write(self._destination, outcome_by_key, [split.cell for split in outcomes])

    @cached_property
    def _destination(self) -> Path:
        """The folder for new cells. They join only cells that proved to be of the same model."""
        assert self.store
        if not self.learner.may_change_unseen:
            return self.store.root / f"{self.study}.0"
        for folder, is_valid in self._is_valid.items():
            if is_valid and folder.name.startswith(f"{self.study}."):  # so, of the present format
                return folder
        new_folder = self.store.root / f"{self.study}.{uuid.uuid4().hex[:8]}"
        self._is_valid[new_folder] = True
        return new_folder
