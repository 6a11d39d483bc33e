"""What a metric is given: some models' predictions for their held-out rows.

A row's *part* in a metric is the metric's value plus that row's influence on it. The parts' mean is
the metric, and their scatter gives its interval.

A classifier's predictions keep the true class's log-probability as `score`, and those of its
likeliest `rivals` as `rival_scores`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...data.dataset import Dataset
from ...outcome import Predictions


@dataclass(frozen=True, eq=False)
class Scored:
    """The predictions of some models of one size, each for its own rows, as one test set."""

    outcome: Predictions
    data: Dataset
    # Of two classes, the code of the one that a metric such as F1 is about.
    positive: int | None = 1
    # Each model's rows.
    rows_by_model: Sequence[slice] = ()
    # The slices of rows within which predictions are on one scale, and may be ranked together.
    comparable_rows: Sequence[slice] = (slice(None),)
    # True asks for the value that a large test set would give, and False for scikit-learn's value
    # on these very rows.
    is_corrected: bool = True
    # Restricts a mean over the classes to one of them.
    only_class: int | None = None
    # Whether the models gave probabilities, and whether they gave anything to rank rows by.
    has_probabilities: bool = True
    has_decisions: bool = True

    @property
    def focus_class(self) -> int | None:
        """The one class that a metric such as F1 is about, or None for a mean over the classes."""
        if self.only_class is None and self.data.classes == 2:
            return self.positive
        return self.only_class

    @cached_property
    def y(self) -> np.ndarray:
        """Each row's true value, or the code of its true class."""
        return self.data.y[self.outcome.rows]

    @cached_property
    def weights(self) -> np.ndarray:
        """Each row's weight, scaled to a mean of 1."""
        if self.data.weights is None:
            return np.ones(len(self.y))
        weights = self.data.weights[self.outcome.rows]
        return weights / weights.mean()

    @property
    def units(self) -> np.ndarray:
        """For each row, a code of the independent unit that it belongs to: its group, or itself."""
        if self.data.groups is None:
            return self.outcome.rows
        return self.data.groups[self.outcome.rows]

    @cached_property
    def ranked_together(self) -> Sequence[slice]:
        """The `comparable_rows`, or all rows as one if the folds themselves separate the classes.

        That happens when each fold is one patient with one diagnosis. No fold then defines a rank.
        """
        pure = [self.y[rows] for rows in self.comparable_rows if np.ptp(self.y[rows]) == 0]
        classes_of_pure_folds = {fold[0] for fold in pure}
        if len(classes_of_pure_folds) > 1 or 2 * len(pure) > len(self.comparable_rows):
            return [slice(None)]
        return self.comparable_rows

    @property
    def top_classes(self) -> np.ndarray:
        """For each row, the codes of the likeliest classes beside the true one."""
        return self.outcome.rivals.reshape(len(self.y), -1)

    @property
    def top_log_p(self) -> np.ndarray:
        """The log-probabilities of the `top_classes`."""
        return self.outcome.rival_scores.reshape(len(self.y), -1)

    @cached_property
    def unstored_log_p(self) -> np.ndarray:
        """For each row, the log-probability of a class that was not stored: an even share."""
        stored = np.exp(self.outcome.score) + np.exp(self.top_log_p).sum(axis=1)
        unstored_classes = max(self.data.classes - 1 - self.top_log_p.shape[1], 1)
        even_share = np.maximum(1 - stored, 0) / unstored_classes
        with np.errstate(divide="ignore"):  # the stored classes may hold all the probability
            return np.minimum(np.log(even_share), self.top_log_p.min(axis=1))

    @cached_property
    def log_p(self) -> np.ndarray:
        """The log-probabilities, of shape (rows, classes)."""
        rows = np.arange(len(self.y))
        matrix = np.repeat(self.unstored_log_p[:, None], self.data.classes, axis=1)
        matrix[rows[:, None], self.top_classes] = self.top_log_p
        matrix[rows, self.y] = self.outcome.score
        # The true class is stored more exactly than the others, which would break their ties.
        return matrix.astype(np.float32).astype(float)

    def score_for(self, code: int) -> np.ndarray:
        """Return numbers that rank the rows by how likely they are to be of this class."""
        if self.data.classes == 2:
            for_class_1 = _binary_scores(self.outcome, self.y)
            return for_class_1 if code == 1 else -for_class_1
        column = np.where(self.y == code, self.outcome.score, self.unstored_log_p)
        is_stored = self.top_classes == code
        column[is_stored.any(axis=1)] = self.top_log_p[is_stored]
        return column.astype(np.float32)

    def mean_of(self, values: np.ndarray) -> np.ndarray:
        """Return the rows' parts in a metric that is the mean of these values."""
        if self.data.weights is None:
            return values.astype(float)
        mean = np.mean(self.weights * values)
        return mean + self.weights * (values - mean)

    def ratio_of(self, above: np.ndarray, below: np.ndarray) -> np.ndarray:
        """Return the rows' parts in a metric that is the sum of `above` over the sum of `below`."""
        above = self.weights * above
        below = self.weights * below
        ratio = above.sum() / below.sum()
        return ratio + (above - ratio * below) / below.mean()


def join_predictions(models: Sequence[Predictions], data: Dataset) -> Predictions:
    """Put several models' predictions one after another."""
    arrays = [model.arrays() for model in models]
    if data.classes == 2:  # only some of the models may have a decision function
        for model, by_name in zip(models, arrays, strict=True):
            by_name["decisions"] = _binary_scores(model, data.y[model.rows])
    if len(arrays) == 1:
        return Predictions(**arrays[0])
    joined = {name: np.concatenate([by_name[name] for by_name in arrays]) for name in arrays[0]}
    return Predictions(**joined)


def _binary_scores(predictions: Predictions, y: np.ndarray) -> np.ndarray:
    """Score the rows for class 1 of two, by the model's decision function or else the log-odds.

    A decision function is better, as it does not tie where probabilities round to 0 or 1.
    """
    if len(predictions.decisions):
        return predictions.decisions
    for_true_class = predictions.score.astype(np.float32) - predictions.rival_scores
    sign = 2 * y - 1  # 1 for class 1, and -1 for class 0
    return for_true_class.astype(float) * sign
