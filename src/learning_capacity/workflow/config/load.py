"""Lay a user's config over the shipped one, apply the scale, and validate the result.

A *scale*, such as quick or paper, is a named set of changes that says how much to train.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...errors import InputError, suggest
from ...settings import Json, checked
from .keys import Config, as_list, explain
from .yaml_file import read_yaml

# The sections that hold `name: settings` entries. The entries of the first four name learners.
_SECTIONS_WITH_LEARNERS = ("experiments", "pac_bayes", "sgld", "memorisation")
_NAMED_SECTIONS = ("datasets", "learners", *_SECTIONS_WITH_LEARNERS)


def workflow_folder() -> Path:
    """Return the folder of the Snakefile: in an installed package, or at the top of a checkout."""
    package = Path(__file__).resolve().parents[2]
    if (package / "_workflow").is_dir():
        return package / "_workflow"
    return package.parents[1]  # above src/


def load_config(config: Path | None = None, scale: str | None = None, **keys: Any) -> Config:
    """Return the shipped config under a user's file, a scale and further top-level keys."""
    user_config = read_yaml(config) if config else {}
    if scale:
        user_config["scale"] = scale
    return resolve(user_config | keys)


def resolve(user_config: Mapping[str, Any]) -> Config:
    """Return the config in force.

    Later layers win: the shipped config, its scale, the user's config, and the user's scale.
    """
    shipped_config = read_yaml(workflow_folder() / "config.yaml")
    scale = str(user_config.get("scale", shipped_config["scale"]))
    scales = shipped_config["scales"] | _mapping(user_config.get("scales"), "scales")
    if scale not in scales:
        raise InputError(f"There is no scale {scale!r}. {suggest(scale, scales)}")
    shipped = _at_scale(shipped_config, scale)
    user = _at_scale(user_config, scale)

    user_experiments = _declared_experiments(user)
    for name in user_experiments:  # it inherits nothing, even under one of the paper's names
        shipped["experiments"].pop(name, None)
    if user_experiments:
        _drop_entries_with_replaced_learners(shipped, _mapping(user.get("learners"), "learners"))

    merged = _merge(shipped, user)
    del merged["scales"]
    for section in _NAMED_SECTIONS:  # null removes an entry
        entries = _mapping(merged.get(section), section)
        merged[section] = {name: entry for name, entry in entries.items() if entry is not None}
    if user_experiments and "targets" not in user:  # they run in place of the paper's
        merged["targets"] = user_experiments
    try:
        config = checked(Config, merged)
    except ValidationError as error:
        raise InputError(f"Bad config: {explain(error)}") from None
    return replace(config, user_experiments=user_experiments)


def _at_scale(config: Mapping[str, Any], scale: str) -> Json:
    """Return one file's settings, with the changes that its entry for this scale makes."""
    scales = _mapping(config.get("scales"), "scales")
    changes = _mapping(scales.get(scale), f"scales.{scale}")
    return _merge(_with_defaults(config), _with_defaults(changes))


def _with_defaults(layer: Mapping[str, Any]) -> Json:
    """Fill in a layer's entries from its `defaults`, which reach no other layer."""
    filled = dict(layer)
    all_defaults = _mapping(filled.pop("defaults", None), "defaults")
    for section in all_defaults:
        if section not in _NAMED_SECTIONS:
            hint = suggest(str(section), _NAMED_SECTIONS)
            raise InputError(f"Bad config: defaults: unknown key {section!r}. {hint}")
        defaults = _mapping(all_defaults[section], f"defaults.{section}")
        filled[section] = {
            name: _merge(defaults, entry) if isinstance(entry, Mapping) else entry
            for name, entry in _mapping(layer.get(section), section).items()
        }
    return filled


def _declared_experiments(user: Json) -> list[str]:
    """Return the experiments that are the user's own: those with both a dataset and a learner."""
    return [
        name
        for name, entry in _mapping(user.get("experiments"), "experiments").items()
        if isinstance(entry, Mapping) and {"dataset", "learner"} <= entry.keys()
    ]


def _drop_entries_with_replaced_learners(shipped: Json, user_learners: Mapping[str, Any]) -> None:
    """Remove from `shipped` the entries whose learner the user has redefined as another kind.

    A user's own `forest` of another kind cannot stand in the paper's experiments.
    """
    replaced = {
        name
        for name, entry in user_learners.items()
        if isinstance(entry, Mapping)
        and name in shipped["learners"]
        and not _is_same_kind(shipped["learners"][name], entry)
    }
    for section in _SECTIONS_WITH_LEARNERS:
        shipped[section] = {
            name: entry
            for name, entry in shipped[section].items()
            if entry and replaced.isdisjoint(as_list(entry["learner"]))
        }


def _mapping(value: Any, location: str) -> Json:
    """Return a section as a dict, which is empty if the section is absent."""
    if not isinstance(value, Mapping | None):
        raise InputError(
            f"Bad config: {location} must hold `name: settings` entries, not {value!r}."
        )
    return dict(value or {})


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Json:
    """Merge mappings key by key. An entry of another kind replaces the old one whole."""
    merged = dict(base)
    for key, new in changes.items():
        old = merged.get(key)
        if isinstance(old, Mapping) and isinstance(new, Mapping) and _is_same_kind(old, new):
            merged[key] = _merge(old, new)
        else:
            merged[key] = new
    return merged


def _is_same_kind(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    """Whether `new` keeps a learner's `kind` or a dataset's `source`, or does not name it."""
    return all(new[tag] == old.get(tag) for tag in ("kind", "source") if tag in new)
