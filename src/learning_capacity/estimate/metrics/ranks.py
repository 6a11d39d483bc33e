"""How well a classifier ranks rows. Beyond two classes, the mean of each class against the rest.

Both scores are a mean over the class's rows: of the share of other rows that one outranks, or of
the precision down to it. A row is ranked among those of its own model, since two models' scores
need not be on one scale.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .base import Metric, Scored


class Ranked(NamedTuple):
    """One model's rows: each one's `level`, and the weight of the class and the rest at each."""

    level: np.ndarray
    ones: np.ndarray
    others: np.ndarray


class Terms(NamedTuple):
    """By level: what a row of the class scores, and what a row adds to the others' scores."""

    own: np.ndarray
    if_it: np.ndarray
    if_not: np.ndarray


def _auc(ranked: Ranked) -> Terms:
    _, ones, others = ranked
    beats = (others.cumsum() - others / 2) / others.sum()
    beaten_by = ones.sum() - ones.cumsum() + ones / 2
    return Terms(beats, np.zeros(len(ones)), (beaten_by - ones @ beats) / others.sum())


def _precision(ranked: Ranked) -> Terms:
    hits, called = _from_the_top(ranked)
    precision = hits / called
    # A row also counts in the precision at every threshold below it.
    if_it, if_not = ((ranked.ones * (is_it - precision) / called).cumsum() for is_it in (1, 0))
    return Terms(precision, if_it, if_not)


def _from_the_top(ranked: Ranked) -> tuple[np.ndarray, np.ndarray]:
    hits, misses = (weights[::-1].cumsum()[::-1] for weights in (ranked.ones, ranked.others))
    return hits, np.maximum(hits + misses, 1e-300)


def _precision_among_others(
    ranked: Ranked, own: slice, score: np.ndarray, is_it: np.ndarray, w: np.ndarray
) -> np.ndarray:
    """A row that counts itself as a hit flatters a small test set. So each is left out of its own.

    Nothing lies above a model's top row, for which the rows of the other models stand in.
    """
    hits, called = (sums[ranked.level] - w[own] for sums in _from_the_top(ranked))
    precision = hits / np.maximum(called, 1e-300)
    for top in np.flatnonzero(is_it[own] & (w[own] > 0) & (called <= 1e-9 * w[own])):
        above = w * (score >= score[own][top])
        above[own] = 0
        precision[top] = above @ is_it / above.sum() if above.any() else 1.0
    return np.clip(precision, 0, 1)


def _at_the_overall_share(scored: Scored, is_it: np.ndarray) -> np.ndarray:
    """Weights by which the class is as rare among each model's rows as among all.

    Its rows come a group at a time, so a fold that has any has too many. Where a group holds just
    one, leaving a row out of its own precision makes up for that already.
    """
    assert scored.data.groups is not None
    w, by_group = scored.weights.copy(), np.bincount(scored.data.groups[scored.outcome.rows], is_it)
    clustering = 1 - by_group.sum() / (by_group @ by_group)
    overall = (w @ is_it) / (w @ ~is_it)
    for own in scored.models:
        if (odds := (w[own] @ is_it[own]) / (w[own] @ ~is_it[own])) and np.isfinite(odds):
            w[own] *= np.where(is_it[own], 1, (odds / overall) ** clustering)
    return w


def _of_one_class(terms_of: Callable[[Ranked], Terms], scored: Scored, code: int) -> np.ndarray:
    score, is_it, w = scored.score_for(code), scored.y == code, scored.weights
    corrects_precision = terms_of is _precision and scored.is_corrected
    if corrects_precision and scored.data.groups is not None:
        w = _at_the_overall_share(scored, is_it)
    own_terms, on_others, counts = np.zeros((3, len(w)))
    for own in scored.models:
        level = np.unique(score[own], return_inverse=True)[1]
        ones, others = (np.bincount(level, w[own] * chosen) for chosen in (is_it[own], ~is_it[own]))
        if ones.any() and others.any():
            terms = terms_of(ranked := Ranked(level, ones, others))
            own_terms[own], counts[own] = terms.own[level], w[own] * is_it[own]
            on_others[own] = w[own] * np.where(is_it[own], terms.if_it[level], terms.if_not[level])
            if corrects_precision:
                own_terms[own] = _precision_among_others(ranked, own, score, is_it, w)
    value = counts @ own_terms / counts.sum()
    return value + (counts * (own_terms - value) + on_others) / counts.mean()


def _by_ranking(terms_of: Callable[[Ranked], Terms], scored: Scored) -> np.ndarray:
    total, count = np.zeros(len(scored.y)), 0
    for code in np.unique(scored.y) if scored.about is None else [scored.about]:
        if np.isfinite(parts := _of_one_class(terms_of, scored, code)).all():
            total, count = total + parts, count + 1
    return total / count if count else total + np.nan


_score = partial(
    Metric, task="classification", best=1.0, worst=0.0, needs_rivals=True, family="rank"
)
ROC_AUC = _score("AUC", partial(_by_ranking, _auc))
AVERAGE_PRECISION = _score(
    "average precision", partial(_by_ranking, _precision), has_positive_class=True
)
