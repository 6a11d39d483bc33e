"""The controller is the process that runs Snakemake: its lock, its signals, and its recovery."""

import os
import shutil
import signal
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from ...errors import InputError
from ...progress import to_stderr

STATE = Path(".snakemake", "learning-capacity")
# Each controller has a random token, which its jobs inherit in this variable. The file holds it
# while the controller runs, so a file that is left behind shows that one was killed.
_TOKEN_VARIABLE = "LEARNING_CAPACITY_CONTROLLER"
_TOKEN_FILE = STATE / "controller"
_MOST_ROUNDS_OF_KILLS = 100


class Stopped(KeyboardInterrupt):
    """The run ended on a signal. `status` is the exit status that a shell expects for that."""

    def __init__(self, signal_number: int) -> None:
        self.status = 128 + signal_number


@contextmanager
def sole_controller() -> Iterator[None]:
    """Hold this folder's lock, after clearing up what a killed controller left.

    The system frees the lock when its holder dies.
    """
    token = uuid.uuid4().hex
    with ExitStack() as stack:
        try:
            STATE.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(STATE / "controller.lock", blocking=False))
            _recover_from_killed_run()
            _TOKEN_FILE.write_text(token, encoding="ascii")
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
            _kill_local_jobs(token)  # a second Ctrl-C leaves some
            _TOKEN_FILE.unlink(missing_ok=True)


@contextmanager
def noting_signals(jobs_are_local: bool) -> Iterator[list[int]]:
    """Yield a list that collects the SIGINT and SIGTERM which this process gets.

    Snakemake reports Ctrl-C as a failure, and after SIGTERM it waits for its jobs to finish. It
    installs its own handlers, so the signals are read from Python's wake-up pipe. Local jobs are
    passed the SIGTERM, on which they save what they have finished.
    """
    received: list[int] = []
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)

    def watch() -> None:
        with os.fdopen(read_end, "rb", buffering=0) as pipe:
            while byte := pipe.read(1):
                number = ord(byte)
                if number in (signal.SIGINT, signal.SIGTERM):
                    received.append(number)
                if number == signal.SIGTERM and jobs_are_local:
                    _terminate_children()

    earlier_wakeup = signal.set_wakeup_fd(write_end)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield received
    finally:
        signal.set_wakeup_fd(earlier_wakeup)
        os.close(write_end)
        watcher.join(timeout=1)


def _recover_from_killed_run() -> None:
    """If the last controller was killed, end its local jobs and remove Snakemake's locks."""
    if not _TOKEN_FILE.exists():
        return
    token = _TOKEN_FILE.read_text(encoding="ascii", errors="replace")
    if token:
        to_stderr("The last run in this folder was killed. Recovering.")
        _kill_local_jobs(token)
        shutil.rmtree(Path(".snakemake", "locks"), ignore_errors=True)


def _terminate_children() -> None:
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.terminate()


def _kill_local_jobs(token: str) -> None:
    """Kill the local jobs of the controller with this token. Their finished cells are stored."""
    for _ in range(_MOST_ROUNDS_OF_KILLS):  # one may start another as it is killed
        jobs = [process for process in psutil.process_iter() if _is_local_job(process, token)]
        if not jobs:
            return
        for job in jobs:
            with suppress(psutil.Error):
                job.kill()
        time.sleep(0.05)


def _is_local_job(process: psutil.Process, token: str) -> bool:
    """Whether a process was started on this machine by the controller with this token."""
    try:
        variables = process.environ()
    except (psutil.Error, OSError):
        return False
    if variables.get(_TOKEN_VARIABLE) != token or process.pid == os.getpid():
        return False
    # A cluster job inherits the token too, and may run on this machine. It is left to finish.
    return variables.get("SLURM_JOB_ID") in (None, os.environ.get("SLURM_JOB_ID"))
