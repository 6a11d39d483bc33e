"""What the correction learns from: the starts of many curves, and their later values."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LinearRegression

from benchmarks import dense_curves, forecast_simulated, lcdb_curves, trust_runs
from benchmarks.hard_problems import TUNING
from benchmarks.pilots.kept import FOLDS, fold_of, read_series
from learning_capacity import estimate_capacity
from learning_capacity.estimate.forecast.features import Hints
from learning_capacity.estimate.forecast.forecaster import Forecaster
from learning_capacity.estimate.metric_curve import MetricCurve, Pilot

HORIZONS = 5
NO_FOLD = -1  # made-up data, which every network may see


class Case(NamedTuple):
    """`now` is the true value at the last size, where that is known."""

    fold: int
    forecaster: Forecaster
    top: float
    measured: float
    later_n: np.ndarray
    later: np.ndarray
    now: float = np.nan


def of_curve(fold, n, loss, covariance, later_n, later, now=np.nan, family=""):
    forecaster = Forecaster(n, loss, covariance, hints=Hints(family), networks=())
    return Case(fold, forecaster, n[-1], loss[-1], later_n, later, now)


def of_run(fold, curve, truth, later_n, rng):
    """Some lack clues, as a run in time order does, or one of a user's own function."""
    hints, draw = curve.hints, rng.random()
    if draw < 0.15:
        hints = hints._replace(clues=None)
    elif draw < 0.3:
        hints = hints._replace(clues=replace(hints.clues, training=np.empty(0)))
    forecaster = Forecaster.of(curve.shortfall, hints=hints, networks=())
    later = np.array([truth(n) for n in later_n])
    measured = curve.shortfall.energy[-1]
    return Case(fold, forecaster, curve.top, measured, later_n, later, truth(curve.top))


def from_pilots(rng):
    for series in read_series():
        for curve in 2 * series.pilots + series.chain[:-2]:
            later_n = np.geomspace(1.5 * curve.rows, series.true_n[-1], HORIZONS)
            yield of_run(fold_of(series.table), curve, series.truth, later_n, rng)


def from_hard_problems(rng, folder):
    for problem in TUNING:
        table = getattr(problem.sample, "keywords", {}).get("name")
        true = trust_runs.truth(problem.name, folder)
        for run in trust_runs.runs(problem, folder)[:50]:
            for name, own in run.curves.items():
                curve = MetricCurve(name, own, pilot=Pilot(own.n[-1], clues=run.clues))
                truth, later_n = trust_runs.true_curve(true, name), own.n[-1] * np.array([2.0, 4])
                yield of_run(fold_of(table) if table else NO_FOLD, curve, truth, later_n, rng)


def from_peaks(rng, count):
    """Least squares, measured a little past the size at which it interpolates."""
    for seed in range(count):
        features = int(rng.integers(8, 90))
        x = rng.normal(size=(int(features * rng.uniform(2.5, 14)) + 50, features))
        y = x.sum(1) * np.exp(rng.uniform(-2.5, 0.5)) + rng.normal(size=len(x))
        options = {"replicates": 5, "seed": seed, "noise_std": 1, "n_jobs": 1, "progress": False}
        result = estimate_capacity(LinearRegression(), x, y, **options)
        for name, of_square in {"rmse": np.sqrt, "log_loss": lambda square: square / 2}.items():

            def truth(n, of_square=of_square, features=features):
                return of_square((1 + 1 / n) * (1 + features / (n - features - 2)))

            for _ in range(3):
                yield of_run(
                    NO_FOLD,
                    result.metric(name),
                    truth,
                    len(x) * np.geomspace(1.5, 16, HORIZONS),
                    rng,
                )


def from_lcdb(rng, curves, cuts, family=""):
    """Each curve cut at some sizes, on finer and coarser grids, with and without its errors."""
    folds = lcdb_curves.folds(curves, FOLDS)
    for (data_set, _), curve in curves.groupby(["openml_id", "learner"]):
        n, loss, stderr = curve[["n", "loss", "stderr"]].to_numpy(float).T
        lasts = np.flatnonzero((n >= n[-1] / 24) & (n <= n[-1] / 1.9) & (np.arange(len(n)) >= 3))
        # Tiny tables and curves that reach 0 are many, and unlike what people bring.
        is_usual = n[-1] > 2000 and loss.min() > 0.005
        for last in rng.choice(lasts, cuts if is_usual else cuts // 3) if len(lasts) else ():
            later = np.flatnonzero((n >= 1.4 * n[last]) & (n <= 20 * n[last]) & (loss > 0))
            stride = rng.choice([1, 1, 1, 2, 4])
            seen = np.arange(last % stride, last + 1, stride)
            seen = seen if len(seen) >= 4 else np.arange(last + 1)
            seen = seen[-rng.integers(3, len(seen) + 1) :] if rng.random() < 0.15 else seen
            if len(later):
                aims = n[last] * np.array([2, 3, 4.3, 8, 16])
                later = later[np.abs(np.log(n[later] / aims[:, None])).argmin(1)]
                covariance = np.diag(stderr[seen] ** 2) if rng.random() < 0.8 else None
                named = family if rng.random() < 0.88 else ""
                start = n[seen], loss[seen], covariance
                yield of_curve(folds[data_set], *start, n[later], loss[later], family=named)


def from_laws(rng, count):
    """Power laws with a floor and a late start, or with the pole of least squares."""
    for _ in range(count):
        sizes = rng.integers(4, 9)
        n = 2.0 ** np.arange(1 - sizes, 1)
        n = n if rng.random() < 0.7 else np.linspace(n[0], 1, rng.integers(6, 30))
        power = 1.0 if rng.random() < 0.3 else rng.uniform(0.1, 1)
        shift = n[0] * rng.choice([0, 0, -rng.uniform(0, 0.9), np.exp(rng.uniform(-1, 2))])
        share = rng.choice([0, 1, np.exp(rng.uniform(-6, 0))], p=[0.05, 0.1, 0.85])

        def law(n, share=share, shift=shift, power=power):
            return 1 - share + share * ((n + shift) / (1 + shift)) ** -power

        noise = rng.choice(["exact", "shared", "stderr", "unknown"])
        loss, covariance = forecast_simulated.measure(law(n), n, noise, rng)
        later_n, family = np.geomspace(1.5, 16, HORIZONS), rng.choice(["", "count"], p=[0.7, 0.3])
        scale, rows = np.exp(rng.uniform(-3.5, -1)) / loss[0], np.exp(rng.uniform(6, 11))
        covariance = None if covariance is None else covariance * scale**2
        truth = rows * later_n, scale * law(later_n), scale
        yield of_curve(NO_FOLD, rows * n, scale * loss, covariance, *truth, family)


def from_dense_curves(rng, count):
    for _ in range(count):
        noise, span = np.exp(rng.uniform([-6, -4.6], [-3.7, -0.7]))
        task = dense_curves.simulated(rng, noise, span, rng.random() < 0.5)
        covariance = None if task.stderr is None else np.diag(task.stderr**2)
        later = np.array([[task.target_n], [task.target_loss]])
        yield of_curve(NO_FOLD, task.n, task.loss, covariance, *later)


def sources(folder):
    """Each kind's share of the training, and its cases."""
    rngs = np.random.default_rng(0).spawn(7)
    return {
        "pilots": (0.25, from_pilots(rngs[0])),
        "hard problems": (0.1, from_hard_problems(rngs[1], folder)),
        "LCDB's errors": (0.36, from_lcdb(rngs[2], lcdb_curves.read_errors(), 9, "count")),
        "LCDB's losses": (0.14, from_lcdb(rngs[3], lcdb_curves.read_curves(), 12)),
        "peaks": (0.06, from_peaks(rngs[6], 100)),
        "laws": (0.07, from_laws(rngs[4], 2500)),
        "dense curves": (0.02, from_dense_curves(rngs[5], 400)),
    }
