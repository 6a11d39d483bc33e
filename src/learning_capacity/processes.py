"""How a process ends: with its children, and after it has tidied up."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn


class Terminated(BaseException):
    """A signal to end. Unlike SystemExit, it is never taken for a model's error."""

    def __init__(self, number: int) -> None:
        self.number = number


def raise_terminated(number: int, frame: object) -> NoReturn:
    raise Terminated(number)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Where SIGTERM or SIGHUP would end the process at once, it first leaves this block."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in numbers if is_main and signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, raise_terminated)
    try:
        yield
    except Terminated as ending:
        if ending.number in numbers:
            signal.signal(ending.number, signal.SIG_DFL)
            signal.raise_signal(ending.number)
        raise
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def end_descendants(pid: int) -> None:
    import psutil

    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                process.kill()


def when_orphaned(has_parent: Callable[[], bool], end: Callable[[], None]) -> None:
    """A process that was killed outright tells nobody, so a thread keeps looking."""

    def watch() -> None:
        while has_parent():
            time.sleep(0.5)
        end()

    threading.Thread(target=watch, daemon=True).start()


def end_with_parent(parent: int) -> None:
    def end() -> None:
        end_descendants(os.getpid())
        os._exit(1)

    if os.getppid() == parent:  # else it is a worker of a user's cluster, or a thread
        when_orphaned(lambda: os.getppid() == parent, end)
