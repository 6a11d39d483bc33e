"""Any metric against the training rows: its curve, its forecast, and the rows that a goal needs.

Four sizes recur. `top` is the largest training set that was measured, and `rows` all the rows in
hand, held-out ones included. The advice counts from `present`, and looks as far as `reach`.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..errors import InputError
from ..stats.interval import Interval
from ..stats.measurement import Measurement
from .diagnosis import Diagnosis
from .forecast.forecaster import Forecaster, RowsNeeded
from .forecast.hints import Hints
from .forecast.meta_features import MetaFeatures
from .metrics import METRICS
from .metrics.base import Scale

# The forecast is tested up to so many times a pilot's rows,
TESTED_FACTOR = 16
# which is just under so many times its largest training set.
_TESTED_FACTOR_OF_TOP = 21
# The multiple of the present rows that is looked at where no plan gives one.
AHEAD = 4
# A run was cut short if the rows in hand are over so many times its largest training set.
_CUT_SHORT = 2.5


@dataclass(frozen=True, eq=False)
class Pilot:
    """The data behind a curve."""

    # The rows in hand, on all of which a model for real use is trained.
    rows: float
    # The number of the user's groups in those.
    groups: int | None = None
    # What a larger training set is made of: "new" rows or "older" ones.
    more_rows: str = "new"
    meta_features: MetaFeatures | None = None
    # The same models' loss, and what else is known of them. Someone else's curve may have neither.
    loss: Measurement | None = None
    diagnosis: Diagnosis | None = None
    # The share of labels that look wrong, if that is clearly large.
    wrong_labels: Interval | None = None


@dataclass(frozen=True, eq=False, repr=False)
class MetricCurve:
    """A metric's learning curve. Values are in the metric's own units, and intervals are 95%."""

    name: str
    # The distance from the metric's best value. It falls with data, and is forecast like a loss.
    shortfall: Measurement
    pilot: Pilot
    errors_known: bool = True
    # The class that the metric is about, if it is about one.
    pos_label: str | None = None
    # The scale of a metric that is not built in.
    scale: Scale | None = None

    @property
    def metric(self) -> Scale:
        return self.scale or METRICS[self.name]

    @property
    def title(self) -> str:
        """The metric's name in a sentence."""
        if self.pos_label is None:
            return self.metric.title
        return f"{self.metric.title} for the class {self.pos_label!r}"

    @property
    def top(self) -> float:
        """The largest measured size."""
        return float(self.shortfall.n[-1])

    @property
    def rows(self) -> float:
        """The rows in hand."""
        return self.pilot.rows

    @property
    def present(self) -> float:
        """The size that the advice counts from: the rows in hand, unless the run was cut short."""
        return self.top if self.rows > _CUT_SHORT * self.top else self.rows

    @property
    def reach(self) -> int:
        """The largest size that the advice speaks of."""
        return round(min(TESTED_FACTOR * self.present, _TESTED_FACTOR_OF_TOP * self.top))

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The measured curve: a data frame of `n`, `value`, `low` and `high`."""
        sizes = self.shortfall.n
        table = pd.DataFrame(self._level(index) for index in range(len(sizes)))
        table.insert(0, "n", sizes)
        return table

    @property
    def measured(self) -> Interval:
        """The value at the largest size."""
        return self._level(len(self.shortfall.n) - 1)

    @property
    def baseline(self) -> float | None:
        """The value for a model that ignores the features."""
        if self.shortfall.baseline is None:
            return None
        return self.metric.value(self.shortfall.baseline)

    @cached_property
    def gain(self) -> Interval:
        """The improvement to expect from doubling the largest training set. Negative is worse."""
        return self._gain_from_doubling(self.top)

    @cached_property
    def present_gain(self) -> Interval:
        """The improvement to expect from doubling the rows in hand."""
        return self._gain_from_doubling(self.present)

    def forecast(self, n: float) -> Interval:
        """Forecast the metric for a model that is trained on `n` rows.

        Parameters
        ----------
        n : float
            The number of training rows. Beyond 16 times the rows in hand, the forecast is untested.

        Returns
        -------
        Interval
            `(value, low, high)`, within the metric's range.

        Examples
        --------
        >>> from learning_capacity import fit_curve
        >>> curve = fit_curve([100, 200, 400, 800], [0.8, 0.86, 0.9, 0.93], metric="accuracy")
        >>> round(curve.metric().forecast(1600).value, 2)
        0.95
        """
        return self._in_units(Interval(*self.forecaster.forecast(n)))

    def forecasts(self, sizes: Iterable[float]) -> list[Interval]:
        """Forecast at several sizes at once, which is much quicker than one by one.

        Parameters
        ----------
        sizes : list of float
            Numbers of training rows.
        """
        return [self._in_units(Interval(*band)) for band in self.forecaster.forecasts(sizes)]

    def rows_for(self, goal: float) -> RowsNeeded:
        """Return the training rows that give an even chance of reaching a goal.

        Parameters
        ----------
        goal : float
            A value of the metric.

        Returns
        -------
        RowsNeeded
            `(rows, low, high)`: where the chance is 50%, 2.5% and 97.5%. Infinity says that the
            forecast does not get there, and not that the model cannot.

        Examples
        --------
        >>> from learning_capacity import fit_curve
        >>> curve = fit_curve([100, 200, 400, 800], [0.8, 0.86, 0.9, 0.93], metric="accuracy")
        >>> 1200 < curve.metric().rows_for(0.95).rows < 2400
        True
        """
        return self.forecaster.rows_for(self._shortfall_of(goal))

    def rows_to_gain(self, gain: float) -> RowsNeeded:
        """Return the training rows needed to improve on the largest training set by `gain`.

        The uncertainty of the present value cancels, so the range is narrower than that of
        `rows_for`.

        Parameters
        ----------
        gain : float
            An improvement in the metric's units, above 0.

        Returns
        -------
        RowsNeeded
            `(rows, low, high)`, as for `rows_for`.

        Examples
        --------
        >>> from learning_capacity import fit_curve
        >>> curve = fit_curve([100, 200, 400, 800], [0.8, 0.86, 0.9, 0.93], metric="accuracy")
        >>> 900 < curve.metric().rows_to_gain(0.01).rows < 1400
        True
        """
        return self.forecaster.rows_to_gain(gain)

    def chance(self, goal: float, n: float) -> float:
        """Return the probability that a model trained on `n` rows reaches a goal.

        Parameters
        ----------
        goal : float
            A value of the metric.
        n : float
            The number of training rows.

        Examples
        --------
        >>> from learning_capacity import fit_curve
        >>> curve = fit_curve([100, 200, 400, 800], [0.8, 0.86, 0.9, 0.93], metric="accuracy")
        >>> curve.metric().chance(0.94, 3200) > 0.8
        True
        """
        return self.forecaster.chance(n, self._shortfall_of(goal))

    @cached_property
    def forecaster(self) -> Forecaster:
        return Forecaster.of(self.shortfall, self.errors_known, hints=self.hints)

    @property
    def hints(self) -> Hints:
        """What the forecast knows beside the curve."""
        return Hints(self.metric.family, self.shortfall.baseline, self.pilot.meta_features)

    def __repr__(self) -> str:
        value, low, high = self.measured
        return f"<{self.title} at n = {self.top:,.0f}: {value:.4g} [{low:.4g}, {high:.4g}]>"

    def _level(self, index: int) -> Interval:
        """Return the measured value at one size. If no errors were given, they are estimated."""
        if self.errors_known:
            return self._in_units(self.shortfall.level(index))
        _, low, high = self.forecaster.forecast(self.shortfall.n[index])
        return self._in_units(Interval(self.shortfall.levels[index], low, high))

    def _shortfall_of(self, goal: float) -> float:
        return self.metric.shortfall(self.metric.checked_goal(goal))

    def _gain_from_doubling(self, n: float) -> Interval:
        """Forecast the gain from n to 2n rows, within what the metric's range allows."""
        at_top = self.shortfall.levels[-1]
        least = at_top - self.metric.shortfall(self.metric.worst)
        most = at_top if at_top >= 0 else math.inf  # a negative log-loss has no best value
        gain = self.forecaster.gain(factor=2.0, start=n)
        return Interval(*np.clip(gain, least, most).tolist())

    def _in_units(self, shortfall: Interval) -> Interval:
        """Convert a shortfall to the metric's own units, within its range."""
        ends = np.array(shortfall)
        if (self.shortfall.levels >= 0).all():  # a density's log-loss may be negative
            ends = np.clip(ends, 0, self.metric.shortfall(self.metric.worst))
        value, one_end, other_end = self.metric.value(ends).tolist()
        return Interval(value, min(one_end, other_end), max(one_end, other_end))


def require_one_metric(a: MetricCurve, b: MetricCurve) -> None:
    """Refuse two curves whose metrics share a name and nothing more."""
    if a.metric.code != b.metric.code:  # a hash of a user's function
        raise InputError(f"The two results have different functions as {a.title}. Give both one.")
    if a.pos_label != b.pos_label and None not in (a.pos_label, b.pos_label):
        raise InputError("The two results have different positive classes. Give one pos_label.")
