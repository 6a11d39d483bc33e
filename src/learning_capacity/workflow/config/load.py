"""Read the shipped config and a user's, apply the scale, and check the result."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from ...errors import InputError, suggest
from ...settings import Json, checked
from .keys import Config, explain

_NAMED_SECTIONS = ("datasets", "learners", "experiments", "pac_bayes", "sgld", "memorisation")
_MOST_VALUES, _DEEPEST = 200_000, 50


def workflow_folder() -> Path:
    """Where the Snakefile is: inside an installed package, or at the top of a checkout."""
    package = Path(__file__).resolve().parents[2]
    return package / "_workflow" if (package / "_workflow").is_dir() else package.parents[1]


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would keep the last in silence."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    line = key.start_mark.line + 1
                    raise yaml.YAMLError(
                        f"{key.value!r} is repeated on line {line}. Merge the two."
                    )
                seen.add(key.value)
        return node


def read_yaml(path: Path) -> Json:
    try:
        content = yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    except RecursionError:
        raise InputError(f"{path} nests its settings too deeply.") from None
    _check_size(content, path)
    if not isinstance(content, dict | None):
        raise InputError(f"{path} must hold `key: value` settings, as config.yaml does.")
    return content or {}


def _check_size(content: Any, path: Path) -> None:
    """A few aliases can stand for billions of values, or for one that holds itself."""
    waiting, count = [(content, 0)], 0
    while waiting:
        value, depth = waiting.pop()
        count += 1
        if count > _MOST_VALUES or depth > _DEEPEST:
            raise InputError(
                f"{path} has more than {_MOST_VALUES:,} values or {_DEEPEST} levels, once its "
                "aliases are written out. Simplify it."
            )
        parts = value.values() if isinstance(value, dict) else value
        waiting += [(part, depth + 1) for part in parts] if isinstance(value, dict | list) else []


def load_config(config: Path | None = None, scale: str | None = None, **more: str) -> Config:
    own = (read_yaml(config) if config else {}) | ({"scale": scale} if scale else {}) | more
    return resolve(read_yaml(workflow_folder() / "config.yaml"), own)


def resolve(shipped: Mapping[str, Any], own: Mapping[str, Any]) -> Config:
    """Later layers win: the shipped config, its scale, the user's config, the user's scale."""
    scale = str(own.get("scale", shipped["scale"]))
    tables = [_mapping(layer.get("scales"), "scales") for layer in (shipped, own)]
    if scale not in (scales := tables[0] | tables[1]):
        raise InputError(f"There is no scale {scale!r}. {suggest(scale, scales)}")
    base, changes = (
        _merge(_with_defaults(layer), _with_defaults(_mapping(table.get(scale), f"scales.{scale}")))
        for layer, table in zip((shipped, own), tables, strict=True)
    )
    # An experiment with both of these keys stands alone, even under one of the paper's names.
    declared = [
        name
        for name, entry in _mapping(changes.get("experiments"), "experiments").items()
        if isinstance(entry, Mapping) and {"dataset", "learner"} <= entry.keys()
    ]
    base["experiments"] = {n: e for n, e in base["experiments"].items() if n not in declared}
    if declared:
        _drop_users_of_replaced_learners(base, _mapping(changes.get("learners"), "learners"))
    merged = _merge(base, changes)
    merged.pop("scales")
    for section in _NAMED_SECTIONS:  # null removes an entry
        entries = _mapping(merged.get(section), section)
        merged[section] = {name: entry for name, entry in entries.items() if entry is not None}
    # A file that declares experiments runs those, and not the paper's, unless it says otherwise.
    if declared and "targets" not in changes:
        merged["targets"] = declared
    try:
        return checked(Config, merged)
    except ValidationError as error:
        raise InputError(f"Bad config: {explain(error)}") from None


def _with_defaults(layer: Mapping[str, Any]) -> Json:
    """`defaults` fill in the entries that stand beside them, and none of another layer."""
    filled = dict(layer)
    for section, common in _mapping(filled.pop("defaults", None), "defaults").items():
        if section not in _NAMED_SECTIONS:
            hint = suggest(str(section), _NAMED_SECTIONS)
            raise InputError(f"Bad config: defaults: unknown key {section!r}. {hint}")
        under = _mapping(common, f"defaults.{section}")
        filled[section] = {
            name: _merge(under, entry) if isinstance(entry, Mapping) else entry
            for name, entry in _mapping(layer.get(section), section).items()
        }
    return filled


def _drop_users_of_replaced_learners(base: Json, learners: Mapping[str, Any]) -> None:
    """A user's own `forest` of another kind cannot stand in the paper's experiments."""
    replaced = {
        name
        for name, entry in learners.items()
        if isinstance(entry, Mapping) and not _same_kind(base["learners"].get(name, entry), entry)
    }

    def is_intact(entry: Mapping[str, Any]) -> bool:
        used = entry["learner"]
        return replaced.isdisjoint([used] if isinstance(used, str) else used)

    for section in ("experiments", "pac_bayes", "sgld", "memorisation"):
        base[section] = {name: e for name, e in base[section].items() if e and is_intact(e)}


def _mapping(value: Any, where: str) -> Json:
    if not isinstance(value, Mapping | None):
        raise InputError(f"Bad config: {where} must hold `name: settings` entries, not {value!r}.")
    return dict(value or {})


def _merge(under: Mapping[str, Any], over: Mapping[str, Any]) -> Json:
    merged = dict(under)
    for key, value in over.items():
        old = merged.get(key)
        if isinstance(value, Mapping) and isinstance(old, Mapping) and _same_kind(old, value):
            value = _merge(old, value)
        merged[key] = value
    return merged


def _same_kind(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    """An entry of another kind replaces the old one, whose keys would not fit it."""
    return all(new.get(tag, old.get(tag)) == old.get(tag) for tag in ("kind", "source"))
