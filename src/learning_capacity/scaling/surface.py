"""A fitted scaling law: its parameters, its forecasts and its capacity, each with an interval.

The law is L = E + (A / size^alpha + B / n^beta)^gamma. L is a *shortfall*: a metric's distance from
its best value. `p` and `log_n` are the logarithms of the size and the data, less their means over
the runs. The runs are a *ladder* if the two grow in step, and cannot be told apart.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..errors import InputError
from ..estimate.metrics.base import Scale
from ..stats.interval import Interval
from ..wording import figure
from .fitting import Fitter, fit_ladder
from .formula import Terms
from .runs import Runs
from .uncertainty import Uncertainty

FORMS = ("tempered", "additive", "coupled")
CANNOT_TELL_APART = (
    "These runs cannot tell model size from data, as the two grow in step. The forecast holds "
    "along that ladder, and is wide off it. Add runs with more data, and with less, at some sizes."
)
# From this mean error on, the law is no good description of the runs.
_POOR_MISFIT = 0.03
_LOG_PARAMETERS = ("A", "B")


@dataclass(frozen=True, eq=False, repr=False)
class Surface:
    """The metric as a function of the model's size and of the data. Intervals are 95%."""

    runs: Runs
    form: str
    metric: Scale

    @cached_property
    def terms(self) -> Terms:
        """The best-fitting parameters, in the form in which the law is computed."""
        return fit_ladder(self.runs) if self.runs.is_ladder else self._fitter.terms_of(self.form)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """`name`, `value`, `low` and `high` of E, A, B, alpha, beta and, unless it is 1, gamma.

        Where the runs cannot tell size from data, the intervals are unbounded.
        """
        centre = (self.runs.mean_log_size, self.runs.mean_log_n)
        rows = []
        for name, value in self.terms.as_published(*centre).items():
            margin = math.inf
            if not self.runs.is_ladder:
                drawn = self._uncertainty.draws.as_published(*centre)[name]
                margin = float(self._uncertainty.sampling_margin(value, drawn))
            ends = value + np.array([0, -margin, margin])
            with np.errstate(over="ignore"):
                rows.append([name, *(np.exp(ends) if name in _LOG_PARAMETERS else ends.clip(0))])
        table = pd.DataFrame(rows, columns=["name", *Interval._fields])
        is_gamma_fixed = self.form == "additive" or self.runs.is_ladder
        return table[:-1] if is_gamma_fixed else table  # gamma is the last row

    @property
    def formula(self) -> str:
        """The fitted law as text. For a score, L is its distance from the best value."""
        value = {row.name: figure(row.value, 4) for row in self.parameters.itertuples()}
        terms = f"{value['A']} / size^{value['alpha']} + {value['B']} / n^{value['beta']}"
        if "gamma" in value:
            terms = f"({terms})^{value['gamma']}"
        return f"L = {value['E']} + {terms}"

    @cached_property
    def misfit(self) -> float:
        """The mean of |log(fitted / measured)| over the runs. 0.01 is an error of 1%."""
        return float(np.abs(np.log(self.terms.loss(*self.runs.points) / self.runs.loss)).mean())

    @property
    def caveats(self) -> list[str]:
        """What the runs do not show, or what the law misses of them."""
        caveats = [CANNOT_TELL_APART] if self.runs.is_ladder else []
        if self.misfit > _POOR_MISFIT:
            caveats.append(
                f"The law misses the runs by {self.misfit:.0%} on average, and the intervals are "
                "wider for it. It has no place for a larger model that overfits, for repeated "
                "data, or for runs that were trained in different ways."
            )
        return caveats

    def forecast(self, size: Any, n: Any) -> Interval:
        """Forecast the metric for a new run.

        The interval allows for the luck of the runs, and for the law's form being wrong.

        Parameters
        ----------
        size : float or array-like
            The size of the model, in the units of the runs.
        n : float or array-like
            The amount of data.

        Returns
        -------
        Interval
            `(value, low, high)`. They are arrays if an argument is one.

        Examples
        --------
        >>> import numpy as np
        >>> from learning_capacity import fit_scaling_law
        >>> size, n = np.meshgrid([1e6, 4e6, 16e6], [1e8, 4e8, 16e8])
        >>> law = fit_scaling_law(size, n, 1.7 + 400 / size**0.34 + 410 / n**0.28)
        >>> round(law.forecast(64e6, 64e8).value, 2)
        3.32
        """
        shape, p, log_n = self._points(size, n)
        log_loss = np.log(self.terms.loss(p, log_n))
        margin = self._uncertainty.margin(p, log_n)
        least = most = log_loss
        if self.runs.is_ladder:  # all of the gain may be the size's, or all of it the data's
            slope = self.runs.data_per_size
            extremes = np.log(
                [self.terms.loss(p, slope * p), self.terms.loss(log_n / slope, log_n)]
            )
            least, most = extremes.min(axis=0), extremes.max(axis=0)
        shortfalls = np.exp([log_loss, least - margin, most + margin])
        value, *ends = self.metric.value(shortfalls.clip(max=self._largest_shortfall))
        return _shaped(shape, value, np.minimum(*ends), np.maximum(*ends))

    def chance(self, goal: float, size: float, n: float) -> float:
        """Return the probability that a new run reaches a goal.

        Parameters
        ----------
        goal : float
            A value of the metric.
        size : float
            The size of the model.
        n : float
            The amount of data.

        Examples
        --------
        >>> import numpy as np
        >>> from learning_capacity import fit_scaling_law
        >>> size, n = np.meshgrid([1e6, 4e6, 16e6], [1e8, 4e8, 16e8])
        >>> law = fit_scaling_law(size, n, 1.7 + 400 / size**0.34 + 410 / n**0.28)
        >>> law.chance(4.0, size=64e6, n=64e8) > 0.95
        True
        """
        _, p, log_n = self._points(size, n)
        with np.errstate(divide="ignore"):
            gap = np.log(self.metric.shortfall(goal) / self.terms.loss(p, log_n))
        standard_score = special.ndtri(0.975) * gap / self._uncertainty.margin(p, log_n)
        return special.ndtr(standard_score).item()

    def capacity(self, size: Any, n: Any) -> Interval:
        """Return the learning capacity C = -n² dL/dn of a model of this size.

        Parameters
        ----------
        size : float or array-like
            The size of the model.
        n : float or array-like
            The amount of data.

        Returns
        -------
        Interval
            `(value, low, high)`. They are arrays if an argument is one.

        Examples
        --------
        >>> import numpy as np
        >>> from learning_capacity import fit_scaling_law
        >>> size, n = np.meshgrid([10, 40, 160], [100, 400, 1600])
        >>> law = fit_scaling_law(size, n, 0.2 + 1 / size**0.5 + 25 / n)
        >>> round(law.capacity(40, 1000).value)
        25
        """
        shape, p, log_n = self._points(size, n)
        capacity = self.terms.fall_per_log_n(p, log_n) * np.exp(log_n + self.runs.mean_log_n)
        if self.runs.is_ladder:  # the data has none of the gain, or all of it
            return _shaped(shape, capacity, 0 * capacity, 2 * capacity)
        margin = self._uncertainty.margin_of_slope(p, log_n)
        return _shaped(shape, capacity, capacity * np.exp(-margin), capacity * np.exp(margin))

    @cached_property
    def capacities(self) -> pd.DataFrame:
        """For each `size`, the most data `n` that it had, and its `capacity` there."""
        table = pd.DataFrame({"size": self.runs.size, "n": self.runs.n})
        table = table.groupby("size", as_index=False).max()
        value, low, high = self.capacity(table["size"], table["n"])
        return table.assign(capacity=value, capacity_low=low, capacity_high=high)

    @property
    def _largest_shortfall(self) -> float:
        return self.metric.shortfall(self.metric.worst)

    @cached_property
    def _fitter(self) -> Fitter:
        return Fitter(self.runs)

    @cached_property
    def _uncertainty(self) -> Uncertainty:
        return Uncertainty(self._fitter, self.form, self.terms)

    def _points(self, size: Any, n: Any) -> tuple[tuple[int, ...], np.ndarray, np.ndarray]:
        """Return the shape of the question, and its points in the law's coordinates."""
        try:
            sizes, rows = np.broadcast_arrays(np.asarray(size, float), np.asarray(n, float))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"size and n must be numbers, or arrays that match ({error})."
            ) from None
        if not np.all((sizes > 0) & (rows > 0) & np.isfinite(sizes * rows)):
            raise InputError("The size and the amount of data must be finite and above 0.")
        return sizes.shape, *self.runs.centred(sizes.ravel(), rows.ravel())


def _shaped(shape: tuple[int, ...], *columns: np.ndarray) -> Interval:
    """Return an interval of arrays of this shape, or of plain numbers if it is ()."""
    shaped: list[Any] = [column.reshape(shape) if shape else column.item() for column in columns]
    return Interval(*shaped)
