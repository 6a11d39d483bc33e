"""Which rows of a curve file count, and to which curve each belongs."""

import re

import numpy as np
import pandas as pd

from ..errors import InputError
from .cell_text import counted, name_key, quoted
from .columns import read_labels
from .curve_names import HELD_OUT, TRAINING, column_key, is_measurement, is_repeat, is_setting
from .number_text import parse_numbers
from .reading import FileStyle
from .row_numbers import first_cell, first_row

_CHECKPOINT = re.compile(
    r"(train|trainer|training|eval)?(global|current)?"
    r"(epochs?|steps?|iter(ation)?s?|(num)?updates?|batches|checkpoint|ckpt)"
)
_MODEL = re.compile("model|method|learner|algo|arch|classifier|estimator")
_LEARNING_RATE = re.compile("lr$|learningrate")
_CHANGES_DURING_A_RUN = re.compile(
    "time$|timestamp|date$|sec(ond)?s?$|gradnorm|seen|tokens$|patience|isbest"
)
_RUN_NAMES = ("name", "id", "runname")
_FEWEST_SIZES = 3


def held_out_rows(cells: pd.DataFrame, others: list[str], notes: list[str]) -> pd.DataFrame:
    """A long table marks the rows of training scores in a column, such as `split`."""
    for name in others:
        splits = cells[name].map({label: _split_word(label) for label in cells[name].unique()})
        found = set(splits) - {""}
        best = next((split for split in HELD_OUT if split in found), None)
        if best is None and found & {"train", "training"}:
            raise InputError(f"{name!r} marks rows as training, and none as 'test'. Add those.")
        if best is None or not (found & {*TRAINING} or found <= {*HELD_OUT}):
            continue
        if len(found) > 1:
            cells = cells[splits == best]
            notes.append(f"Only the rows whose {name!r} is {cells[name].iloc[0]!r} were read.")
    return cells


def _split_word(label: str) -> str:
    return re.sub(r"(?<=.)(set|data|scores?|loss|acc|accuracy|err|error)$", "", name_key(label))


def finished_runs(cells: pd.DataFrame, others: list[str], notes: list[str]) -> pd.DataFrame:
    """A tracker also lists the runs that stopped halfway, with the last value that they logged."""
    for name in others:
        if column_key(name) not in ("state", "status"):
            continue
        stopped = cells[name].str.lower().isin(["failed", "crashed", "killed", "running"])
        if stopped.any() and not stopped.all():
            states = quoted(cells[name][stopped].unique())
            notes.append(f"Left out {counted(stopped.sum(), 'row')} whose {name!r} is {states}.")
            cells = cells[~stopped]
    return cells


def checkpoint_steps(cells: pd.DataFrame, others: list[str], style: FileStyle) -> pd.DataFrame:
    """The columns that count the progress of training, as numbers, with the epochs first."""
    names = [name for name in others if _CHECKPOINT.fullmatch(column_key(name))]
    steps = {}
    for name in sorted(names, key=lambda name: "epoch" not in column_key(name)):
        text = cells[name].str.replace(
            r"(?i)^(?:epoch|step|checkpoint|ckpt)[-_= ]?", "", regex=True
        )
        reading = parse_numbers(text, style)
        if is_setting(name) or np.isnan(reading.values).all():  # a checkpoint may name a model
            continue
        if reading.refusal:
            raise InputError(reading.refusal)
        if reading.unread.any():
            raise InputError(
                f"{name!r} holds {first_cell(cells[name], reading.unread)}, so the last checkpoint "
                "is unknown. Write a number there, or keep one row for each run."
            )
        steps[name] = np.nan_to_num(reading.values, nan=-1)
    return pd.DataFrame(steps, cells.index)


def last_checkpoints(
    cells: pd.DataFrame, others: list[str], steps: pd.DataFrame, sizes: pd.Series, by: str | None
) -> tuple[pd.Index, list[str]]:
    """The line of each run's last checkpoint, and the columns that tell the runs apart."""
    progress = steps.groupby(list(steps)).ngroup()
    settings = [
        name for name in others if name not in steps and (name == by or _may_name_runs(cells[name]))
    ]
    rates = [name for name in settings if name != by and _LEARNING_RATE.search(column_key(name))]
    settings = [name for name in settings if name not in rates]
    runs = cells.groupby([sizes, *settings], dropna=False).ngroup()
    # The learning rates of a schedule follow one another. Those of a sweep cover the same steps.
    for name in rates:
        if is_setting(name) or _overlap(progress, cells[name], within=runs):
            settings.append(name)
            runs = cells.groupby([runs, name]).ngroup()
    is_last = progress == progress.groupby(runs).transform("max")
    # Unlabelled repeats that all reach the end are averaged. One that stops early would be lost.
    repeats = progress.groupby([runs, progress]).transform("size")
    if (lost := repeats > repeats.where(is_last).groupby(runs).transform("max")).any():
        name = steps.columns[-1]
        raise InputError(
            f"{name!r} repeats within one size ({first_cell(cells[name], lost)}), so the last "
            "checkpoint of each run is unknown. Number the runs in a column named 'run'."
        )
    return cells.index[is_last], settings


def _may_name_runs(cells: pd.Series) -> bool:
    name = str(cells.name)
    if is_repeat(name) or is_setting(name) or column_key(name) in _RUN_NAMES:
        return True
    if _CHANGES_DURING_A_RUN.search(column_key(name)) or cells.nunique() > len(cells) / 2:
        return False
    return _is_text(cells) or not is_measurement(name)


def _overlap(values: pd.Series, labels: pd.Series, within: pd.Series) -> bool:
    """Whether two labels of one group have ranges of values that meet."""
    ranges = values.groupby([within, labels], observed=True).agg(["min", "max"]).sort_values("min")
    return bool((ranges["min"] <= ranges["max"].groupby(level=0).shift()).any())


def _is_text(cells: pd.Series) -> bool:
    labels = read_labels(cells).values.cat.categories
    return not all(re.match(r"[-+.,0-9]", label) for label in labels)


def curve_labels(
    cells: pd.DataFrame, others: list[str], sizes: pd.Series, by: str | None, notes: list[str]
) -> pd.Series:
    """Each row's curve. The series is named after the column that tells them apart, if any."""
    curves = pd.Series("curve", cells.index)
    if by is not None:
        column = read_labels(cells[by])
        if (blank := column.values.isna()).any():
            row = first_row(cells.index[blank])
            raise InputError(f"{by!r} is blank on {row}. Name the curve in every row.")
        curves = column.values.astype(object).rename(by)
    candidates = [name for name in others if name != by and not is_repeat(name)]
    splitting = [name for name in candidates if _makes_curves(cells[name], curves, sizes)]
    if not splitting:
        if by is not None:
            notes += [f"Each value of {by!r} is a curve.", *column.notes]
        return curves
    if by is None and len(splitting) == 1:
        return curve_labels(cells, others, sizes, splitting[0], notes)
    found = "; ".join(
        f"{name!r} takes the values {quoted(cells[name].unique())}" for name in splitting
    )
    raise InputError(
        f"The file holds several curves{f' for one {by!r}' if by else ''}: {found}. "
        f"{'Keep' if by else 'Name the column of the curves with --by, or keep'} the rows of one "
        "such value. If they are repeated runs of one model, name that column 'run'."
    )


def _makes_curves(cells: pd.Series, curves: pd.Series, sizes: pd.Series) -> bool:
    is_text = _is_text(cells)
    if is_measurement(str(cells.name)) and not is_text:
        return False
    labels = read_labels(cells).values
    long_enough = (labels.value_counts() >= _FEWEST_SIZES).sum()
    # Repeated sizes are repeated runs, unless this column tells the rows apart.
    if labels.cat.codes.groupby([curves, sizes]).nunique().max() > 1:
        return long_enough >= (1 if _MODEL.search(column_key(str(cells.name))) else 2)
    if not is_text or labels.isna().any() or long_enough < labels.nunique():
        return False
    # Models measured at different sizes still cover one range; stages of one curve do not.
    return _overlap(sizes, labels, within=curves)
