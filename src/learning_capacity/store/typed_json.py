"""Dataclasses to JSON and back, with the arrays and tables in them.

Nothing is checked on the way back, as jobs run without pydantic, and read only what we wrote.
"""

import json
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd


def as_json(value: Any) -> str:
    return json.dumps(value, default=_parts)


def as_plain(value: Any) -> Any:
    return json.loads(as_json(value))


def _parts(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value) if field.repr}
    return value.to_dict("list") if isinstance(value, pd.DataFrame) else value.tolist()


def typed(annotation: Any, plain: Any) -> Any:
    """A union is read as its first member. Keys that a dataclass lacks are passed over."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if plain is None:
        return None
    if origin in (Union, UnionType):
        return typed(parts[0], plain)
    if origin is list:
        return [typed(parts[0], value) for value in plain]
    if origin is dict:
        return {key: typed(parts[1], value) for key, value in plain.items()}
    if annotation in (np.ndarray, pd.DataFrame):
        return np.array(plain) if annotation is np.ndarray else pd.DataFrame(plain)
    if hasattr(annotation, "_fields"):
        return annotation(*plain)
    if not is_dataclass(annotation):
        return plain
    kinds = getattr(annotation, "KINDS", None)
    cls: Any = kinds[plain[kinds.tag]] if kinds and kinds.tag in plain else annotation
    hints, names = get_type_hints(cls), {field.name for field in fields(cls)}
    return cls(**{name: typed(hints[name], plain[name]) for name in names & plain.keys()})
