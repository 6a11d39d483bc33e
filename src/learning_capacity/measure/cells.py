"""The one way from cells to the store. The Python interface, the commands and the rules take it."""

import hashlib
import time
import uuid
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from ..data.dataset import Dataset
from ..files import digest
from ..learners.base import Learner, Work
from ..outcome import Outcome
from ..processes import unwinding_on_signals
from ..progress import Progress
from ..protocols.base import Split
from ..store import older_formats
from ..store.cell_file import seconds_in
from ..store.checkpoints import Checkpoints
from ..store.folder import Store, read_located
from ..store.spill import DiskSpill, Outcomes
from . import recheck

# Cheap cells share a file; a killed process loses at most this much finished work.
_SAVE_EVERY_SECONDS = 0.5
_MOST_UNSAVED_ROWS = 200_000


class Place(NamedTuple):
    """Where the store has a cell."""

    key: str
    file: Path


class Cells:
    """The cells of one learner on one data set. With no store, nothing is kept.

    `notes` say why stored cells were not used.
    """

    def __init__(self, learner: Learner, data: Dataset, store: Store | None = None) -> None:
        self.learner, self.data, self.store = learner, data, store
        self.notes: list[str] = []
        self._passed: dict[Path, bool] = {}  # the folders that were checked
        self._shelf = DiskSpill()

    @cached_property
    def study(self) -> str:
        """Their name in the store: all that is known to decide a result, but rows and seed."""
        return digest([self.data.checksum, self.learner.identity(self.data), self.learner.version])

    def obtain(
        self, splits: Sequence[Split], n_jobs: int | None = None, progress: Progress | None = None
    ) -> Outcomes:
        """Each cell's outcome. Those that the store lacks are trained, and saved as they finish."""
        places = self.confirm(splits, n_jobs)
        split_of = {place.key: split for split, place in places.items()}
        stored = read_located(dict(places.values()), self.data)
        kept = {split_of[key]: self._shelf.put(outcome) for key, outcome in stored}
        missing = [split for split in splits if split not in kept]
        self.train(missing, n_jobs, progress, lambda s, o: kept.update({s: self._shelf.put(o)}))
        return Outcomes((split.cell, kept[split]) for split in splits)

    def locate(self, splits: Sequence[Split]) -> dict[Split, Place]:
        """The places of those cells that are stored, and not known to be out of date."""
        places: dict[Split, Place] = {}
        for folder in self.store.folders(self.study) if self.store else ():
            if self._passed.get(folder, True):
                places |= self._held(folder, [split for split in splits if split not in places])
        return places

    def confirm(self, splits: Sequence[Split], n_jobs: int | None = None) -> dict[Split, Place]:
        """The same, once a model that may have changed unseen has shown that it has not."""
        if not (self.store and self.learner.may_change_unseen):
            return self.locate(splits)
        check, places = recheck.Recheck(self.learner, self.data, n_jobs), dict[Split, Place]()
        own = sorted(self.store.folders(self.study), key=lambda folder: -folder.stat().st_mtime)
        others = [f for f in older_formats.older_folders(self.store.root) if f not in own]
        with unwinding_on_signals():
            for folder in [f for f in own + others if self._passed.get(f, True)]:
                held = self._held(folder, [split for split in splits if split not in places])
                if held and folder not in self._passed:
                    self._passed[folder] = self._judge(check, folder, held, folder in own)
                if self._passed.get(folder):
                    places |= held
        if len(places) < len(splits):
            for doubt in dict.fromkeys(check.doubts.values()):
                self.notes.append(f"The model was trained again: {doubt}.")
        return places

    def train(
        self,
        splits: Sequence[Split],
        n_jobs: int | None = None,
        progress: Progress | None = None,
        keep: Callable[[Split, Outcome], None] = lambda split, outcome: None,
    ) -> None:
        if not splits:
            return
        total, done = float(sum(split.cell.n for split in splits)), 0.0

        def advance(rows: float) -> None:
            nonlocal done
            done += rows
            if progress:
                progress(min(done, total), total)

        advance(0)
        folder = self.store.root / "checkpoints" / self.study if self.store else None
        work = Work(n_jobs, Checkpoints(folder), advance)
        with unwinding_on_signals(), closing(self._saved(splits, work)) as finished:
            for split, outcome in finished:
                keep(split, outcome)

    def keys(self, splits: Sequence[Split], study: str) -> list[str]:
        """Each cell's key: the study, its training and held-out rows, and its seed."""
        arrays = {id(rows): rows for split in splits for rows in (split.train, split.test)}

        @cache  # many cells share one held-out fold
        def rows_hash(identifier: int) -> str:
            return hashlib.sha256(arrays[identifier].astype("<i8").tobytes()).hexdigest()

        def key(split: Split) -> str:
            parts = [study, rows_hash(id(split.train)), rows_hash(id(split.test)), split.model_seed]
            return digest([*parts, *self.learner.variant(len(split.train))])

        return [key(split) for split in splits]

    def _held(self, folder: Path, splits: Sequence[Split]) -> dict[Split, Place]:
        assert self.store
        keys = self.keys(splits, folder.stem)
        files = self.store.locate(folder, keys) if keys else {}
        pairs = zip(splits, keys, strict=True)
        return {split: Place(key, files[key]) for split, key in pairs if key in files}

    def _judge(
        self, check: recheck.Recheck, folder: Path, held: dict[Split, Place], is_own: bool
    ) -> bool:
        def read(split: Split) -> Outcome:
            return next(read_located(dict([held[split]]), self.data))[1]

        if not is_own:
            if same := check.proves_the_same(list(held), read):
                older_formats.pass_on(folder, self.study)
            return same
        if not recheck.is_wanted():
            return True
        files = {place.file for place in held.values()}
        seconds = {key: cost for file in files for key, cost in seconds_in(file).items()}
        return check.passes(folder, {split: seconds[held[split].key] for split in held}, read)

    def _saved(
        self, splits: Sequence[Split], work: Work
    ) -> Generator[tuple[Split, Outcome], None, None]:
        unsaved: dict[Split, Outcome] = {}
        saved_at = time.monotonic()
        try:
            with closing(self.learner.train(self.data, splits, work)) as batches:
                for batch in batches:
                    unsaved.update(batch)
                    costly = sum(outcome.seconds for _, outcome in batch) > _SAVE_EVERY_SECONDS / 2
                    large = sum(len(split.test) for split in unsaved) > _MOST_UNSAVED_ROWS
                    if costly or large or time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
                        saving, unsaved = unsaved, {}
                        self._save(saving)
                        saved_at = time.monotonic()
                    yield from batch
        finally:
            self._save(unsaved)

    def _save(self, outcomes: Mapping[Split, Outcome]) -> None:
        if self.store and outcomes:
            keys = self.keys(list(outcomes), self.study)
            by_key = dict(zip(keys, outcomes.values(), strict=True))
            self.store.write(self._destination, by_key, [split.cell for split in outcomes])

    @cached_property
    def _destination(self) -> Path:
        """New cells join only those that were found to be of the same model."""
        assert self.store
        if not self.learner.may_change_unseen:
            return self.store.root / f"{self.study}.0"
        passed = (f for f, same in self._passed.items() if same and f.stem == self.study != f.name)
        folder = next(passed, self.store.root / f"{self.study}.{uuid.uuid4().hex[:8]}")
        self._passed[folder] = True
        return folder
