"""Measure pilots, and the true curves that they should foresee.

`python -m benchmarks.pilots.measure FOLDER` takes about 90 minutes on one core, resumes in FOLDER,
and then writes curves.json.gz.
"""

import gzip
import json
import sys
import warnings
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from learning_capacity.estimate.labels import positive_class
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, naive_bayes, neighbors, tree
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from benchmarks.pilots.kept import CURVES
from benchmarks.pilots.tables import TABLES, load
from learning_capacity import estimate_capacity
from learning_capacity.data.arrays import as_dataset
from learning_capacity.estimate.metrics import METRICS
from learning_capacity.estimate.metrics.base import Scored
from learning_capacity.learners.scikit.named import NAMED_MODELS
from learning_capacity.learners.user_model import learner_of
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.cell import Cell, Split
from learning_capacity.store.typed_json import as_plain

PILOTS = (1, 1, 1, 2)  # times a pair's base size, each from rows of its own
CHAIN = (1.5, 2, 3, 4, 6, 8, 12)  # the first pilot, after more and more rows were bought
TRUE_SIZES, DRAWS, MOST_BLOCKS = (0.4, 0.8, 2, 4, 8, 16), 5, 2
_BOOSTING = {"n_estimators": 60, "n_jobs": 1, "verbose": -1}
LEARNERS = {  # a classifier and a regressor
    "linear": (linear_model.LogisticRegression(max_iter=200), linear_model.Ridge()),
    "forest": (
        ensemble.RandomForestClassifier(25),
        ensemble.RandomForestRegressor(25, max_features=0.5),
    ),
    "lightgbm": (LGBMClassifier(**_BOOSTING), LGBMRegressor(**_BOOSTING)),
    "knn": (neighbors.KNeighborsClassifier(10), neighbors.KNeighborsRegressor(10)),
    "mlp": tuple(make() for make in NAMED_MODELS["mlp"].values()),
    "tree": (
        tree.DecisionTreeClassifier(min_samples_leaf=5),
        tree.DecisionTreeRegressor(min_samples_leaf=5),
    ),
    "boosting": tuple(make() for make in NAMED_MODELS["boosting"].values()),
    "extra trees": (ensemble.ExtraTreesClassifier(25), ensemble.ExtraTreesRegressor(25)),
    "tf-idf, linear": (make_pipeline(TfidfVectorizer(), linear_model.LogisticRegression(C=10)),),
    "tf-idf, bayes": (make_pipeline(TfidfVectorizer(), naive_bayes.MultinomialNB(alpha=0.1)),),
}


def pairs():
    """A data set, a learner, and whether it has a chain. Boosting is too slow for many classes."""
    others = cycle(["knn", "mlp", "tree", "boosting", "extra trees"])
    for place, name in enumerate(TABLES):
        x, y, classify = load(name)
        if x.ndim == 1:
            learners = ["tf-idf, linear", "tf-idf, bayes"]
        elif classify and y.max() >= 3:
            learners = ["linear", "forest", next(others).replace("boosting", "knn")]
        else:
            learners = ["linear", "lightgbm" if place % 3 else "forest", next(others)]
        for index, learner in enumerate(learners):
            yield name, learner, index == (place % 3 != 1)


def metrics_of(data):
    if not data.classes:
        return ["rmse", "mae", "r2"]
    return ["accuracy", "log_loss", "f1", *(["roc_auc"] if data.classes <= 10 else [])]


def truth(model, data, base, rng):
    """Each metric's mean shortfall over new draws of the training rows and of the test rows."""
    sizes, splits = [round(base * factor) for factor in TRUE_SIZES], []
    for draw in range(DRAWS):
        pool, test = np.split(rng.permutation(len(data)), [sizes[-1]])
        splits += [
            Split(Cell(n, n, draw, 0, b, 0), pool[b * n : (b + 1) * n], test[:5000], 9 * draw + b)
            for n in sizes
            for b in range(min(max(sizes[-1] // n // 2, 1), MOST_BLOCKS))
        ]
    outcomes = Cells(learner_of(model, data.classes > 0), data).obtain(splits, n_jobs=1)
    positive, found = positive_class(data, 1 if data.classes == 2 else None), {}
    with np.errstate(all="ignore"):
        for name in metrics_of(data):
            metric = METRICS[name]
            values = [metric.parts(Scored(own, data, positive)).mean() for own in outcomes.values()]
            means = pd.Series(values).groupby([cell.n for cell in outcomes]).mean()
            found[name] = metric.shortfall(means).tolist()
    return {"n": sizes, "shortfall": found}


def pilot(model, data, rows):
    """What a user gets for these rows."""
    result = estimate_capacity(
        model,
        data.x[rows],
        data.names[data.y[rows]] if data.classes else data.y[rows],
        task="classification" if data.classes else "regression",
        pos_label=1 if data.classes == 2 else None,
        independent=True,
        n_jobs=1,
        progress=False,
    )
    return kept(result, metrics_of(data))


def kept(result, metrics):
    """All that a forecast needs, to four digits."""

    def curve(own):
        sizes, freedom = len(own.n), own.degrees_of_freedom(own.weights(len(own.n) - 1))
        steps = np.eye(sizes) - np.eye(sizes, k=1)  # their covariance survives rounding
        return {
            "shortfall": own.energy,
            "of steps": (steps @ own.energy_covariance @ steps.T)[np.triu_indices(sizes)],
            "freedom": freedom,
            "baseline": own.values[-1],
        }

    found = {
        "rows": result.record.rows,
        "n": result.record.loss.n,
        "clues": result.record.clues,
    }
    found["curves"] = {name: curve(result.metric(name).shortfall) for name in metrics}
    return json.loads(
        json.dumps(as_plain(found)), parse_float=lambda text: float(f"{float(text):.4g}")
    )


def measure(name, learner, has_chain):
    x, y, classify = load(name)
    data, model = as_dataset(x, y, classify, independent=True), LEARNERS[learner][not classify]
    place = list(TABLES).index(name)
    base = min((1500, 1000, 700, 1200)[place % 4], len(y) * 4 // 5 // 16)
    rng = np.random.default_rng([place, list(LEARNERS).index(learner)])
    found = {"table": name, "learner": learner, "truth": truth(model, data, base, rng)}
    parts = np.split(rng.permutation(len(y)), base * np.cumsum(PILOTS))
    found["pilots"] = [pilot(model, data, rows) for rows in parts[:-1]]
    sizes = [round(base * factor) for factor in CHAIN] if has_chain else []
    bought = np.concatenate([parts[0], parts[-1], *parts[1:-1]])
    return found | {"chain": [pilot(model, data, bought[:n]) for n in sizes]}


def main():
    (folder := Path(sys.argv[1])).mkdir(exist_ok=True)
    warnings.simplefilter("ignore")
    paths = []
    for name, learner, has_chain in pairs():
        paths.append(path := folder / f"{name}, {learner}.json")
        if not path.exists():
            path.write_text(json.dumps(measure(name, learner, has_chain)))
            print(path.stem, flush=True)
    joined = f"[{','.join(path.read_text() for path in paths)}]"
    CURVES.write_bytes(gzip.compress(joined.encode(), mtime=0))


if __name__ == "__main__":
    main()
