"""A user's model as plain data, which names its cells: parameters, code and what that reads.

It is the same under every version of Python, wherever the code's source is at hand.
"""

import dataclasses
import dis
import functools
import importlib.util
import inspect
import io
import pickle
import sys
import types
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from itertools import pairwise
from pathlib import Path, PurePath
from typing import Any

import joblib
import numpy as np

from ..errors import CapacityWarning
from .source_files import Source, is_installed, source_digest
from .syntax import source_tree, with_inner_code

# Wherever these are installed, following their code would never end.
_LIBRARIES = ("learning_capacity", "joblib", "numpy", "pandas", "scipy", "sklearn", "torch")
_READS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD")


def describe(thing: Any, _path: tuple[int, ...] = ()) -> Any:
    """Plain data: parameters for estimators, and the code itself for the user's own code."""
    if thing is None or isinstance(thing, bool | int | float | str):
        return repr(thing.item() if isinstance(thing, np.generic) else thing)
    if id(thing) in _path:
        return "itself"
    inner = functools.partial(describe, _path=(*_path, id(thing)))
    if isinstance(thing, Source):
        return source_digest(thing)
    if isinstance(thing, PurePath):
        return str(thing)
    if isinstance(thing, Enum):
        return [type(thing).__qualname__, thing.name, inner(thing.value)]
    if isinstance(thing, Mapping):
        return sorted(([repr(key), inner(value)] for key, value in thing.items()), key=repr)
    if isinstance(thing, list | tuple):
        return [inner(item) for item in thing]
    if isinstance(thing, set | frozenset):
        return sorted(map(inner, thing), key=repr)
    if isinstance(thing, functools.partial):
        return inner([thing.func, thing.args, thing.keywords])
    if isinstance(thing, staticmethod | classmethod):
        return inner(thing.__func__)
    if isinstance(thing, property):
        return inner(thing.fget)
    if isinstance(thing, functools.cached_property):
        return inner(thing.func)
    if isinstance(thing, types.MethodType):
        return inner([thing.__func__, thing.__self__])
    if isinstance(thing, types.ModuleType):
        return thing.__name__
    if isinstance(thing, types.CodeType):
        return source_tree(thing) or [thing.co_code.hex(), inner([thing.co_consts, thing.co_names])]
    if isinstance(thing, functools.singledispatchmethod):
        return inner(thing.dispatcher)
    if isinstance(thing, type | types.FunctionType):
        if _is_library(str(thing.__module__)):
            # Without the private module path, which libraries move between versions.
            return f"{thing.__module__.partition('.')[0]}.{thing.__qualname__}"
        return inner(_class_parts(thing) if isinstance(thing, type) else _function_parts(thing))
    if hasattr(thing, "get_params"):
        settings = [inner(type(thing)), inner(thing.get_params(deep=False))]
        return [*settings, _by_value(thing, inner)] if is_fitted(thing) else settings
    if hasattr(thing, "named_parameters"):
        return inner([layout(thing), list(thing.state_dict().values())])
    if hasattr(thing, "detach"):
        return inner(thing.detach().cpu().numpy())
    if hasattr(thing, "cache_info") and _is_own_code(getattr(thing, "__wrapped__", None)):
        return inner(["cached", thing.__wrapped__])
    return _by_value(thing, inner)


def _by_value(thing: Any, inner: Callable[[Any], Any]) -> Any:
    """Any other object: its pickle, and the user's code that the pickle only names."""
    with suppress(Exception):
        pickler = _CodeFinder(io.BytesIO(), pickle.HIGHEST_PROTOCOL, buffer_callback=lambda _: None)
        pickler.dump(thing)
        code = [part for part in pickler.found.values() if part is not type(thing)]
        return [inner(type(thing)), joblib.hash(thing), *map(inner, code)]
    try:  # it may only hold a lambda, or be of a class that cannot be imported
        recipe = thing.__reduce_ex__(4)
        if isinstance(recipe, str):
            raise TypeError(f"it is known by the name {recipe} alone")
        return inner([list(part) if isinstance(part, Iterator) else part for part in recipe])
    except Exception as error:
        warnings.warn(
            f"The model uses a {type(thing).__name__} whose state cannot be read ({error}). There "
            "is no telling whether it has changed, so stored cells are not reused for this model.",
            CapacityWarning,
            stacklevel=1,
        )
        return uuid.uuid4().hex


class _CodeFinder(pickle.Pickler):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.found: dict[int, Any] = {}

    def reducer_override(self, part: Any) -> Any:
        if _is_own_code(code := getattr(part, "__wrapped__", part)):
            self.found[id(code)] = code
        return NotImplemented


def _is_own_code(thing: Any) -> bool:
    return isinstance(thing, type | types.FunctionType) and not _is_library(str(thing.__module__))


def is_fitted(estimator: Any) -> bool:
    """A model is cloned before it trains, but not one that it has frozen or closed over."""
    state = getattr(estimator, "__dict__", {})
    if any(name.endswith("_") and not name.startswith("_") for name in state):
        return True
    # Other libraries name their state otherwise. scikit-learn calls a stateless step fitted.
    if type(estimator).__module__.startswith("sklearn."):
        return False
    asks = (getattr(estimator, name, None) for name in ("__sklearn_is_fitted__", "is_fitted"))
    return any(callable(ask) and ask() for ask in asks)


def layout(module: Any) -> list[Any]:
    """What is left of a torch module once its trainable weights are reset."""
    layers = [
        [type(layer), {k: v for k, v in vars(layer).items() if k[0] != "_" and k != "training"}]
        for layer in module.modules()
    ]
    return [repr(module), layers, [p for p in module.parameters() if not p.requires_grad]]


def _is_library(module: str) -> bool:
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names or package in _LIBRARIES:
        return True
    return package != "__main__" and is_installed(getattr(sys.modules.get(module), "__file__", ""))


def _class_parts(cls: type) -> list[Any]:
    code = types.FunctionType | staticmethod | classmethod | property
    data = int | float | str | list | tuple | dict | set | frozenset | np.ndarray
    members = {
        name: member
        for name, member in vars(cls).items()
        if (isinstance(member, code) and not _is_generated(cls, name, member))
        or (not name.startswith("__") and (isinstance(member, data) or _is_part(member)))
    }
    if issubclass(cls, Enum):
        members = {name: member for name, member in members.items() if name[0] != "_"}
    if dataclasses.is_dataclass(cls):
        for own in dataclasses.fields(cls):
            if own.default_factory is not dataclasses.MISSING:
                members[own.name] = own.default_factory
    functions = [member for member in members.values() if isinstance(member, types.FunctionType)]
    return [cls.__qualname__, cls.__bases__, _without_logs(members, functions)]


def _is_generated(cls: type, name: str, member: Any) -> bool:
    """Python writes some methods of a dataclass or a named tuple, each version its own."""
    function = inspect.unwrap(getattr(member, "__func__", member))
    if not (name.startswith("__") and isinstance(function, types.FunctionType)):
        return False
    file, is_record = function.__code__.co_filename, dataclasses.is_dataclass(cls)
    is_written = file == "<string>" and (is_record or issubclass(cls, tuple))
    return is_written or name.startswith("__annotate") or _is_of_python(function)


def _is_of_python(function: types.FunctionType) -> bool:
    return function.__globals__.get("__name__", "").partition(".")[0] in sys.stdlib_module_names


def _is_part(member: Any) -> bool:
    """A model, a table or a callable that a class holds, and not the machinery of a library."""
    marks = ("__call__", "get_params", "shape", "func")
    return any(hasattr(member, mark) for mark in marks) or _is_own_code(type(member))


def _without_logs(members: dict[str, Any], functions: list[types.FunctionType]) -> dict[str, Any]:
    """A list that the code appends to and never reads records training, and does not set it."""
    appended, read = set[str](), set[str]()
    for code in (code for function in functions for code in with_inner_code(function.__code__)):
        for first, second in pairwise(dis.get_instructions(code)):
            if first.opname.startswith(_READS):
                (appended if second.argval == "append" else read).add(first.argval)
    return {name: member for name, member in members.items() if name not in appended - read}


def _function_parts(function: types.FunctionType) -> list[Any]:
    if _is_of_python(function):  # a wrapper, such as singledispatch
        return [getattr(function, name, None) for name in ("__wrapped__", "registry")]
    names = {name for code in with_inner_code(function.__code__) for name in code.co_names}
    used = {name: value for name, value in function.__globals__.items() if name in names}
    closure = dict(inspect.getclosurevars(function).nonlocals)
    # A module stands for those of its members that the code names, as in `features.scale(x)`.
    _import_early(function)
    modules = [*used.values(), *closure.values(), *map(sys.modules.get, sorted(names))]
    by_computed_name = not names.isdisjoint(("getattr", "vars", "__dict__"))
    while modules:
        module = modules.pop()
        if isinstance(module, types.ModuleType) and not _is_library(module.__name__):
            members = {f"{module.__name__}.{k}": v for k, v in vars(module).items() if k in names}
            if file := by_computed_name and getattr(module, "__file__", None):
                members[f"{module.__name__}.*"] = Source((Path(file),), Path(file).parent)
            modules += [member for name, member in members.items() if name not in used]
            used |= members
    closure, used = (_without_logs(values, [function]) for values in (closure, used))
    return [function.__code__, function.__defaults__, function.__kwdefaults__, closure, used]


def _import_early(function: types.FunctionType) -> None:
    """Load the user's modules that the function would import only once it runs."""
    for code in with_inner_code(function.__code__):
        for step in dis.get_instructions(code):
            if step.opname == "IMPORT_NAME" and not _is_library(step.argval):
                with suppress(Exception):  # the model itself will report it
                    spec = importlib.util.find_spec(step.argval.partition(".")[0])
                    if spec and not is_installed(spec.origin):
                        importlib.import_module(step.argval)
