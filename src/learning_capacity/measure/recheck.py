"""Whether stored cells are still what a user's model gives, found by training a few again.

No reading of code sees every file, library and variable that a model uses.
"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..learners.base import Learner, Work
from ..outcome import Outcome
from ..protocols.base import FOLDS, Split

VARIABLE = "LEARNING_CAPACITY_RECHECK"
_SHARE_OF_THE_COST = 0.09  # of training the stored cells, in rows and in seconds
_TOLERANCE = 1e-3  # above what another processor's rounding does, and far under any interval
Read = Callable[[Split], Outcome]


def is_wanted() -> bool:
    mode = os.environ.get(VARIABLE) or "always"
    if mode not in ("always", "never"):
        raise InputError(f"{VARIABLE} must be always or never, not {mode!r}.")
    return mode == "always"


class Recheck:
    """`doubts` has the reason for each folder that failed."""

    def __init__(self, learner: Learner, data: Dataset, n_jobs: int | None) -> None:
        self.learner, self.data, self.work = learner, data, Work(n_jobs)
        self.doubts: dict[Path, str] = {}
        self._fresh: dict[Split, Outcome] = {}

    def passes(self, folder: Path, seconds: Mapping[Split, float], read: Read) -> bool:
        """For cells under this model's own name. `seconds` is what each of them cost."""
        by_size = sorted(seconds, key=lambda split: split.cell)
        same = self.learner.recognises(self.data, read(by_size[0]))
        if same is None:
            chosen = [by_size[0], *self._largest_affordable(by_size, seconds)]
            odd = next((split for split in chosen if not self._repeats(split, read)), None)
            if odd and not agree(self._fresh[odd], self._train(odd)):
                self.doubts[folder] = (
                    "it gives other predictions each time for the same rows and seed, so there is "
                    f"no telling whether it has changed. Make it follow its seed, or set {VARIABLE}"
                    "=never if you know that it has not"
                )
                return False
            same = odd is None
        if not same:
            self.doubts[folder] = (
                "it no longer gives the stored predictions, so something that it uses has "
                "changed, such as a file, a library or a variable"
            )
        return same

    def proves_the_same(self, stored: list[Split], read: Read) -> bool:
        """For cells under another name, which may be of other data too. So every row is used."""
        by_size = sorted(stored, key=lambda split: split.cell)
        smallest: dict[tuple[int, int], Split] = {}
        for split in by_size:
            smallest.setdefault((split.cell.bootstrap, split.cell.fold), split)
        chosen = list(smallest.values())[:FOLDS]
        scored = np.unique(np.concatenate([split.test for split in chosen]))
        enough = self.learner.telling_rows if len(scored) == len(self.data) else None
        chosen.append(next((s for s in by_size if enough and s.cell.n >= enough), by_size[-1]))
        return all(self._repeats(split, read) for split in chosen)

    def _largest_affordable(
        self, by_size: list[Split], seconds: Mapping[Split, float]
    ) -> list[Split]:
        """Some changes, such as that of a limit on a tree's depth, show only on many rows."""
        if self.learner.telling_rows:
            return []
        first, rows = by_size[0], sum(split.cell.n for split in by_size)
        rows_left = _SHARE_OF_THE_COST * rows - first.cell.n
        seconds_left = _SHARE_OF_THE_COST * sum(seconds.values())
        larger = [split for split in by_size if first.cell.n < split.cell.n <= rows_left]
        return [split for split in larger if seconds[split] <= seconds_left][-1:]

    def _repeats(self, split: Split, read: Read) -> bool:
        if split not in self._fresh:
            self._fresh[split] = self._train(split)
        return agree(read(split), self._fresh[split])

    def _train(self, split: Split) -> Outcome:
        ((_, outcome),) = (
            pair for batch in self.learner.train(self.data, [split], self.work) for pair in batch
        )
        return outcome


def agree(stored: Outcome, fresh: Outcome) -> bool:
    """Whether two models said the same of their held-out rows, but for rounding."""
    if stored.score.shape != fresh.score.shape:
        return False
    if not len(fresh.score):
        return stored.status == fresh.status
    if not len(fresh.right):  # residuals, in the target's units
        scale = np.sqrt(np.mean(fresh.score**2))
        return np.allclose(stored.score, fresh.score, rtol=0, atol=_TOLERANCE * scale + 1e-12)
    return (
        np.allclose(stored.score, fresh.score, rtol=_TOLERANCE, atol=_TOLERANCE)
        and np.array_equal(stored.voters, fresh.voters)
        and np.mean(stored.right != fresh.right) <= _TOLERANCE
    )
