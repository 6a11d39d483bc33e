"""Whether the interval of the paper's sigmoid covers when a curve has five models to a size.

python -m benchmarks.few_models

Each curve is drawn from the recorded models of one with 20 or 100 to a size, whose C is the truth.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.printing import print_header, print_row
from learning_capacity.estimate.laws.sigmoid import fit_sigmoid

NUMBERS = Path(__file__).parents[1] / "figures" / "numbers"
# The number of draws for each experiment, dataset and learner.
DRAWS = {
    ("mnist-printed", "mnist", "fc-1-100"): 300,
    ("mnist", "mnist", "lenet"): 100,
    ("synthetic", "teacher-1", "fc-1-100"): 100,
    ("synthetic", "teacher-10", "fc-1-100"): 100,
    ("forests", "connect", "forest"): 100,
}
FOLDS = 5
# The paper plots a model at 5/4 of its training rows.
NOMINAL_FACTOR = 1.25


def recorded_losses(experiment, dataset, learner):
    """Return the sizes, and the losses by size, by bootstrap and seed, and by fold."""
    cells = pd.read_csv(NUMBERS / experiment / "cells.csv.gz")
    cells = cells.query("protocol == 'paper' and dataset == @dataset and learner == @learner")
    n = np.unique(cells["n"]).astype(float)
    losses = cells.sort_values(["n", "bootstrap", "seed", "fold"])["energy"].to_numpy()
    return n, losses.reshape(len(n), -1, FOLDS)


def capacity(n, losses):
    """Return C and its interval at the largest size. `losses` has a row for each size."""
    variance = losses.var(axis=1, ddof=1) / losses.shape[1]
    fit = fit_sigmoid(n, losses.mean(axis=1), np.diag(variance), weighted=False)
    at_top = fit.predict(n[-1]).iloc[0]
    return NOMINAL_FACTOR * at_top[["capacity", "capacity_low", "capacity_high"]].to_numpy()


def folds_of_one_bootstrap(losses, rng):
    sizes, repeats, _ = losses.shape
    return losses[np.arange(sizes), rng.integers(repeats, size=sizes)]


def any_five(losses, rng):
    return rng.permuted(losses.reshape(len(losses), -1), axis=1)[:, :FOLDS]


def main():
    print_header("Curve", "Five models", "Full C", "Intervals that hold it", "Median width over it")
    for curve, draws in DRAWS.items():
        n, losses = recorded_losses(*curve)
        full, _, _ = capacity(n, losses.reshape(len(n), -1))
        for choose in (folds_of_one_bootstrap, any_five):
            rng = np.random.default_rng(0)
            _, low, high = np.array([capacity(n, choose(losses, rng)) for _ in range(draws)]).T
            print_row(
                "/".join(curve),
                choose.__name__.replace("_", " "),
                f"{full:,.0f}",
                f"{np.mean((low <= full) & (full <= high)):.0%}",
                f"{np.median(high - low) / full:.2f}",
            )


if __name__ == "__main__":
    main()
