"""The report's plots, as PNG files."""

import io
import warnings

from matplotlib.figure import Figure

from ..plots.decision import draw_decision
from ..plots.results import Plotted, draw_differences, draw_metric, plot_results
from ..plots.style import house_style, panels
from ..results.result import Result
from ..wording import figure as rounded
from .content import ReportContent

_DOTS_PER_INCH = 140


def render_figures(report: ReportContent) -> dict[str, bytes]:
    """Return each plot under its file's name."""
    with house_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a model's name in a script the font lacks
        figures = {"decision.png": plot_decision(report)}
        if report.has_loss:
            figures["capacity.png"] = plot_capacity(report)
        if report.score:
            figures["scores.png"] = plot_scores(report)
        if report.segments:
            figures["segments.png"] = report.segments.plot()
        return {name: as_png(figure) for name, figure in figures.items()}


def plotted(result: Result, metric: str) -> Plotted:
    """Gather what a plot needs of one model in one metric."""
    return Plotted(
        name=result.name,
        metric=result.metric(metric),
        goal=result.goal if metric == result.record.metric else None,
        regime=result.regime,
        capacity=(result.curve, result.chords) if result.has_loss else None,
    )


def plot_decision(report: ReportContent) -> Figure:
    """Draw the chosen model with its forecast, and the others faintly behind it."""
    figure, ((axes,),) = panels(1, 1)
    figure.set_size_inches(7.5, 3.8)
    curves = {name: result.metric(report.shown_metric) for name, result in report.results.items()}
    decision = report.decision
    chosen = curves.pop(decision.model)
    draw_decision(
        axes,
        Plotted(decision.model, chosen, report.ranking.case.goal),
        next_rows=round(chosen.rows) + decision.rows,
        others=curves,
    )
    return figure


def plot_capacity(report: ReportContent) -> Figure:
    """Draw U and C. Regressions share the smallest σ, or all would end at U = 0.5."""
    results = report.results.values()
    sigmas = [result.noise_std for result in results if result.noise_std]
    sigma = min(sigmas) if len(sigmas) > 1 else None
    figure = plot_results([plotted(result.on_scale(sigma), "log_loss") for result in results])
    if sigma is not None:
        note = (
            f"All models are drawn with σ = {rounded(sigma)}, the best RMSE. "
            "The tables use each model's own."
        )
        figure.supxlabel(note, fontsize=8, color="0.3")
    return figure


def plot_scores(report: ReportContent) -> Figure:
    """Draw the score and, for several models, each one's difference from the first."""
    assert report.score is not None
    differences = [
        comparison.for_plot()
        for comparison in report.comparisons
        if comparison.names[0] == report.first.name
    ]
    curves = [
        plotted(result, report.score)._replace(training=report.training(result))
        for result in report.results.values()
    ]
    figure, (row,) = panels(1, 2 if differences else 1)
    draw_metric(row[0], curves)
    if differences:
        draw_differences(row[1], differences)
    return figure


def as_png(figure: Figure) -> bytes:
    for axes in figure.axes:
        axes.minorticks_off()  # they take a third of the time to draw
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=_DOTS_PER_INCH, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()
