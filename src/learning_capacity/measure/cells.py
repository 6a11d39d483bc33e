"""The one way from cells to the store. The Python interface, the commands and the rules take it."""

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from ..data.dataset import Dataset
from ..files import digest
from ..learners.base import Learner, Work
from ..progress import Progress
from ..protocols.base import Cell, Split
from ..store.checkpoints import Checkpoints
from ..store.folder import Store, read_located
from ..store.outcome import Outcome

# Cheap cells share a file; a killed process loses at most this much finished work.
_SAVE_EVERY_SECONDS = 0.5


class Place(NamedTuple):
    """Where the store has a cell."""

    key: str
    file: Path


class Cells:
    """The cells of one learner on one data set. With no store, nothing is kept."""

    def __init__(self, learner: Learner, data: Dataset, store: Store | None = None) -> None:
        self.learner, self.data, self.store = learner, data, store

    @cached_property
    def study(self) -> str:
        """The name of their folder in the store: all that decides a result but rows and seed."""
        return digest([self.data.checksum, self.learner.identity(self.data), self.learner.version])

    def obtain(
        self, splits: Sequence[Split], n_jobs: int | None = None, progress: Progress | None = None
    ) -> dict[Cell, Outcome]:
        """Each cell's outcome. Those that the store lacks are trained, and saved as they finish."""
        places = self.locate(splits, claim=True)
        stored = read_located(dict(places.values()))
        outcomes = {cell: stored[place.key] for cell, place in places.items()}
        if missing := [split for split in splits if split.cell not in outcomes]:
            outcomes.update(self._train(missing, n_jobs, progress))
        return {split.cell: outcomes[split.cell] for split in splits}

    def locate(self, splits: Sequence[Split], claim: bool = False) -> dict[Cell, Place]:
        """The places of those cells that are stored, under the present name or a former one."""
        places: dict[Cell, Place] = {}
        for study in self._studies(claim):
            assert self.store
            missing = [split for split in splits if split.cell not in places]
            keys = cell_keys(study, missing)
            files = self.store.locate(study, keys)
            places |= {
                split.cell: Place(key, files[key])
                for split, key in zip(missing, keys, strict=True)
                if key in files
            }
            if len(places) == len(splits):
                break
        return places

    def _studies(self, claim: bool) -> Iterator[str]:
        if self.store is not None:
            if (self.store.root / self.study).exists():
                yield self.study
            for former in map(digest, self.learner.former_identities(self.data)):
                exists = (self.store.root / former).exists()
                if exists and self.store.passes_to(former, self.study, claim=claim):
                    yield former

    def _train(
        self, splits: Sequence[Split], n_jobs: int | None, progress: Progress | None
    ) -> dict[Cell, Outcome]:
        total, done = float(sum(split.cell.n for split in splits)), 0.0

        def advance(rows: float) -> None:
            nonlocal done
            done += rows
            if progress:
                progress(min(done, total), total)

        advance(0)
        folder = self.store.root / "checkpoints" / self.study if self.store else None
        work = Work(n_jobs, Checkpoints(folder), advance)
        outcomes: dict[Cell, Outcome] = {}
        unsaved: dict[Split, Outcome] = {}
        saved_at = time.monotonic()
        try:
            with closing(self.learner.train(self.data, splits, work)) as batches:
                for batch in batches:
                    outcomes |= {split.cell: outcome for split, outcome in batch}
                    unsaved.update(batch)
                    costly = sum(outcome.seconds for _, outcome in batch) > _SAVE_EVERY_SECONDS / 2
                    if costly or time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
                        saving, unsaved = unsaved, {}
                        self._save(saving)
                        saved_at = time.monotonic()
        finally:
            self._save(unsaved)
        return outcomes

    def _save(self, outcomes: Mapping[Split, Outcome]) -> None:
        if self.store and outcomes:
            by_key = zip(cell_keys(self.study, list(outcomes)), outcomes.values(), strict=True)
            self.store.write(self.study, dict(by_key), [split.cell for split in outcomes])


def cell_keys(study: str, splits: Sequence[Split]) -> list[str]:
    """Each cell's key: the study, its training and held-out rows, and its seed."""
    arrays = {id(rows): rows for split in splits for rows in (split.train, split.test)}

    @cache  # many cells share one held-out fold
    def rows_hash(identifier: int) -> str:
        return hashlib.sha256(arrays[identifier].astype("<i8").tobytes()).hexdigest()

    return [
        digest([study, rows_hash(id(split.train)), rows_hash(id(split.test)), split.model_seed])
        for split in splits
    ]
