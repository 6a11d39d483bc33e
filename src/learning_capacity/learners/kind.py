"""A learner as a config names it: its settings, its words in the outputs, and its cost."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from threadpoolctl import threadpool_limits

from ..data.dataset import Dataset
from ..data.source import Extent
from ..processes import unwinding_on_signals
from ..protocols.base import Cell, Split
from ..settings import Settings
from ..store.source_files import code_of
from . import LEARNERS
from .base import Batches, Learner, Work

FLOPS = 30e9  # of one modest core, without the compiled kernels
SAMPLE_ROWS = 4096
_SECONDS_PER_TREE_OPERATION = 3e-8
Pace = Callable[[np.ndarray, np.ndarray], np.ndarray]  # seconds, from training and held-out rows


class LearnerKind(Settings, ABC):
    """The fields are the keys of an entry under `learners`. Only `build` has to be written."""

    KINDS = LEARNERS
    # With None, an edit to the kind's code retrains its cells. A kind whose cells must outlive
    # releases has a number, which is raised when a change alters its results. It is not inherited.
    REVISION: ClassVar[int | None] = None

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
        """A guess at one cell's time, for priorities and a cluster's limits: that of 50 trees."""
        operations = (n * math.sqrt(math.prod(extent.shape)) * 2 + test) * math.log2(n)
        return 50 * (1e-3 + operations * _SECONDS_PER_TREE_OPERATION)

    def megabytes(self, extent: Extent, n: int) -> float:
        """A guess at one model's memory, beyond the data's."""
        return 0.0

    def cheaper(self) -> tuple[Self, float]:
        """A version to time in its place, and how many times as long the real one takes."""
        return self, 1.0

    def pace(self, data: Dataset, device: str, planned_rows: int) -> Pace:
        """The time on this machine, from a few small models."""
        sample, factor = self.cheaper()
        learner, top = sample.build(data, device), min(SAMPLE_ROWS, len(data) * 4 // 5)
        sizes, scored = np.array([max(top // 32, min(32, top // 4)), top // 2, top]), top // 2
        trial_seconds(learner, data, sizes[0], 2)  # imports and first-call costs
        fitting, both = (
            np.array([trial_seconds(learner, data, n, test) for n in sizes]) for test in (2, scored)
        )
        scoring = np.maximum(both - fitting, 1e-6) / scored
        return lambda n, test: (
            factor * (_extend(sizes, fitting, n) + test * _extend(sizes, scoring, n))
        )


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


def trial_seconds(
    learner: Learner, data: Dataset, n: int, test: int, models: int = 1, planned_rows: int = 0
) -> float:
    """The time per model on one core. Nothing is stored."""
    order = np.random.default_rng(0).permutation(len(data))
    splits = [Split(Cell(n, n, 0, 0, 0, i), order[:n], order[-test:], i) for i in range(models)]
    with threadpool_limits(1), unwinding_on_signals():
        batches = learner.train(data, splits, Work(n_jobs=1, planned_rows=planned_rows))
        return sum(outcome.seconds for batch in batches for _, outcome in batch) / models


def _extend(sizes: np.ndarray, seconds: np.ndarray, n: np.ndarray) -> np.ndarray:
    """Between the measured sizes, a straight line; beyond them, their slope times log N."""
    seconds = np.maximum.accumulate(seconds)
    slope = (seconds[-1] - seconds[0]) / (sizes[-1] - sizes[0])
    beyond = np.maximum(n - sizes[-1], 0) * slope * np.log(n) / np.log(sizes[-1])
    return np.interp(n, sizes, seconds) + beyond
