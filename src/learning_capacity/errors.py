"""Errors that a user can act on. Commands print no traceback."""

import difflib
import importlib.util
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class CapacityWarning(UserWarning):
    """Something about the data or the model that qualifies the result."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to a misspelt one."""
    by_folded = {str(option).casefold(): str(option) for option in valid}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    if close:
        return f"Did you mean {by_folded[close[0]]!r}?"
    options = [repr(option) for option in by_folded.values()]
    more = f" and {len(options) - 20} more" if len(options) > 20 else ""
    return f"Choose from {', '.join(options[:20])}{more}." if options else "None is defined."


def require_torch(purpose: str) -> None:
    if importlib.util.find_spec("torch") is None:
        raise InputError(
            f"{purpose} needs PyTorch, which is not installed. Install the [torch] extra: "
            'run `pip install ".[torch]"` in a clone of learning-capacity.'
        )


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    """Turn an `InputError` into one message and exit status 2."""
    try:
        yield
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(2) from None


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Print our own warnings as sentences, without the line of code that raised them."""
    with warnings.catch_warnings():
        usual = warnings.showwarning

        def show(message: Any, category: type[Warning], *where: Any, **more: Any) -> None:
            if issubclass(category, CapacityWarning):
                print(f"Warning: {message}", file=sys.stderr)
            else:
                usual(message, category, *where, **more)

        warnings.showwarning = show
        yield
