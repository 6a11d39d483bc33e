"""One answer for all of a report's models: which to use, and whether to get more data."""

import math
from collections.abc import Sequence
from contextlib import suppress

from ..api import compare
from ..errors import InputError
from ..estimate.metric_advice import doubling, figure
from ..estimate.metrics import METRICS
from ..result import CapacityResult


def verdict(results: Sequence[CapacityResult]) -> str:
    metric, n = METRICS[results[0]._lead], min(result._measured.n[-1] for result in results)

    def shortfall(result: CapacityResult) -> float:
        if result._lead == "log_loss" and result.noise_std:  # each has its own σ
            return result.metric("rmse").forecast(float(n)).value
        return float(metric.shortfall(result.metric().forecast(float(n)).value))

    best, *others = sorted(results, key=shortfall)
    value = f"{figure(best.metric().forecast(float(n)).value)} {metric.unit}".strip()
    rivals = []
    for other in others:
        with suppress(InputError):  # curves that someone else measured may share no size
            rivals.append((other, compare(best, other, metric=best._lead)))
    tied = [r.name for r, c in rivals if c.curve.iloc[-1, 2] <= 0 <= c.curve.iloc[-1, 3]]
    if others:
        doubt = f", though not clearly ahead of {' or '.join(tied)}" * bool(tied)
        title = best.metric().title
        parts = [f"With {n:,.0f} rows, {best.name} is the best{doubt}: its {title} is {value}."]
    else:
        parts = [f"With {n:,.0f} rows, the {best.metric().title} of {best.name} is {value}."]
    if best._in_time and best._advice.finding != "did not train":
        return f"{parts[0]} {best.advice.partition(':')[0]}. {best._on_goal}".strip()
    whose = ""
    for other in others:  # curves that someone else measured may end at different sizes
        size, reached = other.metric().curve[["n", "value"]].iloc[-1]
        if size > n and metric.shortfall(reached) < best.metric()._shortfall.energy[-1]:
            parts[0] += f" With {size:,.0f} rows, {other.name} does better: {figure(reached)}."
            whose = f"For {best.name}: "
    parts.append(f"{whose}{best._advice.headline}")
    if best._advice.finding == "more data pays":
        parts.append(doubling(best.metric()))
    parts += [comparison._outlook for other, comparison in rivals if other.name not in tied]
    if (goal := best._goal) is not None:
        soonest = min([best, *others], key=lambda result: result.metric().rows_for(goal).rows)
        named = others and math.isfinite(soonest.metric().rows_for(goal).rows)
        parts += [f"{soonest.name} needs the fewest rows for the goal."] * bool(named) + [
            soonest._on_goal
        ]
    return " ".join(filter(None, parts))
