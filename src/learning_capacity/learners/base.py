"""What every learner offers."""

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
Batches = Generator[list[tuple[Split, Outcome]], None, None]


@dataclass(frozen=True)
class Work:
    """The means of one call of `train`. None of them changes a result.

    `advance` is told the rows trained since its last call.
    """

    n_jobs: int | None = None
    checkpoints: Checkpoints = Checkpoints()  # noqa: RUF009
    advance: Callable[[float], None] = lambda rows: None


class Learner(ABC):
    """Trains cells, and gives their predictions for the held-out rows."""

    # Raise it in a learner whose results a change alters. Other learners keep their stored cells.
    version = 1
    # A user's model can change through a file or a library, so its stored cells are checked.
    may_change_unseen = True
    # Where a long training turns rounding into another model: the rows that show all its settings.
    telling_rows: int | None = None

    @abstractmethod
    def identity(self, data: Dataset) -> Any:
        """Plain data that determines the results, given the data's values, the rows and a seed."""

    @abstractmethod
    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        """Yield outcomes as they finish."""

    def variant(self, n: int) -> list[str]:
        """What joins the key of a cell of n rows, where a change altered only some sizes."""
        return []

    def recognises(self, data: Dataset, stored: Outcome) -> bool | None:
        """Whether it trained this stored model. None where only training it again can tell."""
        return None


class ModelError(InputError):
    """The user's model raised an error in one cell."""

    @classmethod
    def of(cls, model: str, cell: Cell, error: BaseException) -> "ModelError":
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return cls(f"{model} failed in the cell ({cell}): {cause}")


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Collects a model's warnings, which would otherwise repeat for hundreds of cells."""
    found: list[str] = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        for for_developers in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning):
            warnings.simplefilter("ignore", for_developers)
        yield found
    for warning in caught:
        text = f"{warning.category.__name__}: {' '.join(str(warning.message).split())[:300]}"
        if warning.category is CapacityWarning:
            warnings.warn(warning.message, stacklevel=1)
        elif text not in found and len(found) < 10:
            found.append(text)
