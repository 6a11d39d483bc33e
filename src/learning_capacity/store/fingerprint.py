"""The one judge of whether code has changed, for stored cells and for the workflow's steps alike.

`describe` takes a live object, such as a user's model. Where there is no object to look into, it
takes the path of a source file, which stands for its code and all the local code that it imports.
"""

import ast
import dis
import functools
import hashlib
import importlib.util
import inspect
import io
import pickle
import sys
import sysconfig
import types
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np

from ..errors import CapacityWarning

PACKAGE = Path(__file__).resolve().parents[1]
# Wherever these are installed, following their code would never end.
_LIBRARIES = ("learning_capacity", "joblib", "numpy", "pandas", "scipy", "sklearn", "torch")
_READS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD")
_LIBRARY_FOLDERS = tuple(sysconfig.get_paths()[name] for name in ("stdlib", "purelib", "platlib"))


class Source(NamedTuple):
    """Source files, and the folder that their absolute imports start from."""

    files: tuple[Path, ...]
    root: Path


@functools.cache
def code_of(cls: type) -> str:
    """The description of the file that defines one of this package's classes."""
    return own_code(f"{cls.__module__.partition('.')[2].replace('.', '/')}.py")


@functools.cache
def own_code(*patterns: str) -> str:
    """The description of some of this package's files."""
    files = tuple(path for pattern in patterns for path in PACKAGE.glob(pattern))
    return str(describe(Source(files, PACKAGE.parent)))[:16]


def describe(thing: Any, _path: tuple[int, ...] = ()) -> Any:
    """Plain data: parameters for estimators, and the code itself for the user's own code."""
    if thing is None or isinstance(thing, bool | int | float | str):
        return repr(thing.item() if isinstance(thing, np.generic) else thing)
    if id(thing) in _path:
        return "itself"
    inner = functools.partial(describe, _path=(*_path, id(thing)))
    if isinstance(thing, Source):
        return _source_digest(thing)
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
        return [thing.co_code.hex(), inner(thing.co_consts), list(thing.co_names)]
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


def is_installed(file: Path | str | None) -> bool:
    return str(file).startswith(_LIBRARY_FOLDERS) or "-packages" in str(file)  # as by pip --user


def _class_parts(cls: type) -> list[Any]:
    code = types.FunctionType | staticmethod | classmethod | property
    data = int | float | str | list | tuple | dict | set | frozenset | np.ndarray
    members = {
        name: member
        for name, member in vars(cls).items()
        if isinstance(member, code)
        or (not name.startswith("__") and (isinstance(member, data) or _is_part(member)))
    }
    functions = [member for member in members.values() if isinstance(member, types.FunctionType)]
    return [cls.__qualname__, cls.__bases__, _without_logs(members, functions)]


def _is_part(member: Any) -> bool:
    """A model, a table or a callable that a class holds, and not the machinery of a library."""
    marks = ("__call__", "get_params", "shape", "func")
    return any(hasattr(member, mark) for mark in marks) or _is_own_code(type(member))


def _without_logs(members: dict[str, Any], functions: list[types.FunctionType]) -> dict[str, Any]:
    """A list that the code appends to and never reads records training, and does not set it."""
    appended, read = set[str](), set[str]()
    for code in (code for function in functions for code in _with_inner_code(function.__code__)):
        for first, second in pairwise(dis.get_instructions(code)):
            if first.opname.startswith(_READS):
                (appended if second.argval == "append" else read).add(first.argval)
    return {name: member for name, member in members.items() if name not in appended - read}


def _with_inner_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_inner_code(constant)


def _function_parts(function: types.FunctionType) -> list[Any]:
    names = {name for code in _with_inner_code(function.__code__) for name in code.co_names}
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
    for code in _with_inner_code(function.__code__):
        for step in dis.get_instructions(code):
            if step.opname == "IMPORT_NAME" and not _is_library(step.argval):
                with suppress(Exception):  # the model itself will report it
                    spec = importlib.util.find_spec(step.argval.partition(".")[0])
                    if spec and not is_installed(spec.origin):
                        importlib.import_module(step.argval)


def _source_digest(source: Source) -> str:
    """Comments, layout and the files' location do not count, as they cannot change a result."""
    codes = sorted(code for code, _ in imported_sources(source).values())
    return hashlib.sha256("\0".join(codes).encode()).hexdigest()


def imported_sources(source: Source) -> dict[Path, tuple[str, ast.AST]]:
    def is_followed(path: Path) -> bool:
        if source.root == PACKAGE.parent:  # its front door leads to everything
            return path.is_relative_to(PACKAGE) and path != PACKAGE / "__init__.py"
        return not is_installed(path)

    waiting, found = list(source.files), {}
    while waiting:
        if (path := waiting.pop()) not in found:
            _, tree = found[path] = _parsed(path.read_bytes())
            if is_followed(path):
                waiting += filter(is_followed, _imported_files(tree, path, source.root))
    return found


@functools.cache
def _parsed(content: bytes) -> tuple[str, ast.AST]:
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):  # compiled, or broken in a way that importing reports
        return content.hex(), ast.parse("")
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    return ast.unparse(tree), ast.Module(list(imports), [])


def _imported_files(tree: ast.AST, path: Path, root: Path) -> Iterator[Path]:
    for node in ast.iter_child_nodes(tree):
        assert isinstance(node, ast.Import | ast.ImportFrom)
        level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
        for start in path.parents[level - 1 : level] if level else [root]:
            for alias in node.names:
                parts = f"{package}.{alias.name}".strip(".").split(".")
                for depth in range(0 if level else 1, len(parts) + 1):
                    base = start.joinpath(*parts[:depth])
                    options = [base / "__init__.py", *[Path(f"{base}.py")] * bool(depth)]
                    yield from list(filter(Path.is_file, options))[:1]
