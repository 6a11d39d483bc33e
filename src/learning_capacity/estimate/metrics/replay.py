"""Stand-ins for a trained model, which hand its stored predictions to a scikit-learn scorer.

A scorer calls `model.predict(X)`. Here X holds positions among the stored predictions.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from ...data.dataset import Dataset
from ...outcome import MOST_RIVALS
from .base import Scored
from .scorer_kinds import Scorer

# Keeps the log-odds of a probability of 0 finite.
_LARGEST_DECISION = 1e30


class _StoredRegressor(RegressorMixin, BaseEstimator):
    def __init__(self, predictions: np.ndarray) -> None:
        self.predictions = predictions

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predictions[X]


class _StoredClassifier(ClassifierMixin, BaseEstimator):
    """`probabilities` is a function, as most scorers never ask for them."""

    def __init__(
        self,
        labels: np.ndarray,
        predictions: np.ndarray,
        decisions: np.ndarray | None,
        probabilities: Callable[[], np.ndarray],
    ) -> None:
        self.classes_ = self.labels = labels
        self.predictions = predictions
        self.decisions = decisions
        self.probabilities = probabilities

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predictions[X]

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.probabilities()[X]

    @available_if(lambda self: self.decisions is not None)
    def decision_function(self, X: np.ndarray) -> np.ndarray:
        assert self.decisions is not None
        return self.decisions[X]


class Replay(ABC):
    """Builds the stand-ins for one task. `y` is always the encoded target."""

    def __init__(self, scorer: Scorer, data: Dataset, positive: int | None) -> None:
        self.data = data

    @abstractmethod
    def targets(self, y: np.ndarray) -> np.ndarray:
        """Return the targets as the scorer is to see them."""

    @abstractmethod
    def stored_model(self, scored: Scored) -> BaseEstimator:
        """Return a model that gives these stored predictions."""

    @abstractmethod
    def certain_model(self, y: np.ndarray) -> BaseEstimator:
        """Return a model that predicts these targets with certainty."""


class _RegressionReplay(Replay):
    def targets(self, y: np.ndarray) -> np.ndarray:
        return y

    def stored_model(self, scored: Scored) -> BaseEstimator:
        return _StoredRegressor(scored.y - scored.outcome.score)  # the score is the residual

    def certain_model(self, y: np.ndarray) -> BaseEstimator:
        return _StoredRegressor(y)


class _ClassificationReplay(Replay):
    def __init__(self, scorer: Scorer, data: Dataset, positive: int | None) -> None:
        super().__init__(scorer, data, positive)
        # The class codes in the order of the scorer's columns, and its labels for them.
        self.columns = np.argsort(data.ranks)
        self.labels = np.array(data.names[self.columns].tolist())  # objects would be slow
        # A scorer's name cannot say which class is positive, so for it that class is called 1.
        if scorer.takes_1_as_positive and positive is not None:
            self.columns = np.array([1 - positive, positive])
            self.labels = np.arange(2)

    def targets(self, y: np.ndarray) -> np.ndarray:
        column_of_class = np.argsort(self.columns)
        return self.labels[column_of_class[y]]

    def stored_model(self, scored: Scored) -> BaseEstimator:
        @cache
        def probabilities() -> np.ndarray:
            if not scored.has_probabilities:
                raise ValueError("it needs probabilities, and the model has no predict_proba")
            self._check_all_are_stored()
            return special.softmax(scored.log_p[:, self.columns], axis=1)

        decisions = None
        if self.data.classes == 2 and scored.has_decisions:
            # scikit-learn's decision function is for the second of two classes.
            scores = scored.score_for(self.columns[1])
            decisions = np.clip(scores, -_LARGEST_DECISION, _LARGEST_DECISION)
        predictions = self.targets(scored.outcome.predicted)
        return _StoredClassifier(self.labels, predictions, decisions, probabilities)

    def certain_model(self, y: np.ndarray) -> BaseEstimator:
        def probabilities() -> np.ndarray:
            self._check_all_are_stored()
            return (y[:, None] == self.columns).astype(float)

        decisions = None
        if self.data.classes == 2:
            decisions = np.where(y == self.columns[1], 1.0, -1.0)
        return _StoredClassifier(self.labels, self.targets(y), decisions, probabilities)

    def _check_all_are_stored(self) -> None:
        if self.data.classes > MOST_RIVALS + 1:
            raise ValueError(
                f"it needs all {self.data.classes} probabilities of a row, and only "
                f"{MOST_RIVALS + 1} are kept. Use log_loss, roc_auc or accuracy"
            )


REPLAYS: dict[str, type[Replay]] = {
    "classification": _ClassificationReplay,
    "regression": _RegressionReplay,
}
