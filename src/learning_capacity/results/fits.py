"""What the workflow keeps of a result in `fits.json`, so that drawing needs no fitting.

The *laws* are the paper's sigmoid and polynomial for the loss U and the capacity C = -N² dU/dN. The
paper's protocol *leaks*: it draws rows with replacement, so test rows are also trained on.
`as_printed` says that a curve's *record*, or measurements, came from that protocol.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from ..estimate.laws.fit_result import CurveFit, TabulatedFit
from ..estimate.laws.polynomial import fit_polynomial
from ..estimate.laws.sigmoid import FEWEST_SIZES, fit_sigmoid
from ..stats.interval import Interval
from ..stats.measurement import Measurement
from ..stats.regime import Regime, capacity_slope
from .leak_estimate import estimate_paper_protocol
from .record import CurveRecord
from .result import Result

_GRID_POINTS = 40
_PAPERS_FEWEST_ROWS = 150  # its N = 200 trains on 160


@dataclass(frozen=True, eq=False)
class Laws:
    """The laws that were fitted to a curve. The fields' names are keys of `fits.json`."""

    # These two are unweighted under the paper's protocol, as in the paper. Under any other, they
    # are weighted by the losses' whole covariance.
    sigmoid: TabulatedFit
    polynomial: TabulatedFit
    # The paper's unweighted fit, to a curve of another protocol.
    printed_sigmoid: TabulatedFit | None = None
    # The paper's fit with each size weighted by its standard error alone.
    weighted_sigmoid: TabulatedFit | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class EstimatedCurve(Laws):
    """What the paper's protocol would have measured, and the laws that are fitted to that."""

    record: CurveRecord

    @classmethod
    def of(cls, leak_free: CurveRecord) -> Self | None:
        """Estimate it from a curve without the leak. Return None if that has too few sizes."""
        record = estimate_paper_protocol(leak_free)
        if record is None:
            return None
        loss = record.loss
        points = (loss.n.astype(float), loss.levels, loss.level_covariance)
        return cls(
            record=record,
            sigmoid=_tabulated(fit_sigmoid(*points, weighted=False), loss),
            polynomial=_tabulated(fit_polynomial(*points, weighted=False), loss),
            weighted_sigmoid=_tabulated(_sigmoid_by_standard_errors(loss), loss),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Fits(Laws):
    """A curve's entry of `fits.json`."""

    regime: Regime
    # Of log C on log N, at the largest sizes.
    slope: Interval | None
    advice: str
    paper_protocol: EstimatedCurve | None = None
    # A hash of the curve, the experiment's settings and the code.
    made_from: str = ""

    @classmethod
    def of(cls, result: Result, with_paper_protocol: bool = False) -> Self:
        """Fit a result. `with_paper_protocol` adds the estimate to a curve without the leak."""
        record = result.record
        loss = record.loss
        printed_sigmoid = paper_protocol = None
        if not record.as_printed:
            printed_sigmoid = _tabulated(_unweighted_sigmoid(loss), loss)
            if with_paper_protocol:
                paper_protocol = EstimatedCurve.of(record)
        return cls(
            regime=result.regime,
            slope=capacity_slope(loss),
            advice=result.advice,
            sigmoid=_tabulated(result.sigmoid, loss),
            polynomial=_tabulated(result.polynomial, loss),
            printed_sigmoid=printed_sigmoid,
            weighted_sigmoid=_tabulated(_sigmoid_by_standard_errors(loss), loss),
            paper_protocol=paper_protocol,
        )

    def with_laws(self, laws: Laws) -> Self:
        """Return this entry with other fitted laws."""
        return replace(self, **{field.name: getattr(laws, field.name) for field in fields(Laws)})


def _tabulated(fit: CurveFit, loss: Measurement) -> TabulatedFit:
    """Tabulate a fit at the measured sizes, and at enough between them to draw a smooth line."""
    between = np.geomspace(loss.n[0], loss.n[-1], _GRID_POINTS).round()
    return TabulatedFit.of(fit, np.union1d(loss.n, between))


def _unweighted_sigmoid(loss: Measurement) -> CurveFit:
    """Fit as the paper does. The smallest sizes rule that fit, so it starts at the paper's."""
    smallest_size = min(_PAPERS_FEWEST_ROWS, loss.n[-FEWEST_SIZES:][0])
    used = np.flatnonzero(loss.n >= smallest_size)
    covariance = loss.level_covariance[np.ix_(used, used)]
    return fit_sigmoid(loss.n[used].astype(float), loss.levels[used], covariance, weighted=False)


def _sigmoid_by_standard_errors(loss: Measurement) -> CurveFit:
    """Fit with each size weighted by its own error, and no regard to what the sizes share.

    Sizes that share their test rows err together. A fit that knows this follows their differences,
    and where the law does not quite hold, it may pass under every measured loss.
    """
    variances = np.diag(loss.level_covariance)
    return fit_sigmoid(loss.n.astype(float), loss.levels, np.diag(variances))
