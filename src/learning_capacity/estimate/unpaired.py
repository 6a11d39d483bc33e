"""A curve whose points were measured independently: its checks, and its chords.

The chords are a linear map A of the losses, so their covariance is A diag(stderr²) Aᵀ.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import InputError
from ..stats.measurement import Measurement

_SHORTEST_SPAN = 1.7  # closer sizes give chords that are mostly noise
MOST_SIZES = 2000


def measure_unpaired(
    n: np.ndarray,
    energy: np.ndarray,
    stderr: np.ndarray | None,
    *,
    freedom: float = 1e9,
    baseline: float | None = None,
) -> Measurement:
    """Without standard errors, the noise is estimated from the curve's own roughness."""
    if stderr is None:
        stderr, freedom = _from_roughness(n, energy)
    ends = [len(n) - 1]
    for index in reversed(range(len(n) - 1)):
        if n[ends[0]] / n[index] >= _SHORTEST_SPAN:
            ends.insert(0, index)
    if len(ends) < 3:
        ends = [0, len(n) // 2, len(n) - 1]
    points = sparse.eye_array(len(n), format="csr")
    chords = np.diff(points[ends].toarray(), axis=0) / np.diff(1 / n[ends])[:, None]
    to_values = sparse.vstack([points, chords, np.zeros((int(baseline is not None), len(n)))])
    values = to_values @ energy
    if baseline is not None:
        values[-1] = baseline
    covariance = (to_values @ sparse.diags_array(stderr**2.0) @ to_values.T).toarray()
    spans = np.column_stack([n[ends[:-1]], n[ends[1:]]])
    return Measurement(n, spans, values, covariance, np.zeros_like(covariance), freedom)


def _from_roughness(n: np.ndarray, energy: np.ndarray) -> tuple[np.ndarray, float]:
    """Noise from the highest divided differences that the points allow, near the top sizes."""
    positive = bool(np.all(energy > 0))
    y, t = np.log(energy) if positive else energy, np.log(n)
    order = int(np.clip(len(n) - 2, 2, 4))
    differences = np.eye(len(n))
    for step in range(1, order + 1):
        differences = np.diff(differences, axis=0) / (t[step:] - t[:-step])[:, None]
    residuals = differences @ y / np.linalg.norm(differences, axis=1)
    # Noise changes along a curve, so each point takes that of the windows around it.
    centres = np.arange(len(residuals)) + order / 2
    near = np.argsort(np.abs(centres - np.arange(len(n))[:, None]), axis=1, kind="stable")[:, :8]
    noise = np.sqrt(np.mean(residuals[near] ** 2, axis=1))
    # Windows overlap, so they hold about half as many degrees of freedom as their number.
    return noise * energy if positive else noise, max(near.shape[1] / 2, 2)


def as_curve(n: Any, loss: Any, stderr: Any) -> tuple[Any, Any, Any, list[str]]:
    """Sorted sizes without repeats or blanks, their losses and errors, and warnings."""
    given = {"n": n, "loss": loss} | ({} if stderr is None else {"stderr": stderr})
    try:
        arrays = {
            name: pd.to_numeric(np.ravel(value)).astype(float) for name, value in given.items()
        }
    except (TypeError, ValueError) as error:
        raise InputError(f"n, loss and stderr must be numbers: {error}.") from error
    if stderr is not None and np.ndim(stderr) == 0:
        arrays["stderr"] = arrays["stderr"].repeat(len(arrays["n"]))
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(array)}" for name, array in arrays.items())
        raise InputError(f"The curve's columns differ in length: {lengths}. They must match.")
    table, notes = pd.DataFrame(arrays), []
    if blank := int(table[["n", "loss"]].isna().any(axis=1).sum()):
        notes.append(f"{blank} point(s) with a blank size or loss are left out.")
        table = table.dropna(subset=["n", "loss"])
    if np.isinf(table).any(axis=None):
        raise InputError("The curve holds an infinite value. Remove that point.")
    if (table["n"] <= 0).any():
        raise InputError(f"Sizes must be above 0, and one is {table['n'].min():g}. Remove it.")
    if table["n"].nunique() < 3:
        raise InputError(
            f"A curve needs at least 3 distinct sizes, and this has {table['n'].nunique()}. "
            "Measure the loss at more sizes."
        )
    if (distinct := table["n"].nunique()) > MOST_SIZES:
        notes.append(
            f"The {distinct:,} sizes are averaged in groups of neighbours, {MOST_SIZES:,} at most."
        )
        table["n"] = (
            table["n"].groupby(bins_of(table["n"].to_numpy(), MOST_SIZES)).transform("median")
        )
    by_size = table.groupby("n")
    mean, count = by_size["loss"].mean(), by_size.size()
    if count.max() > 1 and distinct <= MOST_SIZES:
        notes.append(
            f"{(count > 1).sum()} size(s) appear more than once; their losses are averaged."
        )
    errors = by_size["loss"].sem().where(count > 2)
    if stderr is not None:
        if (table["stderr"] < 0).any():
            raise InputError("A standard error is negative. Give their sizes, or leave them out.")
        errors = np.fmax(errors, np.sqrt((table["stderr"] ** 2).groupby(table["n"]).mean() / count))
    known = errors > 0
    sizes = mean.index.to_numpy()
    if known.sum() < len(sizes) / 2:
        notes.append("With no standard errors, the noise is estimated from the curve's roughness.")
        return _whole(sizes), mean.to_numpy(), None, notes
    if not known.all():
        notes.append(f"{(~known).sum()} blank or zero standard error(s) follow their neighbours'.")
    filled = np.interp(np.log(sizes), np.log(sizes[known]), errors[known])
    return _whole(sizes), mean.to_numpy(), filled, notes


def refuse_scores(values: np.ndarray, name: str) -> None:
    """A score rises with the rows, and read as a loss it would advise against more of them."""
    ranks = pd.Series(values).rank()
    rises = values[-1] > values[0] and np.corrcoef(ranks, np.arange(len(ranks)))[0, 1] > 0.7
    if rises or re.search(r"acc|auc|f1|r2|dice|iou|precision|recall|bleu|err", name.lower()):
        sign = "This curve rises with the rows" if rises else f"This curve is named {name!r}"
        raise InputError(
            f'{sign}, so it may not be a loss. Name its metric, as in metric="accuracy", or '
            'metric="log_loss" if it is one. Scores such as neg_log_loss need their sign changed.'
        )


def bins_of(n: np.ndarray, count: int) -> np.ndarray:
    """For each size, which of so many equal stretches of log N it lies in."""
    return np.rint(np.log(n / n.min()) / np.log(n.max() / n.min()) * (count - 1)).astype(int)


def thinned(
    n: np.ndarray, energy: np.ndarray, covariance: Any, most: int = 200
) -> tuple[Any, Any, Any]:
    """A very fine curve with its neighbours averaged. A law's fit costs the square of the sizes."""
    if len(n) <= most:
        return n, energy, covariance
    members = np.unique(bins := bins_of(n, most))[:, None] == bins
    mean = members / members.sum(1, keepdims=True)
    return (
        np.exp(mean @ np.log(n)),
        mean @ energy,
        covariance if covariance is None else mean @ covariance @ mean.T,
    )


def _whole(sizes: np.ndarray) -> np.ndarray:
    return sizes.astype(np.int64) if np.all(sizes % 1 == 0) and sizes[-1] < 2**53 else sizes
