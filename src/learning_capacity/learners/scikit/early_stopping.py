"""What the default models share: they hold back some training rows, to know when to stop."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

# One row in so many is held back.
_ROWS_PER_VALIDATION_ROW = 8


class Rows(NamedTuple):
    """Features, targets, and weights if there are any."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None

    def at(self, rows: slice) -> "Rows":
        weights = None if self.weights is None else self.weights[rows]
        if weights is not None and not weights.any():
            weights = None
        return Rows(self.x[rows], self.y[rows], weights)

    def split(self, validate_on_first: bool = False) -> tuple["Rows", "Rows"]:
        """Return the rows to fit on, and those to validate on: the last eighth, or the first.

        Protocols give the rows shuffled, with each group together, or else in time order. So an
        end of them is an honest sample, where a random eighth would share groups with the rest.
        """
        count = max(len(self.y) // _ROWS_PER_VALIDATION_ROW, 1)
        if validate_on_first:
            return self.at(slice(count, None)), self.at(slice(count))
        return self.at(slice(-count)), self.at(slice(-count, None))


class EarlyStopped(BaseEstimator, ABC):
    """An estimator whose only setting is its seed. All others follow from the training rows."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    @abstractmethod
    def _train(self, rows: Rows) -> None:
        """Fit to the classes' codes, or to a standardised target."""

    @abstractmethod
    def _outputs(self, x: np.ndarray) -> np.ndarray:
        """Return each class's probability, or the standardised prediction."""

    def _train_on(self, X: Any, targets: np.ndarray, sample_weight: Any) -> Self:
        weights = None
        if sample_weight is not None:
            weights = np.asarray(sample_weight) / np.mean(sample_weight)
        self._train(Rows(np.asarray(X, np.float32), targets, weights))
        return self


class EarlyStoppedClassifier(ClassifierMixin, EarlyStopped):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.classes_, codes = np.unique(np.ravel(y), return_inverse=True)
        return self._train_on(X, codes, sample_weight)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._outputs(np.asarray(X, np.float32))

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class EarlyStoppedRegressor(RegressorMixin, EarlyStopped):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = np.ravel(y).astype(float)
        self.mean_ = y.mean()
        self.scale_ = y.std() or 1.0
        standardised = ((y - self.mean_) / self.scale_).astype(np.float32)
        return self._train_on(X, standardised, sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        standardised = self._outputs(np.asarray(X, np.float32))
        return self.mean_ + self.scale_ * standardised.astype(float)
