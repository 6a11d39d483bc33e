"""What a run knows of its learner beyond one metric's curve, and tells the forecast."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...store.outcome import Predictions
from ..energy import Aggregate

SIZES = 4
_MOST_REPLICATES = 10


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

    @classmethod
    def of(cls, found: Aggregate) -> Self | None:
        """Only the nested halves of shuffled rows give them."""
        if not found.protocol.NESTED or found.protocol.IN_TIME:
            return None
        replicates = sorted({(cell.bootstrap, cell.fold) for cell in found.kept})[:_MOST_REPLICATES]
        table = np.full((3, SIZES), np.nan)

        def misses(predictions: Predictions) -> np.ndarray:
            return -np.expm1(predictions.score) if found.data.classes else predictions.score

        for place, n in enumerate(found.measurement.n[::-1][:SIZES]):
            blocks, training = defaultdict(list), []
            for cell in found.kept:
                if cell.n == n and (key := (cell.bootstrap, cell.fold)) in replicates:
                    blocks[key].append(misses(outcome := found.outcomes[cell]))
                    training.append(misses(outcome.training))
            each = [np.array(own) for own in blocks.values()]
            scatters = [own.var(0, ddof=1).mean() for own in each if len(own) > 1]
            squares = [np.mean(own**2) for own in each], np.concatenate(training) ** 2, scatters
            table[:, place] = [np.mean(own) if len(own) else np.nan for own in squares]
        held_out, fit, scatter = (row[np.isfinite(row)] for row in table)
        return cls(held_out, fit, scatter, found.data.classes)
