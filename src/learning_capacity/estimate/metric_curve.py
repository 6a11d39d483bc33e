"""Any metric against the training rows: its curve, its forecast, and the rows that a goal needs."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..errors import InputError
from ..stats.interval import Interval
from ..stats.measurement import Measurement
from .forecast.clues import Clues
from .forecast.features import Hints
from .forecast.forecaster import Forecaster, RowsNeeded
from .metrics import METRICS
from .metrics.base import Metric, Scale

TESTED_FACTOR = 16  # the forecast is tested up to so many times a pilot's rows, ...
_TESTED_AHEAD = 21  # ... which is just under so many times its largest training set
AHEAD = 4  # times the present rows: the size that is looked at where no plan gives one
_NEAR = 2.5  # a run whose largest models saw less of the rows than this was cut short


@dataclass(frozen=True, eq=False)
class Pilot:
    """The `rows` in hand, on all of which a model for use is trained, and the `groups` in them."""

    rows: float
    groups: int | None = None
    in_time: bool = False
    clues: Clues | None = None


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
    pilot: Pilot | None = None
    scale: Scale | None = None  # of a metric that is not among METRICS

    @property
    def top(self) -> float:
        """The largest measured size."""
        return float(self.shortfall.n[-1])

    @property
    def rows(self) -> float:
        """In hand."""
        return self.pilot.rows if self.pilot else self.top

    @property
    def present(self) -> float:
        """The size that the advice counts from: the rows in hand, unless the run was cut short."""
        return self.rows if self.rows <= _NEAR * self.top else self.top

    @property
    def reach(self) -> int:
        """The largest size that the advice speaks of."""
        return round(min(TESTED_FACTOR * self.present, _TESTED_AHEAD * self.top))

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
    def measured(self) -> Interval:
        """The value at the largest size."""
        return Interval(*self.curve.iloc[-1].tolist()[1:])

    @property
    def baseline(self) -> float | None:
        """The value for a model that ignores the features."""
        own = self.shortfall
        return float(self.metric.value(own.values[-1])) if own.has_baseline else None

    @cached_property
    def gain(self) -> Interval:
        """The improvement to expect from doubling the largest training set. Negative is worse."""
        return self._doubling(self.top)

    @cached_property
    def present_gain(self) -> Interval:
        """The same from doubling the `present` size."""
        return self._doubling(self.present)

    def forecast(self, n: float) -> Interval:
        """The value after training on n rows."""
        return self._value(Interval(*self.forecaster.forecast(n)))

    def rows_for(self, goal: float) -> RowsNeeded:
        """The training rows that give an even chance of the goal; infinite if none are foreseen."""
        return self.forecaster.rows_for(self.metric.shortfall(checked_goal(self.metric, goal)))

    def rows_to_gain(self, gain: float) -> RowsNeeded:
        """The training rows needed to improve on the largest training set by this much.

        Doubt about the present value cancels, so the range is narrower than that of `rows_for`.
        """
        return self.forecaster.rows_to_gain(gain)

    def chance(self, goal: float, n: float) -> float:
        """The probability that a model trained on n rows reaches the goal."""
        return self.forecaster.chance(n, self.metric.shortfall(checked_goal(self.metric, goal)))

    def __repr__(self) -> str:
        top = self.curve.iloc[-1]
        return (
            f"<{self.title} at n = {top.n:,.0f}: {top.value:.4g} [{top.low:.4g}, {top.high:.4g}]>"
        )

    @property
    def metric(self) -> Scale:
        return self.scale or METRICS[self.name]

    @cached_property
    def forecaster(self) -> Forecaster:
        return Forecaster.of(self.shortfall, self.errors_known, hints=self.hints)

    @property
    def hints(self) -> Hints:
        own = self.shortfall
        baseline = float(own.values[-1]) if own.has_baseline else None
        return Hints(self.metric.family, baseline, self.pilot.clues if self.pilot else None)

    def _doubling(self, start: float) -> Interval:
        now = self.shortfall.energy[-1]
        least = now - self.metric.shortfall(self.metric.worst)
        most = now if now >= 0 else math.inf
        return Interval(*np.clip(self.forecaster.gain(2.0, start), least, most).tolist())

    def _value(self, shortfall: Interval) -> Interval:
        metric = self.metric
        ends = np.array(shortfall)
        if (self.shortfall.energy >= 0).all():  # a density's log-loss may be negative
            ends = np.clip(ends, 0, metric.shortfall(metric.worst))
        value, *ends = metric.value(ends).tolist()
        return Interval(value, *sorted(ends))


def require_one_metric(a: MetricCurve, b: MetricCurve) -> None:
    if a.metric.code != b.metric.code:
        raise InputError(f"The two results have different functions as {a.title}. Give both one.")
    if a.pos_label != b.pos_label and None not in (a.pos_label, b.pos_label):
        raise InputError("The two results have different positive classes. Give one pos_label.")


def checked_goal(metric: Scale, goal: float) -> float:
    low, high = sorted([metric.best, metric.worst])
    if not (isinstance(goal, Real) and math.isfinite(goal) and low <= goal <= high):
        share = " Give a share, not a percentage." if high == 1 else ""
        raise InputError(
            f"The {metric.title} runs from {low:g} to {high:g}, so {goal!r} cannot be a "
            f"goal.{share}"
        )
    return float(goal)


def checked_metric(asked: Any, data: Dataset, positive: int) -> tuple[str, Metric]:
    """The name and the metric for what a user asked for, if it suits the data."""
    if not (isinstance(asked, str) and asked in METRICS):
        from .metrics.scorers import as_metric

        metric = as_metric(asked, data, positive)
        return f"own {metric.title}" if metric.title in METRICS else metric.title, metric
    tasks = ("both", "classification" if data.classes else "regression")
    if (metric := METRICS[asked]).task not in tasks:
        fitting = ", ".join(other for other in METRICS if METRICS[other].task in tasks)
        raise InputError(
            f"{asked} is for {metric.task}, and this is {tasks[1]}. Use one of {fitting}, "
            "or set the task."
        )
    return asked, metric
