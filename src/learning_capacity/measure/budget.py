"""Training within a time limit, so that it ends with the most telling curve that the time allows.

It learns what a model costs by training ever larger ones, until it has the fewest models that make
a curve, at the largest size that is affordable. The other models follow in order of worth.

A *cell* is one model to train, with its training rows, its held-out rows and its seed.

A *stage* is a batch of cells. The first stage makes a whole curve, and each later one refines it. A
curve's *top* is its largest size.
"""

import math
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from ..progress import duration
from ..protocols.cell import FEWEST_SIZES, Cell, Stages

# The rest of a budget is for summing up.
SHARE_FOR_TRAINING = 0.9
# No model is started on more than so many times the rows of the largest one that was timed.
_LONGEST_JUMP = 4
# The first stage of a size must fit into this share of the time left, as its cost is a forecast.
_SHARE_FOR_FIRST_STAGE = 0.75


class OutOfTime(Exception):
    """Ends some cells' training from inside its progress callback."""


@dataclass(kw_only=True)
class TimedTraining:
    """`deadline` is a time of `time.monotonic`."""

    cells: Sequence[Cell]
    # Those that the store has, which cost nothing.
    stored: Collection[Cell]
    # Puts the cells up to some size in order of worth.
    in_stages: Callable[[Sequence[Cell]], Stages]
    # Trains or loads cells, and returns the seconds that each took. It may raise `OutOfTime`.
    train: Callable[[Sequence[Cell]], Mapping[Cell, float]]
    deadline: float
    _seconds: dict[Cell, float] = field(default_factory=dict)

    def first_stage(self) -> list[Cell]:
        """Train the fewest cells that make a curve, and return them, or none if time runs out."""
        with suppress(OutOfTime):
            while self._seconds_left > 0:
                first, *_ = self._affordable_stages()
                missing = self._missing(first)
                if not missing:
                    break
                self._step_towards(missing)
        first_stages = [stages[0] for stages in self._by_top]
        finished = [stage for stage in first_stages if not self._missing(stage)]
        return finished[-1] if finished else []  # the one with the largest top

    def all_that_fit(self) -> list[Cell]:
        """Train the first stage and then as many others as fit, and return their cells."""
        trained = self.first_stage()
        if not trained:
            return []
        _, *waiting = next(stages for stages in self._by_top if stages[0] == trained)
        with suppress(OutOfTime):
            while waiting and self._cost(waiting[0]) <= self._seconds_left:
                # Half of the time at once keeps the cores busy, and leaves room for a surprise.
                costs = np.cumsum([self._cost(stage) for stage in waiting])
                count = max(int(np.sum(costs <= self._seconds_left / 2)), 1)
                batch = [cell for stage in waiting[:count] for cell in stage]
                self._seconds |= self.train(batch)
                trained = trained + batch
                waiting = waiting[count:]
        return trained

    def __post_init__(self) -> None:
        # For each size that could be the largest, from the smallest up.
        tops = sorted({cell.n for cell in self.cells})[FEWEST_SIZES - 1 :]
        self._by_top = [
            self.in_stages([cell for cell in self.cells if cell.n <= top]) for top in tops
        ]

    @property
    def _seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0)

    def _affordable_stages(self) -> Stages:
        """Return the stages of the largest size whose first stage fits, or else the cheapest."""
        allowed = _SHARE_FOR_FIRST_STAGE * self._seconds_left
        fitting = [stages for stages in self._by_top if self._cost(stages[0]) <= allowed]
        if fitting:
            return fitting[-1]
        return min(self._by_top, key=lambda stages: self._cost(stages[0]))

    def _step_towards(self, missing: list[Cell]) -> None:
        """Train the smallest of these cells or, if that is too far a jump, one on the way to it."""
        smallest = min(cell.n for cell in missing)
        cells = [cell for cell in missing if cell.n == smallest]
        if cells[0] not in self.stored:
            largest_timed = max((cell.n for cell in self._seconds), default=0)
            # A half of an odd size is rounded down.
            within_reach = _LONGEST_JUMP * (largest_timed + 1)
            if largest_timed > 0 and within_reach < smallest:
                size = max(cell.n for cell in self.cells if cell.n <= within_reach)
                cells = [min(cell for cell in self.cells if cell.n == size)]
        self._seconds |= self.train(cells)

    def _missing(self, cells: Sequence[Cell]) -> list[Cell]:
        return [cell for cell in cells if cell not in self._seconds]

    def _cost(self, cells: Sequence[Cell]) -> float:
        """Forecast the seconds that it takes one core to train what is missing of these cells."""
        sizes = [cell.n for cell in self._missing(cells) if cell not in self.stored]
        if not sizes:
            return 0.0
        # A size's latest time is the least affected by imports and compilation.
        seconds_by_size = {cell.n: seconds for cell, seconds in self._seconds.items()}
        return sum(forecast_seconds(seconds_by_size, n) for n in sizes)


def forecast_seconds(seconds_by_size: Mapping[int, float], n: int) -> float:
    """Forecast the time to train on n rows.

    Beyond the sizes that were timed, it follows a line, or a power of n if that is steeper.
    """
    sizes = sorted(seconds_by_size)
    seconds = [max(seconds_by_size[size], 1e-6) for size in sizes]  # a time of 0 has no logarithm
    if not sizes:
        return math.inf
    if n <= sizes[-1]:
        return float(np.interp(n, sizes, seconds))
    if len(sizes) == 1:
        return seconds[0] * n / sizes[0]
    slope = max(seconds[-1] - seconds[-2], 0) / (sizes[-1] - sizes[-2])
    # At most quadratic, as timings are noisy.
    power = min(math.log(seconds[-1] / seconds[-2], sizes[-1] / sizes[-2]), 2)
    return max(seconds[-1] + slope * (n - sizes[-1]), seconds[-1] * (n / sizes[-1]) ** power)


def shortfall_warnings(budget: float, wanted: Sequence[Cell], trained: Sequence[Cell]) -> list[str]:
    """Say what the budget left out, if anything."""
    if len(trained) >= len(wanted):
        return []
    largest = max(cell.n for cell in trained)
    allowed = f"{budget:.3g} s" if budget < 90 else duration(budget)
    warning = (
        f"The budget of {allowed} reached n = {largest:,}, with {len(trained):,} of the "
        f"{len(wanted):,} models."
    )
    missing_sizes = sorted({cell.n for cell in wanted if cell.n > largest})
    if missing_sizes:
        warning += f" It left out n = {', '.join(f'{n:,}' for n in missing_sizes)}."
    return [warning]
