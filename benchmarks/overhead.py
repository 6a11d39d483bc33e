"""What everything around the learner costs, in time and in memory.

python -m benchmarks.overhead [workflow] [learning_curve] [dry_run] [scaling] [forest_memory]
    [many_classes] [second_run]

`workflow` needs MNIST. Run it on an idle Linux machine.
"""

import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from sklearn import model_selection
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier

from benchmarks.timing import COMMAND, seconds_of, usage_of
from learning_capacity import estimate_capacity

CORES = 2

# Labels that are coin flips give the largest trees.
LARGE_FOREST = """
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from learning_capacity import estimate_capacity
rng = np.random.default_rng(0)
x, y = rng.standard_normal((62_500, 3)), rng.integers(7, size=62_500)
estimate_capacity(RandomForestClassifier(1000), x, y, trainings=4, n_jobs=1)
"""
# Random probabilities do not compress.
MANY_CLASSES = """
import sys
import numpy as np
from learning_capacity import estimate_capacity
def guess(x, y, x_test, seed):
    return np.random.default_rng(seed).dirichlet(np.ones(20), len(x_test))
rng, rows = np.random.default_rng(0), int(sys.argv[1])
x, y = rng.standard_normal((rows, 2)), rng.integers(20, size=rows)
estimate_capacity(guess, x, y, replicates=10, n_jobs=1, metric="f1").advice
"""


def run_workflow(folder, config, *snakemake_options):
    (folder / "mine.yaml").write_text(yaml.safe_dump(config))
    return usage_of([*COMMAND, "run", "--config", "mine.yaml", "--", *snakemake_options], folder)


def noisy_classes(rows):
    return make_classification(rows, 20, n_informative=10, flip_y=0.2, random_state=0)


def workflow(folder):
    mine = {"dataset": "mnist", "learner": "fc-1-100", "override": {"epochs": 10, "lr": 0.1}}
    seconds, _ = run_workflow(folder, {"experiments": {"mine": mine}}, "--cores", CORES)
    cells = pd.read_csv(folder / "results/quick/numbers/mine/cells.csv.gz")
    training = cells["seconds"].sum() / CORES
    print(
        f"FC-1-100 on MNIST: {seconds:.0f} s for {training:.0f} s of training per core, "
        f"{seconds / training:.2f}×"
    )


def learning_curve(_):
    forest = RandomForestClassifier(50)
    peer = partial(model_selection.learning_curve, forest, n_jobs=CORES, scoring="neg_log_loss")
    for rows in (2000, 20_000):
        x, y = noisy_classes(rows)
        peer(x[:500], y[:500])  # starts the workers

        started = time.perf_counter()
        sizes, *_ = peer(x, y)
        theirs = 1e6 * (time.perf_counter() - started) / (5 * sizes.sum())

        started = time.perf_counter()
        result = estimate_capacity(forest, x, y, replicates=5, n_jobs=CORES)
        ours = 1e6 * (time.perf_counter() - started) / result.cells["n"].sum()
        print(
            f"50 trees, {rows:,} rows: {ours:.0f} µs per row trained; "
            f"learning_curve {theirs:.0f} µs, {ours / theirs:.2f}×"
        )


def dry_run(folder):
    seconds, megabytes = run_workflow(folder, {"scale": "paper"}, "--dry-run")
    print(f"Dry run of the paper scale: {seconds:.1f} s, {megabytes:.0f} MB")


def scaling(folder):
    """Run a learner that does nothing through the store, to the advice."""

    def cost(rows, replicates):
        rng = np.random.default_rng(0)
        x = rng.standard_normal((rows, 10))
        y = rng.integers(2, size=rows)

        def work():
            cache = tempfile.mkdtemp(dir=folder)
            model = DummyClassifier()
            return estimate_capacity(
                model, x, y, replicates=replicates, n_jobs=1, cache=cache
            ).advice

        seconds = min(seconds_of(work), seconds_of(work))
        tracemalloc.start()
        work()
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return np.array([seconds, peak_bytes])

    base = cost(20_000, 5)
    for change, larger in {"rows": cost(200_000, 5), "cells": cost(20_000, 50)}.items():
        time_factor, memory_factor = larger / base
        print(
            f"Ten times the {change}: {time_factor:.1f}× the time, {memory_factor:.1f}× the memory"
        )


def forest_memory(folder):
    _, megabytes = usage_of([sys.executable, "-c", LARGE_FOREST], folder)
    print(f"1,000 trees on 50,000 rows: {megabytes:,.0f} MB")


def many_classes(folder):
    for rows in (20_000, 200_000):
        _, megabytes = usage_of([sys.executable, "-c", MANY_CLASSES, rows], folder)
        print(f"{rows:,} rows, 20 classes: {megabytes:,.0f} MB")


def second_run(folder):
    """Print what it costs to check stored cells, as a share of training them."""
    x, y = noisy_classes(5000)
    rows_trained = []

    def forest(x, y, x_test, seed):
        rows_trained.append(len(y))
        return RandomForestClassifier(50, random_state=seed).fit(x, y).predict_proba(x_test)

    for replicates in (2, 10):
        totals = []
        for _ in range(2):
            rows_trained.clear()
            cache = folder / str(replicates)
            estimate_capacity(forest, x, y, replicates=replicates, n_jobs=1, cache=cache)
            totals.append(sum(rows_trained))
        print(f"{replicates} replicates: {totals[1] / totals[0]:.1%} of the rows")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    measures = (workflow, learning_curve, dry_run, scaling, forest_memory, many_classes, second_run)
    parts = {measure.__name__: measure for measure in measures}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
