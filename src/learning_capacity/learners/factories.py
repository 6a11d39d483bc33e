"""Loads a user's model from `module:factory` or `path/to/file.py:factory`."""

import importlib.util
import linecache
import pkgutil
import runpy
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ..errors import InputError, require_torch, suggest
from ..settings import Json
from ..store.source_files import is_installed
from .networks.learner import TorchLearner
from .own_code import is_fit_predict


def call_factory(name: str, arguments: Json | None = None) -> Any:
    """Return the model that `name` stands for: an estimator, a TorchLearner or a function."""
    location, _, attribute = name.rpartition(":")
    try:
        module = _load_module(location)
        if not hasattr(module, attribute):
            callables = [key for key, value in vars(module).items() if callable(value)]
            raise InputError(
                f"{location} defines no {attribute!r}. {suggest(attribute, callables)}"
            )
        model = _instantiate(getattr(module, attribute), arguments or {})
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


def _instantiate(member: Any, arguments: Json) -> Any:
    """Call a factory or a class. A model or a training function is returned uncalled."""
    if is_fit_predict(member):
        return partial(member, **arguments) if arguments else member
    is_factory = isinstance(member, type) or (callable(member) and not hasattr(member, "fit"))
    if is_factory or arguments:
        return member(**arguments)
    return member


def _load_module(location: str) -> Any:
    """Import an installed module, or run a local file afresh."""
    if location.endswith(".py"):
        path, root = _find_file(location)
    else:
        path, root = _find_module(location)
        if is_installed(path):
            return pkgutil.resolve_name(location)
    name = ".".join(path.relative_to(root).with_suffix("").parts)
    linecache.checkcache(str(path))
    # It stays out of sys.modules, so its classes are pickled by value and reach the workers.
    return SimpleNamespace(**runpy.run_path(str(path), run_name=name))


def _find_file(location: str) -> tuple[Path, Path]:
    """Return the file, and the folder that its imports start from."""
    path = Path(location).expanduser().resolve()
    _add_to_import_path(path.parent)
    if not path.is_file():
        raise _not_found(location, nearby=[file.name for file in path.parent.glob("*.py")])
    return path, path.parent


def _find_module(name: str) -> tuple[Path, Path]:
    """Return the module's file, and the folder that its imports start from."""
    _add_to_import_path(Path.cwd())
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        spec = None
    if spec is None or not spec.has_location:
        raise _not_found(name, nearby=[file.stem for file in Path.cwd().glob("*.py")])
    path = Path(str(spec.origin))
    depth = name.count(".")
    if path.stem == "__init__":
        depth += 1
    return path, path.parents[depth]


def _add_to_import_path(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _not_found(location: str, nearby: list[str]) -> InputError:
    hint = suggest(Path(location).name, nearby) if nearby else "Give it as path/to/file.py:factory."
    return InputError(f"There is no module or file {location!r}, here or installed. {hint}")
