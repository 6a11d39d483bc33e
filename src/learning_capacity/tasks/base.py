"""The interface of a task."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from ..errors import InputError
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
    # Whether a model should give probabilities, and not only its choice.
    has_probabilities: ClassVar[bool]
    # Whether `cv=5` keeps the target's distribution the same in every fold.
    is_stratified: ClassVar[bool]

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

    @abstractmethod
    def mean_score(self, scores: np.ndarray) -> float:
        """Average the `plain_metric` of several equally large test sets, as if they were one."""

    @abstractmethod
    def noise_std(self, stated: float | None, loss: float, y: np.ndarray) -> float | None:
        """Return the σ by whose square the loss is divided, or None if it needs no scale.

        `stated` is the user's σ, and `loss` the unscaled one at the largest size.
        """

    def check_noise_std(self, stated: float | None) -> None:
        """Refuse a user's σ, unless the loss has one."""
        if stated is not None:
            raise InputError(f"noise_std is for regression, and this is {self.name}. Leave it out.")

    def positive_class(self, y: np.ndarray, label: object = None) -> int | None:
        """Return the code of the class that a metric such as F1 is about, if there are two."""
        if label is not None:
            raise InputError("pos_label is for a target with two classes. Leave it out.")
        return None

    def familiar_metric(self, y: np.ndarray) -> str:
        """Name a metric that people know, to show in place of a loss in nats."""
        return self.plain_metric

    def is_flawless(self, score: float) -> bool:
        """Whether this `plain_metric` leaves nothing to gain, although the loss is not 0."""
        return False

    def class_of_each_segment(self, segments: np.ndarray, y: np.ndarray) -> dict[int, int]:
        """Map the segments' codes to the classes' if the two are the same, and else to nothing."""
        return {}

    def check_test_targets(self, y_train: np.ndarray, y_test: np.ndarray) -> list[str]:
        """Refuse a test set whose targets do not fit the training rows', or return warnings."""
        return []

    def loss_warnings(self, row_losses: np.ndarray) -> list[str]:
        """Say why the intervals of these held-out losses may be too narrow."""
        return []
