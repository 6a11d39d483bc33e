"""A user's own model: an object in Python, or `module:factory` in a command or a config."""

import importlib.util
import linecache
import pkgutil
import runpy
import sys
from contextlib import suppress
from dataclasses import field
from functools import partial
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ..data.dataset import Dataset
from ..errors import InputError, require_torch, suggest
from ..settings import Json
from ..store.source_files import Source, is_installed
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
        output = fresh_module(model._factory, 0).eval()(torch.tensor(x[:2]).float())
        return getattr(output, "ndim", 0) < 3
    return False


def learner_of(model: Any, classify: bool, device: str = "auto") -> Learner:
    """Wrap a function, a TorchLearner, an estimator, or a Pipeline that ends in one of these."""
    from sklearn.base import clone

    from .scikit.learner import ScikitLearner
    from .scikit.traits import require_probabilities

    if isinstance(model, Learner):
        return model
    if is_fit_predict(model):
        return FunctionLearner(model)
    if hasattr(model, "named_parameters") and not hasattr(model, "fit"):
        model = TorchLearner(model)
    if isinstance(model, TorchLearner):
        return model._learner(None, device)
    if hasattr(model, "steps") and isinstance(model.steps[-1][1], TorchLearner):
        return model.steps[-1][1]._learner(clone(model[:-1]) if len(model) > 1 else None, device)
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise InputError(
            "The model must be a scikit-learn estimator, such as LogisticRegression(), a "
            "TorchLearner "
            f"or a function of (X_train, y_train, X_test, seed), not {model!r}."
        )
    learner = ScikitLearner(model)
    if classify and not hasattr(type(model), "predict_proba"):  # some have it only once fitted
        require_probabilities(model)
    if not classify and not hasattr(model, "predict"):
        raise InputError(f"{learner.name} has no predict. End it in a classifier or a regressor.")
    return learner


def call_factory(name: str, arguments: Json | None = None) -> Any:
    location, _, attribute = name.rpartition(":")
    try:
        module = _load(location)
        if not hasattr(module, attribute):
            public = [key for key, value in vars(module).items() if callable(value)]
            raise InputError(f"{location} defines no {attribute!r}. {suggest(attribute, public)}")
        model = getattr(module, attribute)
        if is_fit_predict(model):
            return partial(model, **arguments) if arguments else model
        if arguments or isinstance(model, type) or (callable(model) and not hasattr(model, "fit")):
            model = model(**arguments or {})
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "torch":
            require_torch(f"The model {name!r}")
        raise InputError(
            f"The model {name!r} could not be built: {type(error).__name__}: {error}. The module "
            "must import cleanly, and the factory must take no arguments but the config's."
        ) from error
    if not (hasattr(model, "fit") or isinstance(model, TorchLearner) or is_fit_predict(model)):
        raise InputError(
            f"The factory {name!r} returned {type(model).__name__}. Return a scikit-learn "
            "estimator, or wrap a network as learning_capacity.TorchLearner(make_network)."
        )
    return model


def _load(location: str) -> Any:
    """A local file is run afresh. Absent from sys.modules, its classes reach workers by value."""
    (path,), root = _find(location)
    if is_installed(path) and not location.endswith(".py"):
        return pkgutil.resolve_name(location)
    name = ".".join(path.relative_to(root).with_suffix("").parts)
    linecache.checkcache(str(path))
    return SimpleNamespace(**runpy.run_path(str(path), run_name=name))


def _find(location: str) -> Source:
    """The module's file, and the folder that its imports start from, which joins sys.path."""
    is_file = location.endswith(".py")
    path = Path(location).expanduser().resolve()
    root = path.parent if is_file else Path.cwd()
    if str(root) not in sys.path:
        sys.path.insert(0, str(root))
    if is_file and path.is_file():
        return Source((path,), root)
    with suppress(ImportError, ValueError):
        if not is_file and (spec := importlib.util.find_spec(location)) and spec.has_location:
            path = Path(str(spec.origin))
            return Source((path,), path.parents[location.count(".") + (path.stem == "__init__")])
    nearby = [file.name if is_file else file.stem for file in root.glob("*.py")]
    hint = suggest(path.name, nearby) if nearby else "Give it as path/to/file.py:factory."
    raise InputError(f"There is no module or file {location!r}, here or installed. {hint}")
