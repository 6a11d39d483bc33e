"""Everything that a decision about one model rests on, and the decision itself."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from ..estimate.forecast.forecaster import RowsNeeded
from ..estimate.metric_curve import MetricCurve
from .findings import default_threshold
from .prices import Prices
from .purchase import Purchase, best_purchase

Action = Literal["buy", "do not buy", "goal met", "cannot tell"]

# A plan looks at these multiples of the rows in hand.
FACTORS = (1, 1.5, 2, 3, 4, 6, 8, 12, 16)
# Unless the user says, the goal is taken to be worth so many times the rows in hand,
DEFAULT_GOAL_VALUE = 50
# and one whose chance stays under this is a long shot, for which nothing is bought.
LONG_SHOT = 0.25


@dataclass(frozen=True)
class Decision:
    """What to do next, and why. The report, the terminal and the JSON all show this one.

    Attributes
    ----------
    action : {"buy", "do not buy", "goal met", "cannot tell"}
        What to do about more rows.
    model : str
        The name of the model to use.
    rows : int
        The new rows to buy before measuring again. It is 0 unless the action is "buy".
    cost : float or None
        What they cost, if the cost per row was given.
    headline : str
        The decision in one sentence.
    reasons : tuple of str
        The sentences that follow it.
    """

    action: Action
    model: str
    rows: int
    cost: float | None
    headline: str
    reasons: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        """The headline and the reasons."""
        return " ".join([self.headline, *self.reasons])

    def with_reasons(self, *reasons: str) -> "Decision":
        """Return the decision with more sentences at its end. Empty ones are skipped."""
        return replace(self, reasons=(*self.reasons, *filter(None, reasons)))

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False, kw_only=True)
class Case:
    """One model's curve, and what the user wants of it.

    The curve is that of rows drawn at random. A new row that a model chooses may be worth more:
    `prices.row_worth` of those. Sizes here are real rows, which `on_the_curve` converts.
    """

    curve: MetricCurve
    model: str = ""
    goal: float | None = None
    stated_threshold: float | None = None
    prices: Prices = field(default_factory=Prices)
    # A metric that people know, to speak of in place of a loss in nats.
    familiar: MetricCurve | None = None
    # The number of models from which this one was chosen,
    chosen_from: int = 1
    # and by how much that choice is expected to flatter it, in the metric's units.
    luck: float = 0.0
    # A sentence on how near the other models come.
    others: str = ""

    @property
    def threshold(self) -> float:
        """The least gain in the metric that is worth doubling the data for."""
        return self.stated_threshold or default_threshold(self.curve)

    @property
    def rows_per_group(self) -> float:
        """The rows that are bought together: those of a mean group, or one."""
        groups = self.curve.pilot.groups
        return self.curve.rows / groups if groups else 1.0

    @property
    def most_new_rows(self) -> float:
        """The most that can be bought: within the money, and as far as the forecast is tested."""
        room_on_the_curve = self.curve.reach - self.curve.rows
        # Rows that are worth more use up that room sooner. Those worth less do not extend it.
        within_reach = room_on_the_curve / max(self.prices.row_worth, 1)
        return max(min(within_reach, self.prices.affordable_rows), 0)

    def on_the_curve(self, n: float) -> float:
        """Return the size on the curve that n rows in all are worth. Only new rows count extra."""
        new_rows = max(n - self.curve.rows, 0)
        return n + (self.prices.row_worth - 1) * new_rows

    def _real_rows(self, size: float) -> float:
        """Return the rows in all that are worth a size on the curve. It undoes `on_the_curve`."""
        in_hand = min(size, self.curve.rows)
        new_rows = max(size - self.curve.rows, 0) / self.prices.row_worth
        return in_hand + new_rows

    def in_whole_groups(self, new_rows: float) -> int:
        """Round a purchase to whole groups, and down to what can be bought."""
        # The small terms keep rounding errors from flooring a whole number to the one below.
        most_groups = math.floor(self.most_new_rows / self.rows_per_group + 1e-9)
        groups = min(round(new_rows / self.rows_per_group), most_groups)
        return math.floor(groups * self.rows_per_group + 1e-6)

    @cached_property
    def _shortfall_to_reach(self) -> float:
        """The goal as a distance from the best value, made stricter by the luck of the choice.

        The best of several models was partly lucky on the held-out rows, so its curve is too good.
        Moving the goal makes up for that, and leaves the forecast as it is.
        """
        assert self.goal is not None
        goal = self.curve.metric.shortfall(self.goal)
        measured = self.curve.shortfall.levels[-1]  # at the largest size
        if min(goal, measured) <= 0:  # as the log-loss of a density can be
            return goal - self.luck
        # The forecast is a share of the measured shortfall, so the luck shrinks along with it.
        return goal * measured / (measured + self.luck)

    def chance(self, n: float) -> float:
        """Return the probability of the goal with n rows, without the luck of the choice."""
        return self.curve.forecaster.chance(self.on_the_curve(n), self._shortfall_to_reach)

    @cached_property
    def rows_needed(self) -> RowsNeeded:
        """The rows that give the goal an even chance, without the luck of the choice."""
        size, low, high = self.curve.forecaster.rows_for(self._shortfall_to_reach)
        return RowsNeeded(self._real_rows(size), self._real_rows(low), self._real_rows(high))

    @cached_property
    def steps(self) -> pd.DataFrame:
        """For each possible purchase: the rows in all, the cost, the forecast and the chance."""
        curve = self.curve
        new_rows = np.unique([self.in_whole_groups((f - 1) * curve.rows) for f in FACTORS])
        sizes = round(curve.rows) + new_rows
        costs = new_rows * (self.prices.cost_per_row or np.nan)
        table = pd.DataFrame({"rows": sizes, "cost": costs})
        forecasts = [curve.forecast(self.on_the_curve(n)) for n in sizes]
        table = table.join(pd.DataFrame(forecasts))
        table["chance"] = [self.chance(n) for n in sizes]
        if curve.pilot.groups:
            new_groups = np.rint(new_rows / self.rows_per_group).astype(int)
            table["groups"] = curve.pilot.groups + new_groups
        return table

    @property
    def goal_value_in_rows(self) -> float:
        """The number of new rows that would cost as much as the goal is worth."""
        if self.prices.goal_value is None or self.prices.cost_per_row is None:
            return DEFAULT_GOAL_VALUE * self.curve.rows
        return self.prices.goal_value / self.prices.cost_per_row

    @property
    def is_long_shot(self) -> bool:
        """Whether the goal stays unlikely with all that can be bought."""
        return bool(self.steps["chance"].max() < LONG_SHOT)

    @cached_property
    def purchase(self) -> Purchase:
        """The best of the `steps`. Only a stated value of the goal can justify a long shot."""
        if self.is_long_shot and self.prices.goal_value is None:
            return Purchase(step=0, expected_gain=0.0)  # step 0 buys nothing
        sizes = self.steps["rows"].to_numpy()
        return best_purchase(sizes, self.steps["chance"].to_numpy(), self.goal_value_in_rows)

    def decided(self, action: Action, headline: str, *reasons: str, rows: int = 0) -> Decision:
        """Return a decision on this case. Empty reasons are skipped."""
        decision = Decision(action, self.model, rows, self.prices.cost_of(rows), headline)
        return decision.with_reasons(*reasons)
