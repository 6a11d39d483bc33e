"""A measured curve: U at each size, the chords between sizes, and their joint uncertainty.

A chord is (U(small) - U(large)) / (1/small - 1/large), a mean of C(N) over that range that assumes
no shape. C at any size is read off the nearest chords.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from .interval import CAPACITY_COLUMNS, Interval, columns

CLEAR_STANDARD_ERRORS = 3
KNOWN = 1e9  # degrees of freedom
_CHORD_PLACE = math.log2(1 / 0.68)  # from N/2 to N, log N averages log 0.68 N in the weight 1/N²
_BEND_DOUBT = 0.2  # in log C, per squared slope of log C: a steep C is seldom a straight line
_RESOLUTION = 1e-9  # of the loss, so that even a noiseless curve has intervals of some width


@dataclass(frozen=True, eq=False)
class Measurement:
    """`values` holds U at each of `n`, then the chords, then the baseline's loss if there is one.

    Sizes and chords ascend. The covariance of `values` has two parts: `between` replicates, with
    `freedom` degrees of freedom, and across the data set's `rows`, with `row_freedom`. Each of the
    two is one number, or one for each value.
    """

    n: np.ndarray
    spans: np.ndarray  # each chord's (small, large) sizes
    values: np.ndarray
    between: np.ndarray
    rows: np.ndarray
    freedom: np.ndarray | float
    row_freedom: np.ndarray | float = KNOWN

    @property
    def energy(self) -> np.ndarray:
        return self.values[: len(self.n)]

    @property
    def energy_covariance(self) -> np.ndarray:
        own = slice(len(self.n))
        return self.between[own, own] + self.rows[own, own]

    @property
    def chord_index(self) -> np.ndarray:
        return len(self.n) + np.arange(len(self.spans))

    @property
    def chord_n(self) -> np.ndarray:
        small, large = self.spans.T
        return large * (small / large) ** _CHORD_PLACE

    @property
    def has_baseline(self) -> bool:
        return len(self.values) > len(self.n) + len(self.spans)

    def weights(self, index: Any, amounts: Any = 1.0) -> np.ndarray:
        """The linear combination that takes these amounts of these values."""
        weights = np.zeros(len(self.values))
        weights[index] = amounts
        return weights

    def variances(self, weights: np.ndarray) -> tuple[float, float]:
        """The two parts of a combination's variance: between replicates, and across rows."""
        own, among = weights[used := np.flatnonzero(weights)], np.ix_(used, used)
        between, rows = own @ self.between[among] @ own, own @ self.rows[among] @ own
        return max(float(between), 0.0), max(float(rows), 0.0)

    def degrees_of_freedom(self, weights: np.ndarray) -> float:
        """Satterthwaite's. In each part, a value counts by its share of the variance."""
        variances, inverse = self.variances(weights), 1 / KNOWN
        parts = [(self.between, self.freedom), (self.rows, self.row_freedom)]
        for variance, (covariance, freedom) in zip(variances, parts, strict=True):
            if variance > 0:
                shares = weights**2 * np.diag(covariance)
                inverse += (
                    (variance / sum(variances)) ** 2 * np.sum(shares / freedom) / shares.sum()
                )
        return 1 / inverse

    def half_width(self, weights: np.ndarray, level: float = 0.95) -> float:
        between, rows = self.variances(weights)
        quantile = special.stdtrit(self.degrees_of_freedom(weights), (1 + level) / 2)
        per_loss = np.ones(len(self.values))
        per_loss[self.chord_index] = self.spans[:, 1]
        least = _RESOLUTION * (np.abs(self.energy).max() or 1.0) * (np.abs(weights) @ per_loss)
        return max(float(quantile * math.sqrt(between + rows)), float(least))

    def interval(self, weights: np.ndarray) -> Interval:
        value, half = float(weights @ self.values), self.half_width(weights)
        return Interval(value, value - half, value + half)

    def clearly_positive(self, index: np.ndarray) -> bool:
        variance = self.between[index, index] + self.rows[index, index]
        least = _RESOLUTION * np.abs(self.energy).max() * self.n[-1]
        errors = np.maximum(np.sqrt(np.maximum(variance, 0)), least)
        return bool(np.all(self.values[index] > CLEAR_STANDARD_ERRORS * errors))

    def capacity_weights(self, n: float) -> tuple[np.ndarray, np.ndarray]:
        """The chords that give C(n), and their shares: a straight line in log N.

        It runs through the two nearest chords, or beyond the last one through the top three.
        """
        place = np.log(self.chord_n)
        if len(place) == 1:
            return self.chord_index, np.ones(1)
        above = int(np.clip(np.searchsorted(place, math.log(n)), 1, len(place) - 1))
        near = slice(-3, None) if math.log(n) > place[-1] else slice(above - 1, above + 1)
        centred = place[near] - place[near].mean()
        slope = centred / (centred @ centred)
        return self.chord_index[near], 1 / len(slope) + slope * (math.log(n) - place[near].mean())

    def capacity(self, n: float) -> Interval:
        """C(n), on a log scale where the chords are clear of 0. Negative values are not clipped."""
        index, shares = self.capacity_weights(n)
        if not self.clearly_positive(index):
            return self.interval(self.weights(index, shares))
        chords = self.values[index]
        centre = straight = shares @ np.log(chords)
        half = self.half_width(self.weights(index, shares / chords))
        if len(index) > 1:
            place = np.log(self.chord_n[index - len(self.n)])
            slope = np.log(chords[-1] / chords[0]) / (place[-1] - place[0])
            # U cannot fall for ever, so C cannot outgrow N for long.
            centre -= max(slope - 1, 0) * max(math.log(n) - place[-1], 0)
            curved = np.polyfit(place - math.log(n), np.log(chords), len(index) - 1)[-1]
            half = math.hypot(half, _BEND_DOUBT * min(slope**2, 4), (curved - straight) / 2)
        return Interval(*(math.exp(centre + sign * half) for sign in (0, -1, 1)))

    def curve(self, law: Any = None) -> pd.DataFrame:
        """U and C at the measured sizes. C is from the chords, or from a law that has a fit."""
        energy = [self.interval(self.weights(index)) for index in range(len(self.n))]
        if (self.energy >= 0).all():  # only a density's log-loss can be negative
            energy = [own._replace(low=max(own.low, 0.0)) for own in energy]
        capacity = [self.capacity(n) for n in self.n]
        table = pd.DataFrame(
            {"n": self.n} | columns("energy", energy) | columns("capacity", capacity)
        )
        if law and len(fitted := law.predict(self.n)):
            table[CAPACITY_COLUMNS] = fitted[CAPACITY_COLUMNS]
        return table

    def chords(self) -> pd.DataFrame:
        capacity = [self.interval(self.weights(index)) for index in self.chord_index]
        ends = {"n": self.chord_n, "n_small": self.spans[:, 0], "n_large": self.spans[:, 1]}
        return pd.DataFrame(ends | columns("capacity", capacity))

    def scaled(self, factor: float) -> "Measurement":
        """The same measurement with the loss in other units."""
        between, rows = self.between * factor**2, self.rows * factor**2
        return replace(self, values=self.values * factor, between=between, rows=rows)
