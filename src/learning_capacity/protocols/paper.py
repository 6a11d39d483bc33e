"""The paper's protocol, Eq. 15: k-fold cross-validation inside bootstraps of N rows.

Duplicates of a row land on both sides of a fold. That leak is part of what is reproduced.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Annotated, Self

import numpy as np

from ..errors import InputError
from ..settings import Count, Repeats, Rows, Rule
from .base import Layout, Protocol
from .cell import FOLDS, Cell, TrainAndTest

PAPER_SIZES = (200, 400, 600, 800, 1000, 2000, 4000, 6000, 8000, 10000, 20000, 30000, 40000, 50000)
MAX_CELLS = 1_000_000
_SMALLEST_SIZE = 4 * FOLDS
_BOOTSTRAP_STREAM = 3


class Paper(Protocol):
    TITLE = "as printed"
    METHOD = "the paper protocol on its nominal N, {} models per size"
    CAVEAT = (
        "The paper protocol leaks copies of training rows into the test fold, so a model that "
        "memorises looks too good. Use halving for decisions."
    )
    NESTED = False
    FOLLOWS_THE_PAPER = True

    name: str = "paper"
    # The bootstraps' sizes N. By default, the paper's grid is stretched to end at the dataset's.
    sizes: Annotated[list[Rows], Rule(min_length=3, max_length=1000)] | None = None
    bootstraps: Repeats = 4
    folds: Annotated[int, Rule(ge=2, le=1000)] = FOLDS
    seeds: Repeats = 5
    # Whether the sizes shrink in proportion where only a subset of the dataset is at hand.
    shrink_on_subset: bool = False
    cells_per_job: Count | None = None

    def __post_init__(self) -> None:
        models = len(self.sizes or PAPER_SIZES) * self.bootstraps * self.folds * self.seeds
        if models > MAX_CELLS:
            raise InputError(f"that makes {models:,} models; a curve's limit is {MAX_CELLS:,}.")
        if self.sizes is None:
            if self.cells_per_job:
                raise InputError("cells_per_job needs a list of sizes. Give `sizes`.")
        elif len(set(self.sizes)) < len(self.sizes):
            raise InputError("a size is listed twice. List each once.")
        elif min(self.sizes) < 2 * self.folds:
            raise InputError(
                f"the size {min(self.sizes)} cannot be cut into {self.folds} folds. "
                f"Use sizes of {2 * self.folds} or more."
            )

    @classmethod
    def of_replicates(cls, replicates: int) -> Self:
        return cls(bootstraps=math.ceil(replicates / FOLDS), seeds=1)

    def fewest_rows(self) -> int:
        return max(self.sizes or [0])

    def cells(self, layout: Layout) -> list[Cell]:
        if layout.groups is not None:
            raise InputError(
                "The paper protocol draws single rows and ignores groups. Use halving."
            )
        return [
            Cell(size - size // self.folds, size, bootstrap, fold, block=0, seed=seed)
            for size in self._sizes(layout)
            for bootstrap, fold, seed in self._repeats()
        ]

    def rows(self, layout: Layout, cells: Iterable[Cell]) -> Iterator[TrainAndTest]:
        @lru_cache(maxsize=1)  # the seeds of one fold share their arrays
        def split(size: int, bootstrap: int, fold: int) -> TrainAndTest:
            rng = layout.rng(_BOOTSTRAP_STREAM, size, bootstrap)
            sample = rng.randint(layout.rows, size=size, dtype=np.int64)
            fold_size = size // self.folds
            held_out = slice(fold * fold_size, (fold + 1) * fold_size)
            return np.delete(sample, held_out), sample[held_out]

        return (split(cell.nominal_n, cell.bootstrap, cell.fold) for cell in cells)

    def named_jobs(self) -> list[tuple[str, Self, slice]]:
        """Tell each job its own size alone, so that adding a size leaves it untouched."""
        if not (self.sizes and self.cells_per_job):
            return []
        repeats = self._repeats()
        jobs = []
        for size in self.sizes:
            one_size = replace(self, sizes=[size])
            for start in range(0, len(repeats), self.cells_per_job):
                name = f"n{size}-{start}"
                if self.cells_per_job == 1:
                    bootstrap, fold, seed = repeats[start]
                    name = f"n{size}-bootstrap{bootstrap}-fold{fold}-seed{seed}"
                jobs.append((name, one_size, slice(start, start + self.cells_per_job)))
        return jobs

    def _repeats(self) -> list[tuple[int, int, int]]:
        """List the (bootstrap, fold, seed) of each model of one size."""
        return list(product(range(self.bootstraps), range(self.folds), range(self.seeds)))

    def _sizes(self, layout: Layout) -> list[int]:
        if self.sizes is None:
            return _rescaled(PAPER_SIZES, layout.rows, PAPER_SIZES[-1], FOLDS)
        sizes = sorted(self.sizes)
        if self.shrink_on_subset and layout.rows < layout.whole_rows:
            # The leak grows with the ratio of N to the dataset's size, so a subset keeps that.
            sizes = _rescaled(sizes, layout.rows, layout.whole_rows, self.folds)
        if sizes and sizes[-1] > layout.rows:
            raise InputError(
                f"The size {sizes[-1]:,} is more than the {layout.rows:,} rows of the data set. "
                "Lower paper.sizes, or set them to null to fit the paper's grid to the data."
            )
        return sizes


def _rescaled(sizes: Iterable[int], rows: int, whole_rows: int, folds: int) -> list[int]:
    """Multiply the sizes by rows / whole_rows, and round them down to multiples of `folds`."""
    rescaled = {size * rows // whole_rows // folds * folds for size in sizes}
    return sorted(size for size in rescaled if size >= _SMALLEST_SIZE)
