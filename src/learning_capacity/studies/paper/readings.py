"""Every curve's C under both splits and both estimators, so that one thing changes at a time."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...plots.curves import CAPACITY_LABEL, log_x
from ...plots.style import look_at, mark_missing, panels, plain
from ...stats.interval import interval_columns
from ..numbers import ESTIMATORS, PROTOCOL_TITLES, Curve, Numbers
from .claims import IMAGES
from .curve_figures import Drawn, gathered
from .published import PAPER_SIZE, PUBLISHED, published_key
from .recipe import nearest_the_paper
from .sweep import common_top

_NAMES = ["experiment", "dataset", "learner"]


def reading_table(numbers: Numbers) -> pd.DataFrame:
    """On the paper's axis, at the largest N that a curve reaches under both splits."""
    groups: dict[tuple[str, ...], list[Curve]] = {}
    for curve in numbers.all_curves:
        if curve.ok and curve.protocol in PROTOCOL_TITLES:
            groups.setdefault((curve.experiment, curve.dataset, curve.learner), []).append(curve)
    nearest = nearest_the_paper(numbers.curves(*IMAGES, "synthetic"))
    return gathered([_readings(curves, curves[0] in nearest) for curves in groups.values()])


def _readings(curves: list[Curve], is_in_table_1: bool) -> pd.DataFrame:
    size = common_top(curves)
    views = [curve.read_by(estimator) for estimator in ESTIMATORS for curve in curves]
    views = [view for view in views if view.by_sigmoid or view.estimator == "chords"]
    first = curves[0]
    theirs = PUBLISHED.get(published_key(first)) if round(size) == PAPER_SIZE else None
    return pd.DataFrame(
        dict(zip(_NAMES, (first.experiment, first.dataset, first.learner), strict=True))
        | {"data": first.data_label, "model": first.learner_label, "recipe": first.setup.recipe}
        | {"split": [PROTOCOL_TITLES[view.protocol] for view in views]}
        | {"estimator": [view.estimator for view in views], "N": round(size)}
        | {"models": [view.models for view in views]}
        | interval_columns("capacity", [view.at(size, "capacity") for view in views])
        | {"published": theirs.capacity[0] if theirs and is_in_table_1 else np.nan}
        | {"note": ["; ".join(caveats(view)) for view in views]}
    )


def caveats(curve: Curve) -> list[str]:
    found = ["the models of the other split"] if curve.is_borrowed else []
    if curve.by_sigmoid and curve.sigmoid_misfits:
        found.append("the fit misses U by more than its error")
    if curve.by_sigmoid and curve.sigmoid.bound:
        found.append(f"on a bound: {curve.sigmoid.bound}")
    return found


def readings(numbers: Numbers) -> Drawn:
    table = reading_table(numbers)
    figure, (row,) = panels(1, 3)
    figure.set_size_inches(16, 9.5)
    if "capacity" not in table:
        mark_missing(row[0], ["no curve"])
        return figure, table, f"Scale {numbers.scale}."
    is_network, is_sweep = table["recipe"].str.contains("epochs"), table["experiment"] == "widths"
    parts = {"Networks": is_network & ~is_sweep, "The sweep of widths": is_sweep}
    for axes, (title, own) in zip(
        row, (parts | {"Forests and k-NN": ~is_network}).items(), strict=True
    ):
        axes.set_title(title)
        if own.any():
            _draw(axes, table[own])
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    note = (
        f"Scale {numbers.scale}. C at the largest N that both splits reach, on the paper's axis. "
        "In brackets are the models at that size, as printed and then, if they differ, without the "
        "leak. Colour is the estimator, and a full mark is the split as printed. Bars are 95% "
        "intervals, and run off the axis where they reach 0. A mark at the left edge is under 10."
    )
    return figure, table, note


def _draw(axes: Axes, table: pd.DataFrame) -> None:
    place = table.groupby(_NAMES, sort=False).ngroup()
    for order, ((estimator, split), own) in enumerate(
        table.groupby(["estimator", "split"], sort=False)
    ):
        look, y = look_at(ESTIMATORS.index(str(estimator))), place[own.index] + 0.19 * (order - 1.5)
        value, low, high = (own[f"capacity{end}"].clip(lower=10) for end in ("", "_low", "_high"))
        axes.hlines(y, low, high, color=look["color"], linewidth=0.9)
        fill = look["color"] if split == PROTOCOL_TITLES["paper"] else "white"
        axes.plot(value, y, linestyle="", mfc=fill, label=f"{estimator}, {split}", **look)
    first = table.groupby(place).first()
    axes.plot(first["published"], first.index, "*", ms=10, color="0.2", label="the paper's Table 1")
    models = (first["model"] + ", " + first["recipe"]).str.removesuffix(", ")
    data = first["data"].str.partition(" (")[0] + first["N"].map(", N = {:,}".format)
    data += table.groupby(place)["models"].agg(
        lambda own: f" ({', '.join(map(str, own.unique()))})"
    )
    labels = [plain(f"{model}\n{own}") for model, own in zip(models, data, strict=True)]
    axes.set_yticks(range(len(labels)), labels, fontsize=7.5)
    axes.set_yticks(np.arange(len(labels)) + 0.5, minor=True)
    axes.grid(axis="y", which="major", visible=False)
    axes.grid(axis="y", which="minor", visible=True)
    axes.set(ylim=(max(len(labels), 1) - 0.5, -0.5), xlim=(9, 3 * max(table["capacity"].max(), 10)))
    log_x(axes, CAPACITY_LABEL)
