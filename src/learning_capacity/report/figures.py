"""The report's two figures, as PNG."""

import io
import warnings
from dataclasses import replace

from matplotlib.figure import Figure

from ..plots.results import draw_differences, draw_metric, plot_results
from ..plots.style import house_style, panels
from .content import Report
from .readable import number


def render_figures(report: Report) -> dict[str, bytes]:
    with house_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a model's name in a script the font lacks
        figures = {"capacity.png": plot_capacity(report)} if report.has_loss else {}
        if report.score:
            figures["scores.png"] = plot_scores(report)
        return {name: _png(figure) for name, figure in figures.items()}


def plot_capacity(report: Report) -> Figure:
    """U and C. Regressions share the smallest σ here: on their own, all would end at U = 0.5."""
    sigmas = [result.noise_std for result in report.results if result.noise_std]
    if len(sigmas) < 2:
        return plot_results(report.results, metric="log_loss")
    figure = plot_results(
        [
            replace(result, _measured=result._measured.scaled((sigma / min(sigmas)) ** 2))
            for result, sigma in zip(report.results, sigmas, strict=True)
        ],
        metric="log_loss",
    )
    note = f"All models are drawn with σ = {number(min(sigmas))}, the best RMSE."
    figure.supxlabel(f"{note} The tables use each model's own.", fontsize=8, color="0.3")
    return figure


def plot_scores(report: Report) -> Figure:
    """The score against N and, for several models, each one's difference from the first."""
    assert report.score is not None
    against_first = [c for c in report.comparisons if c.names[0] == report.results[0].name]
    figure, (row,) = panels(1, 2 if against_first else 1)
    draw_metric(row[0], report.results, report.score)
    if against_first:
        draw_differences(row[1], against_first)
    return figure


def _png(figure: Figure) -> bytes:
    for axes in figure.axes:
        if legend := axes.get_legend():  # the baseline spans its panel, and may pass behind
            legend.set_frame_on(True)
            legend.get_frame().set(edgecolor="none", alpha=0.9)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=180)
    return buffer.getvalue()
