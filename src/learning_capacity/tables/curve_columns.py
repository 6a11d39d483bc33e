"""Which columns of a curve file hold the sizes, the held-out values and their errors."""

import re
import shlex

import pandas as pd

from ..errors import InputError, suggest
from .cell_text import find_column, quoted
from .curve_names import (
    ERROR,
    HELD_OUT,
    SIZES,
    SPREAD,
    TRAINING,
    ValueName,
    column_key,
    is_setting,
    is_spread,
    parse_name,
    rises,
    split_of,
    stem,
)

_LIKE_A_RISING_SCORE = "--metric accuracy if higher is better and the best is 1 or 100%"
_LIKE_A_FALLING_SCORE = "--metric mae if lower is better (log_loss for a cross-entropy in nats)"
_COSTS = re.compile("time|sec|duration|^lr$|learningrate|epoch")


def size_column(names: list[str], given: str | None, notes: list[str]) -> str:
    if given is not None:
        return find_column(given, names, "--n column")
    found = [name for key in SIZES for name in names if column_key(name) == key]
    if not found:
        raise _missing("n", "training sizes", "--n", names)
    if column_key(found[0]) != "n" and found[1:]:
        notes.append(f"{found[0]!r} was read as n, not {quoted(found[1:])}. --n chooses.")
    return found[0]


def value_column(
    cells: pd.DataFrame, given: str | None, metric: str | None, notes: list[str]
) -> tuple[str, str]:
    """The column of held-out values, and their metric."""
    names = list(cells.columns)
    if given is None:
        value = _likeliest_value(cells, metric, notes)
    else:
        value = find_column(given, names, "--value column")
        _check_held_out(value, names)
    parsed = parse_name(value)
    if metric is not None:
        return value, metric
    if parsed is None or parsed.metric is None:
        raise _unknown_metric(value)
    return value, parsed.metric


def check_metric(name: str, metric: str, is_rising: bool) -> None:
    """Refuse a metric that the name contradicts."""
    parsed, higher_is_better = parse_name(name), rises(name)
    if higher_is_better is not None and higher_is_better != is_rising:
        better, other = ("higher", "lower") if higher_is_better else ("lower", "higher")
        cause = f"{better} is better for {name!r}, and {other} for {metric}"
    elif parsed and parsed.metric and not parsed.is_vague and not metric.endswith(parsed.metric):
        cause = f"{name!r} names {parsed.metric}, not {metric}"
    else:
        return
    advice = f"--metric {parsed.metric}" if parsed and parsed.metric else _stand_ins(name)
    raise InputError(f"The metric does not fit: {cause}. Pass {advice}, or change that name.")


def _stand_ins(name: str) -> str:
    """The known metrics that have the direction of this column."""
    by_direction = {True: _LIKE_A_RISING_SCORE, False: _LIKE_A_FALLING_SCORE}
    higher_is_better = rises(name)
    if higher_is_better is None:
        return ", or ".join(by_direction.values())
    return by_direction[higher_is_better]


def _unknown_metric(name: str) -> InputError:
    return InputError(
        f"The name {name!r} gives no known metric. Pass --value {shlex.quote(name)} and its "
        f"--metric, or one with the same direction: {_stand_ins(name)}."
    )


def _check_held_out(value: str, names: list[str]) -> None:
    has_training_column = any(split_of(name) in TRAINING for name in names)
    has_twin = any(split + column_key(value) in map(column_key, names) for split in HELD_OUT)
    is_unmarked_twin = not split_of(value) and has_twin and not has_training_column
    if split_of(value) in TRAINING or is_unmarked_twin:
        raise InputError(
            f"{value!r} seems to be measured on training rows, which says nothing about more data. "
            "Name a held-out column with --value. If this is one, put 'test' in its name."
        )


def _likeliest_value(cells: pd.DataFrame, metric: str | None, notes: list[str]) -> str:
    names = list(cells.columns)
    known = {name: parsed for name in names if (parsed := parse_name(name))}
    found = [name for name in known if known[name].split not in TRAINING]
    found = [name for name in found if _could_hold(known[name], metric)]
    found.sort(key=lambda name: known[name].rank)
    if metric is None:
        found = _without_error_bars(found, known, cells)
    found = [name for name in found if known[name].metric] or found
    if not found:
        raise _no_values(names, metric)

    usable = _held_out(found, known, names)
    # A mere "error" gives way to a name that says which metric it is.
    usable = [name for name in usable if known[name].word not in ("error", "err")] or usable
    metrics = {known[name].metric for name in usable}
    if metric is None and "log_loss" in metrics:
        usable = [name for name in usable if known[name].metric == "log_loss"]
    elif metric is None and len(metrics) > 1 and metrics != {"accuracy", "error_rate"}:
        raise InputError(f"The curve has several metrics: {quoted(usable)}. Choose with --metric.")
    value = usable[0]
    if len(twins := [name for name in usable if column_key(name) == column_key(value)]) > 1:
        raise InputError(
            f"The file has a column for each run: {quoted(twins)}. Choose one with --value, or "
            "export a table with a row for each run and a column for its training size."
        )
    alike = (known[value].metric, "log_loss")
    if passed := [name for name in found if name != value and known[name].metric in alike]:
        notes.append(f"{value!r} was read, not {quoted(passed)}. --value chooses.")
    return value


def _could_hold(name: ValueName, metric: str | None) -> bool:
    if metric is None or name.metric in (metric, None):
        return True
    return name.word in ("error", "err") and metric in ("rmse", "mae")


def _without_error_bars(
    found: list[str], known: dict[str, ValueName], cells: pd.DataFrame
) -> list[str]:
    """A bare "error" beside other values may be their error bar."""
    bare = [name for name in found if column_key(name) in ("error", "err")]
    if not bare or len(bare) < len(found):
        return [name for name in found if name not in bare]
    for name, column in cells.items():
        name = str(name)
        is_known = name in known or is_spread(name) or is_setting(name)
        if is_known or split_of(name) in TRAINING or _COSTS.search(column_key(name)):
            continue
        if column.nunique() > 1 and column.str.fullmatch(r"-?[0-9]*[.,][0-9]*[1-9]0?%?").any():
            raise InputError(
                f"{bare[0]!r} is ambiguous: it could be an error rate, or the error bar of "
                f"{name!r}. Name the values with --value, and their metric with --metric."
            )
    return found


def _held_out(found: list[str], known: dict[str, ValueName], names: list[str]) -> list[str]:
    """Keras and others mark what is held out, and leave the training columns unmarked."""
    marked = [name for name in names if split_of(name) in HELD_OUT]
    if not marked:
        return found
    trained = {parsed.metric for parsed in known.values() if parsed.split in TRAINING}
    if sure := [name for name in found if name in marked or known[name].metric in trained]:
        return sure
    raise InputError(
        f"{found[0]!r} may be measured on training rows, since {marked[0]!r} is marked as held "
        "out. Name the held-out column with --value."
    )


def _no_values(names: list[str], metric: str | None) -> InputError:
    usable = [name for name in names if split_of(name) not in TRAINING and not is_setting(name)]
    scores = [name for name in usable if rises(name) is not None and not parse_name(name)]
    if scores:
        return _unknown_metric(min(scores, key=lambda name: not split_of(name)))
    if metric in (None, "log_loss"):
        return _missing(
            "loss", "held-out losses (for another metric, pass --metric)", "--value", names
        )
    return _missing(str(metric), "held-out values", "--value", names)


def _missing(role: str, meaning: str, option: str, names: list[str]) -> InputError:
    nearest = suggest(role, [name for name in names if split_of(name) not in TRAINING])
    return InputError(
        f"The curve has no column {role!r}; it has {quoted(names, 12)}. "
        f"{nearest + ' ' if nearest.startswith('Did') else ''}"
        f"Use {option} to name the column of {meaning}, or add one."
    )


def interval_columns(names: list[str], value: str) -> list[str]:
    """The two ends of the value's 95% interval, if the file has both."""
    own = re.escape(column_key(value))
    is_alone = sum(parse_name(name) is not None for name in names if name != value) == 0

    def end(side: str) -> str | None:
        affix = f"(?:ci)?(?:95)?(?:ci)?(?:{side})(?:ci)?(?:95)?(?:bound)?"
        pattern = f"{own}{affix}|{affix}{own}" + (f"|{affix}" if is_alone else "")
        return next((name for name in names if re.fullmatch(pattern, column_key(name))), None)

    low, high = end("low|lower|lo"), end("high|upper|hi")
    return [low, high] if low and high else []


def error_column(names: list[str], value: str, metric: str, notes: list[str]) -> str | None:
    """The standard error of `value`, and never that of another column."""
    rivals = [parsed for name in names if name != value and (parsed := parse_name(name))]

    def belongs(of_what: str | None) -> bool:
        if of_what == "":  # among several metrics, a bare `stderr` goes with the loss
            held_out = {rival.metric for rival in rivals if rival.split not in TRAINING}
            return metric == "log_loss" or held_out <= {metric}
        own, of = parse_name(value), parse_name(of_what or "")
        if not own or not of or own.metric != of.metric or of.split in TRAINING:
            return False
        return own.split == of.split or (of not in rivals and not (own.split and of.split))

    def matching(affix: str) -> list[str]:
        key = re.escape(column_key(value))
        exact = [c for c in names if re.fullmatch(f"{key}{affix}|{affix}{key}", column_key(c))]
        alike = [name for name in names if name != value and belongs(stem(name, affix))]
        return exact + sorted(alike, key=lambda name: not stem(name, affix))

    if errors := matching(ERROR):
        return errors[0]
    unsure = [name for name in names if stem(name, ERROR) == "" or column_key(name) == "error"]
    if spreads := matching(SPREAD):
        notes.append(
            f"{spreads[0]!r} was not used: a standard deviation is not a standard error. Divide it "
            "by the square root of the number of runs, and name it 'stderr'."
        )
    elif unsure and unsure[0] != value:
        notes.append(
            f"{unsure[0]!r} was not used. If it is the standard error of {value!r}, name it "
            f"{value + '_stderr'!r}."
        )
    return None
