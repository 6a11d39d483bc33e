"""The work behind `estimate`: every model on the same splits of one table."""

import os
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from ..data.dataset import Dataset
from ..errors import CapacityWarning, InputError
from ..learners.base import ModelError
from ..learners.networks.learner import TorchLearner
from ..learners.one_by_one import start_workers
from ..learners.pretrained import NoEncoder
from ..learners.scikit.named import build_model
from ..learners.scikit.preprocess import TableEncoder
from ..measure.rounds import Schedule
from ..progress import Progress, bar, duration, lines
from ..report.content import Report
from ..report.terminal import Terminal
from ..report.verdict import ENCODER, best_of
from ..results.comparison import compare
from ..results.estimation import Estimation, Question
from ..results.result import Result
from ..store.folder import Store
from ..tables.user_table import UserTable
from .models import Embedding

HEAT = 3  # replicates, after which a model that has clearly lost gets no more
_REPORT_SECONDS = 3
_PACE_SECONDS = 5  # after these, the pace is known
_LONG_SECONDS = 100
_ROWS_PER_MODEL = 500  # a model of no rows costs about as much as these


@dataclass
class Measuring:
    """`about` is the report with no results in it.

    At any time, `results` has the best answer so far for each model that has one.
    """

    about: Report
    table: UserTable
    data: Dataset
    question: Question
    schedule: Schedule
    n_jobs: int | None
    store: Path
    terminal: Terminal
    results: dict[str, Result] = field(default_factory=dict)
    warnings: dict[str, list[str]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)
    _work: dict[str, Estimation] = field(default_factory=dict)

    def run(self, models: dict[str, Any], embedding: Embedding | None, races: bool) -> None:
        """A budget is shared evenly. In a race, the later replicates have only the top sizes."""
        self.unfinished = [*models, *([ENCODER] if embedding else [])]
        first = replace(self.schedule, replicates=HEAT, whole=HEAT) if races else self.schedule
        for name in list(self.unfinished):
            if name in models:
                self._prepare(name, models[name], self.data)
            elif embedding:
                self._prepare_encoder(embedding)
            if name in self._work:
                self._measure(name, first)
            self.unfinished.remove(name)
            if not races:
                self.terminal.warn(self.warnings[name])
            if self.unfinished or races:
                self.terminal.status(f"So far: {self.report().decision[0]}")
        if races:
            self._finish_race()
            self.terminal.warn(note for own in self.warnings.values() for note in own)
        if self.table.segments is not None:
            with self._listening("segments"):
                try:
                    segments = best_of([*self.results.values()]).by(self.table.segments)
                    self.about = replace(self.about, segments=segments)
                except InputError as error:  # the rest of the report stands
                    warnings.warn(str(error), CapacityWarning, stacklevel=1)
            self.terminal.warn(self.warnings["segments"])

    def report(self) -> Report:
        results = [*self.results.values()]
        notes = [*self.about.warnings, *(note for own in self.warnings.values() for note in own)]
        for name in self.unfinished:
            state = "has only a first, rough answer" if name in self.results else "is missing"
            notes.append(f"The run was stopped, so {name} {state}.")
        how = "on nested halves of the rows, and scored on a held-out fifth"
        if self.data.test_rows:
            how = "on nested halves of the rows, and scored on the test file"
        elif self.table.order is not None:
            how = "on the most recent rows before each test window, and scored on that window"
        counts = " or ".join(f"{count:,}" for count in sorted({len(r.cells) for r in results}))
        method = (
            f"Each model was trained {counts} times {how} (the {self.schedule.protocol} protocol; "
            f"seed: {self.schedule.seed})."
        )
        summary = [*self.about.summary, *self.remarks]
        return replace(self.about, summary=summary, warnings=notes, results=results, method=method)

    def _finish_race(self) -> None:
        leader = best_of([*self.results.values()])
        for name, result in self.results.items():
            if result is not leader and compare(leader, result).first_has_won:
                self._remark(
                    f"{name} is clearly behind, now and in the forecast, so it gets only {HEAT} "
                    "replicates."
                )
            else:
                self.unfinished.append(name)
        for name in sorted(self.unfinished, key=lambda name: name != leader.name):
            self._measure(name, replace(self.schedule, whole=HEAT))
            self.unfinished.remove(name)

    def _remark(self, line: str) -> None:
        self.remarks.append(line)
        self.terminal.status(line)

    def _prepare_encoder(self, embedding: Embedding) -> None:
        with self._listening(ENCODER):
            try:
                features, line = embedding.features()
            except NoEncoder as error:
                warnings.warn(f"It is left out: {error}.", CapacityWarning, stacklevel=1)
                return
        self._remark(line)
        model = build_model("linear", features, self.table.task)
        self._prepare(ENCODER, model, replace(self.data, x=features))

    def _prepare(self, name: str, model: Any, data: Dataset) -> None:
        if _is_network(model) and isinstance(model[0], TableEncoder):
            width = clone(model[0]).fit(data.x).transform(data.x[:1]).shape[1]
            self.terminal.status(f"{name}: the network gets {width} inputs.")
        with self._listening(name):
            asked = self.question, self.schedule, Store(self.store), self.n_jobs
            self._work[name] = Estimation(name, model, data, *asked)

    def _measure(self, name: str, schedule: Schedule) -> None:
        if schedule.budget:
            left = schedule.started + schedule.budget - _REPORT_SECONDS - (now := time.monotonic())
            schedule = replace(schedule, budget=max(left / len(self.unfinished), 1), started=now)
        is_timed = schedule.budget or schedule.rtol
        with self._listening(name):
            if not self.results and (rough := self._work[name].first_answer(schedule)):
                with warnings.catch_warnings(action="ignore", category=CapacityWarning):
                    self._keep(rough)
                    self.terminal.status(f"First answer, still rough: {self.report().decision[0]}")
                if schedule.whole:  # a race, whose many short stages would each run alone
                    start_workers(self.n_jobs)
            with bar(name, lines(name)) if is_timed else self._progress(name, schedule) as progress:
                result = self._keep(self._work[name].run(schedule, progress))
            for note in result.warnings:
                if note not in self.data.splitting:
                    warnings.warn(note, CapacityWarning, stacklevel=1)

    def _keep(self, result: Result) -> Result:
        """Groups that a guard found are counted too, unless they are only copies of a row."""
        own, rows = self.table.groups, len(self.table.target) - self.table.test_rows
        record = replace(result.record, groups=None if own is None else len(set(own[:rows])))
        self.results[result.name] = replace(result, record=record)
        return self.results[result.name]

    @contextmanager
    def _listening(self, name: str) -> Iterator[None]:
        """Its errors and warnings get the name, and the warnings replace its earlier ones."""
        try:
            with (
                printing_to_stderr(),
                threadpool_limits(self.n_jobs),
                warnings.catch_warnings(record=True) as caught,
            ):
                warnings.simplefilter("always", CapacityWarning)
                yield
        except InputError as error:
            kept = (
                f"\nFinished models are kept in {self.store}."
                if isinstance(error, ModelError)
                else ""
            )
            raise InputError(f"{name}: {error}{kept}") from error
        found = [f"{name}: {w.message}" for w in caught if issubclass(w.category, CapacityWarning)]
        self.warnings[name] = list(dict.fromkeys(found))

    @contextmanager
    def _progress(self, name: str, schedule: Schedule) -> Iterator[Progress]:
        """Turns rows trained into time: most models are small, and cost more than their rows."""
        sizes = sorted(cell.n for cell in schedule.lay_out(self.data, schedule.replicates)[1])
        finished, started, has_hinted = -1, 0.0, False

        def report(rows: float, total_rows: float) -> None:
            nonlocal finished, started, has_hinted
            finished += 1
            if not finished:
                is_fresh = name in self.results or total_rows == sum(sizes)
                work = f"training {len(sizes):,} models" if is_fresh else "resuming"
                self.terminal.status(f"{name}: {work}.")
                started = time.monotonic()
            models = int(np.searchsorted(np.cumsum(sizes), total_rows)) + 1  # fewer if it resumes
            total = _ROWS_PER_MODEL * models + total_rows
            show(done := min(_ROWS_PER_MODEL * finished + rows, total), total)
            spent = time.monotonic() - started
            if not has_hinted and spent > _PACE_SECONDS and done:
                left = spent * (len(self.unfinished) * total / done - 1)
                if has_hinted := left > _LONG_SECONDS:
                    self.terminal.status(
                        f"The run will take about {duration(left)} more. For an answer sooner, "
                        "press Ctrl-C and add --budget 1m; finished models are kept."
                    )

        with bar(name, lines(name)) as show:
            yield report
        if finished < 0:
            self.terminal.status(f"{name}: all {len(sizes):,} models were already trained.")


def _is_network(model: Any) -> bool:
    return hasattr(model, "steps") and isinstance(model[-1], TorchLearner)


@contextmanager
def printing_to_stderr() -> Iterator[None]:
    """Keep what a user's model prints out of the results, also from C code and from workers."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(original, 1)
        os.close(original)
