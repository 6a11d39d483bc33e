"""Passes sample weights to every estimator that predicts, however deep it lies in a model."""

import copy
import inspect
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import AdaBoostRegressor, BaggingClassifier, BaggingRegressor
from sklearn.feature_selection import RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer
from sklearn.utils.validation import has_fit_parameter

from ...errors import InputError
from ..base import SCORES_ONLY
from .traits import name_of, parameters, parts

_SAMPLE_WEIGHT = "sample_weight"
# Their members need not take weights: they resample the rows instead, or do not train at all.
_HANDLE_WEIGHTS_THEMSELVES = (
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    FrozenEstimator,
)


def require_weights(model: Any) -> None:
    """Refuse a model in which some estimator that predicts takes no sample weights."""
    for predictor in _innermost_predictors(model):
        if not _takes_weights(predictor):
            raise InputError(
                f"{name_of(predictor)} takes no sample_weight, so it would be trained for other "
                f"rows than it is scored on. Use a model that takes weights. {SCORES_ONLY}"
            )


def fit_with_weights(model: Any, x: Any, y: Any, weights: np.ndarray) -> Any:
    """Return the fitted model. The weights go by an argument of `fit`, or by metadata routing."""
    if get_config()["enable_metadata_routing"]:  # the user has said where they go
        model.fit(x, y, sample_weight=weights)
        return model

    argument = _weight_argument(model)
    if argument:
        attempt = copy.deepcopy(model)  # a failed attempt must leave nothing half fitted
        try:
            attempt.fit(x, y, **{argument: weights})
            return attempt
        except ValueError as error:
            needs_routing = "metadata_routing" in str(error) or "not explicitly set" in str(error)
            if not needs_routing:
                raise

    with config_context(enable_metadata_routing=True):
        _request_weights(model)
        model.fit(x, y, sample_weight=weights)
    return model


def _members(model: Any) -> list[Any]:
    """Return the estimators directly inside the model that make its predictions."""
    if hasattr(model, "steps"):
        _, last_step = model.steps[-1]
        return [last_step]
    if isinstance(model, _HANDLE_WEIGHTS_THEMSELVES):
        return []
    direct = [value for name, value in parameters(model).items() if "__" not in name]
    return [value for value in direct if hasattr(value, "fit") and _predicts(value)]


def _predicts(estimator: Any) -> bool:
    return hasattr(type(estimator), "predict") and not isinstance(estimator, type)


def _innermost_predictors(model: Any) -> list[Any]:
    members = _members(model)
    if not members:
        return [model]
    return [predictor for member in members for predictor in _innermost_predictors(member)]


def _takes_weights(model: Any) -> bool:
    """Whether its `fit` has a `sample_weight`, or passes `**kwargs` to a base class that has."""
    for cls in type(model).__mro__:
        if "fit" not in vars(cls):
            continue
        arguments = inspect.signature(cls.fit).parameters  # type: ignore[attr-defined]
        if _SAMPLE_WEIGHT in arguments:
            return True
        if not any(argument.kind is argument.VAR_KEYWORD for argument in arguments.values()):
            break
    # A string stands in for a step that a search fills. A TransformedTargetRegressor gets here only
    # without a regressor, and then uses a linear one.
    return isinstance(model, (*_HANDLE_WEIGHTS_THEMSELVES, str, TransformedTargetRegressor))


def _weight_argument(model: Any) -> str | None:
    """Return the argument of `fit` that reaches all predictors, such as "svc__sample_weight".

    Returns None if no single argument does.
    """
    member_arguments = {_weight_argument(member) for member in _members(model)}
    if hasattr(model, "steps"):
        step_name, _ = model.steps[-1]
        argument = member_arguments.pop()
        return None if argument is None else f"{step_name}__{argument}"
    if member_arguments <= {_SAMPLE_WEIGHT}:
        return _SAMPLE_WEIGHT
    # A search passes any argument on to its estimator. An ensemble passes only `sample_weight`.
    passes_any_on = not has_fit_parameter(model, _SAMPLE_WEIGHT) and not hasattr(
        model, "estimators"
    )
    if passes_any_on and len(member_arguments) == 1:
        return member_arguments.pop()
    return None


def _request_weights(model: Any) -> None:
    """Set up metadata routing: whatever predicts or scores gets the weights, and no transformer."""
    for part in parts(model):
        if has_fit_parameter(part, _SAMPLE_WEIGHT) and hasattr(part, "set_fit_request"):
            part.set_fit_request(sample_weight=_predicts(part))
        if hasattr(part, "set_score_request") and not hasattr(part, "steps"):
            part.set_score_request(sample_weight=True)
        if isinstance(part, RFECV) and part.scoring is None:  # its default scorer asks for none
            part.scoring = "accuracy" if is_classifier(part.estimator) else "r2"
        if isinstance(getattr(part, "scoring", None), str):
            part.scoring = get_scorer(part.scoring).set_score_request(sample_weight=True)
