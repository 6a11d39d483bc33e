"""Results go to standard output; progress and warnings go to standard error."""

import io
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console

from ..results.segments import MIX
from .as_json import report_json
from .content import Report
from .readable import plan_table, result_table, segment_table, table_note


class Terminal:
    def __init__(self, json: bool) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a label must not crash an ASCII terminal
            sys.stdout.reconfigure(errors="backslashreplace")
        self.json = json
        self.errors = _console(stderr=True)
        self.output = self.errors if json else _console(stderr=False)

    def status(self, text: str) -> None:
        self.errors.print(text)

    def warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self.errors.print(f"Warning: {warning}", style="yellow")

    def show_input(self, summary: Sequence[str], warnings: Iterable[str]) -> None:
        self.output.print(summary[0], style="bold")
        for line in summary[1:]:
            self.output.print(f"  {line}")
        self.warn(warnings)

    def show_report(self, report: Report, page: Path | None) -> None:
        if self.json:
            print(report_json(report))
        else:
            self._show_results(report)
        if page is not None:
            self.output.print(f"\nReport: {page}")

    def _show_results(self, report: Report) -> None:
        say = self.output.print
        for result in report.results:
            trend = f" (trend of C: {result.regime})" if report.has_loss else ""
            say(f"\n{result.name}{trend}", style="bold")
            for line in _aligned(
                result_table(report, result, most=10 if report.task is None else 5)
            ):
                say(line, soft_wrap=True)
            say(result.advice)
            if report.task is None and report.has_loss:
                say(result.sigmoid.message)
        if report.comparisons:
            say("\nComparison", style="bold")
        for comparison in report.comparisons:
            say(comparison.summary)
        say(f"\n{table_note(report)} {report.held_out}".rstrip(), style="dim")
        if report.segments:
            say(f"\nSegments for {report.best.name}, the worst first", style="bold")
            for line in _aligned(segment_table(report.segments, most=12)):
                say(line, soft_wrap=True)
            say(f"segments.csv has all {len(report.segments)}. {MIX}", style="dim")
        if report.checks:
            say("\nThe earlier forecast", style="bold")
        for line in report.checked:
            say(line)
        if report.plan:
            say(f"\nPlan for {report.plan.name}", style="bold")
            for line in _aligned(plan_table(report.plan)):
                say(line, soft_wrap=True)
        say("\nVerdict", style="bold")
        for paragraph in report.decision:
            say(paragraph)


def _console(stderr: bool) -> Console:
    """Prints the user's text as it is, and wraps lines only for a person to read."""
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    console.soft_wrap = not console.is_terminal
    return console


def _aligned(rows: list[list[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join(["", row[0].rjust(first), *map(str.ljust, row[1:], widths)]).rstrip()
        for row in rows
    ]
