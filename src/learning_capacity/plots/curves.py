"""U(N) and C(N) with their bands."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

ENERGY_LABEL = "held-out loss U (nats)"
CAPACITY_LABEL = "learning capacity C"


def draw_band(axes: Axes, table: pd.DataFrame, column: str, x: str = "n", **style: Any) -> None:
    """A line with the band from COLUMN_low to COLUMN_high."""
    (line,) = axes.plot(table[x], table[column], **style)
    low, high = table[f"{column}_low"], table[f"{column}_high"]
    axes.fill_between(table[x], low, high, color=line.get_color(), alpha=0.15, linewidth=0)


def draw_points(axes: Axes, table: pd.DataFrame, column: str, x: str = "n", **style: Any) -> None:
    """Points with bars from COLUMN_low to COLUMN_high."""
    value = table[column]
    bars = np.abs([value - table[f"{column}_low"], table[f"{column}_high"] - value])
    style = {"linestyle": "", "elinewidth": 0.8, **style}
    axes.errorbar(table[x], value, bars, **style)


def fit_scale(axes: Axes, values: Any, log_from: float = 8.0) -> None:
    """Scale the y axis to the estimates, so that one wide band cannot flatten them.

    It is logarithmic where they span a wide range, and stays linear around 0 if any is negative.
    """
    values = np.asarray(values, dtype=float)
    values = values[np.isfinite(values)]
    if not values.any():
        return
    least, most = values.min(), values.max()
    if least > 0 and most / least > log_from:
        least = max(least, most * 1e-5)
        axes.set(yscale="log", ylim=(least / 1.8, most * 1.8))
        plain_ticks(axes.yaxis, most / least)
    elif least <= 0 and np.abs(values).max() > 3 * log_from * np.quantile(np.abs(values), 0.3):
        linear = 10 ** np.ceil(
            np.log10(max(np.quantile(np.abs(values), 0.3), 1e-3 * abs(most), 1e-12))
        )
        axes.set_yscale("symlog", linthresh=linear)
        axes.set_ylim(min(2 * least, -linear / 2), max(2 * most, linear))
        axes.yaxis.set_major_formatter(_number)
    else:
        bottom, top = axes.get_ylim()
        reach = max(most - least, 0.1 * abs(most))
        axes.set_ylim(max(bottom, least - reach), min(top, most + reach))


@ticker.FuncFormatter
def _number(value: float, _: object) -> str:
    if 1e6 <= abs(value) < 1e9:
        return f"{value / 1e6:g}M"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e6 else f"{value:g}"


def plain_ticks(axis: Any, span: float) -> None:
    """Ordinary numbers on a log axis that covers the ratio `span`."""
    steps = (1.0,) if span > 60 else (1.0, 2.0, 5.0) if span > 4 else (1, 1.5, 2, 3, 4, 5, 7)
    axis.set_major_locator(ticker.LogLocator(subs=steps))
    axis.set_major_formatter(_number)
    axis.set_minor_formatter(ticker.NullFormatter())


def log_x(axes: Axes, label: str) -> None:
    axes.set(xscale="log", xlabel=label)
    left, right = axes.get_xlim()
    plain_ticks(axes.xaxis, right / left)
