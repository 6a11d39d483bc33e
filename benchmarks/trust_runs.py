"""The runs and the true curves of the hard problems. A folder keeps both, so work is resumed."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
from scipy import interpolate

from benchmarks.hard_problems import ROWS, TRUE_SIZES, Problem
from learning_capacity import estimate_capacity
from learning_capacity.estimate.metric_curve import MetricCurve

TRUE_DRAWS_PER_DATASET = 2


class Run(NamedTuple):
    """Each metric's measured curve, and whether the run warned that intervals may not hold."""

    curves: dict[str, MetricCurve]
    has_warned: bool


def runs(problem: Problem, folder: Path) -> list[Run]:
    """Return a run on each of the problem's datasets."""
    path = folder / f"runs-{joblib.hash(problem.name)}.pickle"
    if not path.exists():
        joblib.dump([_run(problem, seed) for seed in range(problem.datasets)], path)
    return joblib.load(path)


def truth(problem: Problem, folder: Path) -> pd.DataFrame:
    """Return each metric's true shortfall at each size, and the true `capacity` at some."""
    path = folder / f"truth-{joblib.hash(problem.name)}.pickle"
    if not path.exists():
        seeds = range(TRUE_DRAWS_PER_DATASET * problem.datasets)
        joblib.dump([problem.true_draw(seed) for seed in seeds], path)
    mean = pd.concat(joblib.load(path)).groupby(level=0).mean()
    return mean.assign(capacity=_true_capacity(mean["log_loss"]))


def interpolated(column: pd.Series) -> Callable[[float], float]:
    """Return a column of `truth` as a function of any size."""
    descending = column.dropna()[::-1]
    spline = interpolate.CubicSpline(descending.index**-0.5, descending)
    return lambda n: float(spline(n**-0.5))


def _run(problem: Problem, seed: int) -> Run:
    """Return what a user gets for the dataset of this seed. A regression's U is left unscaled."""
    x, y, groups = problem.sample(np.random.default_rng([0, seed]), ROWS)
    with warnings.catch_warnings(action="ignore"):
        result = estimate_capacity(
            problem.model,
            x,
            y,
            groups=groups,
            task=problem.task,
            noise_std=1.0 if problem.task == "regression" else None,
            metric=problem.metrics[0],
            independent=groups is None,
            seed=seed,
            n_jobs=1,
            progress=False,
        )
        curves = {}
        for name in (*problem.metrics, "log_loss"):
            curve = result.metric(name)
            curves[name] = MetricCurve(name, curve.shortfall, curve.pilot)
    return Run(curves, any("may be too narrow" in text for text in result.warnings))


def _true_capacity(energy: pd.Series) -> pd.Series:
    """Differentiate a cubic in N^-1/2 through five sizes, which is exact for U∞ + C/N."""
    capacities = {}
    for index in range(2, len(TRUE_SIZES) - 3):
        n = TRUE_SIZES[index]
        near = energy.iloc[index - 2 : index + 3]
        _, slope, *_ = np.polynomial.polynomial.polyfit(np.sqrt(n / near.index) - 1, near, 3)
        capacities[n] = n * slope / 2
    return pd.Series(capacities)
