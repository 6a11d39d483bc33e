"""The scores of a classifier. Each equals scikit-learn's; beyond two classes, its macro average."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .base import Metric, Scored


def _brier(scored: Scored) -> np.ndarray:
    errors = np.exp(scored.log_p) - (scored.y[:, None] == np.arange(scored.data.classes))
    return scored.mean_of((errors**2).sum(1) / (2 if scored.data.classes == 2 else 1))


def _balanced_accuracy(scored: Scored) -> np.ndarray:
    y, w, right = scored.y, scored.weights, scored.outcome.right
    shares = np.bincount(y, w) / len(y)
    present = shares > 0
    shares[~present] = np.inf
    recalls = np.bincount(y, w * right) / len(y) / shares
    return recalls[present].mean() + w * (right - recalls[y]) / shares[y] / present.sum()


def _f1(scored: Scored) -> np.ndarray:
    """Per class, twice the hits over the rows that are of it or are said to be."""
    y, said, w, classes = scored.y, scored.predicted, scored.weights, scored.data.classes
    mentions = (np.bincount(y, w, classes) + np.bincount(said, w, classes)) / len(y)
    counted = mentions > 0
    if classes == 2:
        counted = (np.arange(2) == scored.positive) & (np.bincount(y, w, 2) > 0)
    gain = np.divide(counted, mentions, out=np.zeros(classes), where=counted)
    f1 = 2 * np.bincount(y, w * (y == said), classes) / len(y) * gain
    influence = (2 * (y == said) - f1[y]) * gain[y] - f1[said] * gain[said]
    return (f1.sum() + w * influence) / counted.sum()


def _by_ranking(of_one_class: Callable[..., Any], scored: Scored) -> np.ndarray:
    """The mean over the classes, each against the rest; of two classes, the positive one."""
    log_p, w, found = scored.log_p, scored.weights, []
    for code in [scored.positive] if scored.data.classes == 2 else np.unique(scored.y):
        score, is_it = log_p[:, code], scored.y == code
        if not len(scored.outcome.rivals):  # format 1 has 1 - p for some rows, to rounding
            score = (score - log_p[:, 1 - code]).round(4)
        level = np.unique(score, return_inverse=True)[1]
        ones, others = (np.bincount(level, w * chosen) / len(w) for chosen in (is_it, ~is_it))
        if ones.any() and others.any():
            value, if_it, if_not = of_one_class(ones, others)
            found.append(value + w * np.where(is_it, if_it[level], if_not[level]))
    return np.mean(found, axis=0) if found else np.full(len(w), np.nan)


def _auc(ones: np.ndarray, others: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """From the shares of rows at each rising score: the value, and a row's influence there."""
    beats = (others.cumsum() - others / 2) / others.sum()
    is_beaten = 1 - (ones.cumsum() - ones / 2) / ones.sum()
    value = ones @ beats / ones.sum()
    return value, (beats - value) / ones.sum(), (is_beaten - value) / others.sum()


def _precision(ones: np.ndarray, others: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    hits, called = (shares[::-1].cumsum()[::-1] for shares in (ones, ones + others))
    called = np.maximum(called, 1e-300)
    precision = hits / called
    value = ones @ precision / ones.sum()
    # A row also counts in the precision at every threshold below it.
    as_hit, as_miss = ((ones * (target - precision) / called).cumsum() for target in (1, 0))
    return value, (precision - value + as_hit) / ones.sum(), as_miss / ones.sum()


_share = partial(Metric, task="classification", best=1.0, worst=0.0)
BRIER = Metric("Brier score", _brier, "classification", worst=2.0, needs_rivals=True)
ACCURACY = _share("accuracy", lambda scored: scored.mean_of(scored.outcome.right))
ERROR_RATE = Metric(
    "error rate", lambda scored: scored.mean_of(~scored.outcome.right), "classification", worst=1.0
)
BALANCED_ACCURACY = _share("balanced accuracy", _balanced_accuracy)
F1 = _share("F1", _f1, needs_rivals=True)
ROC_AUC = _share("AUC", partial(_by_ranking, _auc), needs_rivals=True)
AVERAGE_PRECISION = _share("average precision", partial(_by_ranking, _precision), needs_rivals=True)
