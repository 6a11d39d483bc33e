"""A curve, its trend and its clues as the numbers that the learned correction reads.

They are free of the curve's units. A change here needs `python -m benchmarks.pilots.train`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .clues import SIZES, Clues
from .trend import Trend, is_paired

FAMILIES = ("count", "rank", "root")
_LAGS = -np.log(2) * np.array([0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 5])
_FITS = ((0.25, 1), (0.6, 1), (0.5, 2), (1.2, 2))
_AHEAD = np.log([2.0, 4.0, 16.0])


class Hints(NamedTuple):
    """The metric's `family`, its shortfall without features, and the run's clues, where known."""

    family: str = ""
    baseline: float | None = None
    clues: Clues | None = None


NO_HINTS = Hints()


class Features(NamedTuple):
    """The changes among the `values` are in this `unit`: the trend's doubt at 4 times the rows."""

    values: np.ndarray
    unit: float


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
    shape = [
        *slopes,
        *change,
        (high + low - 2 * change)[1],
        recent.min(),
        wobble,
        *_local_fits(t, y),
    ]
    is_share = hints.family in FAMILIES[:2]
    skill = np.log(energy[-1] / hints.baseline) if hints.baseline else np.nan
    own = [
        *np.arcsinh(np.array(shape) / unit),
        *np.arcsinh(10 * np.array([*slopes[[2, 4, 5, 6]], change[1], y.max(), y.min()])) / 2,
        *np.log(np.array([10 * unit, level_noise / unit, step_noise / unit]) + 0.01) / 2,
        np.log((high - low)[2] / unit + 0.01) - 2,
        np.clip(np.log(n[-1] / 1000), -4, 5) / 2,
        min(-t[0], 5) - 3,
        np.log(np.clip(len(recent), 3, 20) / 3),
        covariance is None,
        is_paired(covariance),
        *(hints.family == family for family in FAMILIES),
    ]
    maybe = [np.log(energy[-1] / 0.2) if is_share else np.nan, skill]
    maybe += [energy[-1] * 2 - 0.5 if is_share else np.nan]
    maybe += [min(energy.max(), 1) * 4 - 2 if is_share else np.nan, *_of_clues(hints.clues)]
    known = np.isfinite(maybe)
    values = [*own, *known[[1, 4, -1]], *np.where(known, maybe, 0)]
    return Features(np.clip(values, -5, 5), float(unit))


def _local_fits(t: np.ndarray, y: np.ndarray) -> Iterator[float]:
    """The coefficients of lines and parabolas that heed the last points most."""
    for span, degree in _FITS:
        weights, design = np.exp(t / span), np.vander(t, degree + 1, increasing=True)
        normal = design.T * weights @ design + 1e-6 * np.eye(degree + 1)
        yield from np.linalg.solve(normal, design.T @ (weights * y))


def _of_clues(clues: Clues | None) -> list[float]:
    if clues is None:
        return [np.nan] * 13
    with np.errstate(divide="ignore", invalid="ignore"):
        rows = clues.held_out, clues.training, [np.nan, *clues.scatter]
        held_out, fit, scatter = (np.r_[row, [np.nan] * SIZES][:SIZES] for row in rows)
        scatter, fit = scatter / held_out, fit / held_out
        falls = np.arcsinh(10 * np.diff(np.log(held_out)))
        classes = [np.log(max(clues.classes, 2) / 2) / 2, clues.classes == 0]
        of_scatter = [np.log(scatter[1] + 0.01) + 2, *np.diff(np.log(scatter[1:] + 0.01)) * 2]
        return [*falls, *classes, *of_scatter, 4 * scatter[1] - 1, *np.diff(fit)[:2] * 5,
                np.log(1.05 - min(fit[0], 1)), 2 * fit[0] - 1]  # fmt: skip
