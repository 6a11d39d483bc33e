"""Training one learner's cells as a schedule says, and evaluating them."""

import math
import time
from collections.abc import Sequence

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


class _OutOfTime(Exception):
    """Ends a stage of training from inside its progress callback."""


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

        Returns None if the whole run would be as quick, or if the rough curve fails.
        """
        layout, wanted = schedule.lay_out(self.cells.data)
        protocol = layout.protocol
        splits = _splits(layout, wanted, schedule)
        is_stored = len(self.cells.confirm(splits, self.n_jobs)) == len(splits)
        if is_stored or schedule.replicates == 1 or not protocol.NESTED:
            return None

        seconds = _FIRST_LOOK_SHARE_OF_BUDGET * (schedule.budget or math.inf)
        deadline = time.monotonic() + min(seconds, _FIRST_LOOK_SECONDS)
        first = [s for s in splits if s.cell.replicate_number < protocol.FEWEST_REPLICATES]
        for stage in budget.stages_by_size(first):
            self._train(stage)
            if time.monotonic() > deadline:
                break
        try:
            return self._evaluate(layout, [split.cell for split in stage])
        except InputError:  # so few models may all have failed
            return None

    def measure(self, schedule: Schedule, progress: Progress | None = None) -> Evaluation:
        """Train the schedule's cells and, with `rtol`, more replicates until C is precise."""
        replicates = schedule.replicates
        layout, wanted = schedule.lay_out(self.cells.data)
        models, is_complete = self._round(layout, wanted, [], schedule, progress)
        while schedule.rtol and is_complete and _needs_more(models, schedule, replicates):
            added = min(FOLDS, schedule.max_replicates - replicates)
            smallest = 0
            if replicates >= FOLDS:
                smallest = precision.best_smallest_size(models.loss, added)
            layout, cells = schedule.lay_out(self.cells.data, replicates + added)
            new = [c for c in cells if c.replicate_number >= replicates and c.n >= smallest]
            models, is_complete = self._round(
                layout, new, list(models.outcomes), schedule, progress
            )
            replicates += added
        return models

    def _round(
        self,
        layout: Layout,
        wanted: list[Cell],
        earlier: list[Cell],
        schedule: Schedule,
        progress: Progress | None,
    ) -> tuple[Evaluation, bool]:
        """Add the `wanted` cells to the `earlier` ones, and say whether there was time for all."""
        splits = _splits(layout, wanted, schedule)
        wanted = [split.cell for split in splits]
        if schedule.budget is None:
            self._train(splits, progress)
            trained = earlier + wanted
            left_out = []
        else:
            self.cells.confirm(splits, self.n_jobs)  # once, and not for each small stage
            stages = [splits] if earlier else self._stages(layout, splits)
            trained = earlier + self._train_in_time(stages, schedule, progress)
            if not trained:
                raise InputError(
                    "The budget ran out before three sizes were trained. Allow more time."
                )
            left_out = budget.shortfall_warnings(schedule.budget, wanted, trained)

        models = self._evaluate(layout, trained)
        if schedule.max_rows == layout.sizes[0]:
            models.warnings.append(
                f"No model was trained on more than max_rows = {schedule.max_rows:,} of the "
                f"{self.cells.data.rows_in_hand:,} rows. What is said of larger sizes is a "
                "forecast."
            )
        models.warnings += self.cells.notes + left_out
        return models, not left_out

    def _stages(self, layout: Layout, splits: list[Split]) -> list[list[Split]]:
        if layout.protocol.estimator(self.cells.data).IS_SHUFFLED:
            return budget.stages_by_size_then_replicate(splits)
        return budget.stages_by_size(splits)

    def _train_in_time(
        self, stages: list[list[Split]], schedule: Schedule, progress: Progress | None
    ) -> list[Cell]:
        """Train stage after stage, and return the cells of those that ended within the budget."""
        assert schedule.budget
        started = time.monotonic()
        deadline = schedule.started + budget.SHARE_FOR_TRAINING * schedule.budget

        def watch_the_clock(done: float, total: float) -> None:
            now = time.monotonic()
            if progress:
                progress(min(now, deadline) - started, deadline - started)
            if now > deadline and done < total:
                raise _OutOfTime

        trained: dict[Cell, None] = {}
        for stage in stages:
            try:
                self._train(stage, watch_the_clock)
            except _OutOfTime:
                break
            trained |= dict.fromkeys(split.cell for split in stage)
        return list(trained)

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


def _splits(layout: Layout, cells: list[Cell], schedule: Schedule) -> list[Split]:
    """Give the cells their rows. A budget leaves out the smallest sizes of a huge table."""
    if schedule.budget:
        sizes = layout.sizes[: budget.MOST_SIZES]
        cells = [cell for cell in cells if cell.n in sizes]
    return layout.splits(cells)


def _needs_more(models: Evaluation, schedule: Schedule, replicates: int) -> bool:
    """Whether to add replicates. If `rtol` is out of reach, the models' warnings say why."""
    assert schedule.rtol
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
