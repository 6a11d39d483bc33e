"""The plots of a user's results: a metric with its forecast, the capacity, and a comparison.

U is the held-out log-loss at N training rows, and C = -N² dU/dN the learning capacity. A chord is C
between two neighbouring sizes. A baseline is the score of a model that ignores the features.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..errors import InputError
from ..estimate.metric_curve import AHEAD, MetricCurve
from .curves import CAPACITY_LABEL, ENERGY_LABEL, draw_band, draw_points, fit_scale, log_x
from .style import house_style, look_at, panels, plain

_FORECAST_POINTS = 12
_MOST_MARKERS = 30
# `draw_band` finds an interval under these names.
_BAND_COLUMNS = {"low": "value_low", "high": "value_high"}


class Plotted(NamedTuple):
    """One model in one metric."""

    name: str
    metric: MetricCurve
    goal: float | None = None
    # The trend of the capacity, and the tables of the capacity and of its chords.
    regime: str = ""
    capacity: tuple[pd.DataFrame, pd.DataFrame] | None = None
    # The metric's `value` on the training rows, by `n`.
    training: pd.DataFrame | None = None


class Difference(NamedTuple):
    """The first model's metric minus the second's, as `measured` and as forecast `ahead`."""

    names: tuple[str, str]
    first: MetricCurve
    measured: pd.DataFrame
    ahead: pd.DataFrame


def plot_results(models: Sequence[Plotted], ax: Any = None) -> Figure:
    """Draw a metric, and beside it the capacity where there is one."""
    with house_style():
        axes = axes_for(ax, panels_wanted=2 if models[0].capacity else 1)
        draw_metric(axes[0], models)
        if len(axes) > 1:
            _draw_capacity(axes[1], models)
    return axes[0].figure


def plot_difference(difference: Difference, ax: Any = None) -> Figure:
    with house_style():
        (axes,) = axes_for(ax, panels_wanted=1)
        draw_differences(axes, [difference])
    return axes.figure


def axes_for(ax: Any, panels_wanted: int) -> list[Any]:
    """Return the user's Axes, which may be fewer than wanted. If `ax` is None, make a figure."""
    if ax is None:
        _, grid = panels(1, panels_wanted)
        return list(grid[0])
    given = list(np.ravel(ax))
    if 0 < len(given) <= panels_wanted and all(isinstance(axes, Axes) for axes in given):
        return given
    if panels_wanted > 1:
        raise InputError("ax must be a matplotlib Axes, or a pair of them.")
    raise InputError("ax must be a matplotlib Axes.")


def forecast_table(curve: MetricCurve, last_size: float) -> pd.DataFrame:
    """Forecast from the largest measured size to this one, in the form that `draw_band` takes."""
    sizes = np.geomspace(curve.top, max(last_size, curve.top), _FORECAST_POINTS)
    table = pd.DataFrame(curve.forecasts(sizes)).assign(n=sizes)
    return table.rename(columns=_BAND_COLUMNS)


def draw_curve(axes: Axes, model: Plotted, last_size: float, position: int = 0) -> list[float]:
    """Draw the measured curve and its forecast with their bands. Return the values drawn.

    The forecast ends at `last_size`. `position` is the model's number in the figure, which sets its
    colour and marker.
    """
    look = look_at(position)
    measured = model.metric.curve.rename(columns=_BAND_COLUMNS)
    ahead = forecast_table(model.metric, last_size)
    look["markevery"] = math.ceil(len(measured) / _MOST_MARKERS)
    draw_band(axes, measured, "value", label=plain(model.name), **look)
    draw_band(axes, ahead, "value", color=look["color"], linestyle="--")
    return [*measured["value"], *ahead["value"]]


def draw_metric(axes: Axes, models: Sequence[Plotted]) -> None:
    """Draw each model's metric with its forecast, the baseline and the goal."""
    goal = models[0].goal
    values = []
    has_training_scores = False
    for position, model in enumerate(models):
        # A goal may lie far off, so with one the forecast goes as far as the advice does.
        last_size = AHEAD * model.metric.present if goal is None else model.metric.reach
        values += draw_curve(axes, model, last_size, position)
        if model.training is not None and model.training["value"].notna().any():
            scores = model.training.dropna()
            axes.plot(scores["n"], scores["value"], ":", color=look_at(position)["color"], lw=1.2)
            values += list(scores["value"])
            has_training_scores = True
    if has_training_scores:
        axes.plot([], [], ":", color="0.4", label="on training rows")
    axes.plot([], [], "--", color="0.4", label="forecast")

    baseline = _shared_baseline(models, values)
    if baseline is not None:
        axes.axhline(baseline, color="0.6", linestyle="-.", linewidth=1, label="baseline")
        values.append(baseline)
    if goal is not None:
        axes.axhline(goal, color="0.1", linewidth=1, label="goal")
        values.append(goal)
    curve = models[0].metric
    scale_to_metric(axes, curve, values)
    _finish(axes, ENERGY_LABEL if curve.name == "log_loss" else plain(f"held-out {curve.title}"))


def scale_to_metric(axes: Axes, curve: MetricCurve, values: Sequence[float]) -> None:
    """Fit the y axis to these values. Only a metric whose best value is 0 may get a log scale."""
    fit_scale(axes, values, log_from=8.0 if curve.metric.best == 0 else np.inf)


def draw_differences(axes: Axes, differences: Sequence[Difference]) -> None:
    """Draw each in the colour that its second model has in the other panels."""
    for position, difference in enumerate(differences, start=1):
        colour = look_at(position)["color"]
        label = plain(" − ".join(difference.names))
        draw_band(axes, difference.measured, "difference", color=colour, label=label)
        draw_band(axes, difference.ahead, "difference", color=colour, linestyle="--")
    axes.axhline(0, color="0.4", linewidth=0.8)
    curve = differences[0].first
    title = "U (nats)" if curve.name == "log_loss" else plain(curve.title)
    _finish(axes, f"difference in {title}")


def draw_legend(axes: Axes) -> None:
    """Add a legend that stays readable where a line passes behind it."""
    axes.legend(frameon=True, edgecolor="none", framealpha=0.9)


def _shared_baseline(models: Sequence[Plotted], values: list[float]) -> float | None:
    """Return the baseline, unless the models differ in it or it would squeeze their curves."""
    baselines = [model.metric.baseline for model in models if model.metric.baseline is not None]
    if not baselines:
        return None
    models_differ = np.ptp(baselines) > 0.02 * abs(min(baselines))
    if models_differ:
        return None
    # It may at most double the range of the axis. The log-loss always shows it.
    is_near = np.ptp([*values, *baselines]) < 2 * np.ptp(values)
    return min(baselines) if is_near or models[0].metric.name == "log_loss" else None


def _draw_capacity(axes: Axes, models: Sequence[Plotted]) -> None:
    """Draw each model's C as a line with its band, and its chords as open marks."""
    values = []
    for position, model in enumerate(models):
        assert model.capacity
        curve, chords = model.capacity
        look = look_at(position)
        label = plain(f"{model.name}: {model.regime}")
        draw_band(axes, curve, "capacity", color=look["color"], label=label)
        draw_points(axes, chords, "capacity", markerfacecolor="white", **look)
        values += list(curve["capacity"])
    axes.plot([], [], "o", color="0.4", markerfacecolor="white", label="chords")
    fit_scale(axes, values)
    _finish(axes, CAPACITY_LABEL)


def _finish(axes: Axes, y_label: str) -> None:
    log_x(axes, "training rows N")
    axes.set_ylabel(y_label)
    draw_legend(axes)
