"""What a run knows about its learner beyond one metric's curve, and tells the forecast."""

from dataclasses import dataclass

import numpy as np

SIZES = 4


@dataclass(frozen=True, eq=False)
class MetaFeatures:
    """Mean squared errors at the largest `SIZES` sizes, from the top down.

    An error is the residual, or 1 - p for the true class. The fields' names are keys of stored
    files.
    """

    # On the held-out rows.
    held_out: np.ndarray
    # On the training rows. It is empty for a learner that cannot be asked about those.
    training: np.ndarray
    # The variance of a row's error between models that share no training row, from the second
    # size on. It is the part of `held_out` that more rows average away.
    scatter: np.ndarray
    # The number of classes, or 0.
    classes: int
