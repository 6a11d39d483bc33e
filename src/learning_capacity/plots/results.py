"""The pictures of a user's results: a metric with its forecast, C, a comparison and a plan."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..errors import InputError
from ..estimate.metric_curve import MetricCurve
from .curves import CAPACITY_LABEL, ENERGY_LABEL, draw_band, draw_points, fit_scale, log_x
from .style import COLOURS, house_style, look_at, panels, plain

FORECAST_REACH = 4
_MOST_CURVES = 6
_ENDS = {"low": "value_low", "high": "value_high"}


class Shown(NamedTuple):
    """One model in one metric. `capacity` holds the tables of C and of its chords."""

    name: str
    metric: MetricCurve
    goal: float | None
    regime: str
    capacity: tuple[pd.DataFrame, pd.DataFrame] | None
    training: pd.DataFrame | None = None


class Difference(NamedTuple):
    names: tuple[str, str]
    first: MetricCurve
    measured: pd.DataFrame
    ahead: pd.DataFrame


def plot_results(results: Sequence[Shown], ax: Any = None) -> Figure:
    """A metric, and beside it C where there is one."""
    with house_style():
        places = _places(ax, 2 if results[0].capacity else 1)
        draw_metric(places[0], results)
        if len(places) > 1:
            _draw_capacity(places[1], results)
    return places[0].figure


def plot_difference(difference: Difference, ax: Any = None) -> Figure:
    with house_style():
        draw_differences(axes := _places(ax, 1)[0], [difference])
    return axes.figure


def plot_plan(
    curve: MetricCurve, goal: float, steps: pd.DataFrame, next_rows: int, ax: Any = None
) -> Figure:
    """The metric, and beside it the chance of the goal with what it costs."""
    with house_style():
        places = _places(ax, 2)
        draw_decision(places[0], [Shown("measured", curve, goal, "", None)], next_rows)
        for axes in places[1:]:
            axes.plot(steps["rows"], 100 * steps["chance"], **look_at(0))
            for step in steps.dropna(subset="cost").iloc[1:].itertuples():
                place = step.rows, 100 * step.chance
                label = f"{step.cost:,.0f}" if step.cost >= 10 else f"{step.cost:.2g}"
                axes.annotate(label, place, (0, 6), textcoords="offset points", ha="center", size=7)
            _mark_rows(axes, curve, next_rows)
            axes.margins(x=0.08)
            log_x(
                axes, "rows" if steps["cost"].isna().all() else "rows; above each point, its cost"
            )
            axes.set(ylabel="chance of the goal (%)", ylim=(-3, 108))
    return places[0].figure


def plot_segments(curves: Mapping[Any, MetricCurve], table: pd.DataFrame, ax: Any = None) -> Figure:
    """A few as curves. Of many, the value now and ahead, with the worst at the top."""
    with house_style():
        (axes,), own = _places(ax, 1), next(iter(curves.values()))
        if len(curves) <= _MOST_CURVES:
            draw_decision(axes, [Shown(str(s), c, None, "", None) for s, c in curves.items()], None)
            axes.set_xlabel("rows of all segments")
            return axes.figure
        table = table.sort_values("value", ascending=not own.metric.is_rising)
        places = np.arange(len(table))
        axes.hlines(
            places, table["ahead_low"], table["ahead_high"], color=COLOURS[0], alpha=0.3, lw=3
        )
        axes.plot(
            table["value"], places, "o", color="0.25", label=f"with {own.present:,.0f} rows in all"
        )
        axes.plot(
            table["ahead"],
            places,
            "o",
            mfc="white",
            color=COLOURS[0],
            label="forecast for 4 times as many",
        )
        axes.set_yticks(places, [plain(str(name)[:45]) for name in table["segment"]], size=7)
        axes.set(xlabel=plain(own.title), ylim=(-1, len(table)))
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
        if ax is None:
            axes.figure.set_size_inches(7.5, 1.5 + 0.13 * len(table))
    return axes.figure


def draw_decision(axes: Axes, results: Sequence[Shown], next_rows: int | None) -> None:
    """One metric, with the rows in hand and the next purchase."""
    own = results[0].metric
    _mark_rows(axes, own, next_rows)
    draw_metric(axes, results)
    better = "higher" if own.metric.is_rising else "lower"
    unit = f", in {own.metric.unit}" if own.metric.unit else ""
    axes.set(xlabel="rows", ylabel=plain(f"{own.title}{unit} ({better} is better)"))


def _mark_rows(axes: Axes, curve: MetricCurve, next_rows: int | None) -> None:
    marks = {f"now: {curve.rows:,.0f}": curve.rows}
    if next_rows and next_rows > curve.rows:
        marks[f"next: {next_rows:,}"] = next_rows
    for (label, rows), side in zip(marks.items(), ("right", "left"), strict=False):
        axes.axvline(rows, color="0.55", linewidth=0.8)
        axes.text(rows, 1.01, label, transform=axes.get_xaxis_transform(), ha=side, size=8.5)


def draw_metric(axes: Axes, results: Sequence[Shown]) -> None:
    shown, goal, name = [], results[0].goal, results[0].metric.name
    for index, result in enumerate(results):
        own, look = result.metric, look_at(index)
        end = FORECAST_REACH * own.present if goal is None else own.reach
        sizes = np.geomspace(own.top, end, 12)
        ahead = pd.DataFrame([own.forecast(n) for n in sizes]).assign(n=sizes)
        look["markevery"] = -(-len(own.curve) // 30)
        draw_band(axes, own.curve.rename(columns=_ENDS), "value", label=plain(result.name), **look)
        draw_band(axes, ahead.rename(columns=_ENDS), "value", color=look["color"], linestyle="--")
        shown += [*own.curve["value"], *ahead["value"]]
        if result.training is not None and len(known := result.training.dropna()):
            axes.plot(known["n"], known["value"], ":", color=look["color"], linewidth=1.2)
            shown += [*known["value"]]
    if any(line.get_linestyle() == ":" for line in axes.lines):
        axes.plot([], [], ":", color="0.4", label="on training rows")
    axes.plot([], [], "--", color="0.4", label="forecast")
    baselines = {value for result in results if (value := result.metric.baseline) is not None}
    # A baseline far from the curves would squeeze them. Regressions each have their own σ.
    is_near = name == "log_loss" or np.ptp([*shown, *baselines]) < 2 * np.ptp(shown)
    if baselines and is_near and np.ptp(list(baselines)) <= 0.02 * abs(base := min(baselines)):
        axes.axhline(base, color="0.6", linestyle="-.", linewidth=1, label="baseline")
        shown.append(base)
    if goal is not None:
        axes.axhline(goal, color="0.1", linewidth=1, label="goal")
        shown.append(goal)
    fit_scale(axes, shown, log_from=8.0 if own.metric.best == 0 else np.inf)
    _finish(axes, ENERGY_LABEL if name == "log_loss" else plain(f"held-out {own.title}"))


def draw_differences(axes: Axes, differences: Sequence[Difference]) -> None:
    """In the colour that the second model of each has in the other panels."""
    for index, (names, _, measured, ahead) in enumerate(differences, start=1):
        colour = look_at(index)["color"]
        draw_band(axes, measured, "difference", color=colour, label=plain(" − ".join(names)))
        draw_band(axes, ahead, "difference", color=colour, linestyle="--")
    axes.axhline(0, color="0.4", linewidth=0.8)
    own = differences[0].first
    _finish(axes, f"difference in {'U (nats)' if own.name == 'log_loss' else plain(own.title)}")


def _draw_capacity(axes: Axes, results: Sequence[Shown]) -> None:
    values = []
    for index, result in enumerate(results):
        assert result.capacity
        (curve, chords), look = result.capacity, look_at(index)
        label = plain(f"{result.name}: {result.regime}")
        draw_band(axes, curve, "capacity", color=look["color"], label=label)
        draw_points(axes, chords, "capacity", markerfacecolor="white", **look)
        values += list(curve["capacity"])
    axes.plot([], [], "o", color="0.4", markerfacecolor="white", label="chords")
    fit_scale(axes, values)
    _finish(axes, CAPACITY_LABEL)


def _places(ax: Any, most: int) -> list[Any]:
    places = list(panels(1, most)[1][0] if ax is None else np.ravel(ax))
    if not 0 < len(places) <= most or not all(isinstance(axes, Axes) for axes in places):
        pair = ", or a pair of them" if most > 1 else ""
        raise InputError(f"ax must be a matplotlib Axes{pair}.")
    return places


def _finish(axes: Axes, label: str) -> None:
    log_x(axes, "training rows N")
    axes.set_ylabel(label)
    axes.legend()
