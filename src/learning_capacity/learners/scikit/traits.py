"""Inspects a user's estimator: its parts, its task, and what it expects of its data."""

from contextlib import suppress
from typing import Any

from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from ..base import Learner

# For each wrapper, the attribute with the estimator that predicts. A search has `best_estimator_`.
_WRAPPED_ATTRIBUTES = {
    "FrozenEstimator": "estimator",
    "RFE": "estimator_",
    "RFECV": "estimator_",
    "SelfTrainingClassifier": "estimator_",
    "FixedThresholdClassifier": "estimator_",
    "TunedThresholdClassifierCV": "estimator_",
}
_KNOWN_LIBRARIES = ("sklearn", "learning_capacity", "xgboost", "lightgbm", "catboost")


def last_step(model: Any) -> Any:
    """Return the last step of a Pipeline, however nested, or else the model itself."""
    while hasattr(model, "steps"):
        _, model = model.steps[-1]
    return model


def final_step(model: Any) -> Any:
    """Return the estimator that predicts, inside Pipelines and fitted wrappers such as searches."""
    inner = model.steps[-1][1] if isinstance(model, Pipeline) else wrapped_estimator(model)
    return model if inner is None else final_step(inner)


def wrapped_estimator(model: Any) -> Any:
    """Return the estimator that a wrapper passes its predictions to, or None."""
    attribute = _WRAPPED_ATTRIBUTES.get(type(model).__name__, "best_estimator_")
    return getattr(model, "__dict__", {}).get(attribute)


def name_of(model: Any) -> str:
    """Return a name for messages: a function's name, or the class of a model or its last step."""
    model = last_step(model)
    if isinstance(model, Learner):
        return getattr(model, "name", "model")
    return getattr(model, "__name__", type(model).__name__)


def parameters(model: Any) -> dict[str, Any]:
    """Return `get_params()`, or nothing for a model without it."""
    if hasattr(model, "get_params") and not isinstance(model, type):
        return model.get_params()
    return {}


def parts(model: Any) -> list[Any]:
    """Return the model and all the estimators inside it."""
    return [part for part in [model, *parameters(model).values()] if hasattr(part, "fit")]


def all_parts_from(model: Any, *packages: str) -> bool:
    return all(_is_from(part, packages) for part in parts(model))


def any_part_from(model: Any, *packages: str) -> bool:
    return any(_is_from(part, packages) for part in parts(model))


def _is_from(estimator: Any, packages: tuple[str, ...]) -> bool:
    module = type(estimator).__module__
    return any(module == package or module.startswith(f"{package}.") for package in packages)


def is_from_libraries(model: Any) -> bool:
    """Whether all its parts come from libraries that we know, and none is the user's own."""
    return all_parts_from(model, *_KNOWN_LIBRARIES)


def is_ours_alone(model: Any) -> bool:
    """Whether it is our preprocessing and a plain model, with no code of the user's."""
    if not (hasattr(model, "steps") and _is_from(model.steps[0][1], ("learning_capacity",))):
        return False
    settings = [value for name, value in parameters(model).items() if "__" in name]
    are_plain = all(isinstance(value, bool | int | float | str | None) for value in settings)
    return are_plain and all_parts_from(model, "sklearn", "learning_capacity")


def declared_task(model: Any) -> str | None:
    """Return the name of the task that the model is for, or None if it does not say."""
    model = last_step(model)
    if isinstance(model, type):
        return None
    with suppress(AttributeError):  # it has no tags
        if is_regressor(model):
            return "regression"
        if is_classifier(model):
            return "classification"
    return "classification" if hasattr(model, "predict_proba") else None


def gives_only_votes(model: Any) -> bool:
    """Whether the model predicts labels, but no probabilities."""
    model = last_step(model)
    return hasattr(model, "predict") and not hasattr(model, "predict_proba")


def is_pairwise(model: Any) -> bool:
    """Whether the model takes a precomputed kernel or distances in place of features."""
    try:
        return bool(get_tags(model).input_tags.pairwise)
    except (AttributeError, TypeError):
        return False


def is_semi_supervised(model: Any) -> bool:
    return any_part_from(model, "sklearn.semi_supervised")


def group_splitters(model: Any) -> dict[str, Any]:
    """Return the parameters that hold an inner cross-validation by groups."""
    return {
        name: value
        for name, value in parameters(model).items()
        if name.rpartition("__")[2] == "cv" and "Group" in type(value).__name__
    }
