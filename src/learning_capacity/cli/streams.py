"""Keeping standard output for a command's results."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout


@contextmanager
def printing_to_stderr() -> Iterator[None]:
    """Send what a user's model prints to standard error, also from C code and from workers."""
    sys.stdout.flush()
    # C code and child processes write to the descriptors: 1 is the output, and 2 the errors.
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(original, 1)
        os.close(original)
