"""The interface of a learner. A cell is one model, with its training and held-out rows."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..data.dataset import Dataset
from ..errors import CapacityWarning, InputError
from ..outcome import Outcome
from ..protocols.cell import Cell, Split
from ..store.checkpoints import Checkpoints

SCORES_ONLY = (
    "To weight the scores alone, pass --weight-scores-only (in Python, weight_scores_only=True)."
)
# Lists of finished cells, in the order in which they finish.
Batches = Generator[list[tuple[Split, Outcome]], None, None]

_MOST_WARNINGS = 10
_LONGEST_WARNING = 300


@dataclass(frozen=True)
class Work:
    """The resources for one call of `train`. None of them changes a result.

    `advance` reports progress: it is called with the number of rows trained since its last call.
    """

    n_jobs: int | None = None
    checkpoints: Checkpoints = Checkpoints()  # noqa: RUF009
    advance: Callable[[float], None] = lambda rows: None


class Learner(ABC):
    """A model with its way of training."""

    # Part of the store's keys. Raise it in a learner whose results a change of code alters.
    version = 1
    # A user's model can change through a file or a library, so its stored cells are checked.
    may_change_unseen = True
    # For a learner whose long trainings amplify rounding errors: the fewest training rows that
    # still exercise all its settings. A check then trains a model of that size.
    telling_rows: int | None = None

    @abstractmethod
    def identity(self, data: Dataset) -> Any:
        """Return plain data that determines the results, given the data, the rows and a seed."""

    @abstractmethod
    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        """Train a model for each split, and yield the outcomes as they finish."""

    def variant(self, n: int) -> list[str]:
        """Return extra parts for the key of a cell of n rows, if a change altered that size."""
        return []

    def recognises(self, data: Dataset, stored: Outcome) -> bool | None:
        """Whether this learner produced the stored outcome. None if only retraining can tell."""
        return None


class ModelError(InputError):
    """The user's model raised an error in one cell."""

    @classmethod
    def of(cls, model: str, cell: Cell, error: BaseException) -> "ModelError":
        """Wrap an error in a message that names the model and the cell."""
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return cls(f"{model} failed in the cell ({cell}): {cause}")


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Collect a model's warnings, which would otherwise repeat for hundreds of cells.

    The list is filled when the block ends. Our own `CapacityWarning`s are passed on instead.
    """
    messages: list[str] = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        for category in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning):
            warnings.simplefilter("ignore", category)  # these are meant for developers
        yield messages
    for warning in caught:
        if warning.category is CapacityWarning:
            warnings.warn(warning.message, stacklevel=1)
            continue
        one_line = " ".join(str(warning.message).split())
        message = f"{warning.category.__name__}: {one_line[:_LONGEST_WARNING]}"
        if message not in messages and len(messages) < _MOST_WARNINGS:
            messages.append(message)
