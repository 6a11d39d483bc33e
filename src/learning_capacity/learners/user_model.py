"""A user's own model: an object in Python, or `module:factory` in a command or a config."""

from contextlib import suppress
from dataclasses import field
from importlib import metadata
from typing import Any

from ..data.dataset import Dataset
from ..errors import InputError
from ..settings import Json
from .base import Learner
from .kind import LearnerKind
from .networks.learner import TorchLearner
from .own_code import FunctionLearner, is_fit_predict
from .scikit.kinds import flatten


class Model(LearnerKind):
    """What `learning-capacity estimate --model` takes.

    `arguments` go to the factory, and `gpu` sends its jobs to a cluster's GPU nodes.
    """

    kind: str = "model"
    model: str
    arguments: Json = field(default_factory=dict)
    gpu: bool = False

    def __post_init__(self) -> None:
        if self.arguments and ":" not in self.model:
            raise InputError("only a model given as module:factory takes arguments.")

    def build(self, data: Dataset, device: str) -> Learner:
        from sklearn.preprocessing import FunctionTransformer

        from .scikit.named import build_model

        is_table = hasattr(data.x, "columns")
        features = data.x if is_table else _as_frame(data.x[:1])
        task = "classification" if data.classes else "regression"
        model = build_model(self.model, features, task, self.arguments)
        if not is_table and hasattr(model, "steps"):
            if _takes_images(model[-1], data.x):
                return learner_of(model[-1], data.classes > 0, device)
            model.steps.insert(0, ("as_frame", FunctionTransformer(_as_frame)))
        return learner_of(model, data.classes > 0, device)

    def learner(self, data: Dataset, device: str = "auto") -> Learner:
        """It is known by the model itself, as in Python and in `estimate`."""
        return self.build(data, device)

    def fingerprint(self) -> str:
        return super().fingerprint() + metadata.version("scikit-learn")

    @property
    def runs_users_code(self) -> bool:
        return ":" in self.model

    def check(self, data: Dataset) -> None:
        self.build(data, "auto")

    @property
    def uses_torch(self) -> bool:
        return self.gpu

    def default_label(self) -> str:
        return self.model


def _as_frame(x: Any) -> Any:
    import pandas as pd

    return pd.DataFrame(flatten(x), dtype=float).add_prefix("x")


def _takes_images(model: Any, x: Any) -> bool:
    """Whether it is a network that accepts rows in their own shape. Any other gets them flat."""
    if x.ndim < 3 or not isinstance(model, TorchLearner):
        return False
    import torch

    from .networks.devices import training_context
    from .networks.modules import fresh_module

    with suppress(Exception), training_context(torch.device("cpu"), None):
        output = fresh_module(model.design.factory, 0).eval()(torch.tensor(x[:2]).float())
        return getattr(output, "ndim", 0) < 3
    return False


def learner_of(model: Any, classify: bool, device: str = "auto") -> Learner:
    """Wrap a function, a TorchLearner, an estimator, or a Pipeline that ends in one of these."""
    from sklearn.base import clone

    from .scikit.learner import ScikitLearner
    from .scikit.traits import declared_task

    if isinstance(model, Learner):
        return model
    if is_fit_predict(model):
        return FunctionLearner(model)
    if hasattr(model, "named_parameters") and not hasattr(model, "fit"):
        model = TorchLearner(model)
    if isinstance(model, TorchLearner):
        return model.learner(None, device)
    if hasattr(model, "steps") and isinstance(model.steps[-1][1], TorchLearner):
        return model.steps[-1][1].learner(clone(model[:-1]) if len(model) > 1 else None, device)
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise InputError(
            "The model must be a scikit-learn estimator, such as LogisticRegression(), a "
            "TorchLearner "
            f"or a function of (X_train, y_train, X_test, seed), not {model!r}."
        )
    learner = ScikitLearner(model)
    if classify and declared_task(model) == "regression":
        raise InputError(f"{learner.name} is a regressor. Use a classifier, or set the task.")
    ways = ["predict", "predict_proba"] if classify else ["predict"]
    # A stack has them only once it is fitted.
    if not any(hasattr(own, way) for own in (model, type(model)) for way in ways):
        raise InputError(f"{learner.name} has no predict. End it in a classifier or a regressor.")
    return learner
