"""What the workflow keeps of a result in `fits.json`, so that drawing needs no fitting."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..estimate.laws.fit_result import CurveFit, TabulatedFit
from ..estimate.laws.sigmoid import FEWEST_SIZES, fit_sigmoid
from ..stats.interval import Interval
from ..stats.regime import Regime, capacity_slope
from .result import Result

_GRID_POINTS = 40
_PAPERS_FEWEST_ROWS = 150  # its N = 200 trains on 160


@dataclass(frozen=True, eq=False)
class Fits:
    regime: Regime
    slope: Interval | None
    advice: str
    sigmoid: TabulatedFit
    polynomial: TabulatedFit
    printed_sigmoid: TabulatedFit | None = None  # where `sigmoid` is weighted, the paper's own fit
    made_from: str = ""  # a digest of the record, the goal, the threshold and the code

    @classmethod
    def of(cls, result: Result) -> Self:
        n = result.record.loss.n.astype(float)
        grid = np.union1d(n, np.geomspace(n[0], n[-1], _GRID_POINTS).round())
        sigmoid, polynomial = (
            TabulatedFit.of(fit, grid) for fit in (result.sigmoid, result.polynomial)
        )
        printed = None if result.record.as_printed else TabulatedFit.of(_as_printed(result), grid)
        slope = capacity_slope(result.record.loss)
        return cls(result.regime, slope, result.advice, sigmoid, polynomial, printed)


def _as_printed(result: Result) -> CurveFit:
    """The smallest sizes rule it, so they must be the paper's, where there are enough."""
    loss = result.record.loss
    used = np.flatnonzero(loss.n >= min(_PAPERS_FEWEST_ROWS, loss.n[-FEWEST_SIZES:][0]))
    covariance = loss.level_covariance[np.ix_(used, used)]
    return fit_sigmoid(loss.n[used].astype(float), loss.levels[used], covariance, weighted=False)
