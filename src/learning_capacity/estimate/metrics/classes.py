"""The scores of the classes that a model chooses. Beyond two classes, each class counts alike."""

from functools import partial

import numpy as np

from .base import Metric, Scored


def _brier(scored: Scored) -> np.ndarray:
    """Σ (p - [it is the true class])² over the classes; half of that for two."""
    rivals, values = scored.rivals
    unstored = scored.data.classes - 1 - rivals.shape[1]
    errors = np.expm1(scored.outcome.score) ** 2 + np.exp(2 * values.astype(float)).sum(1)
    errors += unstored * np.exp(2 * scored.log_p_of_the_rest)
    return scored.mean_of(errors / (2 if scored.data.classes == 2 else 1))


def _accuracy(scored: Scored) -> np.ndarray:
    return scored.mean_of(scored.outcome.right)


def _error_rate(scored: Scored) -> np.ndarray:
    return scored.mean_of(~scored.outcome.right)


def _balanced_accuracy(scored: Scored) -> np.ndarray:
    y, w, right = scored.y, scored.weights, scored.outcome.right
    shares = np.bincount(y, w) / len(y)
    present = shares > 0
    shares[~present] = np.inf
    recalls = np.bincount(y, w * right) / len(y) / shares
    return recalls[present].mean() + w * (right - recalls[y]) / shares[y] / present.sum()


def _recall(scored: Scored) -> np.ndarray:
    if scored.about is None:
        return _balanced_accuracy(scored)
    is_it = scored.y == scored.about
    return scored.ratio_of(is_it & scored.outcome.right, is_it)


def _shares(scored: Scored) -> tuple[np.ndarray, ...]:
    """What was said of each row; and by class, the share of rows in it, said of it, and both."""
    y, w, classes = scored.y, scored.weights, scored.data.classes
    said = scored.outcome.predicted % (classes + 1)  # the last stands for no class at all
    pairs = (y, w), (said, w), (y, w * (y == said))
    return said, *(np.bincount(codes, own, classes + 1) / len(y) for codes, own in pairs)


def _precision(scored: Scored) -> np.ndarray:
    """It is 0 for a class that is never chosen."""
    said, true, chosen, hits = _shares(scored)
    codes = np.arange(len(true))
    counted = (
        (true + chosen > 0) & (codes < codes[-1]) if scored.about is None else codes == scored.about
    )
    each, inverse = (
        np.nan_to_num(hits / chosen),
        np.divide(counted, chosen, 0 * chosen, where=chosen > 0),
    )
    moves = scored.weights * ((scored.y == said) - each[said]) * inverse[said]
    return each[counted].mean() + moves / counted.sum()


def _mcc(scored: Scored) -> np.ndarray:
    """(hits - t·p) / √((1 - t·t)(1 - p·p)), for the true shares t and the chosen shares p."""
    (said, t, p, hits), y = _shares(scored), scored.y
    if not (spread := np.sqrt(max((1 - t @ t) * (1 - p @ p), 0))) > 1e-12:
        return np.zeros(len(y))
    value = (hits.sum() - t @ p) / spread
    above = (y == said) - hits.sum() - (p[y] + t[said] - 2 * t @ p)
    below = (t[y] - t @ t) / (1 - t @ t) + (p[said] - p @ p) / (1 - p @ p)
    return value + scored.weights * (above / spread + value * below)


def _f1(scored: Scored) -> np.ndarray:
    """Per class, twice the hits over the rows that are of it or are said to be.

    That ratio is too low where a class has few rows. The parts are the jackknife's pseudo-values,
    whose mean is free of most of that bias.
    """
    y, w, classes = scored.y, scored.weights, scored.data.classes
    said = scored.outcome.predicted % (classes + 1)  # the last stands for no class at all
    hit, count = y == said, partial(np.bincount, minlength=classes + 1)
    hits, mentions, members = count(y, w * hit), count(y, w) + count(said, w), count(y[w > 0])
    counted = (members > 0) if scored.is_corrected else (mentions > 0)
    counted[classes] = False
    if scored.about is not None:
        counted = (np.arange(classes + 1) == scored.about) & (members > 0)
    f1 = np.where(counted, 2 * hits / mentions, 0)
    value = f1.sum() / counted.sum()

    # Without a row, only its true class and its predicted one change.
    is_last = (members[y] == 1) & (w > 0) & counted[y]
    own = 2 * (hits[y] - w * hit) / (mentions[y] - w * (1 + hit))
    other = 2 * hits[said] / (mentions[said] - w)
    change = np.where(counted[y] & ~is_last, own, 0) - f1[y]
    change += np.where(counted[said] & ~hit, np.nan_to_num(other) - f1[said], 0)
    left = counted.sum() - is_last
    without = np.where(left > 0, (f1.sum() + change) / left, value)
    centre = value if scored.is_corrected else without.mean()
    return value + (len(y) - 1) * (centre - without)


_share = partial(Metric, task="classification", best=1.0, worst=0.0, family="count")
BRIER = Metric("Brier score", _brier, "classification", worst=2.0, needs_rivals=True)
ACCURACY = _share("accuracy", _accuracy)
ERROR_RATE = _share("error rate", _error_rate, best=0.0, worst=1.0)
BALANCED_ACCURACY = _share("balanced accuracy", _balanced_accuracy)
F1 = _share("F1", _f1, needs_rivals=True, has_positive_class=True)
RECALL = _share("recall", _recall, has_positive_class=True)
PRECISION = _share("precision", _precision, needs_rivals=True, has_positive_class=True)
MCC = _share("MCC", _mcc, worst=-1.0, needs_rivals=True)
