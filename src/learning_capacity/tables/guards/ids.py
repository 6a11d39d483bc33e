"""Proposes columns that name the person or thing which several rows are about.

The *probe* is a cheap model. A column's *leak* is the share of its squared error that rows with the
same value give away about each other.
"""

import numpy as np
import pandas as pd

from ..codes import are_whole
from ..column_names import named_like_category, named_like_id, named_like_person, time_words
from .probe import Probe, group_sizes

_FEW_VALUES = 20  # up to so many, the values of a column are categories
_MANY_VALUES = 100
_FEWEST_SUBJECTS = 5
_FEW_ROWS = 12  # to a value. With more, it may well be a category, and must leak more to count
_LEAST_LEAK = 0.15  # of the squared error
_LEAST_LEAK_OF_A_NAMED_ID = 0.02
_LEAST_LEAK_OF_A_CATEGORY = 0.4


def could_be_id(values: pd.Series) -> bool:
    """Whether it has repeated values, and so many that a new row may well have a new one."""
    if values.dtype.kind == "f" and not are_whole(values):
        return False
    name = str(values.name)
    sizes = np.bincount(pd.factorize(values)[0] + 1)[1:]  # without the blanks
    repeats = sizes.sum() - len(sizes)
    if repeats < max(3, 0.005 * len(values)):  # too few to flatter a score
        return False
    effective_count = sizes.sum() ** 2 / (sizes**2).sum()  # a few common values count as few
    if named_like_person(name):
        return len(sizes) >= _FEWEST_SUBJECTS
    if named_like_id(name):
        return len(sizes) > _FEW_VALUES
    is_many = effective_count > np.clip(len(values) ** 0.5, _FEW_VALUES, _MANY_VALUES)
    return is_many and not (named_like_category(name) or time_words(name))


def is_named_as_id(name: str) -> bool:
    return named_like_id(name) or named_like_person(name)


def is_plain_id(values: pd.Series) -> bool:
    """Whether a column that `could_be_id` names people, or is a label with few rows to a value."""
    name = str(values.name)
    is_label = values.dtype != float or named_like_id(name)
    count = values.nunique()
    return count > _FEW_VALUES and (
        named_like_person(name) or (is_label and len(values) <= _FEW_ROWS * count)
    )


def is_id(name: str, groups: np.ndarray, probe: Probe) -> bool:
    """Whether a column that `could_be_id` is one. The more its name says so, the less must leak.

    `groups` has the code of each row's value, from 0.
    """
    count = groups.max() + 1
    if named_like_person(name) and count > _FEW_VALUES:
        return True
    has_few_rows = len(groups) <= _FEW_ROWS * count
    # Only rows that share their value can leak.
    leak = probe.shared_error(groups) * np.mean(group_sizes(groups) > 1)
    if is_named_as_id(name):
        least = _LEAST_LEAK_OF_A_NAMED_ID if has_few_rows else _LEAST_LEAK
        return leak > least or probe.error_saved(groups) > _LEAST_LEAK
    return leak > (_LEAST_LEAK if has_few_rows else _LEAST_LEAK_OF_A_CATEGORY)
