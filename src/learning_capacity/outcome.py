"""What is kept of one trained model. Learners make it, the store holds it, and metrics read it."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from .errors import InputError
from .origin import Origin

MOST_RIVALS = 20  # beside the true class, so many classes of a row are stored
_TRAINING_ROWS_SCORED = 256
# Among an outcome's facts: that the model gave no probabilities, and the time of `fit` alone.
VOTES_ONLY, FIT_SECONDS = "votes_only", "fit_seconds"


@dataclass(eq=False)
class Predictions:
    """What a model said of some `rows`. Losses and metrics are derived from this later.

    `score` is the log-probability of the true class, or the residual. The rest is a classifier's.
    `predicted` is the class that it chose, and `right` whether that is the true one. `voters` is
    0 where a probability is not a share of votes. `rivals` are each row's likeliest other classes,
    row after row, with their log-probabilities in `rival_scores`. `decisions` are the model's own
    scores for the class 1 of two, if it has any.
    """

    rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    score: np.ndarray = field(default_factory=lambda: np.empty(0, np.float64))
    right: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    voters: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    rivals: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    rival_scores: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    predicted: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    decisions: np.ndarray = field(default_factory=lambda: np.empty(0, np.float64))

    def arrays(self) -> dict[str, np.ndarray]:
        return {own.name: getattr(self, own.name) for own in fields(Predictions)}

    def among(self, marked: np.ndarray | None) -> "Predictions":
        """Those of the rows that are marked, in a mask over the whole data set."""
        if marked is None:
            return self
        kept = marked[self.rows]
        by_row = {name: own.reshape(len(kept), -1) for name, own in self.arrays().items()}
        return Predictions(**{name: own[kept].ravel() for name, own in by_row.items()})


@dataclass(eq=False, kw_only=True)
class Outcome(Predictions):
    """A model's predictions for its held-out rows, and the facts of its training.

    `status` is "ok"; "chance" (it did not fit its own training rows); or, with no predictions,
    "diverged" or "untrainable". `training` holds its predictions for a sample of its training
    rows, where its learner can ask for them. `warnings` are the model's own, and
    `facts` whatever else its learner measures.
    """

    status: str = "ok"
    detail: str = ""
    seconds: float = 0.0
    weights: int | None = None
    leaves: int | None = None
    warnings: list[str] = field(default_factory=list)
    facts: dict[str, float] = field(default_factory=dict)
    origin: Origin = field(default_factory=Origin)
    training: Predictions = field(default_factory=Predictions)

    def without_predictions(self) -> "Outcome":
        return replace(self, **Predictions().arrays(), training=Predictions())  # type: ignore[arg-type]


def training_sample(count: int) -> np.ndarray:
    """The places, among so many training rows, of those that are scored."""
    return np.linspace(0, count - 1, min(count, _TRAINING_ROWS_SCORED)).astype(np.int64)


def classified(
    rows: np.ndarray,
    log_p: np.ndarray,
    y: np.ndarray,
    voters: Any = 0,
    ranks: Any = None,
    predicted: np.ndarray | None = None,
) -> Outcome:
    """The outcome of a classifier, from its log-probabilities of all classes.

    Without `predicted`, it chooses the likeliest class. A tie goes to the class of the lowest
    rank, as it goes to the first label in scikit-learn.
    """
    if np.isnan(log_p).any() or np.isposinf(log_p).any():
        return Outcome(status="diverged", detail="its predictions are not finite")
    lines, others = np.arange(len(y))[:, None], np.arange(log_p.shape[1] - 1)
    if predicted is None:
        by_rank = np.argsort(range(log_p.shape[1]) if ranks is None else ranks)
        predicted = by_rank[log_p[:, by_rank].argmax(1)]
    rivals = others + (others >= y[:, None])
    if len(others) > MOST_RIVALS:
        rivals = rivals[lines, np.argsort(-log_p[lines, rivals], kind="stable")[:, :MOST_RIVALS]]
    return Outcome(
        rows,
        log_p[lines[:, 0], y].astype(np.float64),
        predicted == y,
        np.broadcast_to(voters, len(y)).astype(np.int32),
        rivals.astype(np.int32).ravel(),
        log_p[lines, rivals].astype(np.float32).ravel(),
        predicted.astype(np.int32),
    )


def regressed(rows: np.ndarray, prediction: Any, y: np.ndarray) -> Outcome:
    values = np.asarray(prediction, dtype=np.float64)
    if values.size != len(y):
        raise InputError(f"It gave predictions of shape {values.shape} for {len(y)} rows.")
    residual = y - values.reshape(len(y))
    if not (np.abs(residual) < 1e70).all():  # NaN, or so large that a variance would overflow
        return Outcome(status="diverged", detail="its predictions are not finite")
    return Outcome(rows, residual)
