"""How long one model's training will take, and how far it has come."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import joblib
import numpy as np
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from ..data.dataset import codes
from ..protocols import FOLDS
from ..report.terminal import Terminal
from ..tables.cell_text import counted
from ..tables.user_table import UserTable

_WORKER_START_SECONDS = 3
_LOG_EVERY_SECONDS = 20  # where there is no terminal to draw a bar on


def trial_cost(model: Any, table: UserTable, sizes: Sequence[int]) -> tuple[float, float] | None:
    """Seconds per model and per training row, from fits at two small sizes.

    None for a network, whose copies train together, and for a model that fails: the real run
    reports that, with its cell.
    """
    if not hasattr(model[-1], "fit"):
        return None
    y = table.target if table.task == "regression" else codes(table.target)
    rows = np.random.default_rng(0).permutation(len(y))
    small = min(sizes)
    large = max(max(sizes) // 4, 2 * small)

    def seconds(n: int) -> float:
        started = time.perf_counter()
        fitted = clone(model).fit(table.features.iloc[rows[:n]], y[rows[:n]])
        fitted.predict(table.features.iloc[rows[-len(y) // FOLDS :]])
        return time.perf_counter() - started

    try:
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            least = min(seconds(small), seconds(small))  # the first also pays for imports
            per_row = max(seconds(large) - least, 0) / (large - small)
    except Exception:
        return None
    return max(least - per_row * small, 0), per_row


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(5, round(seconds / 5) * 5)} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"


class _Tracker:
    """Turns rows trained into time spent: most models are small, and cost more than their rows."""

    def __init__(self, name: str, sizes: Sequence[int], terminal: Terminal, bar: Progress) -> None:
        self.name, self.sizes, self.terminal, self.bar = name, sorted(sizes), terminal, bar
        self.finished = 0

    def start(self, rows: float, cost: tuple[float, float] | None) -> None:
        # A resumed run is told only the rows that are left. Large models are trained first.
        count = int(np.searchsorted(np.cumsum(self.sizes), rows)) + 1
        self.per_model, self.per_row = cost or (0.0, 1.0)
        self.total = self.per_model * count + self.per_row * rows
        cores = joblib.cpu_count()
        resumed = rows < sum(self.sizes)
        work = "resuming" if resumed else f"training {len(self.sizes):,} models"
        seconds = self.total / cores + _WORKER_START_SECONDS
        guess = f", about {duration(seconds)} on {counted(cores, 'free core')}" if cost else ""
        self.terminal.status(f"{self.name}: {work}{guess}.")
        self.task = self.bar.add_task(self.name, total=1.0)
        self.started = self.logged = time.monotonic()

    def advance(self, rows: float) -> None:
        self.finished += 1
        share = min((self.per_model * self.finished + self.per_row * rows) / self.total, 1.0)
        self.bar.update(self.task, completed=share)
        now = time.monotonic()
        if self.bar.disable and now - self.logged > _LOG_EVERY_SECONDS and 0 < share < 1:
            left = duration((now - self.started) * (1 - share) / share)
            self.terminal.status(f"{self.name}: {share:.0%} done, about {left} left.")
            self.logged = now


@contextmanager
def training_progress(
    name: str, model: Any, table: UserTable, sizes: Sequence[int], terminal: Terminal
) -> Iterator[Callable[[float, float], None]]:
    """The `progress` callback of `estimate_capacity`, which is not called if nothing is missing."""
    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    console = terminal.errors
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        tracker = _Tracker(name, sizes, terminal, bar)

        def progress(done: float, total: float) -> None:
            if bar.tasks:
                tracker.advance(done)
            else:
                tracker.start(total, trial_cost(model, table, sizes))

        yield progress
        if not bar.tasks:
            terminal.status(f"{name}: all {len(sizes):,} models were already trained.")
