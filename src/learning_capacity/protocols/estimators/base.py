"""The interface of an estimator."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...stats.measurement import Measurement
from ...stats.pooling import Pooled, Replicate, deviations
from ..cell import Cell, ReplicateKey

HeldOut = Mapping[ReplicateKey, np.ndarray]  # each replicate's held-out rows


@dataclass(frozen=True, eq=False)
class Estimator(ABC):
    """Makes a curve of the scores that a protocol's models got on their held-out rows.

    A score is any quantity that falls with data, such as a row's loss.
    """

    # Whether it compares a replicate's models row by row. Replicates must then be complete.
    IS_PAIRED: ClassVar[bool] = True
    # Whether replicates are interchangeable, so that any few of them make a curve.
    IS_SHUFFLED: ClassVar[bool] = True
    # Whether the held-out rows stand for the whole dataset, and not for a chosen part of it.
    SCORES_ALL_ROWS: ClassVar[bool] = True

    # For each row of the dataset, the code of its group.
    groups: np.ndarray | None = None

    def test_sets(self, cells: Sequence[Cell], held_out: HeldOut) -> list[list[Cell]]:
        """Divide the cells into sets whose replicates share no held-out row."""
        return group_cells(cells, lambda cell: cell.bootstrap)

    def comparable_rows(self, rows_by_model: list[slice]) -> list[slice]:
        """Return the slices of a test set within which predictions may be ranked together.

        Two models' probabilities need not be on one scale, so by default each has its own.
        """
        return rows_by_model

    @abstractmethod
    def replicates(
        self,
        scores: Mapping[Cell, np.ndarray],
        held_out: HeldOut,
        baseline: np.ndarray | None,
        sizes: Sequence[int],
    ) -> dict[ReplicateKey, Replicate]:
        """Reduce some models' scores, one for each held-out row, to what `measure` needs of them.

        `baseline` has a score for each row of the dataset, and `sizes` are the whole curve's.
        """

    @abstractmethod
    def measure(
        self, means: Mapping[Cell, float], replicates: Sequence[Replicate], baseline: float
    ) -> Measurement:
        """Make the curve of each model's mean score, and of what `replicates` returned."""

    def pool(self, replicates: Sequence[Replicate]) -> Pooled:
        """Average any statistics over replicates, such as the differences between two models."""
        return deviations(replicates, self.groups).pooled()

    def warnings(self) -> list[str]:
        """Say why the intervals may be too narrow on this dataset."""
        return []


def group_cells(cells: Iterable[Cell], key: Callable[[Cell], Hashable]) -> list[list[Cell]]:
    """Gather the cells that have the same key, in order of appearance."""
    groups = defaultdict(list)
    for cell in cells:
        groups[key(cell)].append(cell)
    return list(groups.values())
