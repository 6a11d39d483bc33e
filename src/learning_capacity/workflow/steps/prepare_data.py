"""The first step: load a data set, and leave a copy of it that every job can read quickly."""

from pathlib import Path

from ...data.source import Source, Unavailable
from ...files import write_json
from ...settings import Json
from .step import say


def prepare_data(source: Source, data_dir: Path, download: bool, manifest: Path) -> None:
    """The manifest describes the copy beside it. Its status is "ok" or "unavailable"."""
    try:
        data = source.load(data_dir, download)
    except Unavailable as reason:
        name = manifest.parent.name
        say(f"Warning: {name} is unavailable, so its results will show as missing. {reason}")
        write_json(manifest, {"status": "unavailable", "warnings": [str(reason)]})
        return
    for note in data.notes:
        say(f"Warning: {note}")
    for note in data.splitting:
        say(note)
    data.save(manifest.parent)
    about = {
        "status": "ok",
        "warnings": data.notes + data.splitting,
        "rows": len(data),
        "whole_rows": source.whole_rows(len(data)),
        "shape": list(data.x.shape[1:]),
        "classes": data.classes,
        "labels": None if data.labels is None else data.labels.tolist(),
        "target": getattr(data.given, "name", None),
        "weight_scores_only": data.weight_scores_only,
        "groups_were_found": data.groups_were_found,
        "checksum": data.checksum,
    }
    write_json(manifest, about)


def data_label(title: str, manifest: Json) -> str:
    """A subset always carries its true row count."""
    if manifest["status"] != "ok":
        return f"{title} (unavailable)"
    if manifest["rows"] < manifest["whole_rows"]:
        return f"{title} ({manifest['rows']:,} of {manifest['whole_rows']:,} rows)"
    return title
