"""Dataclasses to JSON and back, with the paths, arrays and tables in them.

Nothing is validated on the way back, as jobs run without pydantic, and read only what we wrote.
"""

import json
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd


def as_json(value: Any) -> str:
    """Return JSON text for a value that may hold dataclasses, paths, arrays and data frames."""
    return json.dumps(value, default=_encode)


def as_plain(value: Any) -> Any:
    """Return the value as it would be read back from JSON: dicts, lists, strings and numbers."""
    return json.loads(as_json(value))


def typed(annotation: Any, plain: Any) -> Any:
    """Rebuild a value of the annotated type from what `as_plain` gave.

    A union is read as its first member. Keys that a dataclass lacks are ignored.
    """
    if plain is None:
        return None
    container = get_origin(annotation)
    members = get_args(annotation)
    if container in (Union, UnionType):
        return typed(members[0], plain)
    if container is list:
        return [typed(members[0], value) for value in plain]
    if container is dict:
        return {key: typed(members[1], value) for key, value in plain.items()}
    if annotation is Path:
        return Path(plain)
    if annotation is np.ndarray:
        return np.array(plain)
    if annotation is pd.DataFrame:
        return pd.DataFrame(plain)
    if hasattr(annotation, "_fields"):  # a named tuple
        return annotation(*plain)
    if is_dataclass(annotation):
        return _decode_dataclass(annotation, plain)
    return plain


def _encode(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value) if field.repr}
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, pd.DataFrame):
        return value.to_dict("list")
    return value.tolist()


def _decode_dataclass(cls: Any, plain: dict[str, Any]) -> Any:
    # A base class of settings has a table of subclasses, and one key says which is meant.
    kinds = getattr(cls, "KINDS", None)
    if kinds and kinds.tag in plain:
        cls = kinds[plain[kinds.tag]]
    types = _field_types(cls)
    arguments = {name: typed(types[name], plain[name]) for name in types.keys() & plain.keys()}
    return cls(**arguments)


@cache
def _field_types(cls: Any) -> dict[str, Any]:
    hints = get_type_hints(cls)
    return {field.name: hints[field.name] for field in fields(cls)}
