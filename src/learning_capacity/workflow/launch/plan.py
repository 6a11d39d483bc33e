"""What a run would train, how much of it is done, and how long the rest should take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import joblib

from ...data.dataset import Dataset
from ...data.source import Unavailable, data_folder
from ...measure.cells import Cells
from ...processes import unwinding_on_signals
from ...progress import duration
from ...protocols.base import Cell
from ...store.folder import Store
from ..config.jobs import Training, cost
from ..config.shares import cells_of
from ..config.study import Study

_TRIAL_ROWS = 1000
# Starting Python and importing, per job that trains and per job that sums up.
_START_SECONDS = {True: 4.0, False: 1.5}
_SUMMARY_SECONDS = 6.0


@dataclass
class Line:
    name: str
    models: int = 0
    stored: int = 0
    jobs: int = 0
    seconds: float = 0.0
    note: str = ""


def plan(study: Study, targets: Sequence[str]) -> list[Line]:
    targets, at_hand = list(targets) or ["all"], cache(partial(_at_hand, study))
    lines = {name: Line(name) for name in study.experiments_behind(targets)}
    for name, line in lines.items():
        fits = Path(study.settings.record or study.folder, "numbers", name, "fits.json")
        line.seconds = 0 if fits.exists() else _SUMMARY_SECONDS
    counted: set[Training] = set()
    for curve in study.curves_behind(targets):
        line = lines[curve.experiment]
        for job in study.jobs[curve.name]:
            if job in counted:
                line.note = "shares models with an experiment above"
                continue
            counted.add(job)
            if not study.why_due(curve):
                line.models, line.stored = (
                    line.models + len(job.cells),
                    line.stored + len(job.cells),
                )
                continue
            if (data := at_hand(curve.dataset)) is None:
                line.note = "counts data that is not at hand yet"
            cells, missing = (job.cells, job.cells) if data is None else _cells(study, job, data)
            line.models += len(cells)
            line.stored += len(cells) - len(missing)
            line.jobs += 1
            if missing:
                training = cost(job.learner, job.extent, missing) * _slowness(job, data)
                line.seconds += _START_SECONDS[job.uses_torch] + training
    for analysis in study.analyses_behind(targets):
        section = analysis.name.partition("/")[0]
        line = lines.setdefault(section, Line(section))
        line.jobs += 1
        if study.why_due(analysis) and not study.output(analysis).exists():
            line.seconds += _START_SECONDS[True] + analysis.seconds
    return list(lines.values())


def _cells(study: Study, job: Training, data: Dataset) -> tuple[list[Cell], list[Cell]]:
    """A job's cells, and those of them that the store lacks."""
    whole = study.settings.datasets[job.dataset].whole_rows(len(data))
    layout = job.protocol.on_data(data, study.settings.seed, whole)
    cells = cells_of(job.share, layout.cells)
    if not study.store.exists():
        return cells, cells
    stored = Cells(job.learner.learner(data), data, Store(study.store)).locate(layout.splits(cells))
    held = {split.cell for split in stored}
    return cells, [cell for cell in cells if cell not in held]


def _at_hand(study: Study, dataset: str) -> Dataset | None:
    """Planning downloads nothing."""
    settings = study.settings
    try:
        return settings.datasets[dataset].load(data_folder(settings.data_dir), download=False)
    except Unavailable:
        return None


def _slowness(job: Training, data: Dataset | None) -> float:
    """The cost model knows nothing of a user's code, so one small cell of that is timed."""
    if data is None or not job.learner.runs_users_code:
        return 1.0
    layout = job.protocol.on_data(data)
    cell = min(layout.cells, key=lambda cell: abs(cell.n - _TRIAL_ROWS))
    with unwinding_on_signals():
        outcomes = Cells(job.learner.learner(data), data).obtain(layout.splits([cell]), n_jobs=1)
    return outcomes[cell].seconds / cost(job.learner, job.extent, [cell])


def print_plan(study: Study, targets: Sequence[str]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    lines = plan(study, targets)
    sums = (
        sum(getattr(line, name) for line in lines)
        for name in ("models", "stored", "jobs", "seconds")
    )
    total = Line("total", *sums)  # type: ignore[arg-type]
    numbers = (Column(name, justify="right") for name in ("models", "done", "jobs", "hours left"))
    table = Table(f"scale {study.settings.scale}", *numbers, "", box=None)
    for line in [*lines, total]:
        counts = (f"{line.models:,}", f"{line.stored:,}") if line.models else ("", "")
        table.add_row(line.name, *counts, f"{line.jobs:,}", f"{line.seconds / 3600:.3f}", line.note)
    Console(highlight=False).print(table)
    cores = joblib.cpu_count()
    print(
        "\nHours are for one core of a recent server, and are good to a factor of about 2.\n"
        f"On this machine's {cores} cores: about {duration(total.seconds / cores)}."
    )
