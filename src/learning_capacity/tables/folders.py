"""Reads a folder that has a subfolder of images or texts for each class."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..wording import counted
from .cell_text import IMAGE_SUFFIXES, TEXT, clean, name_key, quoted
from .grid import Grid

CLASS_COLUMN = "class"
MAX_FILES = 1_000_000

# Column names are part of a dataset's checksum, so stored results depend on these two.
_IMAGE_COLUMN = "picture"
_TEXT_COLUMN = "text"
_TRUST = f"--keep {CLASS_COLUMN}"
_MAX_TEXT_BYTES = 2**20
_SPLIT_WORDS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}
_SPLIT_WORDS |= {"eval", "evaluation", "holdout", "heldout", "fold", "split", "pred", "predict"}
_SPLIT_ENDING = re.compile(r"(set|data|images?|imgs?)$")
_UNLABELLED = re.compile(
    r"un(sup|label|sorted|annotated|classified|categori[sz]ed|tagged)|no[nt]?label"
    r"|^to(do|label|sort|annotate|classify|predict|be)"
)


def read_folder(folder: Path, trusts_folders: bool) -> Grid:
    """Return a row for each image or for each .txt file, whichever there are more of.

    Unless the user `trusts_folders`, those that are splits or hold unlabelled files are no classes.
    """
    files = list(islice(_files_in_subfolders(folder), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise InputError(f"{folder} holds over {MAX_FILES:,} files, the limit. Use a sample.")
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    texts = [path for path in files if path.suffix.lower() == ".txt"]
    used = max(images, texts, key=len)
    warnings = []
    skipped = sorted(str(path) for path in set(files) - set(used))
    if skipped:
        warnings.append(
            f"Left out {counted(len(skipped), 'file')} of another kind: {quoted(skipped, 3)}."
        )
    unlabelled = [] if trusts_folders else _unlabelled_folders(used, folder)
    if unlabelled:
        warnings.append(f"Left out as unlabelled: {quoted(unlabelled)} ({_TRUST} undoes that).")

    labelled = [path for path in used if path.parts[0] not in unlabelled]
    classes = [clean(path.parts[0].encode(errors="backslashreplace").decode()) for path in labelled]
    if len(set(classes)) < 2:
        raise InputError(
            f"{folder} is a folder, and needs two or more subfolders, each with the images or "
            ".txt files of one class. For a table, give the path of its file."
        )
    cells = pd.DataFrame({CLASS_COLUMN: classes}, range(1, len(classes) + 1), dtype=TEXT)
    if used is images:  # as objects, for a file's name may not be valid text
        cells.insert(0, _IMAGE_COLUMN, pd.Series(map(str, labelled), cells.index, dtype=object))
    else:
        contents = [read_text(folder / path) for path in labelled]
        cells.insert(0, _TEXT_COLUMN, pd.array(contents, TEXT))
    return Grid(cells, notes=["A folder, whose subfolders are the classes."], warnings=warnings)


def _unlabelled_folders(files: list[Path], folder: Path) -> list[str]:
    """Return the subfolders that are no classes, or refuse the folder if they are splits."""
    inner_folders: dict[str, set[str]] = {}
    for path in files:
        inner_folders.setdefault(path.parts[0], set()).update(path.parts[1:-1][:1])
    splits = [name for name in inner_folders if _is_named_as_split(name)]
    # Folders of any name are splits if each has the same classes inside it.
    shared = set.intersection(*inner_folders.values()) if len(inner_folders) > 1 else set()
    classes_inside = [name for name in shared if name.isalpha() and not _is_named_as_split(name)]
    hold_classes = len(classes_inside) > 1 or any(len(inner_folders[name]) > 1 for name in splits)
    if hold_classes or (splits and len(splits) == len(inner_folders)):
        raise InputError(
            f"The subfolders of {folder} are splits, not classes. Give the one to train on, and "
            f"another as --test. If they are classes after all, pass {_TRUST}."
        )
    # Beside buses and cars, a train is a class. So is "valid" beside "invalid".
    test_sets = [name for name in splits if name_key(name).startswith(("test", "pred"))]
    if len(inner_folders) - len(test_sets) < 2:
        test_sets = []
    return [
        name for name in inner_folders if name in test_sets or _UNLABELLED.search(name_key(name))
    ]


def _is_named_as_split(name: str) -> bool:
    """Whether it is named like train, training_set, testdata, seg_val or fold1."""
    words = [_SPLIT_ENDING.sub("", word) for word in re.findall("[a-z]+", name.lower())]
    words = [word for word in words if word]
    return bool(words) and words[-1] in _SPLIT_WORDS and len(words) <= 2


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


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > _MAX_TEXT_BYTES:
            raise InputError(f"{path} is over 1 MiB, the limit for a text. Shorten or remove it.")
        return clean(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} as UTF-8 text: {error}. Save it as that.") from None
