"""The protocol for rows in time order: train on the n most recent rows before a test window.

The windows follow one another through the last third of the rows, and each is one replicate. Rows
with the same time are never on both sides of a window's start. With groups, a window is scored on
groups that its models do not see.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Self

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..settings import MAX_ROWS, Rows, Rule
from .base import USUAL_REPLICATES, Layout, Protocol, refuse_given_folds
from .cell import FEWEST_SIZES, FOLDS, Cell, TrainAndTest
from .estimators.base import Estimator
from .estimators.windows import Windows
from .halving import halving_sizes

FEWEST_WINDOWS = 4
# Random streams; see `Layout.rng`.
_TIE_STREAM = 5
_THINNING_STREAM = 6
_GROUP_STREAM = 7


class Forward(Protocol):
    TITLE = "forward in time"
    METHOD = "the most recent rows before each of {} test windows"
    ASSUMPTION = (
        "More rows here means a longer history. The intervals allow for neighbouring windows "
        "being alike."
    )
    CHECK_CAVEAT = "If the test period has moved, a drift in time counts in that difference."
    MORE_ROWS = "older"
    TAKES_THRESHOLD = False
    FEWEST_REPLICATES = FEWEST_WINDOWS

    name: str = "forward"
    windows: Annotated[int, Rule(ge=FEWEST_WINDOWS, le=10_000)] = 10
    max_rows: Annotated[int, Rule(ge=32, le=MAX_ROWS)] | None = None
    max_test_rows: Rows | None = None

    @classmethod
    def of_replicates(cls, replicates: int) -> Self:
        if replicates < FEWEST_WINDOWS:
            raise InputError(
                f"In time order, a replicate is a window. Use {FEWEST_WINDOWS} or more."
            )
        return cls(windows=replicates)

    @classmethod
    def replicates_for(cls, trainings: int) -> int:
        fewest = FEWEST_WINDOWS * FEWEST_SIZES
        if trainings < fewest:
            raise InputError(
                f"In time order, a curve takes {fewest} trainings: {FEWEST_SIZES} sizes for each "
                f"of {FEWEST_WINDOWS} windows. For fewer, give the latest rows as the test "
                "set, and no order."
            )
        return min(trainings // FEWEST_SIZES, USUAL_REPLICATES)

    @classmethod
    def estimator(cls, data: Dataset) -> Estimator:
        return Windows(data.groups)

    @classmethod
    def describe(cls, data: Dataset) -> str:
        return "on the most recent rows before each test window, and scored on that window"

    def check_layout(self, layout: Layout) -> None:
        refuse_given_folds(layout)

    def limited(self, max_rows: int | None, max_test_rows: int) -> Self:
        return replace(self, max_rows=max_rows, max_test_rows=max_test_rows)

    def cells(self, layout: Layout) -> list[Cell]:
        windows = self._windows(layout)
        shortest_history = min(len(history) for history, _ in windows)
        sizes = halving_sizes(min(shortest_history, self.max_rows or MAX_ROWS))
        if len(sizes) < FEWEST_SIZES:
            raise InputError(
                f"Too little data to tell: only {shortest_history} rows come before the first "
                "test window. Give at least 48 rows."
            )
        return [Cell.in_replicate(window, n) for window in range(len(windows)) for n in sizes]

    def rows(self, layout: Layout, cells: Iterable[Cell]) -> Iterator[TrainAndTest]:
        windows = self._windows(layout)
        for cell in cells:
            history, test = windows[cell.replicate_number]
            yield history[-cell.n :], test

    def _windows(self, layout: Layout) -> list[TrainAndTest]:
        """For each window, list the rows that may train its models, oldest first, and its own."""
        oldest_first, edges = self._timeline(layout)
        windows = []
        for window, (start, end) in enumerate(pairwise(edges)):
            history = oldest_first[:start]
            test = oldest_first[start:end]
            if layout.groups is not None:
                rng = layout.rng(_GROUP_STREAM, window)
                is_held_out = _hold_out_groups(layout.groups, history, test, rng)
                history = history[~is_held_out[history]]
                test = test[is_held_out[test]]
            shuffled = layout.rng(_THINNING_STREAM, window).permutation(len(test))
            windows.append((history, test[np.sort(shuffled[: self.max_test_rows])]))
        return windows

    def _timeline(self, layout: Layout) -> tuple[np.ndarray, list[int]]:
        """Return the rows from the oldest to the newest, and the windows' edges among them."""
        times = np.arange(layout.rows) if layout.order is None else layout.order
        shuffled = layout.rng(_TIE_STREAM).permutation(layout.rows)
        oldest_first = shuffled[np.argsort(times[shuffled], kind="stable")]
        sorted_times = times[oldest_first]

        even_edges = np.linspace(layout.rows * 2 // 3, layout.rows, self.windows + 1).astype(int)
        # Each window starts with the first row of its time.
        starts = np.unique(np.searchsorted(sorted_times, sorted_times[even_edges[:-1]]))
        if len(starts) < FEWEST_WINDOWS:
            raise InputError(
                f"The last third of the rows has only {len(starts)} distinct time(s), and "
                f"{FEWEST_WINDOWS} test windows are needed. Order by a finer column."
            )
        return oldest_first, [*starts.tolist(), layout.rows]


def _hold_out_groups(
    groups: np.ndarray, history: np.ndarray, test: np.ndarray, rng: np.random.RandomState
) -> np.ndarray:
    """Choose as many of a window's groups as take no more than a fifth of its history.

    Returns a mask over the dataset's rows.
    """
    candidates = rng.permutation(np.unique(groups[test]))
    rows_in_history = np.bincount(groups[history], minlength=groups.max() + 1)[candidates]
    is_chosen = (rows_in_history == 0) | (rows_in_history.cumsum() <= len(history) / FOLDS)
    if not is_chosen.any():
        is_chosen[0] = True
    return np.isin(groups, candidates[is_chosen])
