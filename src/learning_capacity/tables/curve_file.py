"""A learning curve that someone else measured: training size, held-out loss, standard error."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError, suggest
from .cell_text import name_key, quoted
from .columns import read_labels
from .number_text import NumberStyle, number_style, parse_numbers
from .table_file import read_grid

_HELD_OUT = ("test", "heldout", "holdout", "validation", "valid", "val", "eval", "cv", "")
_LOSSES = ("loss", "logloss", "nll", "crossentropy", "energy")
_ERRORS = ("stderr", "se", "sem", "standarderror", "stderror")
# Each role's names, as `name_key`s, with the likeliest first.
_NAMES = {
    "n": [
        *("n", "ntrain", "trainsize", "trainsizes", "trainingsize", "trainingsetsize", "sizetrain"),
        *("trainrows", "trainingrows", "nsamples", "numsamples", "samplesize", "nrows", "rows"),
        *("samples", "examples", "nexamples", "datasetsize", "size"),
    ],
    "loss": [
        "loss",
        *(
            name
            for split in _HELD_OUT
            for loss in _LOSSES
            for name in (split + loss, loss + split, f"mean{split}{loss}", f"{split}{loss}mean")
        ),
        *("u", "lossnats"),
    ],
    "stderr": [*_ERRORS, *(loss + error for loss in ("loss", "testloss") for error in _ERRORS)],
}
_SPREADS = {"std", "sd", "stdev", "stddev", "lossstd", "stdloss", "testlossstd"}
_REPEATS = {"seed", "fold", "run", "rep", "repeat", "replicate", "trial", "split", "bootstrap"}
_COUNTS = {"replicates", "repeats", "runs", "count"}


@dataclass(frozen=True)
class Curve:
    """In the file's order, with NaN for a blank cell."""

    n: np.ndarray
    loss: np.ndarray
    stderr: np.ndarray | None
    warnings: list[str]


def read_curve(path: Path) -> Curve:
    grid = read_grid(Path(path), [*_NAMES["n"], *_NAMES["loss"]])
    cells, warnings = grid.cells, list(grid.warnings)
    names = list(cells.columns)
    n_name, loss_name = (_require(role, names, warnings) for role in ("n", "loss"))
    error_name = next(iter(_matches("stderr", names)), None)
    style = number_style(grid)

    n = _sizes(cells[n_name], style, warnings)
    # No loss runs into thousands, so a comma in 1,234 can only be a decimal mark.
    has_comma = cells[loss_name].str.contains(",", regex=False).any()
    style = NumberStyle("," if has_comma else ".", ";") if style.decimal is None else style
    loss = _numbers(cells[loss_name], style, warnings)
    stderr = None if error_name is None else _numbers(cells[error_name], style, warnings)
    if stderr is not None and np.isnan(stderr).all():
        stderr = None
    if stderr is None and (spreads := [name for name in names if name_key(name) in _SPREADS]):
        warnings.append(
            f"{spreads[0]!r} was not used: a standard deviation is not a standard error. Divide it "
            "by the square root of the number of runs, and name it 'stderr'."
        )
    others = [name for name in names if name not in (n_name, loss_name, error_name)]
    _refuse_several_curves(cells[others], n, warnings)
    kept = ~(np.isnan(n) & np.isnan(loss))
    return Curve(n[kept], loss[kept], None if stderr is None else stderr[kept], warnings)


def _matches(role: str, names: list[str]) -> list[str]:
    found = [name for name in names if name_key(name) in _NAMES[role]]
    return sorted(found, key=lambda name: _NAMES[role].index(name_key(name)))


def _require(role: str, names: list[str], warnings: list[str]) -> str:
    found = _matches(role, names)
    if not found:
        meaning = "training sizes" if role == "n" else "held-out losses (lower is better)"
        nearest = suggest(role, names)
        raise InputError(
            f"The curve has no column {role!r}; it has {quoted(names, 12)}. "
            f"{nearest + ' ' if nearest.startswith('Did') else ''}"
            f"Name the column of {meaning} {role!r}."
        )
    if name_key(found[0]) != role and len(found) > 1:
        warnings.append(
            f"{found[0]!r} was read as {role}, not {quoted(found[1:])}. To use another column, "
            f"name it {role!r}."
        )
    return found[0]


def _numbers(cells: pd.Series, style: NumberStyle, warnings: list[str]) -> np.ndarray:
    numbers = parse_numbers(cells, style)
    if numbers.unread.any():
        line = cells.index[numbers.unread][0]
        raise InputError(
            f"{cells.name!r} holds {quoted([cells[line]])} on line {line}, which is not a finite "
            "number like the others. Correct it, or leave the cell blank."
        )
    warnings += numbers.warnings
    return numbers.values


def _sizes(cells: pd.Series, style: NumberStyle, warnings: list[str]) -> np.ndarray:
    """Sizes count rows, which settles whether 1.024 and 1,024 have decimals."""
    scale = cells.str.extract(r"[0-9] ?([kKM])$")[0].map({"k": 1e3, "K": 1e3, "M": 1e6})
    cells = cells.str.replace(r"([0-9]) ?[kKM]$", r"\1", regex=True)
    if cells.str.endswith("%").any():
        raise InputError(f"{cells.name!r} holds percentages. Give the number of training rows.")
    marks = sorted(".,", key=lambda mark: mark != (style.decimal or "."))
    if style.decimal is None and cells.str.fullmatch(r"[1-9][0-9]{0,2}\.000").any():
        marks.reverse()
    for mark in marks:
        sizes = _numbers(cells, replace(style, decimal=mark, separator=";"), warnings)
        sizes = sizes * scale.astype(float).fillna(1).to_numpy()
        broken = np.abs(sizes - np.round(sizes)) > 1e-6
        if not broken.any():
            return np.round(sizes)
    line = cells.index[broken][0]
    raise InputError(
        f"{cells.name!r} holds {cells[line]!r} on line {line}, which is not a whole number. "
        "Give the number of training rows, not a share of them."
    )


def _refuse_several_curves(others: pd.DataFrame, n: np.ndarray, warnings: list[str]) -> None:
    """Repeated sizes are repeated runs, unless another column tells the rows apart."""
    sizes = pd.Series(n, others.index).dropna()
    for name, cells in others.loc[sizes.index].items():
        labels = read_labels(cells).values
        counts = labels.value_counts()
        key = name_key(str(name))
        if key.removesuffix("id") in _REPEATS or key in _COUNTS or (counts >= 3).sum() < 2:
            continue
        if labels.groupby(sizes, observed=True).nunique().max() > 1:
            raise InputError(
                f"The file holds several curves: {name!r} takes the values "
                f"{quoted(list(labels.cat.categories))}. Keep the rows of one curve or, if they "
                "are repeated runs of one model, name that column 'run'."
            )
        if not labels.cat.categories.str.match(r"[-+.,0-9]").all():
            warnings.append(f"{name!r} varies, but all rows were read as one curve.")
