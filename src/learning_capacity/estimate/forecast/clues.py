"""What a run knows of its learner beyond one metric's curve, and tells the forecast."""

from dataclasses import dataclass

import numpy as np

SIZES = 4


@dataclass(frozen=True, eq=False)
class Clues:
    """Mean squared misses at the largest sizes, from the top down.

    A miss is the residual, or 1 - p for the true class. `scatter` is the variance of a row's miss
    between models that share no training row: the part of `held_out` that more rows average away.
    It starts at the second size. `training` is empty for a learner that cannot be asked for it.
    """

    held_out: np.ndarray
    training: np.ndarray
    scatter: np.ndarray
    classes: int
