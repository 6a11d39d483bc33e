"""The difference between two learning curves, and where they cross.

A *shortfall* is a metric's distance from its best value. A *replicate* measures a curve once, on
one set of held-out rows, and holds each row's contribution at each size. A curve's `top` is its
largest training set, `present` the size that counts as now, and `reach` the largest size at which
its forecast is tested.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..advice.case import Case
from ..advice.choice import cheapest_way, why_another_model
from ..advice.findings import SURE
from ..advice.prices import Prices
from ..errors import InputError
from ..estimate.forecast.forecaster import NOISE_QUANTILE, checked_size
from ..estimate.forecast.mixture import share_below
from ..estimate.metric_curve import AHEAD, MetricCurve, require_one_metric
from ..stats.crossings import Crossing, find_crossings
from ..stats.interval import Interval, interval_columns
from ..stats.measurement import Measurement
from ..stats.pooling import Pooled, Replicate
from ..wording import figure
from .plan import Plan
from .result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..plots.results import Difference

# A crossing is looked for up to this many times the largest size.
_OUTLOOK = 32
_POINTS_AHEAD = 21


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The first model's metric minus the second's, now and with more data.

    Attributes
    ----------
    names : tuple of str
        The two models' names.
    curve : pandas.DataFrame
        `n`, and `difference` with `difference_low` and `difference_high`.
    crossings : list of (n, low, high)
        Where the lead changes hands among the measured sizes.
    paired : bool
        Whether the two were compared row by row, which cancels most of the noise.
    noise_std : float or None
        The σ on which two regressions' losses were put.
    """

    names: tuple[str, str]
    curve: pd.DataFrame
    crossings: list[Crossing]
    paired: bool
    noise_std: float | None
    curves: tuple[MetricCurve, MetricCurve]

    @property
    def metric(self) -> str:
        """The name of the metric in which the two are compared."""
        return self.curves[0].name

    def forecast(self, n: float) -> Interval:
        """Forecast the difference after both models are trained on `n` rows.

        Beyond the sizes that both have, each curve goes on by its own forecast. The errors of the
        two forecasts are taken as independent, and add to that of the last measured difference.

        Parameters
        ----------
        n : float
            The number of training rows.

        Returns
        -------
        Interval
            `(value, low, high)`.

        Examples
        --------
        >>> from learning_capacity import compare, fit_curve
        >>> n = [100, 200, 400, 800]
        >>> a = fit_curve(n, [0.60, 0.50, 0.43, 0.38], stderr=0.002, name="a")
        >>> b = fit_curve(n, [0.62, 0.56, 0.53, 0.51], stderr=0.002, name="b")
        >>> round(compare(a, b).forecast(800).value, 2)
        -0.13
        """
        sizes = self.curve["n"].to_numpy(float)
        if checked_size(n) < sizes[0]:
            raise InputError(f"The two are compared from {sizes[0]:,.0f} rows up, not at {n:,.0f}.")
        if n > sizes[-1]:
            return self._forecasts_ahead([n])[0]
        value, low, high = (
            float(np.interp(math.log(n), np.log(sizes), self.curve[column]))
            for column in ("difference", "difference_low", "difference_high")
        )
        return Interval(value, low, high)

    @cached_property
    def crossing_ahead(self) -> Crossing | None:
        """Where the forecast has the lead change hands within 32 times the rows, or None."""
        crossings = find_crossings(self._forecast_table(_OUTLOOK))
        return crossings[0] if crossings else None

    def plan(
        self,
        goal: float,
        cost_per_row: float | None = None,
        max_cost: float | None = None,
        goal_value: float | None = None,
    ) -> Plan:
        """Plan for the model that gets to a goal for less. The plan's `name` says which.

        Parameters
        ----------
        goal : float
            A value of the metric.
        cost_per_row : float, optional
            What one more row costs, in any currency.
        max_cost : float, optional
            The most to spend on new rows.
        goal_value : float, optional
            What reaching the goal is worth, in that currency.

        Examples
        --------
        >>> from learning_capacity import compare, fit_curve
        >>> n = [100, 200, 400, 800]
        >>> a = fit_curve(n, [0.60, 0.50, 0.43, 0.38], stderr=0.002, name="a")
        >>> b = fit_curve(n, [0.62, 0.56, 0.53, 0.51], stderr=0.002, name="b")
        >>> compare(a, b).plan(0.35).name
        'a'
        """
        goal = self.curves[0].metric.checked_goal(goal)
        prices = Prices(cost_per_row, max_cost, goal_value)
        cases = {
            name: Case(curve=curve, model=name, goal=goal, prices=prices, luck=self.luck)
            for name, curve in zip(self.names, self.curves, strict=True)
        }
        chosen = cheapest_way(cases[self.leader], [cases[self._trailer]])
        return Plan(chosen, (why_another_model(chosen.model, self.leader),))

    def plot(self, ax: Any = None) -> "Figure":
        """Draw the difference and its forecast.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default it is a new figure.

        Examples
        --------
        >>> from learning_capacity import compare, fit_curve
        >>> n = [100, 200, 400, 800]
        >>> a = fit_curve(n, [0.60, 0.50, 0.43, 0.38], stderr=0.002, name="a")
        >>> b = fit_curve(n, [0.62, 0.56, 0.53, 0.51], stderr=0.002, name="b")
        >>> len(compare(a, b).plot().axes)
        1
        """
        from ..plots.results import plot_difference

        return plot_difference(self.for_plot(), ax)

    def for_plot(self) -> "Difference":
        """Return what a plot needs: the measured difference, and its forecast."""
        from ..plots.results import Difference

        return Difference(self.names, self.curves[0], self.curve, self._forecast_table(AHEAD))

    @property
    def at_top(self) -> Interval:
        """The difference at the largest size."""
        top = self.curve.iloc[-1]
        return Interval(top["difference"], top["difference_low"], top["difference_high"])

    @property
    def is_tie(self) -> bool:
        """Whether the two cannot be told apart at the largest size."""
        return bool(self.at_top.low <= 0 <= self.at_top.high)

    @property
    def leader(self) -> str:
        """The name of the better model at the largest size."""
        first_is_higher = self.at_top.value >= 0
        return self.names[0] if first_is_higher == self._is_rising else self.names[1]

    @property
    def luck(self) -> float:
        """By how much picking the leader is expected to flatter it, in the metric's units.

        With a gap d whose standard error is s, the winner's noise has the mean s φ(d/s).
        """
        gap, _, high = self.at_top
        standard_error = (high - gap) / NOISE_QUANTILE
        density = math.exp(-((gap / standard_error) ** 2) / 2) / math.sqrt(2 * math.pi)
        return standard_error * density

    @property
    def first_has_won(self) -> bool:
        """Whether the first is clearly ahead now, and very likely with 4 times the rows too."""
        if self.is_tie or self.leader != self.names[0]:
            return False
        chance_of_higher = 1 - share_below(0, self.forecast(AHEAD * self.curves[0].present))
        chance_of_better = chance_of_higher if self._is_rising else 1 - chance_of_higher
        return chance_of_better > SURE

    @property
    def summary(self) -> str:
        """The finding in words."""
        sentences = [self._standing()]
        for crossing in self.crossings:
            uncertainty = "within noise"
            if crossing.low > 0 and math.isfinite(crossing.high):
                uncertainty = f"between {crossing.low:,.0f} and {crossing.high:,.0f}"
            sentences.append(f"The curves cross near {crossing.n:,.0f} rows ({uncertainty}).")
        return " ".join([*sentences, self.outlook]).strip()

    @property
    def outlook(self) -> str:
        """A sentence on the forecast change of the lead, if there is one."""
        crossing = self.crossing_ahead
        reach = min(curve.reach for curve in self.curves)
        if not crossing or crossing.n > reach:
            return ""
        earliest = f"{crossing.low:,.0f} rows" if crossing.low else "now"
        latest = f"{crossing.high:,.0f}" if crossing.high <= reach else f"over {reach:,}"
        uncertainty = f"95% range: {earliest} to {latest}"
        if crossing.low == 0 and crossing.high == math.inf:
            uncertainty = "within noise"
        return (
            f"{self._trailer} is gaining, and is forecast to overtake {self.leader} near "
            f"{crossing.n:,.0f} rows ({uncertainty})."
        )

    def __repr__(self) -> str:
        return f"<{self.summary}>"

    @property
    def _is_rising(self) -> bool:
        return self.curves[0].metric.is_rising

    @property
    def _trailer(self) -> str:
        return self.names[1] if self.leader == self.names[0] else self.names[0]

    def _standing(self) -> str:
        """Say which model is better at the largest size, and by how much."""
        is_loss = self.metric == "log_loss"
        unit = "nats" if is_loss else f"in {self.curves[0].title}"
        size = f"At {self.curve['n'].iloc[-1]:,.0f} rows"
        gap = self.at_top
        if self.is_tie:
            finding = (
                f"{self.names[0]} and {self.names[1]} cannot be told apart: their "
                f"{'losses' if is_loss else 'values'} differ by"
            )
        else:
            finding = f"{self.leader} beats {self._trailer} by"
            gap = gap if gap.value > 0 else gap.negated()
        value, low, high = (figure(end, 2) for end in gap)
        return f"{size}, {finding} {value} {unit} (95% interval {low} to {high})."

    def _forecast_table(self, factor: float) -> pd.DataFrame:
        """Forecast the difference from the largest size up to `factor` times it."""
        sizes = self.curve["n"].iloc[-1] * np.geomspace(1, factor, _POINTS_AHEAD)
        forecasts = [self.at_top, *self._forecasts_ahead(sizes[1:].tolist())]
        return pd.DataFrame({"n": sizes, **interval_columns("difference", forecasts)})

    def _forecasts_ahead(self, sizes: list[float]) -> list[Interval]:
        """Forecast the difference at sizes beyond the last one that both models have."""
        last_size = float(self.curve["n"].iloc[-1])
        value, low, high = self.at_top
        changes = [_changes_ahead(curve, last_size, sizes) for curve in self.curves]
        forecasts = []
        for first, second in zip(*changes, strict=True):
            centre = value + first.value - second.value
            # The second curve is subtracted, so its upper side widens the lower side here.
            down = math.hypot(value - low, first.value - first.low, second.high - second.value)
            up = math.hypot(high - value, first.high - first.value, second.value - second.low)
            forecasts.append(Interval(centre, centre - down, centre + up))
        return forecasts


def compare(result_a: Result, result_b: Result, *, metric: Any = None) -> Comparison:
    """Find out which of two models is better, now and with more data.

    Two results on the same rows and seed are paired row by row, which cancels most of the noise.
    With one replicate, or with a curve from `fit_curve`, the two are taken as independent. The
    losses of two regressions are put on the smaller of their two σ.

    Parameters
    ----------
    result_a : CapacityResult
        The first model's result.
    result_b : CapacityResult
        The second model's, on the same rows, with the same seed, protocol and task.
    metric : str, scorer or function, optional
        The metric to compare them in. By default it is the one that both lead with.

    Returns
    -------
    Comparison
        The metric of `result_a` minus that of `result_b`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from learning_capacity import compare, estimate_capacity
    >>> X, y = load_digits(return_X_y=True)
    >>> options = {"metric": "accuracy", "replicates": 3, "n_jobs": 1}
    >>> knn = estimate_capacity(KNeighborsClassifier(), X, y, name="knn", **options)
    >>> bayes = estimate_capacity(GaussianNB(var_smoothing=0.1), X, y, name="bayes", **options)
    >>> compare(knn, bayes).leader
    'knn'
    """
    metric = _common_metric(result_a, result_b, metric)
    sigmas = [result.noise_std for result in (result_a, result_b) if result.noise_std]
    sigma = min(sigmas) if sigmas and metric == "log_loss" else None
    a = result_a.on_scale(sigma).metric(metric)
    b = result_b.on_scale(sigma).metric(metric)
    require_one_metric(a, b)
    sizes, in_a, in_b = np.intersect1d(a.shortfall.n, b.shortfall.n, return_indices=True)
    pairs = _shared_replicates(result_a, result_b, metric)
    if not len(sizes):
        raise InputError("The two curves have no size in common. Measure both on the same rows.")

    is_paired = len(pairs) > 1
    if is_paired and result_a.models:
        differences = [
            Replicate(first.rows, first.contributions[in_a] - second.contributions[in_b])
            for first, second in pairs
        ]
        difference = result_a.models.estimator.pool(differences).at_sizes(sizes)
        difference = difference.scaled((sigma or 1) ** -2)  # the rows' losses are not yet over σ²
    else:
        difference = _independent_difference(a.shortfall, in_a, b.shortfall, in_b).at_sizes(sizes)
    if a.metric.is_rising:  # so far it is a difference of shortfalls
        difference = difference.scaled(-1)
    # Each row of the identity picks out one size.
    intervals = [difference.interval(contrast) for contrast in np.eye(len(sizes))]
    curve = pd.DataFrame({"n": sizes, **interval_columns("difference", intervals)})

    names = (result_a.name, result_b.name)
    if result_a.name == result_b.name:
        names = (f"the first {result_a.name}", f"the second {result_b.name}")
    return Comparison(names, curve, find_crossings(curve), is_paired, sigma, (a, b))


def _common_metric(a: Result, b: Result, metric: Any) -> Any:
    """Return the metric to compare two results in, or refuse to compare them."""
    if not (isinstance(a, Result) and isinstance(b, Result)):
        raise InputError("compare takes two results of estimate_capacity or fit_curve.")
    if a.facts and b.facts and a.facts.task != b.facts.task:
        raise InputError(
            f"One result is a {a.facts.task} and the other a {b.facts.task}, so their losses are "
            "in different units. Estimate both with the same task."
        )
    if metric is None and a.record.metric != b.record.metric:
        raise InputError(
            f"One result leads with {a.record.metric} and the other with {b.record.metric}. Say "
            "which to compare them in, with metric=."
        )
    return metric or a.record.metric


def _shared_replicates(a: Result, b: Result, metric: Any) -> list[tuple[Replicate, Replicate]]:
    """Pair the replicates that both results have. There are none without their predictions."""
    if not (a.models and b.models):
        return []
    try:
        _, metric_of_a = a.models.find_metric(metric)
        of_a = a.models.curve(metric_of_a).replicates
        _, metric_of_b = b.models.find_metric(metric)
        of_b = b.models.curve(metric_of_b).replicates
    except InputError:  # a pickle keeps the curve of a user's function, and not the function
        return []
    pairs = [(of_a[key], of_b[key]) for key in sorted(of_a.keys() & of_b.keys())]
    has_same_rows = (
        a.models.protocol.name == b.models.protocol.name
        and np.array_equal(a.models.data.y, b.models.data.y)
        and np.array_equal(a.models.data.weights, b.models.data.weights)  # type: ignore[arg-type]
        and all(np.array_equal(first.rows, second.rows) for first, second in pairs)
    )
    if not has_same_rows:
        raise InputError(
            "The two results were not measured on the same rows. Estimate both with the same y, "
            "groups, weights, protocol, limits and seed. Where only one X has copies of rows, give "
            "both the same groups."
        )
    return pairs


def _independent_difference(
    a: Measurement, in_a: np.ndarray, b: Measurement, in_b: np.ndarray
) -> Pooled:
    """Subtract two curves that share no noise, at these positions among each one's sizes."""
    covariance = a.level_covariance[np.ix_(in_a, in_a)] + b.level_covariance[np.ix_(in_b, in_b)]
    return Pooled(
        values=a.levels[in_a] - b.levels[in_b],
        between=covariance,
        rows=np.zeros_like(covariance),
        freedom=float(min(np.min(a.freedom), np.min(b.freedom))),
    )


def _changes_ahead(curve: MetricCurve, start: float, sizes: list[float]) -> list[Interval]:
    """Forecast a curve's change from `start` to each size. Only its unmeasured part is in doubt."""
    at_start, *later = curve.forecasts([start, *sizes])
    gains = curve.forecaster.gains_from_top([max(n, curve.top) for n in sizes])
    changes = []
    for forecast, gain in zip(later, gains, strict=True):
        change = forecast.value - at_start.value
        value, low, high = gain if curve.metric.is_rising else gain.negated()
        changes.append(Interval(change, change + low - value, change + high - value))
    return changes
