"""Figures of generalisation on images.

U is the held-out loss, the column `energy`, and C the learning capacity. A network is normalised by
dividing it by ρ, the product of its layers' norms. It separates its rows if it gets them all right.
"""

from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...plots.curves import draw_band
from ...plots.style import look_at, panels
from ..comparisons import regress
from ..drawing import Drawn
from ..numbers import AnalysisResult
from .descriptions import figure_of

# By its title, the columns on each panel's x and y axis.
_LOSS_PANELS = {
    "As trained": ("train_loss", "test_loss"),
    "Each layer normalised": ("train_excess", "test_excess"),
    "Normalised loss against error": ("train_excess", "test_error"),
}
_AXIS_LABELS = {
    "train_loss": "training loss (nats)",
    "test_loss": "test loss (nats)",
    "train_excess": "normalised training loss − chance (nats)",
    "test_excess": "normalised test loss − chance (nats)",
    "test_error": "test error",
}
_ERROR_LABELS = {"gap": "gap: test − training", "test_error": "test", "train_error": "training"}
_BOUND_LABELS = {
    "gap": "gap",
    "hard_bound": "bound at the smallest margin",
    "best_bound": "bound at the best margin",
}
_RANGE_NOTE = "points are medians over networks, and shades run from the least to the greatest."
_BOUND_NOTE = "The bound at the smallest margin needs separated rows."


def draw_normalisation(result: AnalysisResult) -> Drawn:
    """Draw the test loss against the training loss, before and after normalising the layers."""
    table = result.table
    figure, (row,) = panels(1, len(_LOSS_PANELS))
    by_norm = table.groupby("initial_norm")
    shades = mpl.colormaps["viridis"](np.linspace(0, 0.9, len(by_norm)))
    for axes, (title, (x, y)) in zip(row, _LOSS_PANELS.items(), strict=True):
        for index, (norm, networks) in enumerate(by_norm):
            marks = {"color": shades[index], "markersize": 5, "label": f"{norm:g}"}
            axes.plot(networks[x], networks[y], look_at(index)["marker"], **marks)
        line = regress(table[x], table[y])
        if line:
            ends = table[x].agg(["min", "max"])
            fitted = line.intercept + line.slope.value * ends
            axes.plot(ends, fitted, color="0.4", linewidth=1, zorder=1)
        axes.set_title(f"{title}\n{line or 'too few networks for a line'}")
        axes.set(xlabel=_AXIS_LABELS[x], ylabel=_AXIS_LABELS[y])
        axes.locator_params(axis="x", nbins=5)
    keys = row[0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside right center", title="initial norm\nof each layer")
    return Drawn(
        figure, table, "One point per network. Chance is the log of the number of classes."
    )


def draw_width(result: AnalysisResult) -> Drawn:
    """Draw the errors, the margin bounds and the norm against the width."""
    table = result.table
    figure, (row,) = panels(1, 3)
    errors, bounds, norms = row
    for axes, labels in ((errors, _ERROR_LABELS), (bounds, _BOUND_LABELS)):
        for index, (column, label) in enumerate(labels.items()):
            _draw_median_and_range(axes, table, "width", column, label=label, **look_at(index))
    _draw_median_and_range(norms, table, "width", "rho", **look_at(0))
    _mark_vacuous(bounds)

    errors.set(title="Error and its gap", ylabel="share of rows wrong")
    bounds.set(title="Rademacher margin bound", ylabel="share of rows wrong", yscale="log")
    norms.set(title="Norm", ylabel="ρ, the product of the norms")
    separated = (table["status"] == "separated").groupby(table["width"]).sum()
    tick_labels = [f"{width}\n({seeds})" for width, seeds in separated.items()]
    for axes in row:
        axes.set(xscale="log", xlabel="width (in brackets, seeds that separate)")
        axes.set_xticks(separated.index, tick_labels)
        axes.minorticks_off()
    errors.legend()
    bounds.legend(loc="upper left")
    bounds.set_ylim(top=bounds.get_ylim()[1] * 100)  # room for the legend
    return Drawn(figure, table, f"{_RANGE_NOTE.capitalize()} {_BOUND_NOTE}")


def draw_link(result: AnalysisResult) -> Drawn:
    """Draw the loss and the capacity against N, above the same networks' norm, margin and bound."""
    table = result.table.assign(separated=result.table["status"] == "separated")
    figure, grid = panels(2, 3, sharex=True)
    (loss, capacity, separated), (norm, margin, bound) = grid
    for index, (width, networks) in enumerate(table.groupby("width")):
        look = look_at(index)
        curve = networks.drop_duplicates("n").sort_values("n")
        weights, regime = curve.iloc[0][["weights", "regime"]]
        label = f"width {width}: {weights:,} weights, C {regime}"
        draw_band(loss, curve, "energy", label=label, **look)
        draw_band(capacity, curve, "capacity", **look)
        separated.plot(networks.groupby("n")["separated"].mean(), **look)
        _draw_median_and_range(norm, networks, "n", "rho", **look)
        _draw_median_and_range(margin, networks, "n", "normalised_margin", **look)
        _draw_median_and_range(bound, networks, "n", "hard_bound", **look)

    loss.set(title="Held-out log-loss", ylabel="U (nats)", xscale="log")
    capacity.set(title="Learning capacity", ylabel="C")
    separated.set(title="Networks that separate their rows", ylabel="share", ylim=(-0.05, 1.05))
    norm.set(title="Norm", ylabel="ρ, the product of the norms")
    margin.set(title="Normalised margin", ylabel="min y f / ρ")
    margin.axhline(0, color="0.3", linewidth=0.6)
    bound.set(title="Bound at the smallest margin", ylabel="bound on the test error", yscale="log")
    _mark_vacuous(bound)
    bound.legend()
    for axes in grid[-1]:
        axes.set_xlabel("training rows N")
    figure.legend(*loss.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    footnote = f"Shades on U and C are 95% intervals. Below, {_RANGE_NOTE} {_BOUND_NOTE}"
    return Drawn(figure, table, footnote)


def _draw_median_and_range(axes: Axes, table: pd.DataFrame, x: str, y: str, **style: Any) -> None:
    values = table.groupby(x)[y].agg(["median", "min", "max"])
    values = values.set_axis([y, f"{y}_low", f"{y}_high"], axis=1)
    draw_band(axes, values.reset_index(), y, x, **style)


def _mark_vacuous(axes: Axes) -> None:
    axes.axhline(1, color="0.3", linestyle=":", label="vacuous above 1")


normalisation = figure_of("normalisation", draw_normalisation)
width = figure_of("width", draw_width)
link = figure_of("link", draw_link)
