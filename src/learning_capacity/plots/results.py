"""The pictures of a user's results: a metric with its forecast, C, and a comparison."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..errors import InputError
from ..estimate.metrics import METRICS
from .curves import CAPACITY_LABEL, ENERGY_LABEL, draw_band, draw_points, fit_scale, log_x
from .style import COLOURS, MARKERS, house_style, panels, plain

FORECAST_REACH = 4
_ENDS = {"low": "value_low", "high": "value_high"}


def plot_results(results: Sequence[Any], ax: Any = None, metric: str | None = None) -> Figure:
    """A metric, by default the leading one, and beside it C where there is one."""
    with house_style():
        places = _places(ax, 2 if results[0]._has_loss else 1)
        draw_metric(places[0], results, metric or results[0]._lead)
        if len(places) > 1:
            _draw_capacity(places[1], results)
    return places[0].figure


def plot_comparison(comparison: Any, ax: Any = None) -> Figure:
    with house_style():
        draw_differences(axes := _places(ax, 1)[0], [comparison])
    return axes.figure


def draw_metric(axes: Axes, results: Sequence[Any], name: str) -> None:
    shown, goal = [], results[0]._goal if name == results[0]._lead else None
    for index, result in enumerate(results):
        own, look = result.metric(name), _look(index)
        sizes = own.curve["n"].iloc[-1] * np.geomspace(
            1, FORECAST_REACH if goal is None else 12.5, 12
        )
        ahead = pd.DataFrame([own.forecast(n) for n in sizes]).assign(n=sizes)
        look["markevery"] = -(-len(own.curve) // 30)
        draw_band(axes, own.curve.rename(columns=_ENDS), "value", label=plain(result.name), **look)
        draw_band(axes, ahead.rename(columns=_ENDS), "value", color=look["color"], linestyle="--")
        shown += [*own.curve["value"], *ahead["value"]]
    axes.plot([], [], "--", color="0.4", label="forecast")
    baselines = {result.metric(name).baseline for result in results} - {None}
    # A baseline far from the curves would squeeze them. Regressions each have their own σ.
    is_near = name == "log_loss" or np.ptp([*shown, *baselines]) < 2 * np.ptp(shown)
    if baselines and is_near and np.ptp(list(baselines)) <= 0.02 * abs(base := min(baselines)):
        axes.axhline(base, color="0.4", linestyle=":", label="baseline")
        shown.append(base)
    if goal is not None:
        axes.axhline(goal, color="0.1", linewidth=1, label="goal")
        shown.append(goal)
    fit_scale(axes, shown, log_from=8.0 if METRICS[name].best == 0 else np.inf)
    _finish(axes, ENERGY_LABEL if name == "log_loss" else plain(f"held-out {own.title}"))


def draw_differences(axes: Axes, comparisons: Sequence[Any]) -> None:
    """In the colour that the second model of each has in the other panels."""
    for index, comparison in enumerate(comparisons, start=1):
        label, colour = plain(" − ".join(comparison.names)), _look(index)["color"]
        draw_band(axes, comparison.curve, "difference", color=colour, label=label)
        ahead = comparison._ahead(FORECAST_REACH)
        draw_band(axes, ahead, "difference", color=colour, linestyle="--")
    axes.axhline(0, color="0.4", linewidth=0.8)
    own = comparisons[0]._curves[0]
    _finish(axes, f"difference in {'U (nats)' if own.name == 'log_loss' else plain(own.title)}")


def _draw_capacity(axes: Axes, results: Sequence[Any]) -> None:
    for index, result in enumerate(results):
        label, look = plain(f"{result.name}: {result.regime}"), _look(index)
        draw_band(axes, result.curve, "capacity", color=look["color"], label=label)
        draw_points(axes, result.chords, "capacity", markerfacecolor="white", **look)
    axes.plot([], [], "o", color="0.4", markerfacecolor="white", label="chords")
    fit_scale(axes, pd.concat([result.curve["capacity"] for result in results]))
    _finish(axes, CAPACITY_LABEL)


def _places(ax: Any, most: int) -> list[Any]:
    places = list(panels(1, most)[1][0] if ax is None else np.ravel(ax))
    if not 0 < len(places) <= most or not all(isinstance(axes, Axes) for axes in places):
        raise InputError(f"ax must be a matplotlib Axes{', or a pair of them' * (most > 1)}.")
    return places


def _look(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def _finish(axes: Axes, label: str) -> None:
    log_x(axes, "training rows N")
    axes.set_ylabel(label)
    axes.legend()
