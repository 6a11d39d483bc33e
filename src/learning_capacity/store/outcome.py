"""What is kept of one trained model. Learners make it, the store holds it, and metrics read it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import InputError

MOST_RIVALS = 20  # beside the true class, so many classes of a row are stored


@dataclass(eq=False)
class Outcome:
    """Raw facts about one trained model; losses are derived from them later.

    `score` is the log-probability of the true class, or the residual. `voters` is 0 where the
    probability is not a share of votes. `status` is "ok"; "chance" (it did not fit its own
    training rows); or, with no scores, "diverged" or "untrainable".

    `rivals` are each row's likeliest other classes, row after row, with their log-probabilities in
    `rival_scores`. `warnings` are the model's own, and `facts` whatever else its learner measures.
    Format 1 has none of these four.
    """

    rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    score: np.ndarray = field(default_factory=lambda: np.empty(0))
    right: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    voters: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    status: str = "ok"
    detail: str = ""
    seconds: float = 0.0
    weights: int | None = None
    leaves: int | None = None
    hardware: str = ""
    rivals: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    rival_scores: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    warnings: list[str] = field(default_factory=list)
    facts: dict[str, float] = field(default_factory=dict)


def classified(
    test: np.ndarray, log_p: np.ndarray, y: np.ndarray, voters: Any = 0, ranks: Any = None
) -> Outcome:
    """The outcome of a classifier, from its log-probabilities of all classes.

    A tie goes to the class of the lowest rank, as it goes to the first label in scikit-learn.
    """
    if np.isnan(log_p).any() or np.isposinf(log_p).any():
        return Outcome(status="diverged", detail="its predictions are not finite")
    rows, others = np.arange(len(y))[:, None], np.arange(log_p.shape[1] - 1)
    by_rank = np.argsort(range(log_p.shape[1]) if ranks is None else ranks)
    rivals = others + (others >= y[:, None])
    if len(others) > MOST_RIVALS:
        rivals = rivals[rows, np.argsort(-log_p[rows, rivals], kind="stable")[:, :MOST_RIVALS]]
    return Outcome(
        test,
        log_p[rows[:, 0], y].astype(np.float64),
        by_rank[log_p[:, by_rank].argmax(1)] == y,
        np.broadcast_to(voters, len(y)).astype(np.int32),
        rivals=rivals.astype(np.int32).ravel(),
        rival_scores=log_p[rows, rivals].astype(np.float32).ravel(),
    )


def regressed(test: np.ndarray, prediction: Any, y: np.ndarray) -> Outcome:
    values = np.asarray(prediction, dtype=np.float64)
    if values.size != len(y):
        raise InputError(f"It gave predictions of shape {values.shape} for {len(y)} rows.")
    residual = y - values.reshape(len(y))
    if not (np.abs(residual) < 1e70).all():  # NaN, or so large that a variance would overflow
        return Outcome(status="diverged", detail="its predictions are not finite")
    return Outcome(test, residual)
