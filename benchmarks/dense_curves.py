"""Forecasts of long, dense curves whose points are not independent, as large networks give.

`python -m benchmarks.dense_curves` cuts each curve at a quarter of its length and predicts its end.
"""

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPClassifier

from benchmarks.hard_problems import pilot
from benchmarks.lcdb_curves import Task, curves_folder, score, show

LAWS = [
    lambda x: 1.7 + 1.5 * x**-0.3,
    lambda x: 3 * x**-0.08,
    lambda x: 0.3 + x**-0.6,
    lambda x: 0.5 + 1 / (1 + (x / 30) ** 0.8),
]
BATCH = 32


def simulated(rng, noise, span, with_errors):
    """A law at 60 to 400 sizes over a 300-fold range. Its noise lasts over `span` of log N."""
    count = int(rng.integers(60, 400))
    n = np.linspace(1, 300, count) if rng.random() < 0.5 else np.geomspace(1, 300, count)
    law, t = LAWS[rng.integers(len(LAWS))], np.log(n)
    errors = np.linalg.cholesky(np.exp(-np.abs(t - t[:, None]) / span)) @ rng.normal(size=count)
    stderr = noise * law(n) if with_errors else None
    return Task(0, n, law(n) * np.exp(noise * errors), stderr, 4 * n[-1], law(4 * n[-1]))


def single_pass(table, seed, rate):
    """A network's held-out loss after each few batches of one pass over a real table."""
    x, y, _ = pilot(np.random.default_rng(seed), 28_000, table)
    network = MLPClassifier((64,), learning_rate_init=rate, random_state=seed)
    points, step = [], 4 * BATCH
    network.set_params(batch_size=BATCH)
    for n in range(step, 25_601, step):
        network.partial_fit(x[n - step : n], y[n - step : n], classes=np.unique(y))
        p = network.predict_proba(x[-2000:])[
            np.arange(2000), np.searchsorted(np.unique(y), y[-2000:])
        ]
        points.append((n, -np.log(np.maximum(p, 1e-15)).mean()))
    n, loss = np.array(points).T
    seen = n <= n[-1] / 4
    return Task(0, n[seen], loss[seen], None, n[-1], loss[-1])


def translation():
    """Nakkiran et al.'s transformers, whose loss rises before it falls, 2 to 4 times ahead."""
    table = pd.read_csv(curves_folder() / "nakkiran_translation_samples.csv").sort_values("n")
    for _, curve in table.groupby("size"):
        n, loss = curve[["n", "test_loss"]].to_numpy().T
        for end in range(5, len(n)):
            later = np.flatnonzero((n >= 2 * n[end - 1]) & (n <= 4 * n[end - 1]))
            if len(later):
                yield Task(0, n[:end], loss[:end], None, n[later[-1]], loss[later[-1]])


def settings(seed=0):
    rng = np.random.default_rng(seed)
    found = {
        f"noise {noise:.1%} over {span:g}, {'with' if given else 'no'} errors": [
            simulated(rng, noise, span, given) for _ in range(100)
        ]
        for noise in (0.003, 0.02)
        for span in (0.01, 0.1, 0.5)
        for given in (False, True)
    }
    found["networks, in one pass"] = [
        single_pass(table, 3 * seed + own, rate)
        for table in ("adult", "connect4", "covertype", "higgs", "jannis")
        for rate in (0.001, 0.005)
        for own in range(3)
    ]
    return found | {"translation": list(translation())}


def main():
    scores = {
        name: score(tasks, [task.forecast() for task in tasks])
        for name, tasks in settings().items()
    }
    show("Dense curves at 4x", scores)


if __name__ == "__main__":
    main()
