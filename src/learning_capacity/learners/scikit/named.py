"""The models that can be asked for by name, each behind the table's preprocessing.

The store's keys hold the names of the classes and the Pipeline's steps, so renaming one of them
makes its stored cells train again.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline

from ...errors import InputError, suggest
from ..factories import call_factory
from ..own_code import is_fit_predict
from .boosting import BoostingClassifier, BoostingRegressor
from .mlp import MlpClassifier, MlpRegressor
from .preprocess import encoder_for
from .traits import declared_task


class _Logistic(LogisticRegression):
    """Plain logistic regression, under the name that stored cells know it by."""


# A factory for each name and task.
NAMED_MODELS: dict[str, dict[str, Callable[[], Any]]] = {
    "linear": {
        "classification": lambda: _Logistic(max_iter=500),
        "regression": Ridge,
    },
    "forest": {
        "classification": lambda: RandomForestClassifier(50),
        "regression": lambda: RandomForestRegressor(50, max_features=0.5),
    },
    "extra-trees": {
        "classification": lambda: ExtraTreesClassifier(50),
        "regression": lambda: ExtraTreesRegressor(50),
    },
    "boosting": {
        "classification": BoostingClassifier,
        "regression": BoostingRegressor,
    },
    "knn": {
        "classification": lambda: KNeighborsClassifier(10),
        "regression": lambda: KNeighborsRegressor(10),
    },
    "mlp": {
        "classification": MlpClassifier,
        "regression": MlpRegressor,
    },
}


def build_model(name: str, features: pd.DataFrame, task: str, arguments: Any = None) -> Any:
    """Return an unfitted model for the frame `features`, from a name or from `module:factory`."""
    if ":" in name:
        return for_table(_from_factory(name, task, arguments), features)
    if name.casefold() not in NAMED_MODELS:
        raise InputError(
            f"There is no model {name!r}. {suggest(name, NAMED_MODELS)} "
            "Your own model is given as module:factory."
        )
    model = NAMED_MODELS[name.casefold()][task]()
    return for_table(model, features, takes_sparse=name.casefold() == "linear")


def for_table(model: Any, features: pd.DataFrame, takes_sparse: bool = False) -> Any:
    """Put a `TableEncoder` before a model. A Pipeline or a function gets the frame as it is."""
    if isinstance(model, Pipeline) or is_fit_predict(model):
        return model
    return Pipeline([("prepare", encoder_for(features, takes_sparse)), ("model", model)])


def _from_factory(name: str, task: str, arguments: Any) -> Any:
    model = call_factory(name, arguments)
    if declared_task(model) not in (None, task):
        raise InputError(
            f"The task is {task}, but {name!r} is not a model for {task}. "
            "Change the model, or set the task with --task."
        )
    return model
