"""What the figures of the paper, of its supplement and of a user's experiment share.

U is the held-out loss at the sample size N, which tables call `energy`, and C = -N² dU/dN is the
learning capacity. A chord is C between two neighbouring sizes. A curve `is_estimate` if its values
were inferred from models of another protocol.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..plots.curves import CAPACITY_LABEL, ENERGY_LABEL, draw_band, draw_points, fit_scale, log_x
from ..plots.style import Look, plain
from .curve import Curve


class Drawn(NamedTuple):
    """A figure, the numbers that it plots, and a footnote on how they were made."""

    figure: Figure
    table: pd.DataFrame
    footnote: str


def labelled(curve: Curve, table: pd.DataFrame, series: str, **columns: Any) -> pd.DataFrame:
    """Return plotted numbers, with columns that say whose they are and which `series` of them."""
    labels = {
        "data": curve.data_label,
        "model": curve.learner_label,
        "recipe": curve.setup.recipe,
        "protocol": curve.protocol,
        "series": series,
    }
    if series == "measured":
        labels["estimator"] = curve.estimator if curve.fit else "chords"
        if curve.is_estimate:
            labels["series"] = "estimated"
    return pd.concat([pd.DataFrame(labels | columns, index=table.index), table], axis=1)


def joined(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Stack a figure's tables. With no rows at all, the result says "missing"."""
    filled = [table for table in tables if len(table)]
    if not filled:
        return pd.DataFrame({"status": ["missing"]})
    return pd.concat(filled, ignore_index=True)


def draw_in_detail(
    loss_axes: Axes, capacity_axes: Axes, curves: Sequence[Curve], look_of: Callable[[Curve], Look]
) -> list[pd.DataFrame]:
    """Draw U and C with every chord, on axes that show the whole range. Return what is plotted."""
    tables = []
    for curve in curves:
        tables += _draw_curve_in_detail(loss_axes, capacity_axes, curve, look_of(curve))

    plotted = joined(tables)
    # Chords between close sizes can be mostly noise, which must not set the scale.
    excludes_zero = (plotted["capacity_low"] > 0) | (plotted["capacity_high"] < 0)
    sets_the_scale = (plotted["series"] != "chords") | excludes_zero
    fit_scale(loss_axes, plotted["energy"])
    fit_scale(capacity_axes, plotted.loc[sets_the_scale, "capacity"])

    is_nominal = curves[0].as_printed or curves[0].is_on_nominal_axis
    for axes, label in ((loss_axes, ENERGY_LABEL), (capacity_axes, CAPACITY_LABEL)):
        log_x(axes, "sample size N" if is_nominal else "training rows N")
        axes.set_ylabel(label)
    return tables


def describe_detail(curves: Sequence[Curve]) -> str:
    """Say what the lines and the marks of `draw_in_detail` are."""
    chords = "Open marks are the chords: slopes of U against 1/N, which assume no shape."
    with_fit = sum(curve.fit is not None for curve in curves)
    if not with_fit:
        return f"{chords} The line of C is read off them."
    if with_fit == len(curves):
        return f"{chords} Lines are the paper's sigmoid (its Eq. 16)."
    return (
        f"{chords} Under the paper's protocol, lines are its sigmoid (Eq. 16). Elsewhere, the line "
        "of C is read off the chords."
    )


def _draw_curve_in_detail(
    loss_axes: Axes, capacity_axes: Axes, curve: Curve, look: Look
) -> list[pd.DataFrame]:
    """Draw a curve's loss and capacity, with its fit if it has one. Return the plotted tables."""
    line: Look = {"color": look["color"], "linestyle": look.get("linestyle", "-")}
    marks: Look = {"color": look["color"], "marker": look["marker"]}
    label = plain(look["label"])
    tables = [labelled(curve, curve.table, "measured")]
    if curve.fit:
        fitted = curve.line_of(curve.fit)
        draw_points(loss_axes, curve.table, "energy", "N", **marks)
        loss_axes.plot(fitted["N"], fitted["energy"], **line)
        loss_axes.plot([], [], label=label, **line | marks)
        draw_band(capacity_axes, fitted, "capacity", "N", **line)
        tables.append(labelled(curve, fitted, curve.estimator))
    else:
        draw_band(loss_axes, curve.table, "energy", "N", label=label, **line | marks)
        draw_band(capacity_axes, curve.table, "capacity", "N", **line)
    draw_points(capacity_axes, curve.chords, "capacity", "N", markerfacecolor="white", **marks)
    return [*tables, labelled(curve, curve.chords, "chords")]
