"""The interface of a protocol. Splits and seeds follow from the root seed and a cell's place.

A *cell* is one model to train, with its training rows, its held-out rows and its seed.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..settings import Count, Settings
from .cell import FEWEST_SIZES, FOLDS, Cell, Split, Stages, TrainAndTest
from .estimators.base import Estimator
from .estimators.chords import Chords
from .estimators.means import Means

# A new protocol imports all that it needs from here.
__all__ = ["FOLDS", "Cell", "Layout", "Protocol"]

USUAL_REPLICATES = 10
_MODEL_STREAM = 4


class Protocol(Settings, ABC):
    """Says which rows train each model, which rows score it, and how the scores make a curve.

    The fields are the protocol's keys in an experiment of the config.
    """

    # The heading of a figure's panel.
    TITLE: ClassVar[str]
    # The method in a caption. {} is the number of models at the largest size.
    METHOD: ClassVar[str]
    # A warning that goes with every result.
    CAVEAT: ClassVar[str] = ""
    # What the advice takes for granted, for the foot of a report.
    ASSUMPTION: ClassVar[str] = (
        "The advice assumes that rows (or groups) are independent, and that new ones would be like "
        "these. For a time series, give the order of the rows."
    )
    # What else than the forecast may be to blame where a check of it fails.
    CHECK_CAVEAT: ClassVar[str] = (
        "See whether the new rows, or their labels, differ from the first ones."
    )
    # Whether all of a replicate's models are scored on the same rows, with block b trained on a
    # part of block b // 2 of the next size. Their losses are then compared row by row.
    NESTED: ClassVar[bool] = True
    # Whether it follows the paper to the letter: no guard changes its split, and the capacity is
    # that of the paper's unweighted sigmoid.
    FOLLOWS_THE_PAPER: ClassVar[bool] = False
    # What a larger training set is made of. It selects the kind of advice.
    MORE_ROWS: ClassVar[Literal["new", "older"]] = "new"
    # Whether that advice holds the gain from doubling the rows against a threshold.
    TAKES_THRESHOLD: ClassVar[bool] = True
    # A curve with intervals needs so many replicates.
    FEWEST_REPLICATES: ClassVar[int] = 1

    name: str
    # The workflow divides a curve's training into so many jobs.
    jobs: Count | None = None

    @classmethod
    @abstractmethod
    def of_replicates(cls, replicates: int) -> Self:
        """Return the settings that `estimate_capacity` uses, with at least so many replicates."""

    @abstractmethod
    def cells(self, layout: "Layout") -> list[Cell]:
        """List the models to train."""

    @abstractmethod
    def rows(self, layout: "Layout", cells: Iterable[Cell]) -> Iterator[TrainAndTest]:
        """Yield each cell's training rows and held-out rows."""

    @classmethod
    def estimator(cls, data: Dataset) -> Estimator:
        """Return what makes a curve of the models' scores on this dataset."""
        if cls.NESTED:
            return Chords(data.groups)
        return Means(data.groups)

    @classmethod
    def default_replicates(cls, data: Dataset) -> int:
        """Return the number of replicates for a user who names none."""
        return USUAL_REPLICATES

    @classmethod
    def replicates_for(cls, trainings: int) -> int:
        """Return the replicates from whose cells `in_stages` should choose so many."""
        raise InputError(f"The {cls.name} protocol takes no limit on the trainings. Use halving.")

    def in_stages(self, cells: Sequence[Cell], data: Dataset) -> Stages:
        """Put cells in order of their worth to a forecast. By default, that is by size."""
        sizes = sorted({cell.n for cell in cells}, reverse=True)
        groups = [sizes[:FEWEST_SIZES], *([n] for n in sizes[FEWEST_SIZES:])]
        return [[cell for cell in cells if cell.n in group] for group in groups]

    @classmethod
    def fixed_replicates(cls, data: Dataset) -> int | None:
        """Return the number of replicates if the data decides it, and else None."""
        return None

    @classmethod
    def check_adaptive(cls, data: Dataset) -> None:
        """Refuse to add replicates until a precision is reached, unless that works."""
        raise InputError("rtol needs the halving protocol, whose intervals cover. Leave one out.")

    @classmethod
    def describe(cls, data: Dataset) -> str:
        """Say how the models were trained and scored, to follow "Each model was trained"."""
        return cls.TITLE

    def check_layout(self, layout: "Layout") -> None:
        """Refuse data that this protocol would split wrongly."""
        refuse_given_folds(layout)
        refuse_order(layout)

    def on(self, rows: int, **facts: Any) -> "Layout":
        """Lay the protocol out on so many rows. `facts` are further fields of `Layout`."""
        return Layout(self, rows, **facts)

    def on_data(self, data: Dataset, seed: int = 0, whole_rows: int = 0) -> "Layout":
        """Lay the protocol out on a dataset, which may be a subset of `whole_rows` rows."""
        ignores_groups = self.FOLLOWS_THE_PAPER and data.groups_were_found
        return Layout(
            protocol=self,
            rows=len(data),
            seed=seed,
            groups=None if ignores_groups else data.groups,
            whole_rows=whole_rows,
            order=data.order,
            folds=data.folds,
        )

    def limited(self, max_rows: int | None, max_test_rows: int) -> Self:
        """Return these settings with limits on the rows that train a model and that score it."""
        raise InputError(f"The {self.name} protocol takes no max_rows and no budget. Use halving.")

    def fewest_rows(self) -> int:
        """Return the number of rows that the configured sizes need."""
        return 0

    def named_jobs(self) -> Sequence[tuple[str, Self, slice]]:
        """List jobs to use in place of even shares: a name, narrower settings, and their cells."""
        return []


@dataclass(frozen=True, eq=False)
class Layout:
    """A protocol applied to a dataset: its cells, with their rows and seeds."""

    protocol: Protocol
    rows: int
    seed: int = 0
    # For each row, the code from 0 of a group that must stay on one side of every split.
    groups: np.ndarray | None = None
    # The size of the whole dataset, if `rows` are a subset of it.
    whole_rows: int = 0
    # For each row, the rank of its time.
    order: np.ndarray | None = None
    # The user's own splits.
    folds: Sequence[TrainAndTest] = ()

    def __post_init__(self) -> None:
        self.protocol.check_layout(self)

    @cached_property
    def cells(self) -> list[Cell]:
        return self.protocol.cells(self)

    @property
    def sizes(self) -> list[int]:
        """The training sizes, from the largest down."""
        return sorted({cell.n for cell in self.cells}, reverse=True)

    def splits(self, cells: Sequence[Cell] | None = None) -> list[Split]:
        """Give these cells, or all of them, their rows and seeds."""
        if cells is None:
            cells = self.cells
        return [
            Split(cell, train, test, self._model_seed(cell))
            for cell, (train, test) in zip(cells, self.protocol.rows(self, cells), strict=True)
        ]

    def rng(self, stream: int, *coordinates: int) -> np.random.RandomState:
        """Return a generator for one purpose. `stream` is a number that no other purpose uses."""
        # The legacy generator's streams are frozen, so stored cells outlive a NumPy upgrade.
        state = np.random.SeedSequence([stream, *coordinates, self.seed]).generate_state(4)
        return np.random.RandomState(state)

    def _model_seed(self, cell: Cell) -> int:
        state = np.random.SeedSequence([_MODEL_STREAM, *cell, self.seed]).generate_state(1)
        return int(state[0] >> 1)  # some libraries take signed 32-bit seeds only


def refuse_given_folds(layout: Layout) -> None:
    """Refuse a user's own splits, for a protocol that makes its own."""
    if layout.folds:
        raise InputError(f"The {layout.protocol.name} protocol takes no test set and no cv.")


def refuse_order(layout: Layout) -> None:
    """Refuse rows in time order, for a protocol that shuffles them."""
    if layout.order is not None:
        raise InputError(
            f"The rows have an order, and the {layout.protocol.name} protocol would shuffle them. "
            "Use the forward protocol."
        )
