"""Warnings for data on which no interval from one data set can be trusted."""

from collections.abc import Iterable

import numpy as np

from .pooling import Replicate

FEWEST_GROUPS = 40
# Squared normal errors have a kurtosis of 15. It takes both, as any large table has a few outliers.
_HEAVY_KURTOSIS, _FEWEST_TAIL_ROWS = 60, 30


def too_few_groups(groups: np.ndarray | None) -> list[str]:
    if groups is None:
        return []
    sizes = np.bincount(groups)
    count, effective = np.count_nonzero(sizes), sizes.sum() ** 2 / (sizes @ sizes)
    if effective >= FEWEST_GROUPS:
        return []
    uneven = f", so unequal that they count as {effective:.0f}" if effective < 0.8 * count else ""
    return [
        f"There are {count:,} groups{uneven}. With fewer than {FEWEST_GROUPS}, the intervals may "
        "be too narrow. More groups would help more than more rows in each."
    ]


def heavy_tails(replicates: Iterable[Replicate], top: int) -> list[str]:
    """For a regression's squared errors at the size in place `top`.

    A sample that holds a few huge errors has likely missed still larger ones.
    """
    pairs = [(replicate.rows, replicate.contributions[top]) for replicate in replicates]
    rows, losses = map(np.concatenate, zip(*pairs, strict=True))
    times = np.bincount(rows)
    losses = np.bincount(rows, losses)[times > 0] / times[times > 0]
    if not (spread := np.abs(losses - losses.mean()).max()):
        return []
    squares = ((losses - losses.mean()) / spread) ** 2
    tail_rows = squares.sum() ** 2 / (squares @ squares)
    if tail_rows >= min(_FEWEST_TAIL_ROWS, len(losses) / _HEAVY_KURTOSIS):
        return []
    worst = np.sort(losses)[-5:].sum() / losses.sum()
    return [
        f"The errors have heavy tails: 5 of {len(losses):,} rows make {worst:.0%} of the squared "
        "error, so the intervals may be too narrow. Check those rows, or transform the target. "
        "Of the metrics, mae suffers least."
    ]
