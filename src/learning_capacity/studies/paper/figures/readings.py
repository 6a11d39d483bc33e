"""Every curve's C under both protocols and by every estimator, so one thing changes at a time.

C is the learning capacity at the sample size N. An estimator reads it off the held-out losses U, by
a fit or by their slopes. The leak is that the paper's protocol tests a model on some rows that it
trained on.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ....plots.curves import CAPACITY_LABEL, log_x
from ....plots.style import look_at, mark_missing, panels, plain
from ...curve import ESTIMATORS, Curve, largest_common_size
from ...drawing import Drawn, joined
from ...numbers import Numbers
from .. import published
from ..methods import PAPERS_METHOD, PROTOCOL_TITLES, PROTOCOL_VALUES, View

_CURVE_COLUMNS = ["experiment", "dataset", "learner"]
# The log axis starts here, and any lower C is drawn at this value.
_LEAST_SHOWN = 10
# Between the marks of one curve, where 1 is the distance between two curves.
_MARK_SPACING = 0.135


def reading_table(numbers: Numbers) -> pd.DataFrame:
    """Return each curve's C, at the largest N that it reaches under both protocols."""
    groups: dict[tuple[str, str, str], list[Curve]] = {}
    for curve in numbers.all_curves:
        if curve.protocol in PROTOCOL_VALUES:
            groups.setdefault((curve.experiment, curve.dataset, curve.learner), []).append(curve)
    view = View(numbers, PAPERS_METHOD)
    in_table1 = view.image_networks() + view.curves("synthetic")
    return joined(
        _readings(curves, any(c in in_table1 for c in curves)) for curves in groups.values()
    )


def _readings(curves: Sequence[Curve], is_in_table1: bool) -> pd.DataFrame:
    """Return a row for each protocol and estimator of one learner on one dataset."""
    size = largest_common_size(curves)
    theirs = np.nan
    if is_in_table1 and round(size) == published.LARGEST_SIZE:
        theirs = published.CAPACITIES.get(published.key_of(curves[0]), np.nan)
    curves = sorted(curves, key=lambda curve: not curve.as_printed)  # the paper's protocol first
    readings = [curve.read_by(estimator) for estimator in ESTIMATORS for curve in curves]
    rows = []
    for curve in readings:
        if curve.fit is None and curve.estimator != "chords":
            continue
        capacity = curve.capacity(size)
        rows.append(
            {
                "experiment": curve.experiment,
                "dataset": curve.dataset,
                "learner": curve.learner,
                "data": curve.data_label,
                "model": curve.learner_label,
                "recipe": curve.setup.recipe,
                "split": PROTOCOL_VALUES[curve.protocol],
                "estimator": curve.estimator,
                "N": round(size),
                "models": curve.models,
                "capacity": capacity.value,
                "capacity_low": capacity.low,
                "capacity_high": capacity.high,
                "published": theirs,
                "note": "; ".join(_caveats(curve)),
            }
        )
    return pd.DataFrame(rows)


def _caveats(curve: Curve) -> list[str]:
    """List the reasons to doubt a curve's C."""
    caveats = []
    if curve.is_estimate:
        caveats.append("estimated from the models without the leak")
    if curve.fit and curve.fit.status == "lack of fit":
        caveats.append("the fit misses U by more than its error")
    if curve.fit and curve.fit.bound:
        caveats.append(f"on a bound: {curve.fit.bound}")
    return caveats


def readings(numbers: Numbers) -> Drawn:
    """Draw the `reading_table`, in a panel for each family of models."""
    table = reading_table(numbers)
    figure, (row,) = panels(1, 3)
    figure.set_size_inches(16, 11)
    if "capacity" not in table:
        mark_missing(row[0], ["every curve"])
        return Drawn(figure, table, f"Scale {numbers.scale}.")

    is_network = table["recipe"].str.contains("epochs")
    is_in_sweep = table["experiment"] == "widths"
    groups = {
        "Networks": table[is_network & ~is_in_sweep],
        "The sweep of widths": table[is_in_sweep],
        "Forests and k-NN": table[~is_network],
    }
    for axes, (title, group) in zip(row, groups.items(), strict=True):
        axes.set_title(title)
        if len(group):
            _draw_group(axes, group)
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    footnote = (
        "C is at the largest N that both protocols reach. In brackets are the models at that size, "
        "by the paper's protocol and then, if they differ, without the leak. Bars are 95% "
        f"intervals, and run off the axis where they reach 0. A mark at the left edge is under "
        f"{_LEAST_SHOWN}. Scale {numbers.scale}."
    )
    return Drawn(figure, table, footnote)


def _draw_group(axes: Axes, table: pd.DataFrame) -> None:
    """Draw a line of marks for each curve. Colour is the estimator, and an open mark no leak."""
    line_of_row = table.groupby(_CURVE_COLUMNS, sort=False).ngroup()
    kinds = [(estimator, protocol) for estimator in ESTIMATORS for protocol in PROTOCOL_VALUES]
    for order, (estimator, protocol) in enumerate(kinds):
        rows = table[
            (table["estimator"] == estimator) & (table["split"] == PROTOCOL_VALUES[protocol])
        ]
        places_from_centre = order - (len(kinds) - 1) / 2
        heights = line_of_row[rows.index] + _MARK_SPACING * places_from_centre
        shown = rows[["capacity", "capacity_low", "capacity_high"]].clip(lower=_LEAST_SHOWN)
        look = look_at(ESTIMATORS.index(estimator))
        look["markerfacecolor"] = look["color"] if protocol == "paper" else "white"
        look["label"] = f"{estimator}, {PROTOCOL_TITLES[protocol]}"
        axes.hlines(
            heights, shown["capacity_low"], shown["capacity_high"], look["color"], linewidth=0.9
        )
        axes.plot(shown["capacity"], heights, **look | {"linestyle": ""})

    curves = table.groupby(line_of_row)
    theirs = curves["published"].first()
    axes.plot(theirs, theirs.index, "*", markersize=10, color="0.2", label="the paper's Table 1")
    labels = [_label(rows) for _, rows in curves]
    axes.set_yticks(range(len(labels)), labels, fontsize=7.5)
    axes.set_yticks(np.arange(len(labels)) + 0.5, minor=True)
    axes.grid(axis="y", which="major", visible=False)
    axes.grid(axis="y", which="minor", visible=True)
    highest = max(table["capacity"].max(), _LEAST_SHOWN)
    axes.set(ylim=(len(labels) - 0.5, -0.5), xlim=(0.9 * _LEAST_SHOWN, 3 * highest))
    log_x(axes, CAPACITY_LABEL)


def _label(rows: pd.DataFrame) -> str:
    """Name a curve in two lines: its model, and its data with the size and the counts of models."""
    first = rows.iloc[0]
    model = ", ".join(filter(None, [first["model"], first["recipe"]]))
    data, _, _ = first["data"].partition(" (")
    counts = ", ".join(map(str, rows["models"].unique()))
    return plain(f"{model}\n{data}, N = {first['N']:,} ({counts})")
