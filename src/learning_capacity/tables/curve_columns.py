"""Chooses the columns of a curve file that hold the training sizes and the held-out values.

`names` are the column names of the file, and `cells` its contents as text. A guess is explained to
the user by appending to `notes`. `parse_name("val_acc")` gives the `metric` "accuracy", the `word`
"acc" that names it, and the `split` "val". `column_key` normalises a name for comparison.
"""

import re
import shlex

import pandas as pd

from ..errors import InputError, suggest
from .cell_text import find_column, quoted
from .curve_names import (
    BARE_ERROR_KEYS,
    HELD_OUT_SPLITS,
    SIZE_KEYS,
    TRAINING_SPLITS,
    MetricName,
    column_key,
    higher_is_better,
    is_setting,
    is_spread,
    parse_name,
    split_of,
)

_OPTION_IF_HIGHER_IS_BETTER = "--metric accuracy if higher is better and the best is 1 or 100%"
_OPTION_IF_LOWER_IS_BETTER = (
    "--metric mae if lower is better (log_loss for a cross-entropy in nats)"
)
_TIME_OR_SCHEDULE = re.compile("time|sec|duration|^lr$|learningrate|epoch")
_DECIMAL_FRACTION = r"-?[0-9]*[.,][0-9]*[1-9]0?%?"


def size_column(names: list[str], chosen: str | None, notes: list[str]) -> str:
    """Return the column of training sizes: the user's choice, or else the likeliest name."""
    if chosen is not None:
        return find_column(chosen, names, "--n column")
    candidates = [name for key in SIZE_KEYS for name in names if column_key(name) == key]
    if not candidates:
        raise _missing_column("n", names, content="training sizes", option="--n")
    best, *others = candidates
    if others and column_key(best) != "n":
        notes.append(f"{best!r} was read as n, not {quoted(others)}. --n chooses.")
    return best


def value_column(
    cells: pd.DataFrame, chosen: str | None, metric: str | None, notes: list[str]
) -> tuple[str, str]:
    """Return the column of held-out values and their metric. The user may have chosen either."""
    names = list(cells.columns)
    if chosen is None:
        value = _likeliest_value_column(cells, metric, notes)
    else:
        value = find_column(chosen, names, "--value column")
        _refuse_training_values(value, names)
    if metric is not None:
        return value, metric
    parsed = parse_name(value)
    if parsed is None or parsed.metric is None:
        raise _unknown_metric(value)
    return value, parsed.metric


def check_metric(name: str, metric: str, is_rising: bool) -> None:
    """Refuse a metric that the column's name contradicts. `is_rising` means higher is better."""
    parsed = parse_name(name)
    name_rises = higher_is_better(name)
    if name_rises is True and not is_rising:
        cause = f"higher is better for {name!r}, and lower for {metric}"
    elif name_rises is False and is_rising:
        cause = f"lower is better for {name!r}, and higher for {metric}"
    elif parsed and _names_another_metric(parsed, metric):
        cause = f"{name!r} names {parsed.metric}, not {metric}"
    else:
        return
    remedy = f"--metric {parsed.metric}" if parsed and parsed.metric else _similar_metrics(name)
    raise InputError(f"The metric does not fit: {cause}. Pass {remedy}, or change that name.")


def _names_another_metric(name: MetricName, metric: str) -> bool:
    """Whether the name clearly gives another metric. "score", "loss" and "error" do not."""
    if not name.metric or name.is_vague:
        return False
    return not metric.endswith(name.metric)  # "accuracy" may be short for balanced_accuracy


def _refuse_training_values(value: str, names: list[str]) -> None:
    """Refuse the column `value` if it seems to be measured on training rows.

    That is "train_loss", or a plain "loss" beside "val_loss", as Keras writes them. The plain name
    is accepted if the file marks some other column as training.
    """
    keys = {column_key(name) for name in names}
    has_held_out_twin = any(split + column_key(value) in keys for split in HELD_OUT_SPLITS)
    marks_training = any(split_of(name) in TRAINING_SPLITS for name in names)
    is_unmarked_training = not split_of(value) and has_held_out_twin and not marks_training
    if split_of(value) in TRAINING_SPLITS or is_unmarked_training:
        raise InputError(
            f"{value!r} seems to be measured on training rows, which says nothing about more data. "
            "Name a held-out column with --value. If this is one, put 'test' in its name."
        )


def _likeliest_value_column(cells: pd.DataFrame, metric: str | None, notes: list[str]) -> str:
    """Guess the column with held-out values of `metric`, or of any metric if that is None."""
    names = list(cells.columns)
    parsed = _parse_metric_names(names)
    candidates = [
        name
        for name in parsed
        if parsed[name].split not in TRAINING_SPLITS and _could_hold(parsed[name], metric)
    ]
    candidates.sort(key=lambda name: parsed[name].preference)  # the likeliest first
    if metric is None:
        candidates = _without_error_bars(candidates, cells)
    # A bare "score" is used only if no name says which metric it is.
    naming_a_metric = [name for name in candidates if parsed[name].metric]
    candidates = naming_a_metric or candidates
    if not candidates:
        raise _no_value_column(names, metric)

    held_out = _surely_held_out(candidates, parsed, names)
    # Likewise, a bare "error" is used only if nothing else is left.
    without_bare_errors = [name for name in held_out if parsed[name].word not in BARE_ERROR_KEYS]
    usable = without_bare_errors or held_out
    if metric is None:
        usable = _narrow_to_one_metric(usable, parsed)

    best = usable[0]
    same_but_for_prefix = [name for name in usable if column_key(name) == column_key(best)]
    if len(same_but_for_prefix) > 1:
        raise InputError(
            f"The file has a column for each run: {quoted(same_but_for_prefix)}. Choose one with "
            "--value, or export a table with a row for each run and a column for its training size."
        )
    passed_over = [
        name
        for name in candidates
        if name != best and parsed[name].metric in (parsed[best].metric, "log_loss")
    ]
    if passed_over:
        notes.append(f"{best!r} was read, not {quoted(passed_over)}. --value chooses.")
    return best


def _parse_metric_names(names: list[str]) -> dict[str, MetricName]:
    """Parse the names, and leave out those that name no metric."""
    parsed = {}
    for name in names:
        metric_name = parse_name(name)
        if metric_name:
            parsed[name] = metric_name
    return parsed


def _narrow_to_one_metric(names: list[str], parsed: dict[str, MetricName]) -> list[str]:
    """Keep the log-loss columns if there are any. Otherwise refuse a mix of metrics."""
    metrics = {parsed[name].metric for name in names}
    if "log_loss" in metrics:
        return [name for name in names if parsed[name].metric == "log_loss"]
    if len(metrics) > 1 and metrics != {"accuracy", "error_rate"}:  # those two say the same
        raise InputError(f"The curve has several metrics: {quoted(names)}. Choose with --metric.")
    return names


def _could_hold(name: MetricName, metric: str | None) -> bool:
    """Whether a column of this name could hold the metric.

    A bare "score" could hold any, and a bare "error" could hold the RMSE or the MAE.
    """
    if metric is None or name.metric in (metric, None):
        return True
    return name.word in BARE_ERROR_KEYS and metric in ("rmse", "mae")


def _without_error_bars(candidates: list[str], cells: pd.DataFrame) -> list[str]:
    """Drop a bare "error" if there are other candidates, as it may be their error bar.

    If it is the only candidate, and a column of an unknown metric stands beside it, refuse.
    """
    others = [name for name in candidates if column_key(name) not in BARE_ERROR_KEYS]
    if others or not candidates:
        return others
    for name, column in cells.items():
        if _may_be_unknown_metric(str(name), column):
            raise InputError(
                f"{candidates[0]!r} is ambiguous: it could be an error rate, or the error bar of "
                f"{name!r}. Name the values with --value, and their metric with --metric."
            )
    return candidates


def _may_be_unknown_metric(name: str, cells: pd.Series) -> bool:
    """Whether the column holds fractions that vary, under a name that we cannot explain."""
    if parse_name(name) or is_spread(name) or is_setting(name):
        return False
    if split_of(name) in TRAINING_SPLITS or _TIME_OR_SCHEDULE.search(column_key(name)):
        return False
    return bool(cells.nunique() > 1 and cells.str.fullmatch(_DECIMAL_FRACTION).any())


def _surely_held_out(
    candidates: list[str], parsed: dict[str, MetricName], names: list[str]
) -> list[str]:
    """Drop the candidates that may be measured on training rows, and refuse if none is left.

    Keras and others mark what is held out, as in "val_loss", and leave training columns unmarked.
    """
    marked = [name for name in names if split_of(name) in HELD_OUT_SPLITS]
    if not marked:
        return candidates
    # Beside "train_loss", a plain "loss" is not the training loss.
    marked_as_training = {name.metric for name in parsed.values() if name.split in TRAINING_SPLITS}
    held_out = [
        name for name in candidates if name in marked or parsed[name].metric in marked_as_training
    ]
    if not held_out:
        raise InputError(
            f"{candidates[0]!r} may be measured on training rows, since {marked[0]!r} is marked as "
            "held out. Name the held-out column with --value."
        )
    return held_out


def _similar_metrics(name: str) -> str:
    """Return advice on which known metric has the direction of this column."""
    rises = higher_is_better(name)
    if rises is None:
        return f"{_OPTION_IF_HIGHER_IS_BETTER}, or {_OPTION_IF_LOWER_IS_BETTER}"
    return _OPTION_IF_HIGHER_IS_BETTER if rises else _OPTION_IF_LOWER_IS_BETTER


def _unknown_metric(name: str) -> InputError:
    return InputError(
        f"The name {name!r} gives no known metric. Pass --value {shlex.quote(name)} and its "
        f"--metric, or one with the same direction: {_similar_metrics(name)}."
    )


def _no_value_column(names: list[str], metric: str | None) -> InputError:
    """Return the error for a file in which no column is known to hold the metric."""
    unknown_scores = [
        name
        for name in names
        if split_of(name) not in TRAINING_SPLITS
        and not is_setting(name)
        and higher_is_better(name) is not None
        and not parse_name(name)
    ]
    if unknown_scores:
        marked_as_held_out = [name for name in unknown_scores if split_of(name)]
        return _unknown_metric((marked_as_held_out or unknown_scores)[0])
    if metric is None or metric == "log_loss":
        content = "held-out losses (for another metric, pass --metric)"
        return _missing_column("loss", names, content=content, option="--value")
    return _missing_column(metric, names, content="held-out values", option="--value")


def _missing_column(usual_name: str, names: list[str], content: str, option: str) -> InputError:
    others = f"; it has {quoted(names, 12)}" if names else ""
    sentences = [f"The curve has no column {usual_name!r}{others}."]
    hint = suggest(usual_name, [name for name in names if split_of(name) not in TRAINING_SPLITS])
    if hint.startswith("Did you mean"):
        sentences.append(hint)
    sentences.append(f"Use {option} to name the column of {content}, or add one.")
    return InputError(" ".join(sentences))
