"""Tune the trend's constants: `python -m benchmarks.tune_forecast [--paired FOLDER]`.

Those for other people's curves are tuned on LCDB and on dense curves, once for each fold of LCDB's
datasets, and judged on the fold left out. The package uses the geometric mean of the folds'
constants, which is steadier than any one stochastic search. Those for our own paired measurements
are tuned on the hard problems that are not kept apart.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import dense_curves, published_curves, trust_runs
from benchmarks.hard_problems import TUNING, Problem
from benchmarks.printing import show
from learning_capacity.estimate.forecast.forecaster import Forecaster
from learning_capacity.estimate.forecast.mixture import DEGREES_OF_FREEDOM, QUANTILE
from learning_capacity.estimate.forecast.priors import Prior

FOLDS = 3
STEPS = 150
BATCH = 24
LEARNING_RATE = 0.1
# The step of the finite differences, in a constant's logarithm.
NUDGE = 1e-4
# A pull towards the start, so that a constant which hardly matters does not run away.
PULL = 0.04
LARGEST_GRADIENT = 10
PAIRED_START = Prior(unshared=1.0, unshared_spread=0.25, anchor=0.0)
DENSE_SHARE = 0.15


class Case(NamedTuple):
    """The start of a curve, and its later losses."""

    n: np.ndarray
    loss: np.ndarray
    covariance: np.ndarray | None
    later_n: np.ndarray
    later_loss: np.ndarray
    # Whether `later_loss` is a share of the true loss at the last size.
    is_relative: bool = False

    def cost(self, prior: Prior) -> float:
        """Return the log score of the intervals, plus terms for the median and the mean error."""
        forecaster = Forecaster(self.n, self.loss, self.covariance, prior=prior, is_corrected=False)
        if self.is_relative:
            t = np.log(self.later_n / self.n[-1])
            value, low, high = forecaster.trend.change(t, from_measured=False)
        else:
            value, low, high = np.log(np.maximum(forecaster.forecasts(self.later_n), 1e-9)).T
        error = np.log(self.later_loss) - value
        scale = np.where(error > 0, high - value, value - low) / QUANTILE + 1e-6
        tail = (DEGREES_OF_FREEDOM + 1) / 2 * np.log1p((error / scale) ** 2 / DEGREES_OF_FREEDOM)
        log_score = np.log(high - low + 1e-6) + tail
        log_error = np.log(np.hypot(error, 0.002 if self.is_relative else 0.01))
        return np.mean(log_score + 2 * log_error + 6 * np.abs(error))

    def gradient(self, constants: np.ndarray) -> np.ndarray:
        """Return the cost's gradient in the constants' logarithms, clipped."""
        nudges = np.exp(NUDGE * np.eye(len(constants)))
        nudged_costs = np.array([self.cost(Prior(*constants * nudge)) for nudge in nudges])
        gradient = (nudged_costs - self.cost(Prior(*constants))) / NUDGE
        return gradient / max(np.linalg.norm(gradient) / LARGEST_GRADIENT, 1.0)


def tune(draw_case: Callable[[], Case], start: Prior) -> Prior:
    """Run Adam on the constants' logarithms."""
    constants = np.array(start)
    momentum = np.zeros(len(start))
    mean_square = np.zeros(len(start))
    for step in range(STEPS):
        gradient = np.mean([draw_case().gradient(constants) for _ in range(BATCH)], axis=0)
        gradient += PULL * np.log((constants + 1e-12) / (np.array(start) + 1e-12))
        momentum = 0.8 * momentum + 0.2 * gradient
        mean_square = 0.99 * mean_square + 0.01 * gradient**2
        typical = np.sqrt(mean_square / (1 - 0.99 ** (step + 1))) + 1e-8
        constants = constants * np.exp(-LEARNING_RATE * (1 - step / STEPS) * momentum / typical)
    return Prior(*constants)


def from_lcdb(curves: pd.DataFrame) -> Iterator[Case]:
    """Cut each curve at each size, on its grid and on every other size, with and without errors."""
    for _, n, loss, stderr in published_curves.each_curve(curves):
        for last in np.flatnonzero((n >= n[-1] / 24) & (n <= n[-1] / 1.9)):
            is_later = (n >= 1.9 * n[last]) & (n <= 16 * n[last])
            for stride in (1, 2):
                seen = np.arange(last % stride, last + 1, stride)
                if len(seen) < 4:
                    continue
                for covariance in (np.diag(stderr[seen] ** 2), None):
                    yield Case(n[seen], loss[seen], covariance, n[is_later], loss[is_later])


def from_task(task: published_curves.Task) -> Case:
    later_n = np.array([task.target_n])
    return Case(task.n, task.loss, task.covariance, later_n, np.array([task.target_loss]))


def from_runs(problem: Problem, folder: Path) -> Iterator[Case]:
    """Give each metric's curve, mostly whole, and also without its top one or two sizes."""
    true = trust_runs.truth(problem, folder)
    for run in trust_runs.runs(problem, folder):
        for name, curve in run.curves.items():
            true_at = trust_runs.interpolated(true[name])
            measured = curve.shortfall
            for dropped in (0, 0, 0, 1, 2):
                seen = slice(len(measured.n) - dropped)
                n = measured.n[seen].astype(float)
                later_n = np.array([2, 4]) * n[-1]
                shares = np.array([true_at(size) / true_at(n[-1]) for size in later_n])
                covariance = measured.level_covariance[seen, seen]
                yield Case(n, measured.levels[seen], covariance, later_n, shares, is_relative=True)


def sampler(rng: np.random.Generator, sources: list[list[Case]], shares=None) -> Callable[[], Case]:
    """Return a function that draws a source by these shares, and then one of its cases."""

    def draw_case() -> Case:
        cases = sources[rng.choice(len(sources), p=shares)]
        return cases[rng.integers(len(cases))]

    return draw_case


def tune_unpaired(rng: np.random.Generator) -> Prior:
    curves = published_curves.lcdb_losses()
    dense = dense_curves.settings(seed=1)
    del dense["translation"]
    networks = [from_task(task) for task in dense.pop("networks, in one pass")]
    simulated = [from_task(task) for tasks in dense.values() for task in tasks]
    shares = [1 - DENSE_SHARE, DENSE_SHARE / 2, DENSE_SHARE / 2]

    priors = []
    blind_prior = {}
    for held_out in np.array_split(rng.permutation(np.unique(curves["dataset"])), FOLDS):
        of_lcdb = list(from_lcdb(curves[~curves["dataset"].isin(held_out)]))
        priors.append(tune(sampler(rng, [of_lcdb, networks, simulated], shares), Prior()))
        blind_prior |= dict.fromkeys(held_out, priors[-1])

    scores = {}
    for name, tasks in published_curves.settings(curves).items():
        forecasts = [t.forecast(prior=blind_prior[t.dataset], is_corrected=False) for t in tasks]
        scores[name] = published_curves.score(tasks, forecasts)
    show(f"Cross-validated in {FOLDS} folds", scores)
    return Prior(*np.exp(np.log(priors).mean(axis=0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paired", type=Path, metavar="FOLDER", help="that of benchmarks.trust")
    folder = parser.parse_args().paired
    rng = np.random.default_rng(0)
    if folder is None:
        tuned = tune_unpaired(rng)
    else:
        sources = [list(from_runs(problem, folder)) for problem in TUNING]
        tuned = tune(sampler(rng, sources), PAIRED_START)
    print(Prior(*(float(f"{value:.2g}") for value in tuned)))


if __name__ == "__main__":
    main()
