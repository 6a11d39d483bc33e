"""U = mean(-log p(y | x)), or mean((y - f(x))²/2) for regression; and U after calibration."""

import math

import numpy as np
from scipy import special

from ...errors import InputError
from ...outcome import Predictions
from .base import Metric, Scored

# The same for every dtype: a row costs at most 34.5 nats.
PROBABILITY_FLOOR = 1e-15
LARGEST_LOSS = -math.log(PROBABILITY_FLOOR)
MOST_CALIBRATED_CLASSES = 200
_CALIBRATION_FOLDS = 5


def row_losses(outcome: Predictions, classes: int, largest: float = LARGEST_LOSS) -> np.ndarray:
    """The log-loss; for regression, half the squared residual, not yet divided by σ²."""
    if not classes:
        return outcome.score**2 / 2
    return np.minimum(-_smoothed(outcome.score, outcome.voters, classes), largest)


def _smoothed(log_p: np.ndarray, voters: np.ndarray, classes: int) -> np.ndarray:
    """A share p of k votes counts as (k p + 1/m) / (k + 1), for m classes.

    A clip in its place would decide C, even its sign.
    """
    if not voters.any():
        return log_p
    return np.where(
        voters > 0, np.log((voters * np.exp(log_p) + 1 / classes) / (voters + 1)), log_p
    )


def _log_loss(scored: Scored) -> np.ndarray:
    return scored.mean_of(row_losses(scored.outcome, scored.data.classes))


def _exact_loss(scored: Scored) -> np.ndarray:
    losses = row_losses(scored.outcome, scored.data.classes, math.inf)
    if np.isinf(losses).any():
        raise InputError(
            "A model gave the true class a probability of 0, so with no floor its loss is "
            "infinite. Set probability_floor to true."
        )
    return scored.mean_of(losses)


def _calibrated_loss(scored: Scored) -> np.ndarray:
    """Each fifth of a model's rows is scored under a temperature and offsets fitted on the others.

    Fitting k numbers on m rows adds k/2m to the loss of other rows, and takes as much from that of
    its own. A weighted mean of the two cancels this, which matters where classes are many.
    """
    classes, rows = scored.data.classes, scored.outcome.rows
    if classes > MOST_CALIBRATED_CLASSES:
        raise InputError(f"calibrated_loss takes at most {MOST_CALIBRATED_CLASSES} classes.")
    all_logits = _smoothed(scored.log_p, scored.outcome.voters[:, None], classes)
    # Copies of a row, and the rows of a group, share a fold.
    units = rows if scored.data.groups is None else scored.data.groups[rows]
    losses, share = np.empty(len(rows)), 1 - 1 / _CALIBRATION_FOLDS
    for own in scored.models:
        logits = np.where(np.isfinite(all_logits[own]), all_logits[own], -LARGEST_LOSS)
        logits -= logits.mean(1, keepdims=True)
        logits /= np.sqrt(np.mean(logits**2)) or 1.0
        y, w = scored.y[own], scored.weights[own]
        folds = np.unique(units[own], return_inverse=True)[1] % _CALIBRATION_FOLDS
        on_all = _calibrate(logits, y, w, np.zeros(classes + 1))
        for fold in np.unique(folds):
            held = folds == fold
            fitted = _calibrate(logits[~held], y[~held], w[~held], on_all)
            losses[own][held] = _losses(logits[held], y[held], fitted)[0]
        if scored.is_corrected:
            losses[own] = (share * losses[own] + _losses(logits, y, on_all)[0]) / (1 + share)
    return scored.mean_of(losses)


def _losses(logits: np.ndarray, y: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    log_p = special.log_softmax(fitted[0] * logits + fitted[1:], axis=1)
    return -log_p[np.arange(len(y)), y], np.exp(log_p)


def _calibrate(logits: np.ndarray, y: np.ndarray, w: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """The inverse temperature and the offsets, by Newton's method.

    Weak normal priors keep them finite where the rows are separable, or lack a class.
    """
    precision = np.r_[1e-2, np.full(len(fitted) - 1, 0.25)]

    def objective(at: np.ndarray) -> tuple[float, np.ndarray]:
        losses, p = _losses(logits, y, at)
        return w @ losses + precision @ at**2 / 2, p

    value, p = objective(fitted)
    for _ in range(50):
        centred, wp = logits - (p * logits).sum(1, keepdims=True), w[:, None] * p
        slope = -w @ centred[np.arange(len(y)), y]
        gradient = np.r_[slope, wp.sum(0) - np.bincount(y, w, p.shape[1])] + precision * fitted
        hessian = np.diag(precision + np.r_[(wp * centred**2).sum(), wp.sum(0)])
        hessian[0, 1:] = hessian[1:, 0] = (wp * centred).sum(0)
        hessian[1:, 1:] -= wp.T @ p
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 1e-3:
            return fitted - step
        while (trial := objective(fitted - step))[0] > value:
            step /= 2
        fitted, (value, p) = fitted - step, trial
    return fitted


LOG_LOSS = Metric("loss", _log_loss, "both", unit="nats")
EXACT_LOSS = Metric("loss", _exact_loss, "both", unit="nats")
CALIBRATED_LOSS = Metric(
    "calibrated loss", _calibrated_loss, "classification", unit="nats", needs_rivals=True
)
