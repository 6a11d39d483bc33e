"""What a learning curve shows about doubling the data, before any goal or price.

A *shortfall* is a metric's distance from its best value, and `levels[-1]` is its value at the
largest size, `top`. The *baseline* is a model that ignores the features. A *replicate* measures the
curve once more, with other rows held out.
"""

from dataclasses import replace
from typing import Literal

from ..estimate.forecast.mixture import share_below
from ..estimate.metric_curve import MetricCurve, Pilot
from ..stats.interval import Interval

# What keeps a curve from saying anything about more rows.
Obstacle = Literal["did not train", "too small", "no signal", "signal unknown"]
# These names are values in the JSON.
Finding = Literal[
    "did not train",
    "too small",
    "no loss",
    "no signal",
    "more data pays",
    "more data buys little",
    "cannot tell",
]

# By default, a gain counts from this share of the distance to the metric's best value.
WORTHWHILE_SHARE = 0.03
# Within this factor of the threshold, either answer will do.
NEAR = 1.5
# A finding must be this likely.
SURE = 0.9
FEWEST_ROWS = 48
# Shares of the baseline's loss. Under the first, a loss is as good as 0. Under the second it is no
# sign of a lack of signal, however uncertain it is.
_NEGLIGIBLE_SHARE = 1e-9
_WELL_UNDER_BASELINE = 0.7
# Training has failed if over this share of the largest models did not train.
_MOST_UNTRAINED = 0.25


def default_threshold(curve: MetricCurve) -> float:
    """Return the least gain that is worth doubling the data for, if the user names none."""
    return WORTHWHILE_SHARE * abs(float(curve.shortfall.levels[-1]))


def find_obstacle(curve: MetricCurve) -> Obstacle | None:
    """Name the first thing that is wrong with the run. Someone else's curve has none."""
    diagnosis = curve.pilot.diagnosis
    if diagnosis is None:
        return None
    has_signal = _has_signal(curve.pilot)
    # With no signal, even one failed training may be the cause.
    if diagnosis.untrained > (_MOST_UNTRAINED if has_signal else 0):
        return "did not train"
    if min(curve.top, diagnosis.own_held_out or FEWEST_ROWS) < FEWEST_ROWS:
        return "too small"
    if has_signal or is_flawless(curve):
        return None
    return "signal unknown" if diagnosis.signal is None else "no signal"


def is_flawless(curve: MetricCurve) -> bool:
    """Whether the largest models make no mistake at all on their held-out rows."""
    pilot = curve.pilot
    if curve.shortfall.levels[-1] == 0 or (pilot.diagnosis and pilot.diagnosis.flawless):
        return True
    if pilot.loss is None or pilot.loss.baseline is None:
        return False
    return bool(pilot.loss.levels[-1] <= _NEGLIGIBLE_SHARE * pilot.loss.baseline)


def finding_of(curve: MetricCurve, threshold: float) -> Finding:
    """Return the first finding that applies."""
    obstacle = find_obstacle(curve)
    if obstacle == "signal unknown":
        return "cannot tell"
    if obstacle:
        return obstacle
    if is_flawless(curve):
        return "no loss"
    return weigh(curve.present_gain, threshold)


def weigh(gain: Interval, threshold: float) -> Finding:
    """Take the gain's side of the threshold, unless the truth may well lie far on the other."""
    if gain.value > threshold and share_below(threshold / NEAR, gain) <= 1 - SURE:
        return "more data pays"
    if gain.value <= threshold and share_below(threshold * NEAR, gain) >= SURE:
        return "more data buys little"
    return "cannot tell"


def repeats_that_settle(curve: MetricCurve, threshold: float) -> int | None:
    """Return how many times the replicates would give a finding, if the estimate stayed put."""
    if not curve.errors_known:
        return None
    measured = curve.shortfall
    centre = curve.present_gain.value
    for times in (2, 4, 10):
        # More replicates shrink only the variance between them, and not that from the rows.
        finer = replace(
            measured, between=measured.between / times, freedom=measured.freedom * times
        )
        value, low, high = replace(curve, shortfall=finer).present_gain
        narrower = Interval(centre, centre + low - value, centre + high - value)
        if weigh(narrower, threshold) != "cannot tell":
            return times
    return None


def _has_signal(pilot: Pilot) -> bool:
    """Whether a signal has been shown, or the loss is too low for there to be none."""
    assert pilot.diagnosis and pilot.loss and pilot.loss.baseline is not None
    is_low = pilot.loss.levels[-1] < _WELL_UNDER_BASELINE * pilot.loss.baseline
    return bool(pilot.diagnosis.signal or is_low)
