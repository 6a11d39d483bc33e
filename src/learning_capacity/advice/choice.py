"""Choosing, among several models, the one to plan for.

A *case* is one model's curve with the user's goal and prices. Values are counted in the new rows
that they would buy.
"""

from collections.abc import Sequence

from ..estimate.metric_curve import MetricCurve
from ..wording import roughly
from .case import Case
from .decide import decide

# Another model replaces the best one if it is expected to gain this share of the goal's value more.
_CLEAR_ADVANTAGE = 0.05


def cheapest_way(best_now: Case, others: Sequence[Case]) -> Case:
    """Return the case of the best model, unless buying rows for another is clearly better."""
    if best_now.goal is None or decide(best_now).action == "goal met":
        return best_now
    buying = [case for case in others if decide(case).action == "buy"]
    if not buying:
        return best_now
    challenger = max(buying, key=_expected_value)
    margin = _CLEAR_ADVANTAGE * best_now.goal_value_in_rows
    if _expected_value(challenger) > _expected_value(best_now) + margin:
        return challenger
    return best_now


def why_another_model(chosen: str, best_now: str) -> str:
    """Say why the plan is not for the best model, if it is not."""
    if chosen == best_now:
        return ""
    return f"Use {chosen}: {best_now} is ahead now, but gains less from more rows."


def rows_to_match(behind: MetricCurve, ahead: MetricCurve) -> str:
    """Word the rows with which one model would do as well as another does now."""
    # `present` is the size that counts as now, and `reach` the furthest tested forecast.
    needed = behind.rows_for(ahead.forecast(ahead.present).value).rows
    if needed > behind.reach:
        return f"over {behind.reach:,} rows"
    return f"about {roughly(needed)} rows"


def _expected_value(case: Case) -> float:
    """Return what the goal is expected to bring under the best purchases, less their cost."""
    chance_without_buying = case.steps["chance"].iloc[0]
    already = chance_without_buying * case.goal_value_in_rows
    return float(already + case.purchase.expected_gain)
