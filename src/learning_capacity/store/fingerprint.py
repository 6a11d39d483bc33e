"""A user's model as plain data, from which its cells' keys are made.

The description holds the model's parameters, its code, and the values that the code reads. It is
the same under every version of Python, wherever the code's source is at hand. Stored keys depend on
its exact form.
"""

import functools
import io
import pickle
import types
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from pathlib import PurePath
from typing import Any

import joblib
import numpy as np

from ..errors import CapacityWarning
from .source_files import Source, source_digest
from .syntax import source_tree
from .user_code import class_parts, function_parts, is_library, is_user_code

_Describe = Callable[[Any], Any]


def describe(value: Any, _enclosing_ids: tuple[int, ...] = ()) -> Any:
    """Return nested lists of strings that change whenever the value's behaviour does."""
    if value is None or isinstance(value, bool | int | float | str):
        return repr(value.item() if isinstance(value, np.generic) else value)
    if id(value) in _enclosing_ids:
        return "itself"
    describe_part = functools.partial(describe, _enclosing_ids=(*_enclosing_ids, id(value)))

    # Plain values and containers.
    if isinstance(value, Source):
        return source_digest(value)
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, Enum):
        return [type(value).__qualname__, value.name, describe_part(value.value)]
    if isinstance(value, Mapping):
        items = [[repr(key), describe_part(item)] for key, item in value.items()]
        return sorted(items, key=repr)
    if isinstance(value, list | tuple):
        return [describe_part(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(describe_part, value), key=repr)

    # Wrappers around a function.
    if isinstance(value, functools.partial):
        return describe_part([value.func, value.args, value.keywords])
    if isinstance(value, staticmethod | classmethod):
        return describe_part(value.__func__)
    if isinstance(value, property):
        return describe_part(value.fget)
    if isinstance(value, functools.cached_property):
        return describe_part(value.func)
    if isinstance(value, types.MethodType):
        return describe_part([value.__func__, value.__self__])
    if isinstance(value, functools.singledispatchmethod):
        return describe_part(value.dispatcher)

    # Code.
    if isinstance(value, types.ModuleType):
        return value.__name__
    if isinstance(value, types.CodeType):
        return source_tree(value) or _describe_bytecode(value, describe_part)
    if isinstance(value, type | types.FunctionType):
        return _describe_definition(value, describe_part)
    return _describe_object(value, describe_part)


def is_fitted(estimator: Any) -> bool:
    """Whether an estimator has learned state. A model may hold one that it never refits."""
    attributes = getattr(estimator, "__dict__", {})
    if any(name.endswith("_") and not name.startswith("_") for name in attributes):
        return True
    if type(estimator).__module__.startswith("sklearn."):
        return False  # asked, it would call a stateless step fitted
    for name in ("__sklearn_is_fitted__", "is_fitted"):
        method = getattr(estimator, name, None)
        if callable(method) and method():
            return True
    return False


def layout(module: Any) -> list[Any]:
    """Return a torch module's layers, settings and frozen weights: all but what training sets."""
    layers = []
    for layer in module.modules():
        settings = {
            name: value
            for name, value in vars(layer).items()
            if not name.startswith("_") and name != "training"
        }
        layers.append([type(layer), settings])
    frozen_weights = [weights for weights in module.parameters() if not weights.requires_grad]
    return [repr(module), layers, frozen_weights]


def _describe_bytecode(code: types.CodeType, describe_part: _Describe) -> Any:
    return [code.co_code.hex(), describe_part([code.co_consts, code.co_names])]


def _describe_definition(definition: type | types.FunctionType, describe_part: _Describe) -> Any:
    """Describe a library's class or function by its name, and the user's by its code."""
    if is_library(str(definition.__module__)):
        # Without the private module path, which libraries change between versions.
        package = definition.__module__.partition(".")[0]
        return f"{package}.{definition.__qualname__}"
    if isinstance(definition, type):
        return describe_part(class_parts(definition))
    return describe_part(function_parts(definition))


def _describe_object(value: Any, describe_part: _Describe) -> Any:
    if hasattr(value, "get_params"):  # an estimator
        description = [describe_part(type(value)), describe_part(value.get_params(deep=False))]
        if is_fitted(value):
            description.append(_describe_state(value, describe_part))
        return description
    if hasattr(value, "named_parameters"):  # a torch module
        return describe_part([layout(value), list(value.state_dict().values())])
    if hasattr(value, "detach"):  # a tensor
        return describe_part(value.detach().cpu().numpy())
    if hasattr(value, "cache_info") and is_user_code(getattr(value, "__wrapped__", None)):
        return describe_part(["cached", value.__wrapped__])
    return _describe_state(value, describe_part)


def _describe_state(value: Any, describe_part: _Describe) -> Any:
    """Describe an object by a hash of its pickle, and by the user's code that the pickle names."""
    with suppress(Exception):
        finder = _UserCodeFinder()
        finder.dump(value)
        named_code = [code for code in finder.code_by_id.values() if code is not type(value)]
        return [describe_part(type(value)), joblib.hash(value), *map(describe_part, named_code)]
    try:
        return _describe_unpicklable(value, describe_part)
    except Exception as error:
        warnings.warn(
            f"The model uses a {type(value).__name__} whose state cannot be read ({error}). There "
            "is no telling whether it has changed, so stored cells are not reused for this model.",
            CapacityWarning,
            stacklevel=1,
        )
        return uuid.uuid4().hex


def _describe_unpicklable(value: Any, describe_part: _Describe) -> Any:
    """Describe the parts that pickle would save. One may be a lambda, or of a local class."""
    parts = value.__reduce_ex__(4)
    if isinstance(parts, str):
        raise TypeError(f"it is known by the name {parts} alone")
    return describe_part([list(part) if isinstance(part, Iterator) else part for part in parts])


class _UserCodeFinder(pickle.Pickler):
    """A pickler that collects the user's classes and functions which it meets."""

    def __init__(self) -> None:
        # The callback drops large arrays, which would otherwise be copied.
        super().__init__(io.BytesIO(), pickle.HIGHEST_PROTOCOL, buffer_callback=lambda _: None)
        self.code_by_id: dict[int, Any] = {}

    def reducer_override(self, part: Any) -> Any:
        code = getattr(part, "__wrapped__", part)
        if is_user_code(code):
            self.code_by_id[id(code)] = code
        return NotImplemented
