"""A cell is one model to train: its place in a protocol, its rows and its seed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

FOLDS = 5
# A curve needs so many sizes.
FEWEST_SIZES = 3
TrainAndTest = tuple[np.ndarray, np.ndarray]
# The cells that share a (bootstrap, fold) are one replicate, and are scored on the same rows.
ReplicateKey = tuple[int, int]


class Cell(NamedTuple):
    """A model's place in a protocol. The fields' names are columns of stored files."""

    # The number of training rows.
    n: int
    # The size at which the paper plots the model.
    nominal_n: int
    # The resampling, or the reshuffle, of the dataset.
    bootstrap: int
    # The part of that which is held out.
    fold: int
    # Which of the disjoint training sets of this size it is.
    block: int
    # Which of the repeats with the same rows it is.
    seed: int

    @classmethod
    def in_replicate(cls, replicate: int, n: int, block: int = 0) -> "Cell":
        """Return a cell of a protocol that counts its replicates from 0."""
        bootstrap, fold = divmod(replicate, FOLDS)
        return cls(n, n, bootstrap, fold, block, seed=0)

    @property
    def replicate(self) -> ReplicateKey:
        return self.bootstrap, self.fold

    @property
    def replicate_number(self) -> int:
        return self.bootstrap * FOLDS + self.fold

    def __str__(self) -> str:
        return (
            f"n={self.n}, bootstrap={self.bootstrap}, fold={self.fold}, "
            f"block={self.block}, seed={self.seed}"
        )


# Cells in order of worth. The first stage, and each one more, makes a whole curve.
Stages = list[list[Cell]]


@dataclass(frozen=True, eq=False)
class Split:
    """A cell with the indices of its training and held-out rows, and the seed of its model."""

    cell: Cell
    train: np.ndarray
    test: np.ndarray
    model_seed: int
