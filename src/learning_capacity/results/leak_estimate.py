"""An estimate of what the paper's protocol would measure, from a curve without its leak.

That protocol draws N of the dataset's D rows with replacement, and trains on n = 0.8 N of them. A
row is absent from those n draws with the chance q = (1 - 1/D)^n, which is about exp(-0.8 N/D). So
a share q of the test rows is new to the model, and it has trained on D (1 - q) distinct rows.

The estimate assumes that the model fits its training rows exactly, so that only new rows have any
loss or error, and that a repeated row teaches it nothing more. Then

    U_paper(N) = q U(D (1 - q)),

where U is the loss without the leak.

A *record* holds a curve's measurements, and its *levels* are U at each size. A *chord* is (U(small)
- U(large)) / (1/small - 1/large), for two sizes.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..protocols.cell import FOLDS
from ..protocols.paper import PAPER_SIZES
from ..stats.measurement import Measurement
from ..stats.unpaired import measure_unpaired
from .record import CurveRecord

_FEWEST_SIZES = 3


def unseen_share(draws: np.ndarray | float, dataset_rows: float) -> np.ndarray:
    """Return the share of a dataset's rows that so many draws with replacement leave out."""
    return np.power(1 - 1 / dataset_rows, draws)


def estimate_paper_protocol(leak_free: CurveRecord) -> CurveRecord | None:
    """Estimate what the paper's leaky protocol would measure, from a curve without the leak.

    Only the paper's sizes that the curve covers are estimated. Returns None if those are too few.
    """
    loss = leak_free.loss
    nominal_n = np.array([size for size in PAPER_SIZES if size <= leak_free.rows], dtype=int)
    draws = nominal_n - nominal_n // FOLDS
    unseen = unseen_share(draws, leak_free.rows)
    distinct_rows = leak_free.rows * (1 - unseen)
    is_covered = (loss.n[0] <= distinct_rows) & (distinct_rows <= loss.n[-1])
    if is_covered.sum() < _FEWEST_SIZES or (loss.levels <= 0).any():
        return None
    n = draws[is_covered]
    unseen = unseen[is_covered]
    interpolation = _interpolation_matrix(distinct_rows[is_covered], loss.n)

    # A loss is close to a power of n, so its logarithm is interpolated.
    levels = unseen * np.exp(interpolation @ np.log(loss.levels))
    jacobian = levels[:, None] * interpolation / loss.levels  # for the delta method
    covariance = jacobian @ loss.level_covariance @ jacobian.T

    measured = leak_free.scores
    scores = pd.DataFrame({"n": n, "nominal_n": nominal_n[is_covered]})
    nearest_sizes = interpolation.argmax(axis=1)
    for column in measured.columns.intersection(["weights", "models", "failed"]):
        scores[column] = measured[column].to_numpy()[nearest_sizes]
    if "accuracy" in measured:
        scores["accuracy"] = 1 - unseen * (interpolation @ (1 - measured["accuracy"]))
        scores["accuracy_stderr"] = unseen * (interpolation @ accuracy_stderr(leak_free))
    return CurveRecord(
        rows=leak_free.rows,
        measurement=_with_chords(n, levels, covariance),
        scores=scores,
        protocol="paper",
    )


def accuracy_stderr(record: CurveRecord) -> np.ndarray:
    """Return the standard error of the accuracy at each size.

    One replicate shows no scatter. There it is the binomial error of one held-out fold.
    """
    accuracy = record.scores["accuracy"].to_numpy(float)
    stderr = record.scores["accuracy_stderr"].to_numpy(float)
    binomial = np.sqrt(accuracy * (1 - accuracy) / (record.rows / FOLDS))
    return np.where(stderr > 0, stderr, binomial)


def _interpolation_matrix(wanted: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Return the matrix from values at the measured sizes to the wanted ones, linear in log n."""
    columns = [np.interp(np.log(wanted), np.log(measured), unit) for unit in np.eye(len(measured))]
    return np.column_stack(columns)


def _with_chords(n: np.ndarray, levels: np.ndarray, covariance: np.ndarray) -> Measurement:
    """Return a curve whose levels have this covariance, and whose chords follow from them."""
    curve = measure_unpaired(n, levels, np.sqrt(np.diag(covariance)))
    small, large = curve.spans.T
    differences = (n == small[:, None]).astype(float) - (n == large[:, None])
    # A measurement's values are its levels and then its chords, all linear in the levels.
    to_values = np.vstack([np.eye(len(n)), differences / (1 / small - 1 / large)[:, None]])
    return replace(curve, between=to_values @ covariance @ to_values.T)
