"""Did an earlier forecast hold, now that more rows have been measured?

A curve's `top` is its largest training set, its `rows` are all those in hand, and its `reach` is
the largest size at which its forecast is tested.
"""

import math
from typing import NamedTuple

from ..errors import InputError
from ..estimate.metric_curve import MetricCurve, require_one_metric
from ..stats.interval import Interval
from ..wording import with_interval


class Check(NamedTuple):
    """An earlier forecast beside a later measurement.

    Attributes
    ----------
    held : bool
        Whether the two differ by no more than their 95% intervals allow together.
    summary : str
        The finding in words.
    n : float
        The number of training rows at which they are compared.
    forecast : Interval
        What the earlier result forecast there.
    measured : Interval
        What is now measured there.
    """

    held: bool
    summary: str
    n: float
    forecast: Interval
    measured: Interval


def check_forecast(now: MetricCurve, earlier: MetricCurve, share_kept: float, caveat: str) -> Check:
    """Check the earlier curve's forecast at the largest size of the new one.

    `share_kept` of the earlier rows are among the new ones. `caveat` is added if it fails.
    """
    if now.top <= earlier.top:
        raise InputError(
            f"The earlier result was measured up to {earlier.top:,.0f} training rows, and this one "
            f"up to {now.top:,.0f}, so no forecast is tested. Check a result that has more rows."
        )
    require_one_metric(now, earlier)
    forecast = earlier.forecast(now.top)
    measured = now.measured
    miss = measured.value - forecast.value

    # Each interval counts with the side that faces the other.
    forecast_margin = _margin(forecast, towards=miss)
    measured_margin = _margin(measured, towards=-miss)
    # The luck of the rows that both have moves both alike, and so cancels in the miss.
    correlation = share_kept * math.sqrt(min(earlier.rows / now.rows, 1))
    earlier_noise = min(_margin(earlier.measured, towards=miss), forecast_margin)
    shared = 2 * correlation * earlier_noise * measured_margin
    held = miss**2 <= forecast_margin**2 + measured_margin**2 - shared

    if not held:
        is_better = (miss > 0) == now.metric.is_rising
        outcome = f"did not hold: the model does {'better' if is_better else 'worse'}"
    elif forecast.low <= measured.value <= forecast.high:
        outcome = "held"
    else:
        outcome = "held, within the noise of the new measurement"
    sentences = [
        f"The forecast from {earlier.rows:,.0f} rows {outcome}.",
        f"For {now.top:,.0f} training rows it put the {now.title} at {with_interval(forecast)}, "
        f"and {with_interval(measured)} is measured.",
    ]
    if now.top > earlier.reach:
        sentences.append("That is further ahead than the forecast is tested.")
    if not held:
        sentences.append(caveat)
    return Check(bool(held), " ".join(sentences), now.top, forecast, measured)


def _margin(interval: Interval, towards: float) -> float:
    """Return how far an interval reaches in the direction of this number's sign."""
    return interval.high - interval.value if towards > 0 else interval.value - interval.low
