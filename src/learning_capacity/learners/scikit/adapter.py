"""The interface between the learner and the calls to scikit-learn that depend on the task."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from ...data.dataset import Dataset
from ...errors import InputError
from ...outcome import Outcome
from ..one_by_one import Job
from .traits import name_of


@dataclass(frozen=True)
class Training:
    """What is needed to fit one model. It then predicts for each set of features in `queries`."""

    new_model: Callable[[], Any]  # returns a seeded, unfitted estimator
    x: Any
    y: Any
    queries: list[Any]
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    unlabelled: Any = None  # the features of further rows, for a semi-supervised model


@dataclass
class Prediction:
    """A regressor's `values`, or a classifier's probabilities with a column for each of `classes`.

    The other fields are a classifier's. `voters` is the number of votes behind each probability,
    or 0 if it is no share of votes. `chosen` is what `predict` returned, unless that is known to be
    the likeliest class. `decisions` are the model's own scores for the second of two classes.
    """

    values: np.ndarray
    classes: Any = None
    voters: Any = 0
    chosen: np.ndarray | None = None
    decisions: np.ndarray | None = None


@dataclass
class Fitted:
    """A fitted model's prediction for each query, and its numbers of weights and leaves."""

    predictions: list[Prediction]
    weights: int | None = None
    leaves: int | None = None
    detail: str = ""  # a remark on the training
    facts: dict[str, float] = field(default_factory=dict)


class TaskAdapter(ABC):
    """How estimators for one task are checked, fitted and asked for predictions."""

    # An estimator needs one of these.
    predict_methods: ClassVar[tuple[str, ...]] = ("predict",)

    def check(self, model: Any) -> None:
        """Refuse an estimator that does not suit the task."""
        # A stacking model has the method on its class, but hides it until it is fitted.
        owners = (model, type(model))
        if not any(hasattr(owner, method) for owner in owners for method in self.predict_methods):
            raise InputError(
                f"{name_of(model)} has no predict. End it in a classifier or a regressor."
            )

    @abstractmethod
    def fit(self, estimator: Any, training: Training, job: Job) -> Fitted:
        """Fit a copy of `estimator` for this job, and return its predictions."""

    @abstractmethod
    def predict(self, model: Any, y: Any, queries: list[Any]) -> Fitted:
        """Ask a model that was fitted on the targets `y` about each query."""

    @abstractmethod
    def forest_targets(self, y: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """Return `y` as the numbers that a tree is grown on, and the classes behind them if any."""

    @abstractmethod
    def outcome(self, job: Job, prediction: Prediction, rows: np.ndarray, y: np.ndarray) -> Outcome:
        """Score a prediction for these rows of the dataset, whose encoded targets are `y`."""

    def is_due_to_size(self, error: ValueError, train: Dataset) -> bool:
        """Whether the task gives a reason why so small a training set raises this error."""
        return False
