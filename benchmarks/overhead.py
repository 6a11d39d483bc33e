"""What everything around the learner costs, in time and in memory.

python benchmarks/overhead.py [workflow] [learning_curve] [dry_run] [scaling] [forest_memory]
    [many_classes] [second_run]

`workflow` needs MNIST. Run it on an idle machine.
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import learning_curve as scikit_learning_curve

from learning_capacity import estimate_capacity

CORES = 2


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def run(folder, config, *arguments):
    """The seconds and the peak megabytes of the largest process of `learning-capacity run`."""
    (folder / "mine.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "learning_capacity", "run", "--config", "mine.yaml", "--"]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([*command, *arguments], cwd=folder, stdout=log, stderr=log)
        (_, status, usage), seconds = timed(lambda: os.wait4(process.pid, 0))
    if status:
        sys.exit((folder / "log").read_text())
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def cells_of(folder):
    return pd.read_csv(folder / "results/quick/numbers/mine/cells.csv.gz")


def workflow(folder):
    mine = {"dataset": "mnist", "learner": "fc-1-100", "override": {"epochs": 10, "lr": 0.1}}
    seconds, _ = run(folder, {"experiments": {"mine": mine}}, "--cores", str(CORES))
    training = cells_of(folder)["seconds"].sum() / CORES
    print(f"FC-1-100 on MNIST: {seconds:.0f} s for {training:.0f} s of training per core, ", end="")
    print(f"{seconds / training:.2f}×")


def learning_curve(_):
    for rows in (2000, 20_000):
        x, y = make_classification(rows, 20, n_informative=10, flip_y=0.2, random_state=0)
        forest, options = RandomForestClassifier(50), {"n_jobs": CORES, "scoring": "neg_log_loss"}
        scikit_learning_curve(forest, x[:500], y[:500], **options)  # starts the workers
        (sizes, *_), theirs = timed(lambda: scikit_learning_curve(forest, x, y, **options))  # noqa: B023
        found, ours = timed(lambda: estimate_capacity(forest, x, y, replicates=5, n_jobs=CORES))  # noqa: B023
        ours, theirs = 1e6 * ours / found.cells["n"].sum(), 1e6 * theirs / (5 * sizes.sum())
        print(f"50 trees, {rows:,} rows: {ours:.0f} µs per row trained; learning_curve ", end="")
        print(f"{theirs:.0f} µs, {ours / theirs:.2f}×")


def dry_run(folder):
    seconds, megabytes = run(folder, {"scale": "paper"}, "--dry-run")
    print(f"Dry run of the paper scale: {seconds:.1f} s, {megabytes:.0f} MB")


def scaling(folder):
    """With a learner that does nothing, through the store, to the advice."""

    def cost(rows, replicates):
        rng = np.random.default_rng(0)
        x, y = rng.standard_normal((rows, 10)), rng.integers(2, size=rows)

        def work():
            cache = tempfile.mkdtemp(dir=folder)
            options = {"replicates": replicates, "n_jobs": 1, "cache": cache}
            return estimate_capacity(DummyClassifier(), x, y, **options).advice

        seconds = min(timed(work)[1] for _ in range(2))
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([seconds, peak])

    base = cost(20_000, 5)
    for change, larger in [("rows", cost(200_000, 5)), ("cells", cost(20_000, 50))]:
        print(
            "Ten times the {}: {:.1f}× the time, {:.1f}× the memory".format(change, *larger / base)
        )


def forest_memory(folder):
    """Labels that are nearly coin flips give the largest trees."""
    script = (
        "import numpy as np, resource\n"
        "from sklearn.ensemble import RandomForestClassifier\n"
        "from learning_capacity.learners.scikit.votes import fit_and_predict\n"
        "rng = np.random.default_rng(0)\n"
        "x, y = rng.standard_normal((62_500, 3)), rng.integers(7, size=50_000)\n"
        "model = RandomForestClassifier(1000, random_state=0)\n"
        "found = fit_and_predict(model, x[:50_000], y, [x[50_000:]], classify=True)\n"
        "print(found.leaves, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    leaves, kilobytes = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    print(f"1,000 trees on 50,000 rows: {leaves:,} leaves, {kilobytes * 1024 / 1e6:.0f} MB")


def many_classes(folder):
    """The peak memory of a whole process. The model's probabilities do not compress."""
    script = (
        "import numpy as np, resource, sys\n"
        "from learning_capacity import estimate_capacity\n"
        "rng, rows = np.random.default_rng(0), int(sys.argv[1])\n"
        "def guess(x, y, x_test, seed):\n"
        "    return np.random.default_rng(seed).dirichlet(np.ones(20), len(x_test))\n"
        "x, y = rng.standard_normal((rows, 2)), rng.integers(20, size=rows)\n"
        "estimate_capacity(guess, x, y, n_jobs=1, metric='f1').advice\n"
        "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    for rows in (20_000, 200_000):
        kilobytes = int(subprocess.check_output([sys.executable, "-c", script, str(rows)]))
        print(f"{rows:,} rows, 20 classes: {kilobytes * 1024 / 1e6:,.0f} MB")


def second_run(folder):
    """What the check of stored cells costs."""
    x, y = make_classification(5000, 20, n_informative=10, flip_y=0.2, random_state=0)
    spent = []

    def forest(x, y, x_test, seed):
        model = RandomForestClassifier(50, random_state=seed)
        found, seconds = timed(lambda: model.fit(x, y).predict_proba(x_test))
        spent.append([len(y), seconds])
        return found

    for replicates in (2, 10):
        runs = []
        for _ in range(2):
            spent.clear()
            cache = folder / str(replicates)
            estimate_capacity(forest, x, y, replicates=replicates, n_jobs=1, cache=cache)
            runs.append(np.sum(spent, axis=0))
        rows, seconds = runs[1] / runs[0]
        print(f"{replicates} replicates: {rows:.1%} of the rows, {seconds:.1%} of the time")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    measures = (workflow, learning_curve, dry_run, scaling, forest_memory, many_classes, second_run)
    parts = {measure.__name__: measure for measure in measures}
    if len(sys.argv) == 2:
        with tempfile.TemporaryDirectory() as scratch:
            parts[sys.argv[1]](Path(scratch))
    else:  # each in a new process, as a child's peak memory starts from its parent's
        for name in sys.argv[1:] or parts:
            subprocess.run([sys.executable, __file__, name], check=True)
