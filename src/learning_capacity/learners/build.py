"""Learners from a user's objects, or from the plain settings in a job's JSON."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..protocols import Split
from .base import Batches, Learner
from .kinds import NETWORK_KINDS
from .networks.learner import NetworkLearner, TorchLearner
from .networks.recipe import Recipe
from .scikit.labels import depends_on_labels, with_class_codes


def learner_from_model(model: Any, classify: bool, identity: Any = None) -> Learner:
    """Wrap a TorchLearner, a scikit-learn estimator, or a Pipeline that ends in either."""
    from sklearn.base import clone
    from sklearn.pipeline import Pipeline

    from .scikit.learner import ScikitLearner

    if hasattr(model, "named_parameters") and not hasattr(model, "fit"):
        model = TorchLearner(model)
    if isinstance(model, TorchLearner):
        return model._learner(identity=identity)
    if isinstance(model, Pipeline) and isinstance(model.steps[-1][1], TorchLearner):
        prepare = clone(model[:-1]) if len(model) > 1 else None
        return model.steps[-1][1]._learner(prepare, identity)
    name = type(model).__name__
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise InputError(
            f"The model must be a scikit-learn estimator, such as LogisticRegression(), or a "
            f"TorchLearner, not {model!r}."
        )
    if classify and not hasattr(model, "predict_proba"):
        raise InputError(
            f"{name} has no predict_proba, and the log-loss needs probabilities. Calibrate it "
            "with sklearn.calibration.CalibratedClassifierCV(model), or, if the target is a "
            "quantity, set the task to regression."
        )
    return ScikitLearner(model, identity)


def learner_from_spec(spec: dict[str, Any], data: Dataset, device: str = "auto") -> Learner:
    """The settings themselves are the learner's identity in the store."""
    if spec["kind"] in NETWORK_KINDS:

        def factory() -> Any:
            from .networks.architectures import build_network

            return build_network(spec, data.x.shape[1:], data.classes or 1)

        recipe = Recipe(**{field.name: spec[field.name] for field in fields(Recipe)})
        prepare = _dense_preprocessing(data) if hasattr(data.x, "columns") else None
        return NetworkLearner(factory, recipe, device, prepare, identity=spec)
    model = _estimator(spec, data)
    labels = np.array(data.labels or range(data.classes))
    sorts = data.classes > 0 and depends_on_labels(model)
    model = with_class_codes(model, np.sort(labels)) if sorts else model
    learner = learner_from_model(model, data.classes > 0, identity=spec)
    if isinstance(learner, NetworkLearner) and device != "auto":
        learner.device = device
    return _WithSortedClasses(learner, labels) if sorts else learner


class _WithSortedClasses:
    """Shows a learner the classes in their labels' order, on data that all learners share."""

    def __init__(self, learner: Learner, labels: np.ndarray) -> None:
        self.learner, self.labels = learner, labels

    def identity(self) -> Any:
        return [self.learner.identity(), self.labels.tolist()]

    def train(self, data: Dataset, splits: Sequence[Split], **options: Any) -> Batches:
        rank = self.labels.argsort().argsort()
        return self.learner.train(replace(data, y=rank[data.y]), splits, **options)


def _dense_preprocessing(data: Dataset) -> Any:
    from .scikit.named import build_model

    return build_model("mlp", data.x, "classification")[:-1]


def _estimator(spec: dict[str, Any], data: Dataset) -> Any:
    import pandas as pd
    from sklearn import ensemble, neighbors
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, StandardScaler

    classify = data.classes > 0
    if spec["kind"] == "model":
        from .scikit.named import build_model

        task = "classification" if classify else "regression"
        if isinstance(data.x, pd.DataFrame):
            return build_model(spec["model"], data.x, task)
        model = build_model(spec["model"], _as_frame(data.x), task)
        model.steps.insert(0, ("as_frame", FunctionTransformer(_as_frame)))
        return model
    if spec["kind"] == "forest":
        forest = ensemble.RandomForestClassifier if classify else ensemble.RandomForestRegressor
        steps = [forest(spec["trees"], max_leaf_nodes=spec["max_leaves"])]
    else:
        knn = neighbors.KNeighborsClassifier if classify else neighbors.KNeighborsRegressor
        steps = [StandardScaler(), knn(spec["neighbours"], algorithm="brute")]
    if isinstance(data.x, pd.DataFrame):
        return make_pipeline(_dense_preprocessing(data), steps[-1])
    flatten = [FunctionTransformer(_flatten)] if data.x.ndim > 2 else []
    return make_pipeline(*flatten, *steps) if flatten or len(steps) > 1 else steps[0]


def _flatten(x: Any) -> Any:
    return x.reshape(len(x), -1)


def _as_frame(x: Any) -> Any:
    import pandas as pd

    return pd.DataFrame(_flatten(x), dtype=float).add_prefix("x")
