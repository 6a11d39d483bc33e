"""Lettered panels in the paper's style: linear axes over log N, with the legend inside.

U is the held-out loss at the sample size N, and C = -N² dU/dN is the learning capacity.
Tables call U `energy`. A chord is C between two neighbouring sizes.
"""

from collections.abc import Callable, Iterable, Sequence
from string import ascii_lowercase

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ....estimate.laws.fit_result import TabulatedFit
from ....plots.curves import draw_points, log_x, plain_number
from ....plots.style import Look, Picture, mark_missing, plain
from ...curve import Curve
from ...drawing import labelled
from .. import published
from ..methods import View

SIZE_LABEL = "Sample size $N$"
LOSS_LABEL = r"Test loss $\bar{U}$"
CAPACITY_LABEL = r"Learning capacity $\bar{C}$"
DOTS = "Faint dots are single models, and solid dots their means."

# In inches. Small panels make large type on a slide.
_PANEL_SIZE = (3.9, 2.9)
_SINGLE_PANEL_SIZE = (5.2, 3.6)
# Curves start near the paper's smallest size, although some were measured at lower ones.
_SMALLEST_SHOWN = 0.75 * published.SMALLEST_SIZE
_HEADROOM = 1.15
_STARS: Look = {"markersize": 8, "markeredgecolor": "0.1", "markeredgewidth": 0.5}


def lettered_panels(rows: int, columns: int) -> tuple[Figure, np.ndarray]:
    """Return a figure and its 2-D array of axes, which are lettered if there are several."""
    width, height = _PANEL_SIZE if rows * columns > 1 else _SINGLE_PANEL_SIZE
    figure = Picture(figsize=(width * columns, height * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes, letter in zip(grid.flat, ascii_lowercase, strict=False):
        axes.grid(visible=False)
        if grid.size > 1:
            axes.set_title(f"({letter})", loc="left", fontweight="bold")
    return figure, grid


def linear_y(axes: Axes, label: str, values: Iterable[float]) -> None:
    """Fit the y axis to these values and to 0. Bands and bars may run off it."""
    finite = [value for value in values if np.isfinite(value)]
    lowest = min([0, *finite])
    highest = max([0, *finite]) or 1
    margin = 0.02 * (highest - lowest)
    axes.set(ylabel=label, ylim=(_HEADROOM * lowest - margin, _HEADROOM * highest))
    axes.yaxis.set_major_formatter(plain_number)
    if lowest < 0:
        axes.axhline(0, color="0.75", linewidth=0.6, zorder=0)


def draw_line_with_band(
    axes: Axes, table: pd.DataFrame, column: str, look: Look, x: str = "N"
) -> None:
    """Draw a fitted line. Its band is faint, as several may overlap."""
    _draw_line(axes, table, column, look, x)
    low = table[f"{column}_low"]
    high = table[f"{column}_high"]
    axes.fill_between(table[x], low, high, color=look["color"], alpha=0.12, linewidth=0)


def _draw_line(axes: Axes, table: pd.DataFrame, column: str, look: Look, x: str = "N") -> None:
    axes.plot(table[x], table[column], color=look["color"], linestyle=look.get("linestyle", "-"))


def _draw_with_dotted_end(axes: Axes, table: pd.DataFrame, look: Look) -> None:
    """Draw C as a line, which is dotted from the last size at which its band is clear of 0."""
    last_clear = max(table.loc[table["capacity_low"] > 0, "N"], default=0)
    _draw_line(axes, table[table["N"] <= last_clear], "capacity", look)
    _draw_line(axes, table[table["N"] >= last_clear], "capacity", look | {"linestyle": ":"})


def add_to_legend(axes: Axes, look: Look) -> None:
    """Give the legend an entry that no drawn line has."""
    axes.plot([], [], **look | {"label": plain(look["label"])})


def draw_stars(axes: Axes, sizes: ArrayLike, values: ArrayLike, colour: str) -> None:
    """Mark the authors' values."""
    axes.plot(sizes, values, "*", color=colour, zorder=5, clip_on=False, **_STARS)


def add_stars_to_legend(axes: Axes) -> None:
    axes.plot([], [], "*", color="white", label="the paper's value", **_STARS)


class CurvePanels:
    """A panel of the loss U and one of the capacity C, to which curves are added.

    `fit_of` gives the law whose lines are drawn. Without one, the measured losses and the chords
    are joined by straight lines. `tables` gathers all that is plotted.
    """

    def __init__(
        self,
        loss_axes: Axes,
        capacity_axes: Axes,
        *,
        fit_of: Callable[[Curve], TabulatedFit | None] = lambda curve: curve.fit,
    ) -> None:
        self.loss_axes = loss_axes
        self.capacity_axes = capacity_axes
        self.fit_of = fit_of
        self.tables: list[pd.DataFrame] = []
        # What the y axes must reach.
        self._losses: list[float] = []
        self._capacities: list[float] = []

    def add(self, curve: Curve, look: Look, *, with_scatter: bool = True) -> None:
        """Draw a curve in both panels. Without its scatter, it has only its means and its lines."""
        self.add_loss(curve, look, with_scatter=with_scatter)
        self.add_capacity(curve, look, with_band=with_scatter)

    def add_loss(self, curve: Curve, look: Look, *, with_scatter: bool = True) -> None:
        """Draw single models as faint dots, their means with error bars, and the line."""
        measured = from_smallest_size(curve.table, curve)
        if with_scatter and not curve.is_estimate:
            self._draw_single_models(curve, look["color"])
        fitted = self._fitted_line(curve)
        if fitted is not None and with_scatter:
            draw_line_with_band(self.loss_axes, fitted, "energy", look)
        else:
            _draw_line(self.loss_axes, measured if fitted is None else fitted, "energy", look)
        marks = {"color": look["color"], "marker": look["marker"], "markersize": 3.5, "zorder": 3}
        bar_width = 0.8 if with_scatter else 0
        draw_points(self.loss_axes, measured, "energy", "N", elinewidth=bar_width, **marks)
        add_to_legend(self.loss_axes, look)
        self._losses += list(measured["energy"])
        self.tables.append(labelled(curve, measured, "measured"))

    def add_capacity(self, curve: Curve, look: Look, *, with_band: bool) -> None:
        """Draw the fitted C with its band, or else the chords."""
        fitted = self._fitted_line(curve)
        if fitted is None:
            self._capacities += draw_chords(self.capacity_axes, curve, look)
            self.tables.append(labelled(curve, from_smallest_size(curve.chords, curve), "chords"))
            return
        law = "polynomial" if self.fit_of(curve) is curve.fits.polynomial else curve.estimator
        if with_band:
            draw_line_with_band(self.capacity_axes, fitted, "capacity", look)
        elif law == "polynomial":
            _draw_with_dotted_end(self.capacity_axes, fitted, look)
        else:
            _draw_line(self.capacity_axes, fitted, "capacity", look)
        self._capacities += list(fitted["capacity"])
        self.tables.append(labelled(curve, fitted, law))

    def add_published(self, curve: Curve, colour: str) -> None:
        """Mark the authors' C at the largest size, and their U where it would not hide ours."""
        key = published.key_of(curve)
        if key not in published.CAPACITIES:
            return
        table = published.plotted_table(key)
        draw_stars(self.capacity_axes, table["N"], table["capacity"], colour)
        self._capacities.append(published.CAPACITIES[key])
        if curve.experiment == "cifar10":  # its two curves lie far apart
            draw_stars(self.loss_axes, table["N"], table["energy"], colour)
            self._losses += list(table["energy"])
        else:
            table = table.iloc[-1:]  # the largest size alone
            if key in published.TABLE1:
                draw_stars(self.loss_axes, table["N"], table["energy"], colour)
        self.tables.append(labelled(curve, table, "the authors'", protocol="paper"))

    def finish(self, title: str = "", missing: Sequence[str] = ("not run",)) -> None:
        """Scale and label the panels. If they are empty, say what is `missing`."""
        panels = [
            (self.loss_axes, LOSS_LABEL, self._losses),
            (self.capacity_axes, CAPACITY_LABEL, self._capacities),
        ]
        for axes, label, values in panels:
            axes.set_title(plain(title))
            if not values:
                mark_missing(axes, missing)
                continue
            log_x(axes, SIZE_LABEL)
            linear_y(axes, label, values)
        if self._losses:
            self.capacity_axes.set_xlim(self.loss_axes.get_xlim())
            self.loss_axes.legend(loc="upper right")

    def _fitted_line(self, curve: Curve) -> pd.DataFrame | None:
        """Return the fit's U and C at the sizes that are shown, or None if there is no fit."""
        fit = self.fit_of(curve)
        if fit is None or fit.table.empty:
            return None
        return from_smallest_size(curve.line_of(fit), curve)

    def _draw_single_models(self, curve: Curve, colour: str) -> None:
        models = from_smallest_size(curve.model_losses, curve)
        # The more models there are, the fainter each must be.
        alpha = float(np.clip(2 * len(curve.sizes) / len(models), 0.06, 0.25))
        dots: Look = {"markersize": 2.5, "markeredgewidth": 0, "alpha": alpha, "rasterized": True}
        self.loss_axes.plot(models["N"], models["energy"], "o", color=colour, zorder=1, **dots)


def draw_chords(axes: Axes, curve: Curve, look: Look) -> list[float]:
    """Join the chords, and dot their extrapolation to the largest size. Return the values drawn."""
    chords = from_smallest_size(curve.chords, curve)
    marks = {"color": look["color"], "marker": look["marker"], "markersize": 3.5}
    draw_points(axes, chords, "capacity", "N", linestyle=look.get("linestyle", "-"), **marks)

    end = curve.read_by("chords").table.iloc[-1:]  # the row of the largest size
    link = pd.concat([chords.iloc[-1:], end])
    axes.plot(link["N"], link["capacity"], ":", color=look["color"], linewidth=1)
    draw_points(axes, end, "capacity", "N", markerfacecolor="white", **marks)
    return [*chords["capacity"], *end["capacity"]]


def describe_marks(view: View) -> str:
    """Say what the dots and the lines of `CurvePanels` are."""
    if view.is_papers_method:
        return f"{DOTS} Lines and bands are the paper's sigmoid (Eq. 16), with all sizes alike."
    return (
        f"{DOTS} The dots of C are the chords, which are the slopes of U against 1/N between "
        "neighbouring sizes. The open dot extrapolates the last three. N is 1.25 times the "
        "training rows, as in the paper."
    )


def from_smallest_size(table: pd.DataFrame, curve: Curve) -> pd.DataFrame:
    """Drop the sizes under the paper's smallest, unless the curve has hardly any others."""
    if curve.largest_size < 5 * published.SMALLEST_SIZE:
        return table
    return table[table["N"] >= _SMALLEST_SHOWN]
