"""A learner as a config names it: its settings, its words in the outputs, and its cost."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from ..data.dataset import Dataset
from ..data.source import Extent
from ..outcome import Outcome
from ..protocols.cell import Split
from ..settings import Settings
from ..store.source_files import single_file_digest
from .base import Batches, Learner, Work

FLOPS = 30e9  # of one modest core, without the compiled kernels
TREES_PER_PART = 50  # a larger forest is grown in parts, to save memory

# A kind that does not estimate its own cost is taken for a forest of this many trees.
_DEFAULT_TREES = 50
_SECONDS_PER_TREE = 1e-3
_SECONDS_PER_TREE_OPERATION = 3e-8


class LearnerKind(Settings, ABC):
    """The base of the entries under `learners` in a config. A subclass's fields are their keys.

    A new kind has to write only `build`.
    """

    # A kind whose stored cells must outlive releases has a number here, which is raised when a
    # change alters its results. It is not inherited. Without one, an edit to the kind's file
    # retrains its cells, and they are rechecked like those of a user's model.
    REVISION: ClassVar[int | None] = None
    SPEED: ClassVar[float] = 1  # how many times `FLOPS` a core reaches with this kind

    kind: str
    label: str | None = None

    @abstractmethod
    def build(self, data: Dataset, device: str) -> Learner:
        """Return the learner that trains this kind's models on the data."""

    def learner(self, data: Dataset, device: str = "auto") -> Learner:
        """Return the learner, with these settings as its identity in the store."""
        return _ConfiguredLearner(self, self.build(data, device))

    def revision(self) -> str | None:
        """Return the `REVISION` that this very class sets, if it does."""
        number = vars(type(self)).get("REVISION")
        return None if number is None else str(number)

    def fingerprint(self) -> str:
        """Return a hash of the file that defines this kind. It stands in for a missing revision."""
        return single_file_digest(Path(inspect.getfile(type(self))))

    def check(self, data: Dataset) -> None:
        """Refuse data that this kind cannot take, before anything is trained."""

    @property
    def runs_users_code(self) -> bool:
        """Whether it runs a user's code. That can change at any time, so its jobs always run."""
        return False

    @property
    def uses_torch(self) -> bool:
        """Whether its jobs need torch, and go to a GPU where there is one."""
        return False

    @property
    def title(self) -> str:
        """Its name in tables and figures."""
        return self.label or self.default_label()

    def default_label(self) -> str:
        return self.kind

    def effort(self) -> str:
        """Return how much training goes into one model, in words such as "1,000 trees"."""
        return ""

    def seconds(self, extent: Extent, n: int, test: int) -> float:
        """Estimate one core's time to train on `n` rows and predict `test` rows.

        `plan` and a cluster's time limits use it.
        """
        features_per_split = math.sqrt(math.prod(extent.shape))
        depth = math.log2(n)
        operations = (2 * n * features_per_split + test) * depth
        return _DEFAULT_TREES * (_SECONDS_PER_TREE + operations * _SECONDS_PER_TREE_OPERATION)

    def megabytes(self, extent: Extent, n: int) -> float:
        """Estimate the memory of one model on `n` rows, beyond that of the data."""
        return 0.0


class _ConfiguredLearner(Learner):
    """Trains as `learner` does, and is known to the store by the settings of `kind`."""

    def __init__(self, kind: LearnerKind, learner: Learner) -> None:
        self.kind = kind
        self.learner = learner
        self.version = learner.version + int(kind.revision() or 0)
        self.telling_rows = learner.telling_rows
        self.may_change_unseen = kind.revision() is None
        learner.may_change_unseen = self.may_change_unseen

    def identity(self, data: Dataset) -> Any:
        if self.kind.revision() is None:
            return self.kind.plain() | {"code": self.kind.fingerprint()}
        return self.kind.plain()

    def variant(self, n: int) -> list[str]:
        return self.learner.variant(n)

    def recognises(self, data: Dataset, stored: Outcome) -> bool | None:
        return self.learner.recognises(data, stored)

    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        return self.learner.train(data, splits, work)
