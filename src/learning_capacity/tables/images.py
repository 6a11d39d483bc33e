"""Finds the columns that name image files, and reads those files."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .cell_text import TEXT, counted, quoted
from .grid import Grid

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff")
MAX_PIXELS = 50_000_000

_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")
_THUMBNAIL_SIDE = 8
_SIDE_BEFORE_THUMBNAIL = 64
_SAMPLE_ROWS = 200
_MOST_DAMAGED_SHARE = 0.1
_DAMAGED_LISTED = 10


def locate_images(grid: Grid, folder: Path, names: list[str]) -> list[str]:
    """Return which of these columns name existing image files, and complete their paths in `grid`.

    The paths may start from `folder`, where the table lies, or from the current folder.
    """
    image_columns = []
    for name in names:
        cells = grid.cells[name]
        if cells.iloc[:_SAMPLE_ROWS].str.lower().str.endswith(IMAGE_SUFFIXES).mean() < 0.5:
            continue
        cells = cells.str.replace("\\", "/")
        sample = cells[cells != ""].iloc[:_SAMPLE_ROWS]
        base = _folder_with_most(sample, [folder, Path()])
        if base is None:
            grid.warnings.append(
                f"{name!r} names images such as {quoted([sample.iloc[0]])}, but no such file is "
                "beside the table or in the current folder. Addresses are not downloaded."
            )
            continue
        paths = [str(base / path) if path else "" for path in cells]
        grid.cells[name] = pd.Series(paths, index=cells.index, dtype=TEXT)
        image_columns.append(name)
    return image_columns


def _folder_with_most(paths: pd.Series, folders: list[Path]) -> Path | None:
    """Return the folder from which most of the paths lead to a file, or None if none does."""
    counts = [sum(_is_file(folder / path) for path in paths) for folder in folders]
    if max(counts) == 0:
        return None
    return folders[counts.index(max(counts))]


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # its name is too long
        return False


def thumbnails(paths: pd.Series) -> tuple[pd.DataFrame, list[str]]:
    """Return a row of pixels for each image that can be read, and a warning about the others."""
    for path in paths:  # opening reads only the header, so an oversized image is refused early
        with _ignoring_damage(), _opened(path):
            pass

    pixels_by_row = {}
    for row, path in paths.items():
        with _ignoring_damage():
            image = read_image(path, _SIDE_BEFORE_THUMBNAIL)
            thumbnail = image.resize((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
            pixels_by_row[row] = np.asarray(thumbnail).ravel()

    damaged = [path or "a blank" for row, path in paths.items() if row not in pixels_by_row]
    listed = ", ".join(repr(path) for path in damaged[:_DAMAGED_LISTED])
    description = f"{counted(len(damaged), 'image')}: {listed}"
    if len(damaged) > _MOST_DAMAGED_SHARE * len(paths):
        raise InputError(f"In {paths.name!r}, cannot read {description}. Restore or remove those.")

    pixels = np.array(list(pixels_by_row.values())) / 255
    index = pd.Index(list(pixels_by_row), name=paths.index.name)
    table = as_vectors(str(paths.name), pixels, index)
    if damaged:
        return table, [f"Left out as damaged or missing, {description}."]
    return table, []


def as_vectors(name: str, vectors: np.ndarray, index: Any = None) -> pd.DataFrame:
    """Return a vector per row as columns "name 0", "name 1" and so on.

    They are float32, by which `TableEncoder` knows to scale them together.
    """
    return pd.DataFrame(vectors, index, dtype=np.float32).add_prefix(f"{name} ")


def read_image(path: str, side: int) -> Any:
    """Return the image in RGB, upright and on white. A large one shrinks, but not below `side`."""
    from PIL import Image, ImageOps

    with _opened(path) as image:
        image.draft("RGB", (side, side))  # lets a JPEG decode at a lower resolution
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I"):  # 16 bits, which Pillow would clip
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        shrink_factor = max(min(image.size) // side, 1)
        image = image.convert("RGBA").reduce(shrink_factor)
        background = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(background, image).convert("RGB")


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    """Open an image with Pillow, and refuse one that has too many pixels."""
    from PIL import Image

    too_large = InputError(
        f"{path} has over {MAX_PIXELS:,} pixels, the limit. Shrink or remove it."
    )
    if not _is_file(Path(path)):
        raise FileNotFoundError(path)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            yield image
    except Image.DecompressionBombError:
        raise too_large from None


@contextmanager
def _ignoring_damage() -> Iterator[None]:
    """Suppress the errors of Pillow's decoders, but not our own refusals."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError, EOFError):
        pass
