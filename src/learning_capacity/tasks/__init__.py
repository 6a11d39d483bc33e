"""Tasks: everything that depends on whether the target is a class or a quantity."""

import numpy as np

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
