"""Keeps a long run from looking dead, by saying every few seconds what it is doing."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SILENCE_SECONDS = 5
# After so long, whoever is still watching knows that it is alive, and the log is spared.
_LONG_RUN_SECONDS = 600
_SILENCE_IN_A_LONG_RUN = 60
# A run that ends sooner needs no interim answer.
_INTERIM_AFTER_SECONDS = 15


class Heartbeat:
    """Shows `activity` after each silence, and `interim` once the run has turned out long."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self.show = show
        self.activity = "Starting"
        self.interim = ""
        # Whether a progress bar is showing that already.
        self.is_paused = False
        self._started = time.monotonic()
        self._last_output = self._started

    def note_output(self) -> None:
        self._last_output = time.monotonic()

    @contextmanager
    def beating(self) -> Iterator[None]:
        """Call `beat` from a background thread, for as long as the context lasts."""
        stop = threading.Event()

        def run() -> None:
            while not stop.wait(0.5):
                self.beat()

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def beat(self) -> None:
        """Show the interim answer once, if it is due, or else the activity after a silence."""
        now = time.monotonic()
        elapsed = now - self._started
        silence = _SILENCE_SECONDS if elapsed < _LONG_RUN_SECONDS else _SILENCE_IN_A_LONG_RUN
        if self.interim and elapsed >= _INTERIM_AFTER_SECONDS:
            self.show(self.interim)
            self.interim = ""
            self.note_output()
        elif now - self._last_output >= silence and not self.is_paused:
            minutes, seconds = divmod(int(elapsed), 60)
            self.show(f"[{minutes}:{seconds:02}] {self.activity}")
            self.note_output()
