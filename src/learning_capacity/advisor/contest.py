"""Measuring several models on the same splits of one table.

A *replicate* measures a curve once, with one part of the rows held out. In a *race*, every model
gets a few in a first pass, and only those that may still win get the rest. The *encoder* is a
linear model on pretrained vectors of texts or images.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from ..data.dataset import Dataset
from ..errors import CapacityWarning, InputError
from ..estimate.metrics.base import Unscorable
from ..estimate.question import Question
from ..learners.base import ModelError
from ..learners.networks.learner import TorchLearner
from ..learners.pretrained import NoEncoder
from ..learners.scikit.named import build_model
from ..learners.scikit.preprocess import TableEncoder
from ..learners.workers import start_workers
from ..measure.schedule import Schedule
from ..report.public import CapacityResult, Report
from ..results.comparison import compare
from ..results.estimation import Estimation
from ..results.ranking import best_of
from ..results.result import Result
from ..store.folder import Store
from ..tables.user_table import UserTable
from .embedding import ENCODER, Embedding
from .listener import Listener
from .pace import Pace
from .remote import Remote

# In a race, a model that has clearly lost after so many replicates gets no more.
FIRST_HEAT = 2
# A budget keeps so much time for writing the report.
_REPORT_SECONDS = 3
# From so long on, each model that finishes brings an interim answer.
_SLOW_SECONDS = 15
# The name of a step whose warnings are of no use to the user.
_UNSHOWN = "the comparison"


@dataclass(kw_only=True)
class Contest:
    """At any time, `report()` holds the best answer so far for each model that has one."""

    # The report with no results in it.
    blank_report: Report
    table: UserTable
    data: Dataset
    question: Question
    schedule: Schedule
    n_jobs: int | None
    store: Store | None
    listener: Listener
    # Trains the models elsewhere first, if a profile is given.
    remote: Remote | None = None

    results: dict[str, CapacityResult] = field(default_factory=dict)
    _estimations: dict[str, Estimation] = field(default_factory=dict)
    _embedding: Embedding | None = None
    _unfinished: list[str] = field(default_factory=list)
    _had_first_pass: set[str] = field(default_factory=set)
    # By model, the warnings of its latest step.
    _warnings: dict[str, list[str]] = field(default_factory=dict)
    # Lines that join the summary of the input.
    _remarks: list[str] = field(default_factory=list)

    def run(self, models: dict[str, Any], embedding: Embedding | None, is_race: bool) -> None:
        """Measure each model in turn. In a race, all get a few replicates before any gets more."""
        self._embedding = embedding
        if self.remote:
            assert self.store
            self.store = self.remote.fill(self.store, models, embedding, self.data, self.schedule)
        is_race = is_race and (self.schedule.replicates or 0) > FIRST_HEAT
        self._unfinished = [*models, ENCODER] if embedding else list(models)
        for name, model in models.items():
            self._enter(name, model, self.data)
        if is_race and not all(estimation.is_begun for estimation in self._estimations.values()):
            start_workers(self.n_jobs)  # no one of a race's short steps would seem worth them
        for name in models:
            self._first_pass(name, is_race)
        if embedding:
            self._enter_encoder(embedding)
            self._first_pass(ENCODER, is_race)
        if is_race:
            self._finish_race()
            self.listener.warn(text for texts in self._warnings.values() for text in texts)
        if self.table.segments is not None:
            self._measure_segments()

    def challenge(self, defaults: dict[str, Any]) -> None:
        """Race the default models on the same splits, to tell the user if one beats theirs."""
        schedule = self.schedule.for_cheap_models(self.data)
        race = Contest(
            blank_report=self.blank_report,
            table=replace(self.table, segments=None),
            data=replace(self.data, unlabelled=None),
            question=self.question,
            schedule=schedule,
            n_jobs=self.n_jobs,
            store=self.store,
            listener=Listener(),
            remote=self.remote,
        )
        self.listener.activity("Measuring the default models, to compare with yours")
        with suppress(InputError):  # they may be unable to give this metric
            race.run(defaults, embedding=None, is_race=schedule.is_lean)
            best = best_of(list(race.results.values()))
            self.blank_report = replace(self.blank_report, challenger=best)

    def adopt(self, result: Result) -> None:
        """Take in the result of models that were trained elsewhere."""
        self._keep(result)
        own_warnings = [text for text in result.warnings if text not in self.data.split_notes]
        self._warnings[result.name] = own_warnings
        self.listener.warn(own_warnings)
        if self.table.segments is not None:
            self._measure_segments()

    def remeasure(self, name: str, change: Callable[[Dataset], Dataset]) -> Result:
        """Measure one of the models again, on a changed dataset. Its warnings are not shown."""
        if name not in self._estimations:
            raise InputError(f"{name} is not trained here.")
        earlier = self._estimations[name]
        self.listener.activity(f"Measuring what the last round has brought {name}")
        with self._step_of(_UNSHOWN):
            return Estimation(
                name,
                earlier.model,
                change(earlier.data),
                question=self.question,
                schedule=self.schedule,
                store=self.store,
                n_jobs=self.n_jobs,
            ).run()

    def model_for(self, name: str, table: UserTable) -> tuple[Any, pd.DataFrame] | None:
        """Return a model and its features for another table, if it gives probabilities here."""
        models = self.results[name].models
        if name not in self._estimations or not (models and models.has_probabilities):
            return None
        features = table.features
        if name == ENCODER and self._embedding:
            features, _ = replace(self._embedding, table=table).features()
        return self._estimations[name].model, features

    def report(self) -> Report:
        """Return the report as it stands. After Ctrl-C, its warnings name what is unfinished."""
        all_warnings = list(self.blank_report.warnings)
        for step, texts in self._warnings.items():
            if step != _UNSHOWN:
                all_warnings += texts
        for name in self._unfinished:
            state = "has only a first, rough answer" if name in self.results else "is missing"
            all_warnings.append(f"The run was stopped, so {name} {state}.")

        trained = [result for result in self.results.values() if result.facts]
        counts = sorted({len(result.cells) for result in trained})
        method = (
            f"Each model was trained {' or '.join(f'{count:,}' for count in counts)} times "
            f"{self.schedule.protocol_class.describe(self.data)} (the {self.schedule.protocol} "
            f"protocol; seed: {self.schedule.seed})."
        )
        return replace(
            self.blank_report,
            summary=[*self.blank_report.summary, *self._remarks],
            warnings=all_warnings,
            results=dict(self.results),
            method=method if counts else "",
        )

    def _enter(self, name: str, model: Any, data: Dataset) -> None:
        """Check a model, and get it ready to train."""
        if _is_network_on_table(model):
            table_encoder = clone(model[0]).fit(data.x)
            inputs = table_encoder.transform(data.x[:1]).shape[1]
            self.listener.status(f"{name}: the network gets {inputs} inputs.")
        with self._step_of(name):
            self._estimations[name] = Estimation(
                name,
                model,
                data,
                question=self.question,
                schedule=self.schedule,
                store=self.store,
                n_jobs=self.n_jobs,
            )

    def _enter_encoder(self, embedding: Embedding) -> None:
        """Encode the texts and images and enter a model on them, or warn if there is no encoder."""
        with self._step_of(ENCODER):
            try:
                features, encoder_names = embedding.features()
            except NoEncoder as error:
                warnings.warn(f"It is left out: {error}.", CapacityWarning, stacklevel=1)
                return
        self._remark(f"{ENCODER} is linear on the vectors of {encoder_names}.")
        model = build_model("linear", features, self.table.task)
        self._enter(ENCODER, model, replace(self.data, x=features))

    def _first_pass(self, name: str, is_race: bool) -> None:
        """Measure a model for the first time: in full or, in a race, with a few replicates."""
        schedule = self.schedule
        if is_race:
            schedule = replace(schedule, replicates=FIRST_HEAT)
        if name in self._estimations:  # an encoder may have been left out
            self._measure_or_leave_out(name, schedule)
        self._unfinished.remove(name)
        self._had_first_pass.add(name)
        if not is_race:
            self.listener.warn(self._warnings[name])
        is_slow = time.monotonic() - self.schedule.started > _SLOW_SECONDS
        if self.listener.wants_first_answer and is_slow and self.results and self._unfinished:
            self.listener.interim(f"So far: {self.report().decision.headline}")

    def _finish_race(self) -> None:
        """Give the other replicates to the leader, and to each model that may yet beat it."""
        leader = best_of(list(self.results.values()))
        self._unfinished = [leader.name]
        for name, result in self.results.items():
            if result is leader:
                continue
            if compare(leader, result).first_has_won:
                self._remarks.append(
                    f"{name} is clearly behind, now and in the forecast, so it gets only "
                    f"{FIRST_HEAT} replicates."
                )
            else:
                self._unfinished.append(name)
        for name in list(self._unfinished):
            self._measure_or_leave_out(name, self.schedule)
            self._unfinished.remove(name)

    def _measure_or_leave_out(self, name: str, schedule: Schedule) -> None:
        """Measure a model. If the metric cannot score it, the others go on without it."""
        try:
            self._measure(name, schedule)
        except InputError as error:
            is_last_hope = self._unfinished == [name] and self.results.keys() <= {name}
            if is_last_hope or not isinstance(error.__cause__, Unscorable):
                raise
            self.results.pop(name, None)
            self._warnings[name] = [f"{name} is left out, as {error.__cause__}"]

    def _measure(self, name: str, schedule: Schedule) -> None:
        """Train one model as the schedule says, show the progress, and keep its result."""
        estimation = self._estimations[name]
        if schedule.budget:
            schedule = self._share_of_budget(schedule)
        with self._step_of(name):
            if self.listener.wants_first_answer and not self.results:
                self._give_first_answer(estimation, schedule)
            with self.listener.progress(name) as show:
                if schedule.budget or schedule.rtol:  # the number of models is not known
                    result = estimation.run(schedule, show)
                else:
                    _, cells = schedule.lay_out(self.data)  # one for each model to train
                    pace = Pace(
                        name=name,
                        sizes=[cell.n for cell in cells],
                        learners_left=len(self._unfinished),
                        is_second_pass=name in self._had_first_pass,
                        show=show,
                        listener=self.listener,
                    )
                    result = estimation.run(schedule, pace)
                    pace.finish()
            self._keep(result)
            for text in result.warnings:
                if text not in self.data.split_notes:  # the summary has those
                    warnings.warn(text, CapacityWarning, stacklevel=1)

    def _share_of_budget(self, schedule: Schedule) -> Schedule:
        """Divide the time that is left evenly among the models that are."""
        assert schedule.budget
        now = time.monotonic()
        seconds_left = schedule.started + schedule.budget - _REPORT_SECONDS - now
        return replace(schedule, budget=max(seconds_left / len(self._unfinished), 1), started=now)

    def _give_first_answer(self, estimation: Estimation, schedule: Schedule) -> None:
        """Show a rough decision within seconds. Its warnings wait for the whole run."""
        rough = estimation.first_answer(schedule)
        if rough is None:
            return
        with warnings.catch_warnings(action="ignore", category=CapacityWarning):
            self._keep(rough)
            self.listener.interim(f"First answer, still rough: {self.report().decision.headline}")

    def _measure_segments(self) -> None:
        """Add the best model's curve for each value of the `by` column to the report."""
        with self._step_of("segments"):
            try:
                segments = best_of(list(self.results.values())).by(self.table.segments)
                self.blank_report = replace(self.blank_report, segments=segments)
            except InputError as error:  # the rest of the report stands
                warnings.warn(str(error), CapacityWarning, stacklevel=1)
        self.listener.warn(self._warnings["segments"])

    def _keep(self, result: Result) -> None:
        """Keep a model's latest result. Rows are bought by the groups of an id, even a guard's."""
        groups = self.table.groups
        count = None if groups is None else len(set(groups[: self.data.rows_in_hand]))
        record = replace(result.record, groups=count)
        self.results[result.name] = CapacityResult.of(replace(result, record=record))

    def _remark(self, line: str) -> None:
        self._remarks.append(line)
        self.listener.status(line)

    @contextmanager
    def _step_of(self, name: str) -> Iterator[None]:
        """Put a name before the errors and warnings of a step. They replace its earlier ones."""
        try:
            with (
                self.listener.running_user_code(),
                threadpool_limits(self.n_jobs),
                warnings.catch_warnings(record=True) as caught,
            ):
                warnings.simplefilter("always", CapacityWarning)
                yield
        except InputError as error:
            message = f"{name}: {error}"
            if isinstance(error, ModelError) and self.store:
                message += f"\nFinished models are kept in {self.store.root}."
            raise InputError(message) from error
        ours = [warning for warning in caught if issubclass(warning.category, CapacityWarning)]
        self._warnings[name] = list(dict.fromkeys(f"{name}: {w.message}" for w in ours))


def _is_network_on_table(model: Any) -> bool:
    """Whether it is a user's network behind our preprocessing, whose width it must match."""
    if not hasattr(model, "steps"):
        return False
    return isinstance(model[0], TableEncoder) and isinstance(model[-1], TorchLearner)
