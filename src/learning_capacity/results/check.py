"""Did an earlier forecast hold, now that more rows were measured?"""

import math
from typing import NamedTuple

from ..errors import InputError
from ..estimate.advice.sentences import ranged
from ..estimate.metric_curve import MetricCurve, require_one_metric
from ..stats.interval import Interval


class Check(NamedTuple):
    """The earlier `forecast` for n training rows, and what is now `measured` there."""

    held: bool
    summary: str
    n: float
    forecast: Interval
    measured: Interval


def check(now: MetricCurve, earlier: MetricCurve) -> Check:
    """It held if the two differ by no more than their intervals together allow."""
    if now.top <= earlier.top:
        raise InputError(
            f"The earlier result was measured up to {earlier.top:,.0f} training rows, and this one "
            f"up to {now.top:,.0f}, so no forecast is tested. Check a result that has more rows."
        )
    require_one_metric(now, earlier)
    said, found = earlier.forecast(now.top), now.measured
    miss = found.value - said.value
    lower, upper = (said, found) if miss > 0 else (found, said)
    held = bool(abs(miss) <= math.hypot(lower.high - lower.value, upper.value - upper.low))
    side = "better" if (miss > 0) == now.metric.is_rising else "worse"
    if not held:
        outcome = f"did not hold: the model does {side}"
    elif said.low <= found.value <= said.high:
        outcome = "held"
    else:
        outcome = "held, within the noise of the new measurement"
    unit = now.metric.unit
    parts = [
        f"The forecast from {earlier.rows:,.0f} rows {outcome}. For {now.top:,.0f} training rows "
        f"it put the {now.title} at {ranged(said, 3, unit)}, and {ranged(found, 3, unit)} is "
        "measured."
    ]
    if now.top > earlier.reach:
        parts.append("That is further ahead than the forecast is tested.")
    if now.pilot and now.pilot.in_time:
        parts.append("If the test period has moved, a drift in time counts in that difference.")
    elif not held and side == "worse":
        parts.append("See whether the new rows, or their labels, differ from the first ones.")
    return Check(held, " ".join(parts), now.top, said, found)
