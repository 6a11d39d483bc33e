"""Which labels a classifier is given, and whether its result depends on them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils.multiclass import type_of_target

from ...errors import InputError, suggest
from .traits import all_parts_from, any_part_from, parameters

# These parameters name a class, or count on the sorted order of the labels.
_PARAMETERS_WITH_LABELS = (
    *("class_weight", "priors", "class_prior", "constant", "scale_pos_weight", "monotonic_cst"),
    *("scoring", "param_grid", "param_distributions", "pos_label"),
)
# Estimators from elsewhere may give the label 1 a meaning of their own.
_LIBRARIES_BLIND_TO_LABELS = ("sklearn", "learning_capacity")


def depends_on_labels(model: Any) -> bool:
    """Whether renaming the classes could change more than a tie or a random draw."""
    if not all_parts_from(model, *_LIBRARIES_BLIND_TO_LABELS):
        return True
    return bool(_parameters_with_labels(model)) or any_part_from(model, "sklearn.frozen")


def takes_only_codes(model: Any) -> bool:
    """Whether the model is known to need the labels 0, 1, 2 and so on."""
    return any_part_from(model, "xgboost", "skorch")


def namings(
    model: Any, labels: np.ndarray, ranks: np.ndarray, y: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield arrays of what to call each class, in the order in which to try them.

    First come the user's `labels`, then their `ranks` in sorted order, and then their ranks among
    the classes in the training codes `y`, which XGBoost demands. scikit-learn gets ranks only for
    labels that it cannot take, such as 0.5 and 1.5.
    """
    yield labels
    if all_parts_from(model, *_LIBRARIES_BLIND_TO_LABELS) and _are_valid_labels(labels):
        return
    if ranks.tolist() != labels.tolist():
        yield ranks
    present_ranks = np.unique(ranks[y])
    if len(present_ranks) < len(labels):
        is_present = np.isin(ranks, present_ranks)
        yield np.where(is_present, np.searchsorted(present_ranks, ranks), -1)


def _are_valid_labels(labels: np.ndarray) -> bool:
    """Whether scikit-learn takes these values for classes."""
    try:
        # Repeating them avoids a warning that every row has its own class.
        return type_of_target(labels.repeat(3)) in ("binary", "multiclass")
    except (TypeError, ValueError):
        return False


def rename_in_parameters(model: Any, new_names: dict[Any, int]) -> Any:
    """Replace the labels in the model's `class_weight` and `constant`, and return the model."""
    changes: dict[str, Any] = {}
    for name, value in _parameters_with_labels(model).items():
        try:
            if name.endswith("class_weight") and isinstance(value, dict):
                changes[name] = {new_names[label]: weight for label, weight in value.items()}
            elif name.endswith("constant"):
                changes[name] = new_names[value]
        except KeyError as error:
            raise InputError(
                f"{name} names the class {error}, which y does not hold. "
                f"{suggest(str(error.args[0]), map(str, new_names))}"
            ) from None
    return model.set_params(**changes) if changes else model


def _parameters_with_labels(model: Any) -> dict[str, Any]:
    """Return the parameters that are set and may refer to a class."""
    selected = {}
    for name, value in parameters(model).items():
        is_balanced = isinstance(value, str) and value.startswith("balanced")
        if (
            name.rpartition("__")[2] in _PARAMETERS_WITH_LABELS
            and value is not None
            and not is_balanced
        ):
            selected[name] = value
    return selected
