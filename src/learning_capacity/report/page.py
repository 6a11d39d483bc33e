"""The report as one HTML page that needs no other file, no script and no network."""

import base64

from ..advice.description import describe_curve
from ..origin import __version__
from ..plots.pages import render
from ..results.segments import MIX
from .content import ReportContent
from .text_tables import overview_table, plan_table, result_table, segment_table, table_note

# Of a long curve, so many sizes are shown. curve.csv has them all.
_SIZES_ON_THE_PAGE = 60
_SIZES_IN_A_NOTEBOOK = 8


def render_page(report: ReportContent, figures: dict[str, bytes]) -> str:
    """Return the page, with these PNG files inside it."""
    results = report.results
    return render(
        __package__,
        "page.html",
        report=report,
        overview=overview_table(report),
        purchases=report.plan and plan_table(report.plan),
        segments=report.segments and segment_table(report.segments),
        descriptions={name: describe_curve(results[name].metric()) for name in results},
        tables={name: result_table(report, results[name], _SIZES_ON_THE_PAGE) for name in results},
        score_title=report.score and report.first.metric(report.score).title,
        shown_title=report.chosen.metric(report.shown_metric).title,
        note=table_note(report),
        mix=MIX,
        images={name: base64.b64encode(png).decode() for name, png in figures.items()},
        version=__version__,
    )


def render_for_notebook(report: ReportContent) -> str:
    """Return the decision with a table: of one model's sizes, or of several models."""
    if len(report.results) > 1:
        rows = overview_table(report)
        note = "Brackets are 95% intervals."
    else:
        rows = result_table(report, report.first, _SIZES_IN_A_NOTEBOOK)
        note = f"{table_note(report)} {report.held_out_note}"
    return render(__package__, "notebook.html", report=report, rows=rows, note=note)
