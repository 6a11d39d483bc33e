"""What a run would train, how much of it is done, and how long the rest should take.

A *cell* is one model to train, and a *share* the part of a curve's cells that one job trains. The
*store* keeps finished cells. A *record* is a folder of finished results, and `study.why_due` is
empty for those that it holds up to date.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import joblib

from ...data.dataset import Dataset
from ...data.source import Unavailable, data_folder
from ...measure.cells import Cells
from ...processes import unwinding_on_signals
from ...progress import duration
from ...protocols.cell import Cell
from ...store.folder import Store
from ..config.jobs import Share, TrainingJob, estimated_seconds
from ..config.shares import select_cells
from ..config.study import Study
from ..record.unfinished import unfinished_store

_TRIAL_ROWS = 1000  # a user's model is timed on a cell of about this size
# Starting Python and importing, for a job that trains.
_START_SECONDS = 1.5
_START_SECONDS_WITH_TORCH = 4.0
_SUMMARY_SECONDS = 6.0  # to aggregate, fit and draw an experiment


@dataclass
class PlanRow:
    """An experiment, or a section of analyses. `seconds` is the work left, for one core."""

    name: str
    models: int = 0
    stored: int = 0
    jobs: int = 0
    seconds: float = 0.0
    note: str = ""


def plan(study: Study, targets: Sequence[str]) -> list[PlanRow]:
    """Return a row for each experiment and each section of analyses behind the targets."""
    targets = list(targets) or ["all"]
    planner = _Planner(study)
    rows = [planner.experiment_row(name) for name in study.experiments_behind(targets)]
    sections: dict[str, PlanRow] = {}
    for analysis in study.analyses_behind(targets):
        section = analysis.name.partition("/")[0]
        row = sections.setdefault(section, PlanRow(section))
        row.jobs += 1
        if study.why_due(analysis) and not study.output(analysis).exists():
            row.seconds += _START_SECONDS_WITH_TORCH + analysis.seconds
    return [*rows, *sections.values()]


def print_plan(study: Study, targets: Sequence[str]) -> None:
    """Print the plan as a table with its total, and the time that it takes on this machine."""
    from rich.console import Console
    from rich.table import Table

    rows = plan(study, targets)
    total = PlanRow(
        "total",
        models=sum(row.models for row in rows),
        stored=sum(row.stored for row in rows),
        jobs=sum(row.jobs for row in rows),
        seconds=sum(row.seconds for row in rows),
    )
    table = Table(f"scale {study.settings.scale}", box=None)
    for heading in ("models", "done", "jobs", "hours left"):
        table.add_column(heading, justify="right")
    table.add_column("")
    for row in [*rows, total]:
        models = f"{row.models:,}" if row.models else ""
        stored = f"{row.stored:,}" if row.models else ""
        hours = f"{row.seconds / 3600:.3f}"
        table.add_row(row.name, models, stored, f"{row.jobs:,}", hours, row.note)
    Console(highlight=False).print(table)
    cores = joblib.cpu_count()
    print(
        "\nHours are for one core of a recent server, and are good to a factor of about 2.\n"
        f"On this machine's {cores} cores: about {duration(total.seconds / cores)}."
    )


class StoredShare:
    """A share's cells on the real data, and those that the store or the record has already."""

    def __init__(self, study: Study, share: Share, data: Dataset) -> None:
        curve = share.curve
        layout = share.protocol.on_data(data, curve.seed, curve.source.whole_rows(len(data)))
        self.cells = select_cells(share.selector, layout.cells)
        self.files = {}  # the file of each cell that is stored
        stores = [Store(study.store)]
        if study.record:
            stores.append(unfinished_store(study.record.folder))
        for store in stores:
            if store.root.exists():
                cells = Cells(curve.kind.learner(data), data, store)
                for split, location in cells.locate(layout.splits(self.cells)).items():
                    self.files[split.cell] = location.file

    @property
    def missing(self) -> list[Cell]:
        return [cell for cell in self.cells if cell not in self.files]


class _Planner:
    """Counts each share and each job once, although several experiments may need it."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._counted_shares: set[Share] = set()
        self._counted_jobs: set[TrainingJob] = set()
        self._data = cache(self._load_without_download)

    def experiment_row(self, experiment: str) -> PlanRow:
        """Count an experiment's models, jobs and time, except what earlier rows counted."""
        row = PlanRow(experiment)
        if not (self.study.output_folder / "numbers" / experiment / "fits.json").exists():
            row.seconds += _SUMMARY_SECONDS
        due_curves = []
        shares_to_train = set()
        for curve in self.study.curves[experiment]:
            if self.study.why_due(curve):
                due_curves.append(curve)
            for share in self.study.shares[curve.name]:
                if share in self._counted_shares:
                    row.note = "shares models with an experiment above"
                elif not self.study.why_due(curve):
                    row.models += len(share.cells)
                    row.stored += len(share.cells)
                elif self._count_cells(share, row):
                    shares_to_train.add(share)
                self._counted_shares.add(share)

        for job in self.study.jobs_for(due_curves):
            if job in self._counted_jobs:
                continue
            self._counted_jobs.add(job)
            row.jobs += 1
            if shares_to_train.intersection(job.shares):
                row.seconds += _START_SECONDS_WITH_TORCH if job.uses_torch else _START_SECONDS
        return row

    def _count_cells(self, share: Share, row: PlanRow) -> bool:
        """Add a share's models and training time to the row. Return whether any is missing."""
        data = self._data(share.curve.dataset)
        if data is None:
            row.note = "counts data that is not at hand yet"
            row.models += len(share.cells)
            row.seconds += share.seconds
            return True
        stored = StoredShare(self.study, share, data)
        row.models += len(stored.cells)
        row.stored += len(stored.files)
        if not stored.missing:
            return False
        seconds = estimated_seconds(share.curve.kind, share.extent, stored.missing)
        if share.curve.kind.runs_users_code:
            seconds *= _measured_slowness(share, data)
        row.seconds += seconds
        return True

    def _load_without_download(self, dataset: str) -> Dataset | None:
        settings = self.study.settings
        try:
            return settings.datasets[dataset].load(data_folder(settings.data_dir), download=False)
        except Unavailable:
            return None


def _measured_slowness(share: Share, data: Dataset) -> float:
    """Return one small cell's time over its estimate, which knows nothing of a user's code."""
    kind = share.curve.kind
    layout = share.protocol.on_data(data)
    cell = min(layout.cells, key=lambda cell: abs(cell.n - _TRIAL_ROWS))
    with unwinding_on_signals():
        outcomes = Cells(kind.learner(data), data).obtain(layout.splits([cell]), n_jobs=1)
    return outcomes[cell].seconds / estimated_seconds(kind, share.extent, [cell])
