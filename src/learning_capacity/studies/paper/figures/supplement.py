"""Figures of many panels, which set both protocols side by side and show every chord.

U is the held-out loss at the sample size N, and C = -N² dU/dN is the learning capacity.
Tables call U `energy`. A chord is C between two neighbouring sizes.
"""

from collections.abc import Callable, Sequence

import pandas as pd
from matplotlib.axes import Axes

from ....plots.curves import draw_points, fit_scale, log_x
from ....plots.style import Look, mark_missing, panels, plain
from ...curve import ESTIMATORS, Curve
from ...drawing import Drawn, describe_detail, draw_in_detail, joined, labelled
from ...numbers import Numbers
from .. import published
from ..bayes_tables import pac_bayes_table
from ..methods import METHODS, PROTOCOL_TITLES, data_name
from .bayes import describe_pac_bayes
from .looks import by_dataset, by_network, colours_of
from .model_size import draw_capacity_against_weights
from .panels import add_stars_to_legend, draw_stars

# By the column of a `pac_bayes_table`.
_BOUND_LOOKS: dict[str, Look] = {
    "bound": {"label": "the certified bound", "linestyle": "-"},
    "analytic_bound": {"label": "Eq. 9, which certifies nothing", "linestyle": "--"},
    "posterior_test_error": {"label": "the posterior's test error", "linestyle": ":"},
}


def images(numbers: Numbers) -> Drawn:
    groups = [numbers.curves("mnist-printed", "mnist"), numbers.curves("cifar10")]
    rows = {data_name(curves[0]): curves for curves in groups if curves}
    return _side_by_side(numbers, rows, by_network)


def synthetic(numbers: Numbers) -> Drawn:
    rows: dict[str, list[Curve]] = {}
    for curve in numbers.curves("synthetic"):
        rows.setdefault(data_name(curve), []).append(curve)
    return _side_by_side(numbers, rows, by_dataset)


def tables(numbers: Numbers) -> Drawn:
    rows = {
        "Forest": numbers.curves("forests"),
        "Forest with a leaf limit": numbers.curves("small-forests"),
        "k-NN": numbers.curves("knn"),
    }
    return _side_by_side(numbers, rows, by_dataset)


def widths(numbers: Numbers) -> Drawn:
    """Draw Figure 1's panel for each protocol and each estimator of C."""
    figure, grid = panels(len(PROTOCOL_TITLES), len(ESTIMATORS))
    plotted = []
    for row, (protocol, title) in zip(grid, PROTOCOL_TITLES.items(), strict=True):
        curves = numbers.curves("widths", protocol=protocol)
        for axes, estimator in zip(row, ESTIMATORS, strict=True):
            readings = [curve.read_by(estimator) for curve in curves]
            plotted.append(draw_capacity_against_weights(axes, readings))
            if readings:
                axes.legend(loc="upper right", frameon=True, edgecolor="none", framealpha=0.9)
            axes.set_title(f"{estimator.capitalize()}, {title}")
    return Drawn(figure, joined(plotted), numbers.footnote("widths"))


def bounds(numbers: Numbers) -> Drawn:
    """Draw each network's PAC-Bayes bounds and its test error, against the training rows."""
    results = [result for result in numbers.analyses("pac_bayes") if result.ok]
    figure, ((axes,),) = panels(1, 1)
    plotted = []
    for result, colour in zip(results, colours_of(results), strict=True):
        table = pac_bayes_table(result)
        for column, look in _BOUND_LOOKS.items():
            draw_points(axes, table, column, color=colour, marker="o", linestyle=look["linestyle"])
        axes.plot([], [], "o", color=colour, label=plain(result.setup.learner_label))
        plotted.append(table.assign(model=result.setup.learner_label))

    if results:
        for look in _BOUND_LOOKS.values():
            axes.plot([], [], **look | {"color": "0.3"})
        fit_scale(axes, pd.concat(plotted)[list(_BOUND_LOOKS)])
        log_x(axes, "training rows")
        axes.set_ylabel("error rate")
        figure.legend(loc="outside upper center", ncols=3)
    else:
        mark_missing(axes, ["the PAC-Bayes networks"])
    footnote = " ".join([*map(describe_pac_bayes, results), f"Scale {numbers.scale}."])
    return Drawn(figure, joined(plotted), footnote)


def _side_by_side(
    numbers: Numbers, rows: dict[str, list[Curve]], look_of: Callable[[Curve], Look]
) -> Drawn:
    """Draw a row of four panels for each group of curves: U by each method, and then C."""
    figure, grid = panels(max(len(rows), 1), 2 * len(METHODS))
    figure.set_figwidth(15)
    plotted = []
    drawn_curves = []
    for panel_row, (title, group) in zip(grid, rows.items(), strict=False):
        for column, method in enumerate(METHODS.values()):
            loss_axes = panel_row[column]
            capacity_axes = panel_row[len(METHODS) + column]
            curves = [c.read_by(method.estimator) for c in group if c.protocol == method.protocol]
            source = PROTOCOL_TITLES[method.protocol]
            if any(curve.is_estimate for curve in curves):
                source += " (estimated)"
            for axes in (loss_axes, capacity_axes):
                axes.set_title(plain(f"{title}, {source}"))
                if not curves:
                    mark_missing(axes, ["not run"])
            if not curves:
                continue
            plotted += draw_in_detail(loss_axes, capacity_axes, curves, look_of)
            if numbers.scale != "quick":
                plotted += _draw_published(loss_axes, capacity_axes, curves, look_of)
            if column == 0:
                loss_axes.legend()
            drawn_curves += curves
    footnote = f"{describe_detail(drawn_curves)} {numbers.describe(drawn_curves)}"
    return Drawn(figure, joined(plotted), footnote)


def _draw_published(
    loss_axes: Axes, capacity_axes: Axes, curves: Sequence[Curve], look_of: Callable[[Curve], Look]
) -> list[pd.DataFrame]:
    """Mark the authors' U at seven sizes and their C at the largest. Return what is plotted."""
    # FC-1-100 is there at two learning rates, and the first has the printed one.
    first_by_key = {published.key_of(curve): curve for curve in reversed(curves)}
    plotted = []
    for key, curve in first_by_key.items():
        if key not in published.TABLE1:
            continue
        table = published.plotted_table(key)
        for axes, column in ((loss_axes, "energy"), (capacity_axes, "capacity")):
            draw_stars(axes, table["N"], table[column], look_of(curve)["color"])
            _widen_to_show(axes, table[column])
            log_x(axes, axes.get_xlabel())  # the stars may have lengthened it
        plotted.append(labelled(curve, table, "the authors'", protocol="paper"))
    if plotted:
        add_stars_to_legend(loss_axes)
    return plotted


def _widen_to_show(axes: Axes, values: pd.Series) -> None:
    """Widen the y axis, if need be, for these positive values."""
    bottom, top = axes.get_ylim()
    axes.set_ylim(min(bottom, 0.8 * values.min()), max(top, 1.2 * values.max()))
