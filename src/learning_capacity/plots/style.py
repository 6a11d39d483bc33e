"""The look of every figure, and how one is saved."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from .tables import write_csv

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8C8C")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")

_STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9.5,
    "grid.alpha": 0.25,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # TrueType, which keeps the text editable
    "savefig.dpi": 130,
}
# A saved picture is about as wide as a slide, within these limits on its dots per inch.
_PIXELS_WIDE = 1600
_DPI_RANGE = (110, 240)


class Look(TypedDict, total=False):
    """How a curve is drawn, as keyword arguments of matplotlib's `plot`."""

    color: str
    marker: str
    markerfacecolor: str
    markeredgecolor: str
    markeredgewidth: float
    markersize: float
    alpha: float
    rasterized: bool
    linewidth: float
    markevery: int
    linestyle: str
    label: str


def look_at(index: int) -> Look:
    """Return the colour and the marker of a figure's curve number `index`."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


@contextmanager
def house_style() -> Iterator[None]:
    """Give the figures that are made and saved in this context the package's look."""
    with mpl.rc_context(_STYLE):
        yield


def plain(text: object) -> str:
    """Return a user's text as a label that is neither read as mathematics nor left out."""
    escaped = str(text).replace("$", r"\$")
    if escaped.startswith("_"):  # a legend would skip it
        return f" {escaped}"
    return escaped


class Picture(Figure):
    """A figure that a notebook shows, although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=110)
        return buffer.getvalue()


def panels(rows: int, columns: int, **options: Any) -> tuple[Figure, np.ndarray]:
    """Return a figure, free of pyplot's global state, and its 2-D array of axes."""
    width = max(4.2 * columns, 6.0)
    height = 3.2 * rows + 0.7
    figure = Picture(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def mark_missing(axes: Axes, names: Sequence[str]) -> None:
    """Say in an empty panel what it would show, had that been run."""
    text = "\n".join(["Missing:", *map(plain, names)])
    axes.annotate(text, (0.5, 0.5), xycoords=axes, ha="center", va="center", color="0.35", size=8)
    axes.set(xscale="linear", yscale="linear", xticks=[], yticks=[])


def save_figure(figure: Figure, numbers: pd.DataFrame, stem: Path) -> None:
    """Write STEM.png and STEM.pdf, and the plotted numbers as STEM.csv."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    dpi = round(np.clip(_PIXELS_WIDE / figure.get_figwidth(), *_DPI_RANGE))
    figure.draw_without_rendering()  # a first layout can change the ticks, and so cut off a label
    figure.savefig(f"{stem}.png", dpi=dpi)
    figure.set_layout_engine("none")  # it has settled, and is slow
    figure.savefig(f"{stem}.pdf", dpi=dpi, metadata={"CreationDate": None})
    write_csv(numbers, Path(f"{stem}.csv"))
