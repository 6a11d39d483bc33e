"""The statistics of one replicate whose training sets are nested halves.

Block b of size n/2 is a half of its parent, block b // 2 of size n. The chord between the two
sizes is the mean, over blocks and held-out rows, of

    (score of the block - score of its parent) / (2/n - 1/n).

Both models are scored on the same rows and share half their training rows, so most noise cancels.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ...stats.pooling import Replicate, sum_by_unit
from ..cell import Cell, ReplicateKey
from .base import Estimator, HeldOut

Blocks = dict[int, np.ndarray]  # for each block of one size, its model's score on each row


class Nested(Estimator):
    """An estimator whose statistics are the level at each size, the chords and the baseline."""

    def replicates(
        self,
        scores: Mapping[Cell, np.ndarray],
        held_out: HeldOut,
        baseline: np.ndarray | None,
        sizes: Sequence[int],
    ) -> dict[ReplicateKey, Replicate]:
        blocks: dict[ReplicateKey, dict[int, Blocks]] = defaultdict(lambda: defaultdict(dict))
        for cell, row_scores in scores.items():
            blocks[cell.replicate][cell.n][cell.block] = row_scores
        return {
            key: _replicate(blocks[key], held_out[key], baseline, sizes, self.groups)
            for key in sorted(blocks)
        }


def sizes_and_spans(cells: Mapping[Cell, float]) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells' sizes, ascending, and each pair of neighbouring sizes."""
    sizes = np.array(sorted({cell.n for cell in cells}))
    return sizes, np.column_stack([sizes[:-1], sizes[1:]])


def _replicate(
    blocks: Mapping[int, Blocks],
    rows: np.ndarray,
    baseline: np.ndarray | None,
    sizes: Sequence[int],
    groups: np.ndarray | None,
) -> Replicate:
    """Compute each row's part in the statistics. They are NaN at sizes that `blocks` lacks."""
    scores = {n: np.array(list(blocks[n].values())) for n in sizes}
    unmeasured = np.full(len(rows), np.nan)
    levels = {n: scores[n].mean(axis=0) if blocks[n] else unmeasured for n in sizes}

    statistics = list(levels.values())
    for small, large in pairwise(sizes):
        parents = blocks[large]
        rises = [
            child - parents[block // 2]
            for block, child in blocks[small].items()
            if block // 2 in parents
        ]
        if not rises:  # every parent diverged, so the sizes' means have to do
            rises = [levels[small] - levels[large]]
        statistics.append(np.mean(rises, axis=0) / (1 / small - 1 / large))
    if baseline is not None:
        statistics.append(baseline[rows])

    return Replicate(
        rows=rows,
        contributions=np.array(statistics),
        models=np.array([len(blocks[n]) for n in sizes]),
        model_variance=np.array([_model_variance(scores[n], rows, groups) for n in sizes]),
    )


def _model_variance(scores: np.ndarray, rows: np.ndarray, groups: np.ndarray | None) -> float:
    """Return the variance of the models' mean scores, less the part due to the held-out rows.

    `scores` has the shape (models, rows). One model, or one row or group, cannot show it.
    """
    if len(scores) < 2:
        return np.nan
    differences = scores - scores.mean(axis=0)
    model_means = differences.mean(axis=1)
    by_unit = sum_by_unit((differences.T - model_means) / len(rows), rows, groups)
    if len(by_unit) < 2:
        return np.nan
    return float((np.sum(model_means**2) - np.sum(by_unit**2)) / (len(scores) - 1))
