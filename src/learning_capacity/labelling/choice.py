"""Which rows to label next: those whose two likeliest classes are closest, and a few at random."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import paired_euclidean_distances

from ..data.dataset import Dataset
from ..learners.scikit.preprocess import encoder_for
from ..learners.user_model import learner_for_task
from ..measure.cells import Cells
from ..outcome import Outcome
from ..protocols.cell import Cell, Split

# This share of a round is random. Those rows can be test rows, which keeps the scores honest.
RANDOM_SHARE = 0.15
# A round adds this share to the rows in hand. One large batch would lose most of the gain.
_ROUND_SHARE = 0.25
_SMALLEST_ROUND = 20
# Near-duplicates are closer than this share of the usual distance between two rows.
_NEAR = 0.2
# A round is picked from so many times its size of the least certain rows.
_SHORTLIST_FACTOR = 4
_PAIRS_SAMPLED = 1000


def round_size(rows_in_hand: float) -> int:
    """Return the most rows to label before measuring again."""
    return max(round(_ROUND_SHARE * rows_in_hand), _SMALLEST_ROUND)


def margins(
    model: Any,
    labelled: Dataset,
    training_rows: np.ndarray,
    features: pd.DataFrame,
    seed: int,
    n_jobs: int | None,
) -> np.ndarray | None:
    """Train on some labelled rows, and return each candidate's gap between its two top classes.

    `features` has the training rows and then the candidates. It is None if training failed.
    """
    count = len(training_rows)
    # The candidates need some label to be scored at all. It has no effect on their margins.
    rows = np.resize(training_rows, len(features))
    data = Dataset(
        features,
        labelled.y[rows],
        labelled.classes,
        labels=labelled.labels,
        given=labelled.targets(rows).reset_index(drop=True),
        weights=None if labelled.training_weights is None else labelled.training_weights[rows],
    )
    train, test = np.split(np.arange(len(features)), [count])
    # Models stop early on their last rows, which here would be the chosen ones.
    train = np.random.default_rng(seed).permutation(train)
    split = Split(Cell.in_replicate(0, count), train, test, model_seed=seed % 2**31)
    (outcome,) = (
        Cells(learner_for_task(model, data.task.name), data).obtain([split], n_jobs).values()
    )
    return _margins_of(outcome) if len(outcome.rows) else None


def choose(
    margins: np.ndarray, features: pd.DataFrame, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the candidates that the model chooses, and of the random ones.

    The random ones are drawn first, or they would lack the hardest rows.

    `margins` has each candidate's gap between its two likeliest classes, and `count` is the number
    to pick in all. The model takes the smallest margins, and skips near-duplicates.
    """
    shuffled = rng.permutation(len(margins))
    at_random, others = np.split(shuffled, [int(np.ceil(RANDOM_SHARE * count))])
    wanted = count - len(at_random)
    shortlist = others[np.argsort(margins[others], kind="stable")][: _SHORTLIST_FACTOR * wanted]
    if not wanted:
        return shortlist, at_random

    # Random pairs give the usual distance. They are encoded with the shortlist, on one scale.
    sample = rng.integers(len(features), size=2 * _PAIRS_SAMPLED)
    rows = features.iloc[np.concatenate([sample, shortlist])]
    points = encoder_for(rows, takes_sparse=True).fit_transform(rows)
    usual = paired_euclidean_distances(
        points[:_PAIRS_SAMPLED], points[_PAIRS_SAMPLED : len(sample)]
    )
    picked = _spaced_out(points[len(sample) :], wanted, least_distance=_NEAR * np.median(usual))
    return shortlist[picked], at_random


def _margins_of(outcome: Outcome) -> np.ndarray:
    """Return each row's gap between its two highest probabilities."""
    # The stored log-probabilities are those of the row's label, and of its likeliest rivals.
    log_p = np.column_stack([outcome.score, outcome.rival_scores.reshape(len(outcome.rows), -1)])
    second, first = np.exp(np.sort(log_p, axis=1)[:, -2:]).T
    return first - second


def _spaced_out(points: Any, count: int, least_distance: float) -> np.ndarray:
    """Take the first points that are not near an earlier pick, and others if those run out."""
    is_skipped = np.zeros(points.shape[0], bool)
    block = 256  # points at a time, to bound the memory for distances
    for start in range(0, len(is_skipped), block):
        is_near = pairwise_distances(points[start : start + block], points) <= least_distance
        for index, neighbours in enumerate(is_near, start):
            if not is_skipped[index]:
                is_skipped[index + 1 :] |= neighbours[index + 1 :]
        if np.sum(~is_skipped[: start + block]) >= count:
            break
    return np.argsort(is_skipped, kind="stable")[:count]
