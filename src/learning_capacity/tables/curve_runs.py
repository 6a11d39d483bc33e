"""Decides which rows of a curve file count, and to which curve each belongs.

Throughout, `names` are the columns that hold neither the sizes nor the values and their errors.
"""

import re

import numpy as np
import pandas as pd

from ..errors import InputError
from ..wording import counted
from .cell_text import is_among, name_key, quoted
from .columns import read_labels
from .curve_names import (
    HELD_OUT_SPLITS,
    TRAINING_SPLITS,
    column_key,
    is_measurement,
    is_repeat,
    is_setting,
)
from .number_text import parse_numbers
from .reading import FileStyle
from .row_numbers import first_cell, first_row

_STEP_KEY = re.compile(
    r"(train|trainer|training|eval)?(global|current)?"
    r"(epochs?|steps?|iter(ation)?s?|(num)?updates?|batches|checkpoint|ckpt)"
)
_STEP_PREFIX = r"(?i)^(?:epoch|step|checkpoint|ckpt)[-_= ]?"  # as in the cell "epoch=3"
_MODEL_KEY = re.compile("model|method|learner|algo|arch|classifier|estimator")
_LEARNING_RATE_KEY = re.compile("lr$|learningrate")
_CHANGES_DURING_A_RUN = re.compile(
    "time$|timestamp|date$|sec(ond)?s?$|gradnorm|seen|tokens$|patience|isbest"
)
_RUN_NAME_KEYS = ("name", "id", "runname")
_UNFINISHED_STATES = ("failed", "crashed", "killed", "running")
_FEWEST_SIZES = 3


def held_out_rows(cells: pd.DataFrame, names: list[str], notes: list[str]) -> pd.DataFrame:
    """Return the held-out rows, where a column such as `split` marks rows as "train" or "val"."""
    for name in names:
        split_of_label = {label: _split_word(label) for label in cells[name].unique()}
        splits = set(split_of_label.values()) - {""}
        held_out = [split for split in HELD_OUT_SPLITS if split in splits]
        if not held_out:
            if splits & {"train", "training"}:
                raise InputError(f"{name!r} marks rows as training, and none as 'test'. Add those.")
            continue
        holds_splits = splits & set(TRAINING_SPLITS) or splits <= set(HELD_OUT_SPLITS)
        if holds_splits and len(splits) > 1:
            cells = cells[cells[name].map(split_of_label) == held_out[0]]
            notes.append(f"Only the rows whose {name!r} is {cells[name].iloc[0]!r} were read.")
    return cells


def _split_word(label: str) -> str:
    """Return "val" for a label such as "Val set" or "val_loss"."""
    return re.sub(r"(?<=.)(set|data|scores?|loss|acc|accuracy|err|error)$", "", name_key(label))


def finished_runs(cells: pd.DataFrame, names: list[str], notes: list[str]) -> pd.DataFrame:
    """Return the rows without the runs that a tracker lists as having stopped halfway."""
    for name in names:
        if column_key(name) not in ("state", "status"):
            continue
        is_unfinished = is_among(cells[name], _UNFINISHED_STATES)
        if is_unfinished.any() and not is_unfinished.all():
            count = counted(is_unfinished.sum(), "row")
            states = quoted(cells[name][is_unfinished].unique())
            notes.append(f"Left out {count} whose {name!r} is {states}.")
            cells = cells[~is_unfinished]
    return cells


def checkpoint_steps(cells: pd.DataFrame, names: list[str], style: FileStyle) -> pd.DataFrame:
    """Return the columns that count the progress of training, as numbers, with epochs first."""
    step_names = [name for name in names if _STEP_KEY.fullmatch(column_key(name))]
    step_names.sort(key=lambda name: "epoch" not in column_key(name))
    steps = {}
    for name in step_names:
        reading = parse_numbers(cells[name].str.replace(_STEP_PREFIX, "", regex=True), style)
        if is_setting(name) or np.isnan(reading.values).all():  # a "checkpoint" may name a model
            continue
        if reading.ambiguity:
            raise InputError(reading.ambiguity)
        if reading.unreadable.any():
            raise InputError(
                f"{name!r} holds {first_cell(cells[name], reading.unreadable)}, so the last "
                "checkpoint is unknown. Write a number there, or keep one row for each run."
            )
        steps[name] = np.nan_to_num(reading.values, nan=-1)
    return pd.DataFrame(steps, cells.index)


def last_checkpoints(
    cells: pd.DataFrame, names: list[str], steps: pd.DataFrame, sizes: pd.Series, by: str | None
) -> tuple[pd.Index, list[str]]:
    """Return the row of each run's last checkpoint, and the columns that tell the runs apart.

    `steps` are the counts of progress, and `by` is the column of curves that the user named.
    """
    progress = steps.groupby(list(steps)).ngroup()  # one number that rises with all the steps
    run_columns = []
    rate_columns = []
    for name in names:
        if name == by:
            run_columns.append(name)
        elif name not in steps and _may_identify_runs(cells[name]):
            if _LEARNING_RATE_KEY.search(column_key(name)):
                rate_columns.append(name)
            else:
                run_columns.append(name)
    runs = cells.groupby([sizes, *run_columns], dropna=False).ngroup()
    # The learning rates of a schedule follow one another. Those of a sweep cover the same steps.
    for name in rate_columns:
        if is_setting(name) or _ranges_overlap(progress, labels=cells[name], within=runs):
            run_columns.append(name)
            runs = cells.groupby([runs, name]).ngroup()
    is_last = progress == progress.groupby(runs).transform("max")

    # Unlabelled repeats that all reach the end are averaged. One that stops early would be lost.
    rows_at_step = progress.groupby([runs, progress]).transform("size")
    rows_at_last_step = rows_at_step.where(is_last).groupby(runs).transform("max")
    stops_early = rows_at_step > rows_at_last_step
    if stops_early.any():
        name = steps.columns[-1]
        raise InputError(
            f"{name!r} repeats within one size ({first_cell(cells[name], stops_early)}), so the "
            "last checkpoint of each run is unknown. Number the runs in a column named 'run'."
        )
    return cells.index[is_last], run_columns


def _may_identify_runs(cells: pd.Series) -> bool:
    """Whether the column may be constant within a run, as a setting, a seed or a name is."""
    name = str(cells.name)
    if is_repeat(name) or is_setting(name) or column_key(name) in _RUN_NAME_KEYS:
        return True
    if _CHANGES_DURING_A_RUN.search(column_key(name)) or cells.nunique() > len(cells) / 2:
        return False
    return _has_words(cells) or not is_measurement(name)


def _ranges_overlap(values: pd.Series, labels: pd.Series, within: pd.Series) -> bool:
    """Whether, in some group of `within`, two labels have ranges of values that meet."""
    ranges = values.groupby([within, labels], observed=True).agg(["min", "max"]).sort_values("min")
    previous_max = ranges["max"].groupby(level=0).shift()
    return bool((ranges["min"] <= previous_max).any())


def _has_words(cells: pd.Series) -> bool:
    """Whether some filled cell does not start like a number."""
    labels = read_labels(cells).values.cat.categories
    return not all(re.match(r"[-+.,0-9]", label) for label in labels)


def curve_labels(
    cells: pd.DataFrame, names: list[str], sizes: pd.Series, by: str | None, notes: list[str]
) -> pd.Series:
    """Return the name of each row's curve, from the column `by` or the only one that could be it.

    A file with one curve gives "curve" in every row.
    """
    if by is None:
        curves = pd.Series("curve", cells.index)
        splitting = _columns_that_split(curves, cells, names, sizes)
        if not splitting:
            return curves
        if len(splitting) > 1:
            raise InputError(
                f"The file holds several curves: {_describe_values(cells, splitting)}. Name the "
                "column of the curves with --by, or keep the rows of one such value. If they are "
                "repeated runs of one model, name that column 'run'."
            )
        by = splitting[0]

    column = read_labels(cells[by])
    is_blank = column.values.isna()
    if is_blank.any():
        row = first_row(cells.index[is_blank])
        raise InputError(f"{by!r} is blank on {row}. Name the curve in every row.")
    curves = column.values.astype(object).rename(by)
    splitting = _columns_that_split(curves, cells, [name for name in names if name != by], sizes)
    if splitting:
        raise InputError(
            f"The file holds several curves for one {by!r}: {_describe_values(cells, splitting)}. "
            "Keep the rows of one such value. If they are repeated runs of one model, name that "
            "column 'run'."
        )
    notes += [f"Each value of {by!r} is a curve.", *column.notes]
    return curves


def _describe_values(cells: pd.DataFrame, names: list[str]) -> str:
    return "; ".join(f"{name!r} takes the values {quoted(cells[name].unique())}" for name in names)


def _columns_that_split(
    curves: pd.Series, cells: pd.DataFrame, names: list[str], sizes: pd.Series
) -> list[str]:
    """Return the columns that would split one of these curves into several."""
    return [
        name for name in names if not is_repeat(name) and _splits_curves(cells[name], curves, sizes)
    ]


def _splits_curves(cells: pd.Series, curves: pd.Series, sizes: pd.Series) -> bool:
    """Whether a column, such as a model's name, divides the `curves` so far into further ones."""
    name = str(cells.name)
    has_words = _has_words(cells)
    if is_measurement(name) and not has_words:
        return False
    labels = read_labels(cells).values
    long_label_count = (labels.value_counts() >= _FEWEST_SIZES).sum()  # enough rows for a curve

    # Repeated sizes are repeated runs, unless this column tells the rows apart.
    differs_within_a_size = labels.cat.codes.groupby([curves, sizes]).nunique().max() > 1
    if differs_within_a_size:
        names_models = _MODEL_KEY.search(column_key(name))
        return long_label_count >= (1 if names_models else 2)

    if not has_words or labels.isna().any() or long_label_count < labels.nunique():
        return False
    # Models measured at different sizes still cover one range; stages of one curve do not.
    return _ranges_overlap(sizes, labels=labels, within=curves)
