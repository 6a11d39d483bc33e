"""How far some work has come: a bar where one can be drawn, and else a line now and then."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

Progress = Callable[[float, float], None]  # is told the work done, and all of it
_LINE_EVERY_SECONDS = 30


def to_stderr(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(5, round(seconds / 5) * 5)} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:,.1f} hours"


def lines(title: str, show: Callable[[str], None] = to_stderr) -> Progress:
    started = shown = time.monotonic()
    resumed = 0.0

    def report(done: float, total: float) -> None:
        nonlocal started, shown, resumed
        now = time.monotonic()
        if not resumed:  # start-up and checkpoints say nothing about the pace
            started, resumed = now, done
        elif now - shown >= _LINE_EVERY_SECONDS and resumed < done < total:
            shown, left = now, (now - started) * (total - done) / (done - resumed)
            show(f"{title}: {done / total:.0%} done, about {duration(left)} left.")

    return report


@contextmanager
def bar(
    title: str, otherwise: Progress | None = None, screen: TextIO | None = None
) -> Iterator[Progress]:
    """A bar in a terminal or a notebook. Elsewhere, `otherwise` is told."""
    from rich import console, progress

    errors = console.Console(stderr=True, file=screen)
    if errors.is_jupyter:  # rich would need ipywidgets
        with _in_notebook(title) as report:
            yield report
        return
    if not errors.is_terminal:
        yield otherwise or (lambda done, total: None)
        return
    label = progress.TextColumn("{task.description}", markup=False)
    columns = (progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn())
    shared = screen is None  # then whatever is printed appears above the bar
    with progress.Progress(
        label,
        *columns,
        console=errors,
        transient=True,
        redirect_stdout=shared,
        redirect_stderr=shared,
    ) as drawn:
        task = drawn.add_task(title, total=None)
        yield lambda done, total: drawn.update(task, completed=done, total=total)


@contextmanager
def _in_notebook(title: str) -> Iterator[Progress]:
    from IPython.display import HTML, display

    place, shown = display(HTML(""), display_id=True), -1

    def report(done: float, total: float) -> None:
        nonlocal shown
        if (percent := int(100 * done / total)) != shown:
            shown = percent
            place.update(
                HTML(f'{html.escape(title)} <progress max="100" value="{percent}"></progress>')
            )

    try:
        yield report
    finally:
        place.update(HTML(""))
