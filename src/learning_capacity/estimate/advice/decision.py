"""More data, or another model? The gain from doubling the data, held against a threshold."""

import math
from dataclasses import replace
from numbers import Real
from typing import Literal

from ...errors import InputError
from ...stats.interval import Interval
from ...stats.measurement import Measurement
from ..forecast.forecaster import share_below
from ..metric_curve import MetricCurve
from ..metrics.base import Scale
from .diagnosis import Diagnosis

Finding = Literal[
    "did not train",
    "too small",
    "no loss",
    "no signal",
    "more data pays",
    "more data buys little",
    "cannot tell",
]
WORTHWHILE_SHARE = 0.01  # of the shortfall: the default threshold
NEAR = 1.5  # within this factor of the threshold, either answer will do
SURE = 0.9
_FEWEST_ROWS = 48
_NEGLIGIBLE_SHARE = 1e-9  # of the baseline's loss
_WELL_UNDER = 0.7  # of it: a loss this low is no sign of a lack of signal, however unsure
_MOST_UNTRAINED = 0.25  # of the largest models
_REPEATS = (2, 4, 10)


def checked_threshold(metric: Scale, threshold: float | None) -> float | None:
    if threshold is None:
        return None
    if not (isinstance(threshold, Real) and 0 < threshold < math.inf):
        raise InputError(f"threshold must be a number above 0, not {threshold!r}.")
    if threshold >= (most := metric.shortfall(metric.worst)):
        raise InputError(
            f"The {metric.title} cannot change by more than {most:g}, so {threshold:g} cannot be "
            "the threshold. Give it in the metric's units, not as a percentage."
        )
    return float(threshold)


def decide(
    curve: MetricCurve, threshold: float, loss: Measurement | None, diagnosis: Diagnosis | None
) -> Finding:
    """The first finding that applies."""
    has_signal = not (diagnosis and loss and lacks_signal(loss, diagnosis))
    if diagnosis and diagnosis.untrained > (_MOST_UNTRAINED if has_signal else 0):
        return "did not train"
    if diagnosis and (diagnosis.own_held_out or _FEWEST_ROWS) < _FEWEST_ROWS:
        return "too small"
    if loss is not None and loss.has_baseline:
        if loss.n[-1] < _FEWEST_ROWS:
            return "too small"
        if loss.energy[-1] <= _NEGLIGIBLE_SHARE * loss.values[-1]:
            return "no loss"
    if curve.shortfall.energy[-1] == 0 or (diagnosis and diagnosis.flawless):
        return "no loss"
    if diagnosis and not has_signal:
        return "cannot tell" if diagnosis.signal is None else "no signal"
    return weigh(curve.present_gain, threshold)


def lacks_signal(loss: Measurement, diagnosis: Diagnosis) -> bool:
    """Whether none has been shown, which is less than that there is none."""
    return not diagnosis.signal and bool(loss.energy[-1] >= _WELL_UNDER * loss.values[-1])


def weigh(gain: Interval, threshold: float) -> Finding:
    """The estimate's side of the threshold, unless the truth may well lie far on the other."""
    if gain.value > threshold:
        return (
            "more data pays" if share_below(threshold / NEAR, gain) <= 1 - SURE else "cannot tell"
        )
    return "more data buys little" if share_below(threshold * NEAR, gain) >= SURE else "cannot tell"


def repeats_that_settle(curve: MetricCurve, threshold: float) -> int | None:
    """How many times the replicates would decide it, if the estimate stays where it is."""
    own, centre = curve.shortfall, curve.present_gain.value
    for times in _REPEATS if curve.errors_known else ():
        finer = replace(own, between=own.between / times, freedom=own.freedom * times)
        value, low, high = replace(curve, shortfall=finer).present_gain
        narrower = Interval(centre, centre + low - value, centre + high - value)
        if weigh(narrower, threshold) != "cannot tell":
            return times
    return None
