"""The report as one HTML page that needs no other file, no script and no network."""

import base64
from typing import Any

from ..origin import __version__
from ..plots.pages import render
from ..results.segments import MIX
from .content import Report
from .readable import plan_table, result_table, segment_table, table_note

_MOST_LINES = 60  # of a table; curve.csv has them all


def render_page(report: Report, figures: dict[str, bytes]) -> str:
    return _render(
        "page.html",
        report,
        _MOST_LINES,
        score=report.score and report.results[0].metric(report.score).title,
        pictured=report.results[0].metric(report.pictured).title,
        purchases=report.plan and plan_table(report.plan),
        segments=report.segments and segment_table(report.segments),
        mix=MIX,
        images={name: base64.b64encode(png).decode() for name, png in figures.items()},
        version=__version__,
    )


def render_for_notebook(report: Report) -> str:
    return _render("notebook.html", report, 8)


def _render(template: str, report: Report, lines: int, **more: Any) -> str:
    tables = [(result, result_table(report, result, lines)) for result in report.results]
    return render(
        __package__, template, report=report, tables=tables, note=table_note(report), **more
    )
