"""The work behind `estimate`: every model on the same splits of one table."""

import os
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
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
from ..measure.rounds import Plan
from ..progress import Progress, bar, lines
from ..report.content import Report
from ..report.terminal import Terminal
from ..results.result import Result
from ..tables.user_table import UserTable

_REPORT_SECONDS = 3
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


def measure(
    path: Path,
    table: UserTable,
    data: Dataset,
    models: dict[str, Any],
    options: dict[str, Any],
    deadline: float | None,
    store: Path,
    terminal: Terminal,
) -> Report:
    """`options` are those of `estimate_capacity`. The time to the deadline is shared evenly."""
    per_row: dict[str, Any] = {"groups": data.groups, "order": data.order, "independent": True}
    per_row["weight_scores_only"] = data.weight_scores_only
    protocol = "halving" if table.order is None else "forward"
    plan = Plan(protocol, seed=options["seed"], max_rows=options["max_rows"])
    sizes = sorted(cell.n for cell in plan.lay_out(data, options["replicates"])[1])
    results: list[Result] = []
    notes = list(table.warnings)
    for name, model in models.items():
        if deadline:
            left = deadline - _REPORT_SECONDS - time.monotonic()
            options = options | {"budget": max(left / (len(models) - len(results)), 1)}
        if _is_network(model) and isinstance(model[0], TableEncoder):
            width = clone(model[0]).fit(table.features).transform(table.features[:1]).shape[1]
            terminal.status(f"{name}: the network gets {width} inputs.")
        try:
            with (
                printing_to_stderr(),
                threadpool_limits(options["n_jobs"]),
                warnings.catch_warnings(record=True) as caught,
                bar(name, lines(name))
                if deadline or options["rtol"]
                else _progress(name, sizes, terminal) as progress,
            ):
                warnings.simplefilter("always", CapacityWarning)
                result = estimate_capacity(
                    model,
                    table.features,
                    table.y,
                    sample_weight=table.weights,
                    task=table.task,
                    cache=store,
                    name=name,
                    progress=progress,
                    **per_row | options,
                )
        except InputError as error:
            kept = (
                f"\nFinished models are kept in {store}." if isinstance(error, ModelError) else ""
            )
            raise InputError(f"{name}: {error}{kept}") from error
        found = [f"{name}: {w.message}" for w in caught if issubclass(w.category, CapacityWarning)]
        terminal.warn(found)
        notes += found
        results.append(result)
    how = (
        "on nested halves of the rows, and scored on a held-out fifth"
        if table.order is None
        else "on the most recent rows before each test window, and scored on that window"
    )
    counts = " or ".join(
        f"{count:,}" for count in sorted({len(result.cells) for result in results})
    )
    method = (
        f"Each model was trained {counts} times {how} (the {protocol} protocol; seed: "
        f"{options['seed']})."
    )
    return Report(path.name, table.summary, notes, results, method, guards=data.splitting)


def _is_network(model: Any) -> bool:
    return hasattr(model, "steps") and isinstance(model[-1], TorchLearner)


@contextmanager
def _progress(name: str, sizes: Sequence[int], terminal: Terminal) -> Iterator[Progress]:
    """Turns rows trained into time spent: most models are small, and cost more than their rows."""
    finished = -1

    def report(rows: float, total_rows: float) -> None:
        nonlocal finished
        finished += 1
        if not finished:
            work = "resuming" if total_rows < sum(sizes) else f"training {len(sizes):,} models"
            terminal.status(f"{name}: {work}.")
        models = int(np.searchsorted(np.cumsum(sizes), total_rows)) + 1  # fewer if it resumes
        total = _ROWS_PER_MODEL * models + total_rows
        show(min(_ROWS_PER_MODEL * finished + rows, total), total)

    with bar(name, lines(name)) as show:
        yield report
    if finished < 0:
        terminal.status(f"{name}: all {len(sizes):,} models were already trained.")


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
