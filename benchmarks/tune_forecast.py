"""Tune the forecast's constants: `python -m benchmarks.tune_forecast [--paired FOLDER]`.

Those for other people's curves are tuned on LCDB and on dense curves, once for each fold of LCDB's
data sets, and judged on the fold left out. The package uses the geometric mean of the folds'
constants, which is steadier than any one stochastic search. Those for our own paired measurements
are tuned on the hard problems that are not kept apart.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import dense_curves, lcdb_curves, trust_runs
from benchmarks.hard_problems import TUNING
from learning_capacity.estimate.forecast.forecaster import Forecaster
from learning_capacity.estimate.forecast.priors import Prior
from learning_capacity.estimate.forecast.trend import FREEDOM, QUANTILE

FOLDS = 3
STEPS, BATCH, RATE, NUDGE = 150, 24, 0.1, 1e-4
PULL = 0.04  # towards the start, so that a constant which hardly matters does not run away
PAIRED_START = Prior(own_share=1.0, own_spread=0.25, anchor=0.0)
DENSE_SHARE = 0.15


class Case(NamedTuple):
    """The start of a curve, and its later losses. A `relative` one is judged by their change."""

    n: np.ndarray
    loss: np.ndarray
    covariance: np.ndarray | None
    later_n: np.ndarray
    later_loss: np.ndarray
    relative: bool = False

    def cost(self, prior):
        """The log score of the intervals, plus terms for the median and the mean error."""
        forecaster = Forecaster(self.n, self.loss, self.covariance, prior=prior, networks=())
        t = np.log(self.later_n / self.n[-1])
        if self.relative:
            value, low, high = forecaster.trend.change(t, from_measured=False)
        else:
            value, low, high = np.log(np.maximum(forecaster._band(t), 1e-9))
        error = np.log(self.later_loss) - value
        scale = np.where(error > 0, high - value, value - low) / QUANTILE + 1e-6
        tail = (FREEDOM + 1) / 2 * np.log1p((error / scale) ** 2 / FREEDOM)
        near = np.log(np.hypot(error, 0.002 if self.relative else 0.01))
        return np.mean(np.log(high - low + 1e-6) + tail + 2 * near + 6 * np.abs(error))


def tune(draw, start):
    """Adam on the constants' logarithms. `draw` gives a case at random."""
    point, (mean, square) = np.array(start), np.zeros((2, len(start)))
    nudges = np.exp(NUDGE * np.eye(len(start) + 1, len(start)))
    for step in range(STEPS):
        gradient = PULL * np.log((point + 1e-12) / (np.array(start) + 1e-12))
        for case in (draw() for _ in range(BATCH)):
            *nudged, cost = (case.cost(Prior(*point * nudge)) for nudge in nudges)
            own = (np.array(nudged) - cost) / NUDGE
            gradient += own / max(np.linalg.norm(own) / 10, 1.0) / BATCH
        mean, square = 0.8 * mean + 0.2 * gradient, 0.99 * square + 0.01 * gradient**2
        size = np.sqrt(square / (1 - 0.99 ** (step + 1))) + 1e-8
        point = point * np.exp(-RATE * (1 - step / STEPS) * mean / size)
    return Prior(*point)


def from_lcdb(curves):
    """Each curve cut at each size, on both grids, with and without its errors."""
    for _, curve in curves.groupby(["openml_id", "learner"]):
        n, loss, error = curve[["n", "loss", "stderr"]].to_numpy(float).T
        for last in np.flatnonzero((n >= n[-1] / 24) & (n <= n[-1] / 1.9)):
            later = (n >= 1.9 * n[last]) & (n <= 16 * n[last])
            for seen in (np.arange(last + 1), np.arange(last % 2, last + 1, 2)):
                for covariance in (np.diag(error[seen] ** 2), None) if len(seen) >= 4 else ():
                    yield Case(n[seen], loss[seen], covariance, n[later], loss[later])


def from_task(task):
    covariance = None if task.stderr is None else np.diag(task.stderr**2)
    later = np.array([[task.target_n], [task.target_loss]])
    return Case(task.n, task.loss, covariance, *later)


def from_runs(problem, keep, runs=trust_runs.runs):
    """Each metric's curve, mostly whole, and also without its top one or two sizes."""
    true = trust_runs.truth(problem.name, keep)
    for run in runs(problem, keep):
        for name, own in run.curves.items():
            at = trust_runs.true_curve(true, name)
            for seen in map(slice, [None, None, None, -1, -2]):
                n, covariance = own.n[seen] * 1.0, own.energy_covariance[seen, seen]
                later = np.array([2, 4]) * n[-1]
                shares = np.array([at(size) / at(n[-1]) for size in later])
                yield Case(n, own.energy[seen], covariance, later, shares, relative=True)


def drawing(rng, lists, shares=None):
    def draw():
        cases = lists[rng.choice(len(lists), p=shares)]
        return cases[rng.integers(len(cases))]

    return draw


def tune_unpaired(rng):
    curves, dense = lcdb_curves.read_curves(), dense_curves.settings(seed=1)
    networks = [from_task(task) for task in dense.pop("networks, in one pass")]
    del dense["translation"]
    simulated = [from_task(task) for tasks in dense.values() for task in tasks]
    data_sets = rng.permutation(np.unique(curves.openml_id))
    priors, prior_of = [], {}
    for held_out in np.array_split(data_sets, FOLDS):
        lists = [list(from_lcdb(curves[~curves.openml_id.isin(held_out)])), networks, simulated]
        shares = [1 - DENSE_SHARE, DENSE_SHARE / 2, DENSE_SHARE / 2]
        priors.append(tune(drawing(rng, lists, shares), Prior()))
        prior_of |= dict.fromkeys(held_out, priors[-1])
    lcdb_curves.show(
        f"Cross-validated: {FOLDS} folds of the {len(data_sets)} data sets",
        {
            name: lcdb_curves.score(
                tasks, [t.forecast(prior_of[t.data_set], networks=()) for t in tasks]
            )
            for name, tasks in lcdb_curves.settings(curves).items()
        },
    )
    return np.exp(np.log(priors).mean(axis=0))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paired", type=Path, metavar="FOLDER", help="that of benchmarks.trust")
    keep, rng = parser.parse_args().paired, np.random.default_rng(0)
    if keep is None:
        tuned = tune_unpaired(rng)
    else:
        lists = [list(from_runs(problem, keep)) for problem in TUNING]
        tuned = tune(drawing(rng, lists), PAIRED_START)
    print(Prior(*(float(f"{value:.2g}") for value in tuned)))


if __name__ == "__main__":
    main()
