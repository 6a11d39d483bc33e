"""Whether C(N) is growing, flat or falling at the top of the measured range."""

from typing import Literal

import numpy as np

from ..stats.interval import Interval
from ..stats.measurement import Measurement

Regime = Literal["growing", "flat", "falling", "undetermined"]
FLAT_SLOPE = 0.25
_CHORDS = 4


def capacity_slope(measurement: Measurement, *, at_top: bool = True) -> Interval | None:
    """γ, the slope of log C on log N over the top (or bottom) chords, with its 90% interval.

    None where there are too few chords, one of them is not clearly above 0, or the last three
    turn against the trend, as they do past the peak of a double descent.
    """
    end = slice(-_CHORDS, None) if at_top else slice(_CHORDS)
    index = measurement.chord_index[end]
    if len(index) < _CHORDS or not measurement.clearly_positive(index):
        return None
    place, chords = np.log(measurement.chord_n[end]), measurement.values[index]
    centred = place - place.mean()
    shares = centred / (centred @ centred)
    slope = float(shares @ np.log(chords))
    latest = np.log(chords[-1] / chords[-3]) / (place[-1] - place[-3])
    if at_top and abs(slope) > FLAT_SLOPE and np.sign(slope) * latest < -FLAT_SLOPE:
        return None
    half = measurement.half_width(measurement.weights(index, shares / chords), level=0.90)
    return Interval(slope, slope - half, slope + half)


def find_regime(measurement: Measurement) -> Regime:
    return regime_of(capacity_slope(measurement))


def regime_of(slope: Interval | None) -> Regime:
    if slope is None:
        return "undetermined"
    if slope.low > -FLAT_SLOPE and slope.high < FLAT_SLOPE:
        return "flat"
    if slope.value > FLAT_SLOPE and slope.low > 0:
        return "growing"
    if slope.value < -FLAT_SLOPE and slope.high < 0:
        return "falling"
    return "undetermined"
