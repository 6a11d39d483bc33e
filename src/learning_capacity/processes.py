"""Makes processes end cleanly: after tidying up, with their children, and with their parent."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

_POLL_SECONDS = 0.5


class Terminated(BaseException):
    """The process got the signal `number`. Unlike SystemExit, it is not a model's error."""

    def __init__(self, number: int) -> None:
        self.number = number


def raise_terminated(number: int, frame: object) -> NoReturn:
    """A signal handler that raises `Terminated`."""
    raise Terminated(number)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Let SIGTERM and SIGHUP run the block's clean-up code before they end the process."""
    signals = _signals_that_would_kill()
    for number in signals:
        signal.signal(number, raise_terminated)
    try:
        yield
    except Terminated as terminated:
        if terminated.number in signals:  # or else an outer block deals with it
            signal.signal(terminated.number, signal.SIG_DFL)
            signal.raise_signal(terminated.number)
        raise
    finally:
        for number in signals:
            signal.signal(number, signal.SIG_DFL)


def _signals_that_would_kill() -> list[int]:
    """Return those of SIGTERM and SIGHUP that have no handler, if this thread may set one."""
    if threading.current_thread() is not threading.main_thread():
        return []
    signals = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    return [number for number in signals if signal.getsignal(number) == signal.SIG_DFL]


def end_descendants(pid: int) -> None:
    """Kill the children of a process, and their children, but not the process itself."""
    import psutil

    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                process.kill()


def when_orphaned(has_parent: Callable[[], bool], end: Callable[[], None]) -> None:
    """Call `end` from a background thread once `has_parent()` is false.

    It polls, because a parent that is killed outright sends no signal.
    """

    def watch() -> None:
        while has_parent():
            time.sleep(_POLL_SECONDS)
        end()

    threading.Thread(target=watch, daemon=True).start()


def end_with_parent(parent: int) -> None:
    """Make this process and its children end when the process `parent` does."""

    def end() -> None:
        end_descendants(os.getpid())
        os._exit(1)

    if os.getppid() == parent:  # or else this is a worker of a user's cluster, or a thread
        when_orphaned(lambda: os.getppid() == parent, end)


@contextmanager
def quick_imports() -> Iterator[None]:
    """Keep the garbage collector off what is imported here, now and when the process exits."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
