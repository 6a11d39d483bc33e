"""Typed settings, and the tables that list the kinds of each seam.

Settings are plain dataclasses. pydantic checks them when a config is read, and is not needed after
that, so a training job can use them on a node that lacks it.
"""

import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, fields
from functools import cache
from typing import (
    Annotated,
    Any,
    ClassVar,
    Generic,
    TypeVar,
    dataclass_transform,
)

from .errors import InputError, suggest

T = TypeVar("T")
Json = dict[str, Any]  # what is read from a file, or written to one


class Kinds(Generic[T]):
    """Names for objects, given as "module:name" below `package`. Each is imported when it is used.

    `tag` is the key that holds such a name in a config entry.
    """

    def __init__(self, what: str, tag: str, package: str, table: dict[str, str]) -> None:
        self.what, self.tag, self.package, self.table = what, tag, package, table

    def __iter__(self) -> Iterator[str]:
        return iter(self.table)

    def __getitem__(self, name: Any) -> T:
        if not isinstance(name, str) or name not in self.table:
            raise InputError(f"There is no {self.what} {name!r}. {suggest(str(name), self)}")
        return pkgutil.resolve_name(f"{self.package}.{self.table[name]}")


class Rule:
    """A condition on a value: the arguments of pydantic's `Field`, and a function to follow it."""

    def __init__(self, then: Callable[[Any], Any] = lambda value: value, **limits: Any) -> None:
        self.then, self.limits = then, limits

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic import AfterValidator, Field

        parts = (source, Field(**self.limits), AfterValidator(self.then))
        return handler.generate_schema(Annotated[parts])


MAX_ROWS = 10**9
# Names become folders and wildcards, so they hold nothing that a shell or a path would read.
Name = Annotated[str, Rule(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=80)]
Repeats = Annotated[int, Rule(gt=0, le=10_000)]
Count = Annotated[int, Rule(gt=0, le=100_000)]
Rows = Annotated[int, Rule(gt=0, le=MAX_ROWS)]
Seed = Annotated[int, Rule(ge=0)]
Positive = Annotated[float, Rule(gt=0)]
Share = Annotated[float, Rule(ge=0, lt=1)]


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Settings:
    """A frozen dataclass whose fields are keys of the config. `__post_init__` may refuse them."""

    KINDS: ClassVar[Kinds[Any] | None] = None  # where the subclass is chosen by a tag
    INCIDENTAL: ClassVar[tuple[str, ...]] = ("label", "gpu", "jobs", "cells_per_job", "analysis")
    # Left out of `plain` at their defaults, so that what was stored without them is still found.
    IMPLIED: ClassVar[tuple[str, ...]] = ("precision", "max_blocks")
    __pydantic_config__ = {"allow_inf_nan": False}  # noqa: RUF012

    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True, kw_only=True)

    def plain(self) -> Json:
        """The settings that determine results. Stored keys are made from these."""
        entry = asdict(self)  # type: ignore[call-overload]
        implied = [key for key in self.IMPLIED if entry.get(key) == getattr(type(self), key, None)]
        return {key: entry[key] for key in entry if key not in (*self.INCIDENTAL, *implied)}

    @classmethod
    def field_names(cls) -> list[str]:
        return [field.name for field in fields(cls)]  # type: ignore[arg-type]

    @classmethod
    def from_entry(cls, entry: Json) -> Json:
        """A config's entry as the arguments of this class."""
        keys = cls.field_names()
        if cls.KINDS and entry.get(tag := cls.KINDS.tag) != getattr(cls, tag, None):
            keys.remove(tag)  # the entry's place has decided its kind
        return refuse_unknown(entry, keys)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        def before(entry: Any) -> Any:
            return entry if isinstance(entry, cls) else cls.from_entry(_entry(entry))

        def by_tag(entry: Any) -> Any:
            assert cls.KINDS
            if isinstance(entry, cls):
                return entry
            if cls.KINDS.tag not in _entry(entry):
                raise InputError(f"the key {cls.KINDS.tag!r} is missing. Add it.")
            return checked(cls.KINDS[entry[cls.KINDS.tag]], entry)

        if vars(cls).get("KINDS"):
            return core_schema.no_info_plain_validator_function(by_tag)
        return core_schema.no_info_before_validator_function(before, handler(source))


def checked(settings: type[T], entry: Any) -> T:
    """A config's entry as settings. Raises pydantic's ValidationError."""
    return _adapter(settings).validate_python(entry)  # type: ignore[arg-type]


@cache
def _adapter(settings: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(settings)


def _entry(given: Any) -> Json:
    if not isinstance(given, dict):
        raise InputError(f"this must hold `key: value` settings, not {given!r}.")
    return given


def refuse_unknown(entry: Json, keys: list[str]) -> Json:
    for key in entry:
        if key not in keys:
            raise InputError(f"unknown key {key!r}. {suggest(str(key), keys)}")
    return entry
