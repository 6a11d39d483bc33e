"""What a person sees of a workflow's run: its progress, and with a log file, a short summary."""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from ...errors import InputError
from ...progress import bar, lines
from ..config.study import Study

_TITLE = "The whole run"
_POLL_SECONDS = 1
_STEP_SECONDS = 3  # what a job or a picture costs beyond its training
_MOST_LINES = 6


@contextmanager
def watching(study: Study, targets: Sequence[str], log: Path | None) -> Iterator[None]:
    """Report as jobs finish, each weighed by its estimated cost. All else goes to any `log`."""
    costs = {study.output(job): job.seconds + _STEP_SECONDS for job in study.due_jobs(targets)}
    costs |= dict.fromkeys([] if study.record else study.pictures(targets), _STEP_SECONDS)
    waiting = {path: cost for path, cost in costs.items() if not path.exists()}
    stop = threading.Event()
    with ExitStack() as stack:
        report = lines(_TITLE)
        if log:
            screen = stack.enter_context(_output_to(log))
            in_lines = lines(_TITLE, lambda text: print(text, file=screen, flush=True))
            report = stack.enter_context(bar(_TITLE, in_lines, screen))

        def watch() -> None:
            total, before = sum(waiting.values()), 0.0
            report(1e-9, total)
            while not stop.wait(_POLL_SECONDS):
                if before < (done := sum(cost for path, cost in waiting.items() if path.exists())):
                    report(before := done, total)

        if waiting:
            threading.Thread(target=watch, daemon=True).start()
        stack.callback(stop.set)
        yield


@contextmanager
def _output_to(log: Path) -> Iterator[TextIO]:
    """Send this process's output to the log, and its children's. Gives the screen."""
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        file = log.open("wb")
    except OSError as error:
        raise InputError(
            f"Cannot write the log {log}: {error.strerror}. Choose another."
        ) from error
    with file, os.fdopen(os.dup(1), "w") as output, os.fdopen(os.dup(2), "w") as screen:
        for number in (1, 2):
            os.dup2(file.fileno(), number)
        try:
            yield screen
        finally:
            for stream, original, number in [(sys.stdout, output, 1), (sys.stderr, screen, 2)]:
                stream.flush()
                os.dup2(original.fileno(), number)


def summary(study: Study, targets: Sequence[str], log: Path, succeeded: bool) -> str:
    logged = log.read_text(encoding="utf-8", errors="replace").splitlines()
    warnings = sum(line.startswith("Warning: ") for line in logged)
    where = f"The log, with {warnings} warning(s), is in {os.path.relpath(log)}."
    if not succeeded:
        errors = dict.fromkeys(line for line in logged if "Error" in line)
        return "\n".join(["The run failed.", *list(errors)[:_MOST_LINES], where])
    pictures, folder = study.pictures(targets), Path(study.settings.record or study.folder)
    first = [f"Start with {folder / path.name}." for path in pictures if path.suffix == ".html"]
    return "\n".join([f"The outputs are in {folder}.", *first, where])
