"""The look of every figure, and how one is saved."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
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
    "pdf.fonttype": 42,
    "savefig.dpi": 130,
}


class Look(TypedDict, total=False):
    color: str
    marker: str
    markerfacecolor: str
    linewidth: float
    markevery: int
    linestyle: str
    label: str


def look_at(place: int) -> Look:
    return {"color": COLOURS[place % len(COLOURS)], "marker": MARKERS[place % len(MARKERS)]}


@contextmanager
def house_style() -> Iterator[None]:
    with mpl.rc_context(_STYLE):
        yield


def plain(text: object) -> str:
    """Someone else's text as a label: no mathematics, and not hidden from the legend."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


class Picture(Figure):
    """A figure that a notebook shows, although pyplot has never heard of it."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png", dpi=110)
        return buffer.getvalue()


def panels(rows: int, columns: int, **options: Any) -> tuple[Figure, np.ndarray]:
    """A figure, free of pyplot's global state, and its 2-D array of axes."""
    figure = Picture(figsize=(max(4.2 * columns, 6.0), 3.2 * rows + 0.7), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def mark_missing(axes: Axes, what: Sequence[str]) -> None:
    """Say inside the panel what it would show, had it been run."""
    if not what:
        return
    text = "Missing:\n" + "\n".join(plain(item) for item in what)
    if axes.has_data():  # a legend finds the emptiest corner
        blank = Line2D([], [], linestyle="")
        axes.add_artist(Legend(axes, [blank], [text], handlelength=0, labelcolor="0.35"))
    else:
        axes.annotate(text, (0.5, 0.5), xycoords=axes, ha="center", va="center", c="0.35", size=8)
        axes.set(xscale="linear", yscale="linear", xticks=[], yticks=[])


def save_figure(figure: Figure, numbers: pd.DataFrame, stem: Path, footnote: str) -> None:
    """Write STEM.pdf, STEM.png and the plotted numbers as STEM.csv.

    The footnote says which scale, protocol and data the figure came from.
    """
    wrapped = textwrap.fill(footnote, width=int(figure.get_figwidth() * 17))
    figure.supxlabel(plain(wrapped), fontsize=7.5, color="0.3", x=0.01, ha="left")
    stem.parent.mkdir(parents=True, exist_ok=True)
    figure.draw_without_rendering()  # a first layout can change the ticks, and so cut off a label
    figure.savefig(f"{stem}.png")
    figure.set_layout_engine("none")  # it has settled, and is slow
    figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
    write_csv(numbers, Path(f"{stem}.csv"))
