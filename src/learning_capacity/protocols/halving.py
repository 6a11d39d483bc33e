"""Nested halvings of a training pool, all scored on one held-out fold per replicate.

Block b at one level is a half of block b // 2 at the level above, so a child and its parent differ
by the amount of data and little else. A group's rows stay together, in the folds and in the order
of the pool. A user's own folds take the place of the fifths.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Annotated, Self

import numpy as np

from ..errors import InputError
from ..settings import MAX_ROWS, Repeats, Rows, Rule
from .base import FOLDS, Cell, Layout, Protocol, TrainAndTest

SMALLEST_TRAINING_SET = 8
_FOLD_STREAM, _POOL_STREAM, _THINNING_STREAM = 1, 2, 6


class Halving(Protocol):
    TITLE = "without the leak"
    METHOD = "the halving protocol, {} replicates"
    TAKES_FOLDS = True

    name: str = "halving"
    replicates: Repeats = 10
    max_rows: Annotated[int, Rule(ge=32, le=MAX_ROWS)] | None = None
    min_rows: Annotated[int, Rule(ge=4, le=MAX_ROWS)] | None = None
    max_test_rows: Rows | None = None
    max_blocks: Annotated[int, Rule(ge=2, le=64)] = 8

    def __post_init__(self) -> None:
        if self.max_rows and self.min_rows and self.max_rows < 4 * self.min_rows:
            raise InputError("a curve needs 3 sizes. Make max_rows at least 4 times min_rows.")

    @classmethod
    def of_replicates(cls, replicates: int) -> Self:
        return cls(replicates=replicates)

    def limited(self, max_rows: int | None, max_test_rows: int) -> Self:
        return replace(self, max_rows=max_rows, max_test_rows=max_test_rows)

    def cells(self, layout: Layout) -> list[Cell]:
        sizes = self._sizes(layout.rows, _folds_of(layout))
        return [
            Cell(n, n, *divmod(replicate, FOLDS), block, 0)
            for replicate in range(self.replicates)
            for level, n in enumerate(sizes)
            for block in range(min(2**level, self.max_blocks))
        ]

    def rows(self, layout: Layout, cells: Iterable[Cell]) -> Iterator[TrainAndTest]:
        folds = _folds_of(layout)
        sizes = self._sizes(layout.rows, folds)

        @cache
        def replicate(bootstrap: int, fold: int) -> TrainAndTest:
            pool, test = folds.replicate(bootstrap, fold)
            if self.max_test_rows:
                test = layout.rng(_THINNING_STREAM, bootstrap, fold).permutation(test)
            return pool, np.sort(test[: self.max_test_rows])

        for cell in cells:
            pool, test = replicate(cell.bootstrap, cell.fold)
            level = sizes.index(cell.n)
            # Each set bit of the block's number says "the second half" at one level.
            start = sum(sizes[level - bit] for bit in range(level) if cell.block >> bit & 1)
            yield pool[start : start + cell.n], test

    def fewest_rows(self) -> int:
        return 5 * (self.min_rows or 0)

    def _sizes(self, rows: int, folds: "_Folds | _GivenFolds") -> list[int]:
        sizes = halving_sizes(min(folds.pool, self.max_rows or folds.pool), self.min_rows)
        if len(sizes) < 3:
            raise InputError(
                f"Too little data to tell: {rows} rows allow {len(sizes)} training sizes "
                "and a curve needs 3. Give at least 40 rows, and leave a factor of 4 between "
                "min_rows and max_rows if you set them."
            )
        return sizes


class _Folds:
    """Folds of whole groups, as even as the groups allow. Without groups, each row is one."""

    def __init__(self, layout: Layout) -> None:
        self.rng = layout.rng
        self.groups = np.arange(layout.rows) if layout.groups is None else layout.groups
        self.sizes = np.bincount(self.groups)
        if layout.groups is not None and len(self.sizes) < FOLDS:
            raise InputError(
                f"There are only {len(self.sizes)} groups, and each of the {FOLDS} folds "
                "needs one. Group by a finer column."
            )
        descending = np.sort(self.sizes)[::-1]
        self.by_rank = np.arange(len(descending)) % FOLDS  # the fold of the largest, and so on
        if descending[0] != descending[-1]:
            filled = [0] * FOLDS
            for rank, size in enumerate(descending.tolist()):
                self.by_rank[rank] = emptiest = filled.index(min(filled))
                filled[emptiest] += size
        self.pool = layout.rows - int(np.bincount(self.by_rank, descending).max())

    def replicate(self, bootstrap: int, fold: int) -> TrainAndTest:
        """The pool in the order in which it is halved, and the held-out rows."""
        count = len(self.sizes)
        shuffled = self.rng(_FOLD_STREAM, bootstrap).permutation(count)
        fold_of_group = np.empty(count, dtype=int)
        fold_of_group[shuffled[np.argsort(-self.sizes[shuffled], kind="stable")]] = self.by_rank
        held_out = fold_of_group[self.groups] == fold
        rng = self.rng(_POOL_STREAM, bootstrap, fold)
        return _shuffled(np.flatnonzero(~held_out), self.groups, rng), np.flatnonzero(held_out)


class _GivenFolds:
    """Each in turn. One that comes again, as a test set does, has its pool shuffled anew."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.pool = layout, min(len(train) for train, _ in layout.folds)

    def replicate(self, bootstrap: int, fold: int) -> TrainAndTest:
        own = self.layout
        train, test = own.folds[(bootstrap * FOLDS + fold) % len(own.folds)]
        groups = np.arange(own.rows) if own.groups is None else own.groups
        return _shuffled(train, groups, own.rng(_POOL_STREAM, bootstrap, fold)), test


def _folds_of(layout: Layout) -> _Folds | _GivenFolds:
    return _GivenFolds(layout) if layout.folds else _Folds(layout)


def _shuffled(rows: np.ndarray, groups: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    place = rng.permutation(groups.max() + 1)
    # Shuffled within each group too, or a block smaller than a group follows the file's order.
    pool = rng.permutation(rows)
    return pool[np.argsort(place[groups[pool]], kind="stable")]


def halving_sizes(largest: int, min_rows: int | None = None) -> list[int]:
    """Halvings down to about 64 rows, or further where a small table would have too few."""
    sizes = [largest >> level for level in range(max(largest, 0).bit_length())]
    if min_rows is not None:
        return [n for n in sizes if n >= min_rows]
    return [
        n
        for level, n in enumerate(sizes)
        if n >= 48 or (level < 5 and n >= 15) or (level < 3 and n >= SMALLEST_TRAINING_SET)
    ]
