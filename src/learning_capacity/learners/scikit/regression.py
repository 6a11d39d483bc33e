"""How a scikit-learn regressor is fitted and asked for predictions."""

from typing import Any

import numpy as np

from ...outcome import Outcome, regressed
from ..one_by_one import Job
from .adapter import Fitted, Prediction, TaskAdapter, Training
from .fitting import fit_and_predict


class RegressionAdapter(TaskAdapter):
    """Calls `fit` and `predict`."""

    def fit(self, estimator: Any, training: Training, job: Job) -> Fitted:
        return fit_and_predict(training, self)

    def predict(self, model: Any, y: Any, queries: list[Any]) -> Fitted:
        return Fitted([Prediction(model.predict(x)) for x in queries])

    def forest_targets(self, y: Any) -> tuple[np.ndarray, None]:
        return np.ravel(y), None

    def outcome(self, job: Job, prediction: Prediction, rows: np.ndarray, y: np.ndarray) -> Outcome:
        return regressed(rows, prediction.values, y)
