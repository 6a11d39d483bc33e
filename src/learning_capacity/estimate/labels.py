"""Of two classes, the positive one: that which F1 and average precision are about."""

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError, suggest

_YES = ("1", "1.0", "true", "yes")


def positive_class(data: Dataset, label: object = None) -> int:
    """The code of the class that `pos_label` names. By default 1, true or yes, or the rarer."""
    names = [str(name) for name in data.names.tolist()]
    if data.classes != 2:
        if label is not None:
            raise InputError("pos_label is for a target with two classes. Leave it out.")
        return 0
    if label is None:
        counts = np.bincount(data.y, minlength=2)
        return max((0, 1), key=lambda c: (names[c].lower() in _YES, -counts[c], data.ranks[c]))
    if label in data.names.tolist():
        return data.names.tolist().index(label)
    if isinstance(label, bool):  # as YAML reads a bare Yes or No
        spelt = ("true", "yes", "on") if label else ("false", "no", "off")
        label = next((name for name in names if name.lower() in spelt), label)
    if str(label) not in names:
        raise InputError(f"There is no class {label!r}. {suggest(str(label), names)}")
    return names.index(str(label))
