"""One answer for all of a report's models: which to use, and whether to get more data."""

import math
from collections.abc import Sequence
from contextlib import suppress

from ..errors import InputError
from ..estimate.advice.sentences import doubling, figure
from ..results.comparison import compare
from ..results.result import Result


def verdict(results: Sequence[Result]) -> str:
    metric = results[0].metric().metric
    n = float(min(result.scores["n"].iloc[-1] for result in results))

    def shortfall(result: Result) -> float:
        if result.record.metric == "log_loss" and result.noise_std:  # each has its own σ
            return result.metric("rmse").forecast(n).value
        return float(metric.shortfall(result.metric().forecast(n).value))

    best, *others = sorted(results, key=shortfall)
    own, rivals = best.metric(), {}
    for other in others:
        with suppress(InputError):  # curves that someone else measured may share no size
            rivals[other.name] = compare(best, other, metric=own.name)
    tied = [name for name, comparison in rivals.items() if comparison.is_tie]
    value = f"{figure(own.forecast(n).value)} {metric.unit}".strip()
    if others:
        doubt = f", though not clearly ahead of {' or '.join(tied)}" if tied else ""
        parts = [f"With {n:,.0f} rows, {best.name} is the best{doubt}: its {own.title} is {value}."]
    else:
        parts = [f"With {n:,.0f} rows, the {own.title} of {best.name} is {value}."]
    if best.decision.is_about_older_data:
        return f"{parts[0]} {best.decision.headline} {best.on_goal}".strip()
    whose = ""
    for other in others:  # curves that someone else measured may end at different sizes
        size, reached = other.metric().curve[["n", "value"]].iloc[-1]
        if size > n and metric.shortfall(reached) < own.shortfall.energy[-1]:
            parts.append(f"With {size:,.0f} rows, {other.name} does better: {figure(reached)}.")
            whose = f"For {best.name}: "
    parts.append(f"{whose}{best.decision.headline}")
    if best.decision.finding == "more data pays":
        parts.append(doubling(own))
    parts += [comparison.outlook for comparison in rivals.values() if not comparison.is_tie]
    if (goal := best.goal) is not None:
        soonest = min([best, *others], key=lambda result: result.metric().rows_for(goal).rows)
        if others and math.isfinite(soonest.metric().rows_for(goal).rows):
            parts.append(f"{soonest.name} needs the fewest rows for the goal.")
        parts.append(soonest.on_goal)
    return " ".join(filter(None, parts))
