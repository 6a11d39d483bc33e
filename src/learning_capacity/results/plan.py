"""What to buy for a goal, as users see it: a table of purchases, the next one, and why."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..advice.case import Case, Decision
from ..advice.decide import decide
from ..advice.prices import Prices
from ..estimate.metric_curve import MetricCurve

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """The purchases that could reach a goal, and the best next one.

    Here rows are all those in hand, as the final model trains on all of them. A cost is that of
    the new rows.
    """

    case: Case
    # Sentences on why the plan is for this model, where it was chosen among several.
    choice: tuple[str, ...] = ()
    # The report's decision, where that has more in view than the purchases.
    overall: Decision | None = None

    @property
    def name(self) -> str:
        """The name of the model, where it was chosen among several."""
        return self.case.model

    @property
    def steps(self) -> pd.DataFrame:
        """`rows`, the `cost` of the new ones, `value`, `low`, `high`, and the goal's `chance`.

        It has `groups` too if there are any. It ends at 16 times the rows, or at `max_cost`.
        """
        return self.case.steps

    @cached_property
    def decision(self) -> Decision:
        """What to do next."""
        return self.overall or decide(self.case).with_reasons(*self.choice)

    @property
    def next_rows(self) -> int:
        """The rows to have in hand before measuring again: the present number, to buy none."""
        return round(self.case.curve.rows) + self.decision.rows

    @property
    def summary(self) -> str:
        """The decision in words."""
        return self.decision.text

    def plot(self, ax: Any = None) -> "Figure":
        """Draw the metric with its forecast, and beside it the chance of the goal.

        Parameters
        ----------
        ax : matplotlib.axes.Axes or a pair of them, optional
            One Axes for the metric alone, or a pair for both. By default it is a new figure.

        Examples
        --------
        >>> from learning_capacity import fit_curve
        >>> result = fit_curve([100, 200, 400, 800], [0.6, 0.5, 0.43, 0.38], stderr=0.002)
        >>> len(result.metric().plan(0.35).plot().axes)
        2
        """
        from ..plots.decision import plot_plan

        assert self.case.goal is not None
        return plot_plan(self.case.curve, self.case.goal, self.steps, self.next_rows, ax)

    def __repr__(self) -> str:
        return f"<{self.summary}>"


class MetricResult(MetricCurve):
    """One metric's learning curve, with its forecast and its plans.

    Values are in the metric's own units and within its range, and intervals are 95%.

    Attributes
    ----------
    name : str
        The metric's name.
    pos_label : str or None
        The class that it is about, if it is about one.
    """

    def plan(
        self,
        goal: float,
        cost_per_row: float | None = None,
        max_cost: float | None = None,
        goal_value: float | None = None,
    ) -> Plan:
        """Plan what to buy next for a goal, and when to measure again.

        Parameters
        ----------
        goal : float
            The value of the metric to reach.
        cost_per_row : float, optional
            What one more row costs, in any currency.
        max_cost : float, optional
            The most to spend on new rows.
        goal_value : float, optional
            What reaching the goal is worth, in that currency. The plan then has the highest
            expected gain. Without it, nothing is bought for a goal whose chance stays under 25%.

        Examples
        --------
        >>> from learning_capacity import fit_curve
        >>> result = fit_curve(
        ...     [100, 200, 400, 800], [0.8, 0.86, 0.9, 0.93], stderr=0.002, metric="accuracy"
        ... )
        >>> plan = result.metric().plan(0.95, cost_per_row=0.5)
        >>> plan.decision.action
        'buy'
        >>> result.metric().plan(0.95, cost_per_row=0.5, goal_value=100).decision.action
        'do not buy'
        """
        prices = Prices(cost_per_row, max_cost, goal_value)
        return Plan(Case(curve=self, goal=self.metric.checked_goal(goal), prices=prices))
