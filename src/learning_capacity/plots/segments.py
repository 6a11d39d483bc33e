"""The plot of a metric in each segment of the rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..estimate.metric_curve import AHEAD, MetricCurve
from .results import Plotted, axes_for, draw_metric
from .style import COLOURS, house_style, plain

_MOST_CURVES = 6
# Longer names would leave no room for the plot.
_LONGEST_NAME = 36


def plot_segments(curves: Mapping[Any, MetricCurve], table: pd.DataFrame, ax: Any = None) -> Figure:
    """Draw a few segments as curves, and many as their values now and ahead.

    `table` has a row for each `segment`, with its `value` now and its forecast `ahead`.
    """
    with house_style():
        (axes,) = axes_for(ax, panels_wanted=1)
        if len(curves) <= _MOST_CURVES:
            plotted = [Plotted(_shortened(name), curve) for name, curve in curves.items()]
            draw_metric(axes, plotted)
            axes.set_xlabel("rows of all segments")
        else:
            _draw_ranking(axes, table, next(iter(curves.values())))
            if ax is None:
                axes.figure.set_size_inches(7.5, 1.5 + 0.13 * len(table))
    return axes.figure


def _draw_ranking(axes: Axes, table: pd.DataFrame, any_curve: MetricCurve) -> None:
    """Draw a line for each segment, with the worst at the top."""
    table = table.sort_values("value", ascending=not any_curve.metric.is_rising)
    lines = np.arange(len(table))
    now = f"with {any_curve.present:,.0f} rows in all"
    ahead = f"forecast for {AHEAD} times as many"
    axes.hlines(lines, table["ahead_low"], table["ahead_high"], color=COLOURS[0], alpha=0.3, lw=3)
    axes.plot(table["value"], lines, "o", color="0.25", label=now)
    axes.plot(table["ahead"], lines, "o", markerfacecolor="white", color=COLOURS[0], label=ahead)
    axes.set_yticks(lines, [plain(_shortened(name)) for name in table["segment"]], size=7)
    axes.set(xlabel=plain(any_curve.title), ylim=(-1, len(table)))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)


def _shortened(name: object) -> str:
    """Cut the middle out of a long name, as two names often differ only at one end."""
    text = " ".join(str(name).split())
    if len(text) <= _LONGEST_NAME:
        return text
    return f"{text[: _LONGEST_NAME - 11]}…{text[-10:]}"
