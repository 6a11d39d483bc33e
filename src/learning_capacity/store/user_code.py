"""What decides the behaviour of a user's function or class: its code, and the values it reads."""

import dataclasses
import dis
import importlib.util
import inspect
import sys
from contextlib import suppress
from enum import Enum
from itertools import pairwise
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from .source_files import Source, is_installed
from .syntax import with_inner_code

# Wherever these are installed, following their code would never end.
_LIBRARIES = ("learning_capacity", "joblib", "numpy", "pandas", "scipy", "sklearn", "torch")
_READ_INSTRUCTIONS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD")
# With one of these, code can reach any member of a module without naming it.
_DYNAMIC_LOOKUPS = ("getattr", "vars", "__dict__")
_METHOD_TYPES = (FunctionType, staticmethod, classmethod, property)
_DATA_TYPES = (int, float, str, list, tuple, dict, set, frozenset, np.ndarray)


def is_library(module_name: str) -> bool:
    """Whether a module belongs to Python or to an installed library, and not to the user."""
    package = module_name.partition(".")[0]
    if package in sys.stdlib_module_names or package in _LIBRARIES:
        return True
    if package == "__main__":
        return False
    return is_installed(getattr(sys.modules.get(module_name), "__file__", ""))


def is_user_code(value: Any) -> bool:
    """Whether this is a class or a function that the user wrote."""
    return isinstance(value, type | FunctionType) and not is_library(str(value.__module__))


def class_parts(cls: type) -> list[Any]:
    """Return a class's name, its bases, and the methods and attributes that the user wrote."""
    members = {
        name: member for name, member in vars(cls).items() if _is_user_member(cls, name, member)
    }
    if issubclass(cls, Enum):
        members = {name: member for name, member in members.items() if not name.startswith("_")}
    if dataclasses.is_dataclass(cls):
        for field in dataclasses.fields(cls):
            if field.default_factory is not dataclasses.MISSING:
                members[field.name] = field.default_factory
    methods = [member for member in members.values() if isinstance(member, FunctionType)]
    return [cls.__qualname__, cls.__bases__, _without_logs(members, methods)]


def function_parts(function: FunctionType) -> list[Any]:
    """Return a function's code, its defaults, and the variables that it reads from outside."""
    if _is_from_standard_library(function):  # a wrapper, such as singledispatch
        return [getattr(function, name, None) for name in ("__wrapped__", "registry")]
    names = {name for code in with_inner_code(function.__code__) for name in code.co_names}
    used_globals = {name: value for name, value in function.__globals__.items() if name in names}
    closure = dict(inspect.getclosurevars(function).nonlocals)

    _import_lazy_modules(function)
    lazily_imported = [sys.modules.get(name) for name in sorted(names)]
    used_globals |= _module_members(
        [*used_globals.values(), *closure.values(), *lazily_imported], names
    )
    return [
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        _without_logs(closure, [function]),
        _without_logs(used_globals, [function]),
    ]


def _module_members(values: list[Any], names: set[str]) -> dict[str, Any]:
    """Return the members with these names, of each of the user's modules among the values.

    So code that calls `features.scale(x)` depends on `scale`, and not on the whole module.
    """
    all_members: dict[str, Any] = {}
    waiting = list(values)
    while waiting:
        module = waiting.pop()
        if not isinstance(module, ModuleType) or is_library(module.__name__):
            continue
        members = {
            f"{module.__name__}.{name}": member
            for name, member in vars(module).items()
            if name in names
        }
        file = getattr(module, "__file__", None)
        if file and not names.isdisjoint(_DYNAMIC_LOOKUPS):
            members[f"{module.__name__}.*"] = Source((Path(file),), Path(file).parent)
        waiting += [member for name, member in members.items() if name not in all_members]
        all_members |= members
    return all_members


def _import_lazy_modules(function: FunctionType) -> None:
    """Import the user's modules that the function would import only once it runs."""
    for code in with_inner_code(function.__code__):
        for instruction in dis.get_instructions(code):
            if instruction.opname != "IMPORT_NAME" or is_library(instruction.argval):
                continue
            with suppress(Exception):  # the model itself will report it
                spec = importlib.util.find_spec(instruction.argval.partition(".")[0])
                if spec and not is_installed(spec.origin):
                    importlib.import_module(instruction.argval)


def _is_user_member(cls: type, name: str, member: Any) -> bool:
    """Whether a class's member is the user's, and not the machinery of Python or a library."""
    if isinstance(member, _METHOD_TYPES) and not _is_generated_method(cls, name, member):
        return True
    if name.startswith("__"):
        return False
    if isinstance(member, _DATA_TYPES) or is_user_code(type(member)):
        return True
    # A callable, an estimator, a table or a partial function.
    return any(hasattr(member, mark) for mark in ("__call__", "get_params", "shape", "func"))


def _is_generated_method(cls: type, name: str, member: Any) -> bool:
    """Whether Python wrote this method, as for a dataclass. Each version writes it differently."""
    function = inspect.unwrap(getattr(member, "__func__", member))
    if not (name.startswith("__") and isinstance(function, FunctionType)):
        return False
    if name.startswith("__annotate") or _is_from_standard_library(function):
        return True
    has_generated_methods = dataclasses.is_dataclass(cls) or issubclass(cls, tuple)
    return has_generated_methods and function.__code__.co_filename == "<string>"


def _is_from_standard_library(function: FunctionType) -> bool:
    package = function.__globals__.get("__name__", "").partition(".")[0]
    return package in sys.stdlib_module_names


def _without_logs(variables: dict[str, Any], functions: list[FunctionType]) -> dict[str, Any]:
    """Leave out the lists that the functions append to and never read, as those only log."""
    appended = set()
    read = set()
    for function in functions:
        for code in with_inner_code(function.__code__):
            for instruction, following in pairwise(dis.get_instructions(code)):
                if not instruction.opname.startswith(_READ_INSTRUCTIONS):
                    continue
                if following.argval == "append":
                    appended.add(instruction.argval)
                else:
                    read.add(instruction.argval)
    logs = appended - read
    return {name: value for name, value in variables.items() if name not in logs}
