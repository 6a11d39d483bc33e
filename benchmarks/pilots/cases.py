"""What the correction learns from: the starts of many curves, and their later values."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import dense_curves, forecast_simulated, published_curves, trust_runs
from benchmarks.hard_problems import TUNING
from benchmarks.light_learners import Ridge
from benchmarks.pilots.measured import fold_of, read_series
from learning_capacity import estimate_capacity
from learning_capacity.estimate.forecast.forecaster import Forecaster
from learning_capacity.estimate.forecast.hints import Hints
from learning_capacity.estimate.metric_curve import MetricCurve

Rng = np.random.Generator
# Each case has so many later sizes.
HORIZONS = 5
FACTORS = np.geomspace(1.5, 16, HORIZONS)
# The fold of made-up data, which every network may see.
NO_FOLD = -1
# This share of our own runs loses its meta-features, as a run in time order does, and as many lose
# their training errors, as a run of a user's function does.
SHARE_WITHOUT_HINTS = 0.15


class Case(NamedTuple):
    fold: int
    # The trend alone, with the curve's features.
    forecaster: Forecaster
    # The last measured size and value.
    top: float
    measured: float
    later_n: np.ndarray
    later: np.ndarray
    # The true value at the last size, where that is known.
    true_at_top: float = np.nan


def of_task(task: published_curves.Task, fold: int, family: str = "", true_at_top=np.nan) -> Case:
    """Make a case of a curve that someone else measured. Its targets may be arrays."""
    hints = Hints(family)
    forecaster = Forecaster(task.n, task.loss, task.covariance, hints=hints, is_corrected=False)
    later_n = np.atleast_1d(task.target_n)
    later = np.atleast_1d(task.target_loss)
    return Case(fold, forecaster, task.n[-1], task.loss[-1], later_n, later, true_at_top)


def of_run(curve: MetricCurve, fold: int, truth: Callable, later_n: np.ndarray, rng: Rng) -> Case:
    """Make a case of a run of our own."""
    hints = curve.hints
    draw = rng.random()
    if draw < SHARE_WITHOUT_HINTS or hints.meta_features is None:
        hints = hints._replace(meta_features=None)
    elif draw < 2 * SHARE_WITHOUT_HINTS:
        hints = hints._replace(meta_features=replace(hints.meta_features, training=np.empty(0)))
    forecaster = Forecaster.of(curve.shortfall, hints=hints, is_corrected=False)
    later = np.array([truth(n) for n in later_n])
    measured = curve.shortfall.levels[-1]
    return Case(fold, forecaster, curve.top, measured, later_n, later, truth(curve.top))


def from_pilots(rng: Rng) -> Iterator[Case]:
    for series in read_series():
        # The end of the chain is too near the end of the true curve.
        for curve in 2 * series.pilots + series.few_trainings + series.chain[:-2]:
            later_n = np.geomspace(1.5 * curve.rows, series.true_n[-1], HORIZONS)
            yield of_run(curve, series.fold, series.truth, later_n, rng)


def from_hard_problems(rng: Rng, folder: Path) -> Iterator[Case]:
    for problem in TUNING:
        fold = fold_of(problem.real_table) if problem.real_table else NO_FOLD
        true = trust_runs.truth(problem, folder)
        for run in trust_runs.runs(problem, folder):
            for name, curve in run.curves.items():
                truth = trust_runs.interpolated(true[name])
                yield of_run(curve, fold, truth, curve.top * np.array([2.0, 4.0]), rng)


def from_peaks(rng: Rng, count: int) -> Iterator[Case]:
    """Measure least squares a little past the size at which it interpolates."""
    for seed in range(count):
        features = int(rng.integers(8, 90))
        rows = int(features * rng.uniform(2.5, 14)) + 50
        x = rng.normal(size=(rows, features))
        y = x.sum(1) * np.exp(rng.uniform(-2.5, 0.5)) + rng.normal(size=rows)
        result = estimate_capacity(
            Ridge(), x, y, replicates=5, seed=seed, noise_std=1, n_jobs=1, progress=False
        )
        for metric in ("rmse", "log_loss"):
            truth = partial(_least_squares_truth, features=features, metric=metric)
            for _ in range(3):
                yield of_run(result.metric(metric), NO_FOLD, truth, rows * FACTORS, rng)


def _least_squares_truth(n: float, features: int, metric: str) -> float:
    mean_square = (1 + 1 / n) * (1 + features / (n - features - 2))
    return np.sqrt(mean_square) if metric == "rmse" else mean_square / 2


def from_published(
    rng: Rng, curves: pd.DataFrame, cuts: int, family: str = "", most_ahead: float = 24
) -> Iterator[Case]:
    """Cut each curve at sizes up to `most_ahead` times under its largest, in various guises."""
    folds = published_curves.folds(curves)
    for dataset, n, loss, stderr in published_curves.each_curve(curves):
        can_be_last = (n >= n[-1] / most_ahead) & (n <= n[-1] / 1.9) & (np.arange(len(n)) >= 3)
        if not can_be_last.any():
            continue
        count = cuts if published_curves.is_usual(n, loss) else cuts // 3
        for last in rng.choice(np.flatnonzero(can_be_last), count):
            later = _later_points(n, loss, last)
            if not len(later):
                continue
            seen = _seen_points(last, rng)
            errors = stderr[seen] if stderr is not None and rng.random() < 0.8 else None
            task = published_curves.Task(
                dataset, n[seen], loss[seen], errors, n[later], loss[later]
            )
            yield of_task(task, folds[dataset], family if rng.random() < 0.88 else "")


def _later_points(n: np.ndarray, loss: np.ndarray, last: int) -> np.ndarray:
    """Return the indices of the points nearest to 2, 3, 4, 8 and 16 times the last seen size."""
    usable = np.flatnonzero((n >= 1.4 * n[last]) & (n <= 20 * n[last]) & (loss > 0))
    if not len(usable):
        return usable
    aims = n[last] * np.array([2, 3, 4.3, 8, 16])
    return usable[np.abs(np.log(n[usable] / aims[:, None])).argmin(axis=1)]


def _seen_points(last: int, rng: Rng) -> np.ndarray:
    """Return the indices up to `last`: at times on a coarser grid, or without the first ones."""
    stride = rng.choice([1, 1, 1, 2, 4])
    seen = np.arange(last % stride, last + 1, stride)
    if len(seen) < 4:
        seen = np.arange(last + 1)
    if rng.random() < 0.15:
        return seen[-rng.integers(3, len(seen) + 1) :]
    return seen


def from_laws(rng: Rng, count: int) -> Iterator[Case]:
    """Draw power laws with a floor and a late start, or with the pole of least squares."""
    for _ in range(count):
        n = 2.0 ** np.arange(1 - rng.integers(4, 9), 1)
        if rng.random() < 0.3:
            n = np.linspace(n[0], 1, rng.integers(6, 30))
        law = _random_law(n[0], rng)
        noise = rng.choice(forecast_simulated.NOISES)
        loss, covariance = forecast_simulated.measure(law(n), n, noise, rng)

        scale = np.exp(rng.uniform(-3.5, -1)) / loss[0]
        rows = np.exp(rng.uniform(6, 11))
        if covariance is not None:
            covariance = covariance * scale**2
        hints = Hints(rng.choice(["", "count"], p=[0.7, 0.3]))
        forecaster = Forecaster(rows * n, scale * loss, covariance, hints=hints, is_corrected=False)
        later = scale * law(FACTORS)
        yield Case(NO_FOLD, forecaster, rows, scale * loss[-1], rows * FACTORS, later, scale)


def _random_law(smallest: float, rng: Rng) -> Callable[[np.ndarray], np.ndarray]:
    """Return a law that is 1 at n = 1."""
    power = 1.0 if rng.random() < 0.3 else rng.uniform(0.1, 1)
    pole = -rng.uniform(0, 0.9)
    late_start = np.exp(rng.uniform(-1, 2))
    shift = smallest * rng.choice([0, 0, pole, late_start])
    above_floor = rng.choice([0, 1, np.exp(rng.uniform(-6, 0))], p=[0.05, 0.1, 0.85])
    return lambda n: 1 - above_floor + above_floor * ((n + shift) / (1 + shift)) ** -power


def from_dense_curves(rng: Rng, count: int) -> Iterator[Case]:
    for _ in range(count):
        noise = np.exp(rng.uniform(-6, -3.7))
        span = np.exp(rng.uniform(-4.6, -0.7))
        task = dense_curves.simulated(rng, noise, span, has_errors=rng.random() < 0.5)
        yield of_task(task, NO_FOLD)


def sources(folder: Path) -> dict[str, Iterator[Case]]:
    """Return the cases of each kind. `folder` is that of `benchmarks.trust`."""
    rngs = iter(np.random.default_rng(0).spawn(9))
    return {
        "pilots": from_pilots(next(rngs)),
        "hard problems": from_hard_problems(next(rngs), folder),
        "LCDB's errors": from_published(next(rngs), published_curves.lcdb_errors(), 9, "count"),
        "LCDB's losses": from_published(next(rngs), published_curves.lcdb_losses(), 12),
        "fine-tuning": from_published(next(rngs), published_curves.fine_tuning(), 40, "", 1100),
        "medical": from_published(next(rngs), published_curves.medical(), 20, "rank", 100),
        "peaks": from_peaks(next(rngs), 100),
        "laws": from_laws(next(rngs), 2500),
        "dense curves": from_dense_curves(next(rngs), 400),
    }
