"""One model on one dataset, from a user's question to the result.

A *cell* is one trained model, and a *schedule* says which to train. A *record* is all that was
measured of a curve, with no model and no data in it.
"""

from dataclasses import replace
from numbers import Integral
from typing import Any

from ..data.dataset import Dataset
from ..errors import InputError
from ..estimate.evaluation import Evaluation
from ..estimate.question import Question
from ..estimate.wrong_labels import share_of_wrong_labels
from ..learners.user_model import learner_for_task
from ..measure.cells import Cells
from ..measure.schedule import Schedule, check_positive
from ..measure.training_run import TrainingRun
from ..progress import Progress
from ..store.folder import Store
from .record import CurveRecord, RunFacts
from .result import Result


class Estimation:
    """It checks all that it can before any training. A second run trains only what is new."""

    def __init__(
        self,
        name: str,
        model: Any,
        data: Dataset,
        *,
        question: Question,
        schedule: Schedule,
        store: Store | None,
        n_jobs: int | None,
    ) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"n_jobs must be a number of cores, or None for all, not {n_jobs!r}.")
        check_positive("noise_std", question.noise_std)
        self.name = name
        self.model = model
        self.data = data
        self.schedule = schedule.settled(data)
        learner = learner_for_task(model, data.task.name)
        self.question = question.settled(data, schedule.protocol_class, [model])
        self._training = TrainingRun(
            Cells(learner, data, store), n_jobs, question.noise_std, question.pos_label
        )

    @property
    def is_begun(self) -> bool:
        """Whether the store has any of this model's cells for this data."""
        cells = self._training.cells
        return bool(cells.store and cells.store.folders(cells.study))

    def first_answer(self, schedule: Schedule) -> Result | None:
        """Return a rough result after a few seconds, if the run has more to do than that."""
        models = self._training.first_look(schedule)
        try:
            return result_of(self.name, models, self.question) if models else None
        except InputError:  # one fold may not define the metric
            return None

    def run(self, schedule: Schedule | None = None, progress: Progress | None = None) -> Result:
        """Train the models of a schedule, by default its own, and return the result."""
        models = self._training.measure(schedule or self.schedule, progress)
        return result_of(self.name, models, self.question)


def result_of(name: str, models: Evaluation, question: Question) -> Result:
    """Return the result of some trained models, for a `settled` question."""
    record = CurveRecord.of(models, question.metric)
    if not (question.trust_labels or models.has_corrections):
        record = replace(record, wrong_labels=share_of_wrong_labels(models))
    warnings = models.data.notes + models.data.split_notes
    if models.protocol.CAVEAT:
        warnings.append(models.protocol.CAVEAT)
    return Result(
        name=name,
        warnings=warnings + models.warnings,
        record=record,
        goal=question.goal,
        threshold=question.threshold,
        facts=RunFacts.of(models),
        models=models,
    )
