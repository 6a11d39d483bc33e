"""Train stored cells again and compare, to learn whether a model still gives them.

No reading of code sees every file, library and variable that a model uses. The store and the
record both ask `Recheck.compare`.

A *cell* is one model to train, with its training rows, its held-out rows and its seed.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..learners.base import Learner, Work
from ..outcome import Outcome
from ..protocols.cell import FOLDS, Split

VARIABLE = "LEARNING_CAPACITY_RECHECK"
TOLERANCE = 1e-3  # above what another processor's rounding does, and far under any interval
_SHARE_OF_THE_COST = 0.09  # of training the stored cells, in rows and in seconds

_CHANGED = (
    "it no longer gives the stored predictions, so something that it uses has changed, such as a "
    "file, a library or a variable"
)
_IGNORES_ITS_SEED = (
    "it gives other predictions each time for the same rows and seed, so there is no telling "
    f"whether it has changed. Make it follow its seed, or set {VARIABLE}=never if you know that it "
    "has not"
)

Comparison = TypeVar("Comparison")
ReadStored = Callable[[Split], Outcome]


def is_enabled() -> bool:
    """Whether stored cells are to be checked. A user can vouch for a model instead."""
    mode = os.environ.get(VARIABLE) or "always"
    if mode not in ("always", "never"):
        raise InputError(f"{VARIABLE} must be always or never, not {mode!r}.")
    return mode == "always"


class Recheck:
    """Trains one learner's cells again, each at most once, and stores nothing."""

    def __init__(self, learner: Learner, data: Dataset, n_jobs: int | None) -> None:
        self.learner = learner
        self.data = data
        self.n_jobs = n_jobs
        self._fresh: dict[Split, Outcome] = {}

    def compare(
        self, splits: Sequence[Split], comparison: Callable[[Split, Outcome], Comparison]
    ) -> list[Comparison]:
        """Train these cells again, and return what `comparison` makes of each fresh outcome."""
        untrained = [split for split in splits if split not in self._fresh]
        if untrained:
            for batch in self.learner.train(self.data, untrained, Work(self.n_jobs)):
                self._fresh.update(batch)
        return [comparison(split, self._fresh[split]) for split in splits]

    def why_changed(self, seconds: Mapping[Split, float], read: ReadStored) -> str:
        """Return why cells under this model's own hash cannot be used, or "" if they can.

        `seconds` holds the stored cells, with what each of them cost.

        `read` gives a cell's stored outcome.
        """
        by_size = sorted(seconds, key=lambda split: split.cell)
        smallest = by_size[0]
        is_recognised = self.learner.recognises(self.data, read(smallest))
        if is_recognised is not None:
            return "" if is_recognised else _CHANGED
        for split in [smallest, *self._largest_affordable(by_size, seconds)]:
            if not self._gives(split, read(split)):
                return _CHANGED if self._follows_its_seed(split) else _IGNORES_ITS_SEED
        return ""

    def can_inherit(self, stored: Sequence[Split], read: ReadStored) -> bool:
        """Whether cells under an older format's hash are this model's.

        They may be of other data, so the sample covers five folds as well as the largest size.
        """
        by_size = sorted(stored, key=lambda split: split.cell)
        smallest_by_replicate: dict[tuple[int, int], Split] = {}
        for split in by_size:
            smallest_by_replicate.setdefault((split.cell.bootstrap, split.cell.fold), split)
        sample = list(smallest_by_replicate.values())[:FOLDS]

        # A network's long training turns rounding into another model, so a short one stands in.
        large = by_size[-1]
        scored_rows = np.unique(np.concatenate([split.test for split in sample]))
        # The fewest rows on which a training still exercises all the learner's settings.
        enough_rows = self.learner.telling_rows
        if enough_rows and len(scored_rows) == len(self.data):
            large = next((split for split in by_size if split.cell.n >= enough_rows), large)
        return all(self._gives(split, read(split)) for split in [*sample, large])

    def _largest_affordable(
        self, by_size: list[Split], seconds: Mapping[Split, float]
    ) -> list[Split]:
        """Return the largest cell that keeps the check cheap, in a list that may be empty.

        Some changes, such as that of a limit on a tree's depth, show only on many rows.
        """
        if self.learner.telling_rows:
            return []
        smallest_rows = by_size[0].cell.n
        most_rows = _SHARE_OF_THE_COST * sum(split.cell.n for split in by_size) - smallest_rows
        most_seconds = _SHARE_OF_THE_COST * sum(seconds.values())
        affordable = [
            split
            for split in by_size
            if smallest_rows < split.cell.n <= most_rows and seconds[split] <= most_seconds
        ]
        return affordable[-1:]

    def _gives(self, split: Split, expected: Outcome) -> bool:
        """Whether the model, trained again, gives these predictions but for rounding."""

        def agrees(split: Split, fresh: Outcome) -> bool:
            if expected.score.shape != fresh.score.shape:
                return False
            if not len(fresh.score):  # neither has predictions
                return expected.status == fresh.status
            return self.data.task.agree(expected, fresh, TOLERANCE)

        return all(self.compare([split], agrees))

    def _follows_its_seed(self, split: Split) -> bool:
        """Whether training a cell yet again gives what this check has just got for it."""
        return Recheck(self.learner, self.data, self.n_jobs)._gives(split, self._fresh[split])
