"""Figures of generalisation on images."""

from itertools import count, cycle
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...plots.style import MARKERS, look_at, panels
from ..evidence import regress
from ..numbers import Run
from .results import Drawn, figure_of

_LOSS_PANELS = [
    ("As trained", "train_loss", "test_loss"),
    ("Each layer normalised", "train_excess", "test_excess"),
    ("Normalised loss against error", "train_excess", "test_error"),
]
_LABELS = {
    "train_loss": "training loss (nats)",
    "test_loss": "test loss (nats)",
    "train_excess": "normalised training loss − chance (nats)",
    "test_excess": "normalised test loss − chance (nats)",
    "test_error": "test error",
}
_RANGE = "Points are medians over networks, and shades run from the least to the greatest."
_NEEDS = "The bound at the smallest margin needs separated rows."


def draw_normalisation(results: Run) -> Drawn:
    figure, places = panels(1, 3)
    figure.set_figheight(4.4)
    table, groups = results.table, results.table.groupby("initial_norm")
    shades = mpl.colormaps["viridis"](np.linspace(0, 0.9, len(groups)))
    for axes, (title, x, y) in zip(places.flat, _LOSS_PANELS, strict=True):
        for (norm, runs), shade, marker in zip(groups, shades, cycle(MARKERS), strict=False):
            axes.plot(runs[x], runs[y], marker, color=shade, markersize=5, label=f"{norm:g}")
        line, ends = regress(table[x], table[y]), table[x].agg(["min", "max"])
        if line:
            fitted = line.intercept + line.slope.value * ends
            axes.plot(ends, fitted, color="0.4", linewidth=1, zorder=1)
        axes.set(
            title=f"{title}\n{line or 'too few networks for a line'}",
            xlabel=_LABELS[x],
            ylabel=_LABELS[y],
        )
        axes.locator_params(axis="x", nbins=5)
    keys = places[0, 0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside right center", title="initial norm\nof each layer")
    return figure, table, "One point per network. Chance is the log of the number of classes."


def draw_width(results: Run) -> Drawn:
    figure, places = panels(1, 3)
    figure.set_figheight(4.2)
    table, (errors, bounds, norms) = results.table, places.flat
    names = {"gap": "gap: test − training", "test_error": "test", "train_error": "training"}
    for (column, label), style in zip(names.items(), map(look_at, count()), strict=False):
        _spread(errors, table, "width", column, label=label, **style)
    errors.set(title="Error and its gap", ylabel="share of rows wrong")
    names = {
        "gap": "gap",
        "hard_bound": "bound at the smallest margin",
        "best_bound": "bound at the best margin",
    }
    for (column, label), style in zip(names.items(), map(look_at, count()), strict=False):
        _spread(bounds, table, "width", column, label=label, **style)
    _mark_vacuous(bounds)
    bounds.set(title="Rademacher margin bound", ylabel="share of rows wrong", yscale="log")
    _spread(norms, table, "width", "rho", **next(map(look_at, count())))
    norms.set(title="Norm", ylabel="ρ, the product of the norms")
    separated = (table.status == "separated").groupby(table.width).sum()
    for axes in places.flat:
        axes.set(xscale="log", xlabel="width (in brackets, seeds that separate)")
        axes.set_xticks(separated.index, [f"{w}\n({count})" for w, count in separated.items()])
        axes.minorticks_off()
    errors.legend()
    bounds.legend(loc="upper left")
    bounds.set_ylim(top=bounds.get_ylim()[1] * 100)  # room for the legend
    return figure, table, f"{_RANGE} {_NEEDS}"


def draw_link(results: Run) -> Drawn:
    figure, places = panels(2, 3, sharex=True)
    table, (energy, capacity, share, norm, margin, bound) = results.table, places.flat
    table = table.assign(separated=table.status == "separated")
    for (width, models), style in zip(table.groupby("width"), map(look_at, count()), strict=False):
        curve = models.drop_duplicates("n").sort_values("n")
        label = f"width {width}: {curve.weights.iloc[0]:,} weights, C {curve.regime.iloc[0]}"
        for axes, name in [(energy, "energy"), (capacity, "capacity")]:
            axes.plot(curve.n, curve[name], label=label, **style)
            band = curve[f"{name}_low"], curve[f"{name}_high"]
            axes.fill_between(curve.n, *band, color=style["color"], alpha=0.15, linewidth=0)
        share.plot(models.groupby("n").separated.mean(), **style)
        for axes, column in [(norm, "rho"), (margin, "normalised_margin"), (bound, "hard_bound")]:
            _spread(axes, models, "n", column, **style)
    energy.set(title="Held-out log-loss", ylabel="U (nats)", xscale="log")
    capacity.set(title="Learning capacity", ylabel="C")
    share.set(title="Networks that separate their rows", ylabel="share", ylim=(-0.05, 1.05))
    norm.set(title="Norm", ylabel="ρ, the product of the norms")
    margin.set(title="Normalised margin", ylabel="min y f / ρ")
    margin.axhline(0, color="0.3", linewidth=0.6)
    bound.set(title="Bound at the smallest margin", ylabel="bound on the test error", yscale="log")
    _mark_vacuous(bound)
    bound.legend()
    for axes in places[1]:
        axes.set_xlabel("training rows N")
    figure.legend(*energy.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return (
        figure,
        table,
        f"Shades on U and C are 95% intervals. Below: {_RANGE.lower()} {_NEEDS}",
    )


def _spread(axes: Axes, table: pd.DataFrame, x: str, y: str, **style: Any) -> None:
    groups = table.groupby(x)[y]
    axes.plot(groups.median(), **style)
    low, high = groups.min(), groups.max()
    axes.fill_between(low.index, low, high, color=style["color"], alpha=0.15, linewidth=0)


def _mark_vacuous(axes: Axes) -> None:
    axes.axhline(1, color="0.3", linestyle=":", label="vacuous above 1")


normalisation = figure_of("normalisation", draw_normalisation)
width = figure_of("width", draw_width)
link = figure_of("link", draw_link)
