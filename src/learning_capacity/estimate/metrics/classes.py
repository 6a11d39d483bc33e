"""Metrics of the classes that a model predicts. Beyond two classes, each class counts alike.

A row's *part* in a metric is the metric's value plus that row's influence on it. The parts' mean is
the metric, and their scatter gives its interval.

Each metric's function returns those parts. The *focus class* is the one that a metric is about, or
None for a mean over the classes.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .base import Metric, Scored


@dataclass(frozen=True)
class _ClassShares:
    """The margins and the diagonal of the weighted confusion matrix, as shares of the rows.

    Each array has a last entry for predictions that are no class at all.
    """

    true: np.ndarray
    predicted: np.ndarray
    correct: np.ndarray

    @classmethod
    def of(cls, scored: Scored) -> "_ClassShares":
        y = scored.y
        predicted = _predicted_codes(scored)
        shares = scored.weights / len(y)
        length = scored.data.classes + 1
        return cls(
            true=np.bincount(y, shares, length),
            predicted=np.bincount(predicted, shares, length),
            correct=np.bincount(y, shares * (y == predicted), length),
        )


def _predicted_codes(scored: Scored) -> np.ndarray:
    """Return the predicted classes. One that is no class, stored as -1, gets the next code."""
    return scored.outcome.predicted % (scored.data.classes + 1)


def _brier(scored: Scored) -> np.ndarray:
    """Σ (p - [it is the true class])² over the classes; half of that for two."""
    # Only the true class and its likeliest rivals are stored. The others share what is left.
    unstored_classes = scored.data.classes - 1 - scored.top_classes.shape[1]
    errors = np.expm1(scored.outcome.score) ** 2
    errors += np.exp(2 * scored.top_log_p.astype(float)).sum(axis=1)
    errors += unstored_classes * np.exp(2 * scored.unstored_log_p)
    if scored.data.classes == 2:
        errors /= 2
    return scored.mean_of(errors)


def _accuracy(scored: Scored) -> np.ndarray:
    return scored.mean_of(scored.outcome.right)


def _error_rate(scored: Scored) -> np.ndarray:
    return scored.mean_of(~scored.outcome.right)


def _balanced_accuracy(scored: Scored) -> np.ndarray:
    """The mean recall of the classes that are present."""
    y = scored.y
    is_correct = scored.outcome.right
    shares = np.bincount(y, scored.weights) / len(y)
    is_present = shares > 0
    shares[~is_present] = np.inf  # an absent class then divides to 0
    recalls = np.bincount(y, scored.weights * is_correct) / len(y) / shares
    influence = scored.weights * (is_correct - recalls[y]) / shares[y] / is_present.sum()
    return recalls[is_present].mean() + influence


def _recall(scored: Scored) -> np.ndarray:
    if scored.focus_class is None:
        return _balanced_accuracy(scored)
    is_positive = scored.y == scored.focus_class
    return scored.ratio_of(is_positive & scored.outcome.right, is_positive)


def _precision(scored: Scored) -> np.ndarray:
    """The precision of one class, or the mean over classes. A class never predicted has 0."""
    shares = _ClassShares.of(scored)
    if scored.focus_class is None:
        is_averaged = shares.true + shares.predicted > 0
        is_averaged[-1] = False
    else:
        is_averaged = np.arange(len(shares.true)) == scored.focus_class
    precisions = np.nan_to_num(shares.correct / shares.predicted)

    # A row moves only the precision of the class that it is predicted to be.
    predicted = _predicted_codes(scored)
    leverage = np.where(shares.predicted > 0, is_averaged / shares.predicted, 0)
    surprise = (scored.y == predicted) - precisions[predicted]
    influence = scored.weights * surprise * leverage[predicted] / is_averaged.sum()
    return precisions[is_averaged].mean() + influence


def _mcc(scored: Scored) -> np.ndarray:
    """(accuracy - t·p) / √((1 - t·t)(1 - p·p)), for true class shares t and predicted ones p."""
    shares = _ClassShares.of(scored)
    t = shares.true
    p = shares.predicted
    if max(t @ t, p @ p) > 1 - 1e-12:  # one class is all that occurs, or all that is predicted
        return np.zeros(len(scored.y))
    denominator = np.sqrt((1 - t @ t) * (1 - p @ p))
    accuracy = shares.correct.sum()
    mcc = (accuracy - t @ p) / denominator

    y = scored.y
    predicted = _predicted_codes(scored)
    on_numerator = (y == predicted) - accuracy - (p[y] + t[predicted] - 2 * t @ p)
    on_denominator = (t[y] - t @ t) / (1 - t @ t) + (p[predicted] - p @ p) / (1 - p @ p)
    return mcc + scored.weights * (on_numerator / denominator + mcc * on_denominator)


def _f1(scored: Scored) -> np.ndarray:
    """Per class, twice the correct rows over the rows that are of it or are predicted to be.

    That ratio is too low where a class has few rows. The parts are the jackknife's pseudo-values,
    whose mean is free of most of that bias.
    """
    y = scored.y
    weights = scored.weights
    predicted = _predicted_codes(scored)
    is_correct = y == predicted
    count = partial(np.bincount, minlength=scored.data.classes + 1)
    correct = count(y, weights * is_correct)
    true_or_predicted = count(y, weights) + count(predicted, weights)
    members = count(y[weights > 0])

    if scored.focus_class is not None:
        is_averaged = (np.arange(len(members)) == scored.focus_class) & (members > 0)
    elif scored.is_corrected:
        is_averaged = members > 0
    else:  # scikit-learn also counts a class that is only predicted
        is_averaged = true_or_predicted > 0
        is_averaged[-1] = False
    f1_by_class = np.where(is_averaged, 2 * correct / true_or_predicted, 0)
    f1 = f1_by_class.sum() / is_averaged.sum()

    # Leaving a row out changes only the F1 of its true class, and that of its predicted one.
    is_last_member = (members[y] == 1) & (weights > 0) & is_averaged[y]
    correct_without = correct[y] - weights * is_correct
    of_true_class = 2 * correct_without / (true_or_predicted[y] - weights * (1 + is_correct))
    of_predicted = np.nan_to_num(2 * correct[predicted] / (true_or_predicted[predicted] - weights))
    change = np.where(is_averaged[y] & ~is_last_member, of_true_class, 0) - f1_by_class[y]
    is_false_positive = is_averaged[predicted] & ~is_correct
    change += np.where(is_false_positive, of_predicted - f1_by_class[predicted], 0)
    classes_left = is_averaged.sum() - is_last_member
    leave_one_out = np.where(classes_left > 0, (f1_by_class.sum() + change) / classes_left, f1)

    centre = f1 if scored.is_corrected else leave_one_out.mean()
    return f1 + (len(y) - 1) * (centre - leave_one_out)


_share = partial(Metric, task="classification", best=1.0, worst=0.0, family="count")
BRIER = Metric("Brier score", _brier, "classification", worst=2.0, needs_rivals=True)
ACCURACY = _share("accuracy", _accuracy)
ERROR_RATE = _share("error rate", _error_rate, best=0.0, worst=1.0)
BALANCED_ACCURACY = _share("balanced accuracy", _balanced_accuracy)
F1 = _share("F1", _f1, needs_rivals=True, has_positive_class=True)
RECALL = _share("recall", _recall, has_positive_class=True)
PRECISION = _share("precision", _precision, needs_rivals=True, has_positive_class=True)
MCC = _share("MCC", _mcc, worst=-1.0, needs_rivals=True)
