"""`advise` with `export`: write the trainings, and make a result of those that have come back.

A *cell* is one training, and a *split* is a cell with its rows. What comes back for it is either an
*outcome*, which holds its predictions, or just a score.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import pandas as pd

from ..advice.case import Decision
from ..data.dataset import Dataset
from ..errors import InputError
from ..estimate.evaluation import Evaluation
from ..estimate.metrics.base import Metric
from ..estimate.metrics.lookup import find_metric
from ..estimate.metrics.scored import Scored
from ..estimate.question import Question
from ..export.folder import JOBS, OUT, ExportFolder
from ..export.returns import Returns, read_returns
from ..export.score_curve import curve_of_scores
from ..measure.schedule import Schedule
from ..protocols.base import Layout
from ..protocols.cell import FEWEST_SIZES, Cell, Split
from ..results.estimation import result_of
from ..results.record import CurveRecord
from ..results.result import Result
from ..store.spill import Outcomes
from ..wording import listed
from .contest import Contest

MODEL = "your model"
DEFAULT_TRAININGS = 10
_MOST_JOBS_NAMED = 10


@dataclass(frozen=True)
class Export:
    """One run with `export`. The question and the schedule are `settled`."""

    folder: ExportFolder
    question: Question
    schedule: Schedule
    metric_was_named: bool

    def enter(self, contest: Contest) -> None:
        """Write the trainings, and give the contest the result of those that are back."""
        result = self.result()
        contest.listener.warn(self.warnings)
        contest.listener.status(self.progress)
        report = contest.blank_report
        contest.blank_report = replace(
            report,
            summary=[*report.summary, self.progress],
            warnings=[*report.warnings, *self.warnings],
            waiting=None if result else self.waiting(),
            open_trainings=self.open_trainings,
        )
        if result:
            contest.adopt(result)

    @cached_property
    def warnings(self) -> list[str]:
        """What is missing or malformed."""
        _, returns, warnings = self._state
        warnings = warnings + returns.problems
        if returns.missing and returns.count:
            names = returns.missing[:_MOST_JOBS_NAMED]
            if len(returns.missing) > _MOST_JOBS_NAMED:
                names.append(f"{len(returns.missing) - _MOST_JOBS_NAMED} more")
            warnings.append(f"There is no {OUT} yet for {listed(names)}.")
        return warnings

    @property
    def progress(self) -> str:
        """How many trainings have come back, in words."""
        splits, returns, _ = self._state
        return f"{returns.count} of the {len(splits)} trainings in {self.folder.root} are back."

    @property
    def open_trainings(self) -> int:
        splits, returns, _ = self._state
        return len(splits) - returns.count

    def result(self) -> Result | None:
        """Return the result of what has come back, or None if that makes no curve yet."""
        _, returns, _ = self._state
        cells = [*returns.outcomes, *returns.scores]
        if len({cell.n for cell in cells}) < FEWEST_SIZES:
            return None
        # Predictions give a paired curve, if each model's larger relatives are there too.
        if returns.scores or not self._are_nested(cells):
            return self._from_scores()
        models = Evaluation(
            self._layout.protocol,
            self._data,
            Outcomes(returns.outcomes.items()),
            pos_label=self.question.pos_label,
        )
        return result_of(MODEL, models, self.question)

    def waiting(self) -> Decision:
        """Return the decision for when there is no result yet."""
        root = self.folder.root
        return Decision(
            "cannot tell",
            MODEL,
            rows=0,
            cost=None,
            headline=f"Cannot tell yet: run the {self.open_trainings} open trainings of "
            f"{root / JOBS}, and then repeat this.",
            reasons=(
                f"Each job's folder takes its predictions, or just its score, as {OUT}.",
                f"A first answer needs {FEWEST_SIZES} sizes, so start at the top of the list.",
                f"{root / 'README.md'} has the details.",
            ),
        )

    @property
    def _data(self) -> Dataset:
        return self.folder.data

    @cached_property
    def _layout(self) -> Layout:
        layout, _ = self.schedule.lay_out(self._data)
        return layout

    @cached_property
    def _positive(self) -> int | None:
        return self._data.task.positive_class(self._data.y, self.question.pos_label)

    @cached_property
    def _metric(self) -> tuple[str, Metric]:
        return find_metric(self.question.metric, self._data, self._positive)

    @cached_property
    def _state(self) -> tuple[list[Split], Returns, list[str]]:
        """Write the folder, and return its trainings, what has come back, and any warnings."""
        _, cells = self.schedule.lay_out(self._data)
        splits = self._layout.splits(cells)
        jobs, warnings = self.folder.write(splits)
        return splits, read_returns(jobs, *self._metric, self.metric_was_named), warnings

    def _are_nested(self, cells: Sequence[Cell]) -> bool:
        """Whether each model but a largest one has the model of whose rows it got a half."""
        splits, _, _ = self._state
        sizes = sorted({split.cell.n for split in splits})
        larger = dict(pairwise(sizes))
        # Training set (block) b of one size is half of block b // 2 of the next.
        places = {(cell.replicate, cell.n, cell.block) for cell in cells}
        return all(
            (cell.replicate, larger[cell.n], cell.block // 2) in places
            for cell in cells
            if cell.n in larger
        )

    def _from_scores(self) -> Result:
        """Build the result from one score for each training. Predictions are reduced to theirs.

        The curve is that of the shortfall, which is the metric's distance from its best value.
        """
        splits, returns, _ = self._state
        name, metric = self._metric
        if name == "log_loss" and not self._data.task.has_probabilities:
            raise InputError("For a quantity, scores must be in a metric such as rmse or r2.")
        scores = dict(returns.scores)
        for cell, outcome in returns.outcomes.items():
            scored = Scored(outcome, self._data, self._positive, is_corrected=False)
            scores[cell] = float(metric.parts(scored).mean())
        shortfalls = {s: metric.shortfall(scores[s.cell]) for s in splits if s.cell in scores}
        curve = curve_of_scores(shortfalls, metric)
        is_loss = name == "log_loss"
        record = CurveRecord(
            rows=self._data.rows_in_hand,
            measurement=curve if is_loss else None,
            scores=pd.DataFrame({"n": curve.n}),
            protocol=self.schedule.protocol,
            metric=name,
            shortfall=None if is_loss else curve,
            scale=metric.custom_scale,
        )
        if metric.has_positive_class and self._positive is not None:
            record = replace(record, pos_label=str(self._data.names[self._positive]))
        return Result(MODEL, [], record, self.question.goal, self.question.threshold)
