"""The figures that set capacity against a model's size: 1, 4 and 7."""

from collections.abc import Iterator
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...plots.curves import CAPACITY_LABEL, ENERGY_LABEL, draw_points, fit_scale, log_x
from ...plots.style import MARKERS, mark_missing, panels, plain
from ..numbers import ESTIMATORS, PROTOCOL_TITLES, Curve, Numbers
from .curve_figures import Drawn, gathered, labelled
from .looks import dataset_look, network_look
from .sweep import across, c_on_weights, common_top, six_sizes, u_on_c

_LEAST_SHOWN = 5


def _per_protocol(
    numbers: Numbers, experiment: str, row: Any
) -> Iterator[tuple[Axes, list[Curve]]]:
    """The panels that have curves to show. The others are marked."""
    for (protocol, title), axes in zip(PROTOCOL_TITLES.items(), row, strict=True):
        axes.set_title(title.capitalize())
        if curves := numbers.curves(experiment, protocol=protocol):
            yield axes, curves
        else:
            mark_missing(axes, numbers.missing(experiment, protocol=protocol))


def _sweeps(numbers: Numbers, row: Any) -> Iterator[tuple[Axes, list[Curve]]]:
    """All networks of a sweep share a recipe, so it stands in the title."""
    for axes, curves in _per_protocol(numbers, "widths", row):
        axes.set_title(f"{axes.get_title()}\n{plain(curves[0].setup.recipe)}")
        yield axes, curves


def _against_weights(axes: Axes, table: pd.DataFrame, column: str, **style: Any) -> None:
    for depth, part in table.groupby("hidden_layers"):
        own = network_look({"kind": "fc", "hidden": [0] * int(str(depth))})
        draw_points(axes, part, column, "weights", label=f"{depth} hidden layer(s)", **own | style)
    axes.set(
        xlabel="weights", title=f"{axes.get_title()}, nominal N = {table['nominal_n'].iloc[0]:,.0f}"
    )
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params("x", nbins=5)


def _mark_misfits(axes: Axes, table: pd.DataFrame, x: str, y: str) -> None:
    misfits = table[table["misfit"]]
    axes.plot(misfits[x], misfits[y], ".", color="white", markersize=3.5, zorder=3)


def _sweep_footnote(numbers: Numbers) -> str:
    marked = any(c.sigmoid_misfits for c in numbers.curves("widths", protocol="paper"))
    dots = " A white dot marks a C whose sigmoid misses U." if marked else ""
    return numbers.footnote("widths") + dots


def figure1(numbers: Numbers) -> Drawn:
    figure, grid = panels(2, 2, sharey="row")
    figure.set_figwidth(9.5)
    tables, shown = [], zip(ESTIMATORS, grid, strict=True)
    for estimator, axes, curves in [(e, *one) for e, row in shown for one in _sweeps(numbers, row)]:
        table = across([curve.read_by(estimator) for curve in curves], common_top(curves))
        _against_weights(axes, table, "capacity")
        _mark_misfits(axes, table, "weights", "capacity")
        if line := c_on_weights(table):
            slope, low, high = line.slope
            label = f"slope {slope:.2g} ({low:.2g} to {high:.2g})"
            fitted = line.intercept + slope * table["weights"]
            axes.plot(table["weights"], fitted, "--", color="0.45", label=label)
            table = table.assign(slope=slope, slope_low=low, slope_high=high)
        axes.set_ylabel(f"C, by the {estimator}")
        axes.yaxis.set_major_formatter("{x:,g}")
        axes.legend()
        tables.append(table)
    return figure, gathered(tables), _sweep_footnote(numbers)


def figure4(numbers: Numbers) -> Drawn:
    figure, (upper, lower) = panels(2, 2, height_ratios=[1, 1.3])
    figure.set_size_inches(9.5, 8.6)
    upper[1].sharey(upper[0])
    tables = []
    for axes, curves in _sweeps(numbers, upper):
        _against_weights(axes, across(curves, common_top(curves)), "energy", linestyle="-")
        axes.set_ylabel(ENERGY_LABEL)
        axes.legend()
    for axes, curves in _sweeps(numbers, lower):
        own = [_at_one_size(axes, across(curves, n), i) for i, n in enumerate(six_sizes(curves))]
        shown = pd.concat(own)
        _mark_misfits(axes, shown, "capacity", "energy")
        fit_scale(axes, shown["energy"], log_from=3)
        axes.set_xlabel(CAPACITY_LABEL)
        if (least := shown["capacity"].min()) > 0:
            axes.set_xlim(max(least, _LEAST_SHOWN) / 1.6, shown["capacity"].max() * 1.6)
            log_x(axes, CAPACITY_LABEL)
        axes.set_ylabel(ENERGY_LABEL)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16))
        tables += own
    note = (
        "Above, the networks share their held-out rows, so their differences are known better than "
        "the bars suggest. Below, lines are least squares of U on the sigmoid's C."
    )
    table = gathered(tables)
    if hidden := sum(table.get("capacity", pd.Series()).between(0, _LEAST_SHOWN / 1.6)):
        note += f" {hidden} point(s) with C near 0 lie off the axis."
    return figure, table, f"{_sweep_footnote(numbers)} {note}"


def _at_one_size(axes: Axes, table: pd.DataFrame, place: int) -> pd.DataFrame:
    colour, label = mpl.colormaps["viridis"](place / 5.6), f"N = {table['nominal_n'].iloc[0]:,.0f}"
    if line := u_on_c(table):
        x = np.linspace(table["capacity"].min(), table["capacity"].max(), 20)
        axes.plot(x, line.intercept + line.slope.value * x, color=colour)
        label += f": slope {line.slope.value:.2g}, p = {line.p_value:.2g}"
        table = table.assign(slope=line.slope.value, p_value=line.p_value)
    across_c = axes.hlines(table["energy"], table["capacity_low"], table["capacity_high"])
    across_u = axes.vlines(table["capacity"], table["energy_low"], table["energy_high"])
    for bars in (across_c, across_u):
        bars.set(color=colour, alpha=0.25, linewidth=0.8)
    axes.plot(table["capacity"], table["energy"], MARKERS[place], color=colour, label=label)
    return table


def figure7(numbers: Numbers) -> Drawn:
    figure, (row,) = panels(1, 2)
    figure.set_figheight(5.2)
    forests = numbers.curves("forests", "large-forest")
    own = {(c.dataset, c.protocol, c.spec.get("trees")): c for c in forests if "leaves" in c.table}
    tables = [labelled(curve, curve.table) for curve in own.values()]
    for axes, curves in _per_protocol(numbers, "forests", row):
        for curve in (curve for curve in own.values() if curve.protocol == curves[0].protocol):
            label = plain(f"{curve.data_label}, {curve.setup.recipe}")
            style = dataset_look(curve) | {"label": label, "linestyle": "-"}
            if curve.spec != curves[0].spec:
                style |= {"linestyle": "--", "markerfacecolor": "white"}
            draw_points(axes, curve.table, "capacity", "leaves", **style)
        if tables:
            shown = pd.concat(tables)
            ends = np.array([shown["leaves"].min(), shown["leaves"].max()])
            axes.plot(ends, ends / 1000, ":", color="0.45", label="0.1% of the leaves")
            fit_scale(axes, shown["capacity"])
            log_x(axes, "leaves in the whole forest")
            axes.set_ylabel(CAPACITY_LABEL)
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18))
    return (
        figure,
        gathered(tables),
        f"{numbers.footnote('forests', 'large-forest')} C is the paper's sigmoid.",
    )
