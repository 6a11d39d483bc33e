"""Typed settings, and the tables that list the kinds of learner, protocol, metric and so on.

Settings are plain dataclasses. pydantic checks them when a config is read, and is not needed after
that, so a training job can use them on a node that lacks it.
"""

import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, fields
from functools import cache
from typing import Annotated, Any, ClassVar, Generic, TypeVar, dataclass_transform

from .errors import InputError, suggest

T = TypeVar("T")
Json = dict[str, Any]  # what is read from a file, or written to one


class Kinds(Generic[T]):
    """A table from a kind's name to its class, which is imported only when it is looked up.

    `table` gives each class as "module:Class", below `package`. `what` says in a message what
    these are kinds of, and `tag` is the key that holds the kind's name in a config's entry.
    """

    def __init__(self, what: str, tag: str, package: str, table: dict[str, str]) -> None:
        self.what = what
        self.tag = tag
        self.package = package
        self.table = table

    def __iter__(self) -> Iterator[str]:
        return iter(self.table)

    def __getitem__(self, name: Any) -> T:
        if not isinstance(name, str) or name not in self.table:
            raise InputError(f"There is no {self.what} {name!r}. {suggest(str(name), self)}")
        return pkgutil.resolve_name(f"{self.package}.{self.table[name]}")


class Rule:
    """A condition on a setting, for `Annotated`. It imports pydantic only when it is checked.

    `limits` are arguments of pydantic's `Field`, such as gt=0. `then` is applied to a value that
    keeps them, and may convert or refuse it.
    """

    def __init__(self, then: Callable[[Any], Any] = lambda value: value, **limits: Any) -> None:
        self.then = then
        self.limits = limits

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
    """Each subclass becomes a frozen dataclass, whose fields are keys of the config.

    Its `__post_init__` may refuse their values with an `InputError`.
    """

    # On a base class, the table from which a config's entry chooses the subclass.
    KINDS: ClassVar[Kinds[Any] | None] = None
    # The fields that never change a result.
    INCIDENTAL: ClassVar[tuple[str, ...]] = ("label", "gpu", "jobs", "cells_per_job", "analysis")
    # Left out of `plain` at their defaults, so that what was stored without them is still found.
    IMPLIED: ClassVar[tuple[str, ...]] = ("precision", "max_blocks")
    __pydantic_config__ = {"allow_inf_nan": False}  # noqa: RUF012

    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True, kw_only=True)

    def plain(self) -> Json:
        """Return the settings that determine results. The store's keys are made from these."""
        entry = asdict(self)  # type: ignore[call-overload]
        at_default = [
            key for key in self.IMPLIED if entry.get(key) == getattr(type(self), key, None)
        ]
        left_out = {*self.INCIDENTAL, *at_default}
        return {key: value for key, value in entry.items() if key not in left_out}

    @classmethod
    def field_names(cls) -> list[str]:
        return [field.name for field in fields(cls)]  # type: ignore[arg-type]

    @classmethod
    def from_entry(cls, entry: Json) -> Json:
        """Return a config's entry as the arguments of this class, or refuse an unknown key."""
        keys = cls.field_names()
        if cls.KINDS:
            tag = cls.KINDS.tag
            if entry.get(tag) != getattr(cls, tag, None):
                keys.remove(tag)  # the kind is fixed here, so the entry may not name another
        return refuse_unknown(entry, keys)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        """Tell pydantic how to check an entry: as this class, or as the kind that it names."""
        from pydantic_core import core_schema

        def check_keys(entry: Any) -> Any:
            return entry if isinstance(entry, cls) else cls.from_entry(_require_mapping(entry))

        def check_as_named_kind(entry: Any) -> Any:
            assert cls.KINDS
            if isinstance(entry, cls):
                return entry
            if cls.KINDS.tag not in _require_mapping(entry):
                raise InputError(f"the key {cls.KINDS.tag!r} is missing. Add it.")
            kind = cls.KINDS[entry[cls.KINDS.tag]]
            return checked(kind, entry)

        if vars(cls).get("KINDS"):  # on the base class itself, and not inherited
            return core_schema.no_info_plain_validator_function(check_as_named_kind)
        return core_schema.no_info_before_validator_function(check_keys, handler(source))


def checked(settings: type[T], entry: Any) -> T:
    """Return a config's entry as these settings, or raise pydantic's ValidationError."""
    return _adapter(settings).validate_python(entry)  # type: ignore[arg-type]


@cache
def _adapter(settings: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(settings)


def _require_mapping(entry: Any) -> Json:
    if not isinstance(entry, dict):
        raise InputError(f"this must hold `key: value` settings, not {entry!r}.")
    return entry


def refuse_unknown(entry: Json, keys: list[str]) -> Json:
    """Return the entry, unless it has a key that is not among these."""
    for key in entry:
        if key not in keys:
            raise InputError(f"unknown key {key!r}. {suggest(str(key), keys)}")
    return entry
