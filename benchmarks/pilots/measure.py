"""Measure pilots, and the true curves that they should foresee.

A pilot is a run on about 1,000 rows of a large dataset. `python -m benchmarks.pilots.measure
FOLDER` takes about an hour on one core, resumes in FOLDER, and then writes curves.json.gz.
"""

import gzip
import json
import sys
import warnings
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.pilots.measured import CURVES
from benchmarks.pilots.tables import TABLES, load
from benchmarks.true_curves import mean_shortfalls
from learning_capacity.data.arrays import as_dataset
from learning_capacity.data.dataset import Dataset
from learning_capacity.estimate.question import Question
from learning_capacity.learners.scikit.named import NAMED_MODELS
from learning_capacity.measure.schedule import Schedule
from learning_capacity.protocols.cell import Cell, Split
from learning_capacity.results.estimation import Estimation
from learning_capacity.stats.measurement import Measurement
from learning_capacity.store.typed_json import as_plain

# All of these sizes are multiples of a dataset's base size.
BASE_ROWS = (1500, 1000, 700, 1200)
# The pilots, which share no row.
PILOT_SIZES = (1, 1, 1, 2)
# The first pilot again, after more and more rows were bought.
CHAIN_SIZES = (1.5, 2, 3, 4, 6, 8, 12)
TRUE_SIZES = (0.4, 0.8, 2, 4, 8, 16)

TRUE_DRAWS = 5
TRUE_TEST_ROWS = 5000
FEW_TRAININGS = 10

LEARNERS = NAMED_MODELS | {
    "tree": {
        "classification": lambda: DecisionTreeClassifier(min_samples_leaf=5),
        "regression": lambda: DecisionTreeRegressor(min_samples_leaf=5),
    },
    "tf-idf, linear": {
        "classification": lambda: make_pipeline(TfidfVectorizer(), LogisticRegression(C=10))
    },
    "tf-idf, bayes": {
        "classification": lambda: make_pipeline(TfidfVectorizer(), MultinomialNB(alpha=0.1))
    },
}


class Pair(NamedTuple):
    """A dataset and a learner."""

    table: str
    learner: str
    has_chain: bool
    # Whether it is run as the command runs it, and not as `estimate_capacity` does.
    is_lean: bool = True


def pairs() -> Iterator[Pair]:
    """Give each dataset the linear model, another default model, and one that a user may bring."""
    users_learners = cycle(["knn", "forest", "tree"])
    for index, table in enumerate(TABLES):
        x, y, task = load(table)
        is_chain_linear = index % 3 == 1
        if x.ndim == 1:
            yield Pair(table, "tf-idf, linear", has_chain=is_chain_linear)
            yield Pair(table, "tf-idf, bayes", has_chain=not is_chain_linear)
            continue
        defaults = ["boosting", "mlp", "boosting", "boosting"]
        if task == "classification" and y.max() >= 3:  # boosting takes long for many classes
            defaults = ["extra-trees", "extra-trees", "mlp", "extra-trees"]
        yield Pair(table, "linear", has_chain=is_chain_linear)
        yield Pair(table, defaults[index % 4], has_chain=not is_chain_linear)
        yield Pair(table, next(users_learners), has_chain=False, is_lean=index % 2 == 1)


def metrics_for(data: Dataset) -> list[str]:
    if not data.classes:
        return ["rmse", "mae", "r2"]
    if data.classes > 10:
        return ["accuracy", "log_loss", "f1"]
    return ["accuracy", "log_loss", "f1", "roc_auc"]


def pos_label_for(data: Dataset) -> int | None:
    return 1 if data.classes == 2 else None


def true_curves(model, data: Dataset, base_rows: int, rng: np.random.Generator) -> dict:
    """Return each metric's mean shortfall over new draws of the training and the test rows."""
    sizes = [round(base_rows * factor) for factor in TRUE_SIZES]
    splits = []
    for draw in range(TRUE_DRAWS):
        pool, test = np.split(rng.permutation(len(data)), [sizes[-1]])
        for n in sizes:
            for block in range(2 if 4 * n <= len(pool) else 1):
                cell = Cell(n, n, bootstrap=draw, fold=0, block=block, seed=0)
                train = pool[block * n : (block + 1) * n]
                splits.append(Split(cell, train, test[:TRUE_TEST_ROWS], 9 * draw + block))
    means = mean_shortfalls(model, data, splits, metrics_for(data), pos_label_for(data))
    return {"n": sizes, "shortfall": means.to_dict("list")}


def pilot(model, population: Dataset, rows: np.ndarray, is_lean: bool, trainings=None) -> dict:
    """Run the product on some rows, and return all that a forecast needs, to four digits."""
    task = population.task
    data = as_dataset(population.x[rows], task.decode(population.y[rows]), task.name)
    result = Estimation(
        "pilot",
        model,
        data,
        question=Question(pos_label=pos_label_for(population)),
        schedule=Schedule(trainings=trainings).settled(data, prefers_lean=is_lean),
        store=None,
        n_jobs=1,
    ).run()
    curves = {name: compact(result.metric(name).shortfall) for name in metrics_for(population)}
    summary = {
        "rows": result.record.rows,
        "n": result.record.loss.n,
        "meta_features": result.record.clues,
        "curves": curves,
    }
    text = json.dumps(as_plain(summary))
    return json.loads(text, parse_float=lambda number: float(f"{float(number):.4g}"))


def compact(curve: Measurement) -> dict:
    """Keep the covariance of the steps between sizes, as that survives rounding."""
    count = len(curve.n)
    to_steps = np.eye(count) - np.eye(count, k=1)
    step_covariance = to_steps @ curve.level_covariance @ to_steps.T
    return {
        "shortfall": curve.levels,
        "step_covariance": step_covariance[np.triu_indices(count)],
        "freedom": curve.degrees_of_freedom(curve.contrast(count - 1)),
        "baseline": curve.baseline,
    }


def measure(pair: Pair) -> dict:
    x, y, task = load(pair.table)
    data = as_dataset(x, y, task)
    model = LEARNERS[pair.learner][task]()
    index = list(TABLES).index(pair.table)
    most_base_rows = len(y) * 4 // 5 // TRUE_SIZES[-1]
    base_rows = min(BASE_ROWS[index % len(BASE_ROWS)], most_base_rows)
    rng = np.random.default_rng([index, list(LEARNERS).index(pair.learner)])

    truth = true_curves(model, data, base_rows, rng)
    *samples, unused = np.split(rng.permutation(len(y)), base_rows * np.cumsum(PILOT_SIZES))
    in_buying_order = np.concatenate([samples[0], unused, *samples[1:]])
    chain_sizes = CHAIN_SIZES if pair.has_chain else ()
    chain = [in_buying_order[: round(base_rows * factor)] for factor in chain_sizes]
    return {
        "table": pair.table,
        "learner": pair.learner,
        "truth": truth,
        "pilots": [pilot(model, data, rows, pair.is_lean) for rows in samples],
        "few_trainings": [pilot(model, data, rows, False, FEW_TRAININGS) for rows in samples[:2]],
        "chain": [pilot(model, data, rows, pair.is_lean) for rows in chain],
    }


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    warnings.simplefilter("ignore")
    measured = []
    for pair in pairs():
        path = folder / f"{pair.table}, {pair.learner}.json"
        if not path.exists():
            path.write_text(json.dumps(measure(pair)))
            print(path.stem, flush=True)
        measured.append(json.loads(path.read_text()))
    CURVES.write_bytes(gzip.compress(json.dumps(measured).encode(), mtime=0))


if __name__ == "__main__":
    main()
