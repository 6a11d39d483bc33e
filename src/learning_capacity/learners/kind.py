"""A learner as a config names it: its settings, its words in the outputs, and its cost."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from ..data.dataset import Dataset
from ..data.source import Extent
from ..protocols.base import Split
from ..settings import Settings
from ..store.source_files import code_of
from .base import Batches, Learner, Work

FLOPS = 30e9  # of one modest core, without the compiled kernels
TREES_PER_PART = 50  # a larger forest is grown in parts, to save memory
_SECONDS_PER_TREE_OPERATION = 3e-8


class LearnerKind(Settings, ABC):
    """The fields are the keys of an entry under `learners`. Only `build` has to be written."""

    # With None, an edit to the kind's code retrains its cells. A kind whose cells must outlive
    # releases has a number, which is raised when a change alters its results. It is not inherited.
    REVISION: ClassVar[int | None] = None
    SPEED: ClassVar[float] = 1  # how many times `FLOPS` a core reaches with this kind

    kind: str
    label: str | None = None

    @abstractmethod
    def build(self, data: Dataset, device: str) -> Learner: ...

    def learner(self, data: Dataset, device: str = "auto") -> Learner:
        """As the store knows it: by these settings."""
        return _KnownBySettings(self, self.build(data, device))

    def fingerprint(self) -> str:
        """What can change its results, besides its settings. Its jobs then look at the store."""
        return code_of(type(self))

    def revision(self) -> str | None:
        number = vars(type(self)).get("REVISION")
        return None if number is None else str(number)

    def check(self, data: Dataset) -> None:
        """Refuse data that it cannot take, before anything is trained."""

    @property
    def runs_users_code(self) -> bool:
        """Such code can change unseen, so its jobs always look at the store."""
        return False

    @property
    def uses_torch(self) -> bool:
        return False

    @property
    def title(self) -> str:
        return self.label or self.default_label()

    def default_label(self) -> str:
        return self.kind

    def effort(self) -> str:
        """How much training goes into one model, in words."""
        return ""

    def seconds(self, extent: Extent, n: int, test: int) -> float:
        """One cell's time on a core, for `plan` and a cluster's limits; here, that of 50 trees."""
        operations = (n * math.sqrt(math.prod(extent.shape)) * 2 + test) * math.log2(n)
        return 50 * (1e-3 + operations * _SECONDS_PER_TREE_OPERATION)

    def megabytes(self, extent: Extent, n: int) -> float:
        """A guess at one model's memory, beyond the data's."""
        return 0.0


class _KnownBySettings(Learner):
    may_change_unseen = False

    def __init__(self, kind: LearnerKind, learner: Learner) -> None:
        self.kind, self.learner, self.revision = kind, learner, vars(type(kind)).get("REVISION")
        self.version = learner.version + (self.revision or 0)

    def identity(self, data: Dataset) -> Any:
        code = {"code": self.kind.fingerprint()} if self.revision is None else {}
        return self.kind.plain() | code

    def variant(self, n: int) -> list[str]:
        return self.learner.variant(n)

    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        return self.learner.train(data, splits, work)
