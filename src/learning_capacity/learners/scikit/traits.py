"""What a user's estimator expects of its data: labels, groups, or a kernel."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.multiclass import type_of_target

from ...errors import InputError, suggest
from ..base import Learner

# These name a class, or count on the sorted order of the labels.
_LABELLED = (
    *("class_weight", "priors", "class_prior", "constant", "scale_pos_weight", "monotonic_cst"),
    *("scoring", "param_grid", "param_distributions", "pos_label"),
)
_BLIND_TO_LABELS = ("sklearn", "learning_capacity")


def name_of(model: Any) -> str:
    if hasattr(model, "steps"):
        return name_of(model.steps[-1][1])
    if isinstance(model, Learner):
        return getattr(model, "name", "model")
    return getattr(model, "__name__", type(model).__name__)


def parameters(model: Any) -> dict[str, Any]:
    has_some = hasattr(model, "get_params") and not isinstance(model, type)
    return model.get_params() if has_some else {}


def parts(model: Any) -> list[Any]:
    """The model, and the estimators inside it."""
    return [part for part in [model, *parameters(model).values()] if hasattr(part, "fit")]


def _comes_from(model: Any, *modules: str) -> list[bool]:
    homes = tuple(f"{module}." for module in modules)
    return [f"{type(part).__module__}.".startswith(homes) for part in parts(model)]


def declared_task(model: Any) -> str | None:
    while hasattr(model, "steps"):
        model = model.steps[-1][1]
    if isinstance(model, type):
        return None
    with suppress(AttributeError):  # it has no tags
        if is_regressor(model) or is_classifier(model):
            return "regression" if is_regressor(model) else "classification"
    return "classification" if hasattr(model, "predict_proba") else None


def gives_only_votes(model: Any) -> bool:
    while hasattr(model, "steps"):
        model = model.steps[-1][1]
    return hasattr(model, "predict") and not hasattr(model, "predict_proba")


def is_pairwise(model: Any) -> bool:
    with suppress(AttributeError, TypeError):
        return bool(get_tags(model).input_tags.pairwise)
    return False


def is_semi_supervised(model: Any) -> bool:
    return any(_comes_from(model, "sklearn.semi_supervised"))


def is_from_libraries(model: Any) -> bool:
    return all(_comes_from(model, *_BLIND_TO_LABELS, "xgboost", "lightgbm", "catboost"))


def takes_only_codes(model: Any) -> bool:
    return any(_comes_from(model, "xgboost", "skorch"))


def knows_labels(model: Any) -> bool:
    """Whether renaming the classes could change more than a tie or a draw."""
    # An estimator from elsewhere may give the label 1 a meaning of its own.
    foreign = not all(_comes_from(model, *_BLIND_TO_LABELS))
    return foreign or bool(_labelled(model)) or any(_comes_from(model, "sklearn.frozen"))


def namings(
    model: Any, labels: np.ndarray, ranks: np.ndarray, y: np.ndarray
) -> Iterator[np.ndarray]:
    """What to call each class, in the order in which to try it. `y` has the training set's codes.

    After the labels come their ranks, and then their ranks within the training set, which XGBoost
    demands. scikit-learn gets ranks only for labels that it cannot take, such as 0.5 and 1.5.
    """
    yield labels
    if all(_comes_from(model, *_BLIND_TO_LABELS)) and _are_ordinary(labels):
        return
    if ranks.tolist() != labels.tolist():
        yield ranks
    if len(present := np.unique(ranks[y])) < len(labels):
        yield np.where(np.isin(ranks, present), np.searchsorted(present, ranks), -1)


def _are_ordinary(labels: np.ndarray) -> bool:
    with suppress(TypeError, ValueError):
        return type_of_target(labels.repeat(3)) in ("binary", "multiclass")
    return False


def with_codes(model: Any, codes: dict[Any, int]) -> Any:
    """Make the model's parameters name the classes by these codes."""
    changes: dict[str, Any] = {}
    for name, value in _labelled(model).items() if codes else ():
        try:
            if name.endswith("class_weight") and isinstance(value, dict):
                changes[name] = {codes[label]: weight for label, weight in value.items()}
            elif name.endswith("constant"):
                changes[name] = codes[value]
        except KeyError as error:
            raise InputError(
                f"{name} names the class {error}, which y does not hold. "
                f"{suggest(str(error.args[0]), codes)}"
            ) from None
    return model.set_params(**changes) if changes else model


def _labelled(model: Any) -> dict[str, Any]:
    return {
        name: value
        for name, value in parameters(model).items()
        if name.rpartition("__")[2] in _LABELLED
        and value is not None
        and not (isinstance(value, str) and value.startswith("balanced"))
    }


def group_splitters(model: Any) -> dict[str, Any]:
    """The parameters that hold an inner cross-validation by groups."""
    return {
        name: value
        for name, value in parameters(model).items()
        if name.rpartition("__")[2] == "cv" and "Group" in type(value).__name__
    }
