"""Shows progress: as a bar in a terminal or a notebook, and elsewhere as a line now and then."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

Progress = Callable[[float, float], None]  # called with the work done and the total work


def to_stderr(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    """Return a rough duration, such as "35 seconds", "12 minutes" or "2.5 hours"."""
    if seconds < 90:
        nearest_five = round(seconds / 5) * 5
        return f"{max(5, nearest_five)} seconds"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} minutes"
    return f"{seconds / 3600:,.1f} hours"


def lines(
    title: str, show: Callable[[str], None] = to_stderr, every_seconds: float = 30
) -> Progress:
    """Return a `Progress` that shows the share done and the time left, now and then."""
    start_time = time.monotonic()
    last_shown = start_time
    done_at_start = 0.0

    def report(done: float, total: float) -> None:
        nonlocal start_time, last_shown, done_at_start
        now = time.monotonic()
        # The pace is measured from the first progress on, which may include start-up and a
        # checkpoint's work.
        if not done_at_start:
            start_time = now
            done_at_start = done
        elif now - last_shown >= every_seconds and done_at_start < done < total:
            last_shown = now
            seconds_left = (now - start_time) * (total - done) / (done - done_at_start)
            show(f"{title}: {done / total:.0%} done, about {duration(seconds_left)} left.")

    return report


@contextmanager
def bar(
    title: str, otherwise: Progress | None = None, screen: TextIO | None = None
) -> Iterator[Progress]:
    """Yield a `Progress` that draws a bar on `screen` or standard error, or in a notebook.

    Where no bar can be drawn, it yields `otherwise`.
    """
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, file=screen)
    if console.is_jupyter:  # rich would need ipywidgets
        with _notebook_bar(title) as report:
            yield report
        return
    if not console.is_terminal:
        yield otherwise or (lambda done, total: None)
        return
    prints_above_bar = screen is None
    with progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=prints_above_bar,
        redirect_stderr=prints_above_bar,
    ) as display:
        task = display.add_task(title, total=None)
        yield lambda done, total: display.update(task, completed=done, total=total)


@contextmanager
def _notebook_bar(title: str) -> Iterator[Progress]:
    from IPython.display import HTML, display

    output = display(HTML(""), display_id=True)
    shown_percent = -1

    def report(done: float, total: float) -> None:
        nonlocal shown_percent
        percent = int(100 * done / total)
        if percent != shown_percent:
            shown_percent = percent
            element = f'<progress max="100" value="{percent}"></progress>'
            output.update(HTML(f"{html.escape(title)} {element}"))

    try:
        yield report
    finally:
        output.update(HTML(""))
