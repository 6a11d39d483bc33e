"""A curve in words, for the details of a report. These sentences give facts, and no advice.

The capacity is C = -N² dU/dN, for the held-out loss U. A *chord* estimates it from two sizes, as
(U(small) - U(large)) / (1/small - 1/large). `present` is the size that the advice counts from.
"""

from ..estimate.metric_curve import MetricCurve
from ..stats.interval import Interval
from ..stats.measurement import Measurement
from ..stats.regime import find_regime
from ..wording import figure, with_interval


def describe_curve(curve: MetricCurve) -> str:
    """Say where a curve stands, what a doubling would change, and what its capacity shows."""
    now = curve.forecast(curve.present)
    unit = f", in {curve.metric.unit}," if curve.metric.unit else ""
    sentences = [
        f"With {curve.present:,.0f} rows, the {curve.title}{unit} should be {with_interval(now)}.",
        _doubling(curve),
    ]
    if curve.name == "log_loss" and curve.pilot.loss:
        sentences.append(_trend_of_capacity(curve, curve.pilot.loss))
    return " ".join(sentences).strip()


def _doubling(curve: MetricCurve) -> str:
    """Say how twice the rows should move the metric, which may be for the worse."""
    gain = curve.present_gain
    improves = gain.value >= 0
    verb = "raise" if improves == curve.metric.is_rising else "lower"
    move = gain if improves else gain.negated()
    n = 2 * curve.present
    return (
        f"Doubling them to {n:,.0f} should {verb} it by {with_interval(move, 2)}, to "
        f"{figure(curve.forecast(n).value)}."
    )


def _trend_of_capacity(curve: MetricCurve, loss: Measurement) -> str:
    """Say whether C grows, is flat or falls, and in the last two cases what is left to gain."""
    if _recent_fall(loss).high < 0:
        return "The loss has been rising."
    regime = find_regime(loss)
    if regime == "growing":
        return "The capacity is still growing."
    if regime == "undetermined":
        return ""
    # Under a constant C, the loss lies C/N above its floor.
    top, loss_at_top = loss.n[-1], loss.levels[-1]
    left = max(loss.capacity(top).value / top, curve.gain.value)  # at least a doubling's gain
    if loss_at_top > 0:
        left = min(left, loss_at_top)
    return f"The capacity is {regime}. If that lasts, about {left:.2g} nats are left to gain."


def _recent_fall(loss: Measurement) -> Interval:
    """Return how far the loss fell over the top two chords."""
    small, large = loss.spans[-2:].T
    fall_per_chord = 1 / small - 1 / large
    return loss.interval(loss.contrast(loss.chord_index[-2:], fall_per_chord))
