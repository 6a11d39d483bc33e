"""Turning the rows that have been trained into progress in time."""

import time

import numpy as np

from ..progress import Progress, duration
from .listener import Listener

# A model of no rows costs about as much as training on so many rows does.
_ROWS_PER_MODEL = 500
# After so long, the pace is known.
_PACE_SECONDS = 5
# A run that has more than this to go mentions the budget.
_LONG_SECONDS = 100


class Pace:
    """A progress function for one learner, whose models have these `sizes`.

    It is called once at the start, and then as each model finishes. `learners_left` counts this
    learner too.
    """

    def __init__(
        self, name: str, sizes: list[int], learners_left: int, show: Progress, listener: Listener
    ) -> None:
        self.name = name
        self.cumulative_rows = np.cumsum(sorted(sizes))
        self.learners_left = learners_left
        self.show = show
        self.listener = listener
        self.calls = 0
        self.started = 0.0
        self.has_hinted = False

    def __call__(self, rows_done: float, rows_to_train: float) -> None:
        # Some of the models may be stored already.
        models_to_train = int(np.searchsorted(self.cumulative_rows, rows_to_train)) + 1
        if not self.calls:
            self.listener.status(f"{self.name}: training {len(self.cumulative_rows):,} models.")
            self.started = time.monotonic()
        total = _ROWS_PER_MODEL * models_to_train + rows_to_train
        done = min(_ROWS_PER_MODEL * self.calls + rows_done, total)
        self.calls += 1
        self.show(done, total)
        if done and not self.has_hinted:
            self._hint_at_the_budget(share_done=done / total)

    def finish(self) -> None:
        """Say so if there was nothing to train."""
        if not self.calls:
            count = len(self.cumulative_rows)
            self.listener.status(f"{self.name}: all {count:,} models were already trained.")

    def _hint_at_the_budget(self, share_done: float) -> None:
        spent = time.monotonic() - self.started
        left = spent * (self.learners_left / share_done - 1)
        if spent > _PACE_SECONDS and left > _LONG_SECONDS:
            self.has_hinted = True
            self.listener.status(
                f"The run will take about {duration(left)} more. For an answer sooner, press "
                "Ctrl-C and add --budget 1m; finished models are kept."
            )
