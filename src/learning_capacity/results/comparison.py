"""The difference between two learning curves, and where they cross."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError
from ..estimate.advice.decision import SURE
from ..estimate.advice.sentences import figure
from ..estimate.forecast.forecaster import share_below
from ..estimate.metric_curve import AHEAD, MetricCurve, require_one_metric
from ..stats.interval import Interval, columns
from ..stats.measurement import Measurement
from ..stats.pooling import Pooled, Replicate, deviations, pool_windows
from .plan import Plan, Prices, cheapest
from .result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..plots.results import Difference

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
    curves: tuple[MetricCurve, MetricCurve]

    @property
    def metric(self) -> str:
        return self.curves[0].name

    def forecast(self, n: float) -> Interval:
        """The difference after both are trained on n rows.

        Beyond the sizes that both have, each curve goes on by its own forecast. The doubts about
        the two are taken as independent, and add to that about the last measured difference.
        """
        a, b = (curve.forecast(n).value for curve in self.curves)
        sizes, *ends = self.curve.to_numpy(dtype=float).T
        value, low, high = (float(np.interp(math.log(n), np.log(sizes), end)) for end in ends)
        if sizes[0] <= n <= sizes[-1]:
            return Interval(value, low, high)
        if n < sizes[0]:
            raise InputError(f"The two are compared from {sizes[0]:,.0f} rows up, not at {n:,.0f}.")
        (a_down, a_up), (b_down, b_up) = (_doubt_ahead(curve, n) for curve in self.curves)
        a_then, b_then = (curve.forecast(sizes[-1]).value for curve in self.curves)
        ahead = value + (a - a_then) - (b - b_then)
        down, up = math.hypot(value - low, a_down, b_up), math.hypot(high - value, a_up, b_down)
        return Interval(ahead, ahead - down, ahead + up)

    @cached_property
    def crossing_ahead(self) -> Crossing | None:
        """Where the forecast has the lead change hands, if it does."""
        return next(iter(find_crossings(self.ahead(OUTLOOK))), None)

    def plan(
        self, goal: float, cost_per_row: float | None = None, max_cost: float | None = None
    ) -> Plan:
        """The plan of the model that gets to the goal for less. Its summary says which that is."""
        curves = dict(zip(self.names, self.curves, strict=True))
        return cheapest(curves, self._ranked[0], goal, Prices(cost_per_row, max_cost))

    def plot(self, ax: Any = None) -> "Figure":
        from ..plots.results import plot_difference

        return plot_difference(self.shown(), ax)

    def shown(self) -> "Difference":
        from ..plots.results import FORECAST_REACH, Difference

        return Difference(self.names, self.curves[0], self.curve, self.ahead(FORECAST_REACH))

    def ahead(self, factor: float) -> pd.DataFrame:
        sizes = self.curve["n"].iloc[-1] * np.geomspace(1, factor, 21)
        return pd.DataFrame({"n": sizes} | columns("difference", [self.forecast(n) for n in sizes]))

    @property
    def is_tie(self) -> bool:
        """Whether the two cannot be told apart at the largest size."""
        top = self.curve.iloc[-1]
        return bool(top.difference_low <= 0 <= top.difference_high)

    @property
    def first_has_won(self) -> bool:
        """Whether it is clearly ahead now, and very likely with 4 times the rows too."""
        ahead = self.forecast(AHEAD * self.curves[0].present)
        behind = (
            share_below(0, ahead) if self.curves[0].metric.is_rising else 1 - share_below(0, ahead)
        )
        return not self.is_tie and self._ranked == self.names and behind < 1 - SURE

    @property
    def _ranked(self) -> tuple[str, str]:
        """The better at the largest size, and the other."""
        metric = self.curves[0].metric
        first_leads = (self.curve["difference"].iloc[-1] < 0) == (not metric.is_rising)
        return self.names if first_leads else self.names[::-1]

    @property
    def outlook(self) -> str:
        crossing = self.crossing_ahead
        reach = min(curve.reach for curve in self.curves)
        if not crossing or crossing.n > reach:
            return ""
        soon = f"{crossing.low:,.0f} rows" if crossing.low else "now"
        late = f"{crossing.high:,.0f}" if crossing.high <= reach else f"over {reach:,}"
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
        title = self.curves[0].title
        unit, what = (
            (" nats", "losses") if self.metric == "log_loss" else (f" in {title}", "values")
        )
        at = f"At {top.n:,.0f} rows"
        low, high = sorted([abs(top.difference_low), abs(top.difference_high)])
        if self.is_tie:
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
        return f"{text} {self.outlook}".strip()


def compare(result_a: Result, result_b: Result, *, metric: Any = None) -> Comparison:
    """A metric of a minus that of b, at their common sizes and beyond; by default, the leading one.

    Two `halving` results on the same rows and seed are paired row by row, which cancels most of
    the noise. The losses of regressions are put on the smaller of their two σ.
    """
    results = (result_a, result_b)
    if not all(isinstance(result, Result) for result in results):
        raise InputError("compare takes two results of estimate_capacity or fit_curve.")
    if len({r.noise_std is None for r in results if r.record.protocol}) > 1:
        raise InputError(
            "One result is a classification and the other a regression, so their losses are in "
            "different units. Estimate both with the same task."
        )
    if metric is None and result_a.record.metric != result_b.record.metric:
        raise InputError(
            f"One result leads with {result_a.record.metric} and the other with "
            f"{result_b.record.metric}. Say which to compare them in, with metric=."
        )
    metric = metric or result_a.record.metric
    sigma = min(
        (r.noise_std for r in results if r.noise_std and metric == "log_loss"), default=None
    )
    a, b = (result.on_scale(sigma).metric(metric) for result in results)
    require_one_metric(a, b)
    sizes, *places = np.intersect1d(a.shortfall.n, b.shortfall.n, return_indices=True)
    pairs = _shared_replicates(result_a, result_b, metric)
    if not len(sizes):
        raise InputError("The two curves have no size in common. Measure both on the same rows.")
    sign = -1 if a.metric.is_rising else 1
    if len(pairs) > 1 and (found := result_a.models):
        pooled = _paired_difference(pairs, places, found.data.groups, found.protocol.IN_TIME)
        curve = _difference_curve(sizes, pooled, sign / (sigma or 1) ** 2)
    else:
        own = list(zip((a.shortfall, b.shortfall), places, strict=True))
        first, second = (m.energy[at] for m, at in own)
        noise = np.add(*(m.energy_covariance[np.ix_(at, at)] for m, at in own))
        freedom = min(float(np.min(m.freedom)) for m, _ in own)
        curve = _difference_curve(sizes, Pooled(first - second, noise, 0 * noise, freedom), sign)
    names = (result_a.name, result_b.name)
    if names[0] == names[1]:
        names = (f"the first {names[0]}", f"the second {names[1]}")
    return Comparison(names, curve, find_crossings(curve), len(pairs) > 1, sigma, (a, b))


def _shared_replicates(a: Result, b: Result, metric: Any) -> list[tuple[Replicate, Replicate]]:
    if not (a.models and b.models):
        return []
    try:
        first, second = (
            own.measure(own.metric_for(metric)[1]).replicates for own in (a.models, b.models)
        )
    except InputError:  # a pickle keeps the curve of a user's function, and not the function
        return []
    pairs = [(first[key], second[key]) for key in sorted(first.keys() & second.keys())]
    same = a.models.protocol.name == b.models.protocol.name
    for name in ("y", "weights"):
        same &= np.array_equal(getattr(a.models.data, name), getattr(b.models.data, name))
    if not same or not all(np.array_equal(one.rows, other.rows) for one, other in pairs):
        raise InputError(
            "The two results were not measured on the same rows. Estimate both with the same y, "
            "groups, weights, protocol, limits and seed. Where only one X has copies of rows, give "
            "both the same groups."
        )
    return pairs


def _doubt_ahead(curve: MetricCurve, n: float) -> tuple[float, float]:
    """How far below and above its forecast a curve's change from its last size may lie."""
    top = curve.shortfall.n[-1]
    if n <= top:
        return 0.0, 0.0
    gain, metric = curve.forecaster.gain(n / top), curve.metric
    worse, better = gain.value - gain.low, gain.high - gain.value
    return (worse, better) if metric.is_rising else (better, worse)


def _paired_difference(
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


def _difference_curve(n: np.ndarray, pooled: Pooled, factor: float) -> pd.DataFrame:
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
