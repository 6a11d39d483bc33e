"""What a metric is, and what it is given."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ...data.dataset import Dataset
from ...store.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Scored:
    """One model's predictions on its held-out rows. `positive` is the code of a class."""

    outcome: Outcome
    data: Dataset
    positive: int = 1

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
    def log_p(self) -> np.ndarray:
        """By row and class. The classes that were not stored share what probability is left."""
        score, classes, rows = self.outcome.score, self.data.classes, np.arange(len(self.y))
        rivals, values = self.outcome.rivals, self.outcome.rival_scores
        if not len(rivals):  # format 1, with two classes
            rivals, values = 1 - self.y, np.log(np.maximum(-np.expm1(score), 0))
        rivals, values = rivals.reshape(len(rows), -1), values.reshape(len(rows), -1)
        left = np.maximum(1 - np.exp(score) - np.exp(values).sum(1), 0)
        each = np.minimum(np.log(left / max(classes - 1 - rivals.shape[1], 1)), values.min(1))
        matrix = np.repeat(each[:, None], classes, axis=1).astype(np.float32)
        matrix[rows[:, None], rivals], matrix[rows, self.y] = values, score
        return matrix.astype(float)  # all in single precision, so that equal ones stay equal

    @cached_property
    def predicted(self) -> np.ndarray:
        """The likeliest class; of equals, the first label."""
        by_rank = np.argsort(self.data.ranks)
        rivals = np.where(by_rank == self.y[:, None], np.nan, self.log_p[:, by_rank])
        best = np.nanargmax(np.maximum(rivals, -1e300), axis=1)
        return np.where(self.outcome.right, self.y, by_rank[best])

    def mean_of(self, values: np.ndarray) -> np.ndarray:
        """The rows' parts in a metric that is the mean of these values."""
        if self.data.weights is None:
            return values.astype(float)
        return (mean := np.mean(self.weights * values)) + self.weights * (values - mean)


@dataclass(frozen=True)
class Metric:
    """`parts` gives a number per held-out row. Their mean is the metric, and each differs from it
    by that row's influence, so one estimator gives every metric its intervals. They are NaN where
    the rows do not define the metric.

    `needs_rivals` says that, beyond two classes, the true class's probability is not enough.
    """

    title: str
    parts: Callable[[Scored], np.ndarray]
    task: Literal["classification", "regression", "both"]
    best: float = 0.0
    worst: float = math.inf
    unit: str = ""
    needs_rivals: bool = False

    def shortfall(self, value: Any) -> Any:
        """The distance from the best value. Curves are fitted to this, which falls with data."""
        return value - self.best if self.worst > self.best else self.best - value

    def value(self, shortfall: Any) -> Any:
        return self.best + shortfall if self.worst > self.best else self.best - shortfall
