"""The paper's estimator, Eq. 15: the mean over bootstraps, folds and seeds at each size."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...stats.measurement import Measurement
from ...stats.pooling import Replicate
from ...stats.unpaired import measure_unpaired
from ..cell import Cell, ReplicateKey
from .base import Estimator, HeldOut


class Means(Estimator):
    """For models whose held-out rows differ from size to size."""

    IS_PAIRED = False

    def replicates(
        self,
        scores: Mapping[Cell, np.ndarray],
        held_out: HeldOut,
        baseline: np.ndarray | None,
        sizes: Sequence[int],
    ) -> dict[ReplicateKey, Replicate]:
        """Return nothing, as each model's mean is enough."""
        return {}

    def measure(
        self, means: Mapping[Cell, float], replicates: Sequence[Replicate], baseline: float
    ) -> Measurement:
        """Take the standard error over folds, or over bootstraps if that is larger.

        Seeds share their rows, and the folds of a bootstrap share most of theirs.
        """
        table = pd.DataFrame(list(means)).assign(score=list(means.values()))
        levels = table.groupby("n")["score"].mean()
        fold_means = table.groupby(["n", "bootstrap", "fold"])["score"].mean()
        bootstrap_means = fold_means.groupby(["n", "bootstrap"]).mean()
        stderr = np.fmax(fold_means.groupby("n").sem(), bootstrap_means.groupby("n").sem())
        stderr = stderr.fillna(0.0)
        fewest_folds = int(fold_means.groupby("n").size().min())
        return measure_unpaired(
            levels.index.to_numpy(),
            levels.to_numpy(),
            stderr.to_numpy() if stderr.any() else None,
            degrees_of_freedom=max(fewest_folds - 1, 1),
            baseline=baseline,
        )
