"""The decision in words: what was found, why, and what to do next."""

from dataclasses import dataclass
from functools import cached_property

from .decision import WORTHWHILE_SHARE, Finding, decide, repeats_that_settle
from .diagnosis import Diagnosis, beats_baseline
from .fit_result import Interval
from .measurement import Measurement
from .metric_advice import doubling, figure, standing
from .metric_curve import MetricCurve
from .regime import find_regime

_HEADLINES: dict[Finding, str] = {
    "too small": "Too little data to tell",
    "no loss": "The model already predicts the held-out rows exactly",
    "no signal": "This model finds no signal here",
    "more data pays": "More data pays",
    "more data buys little": "More data buys little",
    "cannot tell": "Cannot tell whether more data would pay",
}
_OF_PROBABILITIES = ("log_loss", "brier")


@dataclass(frozen=True, eq=False)
class Advice:
    """`curve` is in the user's metric. Someone else's curve has no `diagnosis`, and may lack U."""

    curve: MetricCurve
    loss: Measurement | None
    diagnosis: Diagnosis | None
    given_threshold: float | None = None

    @property
    def threshold(self) -> float:
        default = WORTHWHILE_SHARE * abs(float(self.curve._shortfall.energy[-1]))
        return self.given_threshold or default

    @cached_property
    def finding(self) -> Finding:
        return decide(self.curve, self.threshold, self.loss, self.diagnosis)

    @property
    def headline(self) -> str:
        return f"{_HEADLINES[self.finding]}."

    @property
    def text(self) -> str:
        opening = standing(self.curve) * (self.curve.name != "log_loss")
        if opening and self.curve._shortfall.energy[-1] == 0:
            return f"{opening} That is the best possible, so more data cannot improve it."
        return " ".join(filter(None, [opening, self.headline, *self._reasons()]))

    def _reasons(self) -> list[str]:
        match self.finding:
            case "too small":
                return [
                    f"The largest training set has only {self.curve._shortfall.n[-1]:,.0f} rows.",
                    "Only more rows would settle it; a few hundred are a start.",
                ]
            case "no loss":
                return [
                    "More data cannot help.",
                    "If that is a surprise, look for a column that gives the target away.",
                ]
            case "no signal":
                return self._no_signal()
            case "more data pays":
                then = self._from_regime()
            case "more data buys little":
                then = f"{self._from_regime()} To do better, change the model.".strip()
            case _:
                then = self._what_settles()
        return [self._gain(), then, self.caution]

    def _gain(self) -> str:
        curve, gain = self.curve, self.curve.gain
        n, now = curve._shortfall.n[-1], abs(curve._shortfall.energy[-1])
        text = doubling(curve)
        if curve.name == "log_loss":
            share = f", or {gain.value / now:.1%} of it" if abs(gain.value) < now else ""
            text = (
                f"Doubling the data from {n:,.0f} to {2 * n:,.0f} rows should lower the loss by "
                f"{gain.value:.2g} nats (95% interval {gain.low:.2g} to {gain.high:.2g}){share}."
            )
        amount = f"{figure(self.threshold, 2)} {curve._metric.unit}".strip()
        whole = f"the {curve._metric.title}" if curve._metric.best == 0 else "the way to 1"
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
                f"The capacity is {regime}, so about {left:.2g} nats are left to gain, however "
                "much data is added."
            )
        return "The capacity is still growing, so the gains fade slowly." * (regime == "growing")

    def _what_settles(self) -> str:
        n, times = self.curve._shortfall.n[-1], repeats_that_settle(self.curve, self.threshold)
        if self.diagnosis is None:
            finer = f"About {times} times the runs at each size should settle it. " * bool(times)
            return f"{finer}A measurement at {2 * n:,.0f} rows would show the gain itself."
        if times:
            return (
                f"About {times * self.diagnosis.replicates} replicates should settle it, at "
                f"{times} times this run's training in all."
            )
        return (
            f"More replicates would change little. Only more rows would settle it: with {n:,.0f} "
            "more to train on, the gain can be measured."
        )

    def _no_signal(self) -> list[str]:
        assert self.loss is not None
        falling = _recent_fall(self.loss).low > 0
        return [
            f"{self._against_baseline()}, and its predictions follow the target no better than "
            "chance allows.",
            "Its loss falls with data, but so would that of a model that only fits noise."
            * falling,
            "Change the features or the model.",
        ]

    @property
    def caution(self) -> str:
        """What is wrong with a model that has signal, whatever more data would bring."""
        if not (self.loss and self.diagnosis and self.diagnosis.signal):
            return ""
        beats, calibrated = beats_baseline(self.loss), self.diagnosis.calibrated_loss
        if calibrated is not None and (self.curve.name in _OF_PROBABILITIES or not beats):
            return (
                f"The model has signal, but it is badly calibrated. {self._against_baseline()}; "
                f"with calibrated probabilities it would be about {calibrated:.2g}. Calibrate it, "
                "which takes no new data."
            )
        if not beats:
            return (
                f"{self._against_baseline()}, so it is not yet clearly better, though its "
                "predictions do follow the target. A simpler model may do better with these rows."
            )
        return ""

    def _against_baseline(self) -> str:
        assert self.loss is not None
        return (
            f"Its loss is {self.loss.energy[-1]:.3g} nats, where ignoring the features gives "
            f"{self.loss.values[-1]:.3g}"
        )


def _recent_fall(measurement: Measurement) -> Interval:
    """How far U fell over the top two chords."""
    small, large = measurement.spans[-2:].T
    weights = measurement.weights(measurement.chord_index[-2:], 1 / small - 1 / large)
    return measurement.interval(weights)
