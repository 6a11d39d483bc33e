"""The estimators of the halving protocol: chords between nested halves of shuffled rows.

A curve's values are its levels at `sizes`, then the chords between them, then the baseline.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from ...stats.measurement import Measurement
from ...stats.pooling import Deviations, Replicate, deviations
from ..cell import Cell
from .base import HeldOut, group_cells
from .nested import Nested, sizes_and_spans

FEWEST_GROUPS = 40
# The size at a quarter of the largest, counted from the end. It is the first with four blocks.
_QUARTER = -3
# Each fold trains on the others' held-out rows, so their luck is partly shared. This is the share
# by which that raises the variance across rows.
_SHARED_BETWEEN_FOLDS = 0.25
# A model shares its rows with its halves, so most of their luck cancels in the step between them.
# For a smooth learner such as least squares, this share of the variance is left.
_UNCANCELLED_SHARE = 0.25
# The variance between models is taken to fall with the first power of their rows, which is slow.
_FALL_PER_DOUBLING = 2


class Chords(Nested):
    """For folds that the protocol drew, so that every row is held out in turn."""

    # The rows that any model could train on, as a multiple of the largest training set.
    POOL_PER_TRAINING_SET: ClassVar[float] = 1.25
    # Whether each replicate is scored on other rows.
    HAS_FRESH_TEST_ROWS: ClassVar[bool] = True

    def measure(
        self, means: Mapping[Cell, float], replicates: Sequence[Replicate], baseline: float
    ) -> Measurement:
        sizes, spans = sizes_and_spans(means)
        count = len(sizes)

        # Each level is pooled as the next larger size's plus a step. Some replicates may have only
        # the top sizes, and their luck must not bend the curve.
        steps = deviations([_as_steps(replicate, count) for replicate in replicates], self.groups)
        models = np.array([replicate.models for replicate in replicates])
        if models.max() > 1:
            model_variances = _smoothed_model_variances(replicates)
        else:
            model_variances = self._model_variance_at_the_top(steps, count) * sizes[-1] / sizes
        mean_variances = model_variances / models.sum(axis=0)
        to_steps = _levels_to_steps(sizes, len(steps.means))
        if_independent = to_steps @ np.diag(mean_variances) @ to_steps.T
        between = steps.between(from_models=_UNCANCELLED_SHARE * if_independent)

        # The top level's scatter between replicates is mostly the luck of their held-out rows,
        # which the variance across rows counts already.
        top = count - 1
        across_rows = steps.by_unit[:, top] @ steps.by_unit[:, top]
        between[top, :] = between[:, top] = 0
        between[top, top] = mean_variances[top] + _SHARED_BETWEEN_FOLDS * across_rows

        to_levels = np.eye(len(steps.means))
        to_levels[:count, :count] = np.triu(np.ones((count, count)))
        spread = steps._replace(means=to_levels @ steps.means, by_unit=steps.by_unit @ to_levels.T)
        chord_covariance = _add_noise_of_training_rows(spread, count)
        pooled = spread.pooled()._replace(between=to_levels @ between @ to_levels.T)
        curve = Measurement(sizes, spans, *pooled)
        curve.rows[np.ix_(curve.chord_index, curve.chord_index)] += chord_covariance
        # Far above its final level, as at a peak of overfitting, a curve is far noisier too.
        fall = _share_left(curve.levels[_QUARTER], curve.levels[-1])
        self._add_luck_of_the_dataset(curve, model_variances[_QUARTER] * fall**2)
        return curve

    def warnings(self) -> list[str]:
        if self.groups is None:
            return []
        group_sizes = np.bincount(self.groups)
        count = np.count_nonzero(group_sizes)
        effective_count = group_sizes.sum() ** 2 / (group_sizes @ group_sizes)
        if effective_count >= FEWEST_GROUPS:
            return []
        opening = f"There are {count:,} groups"
        if effective_count < 0.8 * count:
            opening += f", so unequal that they count as {effective_count:.0f}"
        return [
            f"{opening}. With fewer than {FEWEST_GROUPS}, the intervals may be too narrow. "
            "More groups would help more than more rows in each."
        ]

    def _model_variance_at_the_top(self, steps: Deviations, sizes: int) -> float:
        """Estimate the variance of one largest model's score, where no size has two blocks.

        It is the scatter between replicates that their held-out rows do not explain.
        """
        top = sizes - 1
        seen = steps.by_replicate[:, top] @ steps.by_replicate[:, top]
        explained = steps.from_test_rows[top, top] if self.HAS_FRESH_TEST_ROWS else 0.0
        return float(max(seen - explained, 0) * steps.replicates[top])

    def _add_luck_of_the_dataset(self, curve: Measurement, quarter_variance: float) -> None:
        """Widen the curve in place, for what all replicates share by training on one dataset.

        What moves a model of n rows by a variance v/n, such as the share of a class, moves the
        whole curve by v/D for a dataset of D rows. `quarter_variance` is v/n at a quarter of the
        largest size.
        """
        pool = self.POOL_PER_TRAINING_SET * curve.n[-1]
        levels = slice(len(curve.n))
        curve.rows[levels, levels] += quarter_variance * curve.n[_QUARTER] / pool


class ChordsOnGivenFolds(Chords):
    """For the splits of a user's cross-validator, which may overlap or leave rows unscored."""

    SCORES_ALL_ROWS = False

    def test_sets(self, cells: Sequence[Cell], held_out: HeldOut) -> list[list[Cell]]:
        set_of_replicate = {}
        current_set = 0
        rows_in_set = np.empty(0, int)
        for key, rows in held_out.items():
            if np.isin(rows, rows_in_set).any():
                current_set += 1
                rows_in_set = rows
            else:
                rows_in_set = np.concatenate([rows_in_set, rows])
            set_of_replicate[key] = current_set
        return group_cells(cells, lambda cell: set_of_replicate[cell.replicate])


class ChordsOnTestSet(ChordsOnGivenFolds):
    """For a fixed test set, where the largest model of every replicate has the same rows."""

    POOL_PER_TRAINING_SET = 1.0
    HAS_FRESH_TEST_ROWS = False

    def _add_luck_of_the_dataset(self, curve: Measurement, quarter_variance: float) -> None:
        """Add the luck of the largest model too, which no replicate shows. It falls as 1/n²."""
        super()._add_luck_of_the_dataset(curve, quarter_variance)
        n = curve.n
        effect = curve.contrast(
            [len(n) - 1, curve.chord_index[-1]], [1, 1 / (1 / n[-1] - 1 / n[-2])]
        )
        curve.rows[:] += np.outer(effect, effect) * quarter_variance * (n[_QUARTER] / n[-1]) ** 2


def _sum_from_the_top(steps: np.ndarray) -> np.ndarray:
    """Return the sums of each step and all the later ones, along the last axis."""
    return steps[..., ::-1].cumsum(axis=-1)[..., ::-1]


def _add_noise_of_training_rows(spread: Deviations, sizes: int) -> np.ndarray:
    """Allow for rows that are noisier than usual, which train the models as well as score them.

    Such a row raises each step of the curve by the share by which it raises the level. This adds
    that effect to `spread.by_unit` for the levels, and returns its covariance for the chords.
    """
    levels = spread.means[:sizes]
    chords = spread.means[sizes : 2 * sizes - 1]
    larger_end = np.maximum(np.abs(levels[:-1]), np.abs(levels[1:]))
    relative_effect = spread.by_unit[:, 1:sizes] / np.maximum(larger_end, 1e-300)
    spread.by_unit[:, : sizes - 1] += _sum_from_the_top(relative_effect * -np.diff(levels))
    effect_on_chords = relative_effect * chords
    return effect_on_chords.T @ effect_on_chords


def _as_steps(replicate: Replicate, sizes: int) -> Replicate:
    """Replace each level but the top one by its difference from the next larger size's."""
    statistics = replicate.contributions.copy()
    statistics[: sizes - 1] -= replicate.contributions[1:sizes]
    return replace(replicate, contributions=statistics)


def _levels_to_steps(sizes: np.ndarray, statistics: int) -> np.ndarray:
    """Return the matrix from the levels to the steps, the top level, the chords and a baseline."""
    count = len(sizes)
    matrix = np.zeros((statistics, count))
    matrix[:count] = np.eye(count) - np.eye(count, k=1)
    matrix[count : 2 * count - 1] = matrix[: count - 1] / -np.diff(1 / sizes)[:, None]
    return matrix


def _smoothed_model_variances(replicates: Sequence[Replicate]) -> np.ndarray:
    """Estimate, for each size, the variance of a model's score from the scatter between blocks.

    Each size's own estimate is averaged with what the size below it suggests. A size with one
    block, as the largest is, has only that.
    """
    measured = np.array([replicate.model_variance for replicate in replicates])
    models = np.array([replicate.models for replicate in replicates])
    degrees = np.where(np.isfinite(measured), models - 1, 0)
    sums_of_squares = (np.nan_to_num(measured) * degrees).sum(axis=0)

    own_degrees = degrees.sum(axis=0)
    means = np.nanmean([replicate.contributions.mean(axis=1) for replicate in replicates], axis=0)

    variances = np.zeros(len(own_degrees))
    for size in range(len(variances)):
        borrowed = 0.0
        if size > 0:
            fall = _share_left(means[size - 1], means[size])
            borrowed = variances[size - 1] * fall**2 / _FALL_PER_DOUBLING
        total = max(sums_of_squares[size], 0) + borrowed
        variances[size] = total / max(own_degrees[size] + (borrowed > 0), 1)
    return variances


def _share_left(before: float, after: float) -> float:
    """Return the share of a level that is left at a larger size, or 1 if it has not fallen."""
    return after / before if 0 < after < before else 1.0


def measure_halving(
    cells: Sequence[Cell],
    losses: Sequence[np.ndarray],
    rows: Sequence[np.ndarray],
    *,
    groups: np.ndarray | None = None,
) -> Measurement:
    """Measure a curve with no baseline from each cell's losses on its held-out `rows`."""
    estimator = Chords(groups)
    scores = dict(zip(cells, losses, strict=True))
    held_out = {cell.replicate: indices for cell, indices in zip(cells, rows, strict=True)}
    replicates = estimator.replicates(scores, held_out, None, sorted({cell.n for cell in cells}))
    means = {cell: float(row_scores.mean()) for cell, row_scores in scores.items()}
    return estimator.measure(means, list(replicates.values()), baseline=np.nan)
