"""The log-loss after calibration by a temperature and an offset for each class.

Throughout, `parameters` are the inverse temperature and then the offsets.

A *unit* is a group of rows that depend on each other, or else a single row.
"""

import numpy as np
from scipy import special

from ...data.dataset import Dataset
from ...errors import InputError
from ...tasks.classification import smooth_votes
from .base import Metric, Scored
from .losses import LARGEST_LOSS

MOST_CLASSES = 200
_FOLDS = 5
# Weak normal priors keep the parameters finite where the rows are separable, or lack a class.
_TEMPERATURE_PRECISION = 0.01
_OFFSET_PRECISION = 0.25
_MOST_NEWTON_STEPS = 50
_NEWTON_TOLERANCE = 1e-3


def _check(data: Dataset) -> None:
    if data.classes > MOST_CLASSES:
        raise InputError(
            f"calibrated_loss takes at most {MOST_CLASSES} classes, and there are "
            f"{data.classes:,}. Use log_loss."
        )


def _calibrated_loss(scored: Scored) -> np.ndarray:
    """Return each row's part in the loss. Rows whose scores are on one scale share a fit."""
    log_p = smooth_votes(scored.log_p, scored.outcome.voters[:, None], scored.data.classes)
    losses = np.empty(len(scored.y))
    for rows in scored.ranked_together:
        losses[rows] = _cross_validated_losses(
            logits=_standardised(log_p[rows]),
            y=scored.y[rows],
            weights=scored.weights[rows],
            units=scored.units[rows],
            is_corrected=scored.is_corrected,
        )
    return scored.mean_of(losses)


def _standardised(log_p: np.ndarray) -> np.ndarray:
    """Centre each row's logits, and scale all to a mean square of 1."""
    logits = np.where(np.isfinite(log_p), log_p, -LARGEST_LOSS)
    logits -= logits.mean(axis=1, keepdims=True)
    return logits / (np.sqrt(np.mean(logits**2)) or 1.0)


def _cross_validated_losses(
    logits: np.ndarray, y: np.ndarray, weights: np.ndarray, units: np.ndarray, is_corrected: bool
) -> np.ndarray:
    """Score each fifth of the rows under a calibration on the others. A unit stays in one fold.

    `is_corrected` takes off the loss that is due to calibrating on so few rows.
    """
    folds = np.unique(units, return_inverse=True)[1] % _FOLDS
    on_all_rows = _fit(logits, y, weights, start=np.zeros(logits.shape[1] + 1))
    losses = np.empty(len(y))
    for fold in np.unique(folds):
        held_out = folds == fold
        parameters = _fit(logits[~held_out], y[~held_out], weights[~held_out], start=on_all_rows)
        losses[held_out], _ = _losses_and_probabilities(logits[held_out], y[held_out], parameters)
    if not is_corrected:
        return losses
    # Fitting k numbers on m rows adds k/2m to the loss of other rows, and takes as much from the
    # loss of its own. A weighted mean cancels that, which matters where classes are many.
    in_sample, _ = _losses_and_probabilities(logits, y, on_all_rows)
    fitted_share = 1 - 1 / _FOLDS
    return (fitted_share * losses + in_sample) / (1 + fitted_share)


def _losses_and_probabilities(
    logits: np.ndarray, y: np.ndarray, parameters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    inverse_temperature, offsets = parameters[0], parameters[1:]
    log_p = special.log_softmax(inverse_temperature * logits + offsets, axis=1)
    return -log_p[np.arange(len(y)), y], np.exp(log_p)


def _fit(logits: np.ndarray, y: np.ndarray, weights: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Find the parameters of least penalised loss, by Newton's method with step halving."""
    precision = np.full(len(start), _OFFSET_PRECISION)
    precision[0] = _TEMPERATURE_PRECISION

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        losses, probabilities = _losses_and_probabilities(logits, y, parameters)
        return weights @ losses + precision @ parameters**2 / 2, probabilities

    parameters = start
    value, probabilities = objective(parameters)
    for _ in range(_MOST_NEWTON_STEPS):
        gradient, hessian = _derivatives(logits, y, weights, probabilities)
        gradient += precision * parameters
        step = np.linalg.solve(hessian + np.diag(precision), gradient)
        if gradient @ step < _NEWTON_TOLERANCE:
            return parameters - step
        new_value, probabilities = objective(parameters - step)
        while new_value > value:
            step /= 2
            new_value, probabilities = objective(parameters - step)
        parameters = parameters - step
        value = new_value
    return parameters


def _derivatives(
    logits: np.ndarray, y: np.ndarray, weights: np.ndarray, probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the gradient and the Hessian of the weighted sum of the losses."""
    classes = logits.shape[1]
    centred = logits - (probabilities * logits).sum(axis=1, keepdims=True)
    weighted = weights[:, None] * probabilities

    gradient = np.empty(classes + 1)
    gradient[0] = -weights @ centred[np.arange(len(y)), y]
    gradient[1:] = weighted.sum(axis=0) - np.bincount(y, weights, classes)

    hessian = np.empty((classes + 1, classes + 1))
    hessian[0, 0] = (weighted * centred**2).sum()
    hessian[0, 1:] = hessian[1:, 0] = (weighted * centred).sum(axis=0)
    hessian[1:, 1:] = np.diag(weighted.sum(axis=0)) - weighted.T @ probabilities
    return gradient, hessian


CALIBRATED_LOSS = Metric(
    "calibrated loss",
    _calibrated_loss,
    "classification",
    unit="nats",
    needs_rivals=True,
    check=_check,
)
