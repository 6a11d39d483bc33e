"""Problems on which intervals and advice tend to fail, and their true curves from fresh draws.

Those in `APART` were fixed before any constant was tuned, and are scored only for the manual.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks import samples
from benchmarks.light_learners import Gaussians, Logistic, Network, Ridge
from benchmarks.true_curves import mean_shortfalls
from learning_capacity import TorchLearner
from learning_capacity.data.arrays import as_dataset
from learning_capacity.estimate.metrics import METRICS
from learning_capacity.protocols.cell import Cell, Split

ROWS = 2000
# The largest training set of a run on so many rows.
TOP = 1600
TRUE_SIZES = [round(TOP * 2 ** (power / 2)) for power in (-6, -5, -4, -3, -2, -1, 0, 1, 2, 4)]
TEST_ROWS = 4000
MOST_BLOCKS = 8

LOSS = ("log_loss", "accuracy")
AUC = ("roc_auc", "brier")
ACCURACY = ("accuracy", "brier")
RMSE = ("rmse", "mae")


@dataclass(frozen=True)
class Problem:
    """A population and a learner. The advice is in the first of `metrics`."""

    name: str
    sample: Callable[..., samples.Sample]
    model: Any
    metrics: tuple[str, ...]
    # How many datasets are drawn and measured.
    datasets: int = 50

    @property
    def task(self) -> str:
        return METRICS[self.metrics[-1]].task

    @property
    def real_table(self) -> str | None:
        """The name of the real table that the rows are drawn from, if they are."""
        return getattr(self.sample, "keywords", {}).get("table")

    def true_draw(self, seed: int) -> pd.DataFrame:
        """Return each metric's shortfall at `TRUE_SIZES`, from new training and test rows."""
        pool = TRUE_SIZES[-1]
        x, y, _ = self.sample(np.random.default_rng([1, seed]), pool + TEST_ROWS)
        test = pool + np.arange(TEST_ROWS)
        splits = []
        for n in TRUE_SIZES:
            for block in range(min(math.ceil(pool / n), MOST_BLOCKS)):
                cell = Cell(n, n, bootstrap=0, fold=0, block=block, seed=0)
                train = (block * n + np.arange(n)) % pool
                splits.append(Split(cell, train, test, model_seed=100 * seed + block))
        data = as_dataset(x, y, self.task)
        return mean_shortfalls(self.model, data, splits, {"log_loss", *self.metrics})


def rows_of(table, columns=None):
    return partial(samples.real_rows, table=table, columns=columns)


TUNING = [
    Problem("least squares", samples.linear, Ridge(), RMSE),
    Problem(
        "least squares, t noise with 3 d.f.",
        partial(samples.linear, noise=samples.student_noise),
        Ridge(),
        RMSE,
    ),
    Problem("ridge, a power-law spectrum", samples.power_law, Ridge(10), RMSE),
    Problem("ridge, 100 groups of 20", partial(samples.grouped, size=20), Ridge(1), RMSE),
    Problem("ridge, 25 groups of 80", partial(samples.grouped, size=80), Ridge(1), RMSE),
    Problem("LDA, 12 classes of Zipf shares", samples.zipf_classes, Gaussians(shared=True), LOSS),
    Problem(
        "logistic, balanced weights, 8% positives",
        partial(samples.rare_positives, offset=3.3),
        Logistic(balanced=True),
        ("log_loss", "roc_auc", "balanced_accuracy"),
    ),
    Problem(
        "logistic, 25% positives",
        partial(samples.rare_positives, offset=1.5),
        Logistic(),
        ("f1", "balanced_accuracy"),
    ),
    Problem("10-NN on coin flips", samples.coin_flips, KNeighborsClassifier(10), LOSS, datasets=25),
    Problem(
        "a 12-48-2 network that overfits",
        samples.curved,
        TorchLearner(Network(12, 48, 2), epochs=15, lr=0.2, device="cpu"),
        LOSS,
        datasets=25,
    ),
    Problem("one tree on Adult", rows_of("adult"), DecisionTreeClassifier(), LOSS, datasets=25),
    Problem("logistic on Higgs", rows_of("higgs"), Logistic(), AUC),
    Problem(
        "10-NN on Covertype",
        rows_of("covertype", columns=10),
        KNeighborsClassifier(10, algorithm="brute"),
        ACCURACY,
        datasets=25,
    ),
    Problem(
        "a pruned tree on California",
        rows_of("california"),
        DecisionTreeRegressor(min_samples_leaf=10),
        RMSE,
        datasets=25,
    ),
]
APART = [
    Problem("ridge on 100 cosines, skewed noise", samples.random_features, Ridge(0.1), RMSE),
    Problem("logistic, 200 uneven groups", samples.uneven_groups, Logistic(), LOSS),
    Problem(
        "least squares, lognormal noise",
        partial(samples.linear, features=60, noise=samples.lognormal_noise),
        Ridge(),
        RMSE,
    ),
    Problem("naive Bayes on Jannis", rows_of("jannis"), Gaussians(shared=False), LOSS),
    Problem("logistic on Adult", rows_of("adult"), Logistic(), AUC),
    Problem(
        "5 trees on Connect-4",
        rows_of("connect4"),
        RandomForestClassifier(5),
        ACCURACY,
        datasets=25,
    ),
    Problem(
        "a 10-32-7 network on Covertype",
        rows_of("covertype", columns=10),
        TorchLearner(Network(10, 32, 7), epochs=10, lr=0.1, device="cpu"),
        LOSS,
        datasets=25,
    ),
]
