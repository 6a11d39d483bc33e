"""Load a data set from its settings, and leave a prepared copy with a manifest."""

from pathlib import Path
from typing import Any

from ..files import write_json
from .catalogue import extent
from .dataset import Dataset
from .embedded import bundled, teacher
from .images import load_cifar10, load_mnist
from .locations import Unavailable
from .openml import load_openml


def load(spec: dict[str, Any], folder: Path, download: bool) -> tuple[Dataset, list[str]]:
    """The data set and any warnings. Raises `Unavailable` if it cannot be had."""
    match spec["source"]:
        case "mnist":
            return load_mnist(folder, download), []
        case "cifar10":
            return load_cifar10(folder, download), []
        case "openml":
            return load_openml(spec, folder, download), []
        case "teacher":
            options = {key: value for key, value in spec.items() if key != "source"}
            return teacher(**options), []
        case "bundled":
            return bundled(spec), []
        case _:
            return _user_table(spec)


def prepare(
    spec: dict[str, Any], folder: Path, download: bool, manifest_path: Path, attempt: int = 0
) -> Any:
    """Write the manifest, whose status is "ok" or "unavailable", and return it.

    `attempt` counts the runs that have looked for the data set.
    """
    try:
        data, notes = load(spec, folder, download)
    except Unavailable as reason:
        manifest: dict[str, Any] = {"status": "unavailable", "warnings": [str(reason)]}
    else:
        data.save(manifest_path.parent)
        manifest = {
            "status": "ok",
            "warnings": notes,
            "rows": len(data),
            "whole_rows": len(data) if spec["source"] == "table" else extent(spec).rows,
            "shape": list(data.x.shape[1:]),
            "classes": data.classes,
            "labels": data.labels,
            "checksum": data.checksum,
        }
    write_json(manifest_path, manifest | {"attempt": attempt})
    return manifest


def _user_table(spec: dict[str, Any]) -> tuple[Dataset, list[str]]:
    from ..tables.user_table import load_table
    from .arrays import as_dataset

    path = Path(spec["path"]).expanduser()
    if not path.exists():
        raise Unavailable(f"There is no file {path}. Put the table there, or correct `path`.")
    options = {key: spec[key] for key in ("groups", "drop", "task")}
    table = load_table(path, spec["target"], **options)
    classify = table.task == "classification"
    data, labels, notes = as_dataset(table.features, table.y, table.groups, classify)
    data.labels = labels.tolist()
    return data, table.warnings + notes
