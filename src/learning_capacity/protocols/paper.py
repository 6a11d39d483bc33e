"""Eq. 15 as printed: k-fold cross-validation inside bootstraps of N rows.

Copies of a row land on both sides of a fold. That leak is part of what is reproduced.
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
from .base import FOLDS, Cell, Layout, Protocol, TrainAndTest

PAPER_SIZES = (200, 400, 600, 800, 1000, 2000, 4000, 6000, 8000, 10000, 20000, 30000, 40000, 50000)
MAX_CELLS = 1_000_000
_FEWEST_ROWS = 4 * FOLDS
_BOOTSTRAP_STREAM = 3


class Paper(Protocol):
    """With no `sizes`, the paper's grid is stretched to end at the data set's size."""

    TITLE = "as printed"
    METHOD = "the paper protocol on its nominal N, {} models per size"
    CAVEAT = (
        "The paper protocol leaks copies of training rows into the test fold, so a model that "
        "memorises looks too good. Use halving for decisions."
    )
    NESTED, AS_PRINTED = False, True

    name: str = "paper"
    sizes: Annotated[list[Rows], Rule(min_length=3, max_length=1000)] | None = None
    bootstraps: Repeats = 4
    folds: Annotated[int, Rule(ge=2, le=1000)] = FOLDS
    seeds: Repeats = 5
    shrink_on_subset: bool = False
    cells_per_job: Count | None = None

    def __post_init__(self) -> None:
        cells = len(self.sizes or PAPER_SIZES) * self.bootstraps * self.folds * self.seeds
        if cells > MAX_CELLS:
            raise InputError(f"that makes {cells:,} models; a curve's limit is {MAX_CELLS:,}.")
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

    def cells(self, layout: Layout) -> list[Cell]:
        if layout.groups is not None:
            raise InputError(
                "The paper protocol draws single rows and ignores groups. Use halving."
            )
        return [
            Cell(size - size // self.folds, size, bootstrap, fold, 0, seed)
            for size in self._sizes(layout)
            for bootstrap, fold, seed in self._places()
        ]

    def rows(self, layout: Layout, cells: Iterable[Cell]) -> Iterator[TrainAndTest]:
        @lru_cache(maxsize=1)  # the seeds of one fold share their arrays
        def cut(size: int, bootstrap: int, fold: int) -> TrainAndTest:
            rng = layout.rng(_BOOTSTRAP_STREAM, size, bootstrap)
            sample = rng.randint(layout.rows, size=size, dtype=np.int64)
            held_out = slice(fold * (size // self.folds), (fold + 1) * (size // self.folds))
            return np.delete(sample, held_out), sample[held_out]

        return (cut(cell.nominal_n, cell.bootstrap, cell.fold) for cell in cells)

    def fewest_rows(self) -> int:
        return max(self.sizes or [0])

    def named_jobs(self) -> list[tuple[str, Self, slice]]:
        """Each job is told its own size alone, so a new size leaves it untouched."""
        if not (step := self.cells_per_job):
            return []
        names = ["bootstrap{}-fold{}-seed{}".format(*place) for place in self._places()]
        return [
            (f"n{size}-{names[at] if step == 1 else at}", one_size, slice(at, at + step))
            for size in self.sizes or ()
            for one_size in [replace(self, sizes=[size])]
            for at in range(0, len(names), step)
        ]

    def _places(self) -> Iterator[tuple[int, int, int]]:
        return product(range(self.bootstraps), range(self.folds), range(self.seeds))

    def _sizes(self, layout: Layout) -> list[int]:
        def scaled(sizes: Iterable[int], whole: int, folds: int) -> list[int]:
            found = {size * layout.rows // whole // folds * folds for size in sizes}
            return sorted(size for size in found if size >= _FEWEST_ROWS)

        if self.sizes is None:
            return scaled(PAPER_SIZES, PAPER_SIZES[-1], FOLDS)
        sizes = sorted(self.sizes)
        if self.shrink_on_subset and layout.rows < layout.whole_rows:
            # The leak grows with N/D, so a subset keeps that ratio and not N.
            sizes = scaled(sizes, layout.whole_rows, self.folds)
        if sizes and sizes[-1] > layout.rows:
            raise InputError(
                f"The size {sizes[-1]:,} is more than the {layout.rows:,} rows of the data set. "
                "Lower paper.sizes, or set them to null to fit the paper's grid to the data."
            )
        return sizes
