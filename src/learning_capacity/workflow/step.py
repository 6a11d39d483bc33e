"""What every script shares: its arguments, its messages, and how it reports bad input.

A rule sends standard output to its log. Whatever a person must see also goes to standard error.
"""

import json
import os
import signal
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

from ..errors import CapacityWarning, InputError

# The launcher names a file here, and prints what it holds once Snakemake has finished.
ERROR_FILE_VARIABLE = "LEARNING_CAPACITY_ERROR_FILE"
_REPORT_EVERY_SECONDS = 30


def say(message: str) -> None:
    print(message, flush=True)
    print(message, file=sys.stderr, flush=True)


def run_step(step: Callable[..., None]) -> None:
    """Call `step` with the first argument as JSON and the others as they are."""

    def show(message: Any, category: type, *_: Any, **__: Any) -> None:
        (say if issubclass(category, CapacityWarning) else print)(f"Warning: {message}")

    warnings.showwarning = show
    # A time limit or `scancel` then unwinds the step, which saves the cells it has finished.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        step(json.loads(sys.argv[1]), *sys.argv[2:])
    except InputError as error:
        traceback.print_exc(file=sys.stdout)
        if kept := os.environ.get(ERROR_FILE_VARIABLE):
            try:
                Path(kept).write_text(str(error), encoding="utf-8")
                raise SystemExit(2) from None
            except OSError:
                pass  # the disk is full, so it is said here
        say(f"Error: {error}")
        raise SystemExit(2) from None
    except Exception:
        traceback.print_exc(file=sys.stdout)
        raise


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def progress_lines(title: str, show: Callable[[str], None] = say) -> Callable[[float, float], None]:
    """A callback that prints the share done and the time left, now and then."""
    started = reported = time.monotonic()
    resumed = 0.0

    def report(done: float, total: float) -> None:
        nonlocal started, reported, resumed
        now = time.monotonic()
        if not resumed:  # start-up and checkpoints say nothing about the pace
            started, resumed = now, done
        elif now - reported >= _REPORT_EVERY_SECONDS and done > resumed:
            reported = now
            left = (now - started) * (total - done) / (done - resumed)
            show(f"{title}: {done / total:.0%} trained, about {duration(left)} left")

    return report
