"""Checking and tidying a learning curve that someone else measured."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import InputError
from ..stats.unpaired import log_bins
from .metrics.base import Scale

MOST_SIZES = 2000
# Above this rank correlation with the size, a curve is taken to rise.
_RISING_CORRELATION = 0.7
_FEWEST_DEGREES_OF_FREEDOM = 3
_NAMES_OF_SCORES = re.compile("acc|auc|f1|r2|dice|iou|precision|recall|bleu|err")


@dataclass(frozen=True)
class GivenCurve:
    """Ascending sizes without repeats or blanks. `stderr` is None where the errors are unknown."""

    n: np.ndarray
    values: np.ndarray
    stderr: np.ndarray | None
    warnings: list[str]


def tidy_curve(n: ArrayLike, loss: ArrayLike, stderr: ArrayLike | None) -> GivenCurve:
    """Sort a curve, leave out its blank points, and average the values at each size."""
    points = _as_table(n, loss, stderr)
    warnings = []
    is_blank = points[["n", "loss"]].isna().any(axis=1)
    if is_blank.any():
        warnings.append(f"{is_blank.sum()} point(s) with a blank size or loss are left out.")
        points = points[~is_blank].copy()
    _check_points(points)

    distinct_sizes = points["n"].nunique()
    repeated_sizes = (points["n"].value_counts() > 1).sum()
    if distinct_sizes > MOST_SIZES:
        warnings.append(
            f"The {distinct_sizes:,} sizes are averaged in groups of neighbours, "
            f"{MOST_SIZES:,} at most."
        )
        bins = log_bins(points["n"].to_numpy(), MOST_SIZES)
        points["n"] = points["n"].groupby(bins).transform("median")
    elif repeated_sizes:
        warnings.append(
            f"{repeated_sizes} size(s) appear more than once; their losses are averaged."
        )

    means = points.groupby("n")["loss"].mean()
    sizes = means.index.to_numpy()
    errors = _standard_errors(points)
    is_known = errors > 0
    if is_known.sum() < len(sizes) / 2:
        warnings.append(
            "With no standard errors, the noise is estimated from the curve's roughness."
        )
        return GivenCurve(_as_integers(sizes), means.to_numpy(), None, warnings)
    if not is_known.all():
        warnings.append(
            f"{(~is_known).sum()} blank or zero standard error(s) follow their neighbours'."
        )
    # Fill in the missing errors from their neighbours in log n.
    errors = np.interp(np.log(sizes), np.log(sizes[is_known]), errors[is_known])
    return GivenCurve(_as_integers(sizes), means.to_numpy(), errors, warnings)


def refuse_scores(values: np.ndarray, name: str) -> None:
    """Refuse a curve that looks like a score. Read as a loss, it would advise against more rows."""
    ranks = pd.Series(values).rank()
    if values[-1] > values[0] and ranks.corr(ranks.index.to_series()) > _RISING_CORRELATION:
        reason = "This curve rises with the rows"
    elif _NAMES_OF_SCORES.search(name.lower()):
        reason = f"This curve is named {name!r}"
    else:
        return
    raise InputError(
        f'{reason}, so it may not be a loss. Name its metric, as in metric="accuracy", or '
        'metric="log_loss" if it is one. Scores such as neg_log_loss need their sign changed.'
    )


def check_range(values: np.ndarray, scale: Scale) -> None:
    """Refuse values that the metric cannot take."""
    low, high = scale.range
    if values.min() < low or values.max() > high:
        raise InputError(
            f"The {scale.title} runs from {low:g} to {high:g}, and this curve from "
            f"{values.min():g} to {values.max():g}. Give shares for percentages, and undo any "
            "change of sign."
        )


def _as_table(n: ArrayLike, loss: ArrayLike, stderr: ArrayLike | None) -> pd.DataFrame:
    """Return the columns n, loss and stderr, which is NaN where none was given."""
    if stderr is None:
        stderr = np.nan
    if np.ndim(stderr) == 0:
        stderr = np.full(np.size(n), stderr)
    arguments = {"n": n, "loss": loss, "stderr": stderr}
    try:
        columns = {
            name: pd.to_numeric(np.ravel(values)).astype(float)
            for name, values in arguments.items()
        }
    except (TypeError, ValueError) as error:
        raise InputError(f"n, loss and stderr must be numbers: {error}.") from error
    for name, column in columns.items():
        if len(column) != len(columns["n"]):
            raise InputError(
                f"The curve's columns differ in length: n has {len(columns['n'])}, and {name} has "
                f"{len(column)}. They must match."
            )
    return pd.DataFrame(columns)


def _check_points(points: pd.DataFrame) -> None:
    """Refuse points that make no curve."""
    if np.isinf(points).any(axis=None):
        raise InputError("The curve holds an infinite value. Remove that point.")
    if (points["n"] <= 0).any():
        raise InputError(f"Sizes must be above 0, and one is {points['n'].min():g}. Remove it.")
    if points["n"].nunique() < 3:
        raise InputError(
            f"A curve needs at least 3 distinct sizes, and this has {points['n'].nunique()}. "
            "Measure the loss at more sizes."
        )
    if (points["stderr"] < 0).any():
        raise InputError("A standard error is negative. Give their sizes, or leave them out.")


def _standard_errors(points: pd.DataFrame) -> np.ndarray:
    """Return the error of each size's mean: as stated, or from its repeats if that is larger."""
    losses = points.groupby("n")["loss"]
    # Two repeats say too little by themselves, and get at least the variance of all sizes.
    degrees_of_freedom = losses.size() - 1
    variance = losses.var().where(degrees_of_freedom > 1)
    if degrees_of_freedom.sum() >= _FEWEST_DEGREES_OF_FREEDOM:
        pooled = (losses.var() * degrees_of_freedom).sum() / degrees_of_freedom.sum()
        variance = variance.fillna(losses.var().clip(lower=pooled))
    from_repeats = np.sqrt(variance / losses.size())
    stated_variance = (points["stderr"] ** 2).groupby(points["n"]).mean()
    stated = np.sqrt(stated_variance / losses.size())
    return np.fmax(from_repeats, stated).to_numpy()


def _as_integers(sizes: np.ndarray) -> np.ndarray:
    """Return the sizes as integers, if they all are."""
    # From 2**53 on, every float is a whole number.
    if np.all(sizes % 1 == 0) and sizes[-1] < 2**53:
        return sizes.astype(np.int64)
    return sizes
