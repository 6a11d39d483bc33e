"""The first step: load a dataset, and leave a copy of it that every job can read quickly."""

from pathlib import Path

from ...data.source import Source, Unavailable
from ...files import write_json
from ...settings import Json
from .step import say


def prepare_data(source: Source, data_dir: Path, download: bool, manifest: Path) -> list[Path]:
    """Load the dataset, save its arrays beside `manifest`, and describe it in that JSON file.

    The manifest's status is "ok" or "unavailable". Returns the files written, by which a later run
    sees that this step is done, or no files if it must run again.
    """
    folder = manifest.parent
    try:
        data = source.load(data_dir, download)
    except Unavailable as reason:
        say(f"Warning: {folder.name} is unavailable, so its results will show as missing. {reason}")
        write_json(manifest, {"status": "unavailable", "warnings": [str(reason)]})
        return []  # the next run looks for it again

    for note in data.notes:
        say(f"Warning: {note}")
    for note in data.split_notes:  # what the guards against leaks decided about the splits
        say(note)
    data.save(folder)
    description = {
        "status": "ok",
        "warnings": data.notes + data.split_notes,
        "rows": len(data),
        "whole_rows": source.whole_rows(len(data)),
        "shape": list(data.x.shape[1:]),
        "classes": data.classes,
        "labels": None if data.labels is None else data.labels.tolist(),
        "target": getattr(data.given, "name", None),  # `given` is the user's own y
        "weight_scores_only": data.weight_scores_only,
        "groups_were_found": data.groups_were_found,
        "checksum": data.checksum,
    }
    write_json(manifest, description)
    return [path for path in folder.glob("[!.]*") if path.is_file()]


def data_label(title: str, manifest: Json) -> str:
    """Return a dataset's name for the outputs, with its number of rows if it is a subset."""
    if manifest["status"] != "ok":
        return f"{title} (unavailable)"
    if manifest["rows"] < manifest["whole_rows"]:
        return f"{title} ({manifest['rows']:,} of {manifest['whole_rows']:,} rows)"
    return title
