"""The usual ways to extrapolate a learning curve, against which the forecast is judged."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import optimize

from benchmarks.published_curves import Task
from learning_capacity.estimate.laws.sigmoid import sigmoid_energy


def extrapolate(task: Task, law: Callable, starts: list[list[float]], is_weighted: bool = True):
    """Fit a law with parameters ≥ 0, in units of the last point. The weights are n / loss."""
    x = task.n / task.n[-1]
    y = task.loss / task.loss[-1]
    weights = x / y if is_weighted else 1.0

    def residuals(parameters):
        return (law(x, *parameters) - y) * weights

    fits = [
        optimize.least_squares(residuals, start, bounds=(1e-9, np.inf), max_nfev=60)
        for start in starts
    ]
    best = min(fits, key=lambda fit: fit.cost)
    return task.loss[-1] * law(task.target_n / task.n[-1], *best.x)


def last_value(task: Task) -> float:
    return task.loss[-1]


def log_log_line(task: Task) -> float:
    """Extend a straight line through the last three points."""
    line = np.polyfit(np.log(task.n[-3:]), np.log(task.loss[-3:]), 1)
    return np.exp(np.polyval(line, np.log(task.target_n)))


def _sigmoid(x, last_capacity, z, c, floor):
    return sigmoid_energy(x, last_capacity * (1 + z), np.log(z), c, floor)


def _power_law(x, floor, a, alpha):
    return floor + a * x**-alpha


def _mmf4(x, a, b, c, d):
    return (a * b + c * x**d) / (b + x**d)


sigmoid = partial(extrapolate, law=_sigmoid, starts=[[0.2, 1, 1, 0.5]])
power_law = partial(extrapolate, law=_power_law, starts=[[0.5, 0.5, 0.5]])
mmf4 = partial(extrapolate, law=_mmf4, starts=[[2, 1, 0.1, 0.5], [5, 0.05, 0.8, 1]])

SIMPLE_LAWS: dict[str, Callable[[Task], float]] = {
    "repeat the last value": last_value,
    "a line in log-log": log_log_line,
    "sigmoid, unweighted": partial(sigmoid, is_weighted=False),
    "sigmoid, weighted": sigmoid,
    "power law, weighted": power_law,
    "mmf4, weighted": mmf4,
}
