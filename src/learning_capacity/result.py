"""The result of measuring or fitting a learning curve."""

import os
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .errors import CapacityWarning, InputError
from .estimate.advice import Advice
from .estimate.diagnosis import diagnose
from .estimate.energy import Aggregate
from .estimate.fit_result import CurveFit, Interval
from .estimate.forecast import Forecast, Forecaster, RowsNeeded
from .estimate.measurement import Measurement
from .estimate.metric_advice import advise_in_time, advise_on_goal
from .estimate.metric_curve import MetricCurve, checked_metric
from .estimate.metrics import METRICS
from .estimate.regime import Regime, find_regime
from .estimate.unpaired import thinned
from .protocols.base import Cell

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class CapacityResult:
    """U(N) and C(N) with 95% intervals, in nats; `n` is always the number of training rows.

    `_measured` is U. For a curve of scores that someone else measured, it is their shortfall.
    """

    name: str
    warnings: list[str]
    _measured: Measurement
    _aggregate: Aggregate | None = None
    _errors_known: bool = True
    _lead: str = "log_loss"  # the metric that the advice, the plot and the report lead with
    _goal: float | None = None
    _threshold: float | None = None

    def metric(self, name: str | None = None) -> MetricCurve:
        """Any metric's curve, from the stored predictions; by default, the leading metric's."""
        name = self._lead if name is None else name
        if METRICS[name] and name not in self._metrics:
            label = self._aggregate.label_for(METRICS[name]) if self._aggregate else None
            self._metrics[name] = MetricCurve(
                name, self._shortfall(name), self._errors_known, label
            )
        return self._metrics[name]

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
        return self._aggregate.scores if self._aggregate else self.metric().curve[["n"]]

    @property
    def baseline(self) -> float | None:
        """The loss of the class frequencies, or of the mean."""
        return float(self._measured.values[-1]) if self._measured.has_baseline else None

    @property
    def noise_std(self) -> float | None:
        """For regression, the σ of the loss (y - f(x))² / (2σ²)."""
        return self._aggregate.noise_std if self._aggregate else None

    @cached_property
    def smoothed(self) -> str:
        """How probabilities that are shares of votes were smoothed, if any were."""
        if not (self._aggregate and self._aggregate.smoothed):
            return ""
        return (
            f"In {self._aggregate.smoothed:,} of {len(self.cells):,} models the probabilities are "
            "shares of votes, or lack a class. For the loss, a share p of k votes counts as "
            "(k p + 1/m)/(k + 1), where m is the number of classes."
        )

    @cached_property
    def regime(self) -> Regime:
        return find_regime(self._measured) if self._has_loss else "undetermined"

    @cached_property
    def gain(self) -> Interval:
        """The fall in U to expect from doubling the largest training set."""
        return self._forecaster.gain(2.0)

    @cached_property
    def advice(self) -> str:
        is_about_time = self._in_time and self._advice.finding != "did not train"
        text = advise_in_time(self.metric()) if is_about_time else self._advice.text
        return f"{text} {self._on_goal}".strip()

    @cached_property
    def sigmoid(self) -> CurveFit:
        from .estimate.sigmoid import fit_sigmoid

        return fit_sigmoid(*thinned(*self._points), weighted=not self._as_printed)

    @cached_property
    def polynomial(self) -> CurveFit:
        from .estimate.polynomial import fit_polynomial

        return fit_polynomial(*thinned(*self._points), weighted=not self._as_printed)

    def forecast(self, n: float) -> Forecast:
        """U after training on n rows. The interval includes doubt about the curve's shape."""
        return self._forecaster.forecast(n)

    def rows_for(self, u: float) -> RowsNeeded:
        """The training rows needed to reach the loss u; infinite where it is out of reach."""
        as_loss = self._forecaster.rows_for(u)
        if self._lead != "log_loss":
            raise InputError(
                f"This result leads with {self._lead}, so it is not clear what {u:g} measures. "
                f'Call result.metric("{self._lead}").rows_for({u:g}), or the same with "log_loss".'
            )
        if u >= (self.baseline or np.inf):
            raise InputError(
                f"As a log-loss, {u:g} is no better than ignoring the features. For a goal in "
                f'another metric, call result.metric("accuracy").rows_for({u:g}), with its name.'
            )
        return as_loss

    def plot(self, ax: Any = None) -> "Figure":
        """The leading metric and C. `ax` is one Axes for the first, or a pair for both."""
        from .plots.results import plot_results

        return plot_results([self], ax)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write what `--out` writes, and return the path of the report's page."""
        from .report.folder import write_folder

        return write_folder(self._report(), Path(folder))

    def __repr__(self) -> str:
        if not self._has_loss:
            return f"<{self.name}: {repr(self.metric())[1:]}"
        top = self.curve.iloc[-1]
        return (
            f"<{self.name}: at n = {top.n:,.0f}, U = {top.energy:.4g} and C = {top.capacity:.3g} "
            f"[{top.capacity_low:.3g}, {top.capacity_high:.3g}], {self.regime}>"
        )

    def _repr_html_(self) -> str:
        from .report.page import render_for_notebook

        return render_for_notebook(self._report())

    def _report(self) -> Any:
        from .report.content import Report

        guards = self._aggregate.data.splitting if self._aggregate else []
        return Report(
            self.name,
            [f"{self.name}, on {self._rows:,.0f} rows."],
            [warning for warning in self.warnings if warning not in guards],
            [self],
            guards=guards,
        )

    @property
    def _has_loss(self) -> bool:
        return self._aggregate is not None or self._lead == "log_loss"

    @property
    def _measurement(self) -> Measurement:
        if not self._has_loss:
            raise InputError(
                f"This curve holds {self._lead}, and no log-loss. Use result.metric()."
            )
        return self._measured

    @cached_property
    def _metrics(self) -> dict[str, MetricCurve]:
        return {}

    def _shortfall(self, name: str) -> Measurement:
        if name == "log_loss" or (self._aggregate is None and name == self._lead):
            return self._measurement if name == "log_loss" else self._measured
        if self._aggregate is None:
            raise InputError(f"This curve holds {self._lead} alone, so it cannot give {name}.")
        found = self._aggregate.measure(checked_metric(name, self._aggregate.data.classes > 0))
        for note in found.notes:
            if note not in self.warnings:
                self.warnings.append(note)
                warnings.warn(note, CapacityWarning, stacklevel=3)
        return found.measurement

    @cached_property
    def _advice(self) -> Advice:
        loss = self._measured if self._has_loss else None
        diagnosis = diagnose(self._aggregate) if self._aggregate else None
        return Advice(self.metric(), loss, diagnosis, self._threshold)

    @property
    def _rows(self) -> float:
        """The rows at hand. A model for use would be trained on all of them."""
        return len(self._aggregate.data) if self._aggregate else float(self._measured.n[-1])

    @property
    def _on_goal(self) -> str:
        return "" if self._goal is None else advise_on_goal(self.metric(), self._goal, self._rows)

    @property
    def _in_time(self) -> bool:
        return self._aggregate is not None and self._aggregate.protocol.IN_TIME

    @property
    def _as_printed(self) -> bool:
        return self._aggregate is not None and self._aggregate.protocol.AS_PRINTED

    @property
    def _points(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        covariance = self._measurement.energy_covariance if self._errors_known else None
        return self._measurement.n.astype(float), self._measurement.energy, covariance

    @cached_property
    def _forecaster(self) -> Forecaster:
        return Forecaster.of(self._measurement, self._errors_known)
