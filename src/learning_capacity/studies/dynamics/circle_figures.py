"""Figures of training on the two circles, with a row for each optimiser and a column per depth.

A layer's weights are W = ρ V: its norm times its direction. The column `rho` is the product of the
norms. A run *separates* the data once its smallest margin y f(x) stays positive. A *variant* is a
way to train ρ and V, and a *setting* an optimiser at one depth. Rows `on_grid` are the steps that
every run records.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...plots.style import COLOURS, Look, panels
from ..drawing import Drawn
from ..numbers import AnalysisResult
from .descriptions import (
    OPTIMISERS,
    RUN_COLUMNS,
    SETTING_COLUMNS,
    VARIANT_COLUMNS,
    figure_of,
    setting_name,
)

_VARIANT_LOOKS: dict[str, Look] = {
    "fixed_norm": {"label": "case 1: ρ fixed", "color": COLOURS[2], "linestyle": "-."},
    "lagrange": {"label": "case 2: multiplier", "color": COLOURS[1]},
    "renormalised": {"label": "case 2: renormalised", "color": COLOURS[4], "linestyle": "--"},
    "unconstrained": {"label": "case 3: unconstrained", "color": COLOURS[6]},
}
_AXIS_LABELS = {
    "rho": "ρ, the product of the norms",
    "distance": "distance from the final V\nof the unconstrained run",
    "margin": "margin, min y f",
    "normalised_margin": "normalised margin",
}
_FAILURE_MARKERS = {"lost separation": "v", "never separated": "x", "diverged": "*"}
# Failed runs are marked right of the last step, between these multiples of it.
_FAILURES_FROM = 1.04
_FAILURES_TO = 1.29


def draw_curves(result: AnalysisResult, column: str) -> Drawn:
    """Draw one column of the table against the step, with a line for each variant."""
    figure, grid = _grid(result)
    summaries = []
    for axes, runs in _panel_per_setting(grid, result.table[result.table["on_grid"]]):
        for look, variant_runs in _by_variant(runs):
            summary = _quartiles(variant_runs, column)
            steps = summary["step"]
            axes.plot(steps, summary[column], **look)
            shade: Look = {"color": look["color"], "alpha": 0.12, "linewidth": 0}
            axes.fill_between(steps, summary["low"], summary["high"], **shade)
            summaries.append(summary)
        _mark_separation(axes, runs.drop_duplicates(RUN_COLUMNS))
        axes.set(xlabel="step", ylabel=_AXIS_LABELS[column])
        if column == "rho":
            axes.set_yscale("log")
        elif "margin" in column:
            _cut_off_negative_margins(axes)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5)

    footnote = "Lines are medians over all seeds, separated or not, and shades are quartiles."
    if "margin" in column:
        footnote += " Deep negative margins are cut off."
    return Drawn(figure, pd.concat(summaries), footnote)


def draw_separation(result: AnalysisResult) -> Drawn:
    """Draw the step at which each run separates the data, on a line for each variant."""
    figure, grid = _grid(result, sharey=True)
    table = result.table[result.table["on_grid"]].drop_duplicates(RUN_COLUMNS, keep="last")
    for axes, runs in _panel_per_setting(grid, table):
        last_step = runs["step"].max()
        labels = []
        for height, (look, seeds) in enumerate(_by_variant(runs)):
            heights = np.full(len(seeds), height)
            axes.plot(seeds["separated_at"], heights, "o", color=look["color"], alpha=0.7)
            failures = seeds.loc[seeds["status"] != "separated", "status"].sort_values()
            slots = np.linspace(_FAILURES_FROM, _FAILURES_TO, len(seeds), endpoint=False)
            for slot, status in zip(slots, failures, strict=False):
                axes.plot(slot * last_step, height, _FAILURE_MARKERS[status], color="0.25")
            labels.append(look["label"])
        axes.axvline(last_step, color="0.3", linewidth=0.8)
        axes.set_yticks(range(len(labels)), labels)
        axes.set_xticks(np.linspace(0, last_step, 4))
        axes.set(xlim=(0, 1.3 * last_step), xlabel="step of separation")

    keys = []
    for status, marker in _FAILURE_MARKERS.items():
        keys += grid[0, 0].plot([], [], marker, color="0.25", label=status)
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys))
    footnote = "One mark per seed; those right of the line end without separating the data."
    return Drawn(
        figure, table[[*RUN_COLUMNS, "status", "separated_at", "final_test_error"]], footnote
    )


def draw_support(result: AnalysisResult) -> Drawn:
    """Draw the margin of one run in each setting, with a dot at each change of support vector."""
    figure, grid = _grid(result)
    table = result.table[result.table["traced"]]  # these runs have a row at every change
    table = table.assign(changed=table.groupby(RUN_COLUMNS)["support_changes"].diff() > 0)
    for axes, run in _panel_per_setting(grid, table):
        changes = run[run["changed"]]
        axes.plot(run["step"], run["normalised_margin"], color="0.4", linewidth=0.7)
        dots: Look = {"color": COLOURS[1], "markersize": 2.5, "rasterized": True}
        axes.plot(changes["step"], changes["normalised_margin"], ".", **dots)
        seed, status, separated_at = run.iloc[0][["seed", "status", "separated_at"]]
        if status == "separated":
            axes.axvline(separated_at, color="0.3", linestyle=":")
        axes.axhline(0, color="0.3", linewidth=0.6)
        axes.set_title(f"{axes.get_title()}\nseed {seed}, {status}: {len(changes):,} changes")
        axes.set(xlabel="step", ylabel=_AXIS_LABELS["normalised_margin"])
    footnote = (
        "The first unconstrained run that separates the data (dotted line). A dot is a step at "
        "which another row takes over the smallest margin."
    )
    return Drawn(figure, table[[*RUN_COLUMNS, "step", "normalised_margin", "changed"]], footnote)


def _grid(result: AnalysisResult, **options: Any) -> tuple[Figure, np.ndarray]:
    """Return a panel for each setting, with room for the legend."""
    figure, grid = panels(len(OPTIMISERS), result.table["matrices"].nunique(), **options)
    figure.set_figwidth(figure.get_figwidth() + 1.5)
    return figure, grid


def _panel_per_setting(
    grid: np.ndarray, table: pd.DataFrame
) -> Iterator[tuple[Axes, pd.DataFrame]]:
    """Yield each panel, with its title set, and the rows of its optimiser and depth."""
    for axes, (setting, runs) in zip(grid.flat, table.groupby(SETTING_COLUMNS), strict=True):
        axes.set_title(setting_name(*setting))
        yield axes, runs


def _by_variant(runs: pd.DataFrame) -> Iterator[tuple[Look, pd.DataFrame]]:
    """Yield the look and the rows of each variant. Each penalty counts as one."""
    by_penalty = runs[runs["variant"] == "penalty"].groupby("penalty")
    shades = mpl.colormaps["Blues"](np.linspace(0.35, 1, len(by_penalty)))
    for shade, (penalty, rows) in zip(shades, by_penalty, strict=True):
        yield {"label": f"penalty λ = {penalty:g}", "color": shade, "linewidth": 1}, rows
    for variant, look in _VARIANT_LOOKS.items():
        yield look, runs[runs["variant"] == variant]


def _quartiles(runs: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return, for each step, a column's median over seeds and its quartiles `low` and `high`."""
    by_step = runs.groupby([*VARIANT_COLUMNS, "step"])[column]
    quartiles = by_step.quantile(np.array([0.25, 0.5, 0.75])).unstack()
    return quartiles.set_axis(["low", column, "high"], axis=1).reset_index()


def _mark_separation(axes: Axes, runs: pd.DataFrame) -> None:
    """Shade the steps at which most runs separate the data. `runs` has one row for each."""
    steps = runs["separated_at"].dropna()
    axes.set_title(f"{axes.get_title()}: {len(steps)} of {len(runs)} runs separate")
    if len(steps):
        first, last = steps.quantile([0.1, 0.9])
        axes.axvspan(first, last, color="#F5EFD5", zorder=0, label="80% of the separations")
        axes.axvline(steps.median(), color="0.3", linestyle=":", label="median separation")


def _cut_off_negative_margins(axes: Axes) -> None:
    """Deep negative margins would flatten the growth after separation."""
    bottom, top = axes.get_ylim()
    if axes.dataLim.ymax > 0:
        axes.set_ylim(bottom=max(bottom, -top / 2))
    axes.axhline(0, color="0.3", linewidth=0.6)


separation = figure_of("trajectories", draw_separation)
norm = figure_of("trajectories", partial(draw_curves, column="rho"))
direction = figure_of("trajectories", partial(draw_curves, column="distance"))
margin = figure_of("trajectories", partial(draw_curves, column="margin"))
normalised_margin = figure_of("trajectories", partial(draw_curves, column="normalised_margin"))
support = figure_of("trajectories", draw_support)
