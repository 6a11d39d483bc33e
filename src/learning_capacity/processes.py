"""How a process ends: with its children, and after it has tidied up."""

import os
import signal
import threading
import time
from collections.abc import Iterator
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


def end_with_parent(parent: int) -> None:
    """End this process once that one is gone, even if it was killed outright."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        end_descendants(os.getpid())
        os._exit(1)

    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()
