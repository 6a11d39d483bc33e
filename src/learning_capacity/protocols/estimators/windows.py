"""The estimator for rows in time order, where each replicate is a window of time."""

from collections.abc import Mapping, Sequence

from ...stats.measurement import Measurement
from ...stats.pooling import Pooled, Replicate, pool_windows
from ..cell import Cell
from .base import HeldOut
from .nested import Nested, sizes_and_spans


class Windows(Nested):
    """Each window's model takes over from the last, and the whole period is one test set."""

    IS_SHUFFLED = False
    SCORES_ALL_ROWS = False

    def test_sets(self, cells: Sequence[Cell], held_out: HeldOut) -> list[list[Cell]]:
        return [list(cells)]

    def comparable_rows(self, rows_by_model: list[slice]) -> list[slice]:
        return [slice(None)]

    def measure(
        self, means: Mapping[Cell, float], replicates: Sequence[Replicate], baseline: float
    ) -> Measurement:
        sizes, spans = sizes_and_spans(means)
        return Measurement(sizes, spans, *self.pool(replicates))

    def pool(self, replicates: Sequence[Replicate]) -> Pooled:
        return pool_windows(replicates)
