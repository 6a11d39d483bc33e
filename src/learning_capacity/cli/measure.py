"""The work behind `estimate`: every model on the same splits of one table."""

import os
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from ..api import estimate_capacity
from ..data.dataset import Dataset
from ..errors import CapacityWarning, InputError
from ..learners.base import ModelError
from ..learners.networks.learner import TorchLearner
from ..learners.own_code import CommandLearner
from ..learners.scikit.named import build_model
from ..learners.scikit.preprocess import TableEncoder
from ..measure.rounds import Schedule
from ..progress import Progress, bar, duration, lines
from ..report.content import Report
from ..report.terminal import Terminal
from ..results.result import Result
from ..tables.user_table import UserTable

_REPORT_SECONDS = 3
_PACE_SECONDS, _LONG_SECONDS = (
    5,
    100,
)  # the pace is known after the one, and --budget named over the other
_ROWS_PER_MODEL = 500  # a model of no rows costs about as much as these


def build_models(
    names: Sequence[str],
    table: UserTable,
    commands: Sequence[str] = (),
    timeout: float | None = None,
) -> dict[str, Any]:
    """All are built before any is trained, so that a misspelt name costs no time."""
    names = [name if ":" in name else name.casefold() for name in names]
    with printing_to_stderr():
        models = {name: build_model(name, table.features, table.task) for name in names}
    for command in commands:
        (learner := CommandLearner(command, timeout)).check()
        models[command if learner.name in models else learner.name] = learner
    return models


@dataclass
class Measuring:
    """`about` is the report with no results in it, and `options` are `estimate_capacity`'s.

    At any time, `results` has the best answer so far for each model that has one.
    """

    about: Report
    table: UserTable
    data: Dataset
    options: dict[str, Any]
    store: Path
    terminal: Terminal
    results: dict[str, Result] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)

    @property
    def protocol(self) -> str:
        return "halving" if self.table.order is None else "forward"

    def run(self, models: dict[str, Any], deadline: float | None) -> None:
        """The time to the deadline is shared evenly."""
        self.unfinished = list(models)
        for name, model in models.items():
            left = deadline and deadline - _REPORT_SECONDS - time.monotonic()
            self._measure(
                name, model, None if left is None else max(left / len(self.unfinished), 1)
            )
            self.unfinished.remove(name)
            if self.unfinished:
                self.terminal.status(f"So far: {self.report().decision[0]}")

    def report(self) -> Report:
        results, notes = [*self.results.values()], [*self.about.warnings, *self.notes]
        for name in self.unfinished:
            state = "has only a first, rough answer" if name in self.results else "is missing"
            notes.append(f"The run was stopped, so {name} {state}.")
        how = "on nested halves of the rows, and scored on a held-out fifth"
        if self.table.order is not None:
            how = "on the most recent rows before each test window, and scored on that window"
        counts = " or ".join(f"{count:,}" for count in sorted({len(r.cells) for r in results}))
        method = (
            f"Each model was trained {counts} times {how} (the {self.protocol} protocol; seed: "
            f"{self.options['seed']})."
        )
        return replace(self.about, warnings=notes, results=results, method=method)

    def _measure(self, name: str, model: Any, budget: float | None) -> None:
        table, data = self.table, self.data
        if _is_network(model) and isinstance(model[0], TableEncoder):
            width = clone(model[0]).fit(table.features).transform(table.features[:1]).shape[1]
            self.terminal.status(f"{name}: the network gets {width} inputs.")
        try:
            with (
                printing_to_stderr(),
                threadpool_limits(self.options["n_jobs"]),
                warnings.catch_warnings(record=True) as caught,
                bar(name, lines(name))
                if budget or self.options["rtol"]
                else self._progress(name) as progress,
            ):
                warnings.simplefilter("always", CapacityWarning)
                result = estimate_capacity(
                    model,
                    table.features,
                    table.y,
                    groups=data.groups,
                    order=data.order,
                    independent=True,  # the guards have had their say
                    sample_weight=table.weights,
                    weight_scores_only=data.weight_scores_only,
                    task=table.task,
                    cache=self.store,
                    name=name,
                    budget=budget,
                    progress=progress,
                    first_answer=None if self.results else self._show_first,
                    **self.options,
                )
                self._keep(result)
                self.results[name].beside  # noqa: B018 - its warnings belong here
        except InputError as error:
            kept = f"\nFinished models are kept in {self.store}."
            raise InputError(
                f"{name}: {error}{kept if isinstance(error, ModelError) else ''}"
            ) from error
        found = [f"{name}: {w.message}" for w in caught if issubclass(w.category, CapacityWarning)]
        self.terminal.warn(found)
        self.notes += found

    def _keep(self, result: Result) -> None:
        """Copies of a row were passed as groups too, but nobody buys those."""
        groups = None if self.table.groups is None else len(set(self.table.groups))
        self.results[result.name] = replace(result, record=replace(result.record, groups=groups))

    def _show_first(self, result: Result) -> None:
        with warnings.catch_warnings(action="ignore", category=CapacityWarning):
            self._keep(result)
            self.terminal.status(f"First answer, still rough: {self.report().decision[0]}")

    @contextmanager
    def _progress(self, name: str) -> Iterator[Progress]:
        """Turns rows trained into time: most models are small, and cost more than their rows."""
        options = self.options
        schedule = Schedule(self.protocol, seed=options["seed"], max_rows=options["max_rows"])
        sizes = sorted(cell.n for cell in schedule.lay_out(self.data, options["replicates"])[1])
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
