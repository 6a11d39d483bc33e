"""What to buy for a goal: a table of purchases, the next one, and the advice in words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..estimate.advice.purchase import MET, next_size
from ..estimate.advice.sentences import (
    OLDER_DATA_HELPS,
    is_trivial,
    on_older_data,
    percent,
    rows_for_goal,
)
from ..estimate.metric_curve import MetricCurve, checked_goal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FACTORS = (1, 1.5, 2, 3, 4, 6, 8, 12, 16)


@dataclass(frozen=True)
class Prices:
    """In any one currency. `max_cost` is the most to spend on new rows."""

    cost_per_row: float | None = None
    max_cost: float | None = None

    def __post_init__(self) -> None:
        price, most = self.cost_per_row, self.max_cost
        if price is not None and not (isinstance(price, Real) and 0 < price < math.inf):
            raise InputError(f"The cost per row must be a number above 0, not {price!r}.")
        if most is not None and not (isinstance(most, Real) and most >= 0):
            raise InputError(f"The most to spend must be a number, 0 or more, not {most!r}.")
        if most is not None and price is None:
            raise InputError("A limit on the cost needs the cost per row. Give both.")

    @property
    def affordable_rows(self) -> float:
        if self.cost_per_row is None or self.max_cost is None:
            return math.inf
        return float(np.floor(self.max_cost / self.cost_per_row * (1 + 1e-12)))


def money(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 or amount % 1 == 0 else f"{amount:.3g}"


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """Rows are all those in hand, as the final model trains on all. A cost is of the new ones."""

    curve: MetricCurve
    goal: float
    prices: Prices
    name: str = ""  # of the model, where it was chosen among several
    choice: str = ""  # and why

    def __post_init__(self) -> None:
        checked_goal(self.curve.metric, self.goal)

    @cached_property
    def steps(self) -> pd.DataFrame:
        """rows, cost, value, low, high and chance, and `groups` where there are any.

        They go as far as the forecast is tested, and the money lasts. New groups are whole, and
        of the present mean size.
        """
        rows, unit = self.curve.rows, self._unit
        most = max(min(self.curve.reach - rows, self.prices.affordable_rows), 0) / unit
        wanted = np.round((np.array(FACTORS) - 1) * rows / unit)
        new = np.unique(np.minimum(wanted, math.floor(most + 1e-9))).astype(int)
        sizes = round(rows) + np.floor(new * unit + 1e-6).astype(int)
        cost = (sizes - sizes[0]) * (self.prices.cost_per_row or np.nan)
        table = pd.DataFrame({"rows": sizes, "cost": cost})
        table = table.join(pd.DataFrame([self.curve.forecast(n) for n in sizes]))
        table["chance"] = [self.curve.chance(self.goal, n) for n in sizes]
        return table.assign(groups=self._groups + new) if self._groups else table

    @property
    def next_rows(self) -> int:
        """The rows to have in hand before measuring again; the present number, to buy none."""
        return int(self.steps["rows"][self._next])

    @cached_property
    def effort(self) -> tuple[float, float]:
        """Of two plans, that with the smaller one gets to the goal for less."""
        needed = max(self.curve.rows_for(self.goal).rows, self.curve.rows)
        if needed == self.curve.rows:
            return needed, -self.steps["chance"].iloc[0]
        return needed if needed <= self.curve.reach else math.inf, -self.steps["chance"].max()

    @cached_property
    def summary(self) -> str:
        needed = rows_for_goal(self.curve, self.goal)
        return " ".join(filter(None, [self.choice, needed, *self._advice()]))

    def plot(self, ax: Any = None) -> "Figure":
        """The metric and the chance of the goal. `ax` is one Axes for the first, or a pair."""
        from ..plots.results import plot_plan

        return plot_plan(self.curve, self.goal, self.steps, self.next_rows, ax)

    def purchase(self, rows: float) -> str:
        """The words for having so many rows in all."""
        new = round(rows - self.curve.rows)
        what = f"{new:,} more rows"
        if self._groups:
            what = f"{max(round(new / self._unit), 1):,} more groups (about {new:,} rows)"
        price = self.prices.cost_per_row
        return f"{what} for {money(new * price)}" if price else what

    def __repr__(self) -> str:
        return f"<{self.summary}>"

    @property
    def _groups(self) -> int:
        return (self.curve.pilot and self.curve.pilot.groups) or 0

    @property
    def _unit(self) -> float:
        """The rows that are bought together."""
        return self.curve.rows / self._groups if self._groups else 1.0

    @property
    def _in_time(self) -> bool:
        return bool(self.curve.pilot and self.curve.pilot.in_time)

    @cached_property
    def _obstacle(self) -> str:
        """Why to buy nothing, whatever the chances are."""
        if self.curve.present < self.curve.rows:
            return (
                f"Buy nothing yet: no model was trained on more than {self.curve.top:,.0f} of your "
                f"{self.curve.rows:,.0f} rows. Measure with more of them first."
            )
        if self._in_time and (found := on_older_data(self.curve)[0]) != OLDER_DATA_HELPS:
            return f"Buy nothing: a longer history is not shown to pay, as {found.lower()}."
        return ""

    @cached_property
    def _next(self) -> int:
        if self._obstacle or is_trivial(self.curve, self.goal):
            return 0
        return next_size(self.steps["rows"].to_numpy(), self.steps["chance"].to_numpy())

    def _advice(self) -> list[str]:
        now, then, last = (self.steps.iloc[place] for place in (0, self._next, -1))
        if is_trivial(self.curve, self.goal):
            return ["Buy nothing."]
        if now.chance >= MET and self.curve.present == self.curve.rows:
            return [
                f"Buy nothing: with the rows that you have, the chance is {percent(now.chance)}."
            ]
        if self._obstacle:
            return [self._obstacle]
        is_short = last.rows + self._unit <= self.curve.reach
        limit = ""
        if is_short and self.prices.max_cost is not None:
            limit = (
                f"Your limit of {money(self.prices.max_cost)} allows {last.rows:,.0f} rows in all, "
                f"where the chance is {percent(last.chance)}."
            )
        if not self._next:
            found = "A longer history does not pay" if self._in_time else "Buying makes no sense"
            why = f"it would hardly raise the present chance of {percent(now.chance)}"
            would_buy = limit and replace(self, prices=Prices()).next_rows > now.rows
            cure = "Raise the limit." if would_buy else "Try another model or new features."
            return [limit, f"{found}: {why}.", cure if now.chance < 0.5 else ""]
        each, lead = "", "If you need to be surer, buy" if now.chance >= 0.5 else "Buy"
        if self._groups and (price := self.prices.cost_per_row):
            each = (
                f"A mean group has {self._unit:,.1f} rows, and costs {money(price * self._unit)}."
            )
        after = "That takes the chance of the goal from {} to {}.".format(
            *map(percent, (now.chance, then.chance))
        )
        if (best := self.steps["chance"].max()) < 0.5:
            lead = f"It is a long shot, with a chance of {percent(best)} at best. To try it, buy"
            after = "That should show whether to go on."
        return [
            "A longer history pays, if the older rows are like these." if self._in_time else "",
            limit,
            f"{lead} {self.purchase(then.rows)}, and measure again at {then.rows:,.0f} rows.",
            after,
            each,
        ]


def cheapest(curves: Mapping[str, MetricCurve], best: str, goal: float, prices: Prices) -> Plan:
    """The plan of the model that is `best` now, unless another gets to the goal for less."""
    plans = {name: Plan(curve, goal, prices, name) for name, curve in curves.items()}
    usual = plans[best]
    plan = min([usual, *plans.values()], key=lambda plan: plan.effort)
    if len(plans) == 1:
        return usual
    # Where neither is expected to get there, only a purchase that makes sense is a reason.
    is_hopeful = plan.effort[0] == math.inf and plan.next_rows > plan.curve.rows
    if plan is usual or not (plan.effort[0] < usual.effort[0] or is_hopeful):
        return replace(usual, choice=f"No other model gets to the goal for less than {best}.")
    if (needed := usual.effort[0]) < math.inf:
        otherwise = f"would need about {usual.purchase(needed)}"
    else:
        chance = percent(usual.curve.chance(goal, usual.curve.reach))
        otherwise = f"has a chance of {chance} even with {usual.curve.reach:,} rows"
    verb = "is likelier to get to the goal" if is_hopeful else "gets to the goal for less"
    choice = f"{plan.name} {verb} than {best}, which {otherwise}."
    return replace(plan, choice=f"{choice} So the plan is for {plan.name}.")


class MetricResult(MetricCurve):
    """A metric's curve that can also make a plan."""

    def plan(
        self, goal: float, cost_per_row: float | None = None, max_cost: float | None = None
    ) -> Plan:
        """What to buy next for this goal, and when to measure again."""
        return Plan(self, goal, Prices(cost_per_row, max_cost))
