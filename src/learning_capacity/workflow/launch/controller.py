"""The controller's life: its right to run in a folder, how it stops, and recovery if it died."""

import os
import shutil
import signal
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from ...errors import InputError

STATE = Path(".snakemake", "learning-capacity")
_TOKEN_VARIABLE = "LEARNING_CAPACITY_CONTROLLER"


@contextmanager
def sole_controller() -> Iterator[None]:
    """The system frees the lock when its holder dies; a token left behind shows that."""
    token, note = uuid.uuid4().hex, STATE / "controller"
    with ExitStack() as stack:
        try:
            STATE.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(STATE / "controller.lock", blocking=False))
            if note.exists() and (earlier := note.read_text(encoding="ascii", errors="replace")):
                print("The last run in this folder was killed. Recovering.", file=sys.stderr)
                _stop_orphans(earlier)
                shutil.rmtree(Path(".snakemake", "locks"), ignore_errors=True)
            note.write_text(token, encoding="ascii")
        except Timeout:
            raise InputError(
                "Another `learning-capacity run` is working in this folder. Wait for it, stop it, "
                "or use another folder."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot lock {STATE.resolve()}: {error.strerror}. Run in a writable folder with "
                "free space, on a file system that has file locks."
            ) from error
        os.environ[_TOKEN_VARIABLE] = token
        try:
            yield
        finally:
            del os.environ[_TOKEN_VARIABLE]
            _stop_orphans(token)  # a second Ctrl-C leaves some
            note.unlink(missing_ok=True)


class Stopped(KeyboardInterrupt):
    def __init__(self, signal_number: int) -> None:
        self.status = 128 + signal_number


@contextmanager
def noting_signals(jobs_are_local: bool) -> Iterator[list[int]]:
    """Snakemake reports Ctrl-C as a failure, and after SIGTERM it waits for its jobs to finish.

    It installs its own handlers, so signals are read from Python's wake-up pipe. Local jobs are
    passed the SIGTERM, on which they save what they have finished.
    """
    seen: list[int] = []
    reading, writing = os.pipe()
    os.set_blocking(writing, False)

    def watch() -> None:
        with os.fdopen(reading, "rb", buffering=0) as pipe:
            for (number,) in iter(lambda: pipe.read(1), b""):
                if number in (signal.SIGINT, signal.SIGTERM):
                    seen.append(number)
                if number == signal.SIGTERM and jobs_are_local:
                    for job in psutil.Process().children(recursive=True):
                        with suppress(psutil.Error):
                            job.terminate()

    before = signal.set_wakeup_fd(writing)
    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield seen
    finally:
        signal.set_wakeup_fd(before)
        os.close(writing)
        watcher.join(1)


def _stop_orphans(token: str) -> None:
    """End the local jobs that this token's controller started. Their cells are in the store."""
    for _ in range(100):  # one may start another as it is killed
        if not sum(_kill_if_started_by(token, process) for process in psutil.process_iter()):
            return
        time.sleep(0.05)


def _kill_if_started_by(token: str, process: psutil.Process) -> bool:
    with suppress(psutil.Error, OSError):
        variables = process.environ()
        # A cluster job inherits the token too, and may run on this machine. It is left to finish.
        local = variables.get("SLURM_JOB_ID") in (None, os.environ.get("SLURM_JOB_ID"))
        if variables.get(_TOKEN_VARIABLE) == token and local and process.pid != os.getpid():
            process.kill()
            return True
    return False
