"""Errors and warnings that a user can act on. Commands print them without a traceback."""

import difflib
import importlib.util
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

_MOST_LISTED_NAMES = 20


class InputError(ValueError):
    """The data, the model or an option cannot be used. The message names the cause and a remedy."""


class CapacityWarning(UserWarning):
    """Something about the data or the model that you should know when you read the result."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """Return a sentence that offers the valid name nearest to a misspelt one, or lists them."""
    by_lower_case = {str(option).casefold(): str(option) for option in valid}
    if not by_lower_case:
        return "None is defined."
    nearest = difflib.get_close_matches(name.casefold(), by_lower_case, n=1, cutoff=0.5)
    if nearest:
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    options = [repr(option) for option in by_lower_case.values()]
    listed = ", ".join(options[:_MOST_LISTED_NAMES])
    if len(options) > _MOST_LISTED_NAMES:
        listed += f" and {len(options) - _MOST_LISTED_NAMES} more"
    return f"Choose from {listed}."


def first_line(error: BaseException) -> str:
    """Return the first line of a library's error without its full stop, to quote in a message."""
    text = str(error).strip() or type(error).__name__
    return text.splitlines()[0].rstrip(".")


def require_torch(purpose: str) -> None:
    """Raise an `InputError` that says what needs PyTorch, if it is not installed."""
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
        default_show = warnings.showwarning

        def show(message: Any, category: type[Warning], *args: Any, **kwargs: Any) -> None:
            if issubclass(category, CapacityWarning):
                print(f"Warning: {message}", file=sys.stderr)
            else:
                default_show(message, category, *args, **kwargs)

        warnings.showwarning = show
        yield
