"""The models that can be asked for by name, each behind the table's preprocessing.

The store's keys hold the names of the classes and the Pipeline's steps, so renaming one of them
makes its stored cells train again.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from ...errors import InputError, suggest
from ..factories import call_factory
from ..own_code import is_fit_predict
from .preprocess import encoder_for
from .traits import declared_task

# Early stopping is off: by default it starts at 10,000 rows, which puts a step in the curve.
_BOOSTING = {
    "max_iter": 60,
    "max_leaf_nodes": 16,
    "min_samples_leaf": 10,
    "l2_regularization": 10.0,
    "early_stopping": False,
}
_MLP = {"hidden_layer_sizes": (64,), "alpha": 0.3, "learning_rate_init": 0.003, "max_iter": 60}


class _Logistic(LogisticRegression):
    """Plain logistic regression, under the name that stored cells know it by."""


@contextmanager
def _fixed_epochs() -> Iterator[None]:
    """Silence the warning that an MLP reached its last epoch, and let Ctrl-C through.

    scikit-learn would turn Ctrl-C into a warning, and return a half-trained network.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("error", "Training interrupted by user")
        try:
            yield
        except UserWarning as warning:
            if isinstance(warning.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise


class _NetClassifier(MLPClassifier):
    """An MLP that is meant to stop at its last epoch."""

    fit = _fixed_epochs()(MLPClassifier.fit)


class _NetRegressor(MLPRegressor):
    """An MLP that is meant to stop at its last epoch."""

    fit = _fixed_epochs()(MLPRegressor.fit)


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
    "boosting": {
        "classification": lambda: HistGradientBoostingClassifier(**_BOOSTING),
        "regression": lambda: HistGradientBoostingRegressor(**_BOOSTING),
    },
    "knn": {
        "classification": lambda: KNeighborsClassifier(10),
        "regression": lambda: KNeighborsRegressor(10),
    },
    "mlp": {
        "classification": lambda: _NetClassifier(**_MLP),
        "regression": lambda: TransformedTargetRegressor(
            _NetRegressor(**_MLP), transformer=StandardScaler()
        ),
    },
}


def build_model(name: str, features: pd.DataFrame, task: str, arguments: Any = None) -> Any:
    """Return an unfitted model for the frame `features`, from a name or from `module:factory`.

    A user's Pipeline or function gets the frame as it is. Any other model gets a `TableEncoder`.
    """
    if ":" in name:
        model = call_factory(name, arguments)
        if declared_task(model) not in (None, task):
            raise InputError(
                f"The task is {task}, but {name!r} is not a model for {task}. "
                "Change the model, or set the task with --task."
            )
        if isinstance(model, Pipeline) or is_fit_predict(model):
            return model
    elif name.casefold() in NAMED_MODELS:
        model = NAMED_MODELS[name.casefold()][task]()
    else:
        raise InputError(
            f"There is no model {name!r}. {suggest(name, NAMED_MODELS)} "
            "Your own model is given as module:factory."
        )
    encoder = encoder_for(features, takes_sparse=name.casefold() == "linear")
    return Pipeline([("prepare", encoder), ("model", model)])
