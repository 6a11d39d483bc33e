"""The interface of a task."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from ..outcome import Outcome, Predictions


class Task(ABC):
    """How a kind of target is encoded, predicted and scored.

    A data set's `task` is an instance, which knows that data set's labels. Throughout, `y` is the
    encoded target: class codes from 0, or real values.

    A library that is called in another way for each task, such as scikit-learn, has a table of
    adapters by `name` beside its learner.
    """

    name: ClassVar[str]
    # The metric that leads when the user names none.
    default_metric: ClassVar[str]
    # The everyday score that is reported for every trained model, beside its loss.
    plain_metric: ClassVar[str]
    # Explains the baseline and the loss under a table of results.
    table_note: ClassVar[str]

    @staticmethod
    @abstractmethod
    def encode(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `y` and the class labels (empty for a quantity), or refuse the targets."""

    @staticmethod
    @abstractmethod
    def describe(targets: np.ndarray) -> str:
        """Summarise the targets as the end of a sentence that starts with the column's name."""

    @property
    @abstractmethod
    def outputs(self) -> int:
        """The number of values that a model predicts for each row."""

    @abstractmethod
    def decode(self, y: np.ndarray) -> np.ndarray:
        """Return the targets as the user gave them."""

    @abstractmethod
    def outcome(self, rows: np.ndarray, output: np.ndarray, y: np.ndarray) -> Outcome:
        """Build the outcome of a model's `output`: log-probabilities by class code, or values."""

    @abstractmethod
    def baseline(self, y: np.ndarray, weights: np.ndarray | None, rows: np.ndarray) -> Predictions:
        """Predict `y[rows]` with the best constant for all of `y`."""

    @abstractmethod
    def losses(self, predictions: Predictions, cap: float) -> np.ndarray:
        """Return each row's loss. `cap` limits a log-loss, which can be infinite."""

    @abstractmethod
    def errors(self, predictions: Predictions) -> np.ndarray:
        """Return each row's error on a scale that has no heavy tail of its own making."""

    @abstractmethod
    def is_at_chance(
        self, predictions: Predictions, y: np.ndarray, weights: np.ndarray | None
    ) -> bool:
        """Whether these predictions of `y` are no better than the best constant."""

    @abstractmethod
    def agree(self, stored: Predictions, fresh: Predictions, tolerance: float) -> bool:
        """Whether two models' predictions for the same rows differ only by rounding."""
