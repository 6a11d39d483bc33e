"""Makes a learner of a user's model: an object in Python, or `module:factory` in a config."""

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
    """A named model or `module:factory` in a config, as `estimate --model` takes it.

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
        model = build_model(self.model, features, data.task.name, self.arguments)
        # The Pipeline expects a data frame. Only a network for images gets an array as it is.
        if not is_table and hasattr(model, "steps"):
            if _takes_images(model[-1], data.x):
                model = model[-1]
            else:
                model.steps.insert(0, ("as_frame", FunctionTransformer(_as_frame)))
        return learner_for_task(model, data.task.name, device)

    def learner(self, data: Dataset, device: str = "auto") -> Learner:
        """Return the learner, which the store knows by the model and not by these settings."""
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
    """Flatten each row into columns x0, x1 and so on. Stored keys hold this function's name."""
    import pandas as pd

    return pd.DataFrame(flatten(x), dtype=float).add_prefix("x")


def _takes_images(model: Any, x: Any) -> bool:
    """Whether the model is a network that gives a vector for each image of `x`, unflattened."""
    if x.ndim < 3 or not isinstance(model, TorchLearner):
        return False
    import torch

    from .networks.devices import training_context
    from .networks.modules import fresh_module

    try:
        with training_context(torch.device("cpu"), None):
            module = fresh_module(model.design.factory, 0).eval()
            output = module(torch.tensor(x[:2]).float())
    except Exception:  # it expects flat rows
        return False
    return getattr(output, "ndim", 0) < 3


def learner_for_task(model: Any, task: str, device: str = "auto") -> Learner:
    """Wrap a function, a TorchLearner, an estimator, or a Pipeline that ends in one of these."""
    from sklearn.base import clone

    from .scikit.learner import ADAPTERS, ScikitLearner

    if isinstance(model, Learner):
        return model
    if is_fit_predict(model):
        return FunctionLearner(model)
    is_torch_module = hasattr(model, "named_parameters") and not hasattr(model, "fit")
    if is_torch_module:
        model = TorchLearner(model)
    if isinstance(model, TorchLearner):
        return model.learner(None, device)
    if hasattr(model, "steps"):
        _, last_step = model.steps[-1]
        if isinstance(last_step, TorchLearner):
            preprocessing = clone(model[:-1]) if len(model) > 1 else None
            return last_step.learner(preprocessing, device)
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise InputError(
            "The model must be a scikit-learn estimator, such as LogisticRegression(), a "
            f"TorchLearner or a function of (X_train, y_train, X_test, seed), not {model!r}."
        )
    learner = ScikitLearner(model)
    ADAPTERS[task].check(model)
    return learner
