"""Chooses what the paper leaves unstated about its synthetic runs: BatchNorm, decay, input scale.

python benchmarks/calibrate_teacher.py [--store FOLDER]

Every setting trains FC-1-100 by the printed recipe and protocol. The misfit is the root mean square
of log(ours / the paper's). All settings are scored on U at four sizes. The best four go on to the
largest size, and the least misfit, over U at all five and the error rate there, wins. C is never
computed, so it cannot steer the choice.
"""

import argparse
from typing import NamedTuple

import numpy as np

from learning_capacity.data.embedded import Teacher
from learning_capacity.estimate.metrics.losses import row_losses
from learning_capacity.learners.networks.kinds import FullyConnected
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.paper import Paper
from learning_capacity.store.folder import Store

MODELS = {200: 10, 1000: 5, 4000: 2, 10_000: 1, 50_000: 1}  # by nominal size
FINALISTS = 4
# By κ: U at those sizes, and the accuracy at the last. The last two are from Table 1 of Chen, Chang
# and Chaudhari; the others are model-read from their figure, to about 0.03.
PUBLISHED = {
    0.1: (0.89, 0.86, 0.46, 0.29, 0.20, 0.937),
    1: (0.79, 0.68, 0.37, 0.28, 0.19, 0.939),
    10: (0.37, 0.17, 0.09, 0.08, 0.05, 0.981),
    20: (0.24, 0.12, 0.06, 0.05, 0.05, 0.988),
}


class Setting(NamedTuple):
    batch_norm: bool
    decay: float
    scale: float


SETTINGS = [
    *(Setting(True, decay, 1) for decay in (0, 1e-4, 1e-3, 5e-3)),
    *(Setting(True, 1e-3, scale) for scale in (0.25, 4)),
    *(Setting(False, decay, scale) for scale in (1, 0.25, 0.07) for decay in (0, 1e-4, 1e-3)),
]


def measure(setting, data, sizes, store):
    """U at each size, then the accuracy at the last. All are NaN if a model diverges."""
    network = FullyConnected(
        kind="fc", hidden=[100], batch_norm=setting.batch_norm, weight_decay=setting.decay
    )
    cells, energies = Cells(network.learner(data, "cpu"), data, store), []
    for size in sizes:
        layout = Paper(sizes=[size], seeds=1).on(len(data))
        outcomes = cells.obtain(layout.splits(layout.cells[: MODELS[size]]), n_jobs=1)
        if any(outcome.status == "diverged" for outcome in outcomes.values()):
            return np.full(len(sizes) + 1, np.nan)
        energies.append(np.mean([row_losses(outcome, 2).mean() for outcome in outcomes.values()]))
    return np.array([*energies, np.mean([outcome.right.mean() for outcome in outcomes.values()])])


def score(settings, sizes, store):
    """Prints a line per setting, and returns them with the best first."""
    published, misfits, final = np.array(list(PUBLISHED.values())), {}, len(sizes) == len(MODELS)
    print(f"\n| BatchNorm | Decay | Input scale | U at N = {sizes[-1]:,} | Accuracy, % | Misfit |")
    print("|---|---|---|---|---|---|")
    for setting in settings:
        data = (
            Teacher(kappa=kappa, spectrum="relative", scale=setting.scale).load(store.root, False)
            for kappa in PUBLISHED
        )
        ours = np.array([measure(setting, own, sizes, store) for own in data])
        ratios = ours[:, :-1] / published[:, : len(sizes)]
        if final:
            ratios = np.column_stack([ratios, (1 - ours[:, -1]) / (1 - published[:, -1])])
        misfits[setting] = np.nan_to_num(np.sqrt(np.mean(np.log(ratios) ** 2)), nan=np.inf)
        print(
            f"| {'yes' if setting.batch_norm else 'no'} | {setting.decay:g} | {setting.scale:g} "
            f"| {', '.join(f'{u:.2f}' for u in ours[:, -2])} "
            f"| {', '.join(f'{100 * share:.1f}' for share in ours[:, -1])} "
            f"| {misfits[setting]:.2f} |",
            flush=True,
        )
    return sorted(misfits, key=misfits.get)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", default="results/store")
    store = Store(parser.parse_args().store)
    finalists = score(SETTINGS, list(MODELS)[:-1], store)[:FINALISTS]
    print(f"\nChosen: {score(finalists, list(MODELS), store)[0]}")


if __name__ == "__main__":
    main()
