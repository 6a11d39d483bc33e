"""The decision in words: what was found, why, and what to do next."""

from dataclasses import dataclass
from functools import cached_property

from ...stats.interval import Interval
from ...stats.measurement import Measurement
from ..metric_curve import MetricCurve
from ..regime import find_regime
from .decision import WORTHWHILE_SHARE, Finding, decide, lacks_signal, repeats_that_settle
from .diagnosis import Diagnosis, beats_baseline
from .sentences import doubling, figure, on_older_data, standing

_HEADLINES: dict[Finding, str] = {
    "did not train": "Training failed, so there is no telling yet",
    "too small": "Too little data to tell",
    "no loss": "More data cannot help",
    "no signal": "This model finds no signal here",
    "more data pays": "More data pays",
    "more data buys little": "More data buys little",
    "cannot tell": "Cannot tell whether more data would pay",
}
_OF_PROBABILITIES = ("log_loss", "brier")
_USUAL_REPLICATES = 10


@dataclass(frozen=True, eq=False)
class Advice:
    """`curve` is in the user's metric. Someone else's curve has no `diagnosis`, and may lack U.

    `beside` is a metric that people know, for a `curve` in nats.
    """

    curve: MetricCurve
    loss: Measurement | None
    diagnosis: Diagnosis | None
    given_threshold: float | None = None
    in_time: bool = False
    beside: MetricCurve | None = None

    @property
    def threshold(self) -> float:
        default = WORTHWHILE_SHARE * abs(float(self.curve.shortfall.energy[-1]))
        return self.given_threshold or default

    @cached_property
    def finding(self) -> Finding:
        return decide(self.curve, self.threshold, self.loss, self.diagnosis)

    @property
    def is_about_older_data(self) -> bool:
        return self.in_time and self.finding != "did not train"

    @property
    def headline(self) -> str:
        if self.is_about_older_data:
            return f"{on_older_data(self.curve)[0]}."
        return f"{_HEADLINES[self.finding]}."

    @property
    def text(self) -> str:
        if self.is_about_older_data:
            return f"{': '.join(on_older_data(self.curve))} {standing(self.curve, self.beside)}"
        is_bare_loss = self.curve.name == "log_loss" and not self.beside
        has_failed = self.finding == "did not train"
        opening = "" if is_bare_loss or has_failed else standing(self.curve, self.beside)
        return " ".join(filter(None, [opening, self.headline, *self._reasons()]))

    def _reasons(self) -> list[str]:
        if self.finding == "did not train" and self.diagnosis:
            return [
                f"Of the largest models, {self.diagnosis.untrained:.0%} did not train: they "
                "diverged, or do no better than chance on their own training rows.",
                "Scale the features, or change the learning rate or the epochs. A linear model "
                "shows whether there is anything to learn.",
            ]
        held_out = self.diagnosis and self.diagnosis.own_held_out
        if self.finding == "too small" and held_out and held_out < self.curve.top:
            return [f"Only {held_out:,} rows are held out.", "Score the models on more."]
        if self.finding == "too small":
            return [
                f"The largest training set has only {self.curve.top:,.0f} rows.",
                "Only more rows to train on would settle it; a few hundred are a start.",
            ]
        if self.finding == "no loss":
            return [
                self._flawless(),
                "If that is a surprise, look for a column that gives the target away.",
            ]
        if self.loss and self.diagnosis and lacks_signal(self.loss, self.diagnosis):
            return self._without_signal(self.loss)
        if self.finding == "cannot tell":
            return [self._gain(), self._what_settles(), self._caution()]
        otherwise = "" if self.finding == "more data pays" else "To do better, change the model."
        return [self._gain(), self._from_regime(), self._caution() or otherwise]

    def _flawless(self) -> str:
        if self.curve.name != "log_loss" and self.curve.shortfall.energy[-1] == 0:
            return "That score is the best possible."
        if self.diagnosis and self.diagnosis.flawless:
            return "The model gets every held-out row right, and could only become surer."
        return "The model already predicts the held-out rows exactly."

    def _gain(self) -> str:
        curve, text = self.curve, doubling(self.curve, self.beside)
        amount = f"{figure(self.threshold, 2)} {curve.metric.unit}".strip()
        best = curve.metric.best
        whole = f"the way to {best:.3g}" if best or curve.metric.is_rising else f"the {curve.title}"
        source = "your threshold" if self.given_threshold else f"{WORTHWHILE_SHARE:.0%} of {whole}"
        return f"{text} A gain counts from {amount}, which is {source}."

    def _from_regime(self) -> str:
        if self.loss is None or self.curve.name != "log_loss":
            return ""
        loss, regime = self.loss, find_regime(self.loss)
        if _recent_fall(loss).high < 0:
            return "The loss has been rising."
        if regime in ("flat", "falling"):
            left = max(loss.capacity(loss.n[-1]).value / loss.n[-1], self.curve.gain.value)
            left = min(left, loss.energy[-1]) if loss.energy[-1] > 0 else left
            return (
                f"The capacity is {regime}. If that lasts, about {left:.2g} nats are left to gain."
            )
        is_growing = regime == "growing" and self.finding == "more data pays"
        return "The capacity is still growing." if is_growing else ""

    def _what_settles(self) -> str:
        own, times = self.curve.shortfall, repeats_that_settle(self.curve, self.threshold)
        if self.diagnosis is None:
            finer = f"About {times} times the runs at each size should settle it. " if times else ""
            return f"{finer}A measurement at {2 * own.n[-1]:,.0f} rows would show the gain itself."
        now = self.diagnosis.replicates
        if times or now < _USUAL_REPLICATES:
            count = max((times or 1) * now, _USUAL_REPLICATES)
            what = "splits in cv" if self.diagnosis.own_splits else "replicates"
            return (
                f"About {count} {what} {'should' if times else 'may'} settle it, at "
                f"{count / now:.2g} times this run's training in all."
            )
        between, rows = own.variances(own.weights(own.chord_index[-1]))
        repeats = "narrow it, but slowly" if between > rows else "change little"
        return (
            f"More replicates would {repeats}. More rows would settle it: with "
            f"{self.curve.present:,.0f} more, the gain can be measured."
        )

    def _without_signal(self, loss: Measurement) -> list[str]:
        falling = ""
        if _recent_fall(loss).low > 0:
            falling = "Its loss falls with data, but so would that of a model that only fits noise."
        if self.finding == "no signal":
            found = "and its predictions follow the target no better than chance allows."
            return [
                f"{self._against_baseline(loss)}, {found}",
                falling,
                "Change the features or the model.",
            ]
        return [
            f"{self._against_baseline(loss)}, and these rows are too few to show whether its "
            "predictions follow the target.",
            falling,
            "More rows would settle it, and a simpler model may show a signal with these.",
        ]

    def _caution(self) -> str:
        """What is wrong with a model that has signal, whatever more data would bring."""
        if (
            not (self.loss and self.diagnosis and self.diagnosis.signal)
            or self.diagnosis.votes_only
        ):
            return ""
        loss, calibrated = self.loss, self.diagnosis.calibrated_loss
        if calibrated is not None and (
            self.curve.name in _OF_PROBABILITIES or not beats_baseline(loss)
        ):
            return (
                "The model has signal, but it is badly calibrated. "
                f"{self._against_baseline(loss)}. Calibrating it would cut that loss by about "
                f"{1 - calibrated / loss.energy[-1]:.0%}, and takes no new data."
            )
        if loss.energy[-1] <= loss.values[-1]:
            return ""
        return (
            f"{self._against_baseline(loss)}, though its predictions do follow the target. A "
            "simpler model may do better with these rows."
        )

    def _against_baseline(self, loss: Measurement) -> str:
        own, baseline = loss.energy[-1], loss.values[-1]
        if self.curve.name == "log_loss":
            return f"Its loss is {own:.3g} nats, where ignoring the features gives {baseline:.3g}"
        side = "above" if own > baseline else "under"
        return f"Its loss is {abs(own / baseline - 1):.0%} {side} that of ignoring the features"


def _recent_fall(measurement: Measurement) -> Interval:
    """How far U fell over the top two chords."""
    small, large = measurement.spans[-2:].T
    weights = measurement.weights(measurement.chord_index[-2:], 1 / small - 1 / large)
    return measurement.interval(weights)
