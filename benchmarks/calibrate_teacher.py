"""Chooses what the paper leaves unstated about its synthetic runs: BatchNorm, decay, input scale.

python benchmarks/calibrate_teacher.py [--store FOLDER]

Every setting trains FC-1-100 by the paper's recipe and protocol. The misfit is the root mean square
of log(ours / the paper's). All settings are scored on the loss U at four sizes. The best four go on
to the largest size, and the least misfit, over U at all five and the error rate there, wins. The
capacity C is never computed, so it cannot steer the choice.
"""

import argparse
from typing import NamedTuple

import numpy as np

from learning_capacity.data.embedded import Teacher
from learning_capacity.estimate.metrics.losses import LARGEST_LOSS
from learning_capacity.learners.networks.kinds import FullyConnected
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.paper import Paper
from learning_capacity.store.folder import Store

MODELS_BY_SIZE = {200: 10, 1000: 5, 4000: 2, 10_000: 1, 50_000: 1}
SIZES = list(MODELS_BY_SIZE)
FINALISTS = 4

# From Chen, Chang and Chaudhari, with a row for each κ and a column for each size. The last column
# and the accuracies are from their Table 1. The rest is model-read from a figure, to about 0.03.
KAPPAS = [0.1, 1, 10, 20]
PUBLISHED_LOSSES = np.array(
    [
        [0.89, 0.86, 0.46, 0.29, 0.20],
        [0.79, 0.68, 0.37, 0.28, 0.19],
        [0.37, 0.17, 0.09, 0.08, 0.05],
        [0.24, 0.12, 0.06, 0.05, 0.05],
    ]
)
PUBLISHED_ACCURACIES = np.array([0.937, 0.939, 0.981, 0.988])


class Setting(NamedTuple):
    batch_norm: bool
    decay: float
    scale: float  # of the inputs


SETTINGS = [
    *(Setting(True, decay, 1) for decay in (0, 1e-4, 1e-3, 5e-3)),
    *(Setting(True, 1e-3, scale) for scale in (0.25, 4)),
    *(Setting(False, decay, scale) for scale in (1, 0.25, 0.07) for decay in (0, 1e-4, 1e-3)),
]


def measure(setting, kappa, sizes, store):
    """Return the loss at each size, and the accuracy at the last. All are NaN if one diverges."""
    data = Teacher(kappa=kappa, spectrum="relative", scale=setting.scale).load()
    network = FullyConnected(
        kind="fc", hidden=[100], batch_norm=setting.batch_norm, weight_decay=setting.decay
    )
    cells = Cells(network.learner(data, "cpu"), data, store)
    losses = []
    for size in sizes:
        layout = Paper(sizes=[size], seeds=1).on(len(data))
        splits = layout.splits(layout.cells[: MODELS_BY_SIZE[size]])
        outcomes = list(cells.obtain(splits, n_jobs=1).values())
        if any(outcome.status == "diverged" for outcome in outcomes):
            return [np.nan] * len(sizes), np.nan
        by_model = [data.task.losses(outcome, LARGEST_LOSS).mean() for outcome in outcomes]
        losses.append(np.mean(by_model))
    return losses, np.mean([outcome.right.mean() for outcome in outcomes])


def misfit(losses, accuracies):
    """Return the root mean square of log(ours / the paper's), or infinity after a divergence."""
    size_count = losses.shape[1]
    ratios = losses / PUBLISHED_LOSSES[:, :size_count]
    if size_count == len(SIZES):  # the paper gives accuracies only at the largest size
        ratios = np.column_stack([ratios, (1 - accuracies) / (1 - PUBLISHED_ACCURACIES)])
    return np.nan_to_num(np.sqrt(np.mean(np.log(ratios) ** 2)), nan=np.inf)


def rank(settings, sizes, store):
    """Print a table with a line for each setting, and return the settings with the best first."""
    print(f"\n| BatchNorm | Decay | Input scale | U at N = {sizes[-1]:,} | Accuracy, % | Misfit |")
    print("|---|---|---|---|---|---|")
    misfits = {}
    for setting in settings:
        results = [measure(setting, kappa, sizes, store) for kappa in KAPPAS]
        losses = np.array([loss_by_size for loss_by_size, _ in results])
        accuracies = np.array([accuracy for _, accuracy in results])
        misfits[setting] = misfit(losses, accuracies)
        columns = [
            "yes" if setting.batch_norm else "no",
            f"{setting.decay:g}",
            f"{setting.scale:g}",
            ", ".join(f"{loss:.2f}" for loss in losses[:, -1]),
            ", ".join(f"{100 * accuracy:.1f}" for accuracy in accuracies),
            f"{misfits[setting]:.2f}",
        ]
        print(f"| {' | '.join(columns)} |", flush=True)
    return sorted(misfits, key=misfits.get)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", default="results/store")
    store = Store(parser.parse_args().store)
    finalists = rank(SETTINGS, SIZES[:-1], store)[:FINALISTS]
    winner = rank(finalists, SIZES, store)[0]
    print(f"\nChosen: {winner}")


if __name__ == "__main__":
    main()
