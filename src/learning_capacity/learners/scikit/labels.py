"""What a user's estimator says about its task, and its parameters that refer to class labels."""

from typing import Any

import numpy as np

from ...errors import InputError, suggest

# These name a class, or count on the sorted order of the labels.
_LABELLED = (
    "class_weight",
    "priors",
    "class_prior",
    "constant",
    "scale_pos_weight",
    "monotonic_cst",
    "scoring",
    "param_grid",
    "param_distributions",
)
_BLIND_TO_ORDER = ("sklearn", "learning_capacity")


def declared_task(model: Any) -> str | None:
    from sklearn.base import is_classifier, is_regressor

    while hasattr(model, "steps"):
        model = model.steps[-1][1]
    if isinstance(model, type):
        return None
    if hasattr(model, "__sklearn_tags__") and is_regressor(model):
        return "regression"
    classifies = hasattr(model, "__sklearn_tags__") and is_classifier(model)
    return "classification" if classifies or hasattr(model, "predict_proba") else None


def depends_on_labels(model: Any) -> bool:
    """Whether class codes must follow the labels' sorted order for this model."""
    if isinstance(model, type):
        return False
    parts = [model, *(model.get_params().values() if hasattr(model, "get_params") else ())]
    packages = {type(part).__module__.partition(".")[0] for part in parts if hasattr(part, "fit")}
    # An estimator from elsewhere may give the label 1 a meaning of its own.
    return bool(_labelled(model)) or not packages.issubset(_BLIND_TO_ORDER)


def with_class_codes(model: Any, labels: np.ndarray) -> Any:
    """A copy whose parameters name classes by their codes, as the model will see them."""
    from sklearn.base import clone

    code = {label: index for index, label in enumerate(labels.tolist())}
    changes: dict[str, Any] = {}
    for name, value in _labelled(model).items() if code else ():
        try:
            if name.endswith("class_weight") and isinstance(value, dict):
                changes[name] = {code[label]: weight for label, weight in value.items()}
            elif name.endswith("constant"):
                changes[name] = code[value]
        except KeyError as error:
            raise InputError(
                f"{name} names the class {error}, which y does not hold. "
                f"{suggest(str(error.args[0]), code)}"
            ) from None
    return clone(model).set_params(**changes) if changes else model


def _labelled(model: Any) -> dict[str, Any]:
    if isinstance(model, type) or not hasattr(model, "get_params"):
        return {}
    return {
        name: value
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] in _LABELLED
        and value is not None
        and not (isinstance(value, str) and value.startswith("balanced"))
    }
