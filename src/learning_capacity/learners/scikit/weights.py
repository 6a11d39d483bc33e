"""Getting sample weights to every estimator that predicts, however deep it lies in a model."""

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

_WEIGHT = "sample_weight"
# These draw their rows by the weights if they must, and a frozen model does not train.
_SEE_TO_IT = (AdaBoostRegressor, BaggingClassifier, BaggingRegressor, FrozenEstimator)


def require_weights(model: Any) -> None:
    for predictor in _predictors(model):
        if not _takes_weights(predictor):
            raise InputError(
                f"{name_of(predictor)} takes no sample_weight, so it would be trained for other "
                f"rows than it is scored on. Use a model that takes weights. {SCORES_ONLY}"
            )


def fit_with_weights(model: Any, x: Any, y: Any, weights: np.ndarray) -> Any:
    """By an argument of `fit` where that reaches them all, and else by metadata routing."""
    if get_config()["enable_metadata_routing"]:  # the user has said where they go
        model.fit(x, y, sample_weight=weights)
        return model
    if argument := _argument(model):
        try:
            (fitted := copy.deepcopy(model)).fit(x, y, **{argument: weights})
            return fitted
        except ValueError as error:  # some take no argument without routing
            if "metadata_routing" not in str(error) and "not explicitly set" not in str(error):
                raise
    with config_context(enable_metadata_routing=True):
        _request_weights(model)
        model.fit(x, y, sample_weight=weights)
    return model


def _members(model: Any) -> list[Any]:
    """The estimators directly inside it that make its predictions."""
    if hasattr(model, "steps"):
        return [model.steps[-1][1]]
    if isinstance(model, _SEE_TO_IT):
        return []
    direct = [value for name, value in parameters(model).items() if "__" not in name]
    return [value for value in direct if hasattr(value, "fit") and _predicts(value)]


def _predicts(model: Any) -> bool:
    return hasattr(type(model), "predict") and not isinstance(model, type)


def _predictors(model: Any) -> list[Any]:
    return [inner for member in _members(model) for inner in _predictors(member)] or [model]


def _takes_weights(model: Any) -> bool:
    """Whether its `fit` names them, or hands what it is given to a base class that does."""
    for cls in type(model).__mro__:
        if "fit" in vars(cls):
            arguments = inspect.signature(cls.fit).parameters  # type: ignore[attr-defined]
            if _WEIGHT in arguments:
                return True
            if not any(each.kind is each.VAR_KEYWORD for each in arguments.values()):
                break
    # A text holds the place of a search's candidates. With no regressor, a linear one is used.
    return isinstance(model, (*_SEE_TO_IT, str, TransformedTargetRegressor))


def _argument(model: Any) -> str | None:
    inner = {_argument(member) for member in _members(model)}
    if hasattr(model, "steps"):
        return None if None in inner else f"{model.steps[-1][0]}__{inner.pop()}"
    if inner <= {_WEIGHT}:
        return _WEIGHT
    hands_on_any = not has_fit_parameter(model, _WEIGHT) and not hasattr(model, "estimators")
    return inner.pop() if hands_on_any and len(inner) == 1 else None


def _request_weights(model: Any) -> None:
    """Whatever predicts or scores asks for them, and whatever only transforms declines."""
    for part in parts(model):
        if has_fit_parameter(part, _WEIGHT) and hasattr(part, "set_fit_request"):
            part.set_fit_request(sample_weight=_predicts(part))
        if hasattr(part, "set_score_request") and not hasattr(part, "steps"):
            part.set_score_request(sample_weight=True)
        if isinstance(part, RFECV) and part.scoring is None:  # its default asks for none
            part.scoring = "accuracy" if is_classifier(part.estimator) else "r2"
        if isinstance(getattr(part, "scoring", None), str):
            part.scoring = get_scorer(part.scoring).set_score_request(sample_weight=True)
