"""The options of `advise` that need each other, or that rule each other out."""

from collections.abc import Mapping

from ..errors import InputError
from ..measure.schedule import check_count

_MOST_BATCH = 100_000
_NEEDS = {"ids_only": "export", "config": "profile", "profile": "out"}
_RUN_ELSEWHERE = "as you train the model yourself"
_SENT_AT_ONCE = "as all the trainings are sent off at once. Limit them with --trainings"
_EXCLUDES = {
    ("export", "model"): _RUN_ELSEWHERE,
    ("export", "command"): _RUN_ELSEWHERE,
    ("export", "embed"): _RUN_ELSEWHERE,
    ("export", "profile"): _RUN_ELSEWHERE,
    ("export", "budget"): _SENT_AT_ONCE,
    ("export", "rtol"): _SENT_AT_ONCE,
    ("profile", "budget"): _SENT_AT_ONCE,
    ("profile", "rtol"): _SENT_AT_ONCE,
}


def check_combination(options: Mapping[str, object]) -> None:
    """Refuse options that do not go together. One that was not given is None, False or empty."""
    if options["batch"] is not None:
        check_count("batch", options["batch"], 1, _MOST_BATCH)
    for option, needed in _NEEDS.items():
        if options[option] and not options[needed]:
            raise InputError(f"{_flag(option)} needs {_flag(needed)}.")
    for (option, other), reason in _EXCLUDES.items():
        if options[option] and options[other]:
            raise InputError(f"{_flag(option)} does not go with {_flag(other)}, {reason}.")


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"
