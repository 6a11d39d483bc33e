"""Whether models that were trained again agree with the recorded ones.

Another engine or processor rounds differently, and a long training turns that into another model,
at worst as a new seed would. So each difference is divided by the scatter between seeds, which
gives a z of variance at most 2. It is clipped to ±3, as a network now and then fails to train, and

    T = Σ z / √min(2 k, Σ z² + k/20)

over k models is then at worst about a standard normal. 2 k bounds the variance of Σ z. Σ z² also
estimates it, as either of two such models is as likely to be the better, and lets T find a common
shift that is small beside the scatter. k/20 keeps a negligible shift from counting: without it,
k equal z would give |T| = √k, however tiny they were.

A table of `cells` has a row for each model, with its training rows `n` and its held-out loss
`energy`. U is the mean of that at one size. A replicate is the models that share their held-out
rows.
"""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

LIMIT = 4.5  # of |T|: with a hundred curves, under 1% of runs exceed it by chance
_LARGEST_Z = 3.0
_LEAST_Z_VARIANCE = 1 / 20
_LEAST_SCATTER = 0.01  # as a share of the loss
_FEWEST_DEGREES_OF_FREEDOM = 4
_LARGEST_REPORTED_GAP = 1e9  # JSON has no infinity
# Relative tolerances, for one loss and for a mean. cells.csv.gz has six digits.
_LOSS_TOLERANCE = 2e-5
_MEAN_TOLERANCE = 1e-4
_REPLICATE_COLUMNS = ["n", "bootstrap", "fold"]


@dataclass
class Differences:
    """The differences between some models' recorded losses and their fresh ones.

    `expected_same` counts the models that should have the recorded digits, `same` all that have
    them, and `unexpected` those that should and do not. `largest_gap` is a share of the loss.
    """

    z: list[float] = field(default_factory=list)
    expected_same: int = 0
    same: int = 0
    unexpected: int = 0
    largest_gap: float = 0.0

    def add(self, recorded: float, fresh: float, scatter: float, expects_same: bool) -> None:
        """Count one model. `scatter` is the standard deviation of the loss between seeds.

        `expects_same` says that both trainings round alike, so their digits must match.
        """
        gap = fresh - recorded if math.isfinite(fresh) else math.inf
        is_same = abs(gap) <= _LOSS_TOLERANCE * abs(recorded)
        if is_same:
            self.same += 1
            self.z.append(0.0)
        else:
            z = gap / scatter if scatter else math.copysign(math.inf, gap)
            self.z.append(float(np.clip(z, -_LARGEST_Z, _LARGEST_Z)))
        if expects_same:
            self.expected_same += 1
        if expects_same and not is_same:
            self.unexpected += 1
        relative_gap = min(abs(gap) / (abs(recorded) or 1), _LARGEST_REPORTED_GAP)
        self.largest_gap = max(self.largest_gap, relative_gap)

    def __add__(self, other: "Differences") -> "Differences":
        return Differences(
            z=self.z + other.z,
            expected_same=self.expected_same + other.expected_same,
            same=self.same + other.same,
            unexpected=self.unexpected + other.unexpected,
            largest_gap=max(self.largest_gap, other.largest_gap),
        )

    @property
    def models(self) -> int:
        return len(self.z)

    @property
    def statistic(self) -> float:
        """T, as defined at the top of this file."""
        variance = min(2 * self.models, sum(z**2 + _LEAST_Z_VARIANCE for z in self.z))
        return sum(self.z) / math.sqrt(variance or 1)

    @property
    def agrees(self) -> bool:
        return not self.unexpected and abs(self.statistic) < LIMIT

    @property
    def test(self) -> str:
        """The name of the test that applies: "digits" if every model should have the same ones."""
        return "digits" if self.expected_same == self.models else "scatter"

    def needs_more_models(self, *, mean_z: float, most_models: int) -> bool:
        """Whether the models agree so far, but their mean z is suspiciously beyond `mean_z`."""
        is_suspicious = abs(sum(self.z)) > mean_z * self.models
        return self.agrees and is_suspicious and self.models < most_models


def scatter_by_size(cells: pd.DataFrame) -> pd.Series:
    """Return the standard deviation of the loss at each size.

    It is taken among models with the same held-out rows. Where those are too few, it is taken
    among all models of the size, which gives a wider one.
    """
    by_size = cells.groupby("n")["energy"]
    by_replicate = cells.groupby(_REPLICATE_COLUMNS)["energy"]
    degrees_of_freedom = (by_replicate.count() - 1).groupby("n").sum()
    squares = (cells["energy"] - by_replicate.transform("mean")) ** 2
    within_replicates = np.sqrt(squares.groupby(cells["n"]).sum() / degrees_of_freedom)
    within_replicates = within_replicates.where(degrees_of_freedom >= _FEWEST_DEGREES_OF_FREEDOM)
    scatter = within_replicates.fillna(by_size.std())
    return np.fmax(scatter, _LEAST_SCATTER * by_size.mean().abs())


def means_follow(cells: pd.DataFrame, sizes: np.ndarray, energy: np.ndarray) -> bool:
    """Whether the recorded U matches the cells' mean, taken either over models or replicates.

    The two differ only if some models failed.

    `energy` is the recorded U at each of `sizes`.
    """
    over_models = cells.groupby("n")["energy"].mean()
    over_replicates = cells.groupby(_REPLICATE_COLUMNS)["energy"].mean().groupby("n").mean()
    if list(over_models.index) != list(sizes):
        return False
    return any(
        np.allclose(means, energy, rtol=_MEAN_TOLERANCE, atol=1e-12)
        for means in (over_models, over_replicates)
    )
