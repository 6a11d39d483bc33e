"""A command's output. Results go to standard output; progress and warnings to standard error."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from rich.console import Console

from ..advice.description import describe_curve
from ..advisor.listener import Listener
from ..progress import Progress, bar, lines
from ..report.as_json import report_json
from ..report.public import Report
from ..report.text_tables import (
    TextTable,
    overview_table,
    plan_table,
    result_table,
    segment_table,
    table_note,
)
from ..results.segments import MIX
from .heartbeat import Heartbeat
from .streams import printing_to_stderr

if TYPE_CHECKING:
    from ..report.scaling import ScalingReport

# The rows that each kind of table shows. The report's files have them all.
_MOST_MODELS = 5
_MOST_SIZES = 5
_MOST_SIZES_OF_A_GIVEN_CURVE = 10
_MOST_SEGMENTS = 12


class Terminal(Listener):
    """Shows what was read, one small table and the decision, or with `details` every table."""

    wants_first_answer = True

    def __init__(self, json: bool, details: bool = False) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a label must not crash an ASCII terminal
            sys.stdout.reconfigure(errors="backslashreplace")
        self.json = json
        self.details = details
        self.errors = _console(stderr=True)
        # With --json, standard output must hold nothing but the JSON.
        self.output = self.errors if json else _console(stderr=False)
        self.heartbeat = Heartbeat(self.errors.print)

    def show_input(
        self, summary: Sequence[str], brief_summary: Sequence[str], warnings: Iterable[str]
    ) -> None:
        first, *others = summary if self.details or self.json else brief_summary
        self.output.print(first, style="bold")
        for line in others:
            self.output.print(f"  {line}")
        self.warn(warnings)

    def status(self, text: str) -> None:
        self.errors.print(text)
        self.heartbeat.note_output()

    def activity(self, text: str) -> None:
        self.heartbeat.activity = text

    def interim(self, answer: str) -> None:
        self.heartbeat.interim = answer

    def warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self.errors.print(f"Warning: {warning}", style="yellow")

    @contextmanager
    def progress(self, title: str) -> Iterator[Progress]:
        """Yield a `Progress` that draws a bar, or without a terminal updates the heartbeat."""
        self.activity(title)
        self.heartbeat.is_paused = self.errors.is_terminal
        try:
            through_heartbeat = lines(title, self.activity, every_seconds=0)
            with bar(title, otherwise=through_heartbeat) as show:
                yield show
        finally:
            self.heartbeat.is_paused = False

    def running_user_code(self) -> AbstractContextManager[None]:
        return printing_to_stderr()

    def show_report(self, report: Report) -> None:
        """Print the report as JSON or as text, and say where its page is."""
        if self.json:
            print(report_json(report))
        elif report.waiting:  # for exported trainings, so there are no curves to show
            self._show_headline(report)
        else:
            if self.details:
                self._show_details(report)
            self._show_segments(report)
            self._show_decision(report)
        if report.page:
            self.output.print(f"\nReport: {report.page}")

    def show_laws(self, report: "ScalingReport") -> None:
        """Print each scaling law's formula, its fit, its forecasts and its advice."""
        if self.json:
            print(report.as_json())
            return
        for name, law in report.laws.items():
            prefix = f"{name}: " if len(report.laws) > 1 else ""
            self._heading(f"{prefix}{law.formula}")
            self.output.print(f"  It misses the runs by {law.misfit:.1%} on average.\n")
            if self.details:
                self._table(report.parameter_table(name))
                self.output.print()
            self._table(report.outlook_table(name))
            self.output.print("  Brackets are 95% intervals.", style="dim")
            self.output.print(f"\n{report.advice(name)}")

    def _show_decision(self, report: Report) -> None:
        """Print the table of models, how an earlier forecast fared, and the advice."""
        self.output.print()
        self._table(overview_table(report, _MOST_MODELS))
        self.output.print("  Brackets are 95% intervals.", style="dim")
        check = report.check_summaries.get(report.decision.model)
        if check and not self.details:
            self.output.print(f"\n{check}")
        self._show_headline(report)

    def _show_headline(self, report: Report) -> None:
        self.output.print(f"\n{report.decision.headline}", style="bold")
        self.output.print(" ".join(report.decision.reasons))

    def _show_details(self, report: Report) -> None:
        """Print each model's learning curve, the comparisons between models, and the plan.

        C is the learning capacity. A given curve is one that the user measured, and `fit` read.
        """
        is_given_curve = report.task is None
        for name, result in report.results.items():
            self._heading(f"{name} (trend of C: {result.regime})" if report.has_loss else name)
            sizes = _MOST_SIZES_OF_A_GIVEN_CURVE if is_given_curve else _MOST_SIZES
            self._table(result_table(report, result, sizes))
            self.output.print(describe_curve(result.metric()))
            if is_given_curve and report.has_loss:
                self.output.print(result.sigmoid.message)
        self._paragraphs("Comparison", [comparison.summary for comparison in report.comparisons])
        self.output.print(f"\n{table_note(report)} {report.held_out_note}".rstrip(), style="dim")
        self._paragraphs("The earlier forecast", list(report.check_summaries.values()))
        if report.plan:
            self._heading(f"Plan for {report.plan.name}")
            self._table(plan_table(report.plan))

    def _show_segments(self, report: Report) -> None:
        if report.segments:
            self._heading(f"Segments for {report.ranking.best.name}, the worst first")
            self._table(segment_table(report.segments, _MOST_SEGMENTS))
            self.output.print(f"segments.csv has all {len(report.segments)}. {MIX}", style="dim")

    def _heading(self, text: str) -> None:
        self.output.print(f"\n{text}", style="bold")

    def _paragraphs(self, heading: str, paragraphs: Sequence[str]) -> None:
        if paragraphs:
            self._heading(heading)
        for paragraph in paragraphs:
            self.output.print(paragraph)

    def _table(self, rows: TextTable) -> None:
        """Print aligned columns. They are never wrapped, which would ruin a wide table."""
        columns = zip(*rows, strict=True)
        label_width, *widths = [max(len(cell) for cell in column) for column in columns]
        for label, *cells in rows:
            padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=True)]
            line = "  ".join(["", label.rjust(label_width), *padded])
            self.output.print(line.rstrip(), soft_wrap=True)


def _console(stderr: bool) -> Console:
    """Return a console that prints the user's text as it is, and wraps lines only for a person."""
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    console.soft_wrap = not console.is_terminal
    return console
