"""The default protocol: nested halves of a pool of training rows, scored on one held-out fold.

Block b of one size is a half of block b // 2 of the next larger size, so a model and its parent
differ by the amount of data and little else. A group's rows stay together, in the folds and in
the order of the pool. A user's own splits take the place of the five folds.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Annotated, Self

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..settings import MAX_ROWS, Repeats, Rows, Rule
from .base import USUAL_REPLICATES, Layout, Protocol, refuse_order
from .cell import FEWEST_SIZES, FOLDS, Cell, ReplicateKey, Stages, TrainAndTest
from .estimators.base import Estimator
from .estimators.chords import Chords, ChordsOnGivenFolds, ChordsOnTestSet
from .priority import stages_by_worth

SMALLEST_TRAINING_SET = 8
_REPLICATES_UP_TO_ROWS = {2500: USUAL_REPLICATES, 20_000: FOLDS, 60_000: 3, 200_000: 2}
# Random streams; see `Layout.rng`.
_FOLD_STREAM = 1
_POOL_STREAM = 2
_THINNING_STREAM = 6


class Halving(Protocol):
    TITLE = "without the leak"
    METHOD = "the halving protocol, {} replicates"
    IMPLIED = (*Protocol.IMPLIED, "one_model_from")

    name: str = "halving"
    replicates: Repeats = 10
    max_rows: Annotated[int, Rule(ge=32, le=MAX_ROWS)] | None = None
    min_rows: Annotated[int, Rule(ge=4, le=MAX_ROWS)] | None = None
    max_test_rows: Rows | None = None
    # The most models of one size in a replicate.
    max_blocks: Annotated[int, Rule(ge=2, le=64)] = 8
    # Sizes from this one up get a single model in each replicate, for a costly learner.
    one_model_from: Rows | None = None

    def __post_init__(self) -> None:
        if self.max_rows and self.min_rows and self.max_rows < 4 * self.min_rows:
            raise InputError("a curve needs 3 sizes. Make max_rows at least 4 times min_rows.")

    @classmethod
    def of_replicates(cls, replicates: int) -> Self:
        return cls(replicates=replicates)

    @classmethod
    def default_replicates(cls, data: Dataset) -> int:
        """Return fewer for more rows, where each replicate is both costlier and more precise."""
        for most_rows, replicates in _REPLICATES_UP_TO_ROWS.items():
            if data.rows_in_hand <= most_rows:
                return replicates
        return 1

    @classmethod
    def replicates_for(cls, trainings: int) -> int:
        return USUAL_REPLICATES

    def in_stages(self, cells: Sequence[Cell], data: Dataset) -> Stages:
        return stages_by_worth(cells, has_one_test_set=bool(data.test_rows))

    @classmethod
    def estimator(cls, data: Dataset) -> Estimator:
        if data.test_rows:
            return ChordsOnTestSet(data.groups)
        if data.folds:
            return ChordsOnGivenFolds(data.groups)
        return Chords(data.groups)

    @classmethod
    def fixed_replicates(cls, data: Dataset) -> int | None:
        if data.folds and not data.test_rows:
            return len(data.folds)
        return None

    @classmethod
    def check_adaptive(cls, data: Dataset) -> None:
        if len(data.folds) > 1:
            raise InputError("cv gives the replicates, so rtol cannot add any. Leave one out.")

    @classmethod
    def describe(cls, data: Dataset) -> str:
        held_out = "the test set" if data.test_rows else "a held-out fifth"
        return f"on nested halves of the rows, and scored on {held_out}"

    def check_layout(self, layout: Layout) -> None:
        refuse_order(layout)

    def limited(self, max_rows: int | None, max_test_rows: int) -> Self:
        return replace(self, max_rows=max_rows, max_test_rows=max_test_rows)

    def fewest_rows(self) -> int:
        return FOLDS * (self.min_rows or 0)

    def cells(self, layout: Layout) -> list[Cell]:
        blocks = self._blocks_by_size(self._sizes(layout, _folds_of(layout)))
        return [
            Cell.in_replicate(replicate, n, block)
            for replicate in range(self.replicates)
            for n, count in blocks.items()
            for block in range(count)
        ]

    def rows(self, layout: Layout, cells: Iterable[Cell]) -> Iterator[TrainAndTest]:
        folds = _folds_of(layout)
        sizes = self._sizes(layout, folds)

        @cache
        def pool_and_test(bootstrap: int, fold: int) -> TrainAndTest:
            pool, test = folds.split(bootstrap, fold)
            if self.max_test_rows:
                test = layout.rng(_THINNING_STREAM, bootstrap, fold).permutation(test)
            return pool, np.sort(test[: self.max_test_rows])

        for cell in cells:
            pool, test = pool_and_test(*cell.replicate)
            start = _block_start(cell, sizes)
            yield pool[start : start + cell.n], test

    def _sizes(self, layout: Layout, folds: "_DrawnFolds | _GivenFolds") -> list[int]:
        largest = min(folds.smallest_pool, self.max_rows or MAX_ROWS)
        sizes = halving_sizes(largest, self.min_rows)
        if len(sizes) < FEWEST_SIZES:
            raise InputError(
                f"Too little data to tell: {layout.rows} rows allow {len(sizes)} training sizes "
                "and a curve needs 3. Give at least 40 rows, and leave a factor of 4 between "
                "min_rows and max_rows if you set them."
            )
        return sizes

    def _blocks_by_size(self, sizes: list[int]) -> dict[int, int]:
        """Count the models of each size in a replicate: both halves of each block above it."""
        blocks = {}
        count = 1
        for n in sizes:
            if self.one_model_from and n >= self.one_model_from:
                count = 1
            blocks[n] = count
            count = min(2 * count, self.max_blocks)
        return blocks


def halving_sizes(largest: int, min_rows: int | None = None) -> list[int]:
    """List the halvings of a size, down to `min_rows`.

    By default they go down to 48 rows. A small table goes on to 15 rows to get five sizes, and to
    8 to get three.
    """
    sizes = [largest >> level for level in range(max(largest, 0).bit_length())]
    if min_rows is not None:
        return [n for n in sizes if n >= min_rows]
    return [
        n
        for level, n in enumerate(sizes)
        if n >= 48 or (level < 5 and n >= 15) or (level < 3 and n >= SMALLEST_TRAINING_SET)
    ]


def held_out_rows(layout: Layout, replicate: ReplicateKey) -> np.ndarray:
    """Return the rows that score a replicate's models."""
    _, test = _folds_of(layout).split(*replicate)
    return test


def _block_start(cell: Cell, sizes: list[int]) -> int:
    """Return the position in the pool at which a cell's training rows start."""
    start = 0
    block = cell.block
    level = sizes.index(cell.n)
    while block:
        block, is_second_half = divmod(block, 2)
        start += is_second_half * sizes[level]
        level -= 1
    return start


class _DrawnFolds:
    """Five folds of whole groups, as even as the groups allow. Without groups, each row is one."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.groups = _group_codes(layout)
        self.group_sizes = np.bincount(self.groups)
        if layout.groups is not None and len(self.group_sizes) < FOLDS:
            raise InputError(
                f"There are only {len(self.group_sizes)} groups, and each of the {FOLDS} folds "
                "needs one. Group by a finer column."
            )
        descending = np.sort(self.group_sizes)[::-1]
        self.fold_by_rank = _deal_into_folds(descending)
        largest_fold = np.bincount(self.fold_by_rank, descending).max()
        self.smallest_pool = layout.rows - int(largest_fold)

    def split(self, bootstrap: int, fold: int) -> TrainAndTest:
        """Return the pool, in the order in which it is halved, and the held-out rows."""
        shuffled = self.layout.rng(_FOLD_STREAM, bootstrap).permutation(len(self.group_sizes))
        largest_first = shuffled[np.argsort(-self.group_sizes[shuffled], kind="stable")]
        fold_of_group = np.empty(len(shuffled), dtype=int)
        fold_of_group[largest_first] = self.fold_by_rank
        is_held_out = fold_of_group[self.groups] == fold

        rng = self.layout.rng(_POOL_STREAM, bootstrap, fold)
        pool = _shuffle_by_group(np.flatnonzero(~is_held_out), self.groups, rng)
        return pool, np.flatnonzero(is_held_out)


class _GivenFolds:
    """A user's splits, in turn. One that recurs, as a test set does, is shuffled anew."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.smallest_pool = min(len(train) for train, _ in layout.folds)

    def split(self, bootstrap: int, fold: int) -> TrainAndTest:
        """Return the pool, in the order in which it is halved, and the held-out rows."""
        folds = self.layout.folds
        train, test = folds[(bootstrap * FOLDS + fold) % len(folds)]
        rng = self.layout.rng(_POOL_STREAM, bootstrap, fold)
        return _shuffle_by_group(train, _group_codes(self.layout), rng), test


def _folds_of(layout: Layout) -> _DrawnFolds | _GivenFolds:
    return _GivenFolds(layout) if layout.folds else _DrawnFolds(layout)


def _group_codes(layout: Layout) -> np.ndarray:
    return np.arange(layout.rows) if layout.groups is None else layout.groups


def _deal_into_folds(descending_sizes: np.ndarray) -> np.ndarray:
    """Return a fold for each group, by putting the next largest into the emptiest fold."""
    folds = np.arange(len(descending_sizes)) % FOLDS
    if descending_sizes[0] == descending_sizes[-1]:
        return folds
    rows_in_fold = [0] * FOLDS
    for rank, size in enumerate(descending_sizes.tolist()):
        emptiest = rows_in_fold.index(min(rows_in_fold))
        folds[rank] = emptiest
        rows_in_fold[emptiest] += size
    return folds


def _shuffle_by_group(
    rows: np.ndarray, groups: np.ndarray, rng: np.random.RandomState
) -> np.ndarray:
    """Put the groups in random order, with each one's rows next to each other."""
    group_positions = rng.permutation(groups.max() + 1)
    # Rows are shuffled too, or a block smaller than a group would follow the file's order.
    shuffled = rng.permutation(rows)
    return shuffled[np.argsort(group_positions[groups[shuffled]], kind="stable")]
