"""Whether models that were trained again agree with the recorded ones.

Another engine or processor rounds differently, and a long training turns that into another model,
at worst as a new seed would. So each difference is divided by the scatter between seeds, which
gives a z of variance at most 2. It is clipped to ±3, as a network now and then fails to train, and

    T = Σ z / √min(2 k, Σ z² + k/20)

over k models is then at worst about a standard normal. The second term holds because either of two
such models is as likely to be the better. It finds a common shift that is small beside the scatter.
"""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

LIMIT = 4.5  # of |T|: with a hundred curves, under 1% of runs pass it by chance
_CLIP = 3.0
_LEAST_SCATTER = 0.01  # of the loss
_DIGITS = 2e-5  # cells.csv.gz has six
_MEAN_DIGITS = 1e-4


@dataclass
class Differences:
    """`odd` counts the models that should have had the same digits, and did not."""

    z: list[float] = field(default_factory=list)
    expected_same: int = 0
    same: int = 0
    odd: int = 0
    largest: float = 0.0  # as a share of the recorded loss

    def add(self, recorded: float, fresh: float, scatter: float, expects_same: bool) -> None:
        gap = fresh - recorded if math.isfinite(fresh) else math.inf
        is_same = bool(abs(gap) <= _DIGITS * abs(recorded))
        self.z.append(0.0 if is_same else float(np.clip(gap / (scatter or 1e-300), -_CLIP, _CLIP)))
        self.expected_same += expects_same
        self.same += is_same
        self.odd += expects_same and not is_same
        self.largest = max(self.largest, min(abs(gap) / (abs(recorded) or 1), 1e9))

    @property
    def statistic(self) -> float:
        variance = min(2 * len(self.z), sum(z**2 + 1 / 20 for z in self.z))
        return sum(self.z) / math.sqrt(variance or 1)

    @property
    def agrees(self) -> bool:
        return not self.odd and abs(self.statistic) < LIMIT

    def is_in_doubt(self, mean: float, most: int) -> bool:
        """Whether z is beyond this mean, and up to `most` models would settle that."""
        return self.agrees and len(self.z) < most and abs(sum(self.z)) > mean * len(self.z)

    @property
    def test(self) -> str:
        return "digits" if self.expected_same == len(self.z) else "scatter"

    def __add__(self, other: "Differences") -> "Differences":
        counts = (getattr(self, n) + getattr(other, n) for n in ("expected_same", "same", "odd"))
        return Differences(self.z + other.z, *counts, largest=max(self.largest, other.largest))  # type: ignore[misc]


def scatter_by_size(cells: pd.DataFrame) -> pd.Series:
    """Among models with the same held-out rows, or else among all of a size, which is wider."""
    by_size = cells.groupby("n")["energy"]
    alike = cells.groupby(["n", "bootstrap", "fold"])["energy"]
    freedom = (alike.count() - 1).groupby("n").sum()
    squares = (cells["energy"] - alike.transform("mean")) ** 2
    within = np.sqrt(squares.groupby(cells["n"]).sum() / freedom).where(freedom >= 4)
    return np.fmax(within.fillna(by_size.std()), _LEAST_SCATTER * by_size.mean().abs())


def means_follow(cells: pd.DataFrame, sizes: np.ndarray, energy: np.ndarray) -> bool:
    """U is the mean over the models, or over replicates, which differ only if some failed."""
    by_replicate = cells.groupby(["n", "bootstrap", "fold"])["energy"].mean().groupby("n")
    for means in (cells.groupby("n")["energy"].mean(), by_replicate.mean()):
        if list(means.index) == list(sizes) and np.allclose(means, energy, _MEAN_DIGITS, 1e-12):
            return True
    return False
