"""For rows in time order: each model trains on the n most recent rows before a test window.

The windows follow one another through the last third of the rows, and each is one replicate. Rows
with the same time are never on both sides of a window's start. With groups, a window is scored
on those that its models do not see.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Self

import numpy as np

from ..errors import InputError
from ..settings import MAX_ROWS, Rows, Rule
from .base import FOLDS, Cell, Layout, Protocol, TrainAndTest
from .halving import halving_sizes

FEWEST_WINDOWS = 4
_TIE_STREAM, _THINNING_STREAM, _GROUP_STREAM = 5, 6, 7


class Forward(Protocol):
    TITLE = "forward in time"
    METHOD = "the most recent rows before each of {} test windows"
    IN_TIME = True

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

    def limited(self, max_rows: int | None, max_test_rows: int) -> Self:
        return replace(self, max_rows=max_rows, max_test_rows=max_test_rows)

    def cells(self, layout: Layout) -> list[Cell]:
        windows = self._windows(layout)
        fewest = min(len(history) for history, _ in windows)
        sizes = halving_sizes(min(fewest, self.max_rows or fewest))
        if len(sizes) < 3:
            raise InputError(
                f"Too little data to tell: only {fewest} rows come before the first test window. "
                "Give at least 48 rows."
            )
        places = range(len(windows))
        return [Cell(n, n, *divmod(window, FOLDS), 0, 0) for window in places for n in sizes]

    def rows(self, layout: Layout, cells: Iterable[Cell]) -> Iterator[TrainAndTest]:
        windows = self._windows(layout)
        for cell in cells:
            history, test = windows[cell.bootstrap * FOLDS + cell.fold]
            yield history[-cell.n :], test

    def _windows(self, layout: Layout) -> list[TrainAndTest]:
        """For each window, the rows that may train its models, oldest first, and its own."""
        by_time, edges = self._timeline(layout)
        windows = []
        for window, (start, end) in enumerate(pairwise(edges)):
            history, test = by_time[:start], by_time[start:end]
            if layout.groups is not None:
                unseen = _unseen(layout.groups, history, test, layout.rng(_GROUP_STREAM, window))
                history, test = history[~unseen[history]], test[unseen[test]]
            kept = layout.rng(_THINNING_STREAM, window).permutation(len(test))[: self.max_test_rows]
            windows.append((history, test[np.sort(kept)]))
        return windows

    def _timeline(self, layout: Layout) -> tuple[np.ndarray, list[int]]:
        """The rows from the oldest to the newest, and the places at which windows start and end."""
        times = np.arange(layout.rows) if layout.order is None else layout.order
        shuffled = layout.rng(_TIE_STREAM).permutation(layout.rows)
        by_time = shuffled[np.argsort(times[shuffled], kind="stable")]
        even = np.linspace(layout.rows * 2 // 3, layout.rows, self.windows + 1)[:-1].astype(int)
        starts = np.unique(np.searchsorted(times[by_time], times[by_time[even]]))
        if len(starts) < FEWEST_WINDOWS:
            raise InputError(
                f"The last third of the rows has only {len(starts)} distinct time(s), and "
                f"{FEWEST_WINDOWS} test windows are needed. Order by a finer column."
            )
        return by_time, [*starts.tolist(), layout.rows]


def _unseen(
    groups: np.ndarray, history: np.ndarray, test: np.ndarray, rng: np.random.RandomState
) -> np.ndarray:
    """By row: as many of the window's groups as cost no more than a fifth of the history."""
    present = rng.permutation(np.unique(groups[test]))
    cost = np.bincount(groups[history], minlength=groups.max() + 1)[present]
    affordable = (cost == 0) | (cost.cumsum() <= len(history) / FOLDS)
    affordable[0] |= not affordable.any()
    return np.isin(groups, present[affordable])
