"""Checks what a user's function or program predicted, and turns it into an outcome."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..data.containers import is_arrow_frame
from ..data.dataset import Dataset, codes_by_label
from ..errors import InputError
from ..outcome import Outcome, classified, regressed
from .one_by_one import Job

_SUM_TOLERANCE = 0.02  # a program may print its probabilities with few digits
_CLEAR_MAJORITY = 0.65
_POSITIVE_WORDS = ("1", "true", "yes")


def as_outcome(job: Job, predicted: Any) -> Outcome:
    """Return the outcome of predictions for `job.test`: an array, a tensor, a Series or a frame."""
    if hasattr(predicted, "detach"):
        predicted = predicted.detach().cpu()
    if is_arrow_frame(predicted):
        predicted = pa.table(predicted).to_pandas()
    return _PARSERS[job.test.task.name](job, predicted)


def _parse_values(job: Job, predicted: Any) -> Outcome:
    """Parse a number for each row."""
    return regressed(job.split.test, _as_floats(predicted, expected="numbers"), job.test.y)


def _parse_probabilities(job: Job, predicted: Any) -> Outcome:
    """Parse a probability for each row and class or, with two classes, one for each row."""
    test = job.test
    values = _as_floats(predicted, expected="probabilities, not labels")
    if test.classes == 2 and values.shape in [(len(test),), (len(test), 1)]:
        values = values.ravel()
        code = _class_of_single_column(predicted, values, test)
        column_codes = np.array([1 - code, code])
        values = np.column_stack([1 - values, values])
    elif isinstance(predicted, pd.DataFrame):
        column_codes = _codes_of(list(predicted.columns), test)
    else:
        column_codes = np.argsort(test.ranks)  # the labels in sorted order

    expected_shape = (len(test), len(column_codes))
    if values.shape != expected_shape:
        raise InputError(
            f"It gave the shape {values.shape}, and must give {expected_shape}: a "
            "probability for each row and each class of the whole target, in sorted order. A small "
            "training set may lack a class, so it is safer to name each column by its label."
        )
    probabilities = np.zeros((len(test), test.classes))
    probabilities[:, column_codes] = values
    sums = probabilities.sum(axis=1, keepdims=True)
    if (probabilities < 0).any() or (np.abs(sums - 1) > _SUM_TOLERANCE).any():
        message = "It must give probabilities: from 0 up, and with a sum of 1 in each row."
        if len(test) > 1 and np.allclose(sums[1:], 1, atol=_SUM_TOLERANCE):
            message += " Only the first row is not so. If that is a header, a row is missing."
        raise InputError(message)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_probabilities = np.log(probabilities / sums)

    # A class that training lacked gets a probability of 0. Counting the training rows as voters
    # has that smoothed later, so that its loss is finite.
    training_lacks_a_class = len(np.unique(job.train.y)) < test.classes
    never_predicts_a_class = not probabilities.any(axis=0).all()
    voters = len(job.train) if training_lacks_a_class and never_predicts_a_class else 0
    return classified(job.split.test, log_probabilities, test.y, voters, test.ranks)


_PARSERS: dict[str, Callable[[Job, Any], Outcome]] = {
    "classification": _parse_probabilities,
    "regression": _parse_values,
}


def _as_floats(predicted: Any, expected: str) -> np.ndarray:
    try:
        return np.asarray(predicted, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"It must give {expected} ({error}).") from None


def _class_of_single_column(predicted: Any, values: np.ndarray, test: Dataset) -> int:
    """Return the code of the class whose probability the column holds.

    That is the label that the column is named after, or else the last label in sorted order.
    """
    with suppress(AttributeError, InputError):  # it has no name, or another one
        names = [predicted.name] if isinstance(predicted, pd.Series) else list(predicted.columns)
        return int(_codes_of(names, test)[0])

    code = int(test.ranks.argmax())
    labels = test.names.tolist()
    is_arbitrary_word = (
        isinstance(labels[code], str) and labels[code].lower() not in _POSITIVE_WORDS
    )
    if is_arbitrary_word and np.mean(test.y == code) > _CLEAR_MAJORITY:
        raise InputError(
            f"It gave one probability for each row, which may be that of {labels[code]!r}, the "
            f"last label, or of {labels[1 - code]!r}, the rarer one. Name the column by its label."
        )
    if set(np.unique(values)) == {0, 1}:
        raise InputError(
            "It must give probabilities, not labels. If it is that sure, give a column for each "
            "class."
        )
    return code


def _codes_of(columns: list[Any], data: Dataset) -> np.ndarray:
    """Return the code of the class that each column is named after."""
    code_of = codes_by_label(data.names)
    labels_are_numbers = data.names.dtype.kind in "iuf"
    if labels_are_numbers and not set(columns) <= code_of.keys():
        with suppress(TypeError, ValueError):  # a program may write the label 1 as 1.0 or 01
            columns = [float(name) for name in columns]
    if not set(columns) <= code_of.keys() or len(set(columns)) < len(columns):
        raise InputError(
            f"Its columns are named {columns[:8]}. Name each by one of the labels, such as "
            f"{data.names[:8].tolist()}."
        )
    return np.array([code_of[name] for name in columns])
