"""What every protocol offers. Splits and seeds follow from the root seed and a cell's place."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..settings import Count, Settings

FOLDS = 5
_MODEL_STREAM = 4
TrainAndTest = tuple[np.ndarray, np.ndarray]


class Cell(NamedTuple):
    """One trained model. `n` rows train it; the paper plots it at `nominal_n`.

    The cells that share a bootstrap and a fold are one replicate.
    """

    n: int
    nominal_n: int
    bootstrap: int
    fold: int
    block: int
    seed: int

    def __str__(self) -> str:
        return (
            f"n={self.n}, bootstrap={self.bootstrap}, fold={self.fold}, "
            f"block={self.block}, seed={self.seed}"
        )


@dataclass(frozen=True, eq=False)
class Split:
    """A cell with its row indices and the seed of its model."""

    cell: Cell
    train: np.ndarray
    test: np.ndarray
    model_seed: int


class Protocol(Settings, ABC):
    """The fields are the protocol's keys in an experiment. `jobs` divides a curve's training."""

    TITLE: ClassVar[str]  # over a panel
    METHOD: ClassVar[str]  # in a footnote; {} is the number of models at the largest size
    CAVEAT: ClassVar[str] = ""  # a warning that goes with every result
    # Whether all of a replicate's models are scored on the same rows, with block b trained on a
    # part of block b // 2 of the next size. Their losses are then compared row by row.
    NESTED: ClassVar[bool] = True
    AS_PRINTED: ClassVar[bool] = False  # whether C is the paper's unweighted sigmoid
    IN_TIME: ClassVar[bool] = False  # whether replicates are successive windows of time
    TAKES_FOLDS: ClassVar[bool] = False  # whether it can hold out the rows that a user chose

    name: str
    jobs: Count | None = None

    @classmethod
    @abstractmethod
    def of_replicates(cls, replicates: int) -> Self:
        """The settings that `estimate_capacity` uses. They give at least so many replicates."""

    @abstractmethod
    def cells(self, layout: "Layout") -> list[Cell]: ...

    @abstractmethod
    def rows(self, layout: "Layout", cells: Iterable[Cell]) -> Iterator[TrainAndTest]:
        """Each cell's training rows and held-out rows."""

    def on(self, rows: int, **facts: Any) -> "Layout":
        return Layout(self, rows, **facts)

    def on_data(self, data: Dataset, seed: int = 0, whole_rows: int = 0) -> "Layout":
        """As printed, no guard changes the split."""
        groups = None if self.AS_PRINTED and data.groups_were_found else data.groups
        return Layout(self, len(data), seed, groups, whole_rows, data.order, data.folds)

    def limited(self, max_rows: int | None, max_test_rows: int) -> Self:
        """With no more than so many rows to train a model, and to score it."""
        raise InputError(f"The {self.name} protocol takes no max_rows and no budget. Use halving.")

    def fewest_rows(self) -> int:
        """So many rows are enough for the sizes that were asked for."""
        return 0

    def named_jobs(self) -> Sequence[tuple[str, Self, slice]]:
        """Jobs to use in place of even shares: a name, a narrower protocol, and its cells."""
        return []


@dataclass(frozen=True, eq=False)
class Layout:
    """A protocol on a data set, whose `rows` may be a subset of `whole_rows`.

    `groups` are integer codes from 0, and `order` the ranks of the rows' times. `folds` are a
    user's own.
    """

    protocol: Protocol
    rows: int
    seed: int = 0
    groups: np.ndarray | None = None
    whole_rows: int = 0
    order: np.ndarray | None = None
    folds: Sequence[TrainAndTest] = ()

    def __post_init__(self) -> None:
        if self.folds and not self.protocol.TAKES_FOLDS:
            raise InputError(f"The {self.protocol.name} protocol takes no test set and no cv.")
        if self.order is not None and not self.protocol.IN_TIME:
            raise InputError(
                f"The rows have an order, and the {self.protocol.name} protocol would "
                "shuffle them. "
                "Use the forward protocol."
            )

    @cached_property
    def cells(self) -> list[Cell]:
        return self.protocol.cells(self)

    @property
    def sizes(self) -> list[int]:
        return sorted({cell.n for cell in self.cells}, reverse=True)

    def splits(self, cells: Sequence[Cell] | None = None) -> list[Split]:
        cells = self.cells if cells is None else cells
        pairs = zip(cells, self.protocol.rows(self, cells), strict=True)
        return [Split(cell, *rows, self._model_seed(cell)) for cell, rows in pairs]

    def rng(self, stream: int, *coordinates: int) -> np.random.RandomState:
        """A generator for one use, which `stream` tells from other uses of the same coordinates."""
        # The legacy generator's streams are frozen, so stored cells outlive a NumPy upgrade.
        state = np.random.SeedSequence([stream, *coordinates, self.seed]).generate_state(4)
        return np.random.RandomState(state)

    def _model_seed(self, cell: Cell) -> int:
        state = np.random.SeedSequence([_MODEL_STREAM, *cell, self.seed]).generate_state(1)
        return int(state[0] >> 1)  # some libraries take signed 32-bit seeds only
