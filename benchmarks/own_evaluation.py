"""Whether the intervals cover for scorers, and on a user's own split.

python -m benchmarks.own_evaluation
"""

import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, ShuffleSplit

from benchmarks.hard_problems import Logistic, Ridge, linear, rare_positives
from learning_capacity import estimate_capacity

DATA_SETS, TOP = 100, 320


def two_classes(rng, rows):
    return rare_positives(rng, rows, offset=1.0)[:2]


def amounts(rng, rows):
    return linear(rng, rows, features=10)[:2]


def fifths(sample, rng):
    return sample(rng, 400), {}


def test_set(sample, rng):
    return sample(rng, TOP), {"test": sample(rng, 200)}


def folds(sample, rng):
    return sample(rng, 480), {"cv": KFold(3, shuffle=True, random_state=0)}


def shuffles(sample, rng):
    return sample(rng, 400), {"cv": ShuffleSplit(5, test_size=80, random_state=0)}


CASES = [
    (fifths, two_classes, ["jaccard"]),
    (fifths, amounts, ["neg_median_absolute_error", "explained_variance"]),
    *((split, two_classes, ["mcc", "log_loss"]) for split in (test_set, folds, shuffles)),
    *((split, amounts, ["rmse"]) for split in (test_set, folds, shuffles)),
]
SCORERS = {
    "mcc": "matthews_corrcoef",
    "log_loss": "neg_log_loss",
    "rmse": "neg_root_mean_squared_error",
}


def truth(model, sample, name):
    """The mean over 200 training sets of scikit-learn's score on 5,000 new rows."""
    rng, function = np.random.default_rng(1), get_scorer(SCORERS.get(name, name))._score_func
    scores = []
    for _ in range(200):
        fitted, (x, y) = model.fit(*sample(rng, TOP)), sample(rng, 5000)
        said = fitted.predict(x) if sample is amounts else fitted.predict_proba(x)[:, 1]
        scores.append(function(y, said if sample is amounts or name == "log_loss" else said > 0.5))
    return np.mean(scores) * (-1 if name.startswith("neg_") else 1)


def main():
    warnings.simplefilter("ignore")
    print("| Split | Metric | Covers | Width over the error |")
    for split, sample, names in CASES:
        model, found = Ridge() if sample is amounts else Logistic(), []
        for seed in range(DATA_SETS):
            rows, given = split(sample, np.random.default_rng([0, seed]))
            options = {"metric": names[0], "replicates": 5, "n_jobs": 1, "progress": False}
            result = estimate_capacity(model, *rows, **options | given)
            found += [(name, *result.metric(name).measured) for name in names]
        table = pd.DataFrame(found, columns=["name", "value", "low", "high"])
        for name, own in table.groupby("name", sort=False):
            true = truth(model, sample, name)
            covers = ((own.low <= true) & (true <= own.high)).mean()
            width = (own.high - own.low).median() / np.sqrt(((own.value - true) ** 2).mean())
            print(f"| {split.__name__} | {name} | {covers:.0%} | {width:.1f} |", flush=True)


if __name__ == "__main__":
    main()
