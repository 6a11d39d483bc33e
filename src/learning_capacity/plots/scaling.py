"""The plots of a scaling law: its fit to the runs, and a plan in the plane of size and data.

The law gives the loss from a model's `size` and its training rows `n`. A `Choice` is the plan: the
pair to train next, with its costs. Its size is NaN where there is no plan.
"""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..scaling.plan import Choice
from ..scaling.surface import Surface
from ..wording import figure, large_number, money
from .results import axes_for
from .style import house_style, look_at, plain

_MOST_CURVES = 12
_POINTS = 80
# The plots reach so many times beyond the runs and the plan.
_MARGIN = 2.5
_CONTOURS = 8


def plot_law(law: Surface, ax: Any = None) -> Figure:
    """Draw the runs and the law for some sizes, and beside them the capacity of those sizes."""
    runs = law.runs
    norm = mpl.colors.LogNorm(runs.size.min(), runs.size.max())
    colours = mpl.cm.ScalarMappable(norm, "viridis")
    sizes = np.unique(runs.size)
    if len(sizes) > _MOST_CURVES:
        sizes = np.geomspace(sizes[0], sizes[-1], _MOST_CURVES // 2)
    n = np.geomspace(runs.n.min(), _MARGIN * runs.n.max(), _POINTS)

    with house_style():
        axes = axes_for(ax, panels_wanted=2)
        metric_axes = axes[0]
        capacity_panels = axes[1:]  # none if the user gave a single Axes
        metric_axes.scatter(runs.n, law.metric.value(runs.loss), s=9, c=colours.to_rgba(runs.size))
        for size in sizes:
            style: dict[str, Any] = {"color": colours.to_rgba(size), "linewidth": 1}
            metric_axes.plot(n, law.forecast(size, n).value, **style)
            for panel in capacity_panels:
                panel.plot(n, law.capacity(size, n).value, **style)
        metric_axes.set_ylabel(plain(f"{law.metric.title} (dots: the runs)"))
        for panel in capacity_panels:
            panel.set(yscale="log", ylabel="learning capacity C")
        for panel in axes:
            panel.set(xscale="log", xlabel="data n")
        metric_axes.figure.colorbar(colours, ax=axes, label="model size")
    return metric_axes.figure


def plot_choice(choice: Choice, ax: Any = None) -> Figure:
    """Draw the law's contours, the runs, the best way to spend, and the plan on it."""
    runs = choice.law.runs
    sizes = _range_of([*runs.size, choice.size])
    rows = _range_of([*runs.n, choice.n])
    with house_style():
        (axes,) = axes_for(ax, panels_wanted=1)
        axes.set(xscale="log", yscale="log", xlim=rows[[0, -1]], ylim=sizes[[0, -1]])
        _draw_contours(axes, choice, sizes, rows)
        axes.scatter(runs.n, runs.size, s=8, color="0.35", label="runs")
        _draw_spending(axes, choice, sizes, rows)
        if choice.costs.max_rows < rows[-1]:
            axes.axvspan(choice.costs.max_rows, rows[-1], color="0.9", label="no such data")
        axes.set(xlabel="data n", ylabel="model size")
        axes.grid(False)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))  # inside, it would hide runs
    return axes.figure


def _range_of(values: list[float]) -> np.ndarray:
    """Return a grid, even on a log axis, that reaches somewhat beyond these values."""
    return np.geomspace(np.nanmin(values) / _MARGIN, np.nanmax(values) * _MARGIN, _POINTS)


def _draw_contours(axes: Axes, choice: Choice, sizes: np.ndarray, rows: np.ndarray) -> None:
    """Draw lines of equal metric over the grid of `sizes` and `rows`, and that of the goal."""
    law = choice.law
    log_sizes, log_rows = law.runs.centred(sizes[:, None], rows)
    values = law.metric.value(law.terms.loss(log_sizes, log_rows))  # of shape (sizes, rows)
    # Levels from the diagonal spread evenly over the panel. Three digits make short labels.
    along_diagonal = np.diag(values)[:: _POINTS // _CONTOURS][1:]
    levels = sorted({float(f"{value:.3g}") for value in along_diagonal})
    lines = axes.contour(rows, sizes, values, levels, colors="0.65", linewidths=0.7)
    axes.clabel(lines, fmt=figure, fontsize=7, colors="0.4")
    axes.plot([], [], color="0.65", linewidth=0.7, label=plain(law.metric.title))
    if choice.goal is not None and values.min() < choice.goal < values.max():
        axes.contour(rows, sizes, values, [choice.goal], colors="0.1", linewidths=1.3)
        axes.plot([], [], color="0.1", linewidth=1.3, label=f"the goal, {choice.goal:g}")


def _draw_spending(axes: Axes, choice: Choice, sizes: np.ndarray, rows: np.ndarray) -> None:
    """Draw the best size and data for each sum, the plan, and all else that costs as much."""
    costs = choice.costs
    diagonal_costs = costs.of_data(rows) + costs.of_compute(sizes, rows)
    amounts = np.geomspace(diagonal_costs[0], diagonal_costs[-1], _POINTS)
    best_sizes, best_rows = np.transpose([choice.best_for(amount) for amount in amounts])
    axes.plot(best_rows, best_sizes, color=look_at(0)["color"], label="best for each sum")
    if np.isnan(choice.size):
        return
    colour = look_at(1)["color"]
    same_cost = costs.rows_for(sizes, choice.cost)
    axes.plot(same_cost, sizes, "--", color=colour, label=f"all that costs {money(choice.cost)}")
    label = f"the plan: size {large_number(choice.size)}, n = {large_number(choice.n)}"
    axes.plot(choice.n, choice.size, "*", color=colour, markersize=14, label=label)
