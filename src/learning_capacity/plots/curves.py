"""Curves with their intervals, and axes that suit them.

A table has a curve's values in some column, and their interval in COLUMN_low and COLUMN_high.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

ENERGY_LABEL = "held-out loss U (nats)"
CAPACITY_LABEL = "learning capacity C"

# A log axis reaches this factor beyond its values, and spans at most five decades.
_LOG_MARGIN = 1.8
_WIDEST_LOG_RANGE = 1e5


def draw_band(axes: Axes, table: pd.DataFrame, column: str, x: str = "n", **style: Any) -> None:
    """Draw a column as a line, with its interval as a band."""
    (line,) = axes.plot(table[x], table[column], **style)
    low = table[f"{column}_low"]
    high = table[f"{column}_high"]
    axes.fill_between(table[x], low, high, color=line.get_color(), alpha=0.15, linewidth=0)


def draw_points(axes: Axes, table: pd.DataFrame, column: str, x: str = "n", **style: Any) -> None:
    """Draw a column as points, with its interval as error bars."""
    value = table[column]
    bars = np.abs([value - table[f"{column}_low"], table[f"{column}_high"] - value])
    style = {"linestyle": "", "elinewidth": 0.8, **style}
    axes.errorbar(table[x], value, bars, **style)


def fit_scale(axes: Axes, values: Any, log_from: float = 8.0) -> None:
    """Scale the y axis to these values, so that one wide band cannot flatten them.

    It is logarithmic where they span more than the factor `log_from`. If some are negative, it
    stays linear around 0.
    """
    values = np.asarray(values, dtype=float)
    values = values[np.isfinite(values)]
    if not values.any():
        return
    least = values.min()
    most = values.max()
    typical_small = np.quantile(np.abs(values), 0.3)
    if least > 0 and most / least > log_from:
        least = max(least, most / _WIDEST_LOG_RANGE)
        axes.set(yscale="log", ylim=(least / _LOG_MARGIN, most * _LOG_MARGIN))
        plain_ticks(axes.yaxis, most / least)
    elif least <= 0 and np.abs(values).max() > 3 * log_from * typical_small:
        # A power of ten that covers the small values. The floors keep it above 0, and the
        # logarithmic part within a few decades.
        linear_up_to = 10 ** np.ceil(np.log10(max(typical_small, 1e-3 * abs(most), 1e-12)))
        axes.set_yscale("symlog", linthresh=linear_up_to)
        axes.set_ylim(min(2 * least, -linear_up_to / 2), max(2 * most, linear_up_to))
        axes.yaxis.set_major_formatter(plain_number)
    else:
        # A linear axis is only ever narrowed. Its margin leaves room even around a flat curve.
        bottom, top = axes.get_ylim()
        margin = max(most - least, 0.1 * abs(most))
        axes.set_ylim(max(bottom, least - margin), min(top, most + margin))


def plain_number(value: float, _position: object = None) -> str:
    """Return a tick's label, such as 0.05, 20,000 or 3M. matplotlib passes `_position`."""
    if 1e6 <= abs(value) < 1e9:
        text = f"{value / 1e6:g}M"
    elif 1000 <= abs(value) < 1e6:
        text = f"{value:,.0f}"
    else:
        text = f"{value:g}"
    return ticker.Formatter.fix_minus(text)


def plain_ticks(axis: Axis, span: float) -> None:
    """Put ordinary numbers on a log axis whose ends differ by the factor `span`."""
    # The shorter the axis, the more ticks each decade needs.
    if span > 60:
        steps = [1.0]
    elif span > 4:
        steps = [1, 2, 5]
    else:
        steps = [1, 1.5, 2, 3, 4, 5, 7]
    axis.set_major_locator(ticker.LogLocator(subs=steps))
    axis.set_major_formatter(plain_number)
    axis.set_minor_formatter(ticker.NullFormatter())


def log_x(axes: Axes, label: str) -> None:
    """Make the x axis logarithmic, and label it."""
    axes.set(xscale="log", xlabel=label)
    left, right = axes.get_xlim()
    plain_ticks(axes.xaxis, right / left)
