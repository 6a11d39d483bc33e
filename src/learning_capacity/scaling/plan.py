"""The cheapest model size and amount of data for a goal, or the best ones for a sum of money.

`size` is the model's, and `n` the amount of data. The law works on their `centred` logarithms, and
on the *shortfall*, which is a metric's distance from its best value.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np

from ..errors import InputError
from ..stats.interval import Interval
from ..wording import figure, large_number, money, percent
from .surface import CANNOT_TELL_APART, Surface

# A pass of one row, or token, through one weight, forward and backward.
FLOPS_PER_WEIGHT = 6
# Plans range from this share of the smallest measured model to so many times the largest.
_SMALLEST_SHARE = 0.25
_LARGEST_FACTOR = 1000
_SIZES_TRIED = 4001
# A finite stand-in for any amount of data.
_UNLIMITED_ROWS = 1e30
# The forecast is tested up to so many times the compute of the largest run.
_TESTED_FACTOR = 27


@dataclass(frozen=True, kw_only=True)
class Costs:
    """Prices in any one currency, and the limits on the data."""

    cost_per_flop: float
    cost_per_row: float
    rows_in_hand: float
    max_rows: float
    epochs: float

    def __post_init__(self) -> None:
        for name, amount in vars(self).items():
            may_be_zero = name in ("cost_per_row", "rows_in_hand")
            is_number = isinstance(amount, Real) and (name == "max_rows" or amount < math.inf)
            if not (is_number and (amount > 0 or (may_be_zero and amount == 0))):
                least = "0 or more" if may_be_zero else "above 0"
                raise InputError(f"{name} must be a number, {least}, not {amount!r}.")

    def of_data(self, n: np.ndarray | float) -> np.ndarray:
        return self.cost_per_row * np.maximum(n - self.rows_in_hand, 0)

    def of_compute(self, size: np.ndarray | float, n: np.ndarray | float) -> np.ndarray:
        return np.asarray(self.cost_per_flop * FLOPS_PER_WEIGHT * self.epochs * size * n)

    def rows_for(self, size: np.ndarray, amount: float) -> np.ndarray:
        """Return the most data on which each size can be trained for an amount of money."""
        per_row = self.of_compute(size, 1.0)
        if_all_in_hand = amount / per_row
        if_buying = (amount + self.cost_per_row * self.rows_in_hand) / (per_row + self.cost_per_row)
        return np.minimum(np.minimum(if_all_in_hand, if_buying), self.max_rows)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Choice:
    """One model size and amount of data, with what they cost and what they should bring."""

    law: Surface
    costs: Costs
    goal: float | None
    max_cost: float | None

    def __post_init__(self) -> None:
        if self.law.runs.is_ladder:  # size and data grew in step
            raise InputError(f"No plan can divide the money. {CANNOT_TELL_APART}")
        if self.goal is None and self.max_cost is None:
            raise InputError("A plan needs a goal, or the most to spend, or both.")
        if self.goal is not None:
            self.law.metric.checked_goal(self.goal)
        is_amount = isinstance(self.max_cost, Real) and 0 < self.max_cost < math.inf
        if self.max_cost is not None and not is_amount:
            raise InputError(f"The most to spend must be a number above 0, not {self.max_cost!r}.")

    @property
    def size(self) -> float:
        """The size of the model. It is NaN if no size reaches the goal, and there is no limit."""
        size, _ = self._point
        return size

    @property
    def n(self) -> float:
        """The amount of data to train on."""
        _, n = self._point
        return n

    @property
    def data_cost(self) -> float:
        """What the new data costs."""
        return float(self.costs.of_data(self.n))

    @property
    def compute_cost(self) -> float:
        """What the training costs."""
        return float(self.costs.of_compute(self.size, self.n))

    @property
    def cost(self) -> float:
        """What both cost."""
        return self.data_cost + self.compute_cost

    @property
    def meets_goal(self) -> bool:
        """Whether the goal has an even chance within the limits."""
        return self._for_goal is not None

    @cached_property
    def forecast(self) -> Interval:
        """The metric that this plan should give."""
        if math.isnan(self.size):
            return Interval(math.nan, math.nan, math.nan)
        return self.law.forecast(self.size, self.n)

    @cached_property
    def summary(self) -> str:
        """The plan in words."""
        if math.isnan(self.size):
            return self._out_of_reach()
        value, low, high = (figure(end) for end in self.forecast)
        training = [
            f"Train a model of size {large_number(self.size)} with n = {large_number(self.n)}, for "
            f"{money(self.cost)}: {money(self.data_cost)} for data and {money(self.compute_cost)} "
            "for compute.",
            f"Its {self.law.metric.title} should be about {value} (likely {low} to {high}).",
            self._about_the_goal(),
            self._against_the_best_run(),
            self._limits(),
        ]
        text = " ".join(filter(None, training))
        verdict = self._best_run_will_do()
        return f"{verdict} If you need a new model all the same: {text}" if verdict else text

    def best_for(self, amount: float) -> tuple[float, float]:
        """Return the size and the data that give the lowest loss for an amount of money."""
        sizes = self._sizes
        rows = self.costs.rows_for(sizes, amount)
        best = np.argmin(self.law.terms.loss(*self.law.runs.centred(sizes, rows)))
        return float(sizes[best]), float(rows[best])

    def __repr__(self) -> str:
        return f"<{self.summary}>"

    @property
    def _sizes(self) -> np.ndarray:
        """The model sizes that a plan chooses among."""
        measured = self.law.runs.size
        return np.geomspace(
            _SMALLEST_SHARE * measured.min(), _LARGEST_FACTOR * measured.max(), _SIZES_TRIED
        )

    @cached_property
    def _point(self) -> tuple[float, float]:
        """The chosen size and data: for the goal if it is in reach, and else for the money."""
        if self._for_goal:
            return self._for_goal
        if self.max_cost is None:
            return math.nan, math.nan
        return self.best_for(self.max_cost)

    @cached_property
    def _for_goal(self) -> tuple[float, float] | None:
        """The cheapest size and data that reach the goal within the limits, if any do."""
        if self.goal is None:
            return None
        runs = self.law.runs
        sizes = self._sizes
        log_sizes, _ = runs.centred(sizes, 1.0)
        centred_log_rows = self.law.terms.n_for(log_sizes, self.law.metric.shortfall(self.goal))
        log_rows = centred_log_rows + runs.mean_log_n
        is_possible = log_rows <= math.log(min(self.costs.max_rows, _UNLIMITED_ROWS))
        if not is_possible.any():
            return None
        sizes = sizes[is_possible]
        rows = np.exp(log_rows[is_possible])
        costs = self.costs.of_data(rows) + self.costs.of_compute(sizes, rows)
        best = np.argmin(costs)
        if costs[best] > (self.max_cost or math.inf):
            return None
        return float(sizes[best]), float(rows[best])

    def _out_of_reach(self) -> str:
        """Say how far the largest model gets with the most data."""
        largest = self._sizes[-1]
        rows = min(self.costs.max_rows, _UNLIMITED_ROWS)
        best = self.law.metric.value(self.law.terms.loss(*self.law.runs.centred(largest, rows)))
        data = "any amount of data"
        if self.costs.max_rows < math.inf:
            data = f"all the data, n = {large_number(rows)}"
        return (
            f"The goal of {self.goal:g} is out of reach: with {data}, and a model "
            f"{_LARGEST_FACTOR:,} times the largest so far, the {self.law.metric.title} would be "
            f"about {figure(float(best))}."
        )

    def _best_run_will_do(self) -> str:
        """Say so if a run in hand meets the goal, or beats the plan."""
        metric = self.law.metric
        best_loss = self.law.runs.loss.min()
        reached = f"your best run, whose {metric.title} is {figure(float(metric.value(best_loss)))}"
        if self.goal is not None and best_loss <= metric.shortfall(self.goal):
            return f"Spend nothing: the goal of {self.goal:g} is met by {reached}."
        if best_loss <= metric.shortfall(self.forecast.value):
            return f"Spend nothing: no model within your limits should beat {reached}."
        return ""

    def _about_the_goal(self) -> str:
        if self.goal is None:
            return ""
        if self.meets_goal:
            return f"That is the cheapest way to an even chance of {self.goal:g}."
        chance = percent(self.law.chance(self.goal, self.size, self.n))
        return f"That is the best within your limits, and its chance of {self.goal:g} is {chance}."

    def _against_the_best_run(self) -> str:
        runs = self.law.runs
        best = np.argmin(runs.loss)
        return (
            f"It has {figure(self.size / runs.size[best], 2)} times the size of your best run, "
            f"and {figure(self.n / runs.n[best], 2)} times its data."
        )

    def _limits(self) -> str:
        """Warn of a plan that goes where the law has not been tested."""
        runs = self.law.runs
        sentences = []
        if self.n > 0.99 * self.costs.max_rows:
            sentences.append(
                "It uses all the data that exists. The law cannot foresee a model overfitting it."
            )
        factor = self.size * self.n / np.max(runs.size * runs.n)
        if factor > _TESTED_FACTOR:
            sentences.append(
                f"It takes {factor:,.0f} times the compute of your largest run, which is further "
                "than the forecast is tested, so make a run on the way first."
            )
        return " ".join(sentences)
