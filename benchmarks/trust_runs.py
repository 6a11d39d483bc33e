"""The runs and the true curves of the hard problems. A folder keeps both, so work is resumed."""

import warnings
from functools import cache
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
from scipy import interpolate

from benchmarks.hard_problems import ROWS, TRUE_SIZES
from learning_capacity import estimate_capacity
from learning_capacity.estimate.diagnosis import Diagnosis
from learning_capacity.estimate.forecast.meta_features import MetaFeatures
from learning_capacity.stats.measurement import Measurement

DRAWS_PER_DATA_SET = 2


class Run(NamedTuple):
    """Each metric's measured shortfall, and whether the run warned that intervals may not hold."""

    curves: dict[str, Measurement]
    diagnosis: Diagnosis
    warned: bool
    clues: MetaFeatures


def runs(problem, keep):
    path = keep / f"runs-{joblib.hash(problem.name)}.pickle"
    if not path.exists():
        joblib.dump([measured(problem, seed) for seed in range(problem.data_sets)], path)
    return joblib.load(path)


def measured(problem, seed):
    result = run(problem, seed)
    with warnings.catch_warnings(action="ignore"):
        names = dict.fromkeys([*problem.metrics, "log_loss"])
        curves = {name: result.metric(name).shortfall for name in names}
    warned = any("may be too narrow" in note for note in result.warnings)
    return Run(curves, result.decision.diagnosis, warned, result.record.clues)


def run(problem, seed, **options):
    """What a user gets for the data set of this seed. A regression's U is left unscaled."""
    x, y, groups = problem.sample(np.random.default_rng([0, seed]), ROWS)
    task = {"task": "classification"} if problem.classify else {"noise_std": 1.0}
    with warnings.catch_warnings(action="ignore"):
        return estimate_capacity(
            problem.model,
            x,
            y,
            groups=groups,
            metric=problem.metrics[0],
            seed=seed,
            n_jobs=1,
            progress=False,
            **task | options,
        )


@cache
def truth(problem_name, keep):
    """Each metric's true shortfall (a column) at each size, and the true C where it is known."""
    path = keep / f"truth-{joblib.hash(problem_name)}.pickle"
    if not path.exists():
        problem = _named(problem_name)
        seeds = range(DRAWS_PER_DATA_SET * problem.data_sets)
        joblib.dump([problem.true_draw(seed) for seed in seeds], path)
    mean = pd.concat(joblib.load(path)).groupby(level=0).mean()
    return mean.assign(capacity=_capacity(mean["log_loss"]))


def true_curve(true, name):
    """A column of `truth` at any size. Groups can leave the largest a few rows short."""
    known = true[name].dropna()[::-1]
    spline = interpolate.CubicSpline(known.index**-0.5, known)
    return lambda n: float(spline(n**-0.5))


def _named(name):
    from benchmarks.hard_problems import APART, TUNING

    return next(problem for problem in TUNING + APART if problem.name == name)


def _capacity(energy):
    """From a cubic in N^-1/2 through the five sizes about N, which is exact for U∞ + C/N."""
    found = {}
    for place in range(2, len(TRUE_SIZES) - 3):
        near, n = energy.iloc[place - 2 : place + 3], TRUE_SIZES[place]
        slope = np.polynomial.polynomial.polyfit(np.sqrt(n / near.index) - 1, near, 3)[1]
        found[n] = n * slope / 2
    return pd.Series(found)
