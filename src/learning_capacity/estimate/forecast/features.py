"""A curve, its trend and its clues as the numbers that the learned correction reads.

A change here needs `python -m benchmarks.pilots.train`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .meta_features import SIZES, MetaFeatures
from .trend import Trend, is_paired

FAMILIES = ("count", "rank", "root")
OF_THE_RUN = 17  # the last features, which only our own runs have
_CLEAN = 0.002  # in log U. A curve with less noise shows its own law, which needs no correction
_LAGS = -np.log(2) * np.array([0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 5])
_FITS = ((0.25, 1), (0.6, 1), (0.5, 2), (1.2, 2))
_AHEAD = np.log([2.0, 4.0, 16.0])


class Hints(NamedTuple):
    """The metric's `family`, its shortfall without features, and the run's clues, where known."""

    family: str = ""
    baseline: float | None = None
    clues: MetaFeatures | None = None


NO_HINTS = Hints()


class Features(NamedTuple):
    """`units` are those of the corrections: the trend's doubt at 4 times the rows, the curve's
    pace, its slope, that of the clues, their floor, and from 0 to 1 how rough the curve is."""

    values: np.ndarray
    units: np.ndarray


def features(
    n: np.ndarray, energy: np.ndarray, covariance: np.ndarray | None, trend: Trend, hints: Hints
) -> Features:
    """`covariance` is that of log U."""
    t, y = np.log(n / n[-1]), np.log(energy / energy[-1])
    change, low, high = trend.change(_AHEAD, from_measured=True)
    unit = (high - low)[1] / 4 + 1e-6
    slopes = np.diff(np.interp(_LAGS, t, y)) / np.diff(_LAGS)
    before = int(np.abs(t[:-1] + np.log(2)).argmin())
    step = np.zeros(len(t))
    step[[before, -1]] = 1, -1
    level_noise = trend.noise_sd[-1]
    step_noise = level_noise if covariance is None else np.sqrt(step @ covariance @ step)
    recent = y[t >= _LAGS[5] - 0.01]
    wobble = np.abs(np.diff(recent)).sum() - abs(recent[0])
    shape = [*slopes, *change, (high + low - 2 * change)[1], recent.min(), wobble]
    of_shape = [
        *np.arcsinh(np.array([*shape, *_local_fits(t, y)]) / unit),
        *np.arcsinh(10 * np.array([*slopes[[2, 4, 5, 6]], change[1], y.max(), y.min()])) / 2,
        *np.log(np.array([10 * unit, level_noise / unit, step_noise / unit]) + 0.01) / 2,
        np.log((high - low)[2] / unit + 0.01) - 2,
        np.log1p(y.max()) * (y.argmax() > 0),  # a peak
        min(-t[0], 5) - 3,
        np.log(np.clip(len(recent), 3, 20) / 3),
        covariance is None,
        is_paired(covariance),
    ]
    # Only a metric that is known has known units, and sizes that are surely rows.
    level = [np.log(energy[-1] / 0.2), energy[-1] * 2 - 0.5, min(energy.max(), 1) * 4 - 2]
    of_metric = [
        *(hints.family == family for family in FAMILIES),
        *(level if hints.family in FAMILIES[:2] else [0, 0, 0]),
        np.clip(np.log(n[-1] / 1000), -4, 5) / 2 if hints.family else 0,
    ]
    baseline = (is_paired(covariance) and hints.baseline) or 0
    skill = np.log(energy[-1] / baseline) if baseline > 0 else np.nan
    of_run = np.array([skill, *_of_clues(hints.clues)])
    known = np.isfinite(of_run)
    values = [*of_shape, *of_metric, *known[[0, 1, -1]], *np.where(known, of_run, 0)]

    slope, of_clues = np.interp(-np.log(4), t, y) / max(t[0], -np.log(4)), 0.0
    if hints.clues and known[1:3].all():
        of_clues = np.log(hints.clues.held_out[0] / hints.clues.held_out[2]) / np.log(4)
        of_clues /= 2 if hints.family == "root" else 1
    floor = 0.0  # least squares ends at the geometric mean of its training and held-out misses
    if hints.clues and known[-1]:
        floor = np.log(np.clip(hints.clues.training[0] / hints.clues.held_out[0], 0.1, 0.999)) / 2
        floor /= 2 if hints.family == "root" else 1
    pace = abs(slope) + abs(of_clues) + 0.04 * known[1]
    roughness = 1 - 1 / (1 + (step_noise / _CLEAN) ** 2)
    units = [unit, pace, slope, of_clues, floor, roughness]
    return Features(np.clip(values, -5, 5), np.clip(units, -1, 1))


def _local_fits(t: np.ndarray, y: np.ndarray) -> Iterator[float]:
    """The coefficients of lines and parabolas that heed the last points most."""
    for span, degree in _FITS:
        weights, design = np.exp(t / span), np.vander(t, degree + 1, increasing=True)
        normal = design.T * weights @ design + 1e-6 * np.eye(degree + 1)
        yield from np.linalg.solve(normal, design.T @ (weights * y))


def _of_clues(clues: MetaFeatures | None) -> list[float]:
    if clues is None:
        return [np.nan] * 13
    with np.errstate(divide="ignore", invalid="ignore"):
        rows = clues.held_out, clues.training, [np.nan, *clues.scatter]
        held_out, fit, scatter = (np.r_[row, [np.nan] * SIZES][:SIZES] for row in rows)
        scatter, fit = scatter / held_out, fit / held_out
        falls = np.arcsinh(10 * np.diff(np.log(held_out)))
        classes = [np.log(max(clues.classes, 2) / 2) / 2, clues.classes == 0]
        # Where it falls as 1/n, the model has all that it can learn in sight.
        rates = np.clip(np.diff(np.log(scatter * held_out)[1:]), -0.2, 1)
        of_scatter = [np.log(scatter[1] + 0.01) + 2, *(4 * rates - 1.2)]
        of_fit = [*np.diff(fit)[:2] * 5, np.log(1.05 - min(fit[0], 1)), 2 * fit[0] - 1]
        return [*falls, *classes, *of_scatter, 4 * scatter[1] - 1, *of_fit]
