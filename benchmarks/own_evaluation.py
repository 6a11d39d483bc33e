"""Whether the intervals cover for scorers, and on a user's own split.

python -m benchmarks.own_evaluation
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics
from sklearn.model_selection import KFold, ShuffleSplit

from benchmarks import samples
from benchmarks.light_learners import Logistic, Ridge
from benchmarks.printing import print_header, print_row
from learning_capacity import estimate_capacity

DATASETS = 100
# Every split has a largest training set of this size.
TOP = 320


class Population(NamedTuple):
    sample: Callable[..., samples.Sample]
    model: Any

    def draw(self, rng, rows):
        x, y, _ = self.sample(rng, rows)
        return x, y

    def predict(self, x):
        """Return the fitted model's probability of class 1, or its value."""
        if hasattr(self.model, "predict_proba"):
            return self.model.predict_proba(x)[:, 1]
        return self.model.predict(x)


TWO_CLASSES = Population(partial(samples.rare_positives, offset=1.0), Logistic())
AMOUNTS = Population(partial(samples.linear, features=10), Ridge())
# Each metric's population, and its value by scikit-learn.
METRICS = {
    "jaccard": (TWO_CLASSES, lambda y, p: metrics.jaccard_score(y, p > 0.5)),
    "mcc": (TWO_CLASSES, lambda y, p: metrics.matthews_corrcoef(y, p > 0.5)),
    "log_loss": (TWO_CLASSES, metrics.log_loss),
    "neg_median_absolute_error": (AMOUNTS, lambda y, p: -metrics.median_absolute_error(y, p)),
    "explained_variance": (AMOUNTS, metrics.explained_variance_score),
    "rmse": (AMOUNTS, metrics.root_mean_squared_error),
}


# Each split returns the rows, and the options of `estimate_capacity` that ask for it.
def fifths(population, rng):
    return population.draw(rng, 400), {}


def test_set(population, rng):
    return population.draw(rng, TOP), {"test": population.draw(rng, 200)}


def folds(population, rng):
    return population.draw(rng, 480), {"cv": KFold(3, shuffle=True, random_state=0)}


def shuffles(population, rng):
    return population.draw(rng, 400), {"cv": ShuffleSplit(5, test_size=80, random_state=0)}


CASES = {
    fifths: ["jaccard", "neg_median_absolute_error", "explained_variance"],
    test_set: ["mcc", "log_loss", "rmse"],
    folds: ["mcc", "log_loss", "rmse"],
    shuffles: ["mcc", "log_loss", "rmse"],
}


def true_value(metric):
    """Return the mean over 200 training sets of scikit-learn's score on 5,000 new rows."""
    population, score = METRICS[metric]
    rng = np.random.default_rng(1)
    scores = []
    for _ in range(200):
        population.model.fit(*population.draw(rng, TOP))
        x, y = population.draw(rng, 5000)
        scores.append(score(y, population.predict(x)))
    return np.mean(scores)


def measured(split, metric, seed):
    population, _ = METRICS[metric]
    (x, y), options = split(population, np.random.default_rng([0, seed]))
    result = estimate_capacity(
        population.model, x, y, metric=metric, replicates=5, n_jobs=1, progress=False, **options
    )
    return result.metric().measured


def main():
    print_header("Split", "Metric", "Covers", "Width over the error")
    for split, names in CASES.items():
        for metric in names:
            true = true_value(metric)
            value, low, high = np.array([measured(split, metric, s) for s in range(DATASETS)]).T
            coverage = np.mean((low <= true) & (true <= high))
            width = np.median(high - low) / np.sqrt(np.mean((value - true) ** 2))
            print_row(split.__name__, metric, f"{coverage:.0%}", f"{width:.1f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
