"""Sentences in the user's own metric: where it stands, a goal, and rows in time order."""

import math

from ...stats.interval import Interval
from ..metric_curve import MetricCurve

GOAL_FACTORS = (2, 4, 10)
OLDER_DATA_HELPS = "Older data helps"


def figure(value: float, digits: int = 3) -> str:
    if 1e-7 <= abs(value) < 1e-3:  # where "g" would turn to an exponent
        return f"{value:.{digits - 1 - math.floor(math.log10(abs(value)))}f}"
    return (
        f"{value:,.0f}"
        if 10 ** (digits - 1) <= abs(value) < 1e15
        else f"{value:#.{digits}g}".rstrip(".")
    )


def ranged(values: Interval, digits: int = 3, unit: str = "") -> str:
    value, low, high = (figure(end, digits) for end in values)
    return f"{value} {unit}".strip() + f" (95% interval {low} to {high})"


def percent(chance: float) -> str:
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"


def at_present(curve: MetricCurve) -> tuple[str, str, Interval]:
    """The words for the size that the advice counts from, the verb for it, and the value there."""
    if curve.pilot and curve.pilot.in_time:
        return f"With the most recent {curve.top:,.0f} rows", "is", curve.measured
    if curve.present > curve.top:
        return f"With your {curve.rows:,.0f} rows", "should be", curve.forecast(curve.rows)
    of_all = f" of your {curve.rows:,.0f}" if curve.rows > curve.top else ""
    return f"With {curve.top:,.0f}{of_all} rows", "is", curve.measured


def standing(curve: MetricCurve, beside: MetricCurve | None = None) -> str:
    """`beside` is a metric that people know, and comes first."""
    first = beside or curve
    rows, verb, value = at_present(first)
    text = f"{rows}, the {first.title} {verb} {ranged(value, 3, first.metric.unit)}"
    if beside:
        text += f", and the {curve.title} {figure(at_present(curve)[2].value)} {curve.metric.unit}"
    return f"{text}."


def expected_move(curve: MetricCurve) -> tuple[str, Interval]:
    """Which way a doubling should move the metric, and how far."""
    (value, low, high), metric = curve.present_gain, curve.metric
    verb = "raise" if (value >= 0) == metric.is_rising else "lower"
    return verb, curve.present_gain if value >= 0 else Interval(-value, -high, -low)


def doubling(curve: MetricCurve, beside: MetricCurve | None = None) -> str:
    n, (verb, move) = 2 * curve.present, expected_move(curve)
    what = "the data" if curve.present == curve.rows else "the rows that train it"
    text = (
        f"Doubling {what} to {n:,.0f} rows should {verb} the {curve.title} by "
        f"{ranged(move, 2, curve.metric.unit)}, to {figure(curve.forecast(n).value)}."
    )
    if beside:
        text += f" The {beside.title} would then be about {figure(beside.forecast(n).value)}."
    return text


def is_trivial(curve: MetricCurve, goal: float) -> bool:
    shortfall = curve.metric.shortfall
    return curve.baseline is not None and bool(shortfall(goal) >= shortfall(curve.baseline))


def rows_for_goal(curve: MetricCurve, goal: float) -> str:
    """The rows that the goal needs. Of sizes beyond the tested ones, it says nothing."""
    needed, aim = curve.rows_for(goal), f"The goal, {curve.metric.title} {goal:g},"
    if curve.baseline is not None and is_trivial(curve, goal):
        return (
            f"{aim} is no better than ignoring the features, which gives "
            f"{figure(curve.baseline)}. If the goal is in another metric, name that metric."
        )
    high = f"{needed.high:,.0f}" if needed.high <= curve.reach else f"over {curve.reach:,}"
    rows = f"about {needed.rows:,.0f} rows (95% range {needed.low:,.0f} to {high})"
    if needed.rows <= (smallest := curve.shortfall.n[0]):
        return f"{aim} is met even with {smallest:,.0f} rows."
    if needed.rows <= curve.top:
        surely = "" if needed.high <= curve.rows else "probably "
        return f"{aim} is {surely}already met: it takes {rows}."
    if needed.rows <= min(curve.rows, curve.reach):
        return f"{aim} should take {rows}, and you have {curve.rows:,.0f}."
    if needed.rows <= curve.reach:
        more = needed.rows - curve.rows
        return f"{aim} should take {rows}, which is {more:,.0f} more than you have."
    return (
        f"{aim} has a chance of {percent(curve.chance(goal, curve.reach))} with {curve.reach:,} "
        "rows, which is as far ahead as the forecast is tested."
    )


def advise_on_goal(curve: MetricCurve, goal: float) -> str:
    """Those rows, and the chance of the goal with a few times the present ones."""
    text = rows_for_goal(curve, goal)
    if is_trivial(curve, goal) or curve.rows_for(goal).high <= curve.top:  # it is surely met
        return text
    factors = [factor for factor in GOAL_FACTORS if factor * curve.present <= curve.reach]
    shown = [percent(curve.chance(goal, factor * curve.present)) for factor in factors]
    return (
        f"{text} With {_listed([*map(str, factors)])} times the {curve.present:,.0f} rows, the "
        f"chance of reaching it is {_listed(shown)}."
    )


def _listed(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}"


def on_older_data(curve: MetricCurve) -> tuple[str, str]:
    """Whether reaching further back helps, and why: each shorter history against the longest."""
    own, metric = curve.shortfall, curve.metric
    n, top = own.n, len(own.n) - 1
    helps = [own.interval(own.weights([index, top], [1, -1])) for index in range(top)]

    def against(index: int, verb: str, change: Interval) -> str:
        return (
            f"training on the most recent {n[top]:,} rows, against the most recent {n[index]:,}, "
            f"{verb} the {metric.title} by {ranged(change, 2, metric.unit)}."
        )

    best = min(range(top), key=lambda index: helps[index].value)
    if helps[best].high < 0:
        loss = Interval(-helps[best].value, -helps[best].high, -helps[best].low)
        return "Older data hurts", f"{against(best, 'worsens', loss)} Train on the recent rows."
    if helps[-1].low > 0:
        further = "A longer history may help further."
        return OLDER_DATA_HELPS, f"{against(top - 1, 'improves', helps[-1])} {further}"
    enough = next(index for index in reversed(range(top)) if index == 0 or helps[index - 1].low > 0)
    return "Older data does not clearly help", against(enough, "improves", helps[enough])
