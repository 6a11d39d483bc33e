"""What follows from a curve's record: C, the fits, the forecasts and the advice."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import CapacityWarning, InputError
from ..estimate.advice.sentences import advise_on_goal
from ..estimate.advice.text import Advice
from ..estimate.energy import Aggregate
from ..estimate.forecast.forecaster import Forecast, RowsNeeded, checked_size
from ..estimate.laws.fit_result import CurveFit
from ..estimate.regime import Regime, find_regime
from ..estimate.training import seconds_at, training_table
from ..estimate.unpaired import thinned
from ..protocols.base import Cell
from ..stats.interval import Interval
from .check import Check, check
from .plan import MetricResult
from .record import CurveRecord, MetricRecord, RunFacts
from .segments import Segments, measure_segments


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The held-out log-loss U(n) in nats, and the capacity C(n) = -n² dU/dn, with 95% intervals.

    `n` is always the number of training rows. `goal` and `threshold` are in the record's metric.
    `models` holds the trained models' predictions, from which any other metric is measured. A saved
    result has none, and a curve that someone else measured has no `facts` either.
    """

    name: str
    warnings: list[str]
    record: CurveRecord
    goal: float | None = None
    threshold: float | None = None
    facts: RunFacts | None = None
    models: Aggregate | None = None

    def metric(self, name: Any = None) -> MetricResult:
        """Any metric's curve, from the stored predictions; by default, the leading metric's."""
        name = self.record.metric if name is None else name
        if not isinstance(name, str):
            name = self._models("a function").metric_for(name)[0]
        if name not in self._metrics:
            self._metrics[name] = self.record.curve_of(name, self._measure(name))
        return self._metrics[name]

    def by(self, segments: Any, metric: Any = None) -> Segments:
        """A metric's curve for each value of `segments`, which has one per row."""
        found = self._models("segments")
        return measure_segments(found, self.record, segments, self.metric(metric).name)

    def training(self, metric: Any = None) -> pd.DataFrame:
        """n, the metric's `value` on a sample of the training rows, and the `seconds` to train."""
        if (name := self.metric(metric).name) not in self._training:
            found = self._models("the training rows' score")
            self._training[name] = training_table(found, found.metric_for(name)[1])
        return self._training[name]

    def training_time(self, n: float) -> float:
        """The seconds that one model should take to train on n rows, as these were trained."""
        return seconds_at(self.training(), checked_size(n))

    def facts_to_save(self) -> RunFacts:
        """With each metric that was asked for so far."""
        assert self.facts
        held = ("log_loss", self.record.metric)
        metrics = {
            name: MetricRecord(own.shortfall, own.pos_label, own.scale)
            for name, own in self._metrics.items()
            if name not in held
        }
        return replace(self.facts, metrics=self.facts.metrics | metrics, training=self._training)

    def check(self, earlier: "Result") -> Check:
        """Whether the earlier result's forecast held at the size now measured, in its metric."""
        if not isinstance(earlier, Result):
            raise InputError("check takes a result, such as that of load(folder).")
        if self.facts and earlier.facts and self.facts.task != earlier.facts.task:
            raise InputError("One result is a classification and the other a regression.")
        if earlier.record.protocol and self.record.in_time != earlier.record.in_time:
            raise InputError(
                "Only one of the two results is in time order. Estimate both in the same way."
            )
        if earlier.record.scale and (name := earlier.record.metric) not in self._metrics:
            try:
                self.metric(name)
            except InputError:
                raise InputError(
                    f"The earlier forecast is in {name}, which this result has not measured. "
                    "Call its metric() with that scorer or function first."
                ) from None
        now = self.on_scale(earlier.noise_std) if earlier.record.metric == "log_loss" else self
        found = check(now.metric(earlier.record.metric), earlier.metric())
        if self.name == earlier.name:
            return found
        whose = f" The forecast was for {earlier.name}, and this is {self.name}."
        return found._replace(summary=found.summary + whose)

    @cached_property
    def beside(self) -> MetricResult | None:
        """A metric that people know, to show beside one in nats."""
        if self.facts and self.facts.familiar and self.metric().metric.unit == "nats":
            with suppress(InputError):  # the held-out rows do not define it
                return self.metric(self.facts.familiar)
        return None

    @property
    def has_loss(self) -> bool:
        return self.record.measurement is not None

    @cached_property
    def curve(self) -> pd.DataFrame:
        """n, energy and capacity, with `_low` and `_high`.

        C comes from the chords; under the paper protocol it is the paper's sigmoid.
        """
        return self.record.loss.curve(self.sigmoid if self.record.as_printed else None)

    @cached_property
    def chords(self) -> pd.DataFrame:
        """The shape-free estimates of C between neighbouring sizes."""
        return self.record.loss.chords()

    @property
    def cells(self) -> pd.DataFrame:
        """A row per trained model. A curve that someone else measured has none."""
        return self.facts.cells if self.facts else pd.DataFrame(columns=[*Cell._fields, "energy"])

    @property
    def scores(self) -> pd.DataFrame:
        """Per size: `accuracy` or `rmse`, and how many models were averaged and failed."""
        return self.record.scores

    @property
    def baseline(self) -> float | None:
        """The loss of the class frequencies, or of the mean."""
        return self.metric("log_loss").baseline if self.has_loss else None

    @property
    def noise_std(self) -> float | None:
        """For regression, the σ of the loss (y - f(x))² / (2σ²)."""
        return self.record.noise_std

    @property
    def smoothed(self) -> str:
        """How probabilities that are shares of votes were smoothed, if any were."""
        if not (self.facts and self.facts.smoothed):
            return ""
        return (
            f"In {self.facts.smoothed:,} of {len(self.cells):,} models the probabilities are "
            "shares of votes, or lack a class. For the loss, a share p of k votes counts as "
            "(k p + 1/m)/(k + 1), where m is the number of classes."
        )

    @cached_property
    def regime(self) -> Regime:
        return find_regime(self.record.loss) if self.has_loss else "undetermined"

    @cached_property
    def gain(self) -> Interval:
        """The fall in U to expect from doubling the largest training set."""
        return self.metric("log_loss").forecaster.gain(2.0)

    @cached_property
    def decision(self) -> Advice:
        own = self.record
        return Advice(
            own.lead, own.measurement, own.diagnosis, self.threshold, own.in_time, self.beside
        )

    @cached_property
    def on_goal(self) -> str:
        return "" if self.goal is None else advise_on_goal(self.metric(), self.goal)

    @cached_property
    def advice(self) -> str:
        return f"{self.decision.text} {self.on_goal}".strip()

    @cached_property
    def sigmoid(self) -> CurveFit:
        """As printed, the fits weigh all sizes alike."""
        from ..estimate.laws.sigmoid import fit_sigmoid

        return fit_sigmoid(*self._points, weighted=not self.record.as_printed)

    @cached_property
    def polynomial(self) -> CurveFit:
        from ..estimate.laws.polynomial import fit_polynomial

        return fit_polynomial(*self._points, weighted=not self.record.as_printed)

    def forecast(self, n: float) -> Forecast:
        """U after training on n rows. The interval includes doubt about the curve's shape."""
        return self.metric("log_loss").forecaster.forecast(n)

    def rows_for(self, u: float) -> RowsNeeded:
        """The training rows needed to reach the loss u; infinite if none are foreseen."""
        as_loss, lead = self.metric("log_loss").forecaster.rows_for(u), self.record.metric
        if lead != "log_loss":
            raise InputError(
                f"This result leads with {lead}, so it is not clear what {u:g} measures. "
                f'Call result.metric("{lead}").rows_for({u:g}), or the same with "log_loss".'
            )
        if u >= (self.baseline or np.inf):
            raise InputError(
                f"As a log-loss, {u:g} is no better than ignoring the features. For a goal in "
                f'another metric, call result.metric("accuracy").rows_for({u:g}), with its name.'
            )
        return as_loss

    def on_scale(self, noise_std: float | None) -> "Result":
        """A regression with its loss in units of another σ, so that two can be compared."""
        if not (noise_std and self.noise_std):
            return self
        loss = self.record.loss.scaled((self.noise_std / noise_std) ** 2)
        return replace(self, record=replace(self.record, measurement=loss, noise_std=noise_std))

    def __repr__(self) -> str:
        if not self.has_loss:
            return f"<{self.name}: {repr(self.metric())[1:]}"
        top = self.curve.iloc[-1]
        return (
            f"<{self.name}: at n = {top.n:,.0f}, U = {top.energy:.4g} and C = {top.capacity:.3g} "
            f"[{top.capacity_low:.3g}, {top.capacity_high:.3g}], {self.regime}>"
        )

    @cached_property
    def _metrics(self) -> dict[str, MetricResult]:
        return {self.record.metric: self.record.lead}

    @cached_property
    def _training(self) -> dict[str, pd.DataFrame]:
        return dict(self.facts.training if self.facts else {})

    def _models(self, what: str) -> Aggregate:
        if self.models is None and self.facts:
            held = ", ".join(dict.fromkeys([self.record.metric, "log_loss", *self.facts.metrics]))
            raise InputError(
                f"This result was saved with {held}, and cannot give {what}. Run it again; "
                "finished models in its store are not trained again."
            )
        if self.models is None:
            raise InputError(
                f"This curve holds {self.record.metric} alone, so it cannot give {what}."
            )
        return self.models

    def _measure(self, name: str) -> MetricRecord:
        if name == "log_loss":
            return MetricRecord(self.record.loss)
        if self.facts and name in self.facts.metrics:
            return self.facts.metrics[name]
        _, metric = (found := self._models(name)).metric_for(name)
        shortfall, _, notes = found.measure(metric)
        for note in notes:
            if note not in self.warnings:
                self.warnings.append(note)
                warnings.warn(note, CapacityWarning, stacklevel=3)
        return MetricRecord(shortfall, found.label_for(metric), metric.own_scale)

    @property
    def _points(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        loss = self.record.loss
        covariance = loss.energy_covariance if self.record.errors_known else None
        return thinned(loss.n.astype(float), loss.energy, covariance)
