"""What the workflow keeps of a result in `fits.json`, so that drawing needs no fitting."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..estimate.interval import Interval
from ..estimate.laws.fit_result import TabulatedFit
from ..estimate.regime import Regime, capacity_slope
from .result import Result

_GRID_POINTS = 40


@dataclass(frozen=True, eq=False)
class Fits:
    regime: Regime
    slope: Interval | None
    advice: str
    sigmoid: TabulatedFit
    polynomial: TabulatedFit
    made_from: str = ""  # a digest of the record, the goal, the threshold and the code

    @classmethod
    def of(cls, result: Result) -> Self:
        n = result.record.loss.n.astype(float)
        grid = np.union1d(n, np.geomspace(n[0], n[-1], _GRID_POINTS).round())
        sigmoid, polynomial = (
            TabulatedFit.of(fit, grid) for fit in (result.sigmoid, result.polynomial)
        )
        return cls(
            result.regime, capacity_slope(result.record.loss), result.advice, sigmoid, polynomial
        )
