"""The estimator of the halving protocol: paired chords, with variance from replicates and rows."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special

from ..protocols.base import Cell
from .measurement import Measurement


@dataclass(frozen=True, eq=False)
class Replicate:
    """Each held-out row's contribution (a column) to each statistic (a row)."""

    rows: np.ndarray
    contributions: np.ndarray


def measure_halving(
    cells: Sequence[Cell],
    losses: Sequence[np.ndarray],
    rows: Sequence[np.ndarray],
    *,
    baseline: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> Measurement:
    """Measure the curve from each cell's per-row losses on its held-out `rows`.

    Every replicate needs a cell at every size. `baseline` and `groups` run over the whole data set.
    """
    replicates = split_replicates(cells, losses, rows, baseline)
    return measure_replicates(cells, losses, list(replicates.values()), groups)


def split_replicates(
    cells: Sequence[Cell],
    losses: Sequence[np.ndarray],
    rows: Sequence[np.ndarray],
    baseline: np.ndarray | None,
) -> dict[tuple[int, int], Replicate]:
    sizes = sorted({cell.n for cell in cells})
    blocks: dict[tuple[int, int], dict[int, dict[int, np.ndarray]]] = {}
    held_out = {}
    for cell, loss, index in zip(cells, losses, rows, strict=True):
        blocks.setdefault((cell.bootstrap, cell.fold), defaultdict(dict))[cell.n][cell.block] = loss
        held_out[cell.bootstrap, cell.fold] = index
    replicates = {}
    for key, by_size in sorted(blocks.items()):
        lines = [np.mean(list(by_size[n].values()), axis=0) for n in sizes]
        for small, large in pairwise(sizes):
            children, parents = by_size[small], by_size[large]
            rises = [loss - parents[b // 2] for b, loss in children.items() if b // 2 in parents]
            if not rises:  # every parent diverged, so the levels' means have to do
                rises = [lines[sizes.index(small)] - lines[sizes.index(large)]]
            lines.append(np.mean(rises, axis=0) / (1 / small - 1 / large))
        if baseline is not None:
            lines.append(baseline[held_out[key]])
        replicates[key] = Replicate(held_out[key], np.array(lines))
    return replicates


def measure_replicates(
    cells: Sequence[Cell],
    losses: Sequence[np.ndarray],
    replicates: Sequence[Replicate],
    groups: np.ndarray | None,
    in_time: bool = False,
) -> Measurement:
    sizes = np.array(sorted({cell.n for cell in cells}))
    spans = np.column_stack([sizes[:-1], sizes[1:]])
    if in_time:
        return Measurement(sizes, spans, *pool_windows(replicates))
    values, between, across_rows = pool(replicates, groups)
    if len(replicates) > 1:
        return Measurement(sizes, spans, values, between, across_rows, len(replicates) - 1)
    between = _from_blocks(cells, losses, sizes, len(values))
    return Measurement(sizes, spans, values, between, across_rows, freedom=3)


def pool(
    replicates: Sequence[Replicate], groups: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean of the statistics, and its covariance between replicates and across rows.

    Either part alone under-covers: replicates share their data, and rows share their models.
    """
    means = np.array([replicate.contributions.mean(1) for replicate in replicates])
    # Weighted by rows, as folds of whole groups can differ much in size.
    share = np.array([len(replicate.rows) for replicate in replicates], dtype=float)
    share /= share.sum()
    mean = share @ means
    spread = (means - mean) * share[:, None]
    between = spread.T @ spread * len(means) / max(len(means) - 1, 1)

    size = max(replicate.rows.max() for replicate in replicates) + 1
    totals, times = np.zeros((size, len(mean))), np.zeros(size)
    for replicate in replicates:
        totals[replicate.rows] += replicate.contributions.T
        times[replicate.rows] += 1
    scored = np.flatnonzero(times)
    per_row = totals[scored] / times[scored, None]
    units = per_row - per_row.mean(0)
    if groups is not None:
        _, unit_of = np.unique(groups[scored], return_inverse=True)
        units = np.column_stack([np.bincount(unit_of, column) for column in units.T])
    correction = len(units) / max(len(units) - 1, 1)
    return mean, between, units.T @ units * correction / len(scored) ** 2


def pool_windows(windows: Sequence[Replicate]) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """As `pool`, with the degrees of freedom, for windows of time that resemble their neighbours.

    The covariance comes from the slowest cosines through the windows' means, which keep that
    resemblance where single windows would average it away (Lazarus, Lewis, Stock and Watson's
    equal-weighted cosine estimator). It includes the noise of the rows.

    So few cosines leave the covariance uncertain. It is widened by Student's quantile and then
    counts as known, so that forecasts, which take it as known, allow for that too.
    """
    means = np.array([window.contributions.mean(1) for window in windows])
    share = np.array([len(window.rows) for window in windows], dtype=float)
    mean, count = (share := share / share.sum()) @ means, len(means)
    freedom = max(round(math.sqrt(count)), 1)
    waves = np.cos(np.pi * np.outer(np.arange(1, freedom + 1), np.arange(count) + 0.5) / count)
    slow = math.sqrt(2) * waves @ ((means - mean) * share[:, None])
    slow *= special.stdtrit(freedom, 0.975) / special.ndtri(0.975)
    return mean, slow.T @ slow / freedom, np.zeros((len(mean), len(mean))), 10**9


def _from_blocks(
    cells: Sequence[Cell], losses: Sequence[np.ndarray], sizes: np.ndarray, width: int
) -> np.ndarray:
    """A stand-in for the variance between replicates when there is one: that between blocks.

    The top size has one block and borrows from the next. Levels count as independent, which
    overstates the noise of a chord.
    """
    variances: list[float] = []
    scatter = 0.0
    for n in sizes:
        means = [loss.mean() for cell, loss in zip(cells, losses, strict=True) if cell.n == n]
        if len(means) > 1:
            scatter = max(float(np.var(means, ddof=1)), scatter / 8)
        variances.append(scatter / len(means))
    to_values = np.zeros((width, len(sizes)))
    to_values[: len(sizes)] = np.eye(len(sizes))
    steps = -np.diff(np.eye(len(sizes)), axis=0) / -np.diff(1 / sizes)[:, None]
    to_values[len(sizes) : 2 * len(sizes) - 1] = steps
    return to_values @ np.diag(variances) @ to_values.T
