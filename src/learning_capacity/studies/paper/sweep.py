"""The sweep over the widths of fully connected networks, for Figures 1 and 4 and their claims.

U is the held-out loss at the sample size N, which tables call `energy`, and C = -N² dU/dN is the
learning capacity.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...stats.interval import interval_columns
from ..comparisons import Line, regress
from ..curve import Curve, largest_common_size
from . import published


def sweep_table(curves: Sequence[Curve], size: float) -> pd.DataFrame:
    """Return each network's U and C at one size, in the order of their numbers of weights."""
    curves = sorted(curves, key=lambda curve: curve.weights)
    return pd.DataFrame(
        {
            "model": [curve.learner_label for curve in curves],
            "protocol": [curve.protocol for curve in curves],
            "estimator": [curve.estimator for curve in curves],
            "hidden_layers": [depth_of(curve) for curve in curves],
            "weights": [curve.weights for curve in curves],
            **interval_columns("energy", [curve.loss(size) for curve in curves]),
            **interval_columns("capacity", [curve.capacity(size) for curve in curves]),
            "nominal_n": size,
        }
    )


def capacity_on_weights(table: pd.DataFrame) -> Line | None:
    """Return Figure 1's line through a `sweep_table`."""
    return regress(table["weights"], table["capacity"])


def loss_on_capacity(table: pd.DataFrame) -> Line | None:
    """Return Figure 4's line through a `sweep_table`."""
    return regress(table["capacity"], table["energy"])


def depth_of(curve: Curve) -> int:
    """Return the number of hidden layers."""
    return len(curve.learner_settings.get("hidden", ()))


def by_depth(curves: Sequence[Curve]) -> dict[int, list[Curve]]:
    """Group the networks by their hidden layers, each group in the order of their weights."""
    groups: dict[int, list[Curve]] = {}
    for curve in sorted(curves, key=lambda curve: (depth_of(curve), curve.weights)):
        groups.setdefault(depth_of(curve), []).append(curve)
    return groups


class WidthComparison(NamedTuple):
    """The U of one depth's networks, narrowest first, and the margin by which two must differ."""

    losses: np.ndarray
    margin: float


def compare_widths(curves: Sequence[Curve]) -> dict[int, WidthComparison]:
    """Compare the networks at the largest size, for each depth with two folds and two networks."""
    comparisons = {}
    for depth, networks in by_depth(curves).items():
        losses = _losses_by_fold(networks)
        if min(losses.shape) >= 2:
            comparisons[depth] = WidthComparison(losses.mean(axis=0), _tukey_margin(losses))
    return comparisons


def _losses_by_fold(networks: Sequence[Curve]) -> np.ndarray:
    """Return U at the largest size, with a row for each held-out fold and a column per network."""
    columns = []
    for curve in networks:
        models = curve.model_losses
        largest = models[models["N"] == models["N"].max()]
        columns.append(largest.groupby(["bootstrap", "fold"])["energy"].mean())
    return pd.concat(columns, axis=1).dropna().to_numpy()


def _tukey_margin(losses: np.ndarray) -> float:
    """Return the 95% margin for the differences between all pairs of columns, paired by row."""
    from scipy.stats import studentized_range  # slow to import, and few outputs need it

    folds, networks = losses.shape
    residuals = losses - losses.mean(axis=0)
    residuals -= residuals.mean(axis=1, keepdims=True)
    degrees_of_freedom = (networks - 1) * (folds - 1)
    standard_error = math.sqrt((residuals**2).sum() / degrees_of_freedom / folds)
    return float(studentized_range.ppf(0.95, networks, degrees_of_freedom) * standard_error)


class SlopesPerWeight(NamedTuple):
    """A network's chord from `start` to the largest size, over its weights: ours and theirs."""

    start: int
    ours: float
    theirs: float


def slopes_beside_the_authors(curve: Curve) -> SlopesPerWeight | None:
    """Take both between the last two sizes of their figure. Return None if either lacks them."""
    key = published.key_of(curve)
    start, end = published.PLOTTED_SIZES[-2:]
    if key not in published.PLOTTED_LOSSES or not curve.reaches(end):
        return None
    ours = (curve.loss(start).value - curve.loss(end).value) / (1 / start - 1 / end)
    theirs = published.plotted_chords(key).iloc[-1]
    return SlopesPerWeight(start, ours / curve.weights, theirs / curve.weights)


def figure4_sizes(curves: Sequence[Curve]) -> list[float]:
    """Return the paper's six sizes, or for shorter curves six that are evenly spaced in log N."""
    if all(curve.reaches(size) for curve in curves for size in published.FIGURE4_SIZES):
        return list(published.FIGURE4_SIZES)
    smallest = max(curve.sizes[0] for curve in curves)
    sizes = np.geomspace(smallest, largest_common_size(curves), len(published.FIGURE4_SIZES))
    return sizes.round().tolist()
