"""Recognising what a user gave as a metric: a scorer, its name, or a function."""

import inspect
import math
import re
from dataclasses import dataclass
from typing import Any

from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from ...errors import InputError, suggest
from . import METRICS
from .own import OwnMetric, function_name

HOW_TO_STATE_A_RANGE = "own_metric(function, best=..., worst=...), or sklearn.metrics.make_scorer"

# Each of these is matched against the name of a scorer, or of one of scikit-learn's functions.
_FOR_REGRESSION = re.compile("error|deviance|variance|r2|pinball|tweedie")
_LOWER_IS_BETTER = re.compile("_(error|loss|deviance)$|^brier")
_WORST_IS_ZERO = re.compile("f1|fbeta|precision|recall|jaccard|top_k|roc_auc|accuracy|average_prec")
_OF_PROBABILITIES = re.compile("(d2_)?(log_loss|brier)|roc_auc|average_precision|top_k")
_OF_ONE_CLASS = ("jaccard", "neg_negative_likelihood_ratio")
_WITHOUT_A_CURVE = {
    "max_error": "it grows with the test set. Use mae",
    "positive_likelihood_ratio": "it has no best value. Use precision",
}


@dataclass(frozen=True)
class Scorer:
    """A scikit-learn scorer, with what is known about it before it has seen any data."""

    name: str
    # A function of (estimator, X, y).
    call: Any
    worst: float
    # None where it is found by scoring perfect predictions.
    best: float | None = None
    # Whether it is known to be one of scikit-learn's metrics for classes.
    needs_classes: bool = False
    # Whether it takes the class that is labelled 1 as the positive one, with no way to say another.
    takes_1_as_positive: bool = False
    # Whether its value is about that class.
    has_positive_class: bool = False
    # Whether `name` is that of one of scikit-learn's own scorers.
    is_from_library: bool = False


def as_scorer(metric: Any) -> Scorer:
    """Recognise a metric that is not built in, or refuse it with the reason."""
    scorer = _recognise(metric)
    for name, reason in _WITHOUT_A_CURVE.items():
        if name in scorer.name:
            raise InputError(f"{scorer.name} has no curve to forecast: {reason}.")
    return scorer


def _recognise(metric: Any) -> Scorer:
    """Turn a scorer, its name or a metric function into a `Scorer`, or refuse it."""
    if isinstance(metric, str):
        return _from_name(metric)
    if isinstance(metric, OwnMetric):
        return Scorer(metric.name, make_scorer(metric.function), metric.worst, metric.best)
    if not callable(metric):
        raise InputError(f"A metric is a name, a scorer or a function, not {metric!r}.")
    if type(metric).__module__.startswith("sklearn."):
        return Scorer(_name_of_scorer(metric), metric, worst=-math.inf)

    function = getattr(metric, "func", metric)  # it may be a functools.partial
    if getattr(function, "__module__", "").startswith("sklearn.metrics"):
        return _from_library_function(metric, function.__name__)
    parameters = inspect.signature(metric).parameters.values()
    required = sum(parameter.default is parameter.empty for parameter in parameters)
    if required == 3:  # (estimator, X, y)
        raise InputError(
            f"{function_name(metric)} takes the model and X, and only predictions are kept. Give "
            f"a function of (y_true, y_pred) to {HOW_TO_STATE_A_RANGE}."
        )
    raise InputError(
        f"It is not known whether higher or lower is better in {function_name(metric)}. State its "
        f"direction and range with {HOW_TO_STATE_A_RANGE} with greater_is_better."
    )


def _from_name(name: str) -> Scorer:
    """Look up one of scikit-learn's scorers. In all of them, higher is better."""
    if name not in get_scorer_names():
        hint = suggest(name, [*METRICS, *get_scorer_names()])
        raise InputError(f"There is no metric {name!r}. {hint}")
    return Scorer(
        name,
        get_scorer(name),
        worst=0.0 if _WORST_IS_ZERO.match(name) else -math.inf,
        needs_classes=not _FOR_REGRESSION.search(name),
        is_from_library=True,
        has_positive_class=name in _OF_ONE_CLASS,
        takes_1_as_positive=name in (*_OF_ONE_CLASS, "neg_brier_score", "d2_brier_score"),
    )


def _from_library_function(function: Any, library_name: str) -> Scorer:
    """Wrap one of scikit-learn's functions, whose direction follows from its name."""
    if _WORST_IS_ZERO.match(library_name):
        worst = 0.0
    elif _LOWER_IS_BETTER.search(library_name):
        worst = math.inf
    else:
        worst = -math.inf
    response = "predict"
    if _OF_PROBABILITIES.match(library_name):
        response = "predict_proba"
    elif library_name == "hinge_loss":
        response = "decision_function"
    return Scorer(
        function_name(function),
        make_scorer(function, response_method=response),
        worst,
        needs_classes=not _FOR_REGRESSION.search(library_name),
    )


def _name_of_scorer(scorer: Any) -> str:
    """Shorten the repr of what `make_scorer` returns to its function and that one's options."""
    text = repr(scorer)
    name = text.removeprefix("make_scorer(").removesuffix(")")
    name = re.sub(r", (greater_is_better|response_method)=(\(.*?\)|[^,)]*)", "", name)
    if "greater_is_better=False" in text:
        return f"minus {name}"
    return name
