"""The forecast against simple laws on LCDB's curves: `python -m benchmarks.forecast`.

Each curve is fitted on n ≤ n_max/4, and the loss at n_max is predicted.
"""

import time
from collections.abc import Callable

import numpy as np
from scipy import optimize

from benchmarks.lcdb_curves import Task, read_curves, score, settings, show
from learning_capacity.estimate.laws.sigmoid import sigmoid_energy

SIGMOID_STARTS = [[0.2, 1, 1, 0.5]]


def extrapolate(
    task: Task, law: Callable, starts: list[list[float]], weighted: bool = True
) -> float:
    """Fit a law with parameters ≥ 0, in units of the last point; the weights are n/loss."""
    x, y = task.n / task.n[-1], task.loss / task.loss[-1]
    weights = x / y if weighted else 1.0
    fits = [
        optimize.least_squares(
            lambda p: (law(x, *p) - y) * weights, start, bounds=(1e-9, np.inf), max_nfev=60
        )
        for start in starts
    ]
    best = min(fits, key=lambda fit: fit.cost)
    return task.loss[-1] * law(task.target_n / task.n[-1], *best.x)


def sigmoid(x: np.ndarray, last_capacity: float, z: float, c: float, floor: float) -> np.ndarray:
    return sigmoid_energy(x, last_capacity * (1 + z), np.log(z), c, floor)


def power_law(x: np.ndarray, floor: float, a: float, alpha: float) -> np.ndarray:
    return floor + a * x**-alpha


def mmf4(x: np.ndarray, a: float, b: float, c: float, d: float) -> np.ndarray:
    return (a * b + c * x**d) / (b + x**d)


BASELINES: dict[str, Callable[[Task], float]] = {
    "repeat the last value": lambda task: task.loss[-1],
    "sigmoid, unweighted": lambda task: extrapolate(task, sigmoid, SIGMOID_STARTS, False),
    "sigmoid, weighted": lambda task: extrapolate(task, sigmoid, SIGMOID_STARTS),
    "power law, weighted": lambda task: extrapolate(task, power_law, [[0.5, 0.5, 0.5]]),
    "mmf4, weighted": lambda task: extrapolate(task, mmf4, [[2, 1, 0.1, 0.5], [5, 0.05, 0.8, 1]]),
}


def main() -> None:
    tasks = settings(read_curves())
    start = time.process_time()
    scores = {name: score(each, [task.forecast() for task in each]) for name, each in tasks.items()}
    seconds = (time.process_time() - start) / sum(map(len, tasks.values()))
    show(f"The forecast ({1000 * seconds:.1f} ms a curve)", scores)

    actual = np.array([task.target_loss for task in tasks["4x"]])
    rows = {}
    for name, predict in BASELINES.items():
        predicted = np.array([predict(task) for task in tasks["4x"]])
        error = np.abs(np.log(predicted / actual))
        rows[name] = {"median error": np.median(error), "mean error": error.mean()}
    show("Baselines at 4x", rows)


if __name__ == "__main__":
    main()
