"""What the steps share: their arguments, their messages, and how they end.

A rule runs a step as `python scripts/STEP.py --name=value ...`, and sends
standard output to its log. Whatever a person must see also goes to standard error.
"""

import os
import signal
import sys
import traceback
import warnings
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import suppress
from json import loads
from pathlib import Path
from typing import Any, get_type_hints

from ...errors import CapacityWarning, InputError
from ...files import write_bytes
from ...processes import Terminated, raise_terminated, when_orphaned
from ...store.typed_json import typed
from .receipts import signed

# The launcher names a file here, and prints what it holds once Snakemake has finished.
ERROR_FILE_VARIABLE = "LEARNING_CAPACITY_ERROR_FILE"


def say(message: str) -> None:
    print(message, flush=True)
    print(message, file=sys.stderr, flush=True)


def explain_kills() -> str:
    """A command for bash, with the words that a killed step cannot say itself.

    They are in a variable, because Snakemake shows the whole of any command that fails.
    """
    os.environ["ON_137"] = (
        "Error: a job was killed, most likely for lack of memory. "
        "Run again with fewer jobs at once, as in `-- --cores 1`, or with more memory."
    )
    return """trap '[ $? != 137 ] || echo "$ON_137" >&2' EXIT;"""


def run_step(step: Callable[..., None]) -> None:
    """Call `step` with the flags. Strings and paths come as they are, and the rest as JSON."""
    hints = {name: hint for name, hint in get_type_hints(step).items() if name != "return"}
    parser = ArgumentParser(description=step.__doc__)
    for name in hints:
        parser.add_argument(f"--{name.replace('_', '-')}", required=True)
    parser.add_argument("--snakemake", type=int, help="a process to end with")
    parser.add_argument("--sign", nargs="+", help="a signature, the file for it, and the outputs")
    given = parser.parse_args()

    def show(message: Any, category: type, *_: Any, **__: Any) -> None:
        (say if issubclass(category, CapacityWarning) else print)(f"Warning: {message}")

    warnings.showwarning = show
    # A time limit or `scancel` then unwinds the step, which saves the cells it has finished.
    signal.signal(signal.SIGTERM, raise_terminated)
    if given.snakemake:  # a job whose Snakemake was killed would train on unseen
        when_orphaned(
            lambda: _descends_from(given.snakemake), lambda: os.kill(os.getpid(), signal.SIGTERM)
        )
    try:
        if given.sign:
            Path(given.sign[1]).unlink(missing_ok=True)
        step(**{name: _value(hint, getattr(given, name)) for name, hint in hints.items()})
        if given.sign:
            write_bytes(Path(given.sign[1]), signed(given.sign[0], map(Path, given.sign[2:])))
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    except Terminated as ending:
        raise SystemExit(128 + ending.number) from None
    except InputError as error:
        traceback.print_exc(file=sys.stdout)
        with suppress(KeyError, OSError):  # with no launcher, or a full disk, it is said here
            Path(os.environ[ERROR_FILE_VARIABLE]).write_text(str(error), encoding="utf-8")
            raise SystemExit(2) from None
        say(f"Error: {error}")
        raise SystemExit(2) from None
    except Exception:
        traceback.print_exc(file=sys.stdout)
        raise


def _value(hint: Any, text: str) -> Any:
    if hint in (Path, Path | None):
        return Path(text) if text else None
    return text if hint is str else typed(hint, loads(text))


def _descends_from(ancestor: int) -> bool:
    import psutil

    with suppress(psutil.Error):
        pid = os.getpid()
        while pid not in (ancestor, 0, 1):  # and no further, as a cluster may hide other users'
            pid = psutil.Process(pid).ppid()
        return pid == ancestor
    return False
