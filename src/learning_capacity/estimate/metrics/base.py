"""What a metric is."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

from ...data.dataset import Dataset
from ...errors import InputError
from .scored import Scored

__all__ = ["Metric", "Scale", "Scored", "Unscorable"]


class Unscorable(InputError):
    """A metric cannot score one model's predictions, although it may score another's."""


@dataclass(frozen=True)
class Scale:
    """What a metric's values mean. The fields' names are keys of stored files."""

    # Its name in a sentence.
    title: str
    _: KW_ONLY
    best: float = 0.0
    worst: float = math.inf
    unit: str = ""
    # A hint for the forecast: the metric is a "count" of right answers, is about the "rank" of
    # rows, or is the "root" of a mean square.
    family: str = ""
    # For a user's function, a hash of its code, which tells apart two that have one name.
    code: str = ""

    @property
    def is_rising(self) -> bool:
        """Whether higher is better."""
        return self.best > self.worst

    @property
    def range(self) -> tuple[float, float]:
        """The lowest and the highest value."""
        return min(self.best, self.worst), max(self.best, self.worst)

    def shortfall(self, value: Any) -> Any:
        """Return the distance from the best value. It falls with data, as a loss does."""
        return self.best - value if self.is_rising else value - self.best

    def value(self, shortfall: Any) -> Any:
        """Return the value that lies so far from the best one."""
        return self.best - shortfall if self.is_rising else self.best + shortfall

    def checked_goal(self, goal: float) -> float:
        """Refuse a goal outside the metric's range."""
        low, high = self.range
        if isinstance(goal, Real) and math.isfinite(goal) and low <= goal <= high:
            return float(goal)
        message = f"The {self.title} runs from {low:g} to {high:g}, so {goal!r} cannot be a goal."
        if high == 1:
            message += " Give a share, not a percentage."
        raise InputError(message)

    def checked_threshold(self, threshold: float) -> float:
        """Refuse a threshold that no gain in the metric could reach."""
        if not (isinstance(threshold, Real) and 0 < threshold < math.inf):
            raise InputError(f"threshold must be a number above 0, not {threshold!r}.")
        largest_gain = self.shortfall(self.worst)
        if threshold >= largest_gain:
            raise InputError(
                f"The {self.title} cannot change by more than {largest_gain:g}, so {threshold:g} "
                "cannot be the threshold. Give it in the metric's units, not as a percentage."
            )
        return float(threshold)


@dataclass(frozen=True)
class Metric(Scale):
    """A scale, and a way to compute its value from predictions."""

    # Gives each held-out row's part in the metric: the metric's value plus that row's influence on
    # it. The parts' mean is thus the metric, and their scatter gives its interval. They are NaN
    # where the rows do not define the metric.
    parts: Callable[[Scored], np.ndarray]
    task: Literal["classification", "regression", "both"]
    _: KW_ONLY
    # Whether, beyond two classes, it needs the probabilities of other classes than the true one.
    needs_rivals: bool = False
    # Whether, of two classes, it is about one.
    has_positive_class: bool = False
    # Raises InputError for a dataset that it can never score. It is called before any training.
    check: Callable[[Dataset], None] | None = None
    # Whether it is a scorer or a user's function. Its results then carry its scale with them.
    is_custom: bool = False

    def __post_init__(self) -> None:
        if self.best > 0 and self.worst == math.inf and not self.is_custom:
            raise ValueError(f"The {self.title} has a `best`, so give it a `worst` too.")

    @property
    def custom_scale(self) -> Scale | None:
        """What to save of a metric that cannot be looked up by its name."""
        if not self.is_custom:
            return None
        return Scale(
            self.title, best=self.best, worst=self.worst, family=self.family, code=self.code
        )

    @property
    def counts_mistakes(self) -> bool:
        """Whether it is a share of rows, or of pairs of rows, that a model gets right."""
        return self.family in ("count", "rank")

    @property
    def is_per_class(self) -> bool:
        """Whether it can be computed for one class against the rest."""
        return not self.is_custom and (self.has_positive_class or self.family == "rank")

    def suits(self, data: Dataset) -> bool:
        """Whether it is for this dataset's task."""
        return self.task in ("both", data.task.name)

    def check_without_probabilities(self, has_decisions: bool) -> None:
        """Refuse a classifier that has no predict_proba, if the metric needs one."""
        can_rank = self.family == "rank" and has_decisions
        if not (self.is_custom or self.family == "count" or can_rank):
            raise InputError(
                f"The {self.title} needs probabilities, and the model has no predict_proba. Use "
                "a metric such as accuracy, or sklearn.calibration.CalibratedClassifierCV(model)."
            )
