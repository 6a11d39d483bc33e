"""Whether the capacity C(N) is growing, flat or falling at the top of the measured range."""

from typing import Literal

import numpy as np

from .interval import Interval
from .measurement import Measurement

Regime = Literal["growing", "flat", "falling", "undetermined"]
# C is flat where the slope of log C on log N lies within this of 0.
FLAT_SLOPE = 0.25
_CHORDS_USED = 4


def capacity_slope(measurement: Measurement, *, at_top: bool = True) -> Interval | None:
    """Return the slope of log C on log N over the top (or bottom) chords, with a 90% interval.

    It is None where there are too few chords, where one of them is not clearly above 0, or where
    the last three turn against the trend, as they do past the peak of a double descent.
    """
    used = slice(-_CHORDS_USED, None) if at_top else slice(_CHORDS_USED)
    index = measurement.chord_index[used]
    if len(index) < _CHORDS_USED or not measurement.clearly_positive(index):
        return None
    log_sizes = np.log(measurement.chord_n[used])
    chords = measurement.values[index]
    offsets = log_sizes - log_sizes.mean()
    coefficients = offsets / (offsets @ offsets)  # of the least-squares slope
    slope = float(coefficients @ np.log(chords))

    latest_slope = np.log(chords[-1] / chords[-3]) / (log_sizes[-1] - log_sizes[-3])
    has_turned = abs(slope) > FLAT_SLOPE and np.sign(slope) * latest_slope < -FLAT_SLOPE
    if at_top and has_turned:
        return None
    contrast = measurement.contrast(index, coefficients / chords)
    half_width = measurement.half_width(contrast, level=0.90)
    return Interval(slope, slope - half_width, slope + half_width)


def find_regime(measurement: Measurement) -> Regime:
    """Return the trend of C over the top chords."""
    return regime_of(capacity_slope(measurement))


def regime_of(slope: Interval | None) -> Regime:
    """Return the name for this slope of log C on log N."""
    if slope is None:
        return "undetermined"
    if slope.low > -FLAT_SLOPE and slope.high < FLAT_SLOPE:
        return "flat"
    if slope.value > FLAT_SLOPE and slope.low > 0:
        return "growing"
    if slope.value < -FLAT_SLOPE and slope.high < 0:
        return "falling"
    return "undetermined"
