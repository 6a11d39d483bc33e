"""The report's figures, as PNG."""

import io
import warnings

from matplotlib.figure import Figure

from ..plots.results import Shown, draw_decision, draw_differences, draw_metric, plot_results
from ..plots.style import house_style, panels
from ..results.result import Result
from .content import Report
from .readable import number


def render_figures(report: Report) -> dict[str, bytes]:
    with house_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a model's name in a script the font lacks
        figures = {"decision.png": plot_decision(report)}
        if report.has_loss:
            figures["capacity.png"] = plot_capacity(report)
        if report.score:
            figures["scores.png"] = plot_scores(report)
        if report.segments:
            figures["segments.png"] = report.segments.plot()
        return {name: _png(figure) for name, figure in figures.items()}


def shown(result: Result, metric: str) -> Shown:
    goal = result.goal if metric == result.record.metric else None
    capacity = (result.curve, result.chords) if result.has_loss else None
    return Shown(result.name, result.metric(metric), goal, result.regime, capacity)


def plot_decision(report: Report) -> Figure:
    figure, ((axes,),) = panels(1, 1)
    figure.set_figwidth(7.5)
    results = [shown(result, report.pictured) for result in report.results]
    draw_decision(axes, results, report.plan.next_rows if report.plan else None)
    return figure


def plot_capacity(report: Report) -> Figure:
    """U and C. Regressions share the smallest σ here: on their own, all would end at U = 0.5."""
    sigmas = [result.noise_std for result in report.results if result.noise_std]
    sigma = min(sigmas) if len(sigmas) > 1 else None
    figure = plot_results([shown(each.on_scale(sigma), "log_loss") for each in report.results])
    if sigma is None:
        return figure
    note = f"All models are drawn with σ = {number(sigma)}, the best RMSE."
    figure.supxlabel(f"{note} The tables use each model's own.", fontsize=8, color="0.3")
    return figure


def plot_scores(report: Report) -> Figure:
    """The score against N and, for several models, each one's difference from the first."""
    assert report.score is not None
    against_first = [c for c in report.comparisons if c.names[0] == report.results[0].name]
    figure, (row,) = panels(1, 2 if against_first else 1)
    draw_metric(
        row[0],
        [shown(r, report.score)._replace(training=report.training(r)) for r in report.results],
    )
    if against_first:
        draw_differences(row[1], [comparison.shown() for comparison in against_first])
    return figure


def _png(figure: Figure) -> bytes:
    for axes in figure.axes:
        if legend := axes.get_legend():  # the baseline spans its panel, and may pass behind
            legend.set_frame_on(True)
            legend.get_frame().set(edgecolor="none", alpha=0.9)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=180)
    return buffer.getvalue()
