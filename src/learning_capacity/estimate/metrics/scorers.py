"""scikit-learn's scorers, and users' own functions, as metrics.

The scorer itself is called, on a stand-in for the model that gives the stored predictions. Its
rows' influences are not known, so the rows get parts that vary as those would: see `_parts`.
"""

import inspect
import math
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from numbers import Real
from typing import Any

import numpy as np
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer
from sklearn.utils.metaestimators import available_if

from ...data.dataset import Dataset
from ...errors import InputError, suggest
from ...files import digest
from ...outcome import MOST_RIVALS
from ...store.fingerprint import describe
from . import METRICS
from .base import Metric, Scale, Scored

DRAWS = 24
_WIDENING = special.stdtrit(DRAWS - 1, 0.975) / special.ndtri(0.975)
# Each of these is matched against the name of a scorer, or of one of scikit-learn's functions.
_FOR_REGRESSION = re.compile("error|deviance|variance|r2|pinball|tweedie")
_FALLS = re.compile("_(error|loss|deviance)$|^brier")
_FROM_ZERO = re.compile("^(f1|fbeta|precision|recall|jaccard|top_k|roc_auc|accuracy|average_prec)")
_OF_PROBABILITIES = re.compile("^(d2_)?(log_loss|brier)|^(roc_auc|average_precision|top_k)")
_NO_CURVE = {
    "max_error": "it grows with the test set. Use mae",
    "positive_likelihood_ratio": "it has no best value. Use precision",
}
_OF_ONE_CLASS = ("jaccard", "neg_negative_likelihood_ratio")
_HOW = "own_metric(function, best=..., worst=...), or sklearn.metrics.make_scorer"


@dataclass(frozen=True)
class OwnMetric:
    function: Callable[..., float]
    best: float
    worst: float
    name: str


def own_metric(
    function: Callable[..., float], *, best: float, worst: float, name: str | None = None
) -> OwnMetric:
    """A function of (y_true, y_pred) with its range. `worst` may be infinite, on either side."""
    are_numbers = isinstance(best, Real) and isinstance(worst, Real)
    if not (callable(function) and are_numbers and math.isfinite(best) and abs(best - worst) > 0):
        raise InputError("own_metric takes a function, a finite `best`, and another `worst`.")
    return OwnMetric(function, float(best), float(worst), name or _name_of(function))


def as_metric(asked: Any, data: Dataset, positive: int) -> Metric:
    """What is not stated of its range is known: the best value is that of perfect predictions."""
    name, scorer, rises = _recognised(asked)
    key = asked if isinstance(asked, str) else _key_of(asked)
    for part in (part for part in _NO_CURVE if part in name):
        raise InputError(f"{name} has no curve to forecast: {_NO_CURVE[part]}.")
    if key and not data.classes and not _FOR_REGRESSION.search(key):
        raise InputError(f"{name} is for classification, and this is regression.")
    # A scorer's name cannot say which class is the positive one, so that class is called 1.
    order = np.argsort(data.ranks) if data.classes else np.empty(0, int)
    labels = np.array(data.names[order].tolist())  # scikit-learn is slow on arrays of objects
    if isinstance(asked, str) and data.classes:
        order = np.array([1 - positive, positive]) if data.classes == 2 else order
        labels = np.arange(data.classes)
    scoring = _Scoring(name, scorer, order, labels)
    best = scoring.of_perfect_predictions(data)
    worst = 0.0 if _FROM_ZERO.match(key) else -math.inf if rises else math.inf
    if isinstance(asked, OwnMetric):
        best, worst = asked.best, asked.worst
    return Metric(
        name,
        partial(_parts, scoring, Scale(name, best=best, worst=worst)),
        "classification" if data.classes else "regression",
        best=best,
        worst=worst,
        family="count" if data.classes and (best, worst) == (1, 0) else "",
        needs_rivals=data.classes > 0,
        has_positive_class=asked in _OF_ONE_CLASS,
        foreign=True,
        code=digest(describe(getattr(scorer, "_score_func", name))),
    )


def _recognised(asked: Any) -> tuple[str, Any, bool]:
    """Its name, a scorer for it, and whether higher is better."""
    if isinstance(asked, str):
        if asked not in get_scorer_names():
            hint = suggest(asked, [*METRICS, *get_scorer_names()])
            raise InputError(f"There is no metric {asked!r}. {hint}")
        return asked, get_scorer(asked), True
    if isinstance(asked, OwnMetric):
        return asked.name, make_scorer(asked.function), asked.best > asked.worst
    if not callable(asked):
        raise InputError(f"A metric is a name, a scorer or a function, not {asked!r}.")
    if type(asked).__module__.startswith("sklearn."):
        sign = "minus " if "greater_is_better=False" in repr(asked) else ""
        inner = re.sub(
            r"^make_scorer\(|\)$|, (greater_is_better|response_method)=(\(.*?\)|[^,)]*)",
            "",
            repr(asked),
        )
        return sign + inner, asked, True
    if key := _key_of(asked):
        response = "predict_proba" if _OF_PROBABILITIES.match(key) else "predict"
        return _name_of(asked), make_scorer(asked, response_method=response), not _FALLS.search(key)
    needed = [p for p in inspect.signature(asked).parameters.values() if p.default is p.empty]
    if len(needed) == 3:
        raise InputError(
            f"{_name_of(asked)} takes the model and X, and only predictions are kept. Give a "
            f"function of (y_true, y_pred) to {_HOW}."
        )
    raise InputError(
        f"It is not known whether higher or lower is better in {_name_of(asked)}. State its "
        f"direction and range with {_HOW} with greater_is_better."
    )


def _key_of(asked: Any) -> str:
    """The name of one of scikit-learn's functions, and else nothing."""
    function = getattr(asked, "func", asked)
    is_theirs = getattr(function, "__module__", "").startswith("sklearn.metrics")
    return getattr(function, "__name__", "") if is_theirs else ""


def _name_of(function: Any) -> str:
    settings = "".join(f", {k}={v!r}" for k, v in getattr(function, "keywords", {}).items())
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return ("metric" if name == "<lambda>" else name) + settings


class _Regressor(RegressorMixin, BaseEstimator):
    """Its X holds places among the stored predictions."""

    said: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.said[X]


class _Classifier(ClassifierMixin, BaseEstimator):
    classes_: np.ndarray
    said: np.ndarray
    decisions: np.ndarray | None
    probabilities: Callable[[], np.ndarray]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.said[X]

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.probabilities()[X]

    @available_if(lambda self: self.decisions is not None)
    def decision_function(self, X: np.ndarray) -> np.ndarray:
        assert self.decisions is not None
        return self.decisions[X]


@dataclass(frozen=True, eq=False)
class _Scoring:
    """`order` has the classes' codes as the scorer sorts them, and `labels` what it calls them."""

    name: str
    scorer: Any
    order: np.ndarray
    labels: np.ndarray

    def on(self, scored: Scored) -> Callable[[np.ndarray], float]:
        """The score of some places among these rows."""
        outcome, y = scored.outcome, scored.y
        weights = None if scored.data.weights is None else scored.weights
        if not scored.data.classes:
            return partial(self._score, self._regressor(y - outcome.score), y, weights)

        @lru_cache
        def probabilities() -> np.ndarray:
            if not scored.has_probabilities:
                raise ValueError("it needs probabilities, and the model has no predict_proba")
            if scored.data.classes > MOST_RIVALS + 1:
                raise ValueError(f"only {MOST_RIVALS + 1} probabilities of a row are kept")
            return special.softmax(scored.log_p[:, self.order], axis=1)

        decisions = None
        if len(self.order) == 2 and scored.has_decisions:
            decisions = np.clip(scored.score_for(self.order[1]), -1e30, 1e30)
        model = self._classifier(outcome.predicted, decisions, probabilities)
        return partial(self._score, model, self._named(y), weights)

    def of_perfect_predictions(self, data: Dataset) -> float:
        """It also refuses a sum over the rows, which may show only where there are mistakes."""
        every = np.arange(len(data))
        perfect = self._of_saying(data, data.y)
        if not math.isfinite(best := round(perfect(every), 12) + 0.0):
            raise InputError(f"{self.name} has no best value, from which a forecast could count.")
        for score in (perfect, self._of_saying(data, np.random.RandomState(0).permutation(data.y))):
            once, twice = score(every), score(np.tile(every, 2))
            if abs(once) > 1e-9 and math.isclose(twice, 2 * once, rel_tol=1e-3):
                raise InputError(f"{self.name} grows with the number of rows. Divide it by that.")
        return best

    def _of_saying(self, data: Dataset, said: np.ndarray) -> Callable[[np.ndarray], float]:
        if not data.classes:
            return partial(self._score, self._regressor(said), data.y, data.weights)
        decisions = np.where(said == self.order[1], 1.0, -1.0) if data.classes == 2 else None
        model = self._classifier(said, decisions, lambda: 1.0 * (said[:, None] == self.order))
        return partial(self._score, model, self._named(data.y), data.weights)

    def _named(self, codes: np.ndarray) -> np.ndarray:
        return self.labels[np.argsort(self.order)[codes]]

    def _regressor(self, said: np.ndarray) -> _Regressor:
        (model := _Regressor()).said = said
        return model

    def _classifier(self, said: np.ndarray, decisions: Any, probabilities: Any) -> _Classifier:
        model = _Classifier()
        model.classes_, model.said = self.labels, self._named(said)
        model.decisions, model.probabilities = decisions, probabilities
        return model

    def _score(self, model: Any, y: np.ndarray, weights: Any, places: np.ndarray) -> float:
        weighted = {} if weights is None else {"sample_weight": weights[places]}
        try:
            with warnings.catch_warnings(action="ignore"):  # it is called hundreds of times
                return float(self.scorer(model, places, y[places], **weighted))
        except Exception as error:
            raise InputError(f"{self.name} cannot score these predictions: {error}") from error


def _parts(scoring: _Scoring, scale: Scale, scored: Scored) -> np.ndarray:
    """Their mean is the score, and they vary between rows and models as its influences do.

    Counting a random half of the rows twice moves the score by z = Σ εψ / 3N, for signs ε and
    influences ψ. So Σ εz over many such draws has the length of ψ, and is linear in it. The signs
    go with the rows, or their groups, so that two sizes or two models can be compared row by row.
    """
    score, rows = scoring.on(scored), scored.outcome.rows
    value = score(every := np.arange(len(rows)))
    if scale.shortfall(value) < -1e-6 * (1 + abs(scale.best)):
        raise InputError(
            f"{scale.title} is {value:g} for some predictions, which is beyond its best value, "
            f"{scale.best:g}. State its direction and range with {_HOW}."
        )
    if not (scored.is_corrected and math.isfinite(value)):
        return np.full(len(rows), value)
    units = rows if scored.data.groups is None else scored.data.groups[rows]
    signs, sizes = _signs(len(scored.data))[:, units], np.bincount(units)
    moves = 3 * np.array([score(np.r_[every, every[own > 0]]) for own in signs])
    parts = (moves - moves.mean()) @ signs / sizes[units]
    parts *= _WIDENING * len(rows) / math.sqrt((DRAWS - 1) * np.count_nonzero(sizes))
    for own in scored.stretches if len(scored.stretches) > 1 else ():
        share = len(every[own]) / len(rows)
        parts[own] += (score(np.r_[every, every[own]]) - value) * (1 + 1 / share) - parts[
            own
        ].mean()
    return value + parts - parts.mean()


@lru_cache(maxsize=1)
def _signs(rows: int) -> np.ndarray:
    return 2 * np.random.RandomState(0).randint(2, size=(DRAWS, rows), dtype=np.int8) - 1
