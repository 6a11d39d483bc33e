"""How well a classifier ranks rows. Beyond two classes, the mean of each class against the rest.

Both metrics are a mean over the positive rows: of the share of negative rows that one outranks
(AUC), or of the precision down to it (average precision). A row is ranked among the rows of its
own model, since two models' scores need not be on one scale.

A row's *part* in a metric is the metric's value plus that row's influence on it, so the parts' mean
is the metric.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from .base import Metric, Scored

_TINY = 1e-300


@dataclass(frozen=True)
class _Ranking:
    """Rows in ascending order of their score. Rows with equal scores share a rank."""

    # Each row's rank.
    rank: np.ndarray
    # At each rank, the weight of the positive rows and of the negative ones.
    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> "_Ranking":
        rank = np.unique(scores, return_inverse=True)[1]
        return cls(
            rank,
            positives=np.bincount(rank, weights * is_positive),
            negatives=np.bincount(rank, weights * ~is_positive),
        )

    def at_or_above(self) -> tuple[np.ndarray, np.ndarray]:
        """For each rank as a threshold, return the weight of true positives and of all above it."""
        true_positives = self.positives[::-1].cumsum()[::-1]
        false_positives = self.negatives[::-1].cumsum()[::-1]
        return true_positives, np.maximum(true_positives + false_positives, _TINY)


class _Terms(NamedTuple):
    """A metric's ingredients at each rank."""

    # What a positive row there scores.
    score: np.ndarray
    # What a positive row there, or a negative one, adds to the scores of the other rows.
    effect_of_positive: np.ndarray
    effect_of_negative: np.ndarray


def _auc_terms(ranking: _Ranking) -> _Terms:
    """A positive row scores the share of the negative rows that it outranks."""
    positives = ranking.positives
    negatives = ranking.negatives
    negatives_below = (negatives.cumsum() - negatives / 2) / negatives.sum()  # a tie counts half
    positives_above = positives.sum() - positives.cumsum() + positives / 2
    return _Terms(
        score=negatives_below,
        effect_of_positive=np.zeros(len(positives)),
        effect_of_negative=(positives_above - positives @ negatives_below) / negatives.sum(),
    )


def _precision_terms(ranking: _Ranking) -> _Terms:
    """A positive row scores the precision among the rows at or above its rank."""
    true_positives, flagged = ranking.at_or_above()
    precision = true_positives / flagged
    # A row also counts in the precision at every threshold below it.
    return _Terms(
        score=precision,
        effect_of_positive=(ranking.positives * (1 - precision) / flagged).cumsum(),
        effect_of_negative=(ranking.positives * -precision / flagged).cumsum(),
    )


def _precision_without_own_row(
    ranking: _Ranking, rows: slice, scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the precision above each of one model's `rows`, not counting that row itself.

    A row that counts itself as a hit flatters a small test set. Nothing lies above a model's top
    row, so there the rows of the other models stand in.
    """
    row_weights = weights[rows]
    true_positives, flagged = ranking.at_or_above()
    true_positives = true_positives[ranking.rank] - row_weights
    flagged = flagged[ranking.rank] - row_weights
    precision = true_positives / np.maximum(flagged, _TINY)

    # Nothing but rounding is left of the weight at or above these rows.
    is_on_top = is_positive[rows] & (row_weights > 0) & (flagged <= 1e-9 * row_weights)
    for top in np.flatnonzero(is_on_top):
        weights_above = weights * (scores >= scores[rows][top])
        weights_above[rows] = 0
        if weights_above.any():
            precision[top] = weights_above @ is_positive / weights_above.sum()
        else:
            precision[top] = 1.0
    return np.clip(precision, 0, 1)


def _weights_at_overall_rate(scored: Scored, is_positive: np.ndarray) -> np.ndarray:
    """Reweight the rows so that the positives are as rare among each model's rows as among all.

    Positives come a group at a time, so a fold that has any has too many. Where a group holds just
    one, leaving a row out of its own precision makes up for that already.
    """
    weights = scored.weights.copy()
    positives_by_group = np.bincount(scored.units, is_positive)
    # It is 0 if no group has two positives, and nears 1 as they come in larger groups.
    clustering = 1 - positives_by_group.sum() / (positives_by_group @ positives_by_group)
    overall_odds = (weights @ is_positive) / (weights @ ~is_positive)
    for rows in scored.ranked_together:
        odds = (weights[rows] @ is_positive[rows]) / (weights[rows] @ ~is_positive[rows])
        if 0 < odds < np.inf:
            weights[rows] *= np.where(is_positive[rows], 1, (odds / overall_odds) ** clustering)
    return weights


def _one_against_the_rest(
    terms_of: Callable[[_Ranking], _Terms], scored: Scored, code: int
) -> np.ndarray:
    """Return the rows' parts in the metric, with this class as the positive one."""
    scores = scored.score_for(code)
    is_positive = scored.y == code
    weights = scored.weights
    corrects_precision = terms_of is _precision_terms and scored.is_corrected
    if corrects_precision and scored.data.groups is not None:
        weights = _weights_at_overall_rate(scored, is_positive)

    row_scores = np.zeros(len(scores))
    effects = np.zeros(len(scores))
    weights_in_mean = np.zeros(len(scores))
    for rows in scored.ranked_together:
        ranking = _Ranking.of(scores[rows], is_positive[rows], weights[rows])
        if not (ranking.positives.any() and ranking.negatives.any()):
            continue
        terms = terms_of(ranking)
        weights_in_mean[rows] = weights[rows] * is_positive[rows]
        effects[rows] = weights[rows] * np.where(
            is_positive[rows],
            terms.effect_of_positive[ranking.rank],
            terms.effect_of_negative[ranking.rank],
        )
        if corrects_precision:
            row_scores[rows] = _precision_without_own_row(
                ranking, rows, scores, is_positive, weights
            )
        else:
            row_scores[rows] = terms.score[ranking.rank]
    value = weights_in_mean @ row_scores / weights_in_mean.sum()
    # A row moves the metric by its own score, and by its effect on the other rows' scores.
    return value + (weights_in_mean * (row_scores - value) + effects) / weights_in_mean.mean()


def _mean_over_classes(terms_of: Callable[[_Ranking], _Terms], scored: Scored) -> np.ndarray:
    """Average over the classes for which the rows define the metric."""
    codes = np.unique(scored.y) if scored.focus_class is None else [scored.focus_class]
    total = np.zeros(len(scored.y))
    count = 0
    for code in codes:
        parts = _one_against_the_rest(terms_of, scored, code)
        if np.isfinite(parts).all():
            total += parts
            count += 1
    return total / (count or np.nan)


_ranking_metric = partial(
    Metric, task="classification", best=1.0, worst=0.0, needs_rivals=True, family="rank"
)
ROC_AUC = _ranking_metric("AUC", partial(_mean_over_classes, _auc_terms))
AVERAGE_PRECISION = _ranking_metric(
    "average precision", partial(_mean_over_classes, _precision_terms), has_positive_class=True
)
