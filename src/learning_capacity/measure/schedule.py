"""Which cells a run asks for, and the limits on its cost."""

import math
import time
from dataclasses import dataclass, field
from numbers import Integral, Real

from ..data.dataset import Dataset
from ..errors import InputError
from ..protocols import PROTOCOLS
from ..protocols.base import Layout, Protocol
from ..protocols.cell import Cell
from ..settings import MAX_ROWS

MAX_REPLICATES = 10_000
# Under a limit, scoring a fifth of a huge table would cost more than the training does.
MOST_TEST_ROWS = 10_000
# The advice is decided at so many of the largest sizes.
_TOP_SIZES = 3
_BLOCKS_OF_A_SMALL_SIZE = 2


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The fields are arguments of `estimate_capacity`, but for the last two."""

    protocol: str = "halving"
    replicates: int = 10
    rtol: float | None = None
    max_replicates: int = 100
    seed: int = 0
    max_rows: int | None = None
    budget: float | None = None
    # When the budget began to run, by `time.monotonic`.
    started: float = field(default_factory=time.monotonic)
    # If given, only so many replicates have the small sizes, and with fewer models of each.
    full_replicates: int | None = None

    def __post_init__(self) -> None:
        check_count("replicates", self.replicates, 1, MAX_REPLICATES)
        check_count("max_replicates", self.max_replicates, 1, MAX_REPLICATES)
        check_count("seed", self.seed, 0, 2**128)
        if self.max_rows is not None:
            check_count("max_rows", self.max_rows, 32, MAX_ROWS)
        check_positive("rtol", self.rtol)
        check_positive("budget", self.budget)

    @property
    def protocol_class(self) -> type[Protocol]:
        return PROTOCOLS[self.protocol]

    def lay_out(self, data: Dataset, replicates: int | None = None) -> tuple[Layout, list[Cell]]:
        """Return the layout, and the cells to train for so many replicates; by default, all."""
        replicates = replicates or self.replicates
        protocol = self.protocol_class.of_replicates(replicates)
        if self.max_rows or self.budget:
            protocol = protocol.limited(self.max_rows, MOST_TEST_ROWS)
        layout = protocol.on_data(data, self.seed)
        halvings = {n: count for count, n in enumerate(layout.sizes)}
        cells = [
            cell
            for cell in layout.cells
            if cell.replicate_number < replicates and self._includes(cell, halvings[cell.n])
        ]
        return layout, cells

    def _includes(self, cell: Cell, halvings: int) -> bool:
        """Whether to train a cell whose size is so many halvings below the largest."""
        if self.full_replicates is None or halvings < _TOP_SIZES:
            return True
        if cell.replicate_number >= self.full_replicates:
            return False
        return halvings == _TOP_SIZES or cell.block < _BLOCKS_OF_A_SMALL_SIZE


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
