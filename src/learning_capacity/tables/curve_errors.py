"""Finds the columns of a curve file that hold the standard error or the interval of its values."""

import re

from .curve_names import (
    STANDARD_DEVIATION,
    STANDARD_ERROR,
    TRAINING_SPLITS,
    column_key,
    parse_name,
    without_affix,
)


def stderr_column(names: list[str], value: str, metric: str, notes: list[str]) -> str | None:
    """Return the column with the standard error of the column `value`, and never of another."""
    standard_errors = _columns_about(value, STANDARD_ERROR, names, metric)
    if standard_errors:
        return standard_errors[0]

    deviations = _columns_about(value, STANDARD_DEVIATION, names, metric)
    unattributed = [
        name
        for name in names
        if without_affix(name, STANDARD_ERROR) == "" or column_key(name) == "error"
    ]
    if deviations:
        notes.append(
            f"{deviations[0]!r} was not used: a standard deviation is not a standard error. Divide "
            "it by the square root of the number of runs, and name it 'stderr'."
        )
    elif unattributed and unattributed[0] != value:
        notes.append(
            f"{unattributed[0]!r} was not used. If it is the standard error of {value!r}, name it "
            f"{value + '_stderr'!r}."
        )
    return None


def _columns_about(value: str, affix: str, names: list[str], metric: str) -> list[str]:
    """Return the columns that have the affix and belong to `value`, the surest first."""
    key = re.escape(column_key(value))
    exact = [name for name in names if re.fullmatch(f"{key}{affix}|{affix}{key}", column_key(name))]
    other_names = [name for name in names if name != value]
    synonymous = []
    bare = []
    for name in other_names:
        subject = without_affix(name, affix)
        if subject and _is_synonym(subject, value, other_names):
            synonymous.append(name)
        elif subject == "" and _owns_bare_errors(metric, other_names):
            bare.append(name)
    return exact + synonymous + bare


def _is_synonym(subject: str, value: str, other_names: list[str]) -> bool:
    """Whether `subject` means the column `value`, as "acc" in "acc_sem" may mean "accuracy"."""
    parsed_subject = parse_name(subject)
    parsed_value = parse_name(value)
    if not parsed_subject or not parsed_value:
        return False
    if parsed_subject.metric != parsed_value.metric or parsed_subject.split in TRAINING_SPLITS:
        return False
    if parsed_subject.split == parsed_value.split:
        return True
    splits_conflict = parsed_subject.split and parsed_value.split
    means_another_column = parsed_subject in map(parse_name, other_names)
    return not splits_conflict and not means_another_column


def _owns_bare_errors(metric: str, other_names: list[str]) -> bool:
    """Whether a bare "stderr" is about this metric. Among several, it is about the loss."""
    if metric == "log_loss":
        return True
    for name in other_names:
        parsed = parse_name(name)
        if parsed and parsed.split not in TRAINING_SPLITS and parsed.metric != metric:
            return False
    return True


def interval_columns(names: list[str], value: str) -> list[str]:
    """Return the columns with the low and the high end of the value's 95% interval, or none."""
    key = re.escape(column_key(value))
    is_only_metric = not any(parse_name(name) for name in names if name != value)

    def find_end(words: str) -> str | None:
        affix = f"(?:ci)?(?:95)?(?:ci)?(?:{words})(?:ci)?(?:95)?(?:bound)?"
        pattern = f"{key}{affix}|{affix}{key}"
        if is_only_metric:  # then a bare "lower" can only be about the value
            pattern += f"|{affix}"
        return next((name for name in names if re.fullmatch(pattern, column_key(name))), None)

    low = find_end("low|lower|lo")
    high = find_end("high|upper|hi")
    return [low, high] if low and high else []
