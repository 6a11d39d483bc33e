"""Forecasts of long, dense curves whose points are not independent, as large networks give.

`python -m benchmarks.dense_curves` cuts each curve at a quarter of its length and predicts its end.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from sklearn.neural_network import MLPClassifier

from benchmarks.printing import show
from benchmarks.published_curves import Task, read, score
from benchmarks.samples import real_rows

LAWS = [
    lambda n: 1.7 + 1.5 * n**-0.3,
    lambda n: 3 * n**-0.08,
    lambda n: 0.3 + n**-0.6,
    lambda n: 0.5 + 1 / (1 + (n / 30) ** 0.8),
]
BATCH = 32
ROWS_PER_POINT = 4 * BATCH
TRAINING_ROWS = 25_600
TEST_ROWS = 2000


def simulated(rng: np.random.Generator, noise: float, span: float, has_errors: bool) -> Task:
    """Draw a law at 60 to 400 sizes over a 300-fold range. Its noise lasts over `span` of log N."""
    count = int(rng.integers(60, 400))
    spacing = np.linspace if rng.random() < 0.5 else np.geomspace
    n = spacing(1, 300, count)
    law = LAWS[rng.integers(len(LAWS))]
    correlation = np.exp(-np.abs(np.log(n / n[:, None])) / span)
    errors = noise * np.linalg.cholesky(correlation) @ rng.normal(size=count)
    stderr = noise * law(n) if has_errors else None
    return Task("simulated", n, law(n) * np.exp(errors), stderr, 4 * n[-1], law(4 * n[-1]))


def single_pass(table: str, seed: int, rate: float) -> Task:
    """Measure a network's held-out loss after each few batches of one pass over a real table."""
    x, y, _ = real_rows(np.random.default_rng(seed), 28_000, table)
    classes, y = np.unique(y, return_inverse=True)
    network = MLPClassifier((64,), learning_rate_init=rate, batch_size=BATCH, random_state=seed)
    sizes = np.arange(ROWS_PER_POINT, TRAINING_ROWS + 1, ROWS_PER_POINT)
    losses = []
    for n in sizes:
        new_rows = slice(n - ROWS_PER_POINT, n)
        network.partial_fit(x[new_rows], y[new_rows], classes=np.arange(len(classes)))
        of_true_class = network.predict_proba(x[-TEST_ROWS:])[np.arange(TEST_ROWS), y[-TEST_ROWS:]]
        losses.append(-np.log(np.maximum(of_true_class, 1e-15)).mean())
    is_seen = sizes <= TRAINING_ROWS / 4
    return Task(table, 1.0 * sizes[is_seen], np.array(losses)[is_seen], None, sizes[-1], losses[-1])


def translation() -> Iterator[Task]:
    """Cut Nakkiran et al.'s transformers, whose loss rises before it falls, 2 to 4 times ahead."""
    for _, curve in read("nakkiran_translation_samples.csv").groupby("size"):
        n, loss = curve[["n", "test_loss"]].to_numpy().T
        for seen in range(5, len(n)):
            last = n[seen - 1]
            later = np.flatnonzero((n >= 2 * last) & (n <= 4 * last))
            if len(later):
                yield Task(
                    "translation", n[:seen], loss[:seen], None, n[later[-1]], loss[later[-1]]
                )


def settings(seed: int = 0) -> dict[str, list[Task]]:
    rng = np.random.default_rng(seed)
    tasks = {}
    for noise, span, has_errors in product((0.003, 0.02), (0.01, 0.1, 0.5), (False, True)):
        name = f"noise {noise:.1%} over {span:g}, {'with' if has_errors else 'no'} errors"
        tasks[name] = [simulated(rng, noise, span, has_errors) for _ in range(100)]
    tables = ("adult", "connect4", "covertype", "higgs", "jannis")
    tasks["networks, in one pass"] = [
        single_pass(table, 3 * seed + repeat, rate)
        for table, rate, repeat in product(tables, (0.001, 0.005), range(3))
    ]
    tasks["translation"] = list(translation())
    return tasks


def main() -> None:
    scores = {}
    for name, tasks in settings().items():
        scores[name] = score(tasks, [task.forecast() for task in tasks])
    show("Dense curves at 4x", scores)


if __name__ == "__main__":
    main()
