"""What a person sees of a workflow's run: its progress, and with a log file, a short summary."""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from ...errors import InputError
from ...progress import Progress, bar, lines
from ..config.study import Study

_TITLE = "The whole run"
_POLL_SECONDS = 1
_OVERHEAD_SECONDS = 3  # what a job or a figure costs beyond its training
_MOST_ERROR_LINES = 6
_STDOUT = 1
_STDERR = 2


@contextmanager
def showing_progress(study: Study, targets: Sequence[str], log: Path | None) -> Iterator[None]:
    """Report the run's progress as its jobs finish. With a `log`, all other output goes there."""
    seconds_by_file = _unfinished_work(study, targets)
    stop = threading.Event()
    with ExitStack() as stack:
        if log:
            screen = stack.enter_context(_output_to(log))
            as_lines = lines(_TITLE, lambda text: print(text, file=screen, flush=True))
            progress = stack.enter_context(bar(_TITLE, as_lines, screen))
        else:
            progress = lines(_TITLE)
        if seconds_by_file:
            arguments = (seconds_by_file, progress, stop)
            threading.Thread(target=_watch_files, args=arguments, daemon=True).start()
        stack.callback(stop.set)
        yield


def summary(study: Study, targets: Sequence[str], log: Path, succeeded: bool) -> str:
    """Return a few lines on how a run ended, for someone who has not seen its log."""
    log_lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
    if succeeded:
        parts = [f"The outputs are in {study.output_folder}."]
        for name in study.main_files(targets):
            if name.endswith(".html"):
                parts.append(f"Start with {study.output_folder / name}.")
    else:
        errors = list(dict.fromkeys(line for line in log_lines if "Error" in line))
        parts = ["The run failed.", *errors[:_MOST_ERROR_LINES]]
    warnings = sum(line.startswith("Warning: ") for line in log_lines)
    parts.append(f"The log, with {warnings} warning(s), is in {os.path.relpath(log)}.")
    return "\n".join(parts)


def _unfinished_work(study: Study, targets: Sequence[str]) -> dict[Path, float]:
    """Return the outputs that do not exist yet, with the estimated seconds of each."""
    seconds = {
        study.output(job): job.seconds + _OVERHEAD_SECONDS for job in study.due_jobs(targets)
    }
    for name in study.main_files(targets):
        seconds[study.declared(name)] = _OVERHEAD_SECONDS
    return {path: cost for path, cost in seconds.items() if not path.exists()}


def _watch_files(
    seconds_by_file: dict[Path, float], progress: Progress, stop: threading.Event
) -> None:
    """Until `stop` is set, report as done the estimated seconds of the files that exist."""
    total = sum(seconds_by_file.values())
    reported = 0.0
    progress(1e-9, total)  # any work above zero starts the clock
    while not stop.wait(_POLL_SECONDS):
        done = sum(seconds for path, seconds in seconds_by_file.items() if path.exists())
        if done > reported:
            progress(done, total)
            reported = done


@contextmanager
def _output_to(log: Path) -> Iterator[TextIO]:
    """Send the output of this process and of its children to the log, and yield the screen."""
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        file = log.open("wb")
    except OSError as error:
        raise InputError(
            f"Cannot write the log {log}: {error.strerror}. Choose another."
        ) from error
    with (
        file,
        os.fdopen(os.dup(_STDOUT), "w") as original_stdout,
        os.fdopen(os.dup(_STDERR), "w") as screen,
    ):
        os.dup2(file.fileno(), _STDOUT)
        os.dup2(file.fileno(), _STDERR)
        try:
            yield screen
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
            os.dup2(original_stdout.fileno(), _STDOUT)
            os.dup2(screen.fileno(), _STDERR)
