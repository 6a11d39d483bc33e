"""True learning curves: the mean score of models that are trained and tested on fresh rows."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from learning_capacity.data.dataset import Dataset
from learning_capacity.estimate.metrics import METRICS
from learning_capacity.estimate.metrics.base import Scored
from learning_capacity.learners.user_model import learner_for_task
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.cell import Split


def mean_shortfalls(
    model, data: Dataset, splits: Sequence[Split], metrics: Iterable[str], pos_label=None
) -> pd.DataFrame:
    """Train a model on each split, and return the mean shortfalls, by size (rows) and metric."""
    learner = learner_for_task(model, data.task.name)
    outcomes = Cells(learner, data).obtain(splits, n_jobs=1)
    positive = data.task.positive_class(data.y, pos_label)
    shortfalls = {}
    with np.errstate(all="ignore"):
        for name in metrics:
            metric = METRICS[name]
            shortfalls[name] = [
                metric.shortfall(metric.parts(Scored(outcome, data, positive)).mean())
                for outcome in outcomes.values()
            ]
    sizes = np.array([cell.n for cell in outcomes])
    return pd.DataFrame(shortfalls).groupby(sizes).mean()
