"""What is kept of one trained model. Learners make it, the store holds it, and metrics read it."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError
from .origin import Origin

# Beside the true class, a row's probabilities are kept for at most this many classes.
MOST_RIVALS = 20
# Keys of an outcome's `facts`: that the model gave no probabilities, and the time of `fit` alone.
VOTES_ONLY = "votes_only"
FIT_SECONDS = "fit_seconds"
_TRAINING_ROWS_SCORED = 256
# The variance of larger residuals' squares would overflow.
_LARGEST_RESIDUAL = 1e70


@dataclass(eq=False)
class Predictions:
    """A model's predictions for some rows, from which every metric is derived.

    The fields' names are columns of the store. A regression has only the first two.
    """

    # Indices into the dataset.
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    # The log-probability of the true class, or the true value minus the prediction.
    score: np.ndarray = field(default_factory=lambda: np.empty(0, np.float64))
    # Whether the predicted class is the true one.
    right: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    # The number of votes behind a probability, or 0 if it is no share of votes.
    voters: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    # The likeliest classes beside the true one, and their log-probabilities, row after row.
    rivals: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    rival_scores: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    # The code of the predicted class.
    predicted: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    # Of two classes, the model's `decision_function` for class 1, if it has one.
    decisions: np.ndarray = field(default_factory=lambda: np.empty(0, np.float64))

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the fields of `Predictions` by name."""
        return {name: getattr(self, name) for name in _ARRAY_NAMES}

    def at(self, positions: np.ndarray) -> "Predictions":
        """Return the predictions at these positions among `rows`."""
        kept = self.arrays()
        for name, array in kept.items():
            if array.size > len(self.rows):  # it has several values for each row
                kept[name] = array.reshape(len(self.rows), -1).take(positions, axis=0).ravel()
            elif array.size:
                kept[name] = array.take(positions)
        return Predictions(**kept)


_ARRAY_NAMES = [array.name for array in fields(Predictions)]


@dataclass(eq=False, kw_only=True)
class Outcome(Predictions):
    """A model's predictions for its held-out rows, and the facts of its training."""

    # "ok"; "chance" if it did not fit its own training rows; or, with no predictions, "diverged"
    # or "untrainable". `detail` says more.
    status: str = "ok"
    detail: str = ""
    seconds: float = 0.0
    # The model's size, in whichever of the two it has.
    weights: int | None = None
    leaves: int | None = None
    # What the model itself warned of.
    warnings: list[str] = field(default_factory=list)
    # Whatever else its learner measures.
    facts: dict[str, float] = field(default_factory=dict)
    origin: Origin = field(default_factory=Origin)
    # Its predictions for a sample of its training rows, where its learner can ask for them.
    training: Predictions = field(default_factory=Predictions)

    def without_predictions(self) -> "Outcome":
        """Return a copy that takes little memory."""
        no_predictions: dict[str, Any] = Predictions().arrays()
        return replace(self, **no_predictions, training=Predictions())


def training_sample(count: int) -> np.ndarray:
    """Return the positions of those among `count` training rows that are scored."""
    return np.linspace(0, count - 1, min(count, _TRAINING_ROWS_SCORED)).astype(np.int64)


def classified(
    rows: np.ndarray,
    log_p: np.ndarray,
    y: np.ndarray,
    voters: ArrayLike = 0,
    ranks: np.ndarray | None = None,
    predicted: np.ndarray | None = None,
) -> Outcome:
    """Build a classifier's outcome from its log-probabilities, of shape (rows, classes).

    Without `predicted`, it chooses the likeliest class. A tie goes to the class with the lowest of
    the `ranks`, as it goes to the first label in scikit-learn.
    """
    if np.isnan(log_p).any() or np.isposinf(log_p).any():
        return _diverged()
    classes = log_p.shape[1]
    if predicted is None:
        by_rank = np.arange(classes) if ranks is None else np.argsort(ranks)
        predicted = by_rank[log_p[:, by_rank].argmax(axis=1)]

    others = np.arange(classes - 1)
    rivals = others + (others >= y[:, None])  # every class but the row's true one
    if len(others) > MOST_RIVALS:
        likeliest = np.argsort(-np.take_along_axis(log_p, rivals, axis=1), kind="stable")
        rivals = np.take_along_axis(rivals, likeliest[:, :MOST_RIVALS], axis=1)
    return Outcome(
        rows=rows,
        score=log_p[np.arange(len(y)), y].astype(np.float64),
        right=predicted == y,
        voters=np.broadcast_to(voters, len(y)).astype(np.int32),
        rivals=rivals.astype(np.int32).ravel(),
        rival_scores=np.take_along_axis(log_p, rivals, axis=1).astype(np.float32).ravel(),
        predicted=predicted.astype(np.int32),
    )


def regressed(rows: np.ndarray, prediction: ArrayLike, y: np.ndarray) -> Outcome:
    """Build a regressor's outcome from its predicted values."""
    values = np.asarray(prediction, dtype=np.float64)
    if values.size != len(y):
        raise InputError(f"It gave predictions of shape {values.shape} for {len(y)} rows.")
    residuals = y - values.reshape(len(y))
    if not (np.abs(residuals) < _LARGEST_RESIDUAL).all():  # NaN fails this too
        return _diverged()
    return Outcome(rows, residuals)


def _diverged() -> Outcome:
    return Outcome(status="diverged", detail="its predictions are not finite")
