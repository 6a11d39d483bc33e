"""The user's own model, given as `module:factory` or `path/to/file.py:factory`."""

import ast
import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from sklearn.base import BaseEstimator, is_classifier, is_regressor

from ..errors import InputError, require_torch, suggest
from .networks.learner import TorchLearner


def call_factory(name: str, task: str) -> Any:
    location, _, attribute = name.rpartition(":")
    try:
        module = _import(location)
        if not hasattr(module, attribute):
            public = [key for key, value in vars(module).items() if callable(value)]
            raise InputError(f"{location} defines no {attribute!r}. {suggest(attribute, public)}")
        model = getattr(module, attribute)
        if isinstance(model, type) or (callable(model) and not hasattr(model, "fit")):
            model = model()
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "torch":
            require_torch(f"The model {name!r}")
        raise InputError(
            f"The model {name!r} could not be built: {type(error).__name__}: {error}. The module "
            "must import cleanly, and the factory must take no arguments."
        ) from error
    _check_estimator(name, model, task)
    return model


def _check_estimator(name: str, model: Any, task: str) -> None:
    if not hasattr(model, "fit") and not isinstance(model, TorchLearner):
        raise InputError(
            f"The factory {name!r} returned {type(model).__name__}. Return a scikit-learn "
            "estimator, or wrap a network as learning_capacity.TorchLearner(make_network)."
        )
    is_wrong = is_regressor if task == "classification" else is_classifier
    if isinstance(model, BaseEstimator) and is_wrong(model):
        raise InputError(
            f"The task is {task}, but {name!r} is not a model for {task}. "
            "Change the model, or set the task with --task."
        )


def _import(location: str) -> ModuleType:
    path, root = _locate(location)
    if str(root) not in sys.path:
        sys.path.insert(0, str(root))  # for its neighbours, and for the worker processes
    importlib.invalidate_caches()
    if path.suffix != ".py" or not _is_local(path):
        return importlib.import_module(location)
    # Compiled from the source each time, so that what runs is what was hashed. Absent from
    # sys.modules, its classes reach the workers by value, and it cannot shadow another module.
    dotted = ".".join(path.relative_to(root).with_suffix("").parts)
    module = ModuleType(dotted.removesuffix(".__init__"))
    module.__file__, module.__package__ = str(path), dotted.rpartition(".")[0]
    registered = sys.modules.setdefault(module.__name__, module) is module  # dataclasses need it
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    finally:
        if registered:
            del sys.modules[module.__name__]
    return module


def _locate(location: str) -> tuple[Path, Path]:
    """The module's file, and the folder that its imports start from."""
    if location.endswith(".py"):
        path = Path(location).expanduser().resolve()
        if path.is_file():
            return path, path.parent
        nearby = [file.name for file in path.parent.glob("*.py")]
        hint = suggest(path.name, nearby) if nearby else "Check the path."
        raise InputError(f"There is no file {location}. {hint}")
    parts = location.split(".")
    if all(part.isidentifier() for part in parts):
        if found := _module_file(Path.cwd(), parts):
            return found, Path.cwd()
        try:
            spec = importlib.util.find_spec(location)
        except (ImportError, ValueError):
            spec = None
        if spec is not None and spec.has_location and spec.origin:
            path = Path(spec.origin)
            return path, path.parents[len(parts) - (path.stem != "__init__")]
    nearby = [file.stem for file in Path.cwd().glob("*.py")]
    raise InputError(
        f"There is no module {location!r}, in this folder or installed. "
        f"{suggest(location, nearby) if nearby else 'Give it as path/to/file.py:factory.'}"
    )


def _module_file(root: Path, parts: list[str]) -> Path | None:
    base = root.joinpath(*parts)
    options = [base / "__init__.py", *([base.with_name(base.name + ".py")] if parts else [])]
    return next((path for path in options if path.is_file()), None)


def _is_local(path: Path) -> bool:
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return not installed and not path.is_relative_to(Path(ast.__file__).parent)


def source_hash(name: str) -> str:
    """A hash of the module's code and of the local modules that it imports, however deeply.

    Comments, layout and the files' location do not count, as they cannot change a result.
    """
    path, root = _locate(name.rpartition(":")[0])
    pending, codes = [path], {}
    while pending:
        if (path := pending.pop()) in codes:
            continue
        try:
            tree = ast.parse(path.read_bytes())
        except (SyntaxError, ValueError):  # compiled, or broken in a way that importing reports
            codes[path] = path.read_bytes().hex()
            continue
        codes[path] = ast.unparse(tree)
        if _is_local(path):
            pending += filter(_is_local, _imported_files(tree, path, root))
    return hashlib.sha256("\0".join(sorted(codes.values())).encode()).hexdigest()


def _imported_files(tree: ast.AST, path: Path, root: Path) -> Iterator[Path]:
    for node in ast.walk(tree):
        starts = [root]
        if isinstance(node, ast.Import):
            modules = [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = node.module.split(".") if node.module else []
            modules = [[*package, alias.name] for alias in node.names]
            starts = list(path.parents[node.level - 1 : node.level]) if node.level else starts
        else:
            continue
        for start in starts:
            for parts in modules:
                for depth in range(0 if getattr(node, "level", 0) else 1, len(parts) + 1):
                    if found := _module_file(start, parts[:depth]):
                        yield found
