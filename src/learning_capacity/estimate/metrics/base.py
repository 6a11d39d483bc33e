"""What a metric is, and what it is given."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ...data.dataset import Dataset
from ...errors import InputError
from ...outcome import Predictions


@dataclass(frozen=True, eq=False)
class Scored:
    """The predictions of some models of one size, each for its own held-out rows, as one test set.

    `models` are the stretches of rows whose scores are on one scale. `positive` is the code of a
    class. With `is_corrected`, a metric gives what a large test set would, and without it what
    scikit-learn gives on these very rows. `stretches` are each model's rows, whatever their scale.
    With `only_class`, a mean over the classes is about that class alone.
    """

    outcome: Predictions
    data: Dataset
    positive: int = 1
    models: Sequence[slice] = (slice(None),)
    is_corrected: bool = True
    stretches: Sequence[slice] = ()
    only_class: int | None = None
    has_probabilities: bool = True
    has_decisions: bool = True

    @property
    def about(self) -> int | None:
        """The one class that a metric such as F1 is about, if there is one."""
        return (
            self.positive if self.only_class is None and self.data.classes == 2 else self.only_class
        )

    @cached_property
    def y(self) -> np.ndarray:
        return self.data.y[self.outcome.rows]

    @cached_property
    def weights(self) -> np.ndarray:
        """They average 1."""
        if self.data.weights is None:
            return np.ones(len(self.y))
        return (own := self.data.weights[self.outcome.rows]) / own.mean()

    @cached_property
    def rivals(self) -> tuple[np.ndarray, np.ndarray]:
        """By row, the likeliest other classes and their log-probabilities."""
        shape = (len(self.y), -1)
        return self.outcome.rivals.reshape(shape), self.outcome.rival_scores.reshape(shape)

    @cached_property
    def log_p_of_the_rest(self) -> np.ndarray:
        """The classes that were not stored share what probability is left."""
        _, values = self.rivals
        left = np.maximum(1 - np.exp(self.outcome.score) - np.exp(values).sum(1), 0)
        unstored = max(self.data.classes - 1 - values.shape[1], 1)
        return np.minimum(np.log(left / unstored), values.min(1))

    @cached_property
    def log_p(self) -> np.ndarray:
        """By row and class."""
        (rivals, values), rows = self.rivals, np.arange(len(self.y))
        matrix = np.repeat(self.log_p_of_the_rest[:, None], self.data.classes, axis=1)
        matrix[rows[:, None], rivals], matrix[rows, self.y] = values, self.outcome.score
        return matrix.astype(np.float32).astype(float)  # so that equal ones stay equal

    def score_for(self, code: int) -> np.ndarray:
        """What ranks the rows by how likely they are to be of that class."""
        if self.data.classes == 2:
            return _decisions(self.outcome, self.y) * (1 if code else -1)
        rivals, values = self.rivals
        column = np.where(self.y == code, self.outcome.score, self.log_p_of_the_rest)
        places = np.flatnonzero(rivals == code)
        column[places // rivals.shape[1]] = values.flat[places]
        return column.astype(np.float32)

    def ratio_of(self, above: np.ndarray, below: np.ndarray) -> np.ndarray:
        """The rows' parts in a metric that is the sum of some values over that of others."""
        above, below = self.weights * above, self.weights * below
        ratio = above.sum() / below.sum()
        return ratio + (above - ratio * below) / below.mean()

    def mean_of(self, values: np.ndarray) -> np.ndarray:
        """The rows' parts in a metric that is the mean of these values."""
        if self.data.weights is None:
            return values.astype(float)
        return (mean := np.mean(self.weights * values)) + self.weights * (values - mean)


def joined(outcomes: Sequence[Predictions], data: Dataset) -> Predictions:
    each = [outcome.arrays() for outcome in outcomes]
    if data.classes == 2:
        for arrays, outcome in zip(each, outcomes, strict=True):
            arrays["decisions"] = _decisions(outcome, data.y[outcome.rows])
    return Predictions(**{name: np.concatenate([one[name] for one in each]) for name in each[0]})


def _decisions(outcome: Predictions, y: np.ndarray) -> np.ndarray:
    """A model's own scores for the class 1, which no rounding to 0 or 1 ties; else the log-odds."""
    if len(outcome.decisions):
        return outcome.decisions
    return (outcome.score.astype(np.float32) - outcome.rival_scores).astype(float) * (2 * y - 1)


@dataclass(frozen=True)
class Scale:
    """What a metric's values mean.

    `family` tells the forecast that it is a "count" of right answers, is about the "rank" of rows,
    or is the "root" of a square. `code` tells apart two functions that have one name.
    """

    title: str
    _: KW_ONLY
    best: float = 0.0
    worst: float = math.inf
    unit: str = ""
    family: str = ""
    code: str = ""

    @property
    def is_rising(self) -> bool:
        return self.best > self.worst

    def shortfall(self, value: Any) -> Any:
        """The distance from the best value. Curves are fitted to this, which falls with data."""
        return self.best - value if self.is_rising else value - self.best

    def value(self, shortfall: Any) -> Any:
        return self.best - shortfall if self.is_rising else self.best + shortfall


@dataclass(frozen=True)
class Metric(Scale):
    """`parts` gives a number per held-out row. Their mean is the metric, and each differs from it
    by that row's influence, so one estimator gives every metric its intervals. They are NaN where
    the rows do not define the metric.

    `needs_rivals` says that, beyond two classes, the true class's probability is not enough.
    `has_positive_class` says that, of two classes, it is about one. A metric that is `foreign` is
    not among METRICS, so its results carry its scale with them.
    """

    parts: Callable[[Scored], np.ndarray]
    task: Literal["classification", "regression", "both"]
    _: KW_ONLY
    needs_rivals: bool = False
    has_positive_class: bool = False
    foreign: bool = False

    def __post_init__(self) -> None:
        if self.best > 0 and self.worst == math.inf and not self.foreign:
            raise ValueError(f"The {self.title} has a `best`, so give it a `worst` too.")

    @property
    def own_scale(self) -> Scale | None:
        scale = Scale(
            self.title, best=self.best, worst=self.worst, family=self.family, code=self.code
        )
        return scale if self.foreign else None

    def refuse_votes(self, has_decisions: bool) -> None:
        """For a classifier that gives no probabilities."""
        is_served = (
            self.foreign or self.family == "count" or (self.family == "rank" and has_decisions)
        )
        if not is_served:
            raise InputError(
                f"The {self.title} needs probabilities, and the model has no predict_proba. Use "
                "a metric such as accuracy, or sklearn.calibration.CalibratedClassifierCV(model)."
            )
