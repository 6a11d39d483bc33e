"""Which cells a run asks for, and the limits on its cost.

A *cell* is one model to train, with its training rows, its held-out rows and its seed.

A *replicate* is the cells that share their held-out rows, and a *block* is one of its disjoint
training sets of a size. A *protocol* says how rows are split, and a *layout* is a protocol applied
to one dataset. A *stage* is a batch of cells, the most telling first.
"""

import math
import time
from dataclasses import dataclass, field, replace
from numbers import Integral, Real

from ..data.dataset import Dataset
from ..errors import InputError
from ..protocols import PROTOCOLS
from ..protocols.base import USUAL_REPLICATES, Layout, Protocol
from ..protocols.cell import Cell, Stages
from ..protocols.priority import FEWEST_TRAININGS, TOP_SIZES
from ..settings import MAX_ROWS

MAX_REPLICATES = 10_000
# Under a limit, scoring a fifth of a huge table would cost more than the training does.
MOST_TEST_ROWS = 10_000
# From so many rows on, a run with the default replicates is lean.
_LEAN_FROM_ROWS = 20_000
# A lean run has at most so many models of a size in a replicate,
_LEAN_BLOCKS = 2
# and all but the top sizes in only so many replicates.
_LEAN_REPLICATES = 2


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The fields are arguments of `estimate_capacity`, but for the last two."""

    protocol: str = "halving"
    replicates: int | None = None
    trainings: int | None = None
    rtol: float | None = None
    max_replicates: int = 100
    seed: int = 0
    max_rows: int | None = None
    budget: float | None = None
    # When the budget began to run, by `time.monotonic`.
    started: float = field(default_factory=time.monotonic)
    # Whether to train few models of the small sizes, which matter little to a decision.
    is_lean: bool = False

    def __post_init__(self) -> None:
        if self.replicates is not None:
            check_count("replicates", self.replicates, 1, MAX_REPLICATES)
        if self.trainings is not None:
            check_count("trainings", self.trainings, FEWEST_TRAININGS, MAX_REPLICATES)
            if self.rtol:
                raise InputError("rtol adds models, and trainings limits them. Leave one out.")
        check_count("max_replicates", self.max_replicates, 1, MAX_REPLICATES)
        check_count("seed", self.seed, 0, 2**128)
        if self.max_rows is not None:
            check_count("max_rows", self.max_rows, 32, MAX_ROWS)
        check_positive("rtol", self.rtol)
        check_positive("budget", self.budget)

    @property
    def protocol_class(self) -> type[Protocol]:
        return PROTOCOLS[self.protocol]

    @property
    def is_by_default(self) -> bool:
        """Whether the user has left it to the data how many models are trained."""
        return not (self.replicates or self.trainings or self.rtol or self.budget)

    def settled(self, data: Dataset, prefers_lean: bool = False) -> "Schedule":
        """Fill in the replicates. With the default ones, a run on many rows is always lean."""
        protocol = self.protocol_class
        if self.rtol:
            protocol.check_adaptive(data)
        replicates = USUAL_REPLICATES
        if self.trainings:
            replicates = protocol.replicates_for(self.trainings)
        is_lean = self.is_lean
        if self.is_by_default:
            replicates = protocol.default_replicates(data)
            is_large = data.rows_in_hand > _LEAN_FROM_ROWS
            is_lean = self._can_be_lean(data) and (prefers_lean or is_large)
        replicates = protocol.fixed_replicates(data) or self.replicates or replicates
        return replace(self, replicates=replicates, is_lean=is_lean)

    def for_cheap_models(self, data: Dataset) -> "Schedule":
        """Return a default run on the same splits as this `settled` schedule's."""
        unlimited = replace(self, trainings=None, rtol=None)
        if not self._can_be_lean(data):
            return unlimited
        replicates = min(self.replicates or 1, self.protocol_class.default_replicates(data))
        return replace(unlimited, replicates=replicates, is_lean=True)

    def _can_be_lean(self, data: Dataset) -> bool:
        """Whether cells can be left out: sizes are nested, and replicates interchangeable."""
        protocol = self.protocol_class
        return protocol.NESTED and protocol.estimator(data).IS_SHUFFLED

    def lay_out(self, data: Dataset) -> tuple[Layout, list[Cell]]:
        """Return the layout of a `settled` schedule, and the cells to train."""
        assert self.replicates
        protocol = self.protocol_class.of_replicates(self.replicates)
        if self.max_rows or self.budget:
            protocol = protocol.limited(self.max_rows, MOST_TEST_ROWS)
        layout = protocol.on_data(data, self.seed)
        cells = [cell for cell in layout.cells if cell.replicate_number < self.replicates]
        if self.trainings:
            return layout, _first_stages(protocol.in_stages(cells, data), self.trainings)
        if self.is_lean:
            top_sizes = layout.sizes[:TOP_SIZES]  # they run from the largest down
            cells = [cell for cell in cells if _is_in_lean_run(cell, top_sizes)]
        return layout, cells


def _first_stages(stages: Stages, most_cells: int) -> list[Cell]:
    """Return the cells of as many of the first stages as stay within a count."""
    cells: list[Cell] = []
    for stage in stages:
        if len(cells) + len(stage) > most_cells:
            break
        cells += stage
    return cells


def _is_in_lean_run(cell: Cell, top_sizes: list[int]) -> bool:
    if cell.block >= _LEAN_BLOCKS:
        return False
    return cell.n in top_sizes or cell.replicate_number < _LEAN_REPLICATES


def check_count(option: str, count: object, least: int, most: int) -> None:
    """Refuse an option that is no whole number from `least` to `most`."""
    if not isinstance(count, Integral) or not least <= int(count) <= most:
        raise InputError(
            f"{option} must be a whole number from {least} to {most:,}, not {count!r}."
        )


def check_positive(option: str, amount: object) -> None:
    """Refuse an option that is given, and is no finite number above 0."""
    if amount is not None and not (isinstance(amount, Real) and 0 < float(amount) < math.inf):
        raise InputError(f"{option} must be a number above 0, not {amount!r}.")
