"""A user's `module:factory`, as a command or a config names it."""

import importlib.util
import linecache
import pkgutil
import runpy
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ..errors import InputError, require_torch, suggest
from ..settings import Json
from ..store.source_files import Source, is_installed
from .networks.learner import TorchLearner
from .own_code import is_fit_predict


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
