"""Training one learner's cells as a schedule says, and evaluating them.

A *cell* is one model to train, with its training rows, its held-out rows and its seed.

A *replicate* is the cells that share their held-out rows. C is the learning capacity, and `rtol`
the wanted half-width of its interval, as a share of it.
"""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..errors import InputError
from ..estimate.evaluation import Evaluation
from ..progress import Progress
from ..protocols.base import Layout
from ..protocols.cell import FOLDS, Cell, Split
from ..store.spill import Outcomes
from . import budget, precision
from .cells import Cells
from .schedule import Schedule

_FIRST_LOOK_SECONDS = 10
_FIRST_LOOK_SHARE_OF_BUDGET = 0.1


class TrainingRun:
    """It remembers its models, so a later and larger schedule trains only what is new.

    `noise_std` and `pos_label` say how the models are scored, as in `estimate_capacity`.
    """

    def __init__(
        self,
        cells: Cells,
        n_jobs: int | None = None,
        noise_std: float | None = None,
        pos_label: object = None,
    ) -> None:
        self.cells = cells
        self.n_jobs = n_jobs
        self.noise_std = noise_std
        self.pos_label = pos_label
        self._outcomes = Outcomes[Cell]()

    def first_look(self, schedule: Schedule) -> Evaluation | None:
        """Measure a rough curve within a few seconds, from cells that the whole run needs too.

        Returns None if the whole run is stored or counts its trainings, or if the curve fails.
        """
        layout, wanted = schedule.lay_out(self.cells.data)
        protocol = layout.protocol
        if schedule.trainings or not protocol.NESTED:
            return None
        seconds = _FIRST_LOOK_SHARE_OF_BUDGET * (schedule.budget or math.inf)
        deadline = time.monotonic() + min(seconds, _FIRST_LOOK_SECONDS)
        first = [cell for cell in wanted if cell.replicate_number < protocol.FEWEST_REPLICATES]
        timed = self._timed(layout, first, deadline)
        if len(timed.stored) == len(first):
            return None
        try:
            return self._evaluate(layout, timed.first_stage())
        except InputError:  # so few models may all have failed
            return None

    def measure(self, schedule: Schedule, progress: Progress | None = None) -> Evaluation:
        """Train the schedule's cells and, with `rtol`, more replicates until C is precise."""
        layout, wanted = schedule.lay_out(self.cells.data)
        trained = self._train_what_fits(layout, wanted, schedule, progress)
        models = self._evaluate(layout, trained)
        while schedule.rtol and len(trained) == len(wanted) and _needs_more(models, schedule):
            earlier = schedule.replicates or 0
            added = min(FOLDS, schedule.max_replicates - earlier)
            # After one round of folds, new replicates skip the sizes that add little to C's
            # precision.
            smallest = precision.best_smallest_size(models.loss, added) if earlier >= FOLDS else 0
            schedule = replace(schedule, replicates=earlier + added)
            layout, cells = schedule.lay_out(self.cells.data)
            new = [c for c in cells if c.replicate_number >= earlier and c.n >= smallest]
            wanted = wanted + new
            with suppress(budget.OutOfTime):
                self._train(layout.splits(new), _watching_the_clock(schedule, progress))
                trained = wanted
            models = self._evaluate(layout, trained)

        largest_size = layout.sizes[0]
        if schedule.max_rows == largest_size:
            models.warnings.append(
                f"No model was trained on more than max_rows = {schedule.max_rows:,} of the "
                f"{self.cells.data.rows_in_hand:,} rows. What is said of larger sizes is a "
                "forecast."
            )
        models.warnings += self.cells.notes
        if schedule.budget:
            models.warnings += budget.shortfall_warnings(schedule.budget, wanted, trained)
        return models

    def _train_what_fits(
        self, layout: Layout, wanted: list[Cell], schedule: Schedule, progress: Progress | None
    ) -> list[Cell]:
        """Train the cells, or those that the budget allows, and return the ones to use."""
        if schedule.budget is None:
            self._train(layout.splits(wanted), progress)
            return wanted
        watch = _watching_the_clock(schedule, progress)
        trained = self._timed(layout, wanted, _deadline(schedule), watch).all_that_fit()
        if not trained:
            seconds = max((facts.seconds for facts in self._outcomes.facts.values()), default=0)
            one_model = f"One model takes {seconds:.2g} s. " if seconds else ""
            raise InputError(
                f"The budget ran out before three sizes were trained. {one_model}Allow more time."
            )
        return trained

    def _timed(
        self, layout: Layout, cells: list[Cell], deadline: float, progress: Progress | None = None
    ) -> budget.TimedTraining:
        """Return a `TimedTraining` of these cells, which knows those that are already done."""
        split_of = {split.cell: split for split in layout.splits(cells)}
        stored = self.cells.confirm(list(split_of.values()), self.n_jobs)

        def train(batch: Sequence[Cell]) -> dict[Cell, float]:
            self._train([split_of[cell] for cell in batch], progress)
            return {cell: self._outcomes.facts[cell].seconds for cell in batch}

        return budget.TimedTraining(
            cells=cells,
            stored={split.cell for split in stored} | (self._outcomes.keys() & split_of.keys()),
            in_stages=partial(layout.protocol.in_stages, data=self.cells.data),
            train=train,
            deadline=deadline,
        )

    def _train(self, splits: Sequence[Split], progress: Progress | None = None) -> None:
        new = [split for split in splits if split.cell not in self._outcomes]
        self._outcomes |= self.cells.obtain(new, self.n_jobs, progress)

    def _evaluate(self, layout: Layout, cells: list[Cell]) -> Evaluation:
        return Evaluation(
            layout.protocol,
            self.cells.data,
            self._outcomes.subset(cells),
            noise_std=self.noise_std,
            pos_label=self.pos_label,
        )


def _deadline(schedule: Schedule) -> float:
    """Return the `time.monotonic` at which training must end, to leave time to sum up."""
    assert schedule.budget
    return schedule.started + budget.SHARE_FOR_TRAINING * schedule.budget


def _watching_the_clock(schedule: Schedule, progress: Progress | None) -> Progress | None:
    """Under a budget, return a progress function that counts in seconds and ends the training."""
    if schedule.budget is None:
        return progress
    allowed = _deadline(schedule) - schedule.started

    def watch(done: float, total: float) -> None:
        spent = time.monotonic() - schedule.started
        if progress:
            progress(min(spent, allowed), allowed)
        if spent > allowed and done < total:
            raise budget.OutOfTime

    return watch


def _needs_more(models: Evaluation, schedule: Schedule) -> bool:
    """Whether to add replicates. If `rtol` is out of reach, the models' warnings say why."""
    replicates = schedule.replicates
    assert schedule.rtol and replicates
    reached = precision.relative_half_width(models.loss)
    if reached <= schedule.rtol:
        return False
    reason = precision.reason_to_stop(models.loss, replicates, schedule.max_replicates)
    if reason:
        models.warnings.append(
            f"After {replicates} replicates, C at the largest size is known to ±{reached:.0%}, "
            f"short of rtol = {schedule.rtol:g}: {reason}."
        )
    return not reason
