"""Any metric against the training rows: its curve, its forecast, and the rows that a goal needs."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from ..errors import InputError
from .forecast.forecaster import Forecaster, RowsNeeded
from .interval import Interval
from .measurement import Measurement
from .metrics import METRICS
from .metrics.base import Metric


@dataclass(frozen=True, eq=False, repr=False)
class MetricCurve:
    """Values are in the metric's own units and within its range. Intervals are 95%.

    Underneath, everything is about the shortfall from the metric's best value, which falls with
    data as a loss does, and is forecast like one.
    """

    name: str
    shortfall: Measurement
    errors_known: bool = True
    pos_label: str | None = None  # the class that the metric is about, if it is about one

    @property
    def title(self) -> str:
        about = "" if self.pos_label is None else f" for the class {self.pos_label!r}"
        return self.metric.title + about

    @cached_property
    def curve(self) -> pd.DataFrame:
        """n, value, low and high."""
        own = self.shortfall
        values = [self._value(own.interval(own.weights(index))) for index in range(len(own.n))]
        return pd.DataFrame(values).assign(n=own.n)[["n", "value", "low", "high"]]

    @property
    def baseline(self) -> float | None:
        """The value for a model that ignores the features."""
        own = self.shortfall
        return float(self.metric.value(own.values[-1])) if own.has_baseline else None

    @cached_property
    def gain(self) -> Interval:
        """The improvement to expect from doubling the largest training set. Negative is worse."""
        now = self.shortfall.energy[-1]
        least = now - self.metric.shortfall(self.metric.worst)
        most = now if now >= 0 else math.inf
        return Interval(*np.clip(self.forecaster.gain(2.0), least, most).tolist())

    def forecast(self, n: float) -> Interval:
        """The value after training on n rows."""
        return self._value(Interval(*self.forecaster.forecast(n)))

    def rows_for(self, goal: float) -> RowsNeeded:
        """The training rows needed to reach the goal; infinite where it is out of reach."""
        return self.forecaster.rows_for(self.metric.shortfall(checked_goal(self.name, goal)))

    def rows_to_gain(self, gain: float) -> RowsNeeded:
        """The training rows needed to improve on the largest training set by this much.

        Doubt about the present value cancels, so the range is narrower than that of `rows_for`.
        """
        return self.forecaster.rows_to_gain(gain)

    def chance(self, goal: float, n: float) -> float:
        """The probability that a model trained on n rows reaches the goal."""
        return self.forecaster.chance(n, self.metric.shortfall(checked_goal(self.name, goal)))

    def __repr__(self) -> str:
        top = self.curve.iloc[-1]
        return (
            f"<{self.title} at n = {top.n:,.0f}: {top.value:.4g} [{top.low:.4g}, {top.high:.4g}]>"
        )

    @property
    def metric(self) -> Metric:
        return METRICS[self.name]

    @cached_property
    def forecaster(self) -> Forecaster:
        return Forecaster.of(self.shortfall, self.errors_known)

    def _value(self, shortfall: Interval) -> Interval:
        metric = self.metric
        ends = np.array(shortfall)
        if (self.shortfall.energy >= 0).all():  # a density's log-loss may be negative
            ends = np.clip(ends, 0, metric.shortfall(metric.worst))
        value, *ends = metric.value(ends).tolist()
        return Interval(value, *sorted(ends))


def checked_goal(name: str, goal: float) -> float:
    metric = METRICS[name]
    low, high = sorted([metric.best, metric.worst])
    if not (isinstance(goal, Real) and math.isfinite(goal) and low <= goal <= high):
        share = " Give a share, not a percentage." if high == 1 else ""
        raise InputError(
            f"The {metric.title} runs from {low:g} to {high:g}, so {goal!r} cannot be a "
            f"goal.{share}"
        )
    return float(goal)


def checked_metric(name: str, classify: bool) -> Metric:
    """The metric of that name, if it suits the task."""
    tasks = ("both", "classification" if classify else "regression")
    if (metric := METRICS[name]).task not in tasks:
        fitting = ", ".join(other for other in METRICS if METRICS[other].task in tasks)
        raise InputError(
            f"{name} is for {metric.task}, and this is {tasks[1]}. Use one of {fitting}, "
            "or set the task."
        )
    return metric
