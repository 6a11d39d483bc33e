"""The estimator of the halving protocol. A chord is the mean, over blocks b and held-out rows, of

    (loss of block b at n/2 - loss of its parent b // 2 at n) / (2/n - 1/n).

Both models are scored on the same rows and share half their training rows, so most noise cancels.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..stats.measurement import Measurement
from ..stats.pooling import Deviations, Replicate, deviations, pool_windows
from .base import Cell


def measure_halving(
    cells: Sequence[Cell],
    losses: Sequence[np.ndarray],
    rows: Sequence[np.ndarray],
    *,
    baseline: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> Measurement:
    """Measure the curve from each cell's per-row losses on its held-out `rows`.

    A replicate may lack the smaller sizes. `baseline` and `groups` run over the whole data set.
    """
    replicates = split_replicates(cells, losses, rows, baseline, sorted({c.n for c in cells}))
    means = {cell: float(loss.mean()) for cell, loss in zip(cells, losses, strict=True)}
    return measure_replicates(means, list(replicates.values()), groups)


def split_replicates(
    cells: Sequence[Cell],
    losses: Sequence[np.ndarray],
    rows: Sequence[np.ndarray],
    baseline: np.ndarray | None,
    sizes: Sequence[int],
) -> dict[tuple[int, int], Replicate]:
    blocks: dict[tuple[int, int], dict[int, dict[int, np.ndarray]]] = {}
    held_out = {}
    for cell, loss, index in zip(cells, losses, rows, strict=True):
        blocks.setdefault((cell.bootstrap, cell.fold), defaultdict(dict))[cell.n][cell.block] = loss
        held_out[cell.bootstrap, cell.fold] = index
    replicates = {}
    for key, by_size in sorted(blocks.items()):
        models = [np.array(list(by_size[n].values())) for n in sizes]
        blank = np.full(len(held_out[key]), np.nan)
        lines = [own.mean(0) if len(own) else blank for own in models]
        for small, large in pairwise(sizes):
            children, parents = by_size[small], by_size[large]
            rises = [loss - parents[b // 2] for b, loss in children.items() if b // 2 in parents]
            if not rises:  # every parent diverged, so the levels' means have to do
                rises = [lines[sizes.index(small)] - lines[sizes.index(large)]]
            lines.append(np.mean(rises, axis=0) / (1 / small - 1 / large))
        if baseline is not None:
            lines.append(baseline[held_out[key]])
        scatter = np.array([_scatter(own) for own in models])
        replicates[key] = Replicate(held_out[key], np.array(lines), scatter)
    return replicates


def _scatter(models: np.ndarray) -> float:
    """The variance between models (rows), less the part that the choice of held-out rows makes."""
    if len(models) < 2 or models.shape[1] < 2:
        return np.nan
    apart = models - models.mean(0)
    by_rows = apart.var(axis=1, ddof=1).sum() / models.shape[1]
    return float(((apart.mean(1) ** 2).sum() - by_rows) / (len(models) - 1))


def measure_replicates(
    means: Mapping[Cell, float],
    replicates: Sequence[Replicate],
    groups: np.ndarray | None,
    in_time: bool = False,
    is_whole: bool = False,
) -> Measurement:
    """`is_whole` says that the largest models all train on the same rows, as with a test set."""
    sizes = np.array(sorted({cell.n for cell in means}))
    spans = np.column_stack([sizes[:-1], sizes[1:]])
    if in_time:
        return Measurement(sizes, spans, *pool_windows(replicates))
    by_steps = _by_steps(len(sizes), replicates, groups)
    found = _with_training_rows(sizes, replicates, by_steps, is_whole)
    if len(replicates) > 1:
        return found
    return replace(found, between=_from_blocks(means, sizes, len(found.values)), freedom=3)


def _by_steps(sizes: int, replicates: Sequence[Replicate], groups: np.ndarray | None) -> Deviations:
    """Each size as the next one plus a step, as some replicates may have only the top sizes."""

    def steps(replicate: Replicate) -> Replicate:
        lines = replicate.contributions.copy()
        lines[: sizes - 1] -= replicate.contributions[1:sizes]
        return Replicate(replicate.rows, lines)

    found = deviations([steps(replicate) for replicate in replicates], groups)
    for part in (found.means, found.by_replicate, found.by_unit):
        part[..., :sizes] = _summed_from_top(part[..., :sizes])
    return found


def _summed_from_top(steps: np.ndarray) -> np.ndarray:
    return steps[..., ::-1].cumsum(-1)[..., ::-1]


def _with_training_rows(
    sizes: np.ndarray, replicates: Sequence[Replicate], found: Deviations, is_whole: bool
) -> Measurement:
    """All replicates train on one data set, so neither they nor the held-out rows show its luck.

    That luck has two parts. Rows that are noisier than usual raise a step in the loss by the share
    by which they raise the loss itself. And what moves one model by a variance v/n, such as the
    share of a class, moves the whole curve by v/D.
    """
    count, spans = len(sizes), np.column_stack([sizes[:-1], sizes[1:]])
    energy, chords = found.means[:count], slice(count, 2 * count - 1)
    level = np.maximum(np.maximum(np.abs(energy[:-1]), np.abs(energy[1:])), 1e-300)
    noisier = found.by_unit[:, 1:count] / level
    found.by_unit[:, : count - 1] += _summed_from_top(noisier * -np.diff(energy))
    pooled, in_chords = found.pooled(), noisier * found.means[chords]
    pooled.rows[chords, chords] += in_chords.T @ in_chords

    scatters = np.array([replicate.scatter for replicate in replicates])[:, count - 3]
    if np.isfinite(scatters).any():  # at a quarter of the largest size, which has four blocks
        rows, scatter = (1 if is_whole else 1.25) * sizes[-1], max(np.nanmean(scatters), 0)
        pooled.rows[:count, :count] += scatter * sizes[-3] / rows
        if is_whole:  # no replicate shows the top model's own luck, whose variance falls as 1/n²
            own = np.zeros(len(found.means))
            own[count - 1], own[chords.stop - 1] = 1, 1 / (1 / sizes[-1] - 1 / sizes[-2])
            pooled.rows[:] += np.outer(own, own) * scatter * (sizes[-3] / sizes[-1]) ** 2
    return Measurement(sizes, spans, *pooled)


def _from_blocks(by_cell: Mapping[Cell, float], sizes: np.ndarray, width: int) -> np.ndarray:
    """A stand-in for the variance between replicates when there is one: that between blocks.

    The top size has one block and borrows from the next. Levels count as independent, which
    overstates the noise of a chord.
    """
    variances: list[float] = []
    scatter = 0.0
    for n in sizes:
        means = [mean for cell, mean in by_cell.items() if cell.n == n]
        if len(means) > 1:
            scatter = max(float(np.var(means, ddof=1)), scatter / 8)
        variances.append(scatter / len(means))
    to_values = np.zeros((width, len(sizes)))
    to_values[: len(sizes)] = np.eye(len(sizes))
    steps = -np.diff(np.eye(len(sizes)), axis=0) / -np.diff(1 / sizes)[:, None]
    to_values[len(sizes) : 2 * len(sizes) - 1] = steps
    return to_values @ np.diag(variances) @ to_values.T
