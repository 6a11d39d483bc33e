"""Turning the rows that have been trained into progress in time."""

import time
from dataclasses import dataclass

import numpy as np

from ..progress import Progress, duration
from .listener import Listener

# A model of no rows costs about as much as training on so many rows does.
_ROWS_PER_MODEL = 500
# After so long, the pace is known.
_PACE_SECONDS = 5
# A run that has more than this to go mentions the budget.
_LONG_SECONDS = 100


@dataclass(kw_only=True)
class Pace:
    """A progress function for one learner. It is called at the start, and as each model ends."""

    name: str
    # The training rows of each model.
    sizes: list[int]
    # It counts this learner too.
    learners_left: int
    # Whether the user has heard of this learner already, as in a race.
    is_second_pass: bool
    show: Progress
    listener: Listener

    def __post_init__(self) -> None:
        self.cumulative_rows = np.cumsum(sorted(self.sizes))
        self.calls = 0
        self.started = 0.0
        self.has_hinted = False

    def __call__(self, rows_done: float, rows_to_train: float) -> None:
        # Some of the models may be stored already.
        models_to_train = int(np.searchsorted(self.cumulative_rows, rows_to_train)) + 1
        if not self.calls:
            self._announce(f"training {len(self.cumulative_rows):,} models.")
            self.started = time.monotonic()
        # Work is counted in rows, with a fixed cost for each model. `calls` counts the finished.
        total = _ROWS_PER_MODEL * models_to_train + rows_to_train
        done = min(_ROWS_PER_MODEL * self.calls + rows_done, total)
        self.calls += 1
        self.show(done, total)
        if done and not self.has_hinted:
            self._hint_at_the_budget(share_done=done / total)

    def finish(self) -> None:
        """Say so if there was nothing to train."""
        if not self.calls:
            self._announce(f"all {len(self.cumulative_rows):,} models were already trained.")

    def _announce(self, text: str) -> None:
        if not self.is_second_pass:
            self.listener.status(f"{self.name}: {text}")

    def _hint_at_the_budget(self, share_done: float) -> None:
        """Mention --budget if much time is left, taking the other learners to be as slow."""
        spent = time.monotonic() - self.started
        left = spent * (self.learners_left / share_done - 1)
        if spent > _PACE_SECONDS and left > _LONG_SECONDS:
            self.has_hinted = True
            self.listener.status(
                f"The run will take about {duration(left)} more. For an answer sooner, press "
                "Ctrl-C and add --budget 1m; finished models are kept."
            )
