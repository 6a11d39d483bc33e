"""Sentences in the user's own metric: where it stands, a goal, and rows in time order."""

import math

from ..interval import Interval
from ..metric_curve import MetricCurve

GOAL_FACTORS = (2, 4, 10)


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


def standing(curve: MetricCurve) -> str:
    n, *top = curve.curve.iloc[-1]
    return (
        f"With {n:,.0f} rows, the {curve.title} is {ranged(Interval(*top), 3, curve.metric.unit)}."
    )


def expected_move(curve: MetricCurve) -> tuple[str, Interval]:
    """Which way a doubling should move the metric, and how far."""
    (value, low, high), metric = curve.gain, curve.metric
    verb = "raise" if (value >= 0) == metric.is_rising else "lower"
    return verb, curve.gain if value >= 0 else Interval(-value, -high, -low)


def doubling(curve: MetricCurve) -> str:
    n, (verb, move) = curve.curve["n"].iloc[-1], expected_move(curve)
    return (
        f"Doubling the data to {2 * n:,.0f} rows should {verb} it by "
        f"{ranged(move, 2, curve.metric.unit)}, to {figure(curve.forecast(2 * n).value)}."
    )


def advise_on_goal(curve: MetricCurve, goal: float, rows_at_hand: float) -> str:
    """The rows that the goal needs, and the chance of it with so many times the rows at hand."""
    needed, aim = curve.rows_for(goal), f"The goal, {curve.metric.title} {goal:g},"
    shortfall = curve.metric.shortfall
    if curve.baseline is not None and shortfall(goal) >= shortfall(curve.baseline):
        return (
            f"{aim} is no better than ignoring the features, which gives "
            f"{figure(curve.baseline)}. If the goal is in another metric, name that metric."
        )
    smallest, top = curve.curve["n"].iloc[[0, -1]]
    low, high = (f"{end:,.0f}" if math.isfinite(end) else "never" for end in needed[1:])
    rows = f"about {needed.rows:,.0f} training rows (95% range {low} to {high})"
    if needed.rows <= smallest:
        text = f"{aim} is met even with {smallest:,.0f} rows."
    elif needed.rows <= top:
        text = f"{aim} is already met: it takes {rows}."
    elif needed.rows <= rows_at_hand:
        text = f"{aim} should take {rows}, and you have {rows_at_hand:,.0f}."
    elif math.isfinite(needed.rows):
        text = (
            f"{aim} should take {rows}, which is {needed.rows - rows_at_hand:,.0f} more "
            "than you have."
        )
    else:
        text = f"{aim} lies beyond this model's forecast, however much data is added."
        if needed.low <= top:
            text += " The measurement is too rough to rule it out."
        elif math.isfinite(needed.low):
            text += f" At the very best it would take {low} rows."
    if needed.high <= top:  # it is surely met, and more data has nothing to add
        return text
    chances = [curve.chance(goal, factor * rows_at_hand) for factor in GOAL_FACTORS]
    shown = ["under 1%" if p < 0.01 else "over 99%" if p > 0.99 else f"{p:.0%}" for p in chances]
    return (
        f"{text} With 2, 4 and 10 times the {rows_at_hand:,.0f} rows, the chance of reaching it is "
        f"{shown[0]}, {shown[1]} and {shown[2]}."
    )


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
        return "Older data helps", f"{against(top - 1, 'improves', helps[-1])} {further}"
    enough = next(index for index in reversed(range(top)) if index == 0 or helps[index - 1].low > 0)
    return "Older data does not clearly help", against(enough, "improves", helps[enough])
