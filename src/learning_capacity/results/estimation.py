"""One model on one data set, from a user's question to the result."""

from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..estimate.advice.decision import checked_threshold
from ..estimate.energy import Aggregate
from ..estimate.labels import positive_class
from ..estimate.metric_curve import checked_goal, checked_metric
from ..estimate.metrics.base import Scored
from ..learners.scikit import traits
from ..learners.user_model import learner_of
from ..measure.cells import Cells
from ..measure.rounds import Schedule, first_look, measure_in_rounds
from ..outcome import regressed
from ..progress import Progress
from ..protocols import PROTOCOLS
from ..store.folder import Store
from .record import CurveRecord, RunFacts
from .result import Result


@dataclass(frozen=True)
class Question:
    """`metric` is a name, a scorer or a function, and the other two are in its units."""

    metric: Any = None
    goal: float | None = None
    threshold: float | None = None

    def settled(self, data: Dataset, schedule: Schedule, models: list[Any]) -> "Question":
        """With the default metric, and refused before any training if it cannot be answered."""
        if (
            self.metric is None
            and data.classes
            and isinstance(self.goal, Real)
            and 0.5 <= self.goal <= 1
        ):
            raise InputError(
                f"The goal {self.goal:g} could be a score or a log-loss. Name its metric, such as "
                "accuracy, roc_auc or log_loss."
            )
        if self.threshold is not None and PROTOCOLS[schedule.protocol].IN_TIME:
            raise InputError("With order, the advice is about older rows, and takes no threshold.")
        if data.classes and schedule.noise_std is not None:
            raise InputError(
                "noise_std is for regression, and this is classification. Leave it out."
            )
        voters = [model for model in models if data.classes and traits.gives_only_votes(model)]
        usual = "accuracy" if voters else "log_loss" if data.classes else "rmse"
        asked = usual if self.metric is None else self.metric
        _, metric = checked_metric(asked, data, positive_class(data, schedule.pos_label))
        for model in voters:
            metric.refuse_votes(data.classes == 2 and hasattr(model, "decision_function"))
        if not data.classes:  # as for the MAPE of a target that is 0
            perfect = regressed(np.arange(len(data)), data.y, data.y)
            metric.parts(Scored(perfect, data, is_corrected=False))
        goal = None if self.goal is None else checked_goal(metric, self.goal)
        return Question(asked, goal, checked_threshold(metric, self.threshold))


class Estimation:
    """It may be run again with more replicates, and then finds its earlier cells in the store."""

    def __init__(
        self,
        name: str,
        model: Any,
        data: Dataset,
        question: Question,
        schedule: Schedule,
        store: Store | None,
        n_jobs: int | None,
    ) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"n_jobs must be a number of cores, or None for all, not {n_jobs!r}.")
        if len(data.folds) > 1 and schedule.rtol:
            raise InputError("cv gives the replicates, so rtol cannot add any. Leave one out.")
        if data.folds and not data.test_rows:
            schedule = replace(schedule, replicates=len(data.folds))
        self.name, self.schedule, self.n_jobs = name, schedule, n_jobs
        self.cells = Cells(learner_of(model, data.classes > 0), data, store)
        self.question = question.settled(data, schedule, [model])

    def first_answer(self, schedule: Schedule) -> Result | None:
        """A rough result after a few seconds, if the run has more to do."""
        if found := first_look(self.cells, schedule, self.n_jobs):
            with suppress(InputError):  # one fold may not define the metric
                return self._result(found)
        return None

    def run(self, schedule: Schedule, progress: Progress | None) -> Result:
        *_, found = measure_in_rounds(self.cells, schedule, self.n_jobs, progress)
        return self._result(found)

    def _result(self, found: Aggregate) -> Result:
        data, asked = self.cells.data, self.question
        record = CurveRecord.of(found, asked.metric)
        notes = [
            *data.notes,
            *data.splitting,
            *filter(None, [found.protocol.CAVEAT]),
            *found.warnings,
        ]
        return Result(
            self.name, notes, record, asked.goal, asked.threshold, RunFacts.of(found), found
        )
