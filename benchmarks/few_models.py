"""Whether the printed sigmoid's interval covers when a curve has five models to a size.

python benchmarks/few_models.py

Each curve is drawn from the committed models of one with 20 or 100 to a size, whose C is the truth.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from learning_capacity.estimate.laws.sigmoid import fit_sigmoid

NUMBERS = Path(__file__).parents[1] / "figures" / "numbers"
CURVES = [
    ("mnist-printed", "mnist", "fc-1-100"),
    ("mnist", "mnist", "lenet"),
    ("synthetic", "teacher-1", "fc-1-100"),
    ("synthetic", "teacher-10", "fc-1-100"),
    ("forests", "connect", "forest"),
]


def capacity(n, losses):
    """On the paper's axis at the largest size. `losses` has a row per size."""
    variance = losses.var(1, ddof=1) / losses.shape[1]
    fit = fit_sigmoid(n, losses.mean(1), np.diag(variance), weighted=False)
    return (
        1.25 * fit.predict(n[-1]).iloc[0][["capacity", "capacity_low", "capacity_high"]].to_numpy()
    )


def coverage(experiment, dataset, learner, draws, as_folds=True):
    """The share of intervals that hold the full value, and their median width over it."""
    cells = pd.read_csv(NUMBERS / experiment / "cells.csv.gz")
    cells = cells.query("protocol == 'paper' and dataset == @dataset and learner == @learner")
    n = np.unique(cells["n"]).astype(float)
    # By size, then by bootstrap and seed, then by fold.
    losses = cells.sort_values(["n", "bootstrap", "seed", "fold"])["energy"].to_numpy()
    losses, rng = losses.reshape(len(n), -1, 5), np.random.default_rng(0)
    full, found = capacity(n, losses.reshape(len(n), -1))[0], []
    for _ in range(draws):
        if as_folds:
            five = losses[np.arange(len(n)), rng.integers(losses.shape[1], size=len(n))]
        else:
            five = rng.permuted(losses.reshape(len(n), -1), axis=1)[:, :5]
        found.append(capacity(n, five))
    _, low, high = np.array(found).T
    return full, np.mean((low <= full) & (full <= high)), np.median(high - low) / full


if __name__ == "__main__":
    print("| Curve | Five models | Full C | Intervals that hold it | Median width over it |")
    for curve in CURVES:
        for as_folds, how in [(True, "the folds of one bootstrap"), (False, "any five")]:
            full, share, width = coverage(*curve, 300 if curve == CURVES[0] else 100, as_folds)
            print(
                f"| {'/'.join(curve)} | {how} | {full:,.0f} | {share:.0%} | {width:.2f} |",
                flush=True,
            )
