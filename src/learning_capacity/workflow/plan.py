"""What a run would train, how much of it is done, and how long the rest should take here."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ..data.dataset import Dataset
from ..data.source import Extent, Unavailable, data_folder
from ..learners.kind import SAMPLE_ROWS, LearnerKind, Pace
from ..learners.networks.kinds import FullyConnected, Network
from ..measure.cells import Cells
from ..progress import duration
from ..protocols.base import Cell
from ..store.folder import Store
from .jobs import AnalysisJob, Training, held_out_rows
from .shares import cells_of
from .study import Study

_STAND_IN_ROWS = 6000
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
    targets, stopwatch = list(targets) or ["all"], _Stopwatch(study)
    lines = {name: Line(name) for name in study.experiments_behind(targets)}
    for name, line in lines.items():
        line.seconds = (
            0 if (study.folder / "numbers" / name / "fits.json").exists() else _SUMMARY_SECONDS
        )
    counted: set[Training] = set()
    for curve in study.curves_behind(targets):
        line = lines[curve.experiment]
        for job in study.jobs[curve.name]:
            if job in counted:
                line.note = "shares models with an experiment above"
                continue
            counted.add(job)
            if (data := stopwatch.data(curve.dataset)) is None:
                line.note = "counts data that is not at hand yet"
            cells, missing = (job.cells, job.cells) if data is None else _cells(study, job, data)
            line.models += len(cells)
            line.stored += len(cells) - len(missing)
            line.jobs += 1
            if missing:
                line.seconds += _START_SECONDS[job.uses_torch] + stopwatch.training(job, missing)
    for analysis in study.analyses_behind(targets):
        section = analysis.name.partition("/")[0]
        line = lines.setdefault(section, Line(section))
        line.jobs += 1
        if not study.output(analysis).exists():
            line.seconds += _START_SECONDS[True] + stopwatch.analysis(analysis)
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


class _Stopwatch:
    """The cost on this machine, from a few small models of the very same kind."""

    def __init__(self, study: Study) -> None:
        self.study, self.data = study, cache(self._load)
        self._paces: dict[str, Pace] = {}
        # The rows of a learner's largest job decide whether a kernel gets compiled.
        self._most_rows: dict[str, int] = {}
        for job in study.training.values():
            key, rows = repr([job.dataset, job.learner]), sum(cell.n for cell in job.cells)
            self._most_rows[key] = max(self._most_rows.get(key, 0), rows)

    def _load(self, dataset: str) -> Dataset | None:
        """The data set if it is at hand; planning downloads nothing."""
        settings = self.study.settings
        try:
            return settings.datasets[dataset].load(data_folder(settings.data_dir), download=False)
        except Unavailable:
            return None

    def training(self, job: Training, cells: Sequence[Cell]) -> float:
        rows = len(self.data(job.dataset) or ()) or job.extent.rows
        planned = self._most_rows[repr([job.dataset, job.learner])]
        sizes = np.array([(cell.n, held_out_rows(cell, rows)) for cell in cells])
        return float(self._pace(job.learner, job.dataset, job.extent, planned)(*sizes.T).sum())

    def analysis(self, job: AnalysisJob) -> float:
        """The job's own guess, corrected by how fast its network really trains here."""
        network: Network = FullyConnected(kind="fc", hidden=[100])  # the dynamics' are dense too
        dataset, extent = None, Extent(SAMPLE_ROWS, (784,), 2)
        if job.learner and job.extent:
            network, dataset, extent = job.learner, job.dataset, job.extent
        pace = self._pace(replace(network, epochs=1), dataset, extent, 0)
        per_row = np.diff(pace(np.array([0, 1]), np.zeros(2))).item()
        return float(job.seconds * per_row / network.seconds_per_row(extent))

    def _pace(self, learner: LearnerKind, dataset: str | None, extent: Extent, rows: int) -> Pace:
        if (key := repr([learner.plain(), dataset, rows])) not in self._paces:
            data = (self.data(dataset) if dataset else None) or _noise(extent)
            self._paces[key] = learner.pace(data, self.study.settings.device, rows)
        return self._paces[key]


def _noise(extent: Extent) -> Dataset:
    rng, rows = np.random.default_rng(0), min(extent.rows, _STAND_IN_ROWS)
    x = rng.standard_normal((rows, *extent.shape), dtype=np.float32)
    signal = x.reshape(rows, -1)[:, 0] + rng.standard_normal(rows)
    return Dataset(x, (signal.argsort().argsort() * extent.classes) // rows, extent.classes)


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
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    print(
        "\nHours are for one core (or the GPU, where networks use one), from a short measurement "
        f"here.\nOn this machine's {cores} cores: about {duration(total.seconds / cores)}."
    )
