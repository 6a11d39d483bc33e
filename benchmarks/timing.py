"""The time and the memory that some work takes."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

COMMAND = [sys.executable, "-m", "learning_capacity"]
_SECONDS_BETWEEN_LOOKS = 0.25


class Usage(NamedTuple):
    seconds: float
    # The peak of the sum over the process and its children, with shared pages counted once.
    megabytes: float


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def usage_of(command: Sequence[object], folder: Path) -> Usage:
    """Run a command in a folder. Its output is shown only if it fails."""
    log = folder / "log"
    peak = 0
    started = time.perf_counter()
    with log.open("w") as stream:
        process = psutil.Popen(list(map(str, command)), cwd=folder, stdout=stream, stderr=stream)
        while True:
            try:
                status = process.wait(_SECONDS_BETWEEN_LOOKS)
                break
            except (psutil.TimeoutExpired, subprocess.TimeoutExpired):
                peak = max(peak, _bytes_in_use(process))
    seconds = time.perf_counter() - started
    if status:
        sys.exit(log.read_text())
    return Usage(seconds, peak / 1e6)


def _bytes_in_use(process: psutil.Process) -> int:
    try:
        family = [process, *process.children(recursive=True)]
        return sum(member.memory_full_info().pss for member in family)
    except psutil.NoSuchProcess:
        return 0
