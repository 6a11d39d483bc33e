"""Read a YAML file of settings, and refuse one that is ambiguous or too large."""

from pathlib import Path
from typing import Any

import yaml

from ...errors import InputError
from ...settings import Json

_MOST_VALUES = 200_000
_MOST_LEVELS = 50


def read_yaml(path: Path) -> Json:
    """Return the settings in a file. An empty file has none."""
    try:
        content = yaml.load(path.read_bytes(), _UniqueKeyLoader)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path} is not valid YAML: {cause}") from error
    except RecursionError:
        raise InputError(f"{path} nests its settings too deeply.") from None
    _check_size(content, path)
    if not isinstance(content, dict | None):
        raise InputError(f"{path} must hold `key: value` settings, as config.yaml does.")
    return content or {}


class _UniqueKeyLoader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            # "<<" merges in another mapping, and may be repeated.
            if not isinstance(key, yaml.ScalarNode) or key.value == "<<":
                continue
            if key.value in seen:
                line = key.start_mark.line + 1
                raise yaml.YAMLError(f"{key.value!r} is repeated on line {line}. Merge the two.")
            seen.add(key.value)
        return node


def _check_size(content: Any, path: Path) -> None:
    """Refuse content with too many values or levels.

    A few aliases can stand for billions of values, or for one that holds itself.
    """
    waiting = [(content, 0)]
    count = 0
    while waiting:
        value, level = waiting.pop()
        count += 1
        if count > _MOST_VALUES or level > _MOST_LEVELS:
            raise InputError(
                f"{path} has more than {_MOST_VALUES:,} values or {_MOST_LEVELS} levels, once its "
                "aliases are written out. Simplify it."
            )
        if isinstance(value, dict):
            value = list(value.values())
        if isinstance(value, list):
            waiting += [(item, level + 1) for item in value]
