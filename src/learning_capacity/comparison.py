"""The difference between two learning curves, and where they cross."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from .errors import InputError
from .estimate.fit_result import Interval
from .estimate.measurement import Measurement, columns
from .estimate.metric_advice import figure
from .estimate.metric_curve import MetricCurve
from .estimate.metrics import METRICS
from .estimate.pooling import Pooled, Replicate, deviations, pool_windows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OUTLOOK = 32  # a crossing is looked for up to this many times the largest size


class Crossing(NamedTuple):
    """Where the lead changes hands, and the sizes on either side at which it is last clear.

    `low` is 0, or `high` infinite, where the lead is never clear on that side.
    """

    n: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`curve` holds n, difference, difference_low and difference_high: a's metric minus b's."""

    names: tuple[str, str]
    curve: pd.DataFrame
    crossings: list[Crossing]
    paired: bool
    noise_std: float | None
    _curves: tuple[MetricCurve, MetricCurve]

    @property
    def metric(self) -> str:
        return self._curves[0].name

    def forecast(self, n: float) -> Interval:
        """The difference after both are trained on n rows.

        Beyond the sizes that both have, each curve goes on by its own forecast. The doubts about
        the two are taken as independent, and add to that about the last measured difference.
        """
        a, b = (curve.forecast(n).value for curve in self._curves)
        sizes, *ends = self.curve.to_numpy(dtype=float).T
        value, low, high = (float(np.interp(math.log(n), np.log(sizes), end)) for end in ends)
        if sizes[0] <= n <= sizes[-1]:
            return Interval(value, low, high)
        if n < sizes[0]:
            raise InputError(f"The two are compared from {sizes[0]:,.0f} rows up, not at {n:,.0f}.")
        (a_down, a_up), (b_down, b_up) = (_doubt_ahead(curve, n) for curve in self._curves)
        a_then, b_then = (curve.forecast(sizes[-1]).value for curve in self._curves)
        ahead = value + (a - a_then) - (b - b_then)
        down, up = math.hypot(value - low, a_down, b_up), math.hypot(high - value, a_up, b_down)
        return Interval(ahead, ahead - down, ahead + up)

    @cached_property
    def crossing_ahead(self) -> Crossing | None:
        """Where the forecast has the lead change hands, if it does."""
        return next(iter(find_crossings(self._ahead(OUTLOOK))), None)

    def plot(self, ax: Any = None) -> "Figure":
        from .plots.results import plot_comparison

        return plot_comparison(self, ax)

    def _ahead(self, factor: float) -> pd.DataFrame:
        sizes = self.curve["n"].iloc[-1] * np.geomspace(1, factor, 21)
        return pd.DataFrame({"n": sizes} | columns("difference", [self.forecast(n) for n in sizes]))

    @property
    def _ranked(self) -> tuple[str, str]:
        """The better at the largest size, and the other."""
        metric = METRICS[self.metric]
        first_leads = (self.curve["difference"].iloc[-1] < 0) == (metric.best < metric.worst)
        return self.names if first_leads else self.names[::-1]

    @property
    def _outlook(self) -> str:
        crossing = self.crossing_ahead
        if not crossing:
            return ""
        soon = f"{crossing.low:,.0f} rows" if crossing.low else "now"
        late = f"{crossing.high:,.0f}" if math.isfinite(crossing.high) else "never"
        doubt = "within noise" if crossing[1:] == (0, math.inf) else f"95% range: {soon} to {late}"
        return (
            "{1} is gaining, and is forecast to overtake {0}".format(*self._ranked)
            + f" near {crossing.n:,.0f} rows ({doubt})."
        )

    def __repr__(self) -> str:
        return f"<{self.summary}>"

    @property
    def summary(self) -> str:
        top = self.curve.iloc[-1]
        first, second = self.names
        title = self._curves[0].title
        unit, what = (
            (" nats", "losses") if self.metric == "log_loss" else (f" in {title}", "values")
        )
        at = f"At {top.n:,.0f} rows"
        low, high = sorted([abs(top.difference_low), abs(top.difference_high)])
        if top.difference_low <= 0 <= top.difference_high:
            text = (
                f"{at}, {first} and {second} cannot be told apart: their {what} differ by "
                f"{figure(top.difference, 2)}{unit} (95% interval "
                f"{figure(-abs(top.difference_low), 2)} to "
                f"{figure(top.difference_high, 2)})."
            )
        else:
            better, worse = self._ranked
            text = (
                f"{at}, {better} beats {worse} by {figure(abs(top.difference), 2)}{unit} "
                f"(95% interval {figure(low, 2)} to {figure(high, 2)})."
            )
        for crossing in self.crossings:
            clear = crossing.low > 0 and math.isfinite(crossing.high)
            doubt = (
                f"between {crossing.low:,.0f} and {crossing.high:,.0f}" if clear else "within noise"
            )
            text += f" The curves cross near {crossing.n:,.0f} rows ({doubt})."
        return f"{text} {self._outlook}".strip()


def _doubt_ahead(curve: MetricCurve, n: float) -> tuple[float, float]:
    """How far below and above its forecast a curve's change from its last size may lie."""
    top = curve._shortfall.n[-1]
    if n <= top:
        return 0.0, 0.0
    gain, metric = curve._forecaster.gain(n / top), METRICS[curve.name]
    worse, better = gain.value - gain.low, gain.high - gain.value
    return (better, worse) if metric.best < metric.worst else (worse, better)


def paired_difference(
    replicates: list[tuple[Replicate, Replicate]],
    places: list[np.ndarray],
    groups: Any,
    in_time: bool,
) -> Pooled:
    """Row by row, at these places among each one's sizes."""
    differences = [
        Replicate(a.rows, a.contributions[places[0]] - b.contributions[places[1]])
        for a, b in replicates
    ]
    return pool_windows(differences) if in_time else deviations(differences, groups).pooled()


def difference_curve(n: np.ndarray, pooled: Pooled, factor: float) -> pd.DataFrame:
    difference = Measurement(n, np.empty((0, 2)), *pooled).scaled(factor)
    intervals = [difference.interval(weights) for weights in np.eye(len(n))]
    return pd.DataFrame({"n": n} | columns("difference", intervals))


def find_crossings(curve: pd.DataFrame) -> list[Crossing]:
    """One crossing per stretch of sizes over which the lead changes hands, linear in log N."""
    t = np.log(curve["n"].to_numpy(dtype=float))
    value, low, high = (curve[f"difference{end}"].to_numpy() for end in ("", "_low", "_high"))
    clear = np.flatnonzero((low > 0) | (high < 0)).tolist()

    def zero(y: np.ndarray, index: int) -> float:
        return math.exp(t[index] + (t[index + 1] - t[index]) * y[index] / (y[index] - y[index + 1]))

    crossings = []
    for start, stop in zip([None, *clear], [*clear, None], strict=True):
        first, last = start or 0, len(t) - 1 if stop is None else stop
        if value[first] * value[last] >= 0:
            continue
        changes = [i for i in range(first, last) if value[i] * value[i + 1] <= 0 and value[i]]
        leaving, arriving = (low, high) if value[first] > 0 else (high, low)
        crossings.append(
            Crossing(
                zero(value, changes[len(changes) // 2]),
                0.0 if start is None else zero(leaving, start),
                math.inf if stop is None else zero(arriving, stop - 1),
            )
        )
    return crossings
