"""scikit-learn's scorers, and users' own functions, as metrics with intervals.

The scorer itself is called on the stored predictions, so the value is scikit-learn's.

A row's *influence* is how far it moves the score, times the number of rows. A *unit* is a group of
rows that depend on each other, or else a single row. A *replay* builds stand-in models that give
stored predictions.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy import special

from ...data.dataset import Dataset
from ...errors import InputError
from ...files import digest
from ...store.fingerprint import describe
from . import METRICS
from .base import Metric, Scale, Scored, Unscorable
from .replay import REPLAYS, Replay
from .scorer_kinds import HOW_TO_STATE_A_RANGE, Scorer, as_scorer

# The number of random halves of the rows from which a scorer's influences are estimated.
DRAWS = 24
# A variance from so few draws is uncertain, for which Student's quantile allows.
_WIDENING = special.stdtrit(DRAWS - 1, 0.975) / special.ndtri(0.975)
# These scorers' influences are known exactly, which saves scoring the halves.
_BUILT_IN_TWINS = {
    "f1_macro": "f1",
    "precision_macro": "precision",
    "recall_macro": "balanced_accuracy",
    "f1_micro": "accuracy",
    "precision_micro": "accuracy",
    "recall_micro": "accuracy",
    "recall_weighted": "accuracy",
    "matthews_corrcoef": "mcc",
    "neg_mean_absolute_error": "mae",
    "neg_root_mean_squared_error": "rmse",
}
# Gives the score of the rows at some positions, which may repeat.
ScoreOf = Callable[[np.ndarray], float]


def custom_metric(metric: Any, data: Dataset, positive: int | None) -> Metric:
    """Make a metric of a scorer, a scorer's name or a function, for this dataset.

    `positive` is the code of the class that a metric such as F1 is about.
    """
    scorer = as_scorer(metric)
    if scorer.needs_classes and not data.task.has_probabilities:
        raise InputError(f"{scorer.name} is for classification, and this is {data.task.name}.")
    replay = REPLAYS[data.task.name](scorer, data, positive)
    perfect_score = _perfect_score(scorer, replay)
    scale = Scale(
        scorer.name, best=perfect_score if scorer.best is None else scorer.best, worst=scorer.worst
    )
    is_share = data.task.has_probabilities and (scale.best, scale.worst) == (1, 0)
    return Metric(
        scorer.name,
        partial(_parts, scorer, replay, scale),
        task="both",
        best=scale.best,
        worst=scale.worst,
        family="count" if is_share else "",
        needs_rivals=data.task.has_probabilities,
        has_positive_class=scorer.has_positive_class,
        is_custom=True,
        code=digest(describe(getattr(scorer.call, "_score_func", scorer.name))),
    )


def _scoring(scorer: Scorer, model: Any, targets: np.ndarray, weights: Any) -> ScoreOf:
    """Return a function that scores a stand-in `model` on the rows at some positions."""

    def score(positions: np.ndarray) -> float:
        options = {} if weights is None else {"sample_weight": weights[positions]}
        try:
            with warnings.catch_warnings(action="ignore"):  # it is called hundreds of times
                return float(scorer.call(model, positions, targets[positions], **options))
        except Exception as error:
            raise Unscorable(f"{scorer.name} cannot score these predictions: {error}") from error

    return score


def _perfect_score(scorer: Scorer, replay: Replay) -> float:
    """Score perfect predictions, and refuse a scorer that is a sum over the rows."""
    data = replay.data
    all_rows = np.arange(len(data))
    targets = replay.targets(data.y)
    perfect = _scoring(scorer, replay.certain_model(data.y), targets, data.weights)
    best = round(perfect(all_rows), 12) + 0.0  # adding 0 turns -0 into 0
    if not math.isfinite(best):
        raise InputError(f"{scorer.name} has no best value, from which a forecast could count.")

    # A sum of mistakes is 0 for perfect predictions, so random ones are tried too.
    shuffled = np.random.RandomState(0).permutation(data.y)
    random = _scoring(scorer, replay.certain_model(shuffled), targets, data.weights)
    for score in (perfect, random):
        once = score(all_rows)
        twice = score(np.tile(all_rows, 2))
        if abs(once) > 1e-9 and math.isclose(twice, 2 * once, rel_tol=1e-3):
            raise InputError(f"{scorer.name} grows with the number of rows. Divide it by that.")
    return best


def _parts(scorer: Scorer, replay: Replay, scale: Scale, scored: Scored) -> np.ndarray:
    """Return a number for each row. Their mean is the score, and they vary as its influences do."""
    weights = None if scored.data.weights is None else scored.weights
    score = _scoring(scorer, replay.stored_model(scored), replay.targets(scored.y), weights)
    value = score(np.arange(len(scored.y)))
    # Better than the best value, by more than rounding.
    if scale.shortfall(value) < -1e-6 * (1 + abs(scale.best)):
        raise InputError(
            f"{scale.title} is {value:g} for some predictions, which is beyond its best value, "
            f"{scale.best:g}. State its direction and range with {HOW_TO_STATE_A_RANGE}."
        )
    if not (scored.is_corrected and math.isfinite(value)):
        return np.full(len(scored.y), value)
    twin = _BUILT_IN_TWINS.get(scorer.name) if scorer.is_from_library else None
    if twin and METRICS[twin].suits(scored.data):
        influences = _influences_of_twin(scorer.name, scored)
    else:
        influences = _random_influences(score, scored)
        if len(scored.rows_by_model) > 1:
            _set_each_models_mean(influences, score, value, scored)
    return value + influences - influences.mean()


def _influences_of_twin(name: str, scored: Scored) -> np.ndarray:
    """Return the rows' parts in the built-in metric that equals this scorer, or its negative."""
    # With no positive class, two classes are averaged as more are.
    as_in_scikit_learn = replace(scored, positive=None, is_corrected=False)
    parts = METRICS[_BUILT_IN_TWINS[name]].parts(as_in_scikit_learn)
    return -parts if name.startswith("neg_") else parts


def _random_influences(score: ScoreOf, scored: Scored) -> np.ndarray:
    """Estimate a vector that has the length of the rows' influences ψ, and is linear in them.

    Counting a random half of the N rows twice moves the score by z = Σ εψ / 3N, for signs ε. The
    sum of εz over many draws is such a vector. The signs go with the rows, or their groups, so
    that two sizes or two models can be compared row by row.
    """
    all_rows = np.arange(len(scored.y))
    signs = _random_signs(len(scored.data))[:, scored.units]
    scores = np.array([score(np.append(all_rows, all_rows[draw > 0])) for draw in signs])
    unit_sizes = np.bincount(scored.units)
    influences = 3 * (scores - scores.mean()) @ signs / unit_sizes[scored.units]
    length = math.sqrt((DRAWS - 1) * np.count_nonzero(unit_sizes))
    return influences * _WIDENING * len(all_rows) / length


def _set_each_models_mean(
    influences: np.ndarray, score: ScoreOf, value: float, scored: Scored
) -> None:
    """Shift each model's influences in place, to what counting its rows twice really does."""
    all_rows = np.arange(len(scored.y))
    for rows in scored.rows_by_model:
        share = len(all_rows[rows]) / len(all_rows)
        # Counting a share s of the rows twice moves the score by s / (1 + s) of their mean
        # influence.
        mean_influence = (score(np.append(all_rows, all_rows[rows])) - value) * (1 + 1 / share)
        influences[rows] += mean_influence - influences[rows].mean()


@lru_cache(maxsize=1)
def _random_signs(rows: int) -> np.ndarray:
    """Return ±1 by draw and row. They are the same for every model, to keep those paired."""
    return 2 * np.random.RandomState(0).randint(2, size=(DRAWS, rows), dtype=np.int8) - 1
