"""Reads a folder that has a subfolder of images or texts for each class."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from ..errors import InputError
from .cell_text import TEXT, clean, counted, quoted
from .grid import Grid
from .images import IMAGE_SUFFIXES

CLASS_COLUMN = "class"
MAX_FILES = 1_000_000

# Column names are part of a dataset's checksum, so stored results depend on these two.
_IMAGE_COLUMN = "picture"
_TEXT_COLUMN = "text"
_MAX_TEXT_BYTES = 2**20
_SPLIT_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}


def read_folder(folder: Path) -> Grid:
    """Return a row for each image or for each .txt file, whichever there are more of."""
    files = list(islice(_files_in_subfolders(folder), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise InputError(f"{folder} holds over {MAX_FILES:,} files, the limit. Use a sample.")
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    texts = [path for path in files if path.suffix.lower() == ".txt"]
    used = max(images, texts, key=len)
    classes = _classes_of(used, folder)

    if used is images:
        columns = {_IMAGE_COLUMN: [str(path) for path in used]}
    else:
        columns = {_TEXT_COLUMN: [_read_text(folder / path) for path in used]}
    columns[CLASS_COLUMN] = classes
    grid = Grid(pd.DataFrame(columns, index=range(1, len(used) + 1), dtype=TEXT))
    grid.notes.append("A folder, whose subfolders are the classes.")

    skipped = sorted(str(path) for path in set(files) - set(used))
    if skipped:
        grid.warnings.append(
            f"Left out {counted(len(skipped), 'file')} of another kind: {quoted(skipped, 3)}."
        )
    return grid


def _classes_of(files: list[Path], folder: Path) -> list[str]:
    """Return each file's subfolder, or refuse the folder if those are no classes."""
    classes = [clean(path.parts[0]) for path in files]
    are_named_as_splits = {name.lower() for name in classes} <= _SPLIT_NAMES
    if are_named_as_splits and any(len(path.parts) > 2 for path in files):
        raise InputError(
            f"The subfolders of {folder} are splits, not classes. Give the one to train on, and "
            "another as --test."
        )
    if len(set(classes)) < 2:
        raise InputError(
            f"{folder} is a folder, and needs two or more subfolders, each with the images or "
            ".txt files of one class. For a table, give the path of its file."
        )
    return classes


def _files_in_subfolders(folder: Path) -> Iterator[Path]:
    """Yield sorted paths relative to the folder, without hidden files and our own reports."""
    for subfolder in sorted(path for path in folder.iterdir() if path.is_dir()):
        if _is_report(subfolder):
            continue
        for directory, _, names in sorted(os.walk(subfolder)):
            for name in sorted(names):
                path = Path(directory, name).relative_to(folder)
                if not any(part.startswith((".", "__MACOSX")) for part in path.parts):
                    yield path


def _is_report(folder: Path) -> bool:
    return any(folder.glob("store/format-*")) or (folder / ".learning-capacity.json").exists()


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > _MAX_TEXT_BYTES:
            raise InputError(f"{path} is over 1 MiB, the limit for a text. Shorten or remove it.")
        return clean(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} as UTF-8 text: {error}. Save it as that.") from None
