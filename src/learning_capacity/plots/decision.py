"""The plots that go with a decision: the chosen model's forecast, and the chance of the goal.

A curve's `top` is its largest measured size, `present` the size that the advice counts from, and
`reach` the largest that it forecasts. `next_rows` is the number of rows after the next purchase.
"""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..estimate.metric_curve import AHEAD, MetricCurve
from ..wording import money
from .curves import log_x
from .results import Plotted, axes_for, draw_curve, draw_legend, forecast_table, scale_to_metric
from .style import house_style, look_at, plain

_FAINT: dict[str, Any] = {"alpha": 0.35, "linewidth": 1.2, "zorder": 1}
# Smaller sizes are left out, as their poor values would flatten the part that matters.
_SMALLEST_SHARE_OF_TOP = 1 / 20
_MOST_NAMED = 6


def plot_plan(
    curve: MetricCurve, goal: float, steps: pd.DataFrame, next_rows: int, ax: Any = None
) -> Figure:
    """Draw the metric, and beside it the chance of the goal with what each step costs.

    `steps` has a row for each possible purchase, with its `rows` in all, `cost` and `chance`.
    """
    with house_style():
        axes = axes_for(ax, panels_wanted=2)
        draw_decision(axes[0], Plotted("measured", curve, goal), next_rows)
        if len(axes) > 1:
            _draw_chances(axes[1], curve, steps, next_rows)
    return axes[0].figure


def draw_decision(
    axes: Axes, chosen: Plotted, next_rows: int, others: Mapping[str, MetricCurve] | None = None
) -> None:
    """Draw one model with its forecast, the rows in hand, the next purchase and the goal.

    The `others` are drawn faintly, for comparison.
    """
    curve = chosen.metric
    last_size = AHEAD * curve.present if chosen.goal is None else curve.reach
    measured_sizes = curve.shortfall.n
    first_size = measured_sizes[measured_sizes >= _SMALLEST_SHARE_OF_TOP * curve.top][0]
    sizes = [*measured_sizes, *forecast_table(curve, last_size)["n"]]
    drawn = draw_curve(axes, chosen, last_size)
    # What the y axis must reach.
    values = [value for n, value in zip(sizes, drawn, strict=True) if n >= first_size]
    axes.plot([], [], "--", color=look_at(0)["color"], label="its forecast")

    for position, (name, other) in enumerate((others or {}).items(), start=1):
        faint: dict[str, Any] = _FAINT | {"color": look_at(position)["color"]}
        label = plain(name) if position < _MOST_NAMED else None
        ahead = forecast_table(other, last_size)
        axes.plot(other.curve["n"], other.curve["value"], label=label, **faint)
        axes.plot(ahead["n"], ahead["value"], "--", **faint)
        values.append(other.measured.value)
    if chosen.goal is not None:
        axes.axhline(chosen.goal, color="0.1", linewidth=1, label="goal")
        values.append(chosen.goal)

    _mark_rows(axes, curve, next_rows)
    axes.set_xscale("log")
    axes.set_xlim(first_size / 1.15, max(last_size, curve.rows, next_rows) * 1.15)
    _fit_y_axis(axes, curve, [*values, *curve.forecast(last_size)])
    log_x(axes, "rows")
    direction = "higher" if curve.metric.is_rising else "lower"
    axes.set_ylabel(plain(f"{curve.title} ({direction} is better)"))
    if others:  # it would hide the goal or a curve
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    else:
        draw_legend(axes)


def _fit_y_axis(axes: Axes, curve: MetricCurve, values: list[float]) -> None:
    """Fit the y axis to these values, with a margin even if they are all equal."""
    margin = 0.08 * (max(values) - min(values)) or 0.01
    axes.set_ylim(min(values) - margin, max(values) + margin)
    if min(values) > 0:
        scale_to_metric(axes, curve, values)


def _draw_chances(axes: Axes, curve: MetricCurve, steps: pd.DataFrame, next_rows: int) -> None:
    """Draw the chance of the goal after each purchase, with its cost above it."""
    axes.plot(steps["rows"], 100 * steps["chance"], **look_at(0))
    priced = steps.dropna(subset="cost").iloc[1:]  # the first step buys nothing
    for step in priced.itertuples():
        point = (step.rows, 100 * step.chance)
        axes.annotate(
            money(step.cost), point, (0, 6), textcoords="offset points", ha="center", size=7
        )
    _mark_rows(axes, curve, next_rows)
    axes.margins(x=0.08)
    log_x(axes, "rows" if priced.empty else "rows; above each point, its cost")
    axes.set(ylabel="chance of the goal (%)", ylim=(-3, 108))


def _mark_rows(axes: Axes, curve: MetricCurve, next_rows: int) -> None:
    """Draw a line at the rows in hand, and one at those after the next purchase."""

    def mark(rows: float, label: str, alignment: str) -> None:
        axes.axvline(rows, color="0.55", linewidth=0.8)
        text = f"{label}: {rows:,.0f}"
        axes.text(rows, 1.01, text, transform=axes.get_xaxis_transform(), ha=alignment, size=8.5)

    mark(curve.rows, "now", "right")
    if next_rows > curve.rows:
        mark(next_rows, "next", "left")
