"""Tasks: everything that depends on whether the target is a class or a quantity."""

import numpy as np
import pandas as pd

from ..settings import Kinds
from .base import Task
from .classification import Classification
from .regression import Regression

TASKS: Kinds[type[Task]] = Kinds(
    "task",
    "task",
    __name__,
    {
        "classification": "classification:Classification",
        "regression": "regression:Regression",
    },
)


def task_of_labels(labels: np.ndarray) -> Task:
    """Return the task of a target with these class labels. A quantity has none."""
    if len(labels):
        return Classification(labels)
    return Regression()


def infer_task(targets: np.ndarray) -> str:
    """Name the task of an array of targets: text and a few whole numbers are classes."""
    values = pd.Series(targets[~pd.isna(targets)]).infer_objects()
    if values.dtype.kind not in "fiu":
        return Classification.name
    are_whole = bool((values % 1 == 0).all())
    are_few = values.nunique() <= max(2, len(values) ** 0.5)
    return Classification.name if are_whole and are_few else Regression.name
