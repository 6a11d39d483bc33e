"""What the steps share: their arguments, their messages, and how they end.

A rule runs `python scripts/STEP.py`, pipes it a JSON object with the step's arguments, and sends
standard output to its log. Whatever a person must see also goes to standard error.
"""

import gc
import json
import os
import shlex
import signal
import sys
import traceback
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, get_type_hints

from ...errors import CapacityWarning, InputError
from ...processes import Terminated, raise_terminated, when_orphaned
from ...settings import Json
from ...store.typed_json import typed
from .stamps import write_stamp

# The launcher names a file here, and prints what it holds once Snakemake has finished.
ERROR_FILE_VARIABLE = "LEARNING_CAPACITY_ERROR_FILE"
_BAD_INPUT_STATUS = 2

Step = Callable[..., list[Path]]


def say(message: str) -> None:
    """Print a message to the job's log, and to the person who watches the run."""
    print(message, flush=True)
    print(message, file=sys.stderr, flush=True)


def command_for(python: str, script: Path, options: str = "") -> str:
    """Return a rule's shell command, which runs a script and pipes it the rule's param `call`.

    Rules use `shell:`, as `script:` would leak this Python's packages into a conda environment.
    """
    program = f"{python} -P {shlex.quote(str(script))}"
    program = program.replace("{", "{{").replace("}", "}}")  # Snakemake fills in braces
    return (
        f"{explain_kills()} printf %s {{params.call:q}}"
        f" | {program} --snakemake=$PPID {options} > {{log:q}}"
    )


def explain_kills() -> str:
    """Return a bash command that reports a step's death by SIGKILL, which it cannot do itself.

    The words are in a variable, because Snakemake shows the whole of any command that fails.
    """
    # 137 is a shell's status for SIGKILL: 128 + 9.
    os.environ["ON_137"] = (
        "Error: a job was killed, most likely for lack of memory. "
        "Run again with fewer jobs at once, as in `-- --cores 1`, or with more memory."
    )
    return """trap '[ $? != 137 ] || echo "$ON_137" >&2' EXIT;"""


def run_step(step: Step) -> None:
    """Run a step as the whole of this process, and end with a status that says how it went."""
    flags = _parse_flags(step)
    warnings.showwarning = _show_warning
    # A time limit or `scancel` then unwinds the step, which saves the cells it has finished.
    signal.signal(signal.SIGTERM, raise_terminated)
    if flags.snakemake:
        _end_with(flags.snakemake)
    try:
        _call_and_stamp(step, json.load(sys.stdin), flags)
    except KeyboardInterrupt:
        raise SystemExit(128 + signal.SIGINT) from None
    except Terminated as termination:
        raise SystemExit(128 + termination.number) from None
    except InputError as error:
        traceback.print_exc(file=sys.stdout)
        _report_bad_input(error)
        raise SystemExit(_BAD_INPUT_STATUS) from None
    except Exception:
        traceback.print_exc(file=sys.stdout)
        raise
    gc.freeze()  # or Python would spend up to half a second collecting garbage as it exits


def _parse_flags(step: Step) -> Namespace:
    """Parse the options that change no result, and so are no part of the JSON."""
    parser = ArgumentParser(description=step.__doc__)
    parser.add_argument("--device", default="auto", help="auto, cpu or cuda")
    parser.add_argument("--threads", type=int, default=1, help="the cores that training may use")
    parser.add_argument("--snakemake", type=int, help="stop when the process with this id ends")
    return parser.parse_args()


def _call_and_stamp(step: Step, call: Json, flags: Namespace) -> None:
    """Call the step with the JSON's arguments, converted to its parameters' types.

    Then write the stamp, the file by which a later run sees that this call is done. The old one
    goes first, so that a step which fails leaves none.
    """
    values = {"device": flags.device, "threads": flags.threads} | call["arguments"]
    parameter_types = get_type_hints(step)
    parameter_types.pop("return", None)
    arguments = {name: typed(hint, values[name]) for name, hint in parameter_types.items()}

    stamp = Path(call["stamp"]) if "stamp" in call else None
    if stamp:
        stamp.unlink(missing_ok=True)
    files = step(**arguments)
    if stamp and files:
        write_stamp(stamp, call["key"], files)


def _show_warning(message: Any, category: type, *_: Any, **__: Any) -> None:
    """Show our own warnings to the person. Those of libraries go to the log alone."""
    if issubclass(category, CapacityWarning):
        say(f"Warning: {message}")
    else:
        print(f"Warning: {message}")


def _report_bad_input(error: InputError) -> None:
    """Leave the message where the launcher will print it, or else print it here."""
    try:
        Path(os.environ[ERROR_FILE_VARIABLE]).write_text(str(error), encoding="utf-8")
    except (KeyError, OSError):  # there is no launcher, or the disk is full
        say(f"Error: {error}")


def _end_with(ancestor_pid: int) -> None:
    """Terminate this process once that one is gone. It would otherwise train on unseen."""
    import psutil

    def has_ancestor() -> bool:
        with suppress(psutil.Error):
            pid = os.getpid()
            # Look no further than needed, as a cluster may hide other users' processes.
            while pid not in (ancestor_pid, 0, 1):
                pid = psutil.Process(pid).ppid()
            return pid == ancestor_pid
        return False

    when_orphaned(has_ancestor, lambda: os.kill(os.getpid(), signal.SIGTERM))
