"""What follows from a curve's record: the capacity, the fits, the forecasts and the advice.

The *record* is all that was measured. U, or `energy`, is the held-out log-loss, and the capacity is
C = -n² dU/dn. A *chord* estimates C from two sizes. The *leading* metric is the one that the advice
is in. `as_printed` marks a curve of the paper's protocol, which is fitted unweighted, as there.
"""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..advice.case import Case, Decision
from ..advice.decide import decide
from ..data.sketch import share_contained
from ..errors import CapacityWarning, InputError
from ..estimate.evaluation import Evaluation
from ..estimate.forecast.forecaster import Forecast, RowsNeeded, checked_size
from ..estimate.laws.fit_result import CurveFit
from ..estimate.training import seconds_at, training_table
from ..protocols.cell import Cell
from ..stats.interval import Interval
from ..stats.regime import Regime, find_regime
from ..stats.unpaired import thinned
from .check import Check, check_forecast
from .plan import MetricResult
from .record import CurveRecord, MetricRecord, RunFacts
from .segments import Segments, measure_segments


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """One model's learning curve. `n` is always the number of training rows."""

    name: str
    warnings: list[str]
    record: CurveRecord
    # Both are in the units of the leading metric.
    goal: float | None = None
    threshold: float | None = None
    # A curve that someone else measured has no facts, and a saved result no models.
    facts: RunFacts | None = None
    models: Evaluation | None = None

    def metric(self, name: Any = None) -> MetricResult:
        """Return any metric's curve, from the stored predictions and with no more training.

        Parameters
        ----------
        name : str, scorer or function, optional
            The metric. By default it is the leading one.

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from learning_capacity import estimate_capacity
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> result = estimate_capacity(GaussianNB(), X, y, replicates=5, n_jobs=1)
        >>> round(result.metric("roc_auc").forecast(1000).value, 2)
        0.99
        """
        if name is None:
            name = self.record.metric
        elif not isinstance(name, str):
            name, _ = self._require_models("a function").find_metric(name)
        if name not in self._metrics:
            self._metrics[name] = self.record.curve_of(name, self._measure(name))
        return self._metrics[name]

    def by(self, segments: Any, metric: Any = None) -> Segments:
        """Return a metric's curve for each segment of the rows, such as each region or class.

        Parameters
        ----------
        segments : array-like
            A value for each row, or for each row of the test set. At most 200 may differ.
        metric : str, scorer or function, optional
            By default it is the leading one.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from learning_capacity import estimate_capacity
        >>> X, y = load_wine(return_X_y=True)
        >>> result = estimate_capacity(GaussianNB(), X, y, metric="accuracy", n_jobs=1)
        >>> result.by(y).table["rows"].tolist()
        [71, 59, 48]
        """
        models = self._require_models("segments")
        return measure_segments(models, self.record, segments, self.metric(metric).name)

    def training(self, metric: Any = None) -> pd.DataFrame:
        """Return the score on the training rows and the time to train, at each size.

        Parameters
        ----------
        metric : str, scorer or function, optional
            By default it is the leading one.

        Returns
        -------
        pandas.DataFrame
            `n`, the metric's `value` on up to 256 training rows, and the `seconds` to train one
            model. The value is blank for your own functions, programs and estimator classes.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from learning_capacity import estimate_capacity
        >>> X, y = load_wine(return_X_y=True)
        >>> result = estimate_capacity(GaussianNB(), X, y, metric="accuracy", replicates=5)
        >>> result.training()["n"].tolist()
        [17, 35, 71, 142]
        """
        name = self.metric(metric).name
        if name not in self._training_tables:
            models = self._require_models("the training rows' score")
            _, resolved = models.find_metric(name)
            self._training_tables[name] = training_table(models, resolved)
        return self._training_tables[name]

    def training_time(self, n: float) -> float:
        """Forecast the seconds that one model takes to train, on the machine that trained these.

        Parameters
        ----------
        n : float
            The number of training rows.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from learning_capacity import estimate_capacity
        >>> X, y = load_wine(return_X_y=True)
        >>> result = estimate_capacity(GaussianNB(), X, y, metric="accuracy", replicates=5)
        >>> result.training_time(100_000) > 0
        True
        """
        return seconds_at(self.training(), checked_size(n))

    def check(self, earlier: "Result") -> Check:
        """Find out whether an earlier result's forecast held, at the size that is now measured.

        Parameters
        ----------
        earlier : CapacityResult
            A result on fewer rows, such as that of `load(folder)`. Its leading metric is used.

        Examples
        --------
        >>> from learning_capacity import fit_curve
        >>> pilot = fit_curve([100, 200, 400], [0.60, 0.50, 0.43], stderr=0.01)
        >>> later = fit_curve([100, 200, 400, 800], [0.60, 0.50, 0.43, 0.38], stderr=0.01)
        >>> later.check(pilot).held
        True
        """
        self._check_comparable(earlier)
        name = earlier.record.metric
        now = self.on_scale(earlier.noise_std) if name == "log_loss" else self
        share_kept = 0.0
        if self.facts and earlier.facts:
            share_kept = share_contained(earlier.facts.sketch, self.facts.sketch)
        caveat = self.record.protocol_class.CHECK_CAVEAT
        check = check_forecast(now.metric(name), earlier.metric(), share_kept, caveat)
        if self.name == earlier.name:
            return check
        whose = f"The forecast was for {earlier.name}, and this is {self.name}."
        return check._replace(summary=f"{check.summary} {whose}")

    @cached_property
    def decision(self) -> Decision:
        """What to do about more rows for this model: its `action`, `rows` and `text`."""
        return decide(self.case)

    @property
    def advice(self) -> str:
        """The decision in a few sentences, which count from all the rows in hand."""
        return self.decision.text

    @cached_property
    def case(self) -> Case:
        """What the decision rests on."""
        return Case(
            curve=self.metric(),
            model=self.name,
            goal=self.goal,
            stated_threshold=self.threshold,
            familiar=self._familiar_curve(),
        )

    @property
    def has_loss(self) -> bool:
        """False for a curve that someone else measured in another metric."""
        return self.record.measurement is not None

    @cached_property
    def curve(self) -> pd.DataFrame:
        """`n`, the log-loss `energy` and the `capacity`, each of the two with `_low` and `_high`.

        The capacity comes from the chords. Under the paper's protocol it is that of its sigmoid.
        """
        table = self.record.loss.curve(self.sigmoid if self.record.as_printed else None)
        table[["energy_low", "energy_high"]] = self.metric("log_loss").curve[["low", "high"]]
        return table

    @cached_property
    def chords(self) -> pd.DataFrame:
        """The direct estimates of the capacity, from the fall in loss between two sizes."""
        return self.record.loss.chords()

    @cached_property
    def regime(self) -> Regime:
        """The trend of the capacity: "growing", "flat", "falling" or "undetermined"."""
        return find_regime(self.record.loss) if self.has_loss else "undetermined"

    @property
    def cells(self) -> pd.DataFrame:
        """A row for each trained model: its place, `energy`, `status` and `seconds`."""
        if self.facts is None:
            return pd.DataFrame(columns=[*Cell._fields, "energy"])
        return self.facts.cells

    @property
    def scores(self) -> pd.DataFrame:
        """For each size, the `accuracy` or `rmse`, and the counts of `models` and `failed` ones."""
        return self.record.scores

    @property
    def noise_std(self) -> float | None:
        """For a regression, the σ of the loss (y - f(x))² / (2σ²)."""
        return self.record.noise_std

    @property
    def smoothed(self) -> str:
        """Says how probabilities that are shares of votes were smoothed, or is empty."""
        if not (self.facts and self.facts.smoothed):
            return ""
        return (
            f"In {self.facts.smoothed:,} of {len(self.cells):,} models the probabilities are "
            "shares of votes, or lack a class. For the loss, a share p of k votes counts as "
            "(k p + 1/m)/(k + 1), where m is the number of classes."
        )

    @cached_property
    def sigmoid(self) -> CurveFit:
        """The paper's sigmoid law, fitted to the log-loss."""
        from ..estimate.laws.sigmoid import fit_sigmoid

        return fit_sigmoid(*self._points_to_fit(), weighted=not self.record.as_printed)

    @cached_property
    def polynomial(self) -> CurveFit:
        """The paper's constrained polynomial, fitted to the log-loss."""
        from ..estimate.laws.polynomial import fit_polynomial

        return fit_polynomial(*self._points_to_fit(), weighted=not self.record.as_printed)

    @property
    def baseline(self) -> float | None:
        """The log-loss of ignoring the features. It refuses if another metric leads."""
        return self._log_loss("baseline").baseline

    @property
    def gain(self) -> Interval:
        """The fall in log-loss from doubling the largest size. It refuses if another leads."""
        return self._log_loss("gain").forecaster.gain(2.0)

    def forecast(self, n: float) -> Forecast:
        """Forecast the log-loss. If another metric leads, call `metric().forecast(n)` instead.

        Parameters
        ----------
        n : float
            The number of training rows.

        Returns
        -------
        Forecast
            `(energy, low, high)`, in nats.

        Examples
        --------
        >>> from learning_capacity import fit_curve
        >>> n = [100, 200, 400, 800, 1600]
        >>> result = fit_curve(n, [0.3 + 12 / rows for rows in n])
        >>> round(result.forecast(6400).energy, 3)
        0.302
        """
        return self._log_loss(f"forecast({n})").forecaster.forecast(n)

    def rows_for(self, u: float) -> RowsNeeded:
        """Return the rows for a log-loss. If another metric leads, call `metric().rows_for(goal)`.

        Parameters
        ----------
        u : float
            The log-loss to reach, in nats. It must be under the baseline.

        Returns
        -------
        RowsNeeded
            `(rows, low, high)`. They are infinite where the forecast does not get there.

        Examples
        --------
        >>> from learning_capacity import fit_curve
        >>> result = fit_curve([100, 200, 400, 800], [0.6, 0.5, 0.43, 0.38], stderr=0.002)
        >>> 1000 < result.rows_for(0.35).rows < 2000
        True
        """
        loss = self._log_loss(f"rows_for({u})")
        needed = loss.forecaster.rows_for(u)
        if u >= (loss.baseline or np.inf):
            raise InputError(
                f"As a log-loss, {u:g} is no better than ignoring the features. For a goal in "
                f'another metric, call result.metric("accuracy").rows_for({u:g}), with its name.'
            )
        return needed

    def on_scale(self, noise_std: float | None) -> Self:
        """Put a regression's loss in the units of another σ, so that two can be compared."""
        if not (noise_std and self.noise_std):
            return self
        loss = self.record.loss.scaled((self.noise_std / noise_std) ** 2)
        return replace(self, record=replace(self.record, measurement=loss, noise_std=noise_std))

    def facts_to_save(self) -> RunFacts:
        """Return the facts, with each metric that was asked for so far."""
        assert self.facts
        other_metrics = {
            name: MetricRecord(curve.shortfall, curve.pos_label, curve.scale)
            for name, curve in self._metrics.items()
            if name not in ("log_loss", self.record.metric)  # the record has these
        }
        return replace(
            self.facts, metrics=self.facts.metrics | other_metrics, training=self._training_tables
        )

    def __repr__(self) -> str:
        if self.record.metric != "log_loss":
            return f"<{self.name}: {repr(self.metric()).removeprefix('<')}"
        top = self.curve.iloc[-1]
        return (
            f"<{self.name}: at n = {top.n:,.0f}, log-loss U = {top.energy:.4g} and capacity C = "
            f"{top.capacity:.3g} [{top.capacity_low:.3g}, {top.capacity_high:.3g}], {self.regime}>"
        )

    @cached_property
    def _metrics(self) -> dict[str, MetricResult]:
        """The curves that were asked for so far."""
        return {self.record.metric: self.record.lead}

    @cached_property
    def _training_tables(self) -> dict[str, pd.DataFrame]:
        """The tables of `training` that were saved or asked for so far, by metric."""
        return dict(self.facts.training) if self.facts else {}

    def _familiar_curve(self) -> MetricResult | None:
        """Return a metric that people know, to speak of in place of a loss that has no goal."""
        is_bare_loss = self.metric().metric.unit == "nats" and self.goal is None
        if not (is_bare_loss and self.facts and self.facts.familiar):
            return None
        try:
            return self.metric(self.facts.familiar)
        except InputError:  # the held-out rows do not define it
            return None

    def _log_loss(self, member: str) -> MetricResult:
        """Return the log-loss's curve, unless its numbers could be taken for another metric's.

        `member` is what the user asked for, such as "gain", for the message.
        """
        if self.record.metric == "log_loss":
            return self.metric()
        message = (
            f"This result leads with {self.record.metric}, so it is not clear which metric "
            f"result.{member} should be in. For {self.record.metric}, use result.metric().{member}."
        )
        if self.has_loss:
            message += f' For the log-loss, use result.metric("log_loss").{member}.'
        raise InputError(message)

    def _require_models(self, purpose: str) -> Evaluation:
        """Return the trained models, or say why this result cannot serve a purpose."""
        if self.models:
            return self.models
        if self.facts is None:
            raise InputError(
                f"This curve holds {self.record.metric} alone, so it cannot give {purpose}."
            )
        saved = dict.fromkeys([self.record.metric, "log_loss", *self.facts.metrics])
        raise InputError(
            f"This result was saved with {', '.join(saved)}, and cannot give {purpose}. Run it "
            "again; finished models in its store are not trained again."
        )

    def _measure(self, name: str) -> MetricRecord:
        """Return a metric that was saved, or else measure it, and pass on its warnings."""
        if name == "log_loss":
            return MetricRecord(self.record.loss)
        if self.facts and name in self.facts.metrics:
            return self.facts.metrics[name]
        models = self._require_models(name)
        _, metric = models.find_metric(name)
        measured = models.curve(metric)
        for warning in measured.warnings:
            if warning not in self.warnings:
                self.warnings.append(warning)
                warnings.warn(warning, CapacityWarning, stacklevel=3)
        return MetricRecord(
            measured.measurement, models.positive_label(metric), metric.custom_scale
        )

    def _check_comparable(self, earlier: "Result") -> None:
        """Refuse an earlier result whose forecast this one cannot test."""
        if not isinstance(earlier, Result):
            raise InputError("check takes a result, such as that of load(folder).")
        if self.facts and earlier.facts and self.facts.task != earlier.facts.task:
            raise InputError("One result is a classification and the other a regression.")
        more_rows = {result.record.protocol_class.MORE_ROWS for result in (self, earlier)}
        if earlier.record.protocol and len(more_rows) > 1:
            raise InputError(
                "Only one of the two results is in time order. Estimate both in the same way."
            )
        if earlier.record.scale:  # a scorer or a function, which is known only by its name
            try:
                self.metric(earlier.record.metric)
            except InputError:
                raise InputError(
                    f"The earlier forecast is in {earlier.record.metric}, which this result has "
                    "not measured. Call its metric() with that scorer or function first."
                ) from None

    def _points_to_fit(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Return the sizes, the losses and their covariance, if that is known."""
        loss = self.record.loss
        covariance = loss.level_covariance if self.record.errors_known else None
        return thinned(loss.n.astype(float), loss.levels, covariance)
