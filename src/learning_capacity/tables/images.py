"""Columns that name picture files, and folders that have a subfolder for each class."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .cell_text import TEXT, clean, counted, quoted
from .grid import Grid

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff")
MOST_PIXELS, MOST_FILES, _MOST_TEXT_BYTES = 50_000_000, 1_000_000, 2**20
CLASS = "class"
THUMBNAIL = 8
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}
_MOST_DAMAGED = 0.1


def read_folder(folder: Path) -> Grid:
    """A row for each picture, or else for each .txt file, with its subfolder as the class."""
    files: list[Path] = []
    for path in _files_in(folder):
        files.append(path)
        if len(files) > MOST_FILES:
            raise InputError(f"{folder} holds over {MOST_FILES:,} files, the limit. Use a sample.")
    pictures = [path for path in files if path.suffix.lower() in SUFFIXES]
    texts = [path for path in files if path.suffix.lower() == ".txt"]
    used = max(pictures, texts, key=len)
    classes = [clean(path.parts[0]) for path in used]
    if {name.lower() for name in classes} <= _SPLITS and any(len(p.parts) > 2 for p in used):
        raise InputError(
            f"The subfolders of {folder} are splits, and no classes. Give the one to train on, and "
            "another as --test."
        )
    if len(set(classes)) < 2:
        raise InputError(
            f"{folder} is a folder, and needs two or more subfolders, each with the pictures or "
            ".txt files of one class. For a table, give the path of its file."
        )
    column = (
        {"picture": [*map(str, used)]}
        if used is pictures
        else {"text": [_text(folder / path) for path in used]}
    )
    grid = Grid(pd.DataFrame(column | {CLASS: classes}, range(1, len(used) + 1), dtype=TEXT))
    grid.notes.append("A folder, whose subfolders are the classes.")
    if skipped := sorted(map(str, set(files) - set(used))):
        grid.warnings.append(
            f"Left out {counted(len(skipped), 'file')} of another kind: {quoted(skipped, 3)}."
        )
    return grid


def _files_in(folder: Path) -> Iterator[Path]:
    """Relative to it, in its subfolders. Hidden ones, and what a zip from a Mac adds, are not."""
    for own in sorted(path for path in folder.iterdir() if path.is_dir()):
        if any(own.glob("store/format-*")) or (own / ".learning-capacity.json").exists():
            continue  # a report of ours
        for place, _, names in sorted(os.walk(own)):
            for path in (Path(place, name).relative_to(folder) for name in sorted(names)):
                if not any(part.startswith((".", "__MACOSX")) for part in path.parts):
                    yield path


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > _MOST_TEXT_BYTES:
            raise InputError(f"{path} is over 1 MiB, the limit for a text. Shorten or remove it.")
        return clean(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} as UTF-8 text: {error}. Save it as that.") from None


def located(grid: Grid, folder: Path, names: list[str]) -> list[str]:
    """Those columns that name pictures on this disk. Their cells become whole paths.

    A path may start at `folder`, where the table lies, or at the current one.
    """
    found = []
    for name in names:
        cells = grid.cells[name]
        if cells.iloc[:200].str.lower().str.endswith(SUFFIXES).mean() < 0.5:
            continue
        cells = cells.str.replace("\\", "/")
        sample = cells[cells != ""].iloc[:200]
        present = {base: sum(_is_file(base / own) for own in sample) for base in (folder, Path())}
        if not present[base := max(present, key=present.__getitem__)]:
            grid.warnings.append(
                f"{name!r} names pictures such as {quoted([sample.iloc[0]])}, but no such file is "
                "beside the table or in the current folder. Addresses are not downloaded."
            )
            continue
        grid.cells[name] = cells.map(lambda own, base=base: own and str(base / own)).astype(TEXT)
        found.append(name)
    return found


def _is_file(path: Path) -> bool:
    with suppress(OSError):  # its name is too long
        return path.is_file()
    return False


def thumbnails(paths: pd.Series) -> tuple[pd.DataFrame, list[str]]:
    """A row of pixels for each picture that can be read, and a warning that names the others."""
    for path in paths:  # from the headers alone, so that a refusal comes quickly
        with _ignoring_damage(), opened(path):
            pass
    pixels = {}
    for line, path in paths.items():
        with _ignoring_damage():
            pixels[line] = np.asarray(read_picture(path, 64).resize((THUMBNAIL,) * 2)).ravel()
    damaged = [path or "a blank" for line, path in paths.items() if line not in pixels]
    named = f"{counted(len(damaged), 'picture')}: {', '.join(map(repr, damaged[:10]))}"
    if len(damaged) > _MOST_DAMAGED * len(paths):
        raise InputError(f"In {paths.name!r}, cannot read {named}. Restore or remove those.")
    table = as_vectors(str(paths.name), np.array([*pixels.values()]) / 255, [*pixels])
    return table, [f"Left out as damaged or missing, {named}."] if damaged else []


def as_vectors(name: str, values: np.ndarray, index: Any = None) -> pd.DataFrame:
    """As float32, by which a table's encoder knows the parts of a vector."""
    return pd.DataFrame(values, index, dtype=np.float32).add_prefix(f"{name} ")


@contextmanager
def _ignoring_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError, EOFError):  # what Pillow's decoders raise
        pass


@contextmanager
def opened(path: str) -> Iterator[Any]:
    from PIL import Image

    refusal = InputError(f"{path} has over {MOST_PIXELS:,} pixels, the limit. Shrink or remove it.")
    if not _is_file(Path(path)):
        raise FileNotFoundError(path)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MOST_PIXELS:
                raise refusal
            yield image
    except Image.DecompressionBombError:
        raise refusal from None


def read_picture(path: str, side: int) -> Any:
    """In colour, upright and on white. A large one is reduced, but stays over `side` pixels."""
    from PIL import Image, ImageOps

    with opened(path) as image:
        image.draft("RGB", (side, side))
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I"):  # 16 bits, which Pillow would clip
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        image = image.convert("RGBA").reduce(max(min(image.size) // side, 1))
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
