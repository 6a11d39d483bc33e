"""What the models did on their own training rows, and how long they took to train.

A *cell* is one trained model. A *replicate* is the cells that share their held-out rows, and a
*block* is one of its disjoint training sets of a size.
"""

import math
from contextlib import suppress

import numpy as np
import pandas as pd

from ..errors import InputError
from ..outcome import FIT_SECONDS
from ..protocols.cell import Cell
from ..protocols.estimators.base import group_cells
from .evaluation import Evaluation
from .forecast.meta_features import SIZES, MetaFeatures
from .metrics.base import Metric

# Scores on training rows are rough figures, so only a few replicates and models are read.
_MOST_REPLICATES = 10
_MOST_MODELS = 10


def training_table(models: Evaluation, metric: Metric) -> pd.DataFrame:
    """Tabulate n, the metric's `value` on some training rows, and the median `seconds` to train."""
    records = []
    for cells in group_cells(models.kept, lambda cell: cell.n):
        outcomes = [models.outcomes.facts[cell] for cell in cells]
        seconds = [outcome.facts.get(FIT_SECONDS, outcome.seconds) for outcome in outcomes]
        records.append(
            {
                "n": cells[0].n,
                "value": _training_score(models, metric, cells) * models.unit_factor(metric),
                "seconds": np.median(seconds),
            }
        )
    return pd.DataFrame(records)


def _training_score(models: Evaluation, metric: Metric, cells: list[Cell]) -> float:
    """Average the metric on the training rows of some of these models, or return NaN."""
    scores = []
    for cell in sorted(cells, key=lambda cell: cell.block)[:_MOST_MODELS]:
        predictions = models.outcomes[cell].training
        if len(predictions.rows):
            with suppress(InputError):  # so few rows may not define the metric
                scores.append(models.parts(metric, predictions, is_corrected=False).mean())
    return pd.Series(scores, dtype=float).mean()


def seconds_at(table: pd.DataFrame, n: float) -> float:
    """Forecast the time to train on n rows, from a `training_table`.

    Beyond its sizes, the time is a fixed cost plus a power of n from 1 to 2.
    """
    sizes = table["n"].to_numpy(float)
    seconds = table["seconds"].to_numpy(float)
    if n <= sizes[-1]:
        return float(np.interp(n, sizes, seconds))

    # The power follows from how the slope grows over the last three sizes. Unless the time more
    # than doubles over them, it is mostly fixed cost and noise, and the power stays 1.
    power = 1.0
    earlier_slope, last_slope = np.diff(seconds[-3:]) / np.diff(sizes[-3:])
    if min(earlier_slope, last_slope) > 0 and seconds[-1] > 2 * seconds[-3]:
        power += np.clip(math.log(last_slope / earlier_slope, sizes[-1] / sizes[-2]), 0, 1)
    last_rise = max(seconds[-1] - seconds[-2], 0)
    # The part of the last time that grows as n^power. The rest is the fixed cost.
    growing_part = last_rise / (1 - (sizes[-2] / sizes[-1]) ** power)
    return float(seconds[-1] + growing_part * ((n / sizes[-1]) ** power - 1))


def meta_features(models: Evaluation) -> MetaFeatures | None:
    """Measure what the forecast reads beside the curve. It takes nested halves of shuffled rows.

    At each of the largest sizes, those are the mean squared error on held-out rows and on training
    rows, and the `scatter`: the variance of a row's error between models that share no training
    row. Other ways to split the rows give None.
    """
    if not (models.estimator.IS_PAIRED and models.estimator.IS_SHUFFLED):
        return None
    errors = models.data.task.errors
    replicates = list(models.held_out)[:_MOST_REPLICATES]
    held_out = []
    training = []
    scatter = []
    largest_first = models.loss.n[::-1]
    for n in largest_first[:SIZES]:
        cells = [cell for cell in models.kept if cell.n == n and cell.replicate in replicates]
        # For each replicate, an array of shape (models, rows).
        by_replicate = [
            np.array([errors(models.outcomes[cell]) for cell in blocks])
            for blocks in group_cells(cells, lambda cell: cell.replicate)
        ]
        held_out.append(np.mean([np.mean(matrix**2) for matrix in by_replicate]))
        variances = [matrix.var(axis=0, ddof=1) for matrix in by_replicate if len(matrix) > 1]
        if variances:
            scatter.append(np.mean([by_row.mean() for by_row in variances]))
        on_training_rows = np.concatenate(
            [errors(models.outcomes[cell].training) for cell in cells]
        )
        if len(on_training_rows):
            training.append(np.mean(on_training_rows**2))
    return MetaFeatures(
        np.array(held_out), np.array(training), np.array(scatter), models.data.classes
    )
