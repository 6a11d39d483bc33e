"""Regression: the target is a quantity. A prediction's `score` is its residual."""

import math

import numpy as np

from ..errors import InputError
from ..outcome import Outcome, Predictions, regressed
from .base import Task

# Outside this range, squares of the target and their variances underflow or overflow.
_SMALLEST_SPAN = 1e-30
_LARGEST_SPAN = 1e60
# Losses have heavy tails if their kurtosis is above this, where squared normal errors have 15,
_HEAVY_KURTOSIS = 60
# and their variance rests on fewer rows than this. Any large table has a few outliers.
_FEWEST_TAIL_ROWS = 30


class Regression(Task):
    name = "regression"
    default_metric = "rmse"
    plain_metric = "rmse"
    table_note = (
        "The baseline ignores the features and predicts the mean. U is the squared error over "
        "2σ², where σ is the model's own RMSE at the largest size, so every model ends at 0.5."
    )
    has_probabilities = False
    is_stratified = False

    @staticmethod
    def encode(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        try:
            y = targets.astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Regression needs numeric targets ({error}). For labels, use a classifier."
            ) from error
        if not np.isfinite(y).all():
            raise InputError("The target holds infinite values. Remove those rows.")
        if not _SMALLEST_SPAN < np.ptp(y) < _LARGEST_SPAN:
            raise InputError(f"The target spans {np.ptp(y):.1g}. Give it in other units.")
        return y, np.empty(0)

    @staticmethod
    def describe(targets: np.ndarray) -> str:
        return f"runs from {targets.min():,.6g} to {targets.max():,.6g}."

    @property
    def outputs(self) -> int:
        return 1

    def decode(self, y: np.ndarray) -> np.ndarray:
        return y

    def outcome(self, rows: np.ndarray, output: np.ndarray, y: np.ndarray) -> Outcome:
        return regressed(rows, output, y)

    def baseline(self, y: np.ndarray, weights: np.ndarray | None, rows: np.ndarray) -> Predictions:
        return Predictions(rows, y[rows] - np.average(y, weights=weights))

    def losses(self, predictions: Predictions, cap: float) -> np.ndarray:
        """Half the squared residual, not yet divided by the noise variance."""
        return predictions.score**2 / 2

    def errors(self, predictions: Predictions) -> np.ndarray:
        return predictions.score

    def is_at_chance(
        self, predictions: Predictions, y: np.ndarray, weights: np.ndarray | None
    ) -> bool:
        variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
        squared_error = np.average(predictions.score**2, weights=weights)
        return bool(squared_error >= 0.99 * variance)

    def agree(self, stored: Predictions, fresh: Predictions, tolerance: float) -> bool:
        rmse = np.sqrt(np.mean(fresh.score**2))
        return bool(np.allclose(stored.score, fresh.score, rtol=0, atol=tolerance * rmse + 1e-12))

    def mean_score(self, scores: np.ndarray) -> float:
        return float(np.sqrt(np.mean(np.square(scores))))

    def noise_std(self, stated: float | None, loss: float, y: np.ndarray) -> float:
        """By default it is the RMSE. For a perfect fit, rounding error stands in for that."""
        return stated or max(math.sqrt(2 * loss), 1e-9 * float(y.std()))

    def check_noise_std(self, stated: float | None) -> None:
        """Accept any σ."""

    def loss_warnings(self, row_losses: np.ndarray) -> list[str]:
        """A sample that holds a few huge errors has likely missed still larger ones."""
        centred = row_losses - row_losses.mean()
        if not centred.any():
            return []
        squares = (centred / np.abs(centred).max()) ** 2
        tail_rows = squares.sum() ** 2 / (squares @ squares)
        if tail_rows >= min(_FEWEST_TAIL_ROWS, len(row_losses) / _HEAVY_KURTOSIS):
            return []
        share_of_worst = np.sort(row_losses)[-5:].sum() / row_losses.sum()
        return [
            f"The errors have heavy tails: 5 of {len(row_losses):,} rows make "
            f"{share_of_worst:.0%} of the squared error, so the intervals may be too narrow. "
            "Check those rows, or transform the target. Of the metrics, mae suffers least."
        ]
