"""What a short last batch costs FC-1-100 on MNIST: each size against the next multiple of 64 below.

python benchmarks/last_batch.py    (needs MNIST in $LEARNING_CAPACITY_DATA)
"""

import numpy as np

from learning_capacity.data.images import Mnist
from learning_capacity.data.source import data_folder
from learning_capacity.estimate.metrics.losses import row_losses
from learning_capacity.learners.networks.kinds import FullyConnected
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.base import Cell, Split

MODELS = 8

data = Mnist().load(data_folder(None), download=False)
cells = Cells(FullyConnected(hidden=[100]).learner(data), data)
orders = [np.random.default_rng(seed).permutation(len(data)) for seed in range(MODELS)]
for size in (2500, 5000, 10_000, 20_000):
    scores = []
    for n in (size, size - size % 64):
        splits = [
            Split(Cell(n, n, 0, 0, 0, seed), order[:n], order[-12_000:], seed)
            for seed, order in enumerate(orders)
        ]
        outcomes = [outcome for _, outcome in sorted(cells.obtain(splits).items())]
        scores.append([[o.right.mean(), row_losses(o, 2).mean()] for o in outcomes])
    (accuracy, loss), (even_accuracy, even_loss) = np.mean(scores, axis=1)
    error = np.subtract(*scores)[:, 1].std(ddof=1) / MODELS**0.5
    print(
        f"{size:,} rows, last batch {size % 64}: "
        f"accuracy {accuracy:.1%} against {even_accuracy:.1%}, "
        f"U {loss:.3f} against {even_loss:.3f} (standard error {error:.3f})",
        flush=True,
    )
