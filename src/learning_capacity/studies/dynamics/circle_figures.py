"""Figures of training on the two circles: a row per optimiser, a column per depth."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...plots.style import COLOURS, Look, panels
from ..numbers import Run
from .results import RUN, Drawn, figure_of, setting_name

_VARIANTS: dict[str, Look] = {
    "fixed_norm": {"label": "case 1: ρ fixed", "color": COLOURS[2], "linestyle": "-."},
    "lagrange": {"label": "case 2: multiplier", "color": COLOURS[1]},
    "renormalised": {"label": "case 2: renormalised", "color": COLOURS[4], "linestyle": "--"},
    "unconstrained": {"label": "case 3: unconstrained", "color": COLOURS[6]},
}
_LABELS = {
    "rho": "ρ, the product of the norms",
    "distance": "distance from the final V\nof the unconstrained run",
    "margin": "margin, min y f",
    "normalised_margin": "normalised margin",
}
_FAILURES = {"lost separation": "v", "never separated": "x", "diverged": "*"}


def draw_curves(results: Run, column: str) -> Drawn:
    figure, places = _grid(results)
    table, summaries = results.table[results.table.on_grid], []
    for axes, runs in _settings(places, table):
        for style, variant in _variants(runs):
            summary = variant.groupby([*RUN[:-1], "step"])[column].quantile(
                np.array([0.25, 0.5, 0.75])
            )
            summary = summary.unstack().set_axis(["low", column, "high"], axis=1).reset_index()
            axes.plot(summary.step, summary[column], **style)
            axes.fill_between(
                summary.step, summary.low, summary.high, color=style["color"], alpha=0.12, lw=0
            )
            summaries.append(summary)
        _mark_separation(axes, runs.drop_duplicates(RUN))
        axes.set(xlabel="step", ylabel=_LABELS[column])
        if column == "rho":
            axes.set_yscale("log")
        elif column != "distance":
            _scale_margins(axes)
    _legend(figure, places[0, 0])
    how = "Lines are medians over all seeds, separated or not, and shades are quartiles."
    if "margin" in column:
        how += " Deep negative margins are cut off."
    return figure, pd.concat(summaries), how


def draw_separation(results: Run) -> Drawn:
    figure, places = _grid(results, sharey=True)
    table = results.table[results.table.on_grid].drop_duplicates(RUN, keep="last")
    for axes, runs in _settings(places, table):
        last, labels = runs.step.max(), []
        for height, (style, variant) in enumerate(_variants(runs)):
            axes.plot(
                variant.separated_at,
                np.full(len(variant), height),
                "o",
                color=style["color"],
                alpha=0.7,
            )
            failed = variant.status[variant.status != "separated"].sort_values()
            for slot, status in enumerate(failed):
                place = last * (1.04 + 0.25 * slot / len(variant))
                axes.plot(place, height, _FAILURES[status], color="0.25")
            labels.append(style["label"])
        axes.axvline(last, color="0.3", linewidth=0.8)
        axes.set_yticks(range(len(labels)), labels)
        axes.set(xlim=(0, 1.3 * last), xticks=np.linspace(0, last, 4), xlabel="step of separation")
    keys = [places[0, 0].plot([], [], m, color="0.25", label=s)[0] for s, m in _FAILURES.items()]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys))
    how = "One mark per seed; those right of the line end without separating the data."
    return figure, table[[*RUN, "status", "separated_at", "final_test_error"]], how


def draw_support(results: Run) -> Drawn:
    figure, places = _grid(results)
    table = results.table[results.table.traced]
    table = table.assign(changed=table.groupby(RUN).support_changes.diff() > 0)
    for axes, run in _settings(places, table):
        marked, first = run[run.changed], run.iloc[0]
        axes.plot(run.step, run.normalised_margin, color="0.4", linewidth=0.7)
        axes.plot(
            marked.step,
            marked.normalised_margin,
            ".",
            color=COLOURS[1],
            markersize=2.5,
            rasterized=True,
        )
        if first.status == "separated":
            axes.axvline(first.separated_at, color="0.3", linestyle=":")
        axes.axhline(0, color="0.3", linewidth=0.6)
        title = f"{axes.get_title()}\nseed {first.seed}, {first.status}: {len(marked):,} changes"
        axes.set(title=title, xlabel="step", ylabel=_LABELS["normalised_margin"])
    how = (
        "The first unconstrained run that separates the data (dotted line). A dot is a step at "
        "which another row takes over the smallest margin."
    )
    return figure, table[[*RUN, "step", "normalised_margin", "changed"]], how


def _grid(results: Run, **options: Any) -> tuple[Figure, np.ndarray]:
    figure, places = panels(2, results.table.matrices.nunique(), **options)
    figure.set_size_inches(figure.get_figwidth() + 1.5, figure.get_figheight() + 0.7)
    return figure, places


def _settings(places: np.ndarray, table: pd.DataFrame) -> Iterator[tuple[Axes, pd.DataFrame]]:
    for axes, (key, runs) in zip(places.flat, table.groupby(RUN[:2]), strict=True):
        axes.set_title(setting_name(*key))
        yield axes, runs


def _variants(runs: pd.DataFrame) -> Iterator[tuple[Look, pd.DataFrame]]:
    penalised = runs[runs.variant == "penalty"].groupby("penalty")
    shades = mpl.colormaps["Blues"](np.linspace(0.35, 1, len(penalised)))
    for shade, (penalty, variant) in zip(shades, penalised, strict=True):
        yield {"label": f"penalty λ = {penalty:g}", "color": shade, "linewidth": 1}, variant
    for name, style in _VARIANTS.items():
        yield style, runs[runs.variant == name]


def _mark_separation(axes: Axes, runs: pd.DataFrame) -> None:
    steps = runs.separated_at.dropna()
    axes.set_title(f"{axes.get_title()}: {len(steps)} of {len(runs)} runs separate")
    if len(steps):
        band = steps.quantile([0.1, 0.9])
        axes.axvspan(*band, color="#F5EFD5", zorder=0, label="80% of the separations")
        axes.axvline(steps.median(), color="0.3", linestyle=":", label="median separation")


def _scale_margins(axes: Axes) -> None:
    """Cut off deep negative margins, which would flatten the growth after separation."""
    bottom, top = axes.get_ylim()
    if axes.dataLim.ymax > 0:
        axes.set_ylim(bottom=max(bottom, -top / 2))
    axes.axhline(0, color="0.3", linewidth=0.6)


def _legend(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)


separation = figure_of("trajectories", draw_separation)
norm = figure_of("trajectories", partial(draw_curves, column="rho"))
direction = figure_of("trajectories", partial(draw_curves, column="distance"))
margin = figure_of("trajectories", partial(draw_curves, column="margin"))
normalised_margin = figure_of("trajectories", partial(draw_curves, column="normalised_margin"))
support = figure_of("trajectories", draw_support)
