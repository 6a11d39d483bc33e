"""The result of measuring or fitting a learning curve."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .estimate.advice import advise
from .estimate.energy import Aggregate
from .estimate.fit_result import CurveFit, Interval
from .estimate.forecast import Forecast, Forecaster, RowsNeeded
from .estimate.measurement import Measurement
from .estimate.regime import Regime, find_regime
from .protocols.base import Cell

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class CapacityResult:
    """U(N) and C(N) with 95% intervals, in nats; `n` is always the number of training rows."""

    name: str
    warnings: list[str]
    _measurement: Measurement
    _aggregate: Aggregate | None = None
    _errors_known: bool = field(default=True)

    @cached_property
    def curve(self) -> pd.DataFrame:
        """n, energy and capacity, with `_low` and `_high`.

        C comes from the chords; under the paper protocol it is the paper's sigmoid.
        """
        curve = self._measurement.curve()
        if self._as_printed and len(fitted := self.sigmoid.predict(curve["n"])):
            names = ["capacity", "capacity_low", "capacity_high"]
            curve[names] = fitted[names]
        return curve

    @cached_property
    def chords(self) -> pd.DataFrame:
        """The shape-free estimates of C between neighbouring sizes."""
        return self._measurement.chords()

    @property
    def cells(self) -> pd.DataFrame:
        """A row per trained model. A curve that someone else measured has none."""
        if self._aggregate is None:
            return pd.DataFrame(columns=[*Cell._fields, "energy"])
        return self._aggregate.cells

    @property
    def scores(self) -> pd.DataFrame:
        """Per size: `accuracy` or `rmse`, and how many models were averaged and failed."""
        return self._aggregate.scores if self._aggregate else self.curve[["n"]]

    @property
    def baseline(self) -> float | None:
        """The loss of the class frequencies, or of the mean."""
        return float(self._measurement.values[-1]) if self._measurement.has_baseline else None

    @property
    def noise_std(self) -> float | None:
        """For regression, the σ of the loss (y - f(x))² / (2σ²)."""
        return self._aggregate.noise_std if self._aggregate else None

    @cached_property
    def smoothed(self) -> str:
        """How probabilities that are shares of votes were smoothed, if any were."""
        outcomes = self._aggregate.outcomes.values() if self._aggregate else ()
        count = sum(bool(outcome.voters.any()) for outcome in outcomes)
        return (
            f"In {count:,} of {len(outcomes):,} models the probabilities are shares of votes, or "
            "lack a class. For the loss, a share p of k votes counts as (k p + 1/m)/(k + 1), where "
            "m is the number of classes."
        ) * bool(count)

    @cached_property
    def regime(self) -> Regime:
        return find_regime(self._measurement)

    @cached_property
    def gain(self) -> Interval:
        """The fall in U to expect from doubling the largest training set."""
        return self._forecaster.gain(2.0)

    @cached_property
    def advice(self) -> str:
        from_cells = self._aggregate is not None
        return advise(self._measurement, self.regime, self.gain, from_cells=from_cells)

    @cached_property
    def sigmoid(self) -> CurveFit:
        from .estimate.sigmoid import fit_sigmoid

        return fit_sigmoid(*self._points, weighted=not self._as_printed)

    @cached_property
    def polynomial(self) -> CurveFit:
        from .estimate.polynomial import fit_polynomial

        return fit_polynomial(*self._points, weighted=not self._as_printed)

    def forecast(self, n: float) -> Forecast:
        """U after training on n rows. The interval includes doubt about the curve's shape."""
        return self._forecaster.forecast(n)

    def rows_for(self, u: float) -> RowsNeeded:
        """The training rows needed to reach the loss u; infinite where it is out of reach."""
        return self._forecaster.rows_for(u)

    def plot(self) -> "Figure":
        from .plots.curves import plot_results

        return plot_results([self])

    def __repr__(self) -> str:
        top = self.curve.iloc[-1]
        return (
            f"<{self.name}: at n = {top.n:,.0f}, U = {top.energy:.4g} and C = {top.capacity:.3g} "
            f"[{top.capacity_low:.3g}, {top.capacity_high:.3g}], {self.regime}>"
        )

    @property
    def _as_printed(self) -> bool:
        return self._aggregate is not None and self._aggregate.protocol.AS_PRINTED

    @property
    def _points(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        covariance = self._measurement.energy_covariance if self._errors_known else None
        return self._measurement.n.astype(float), self._measurement.energy, covariance

    @cached_property
    def _forecaster(self) -> Forecaster:
        return Forecaster(*self._points)
