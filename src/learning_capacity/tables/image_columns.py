"""Finds the columns that name image files, and makes thumbnails of those."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import fft

from ..errors import InputError
from ..wording import counted
from .cell_text import IMAGE_SUFFIXES, quoted
from .grid import Grid
from .image_files import ValueRange, deep_values, is_file, read_image

_THUMBNAIL_SIDE = 8
_SIDE_BEFORE_THUMBNAIL = 64
_SAMPLE_ROWS = 200
_MOST_DAMAGED_SHARE = 0.1
_DAMAGED_LISTED = 10
_IMAGES_PER_STATUS = 2000
# The range leaves out a few hot pixels in each image, and a few overexposed images.
_PIXEL_PERCENTILES = (0.1, 99.9)
_IMAGE_PERCENTILES = (5, 95)
_FULL_SCALES = np.array([1, 2**8 - 1, 2**12 - 1, 2**16 - 1, 2**32 - 1])


@dataclass(frozen=True)
class ImageColumn:
    """The paths of a column's images, a row of pixels for each, and the range of deep ones."""

    paths: pd.Series
    thumbnails: pd.DataFrame
    value_range: ValueRange

    def of_rows(self, rows: pd.Index) -> "ImageColumn":
        return ImageColumn(self.paths.loc[rows], self.thumbnails.loc[rows], self.value_range)


def locate_images(grid: Grid, folder: Path, names: list[str]) -> list[str]:
    """Return which of these columns name existing image files, and complete their paths in `grid`.

    The paths may start from `folder`, where the table lies, or from the current folder.
    """
    image_columns = []
    for name in names:
        cells = grid.cells[name]
        top = cells.array[:_SAMPLE_ROWS].tolist()
        if sum(cell.lower().endswith(IMAGE_SUFFIXES) for cell in top) < len(top) / 2:
            continue
        sample = [cell for cell in top if cell]
        bases = [folder, Path()]
        counts = [sum(is_file(_completed(cell, base)) for cell in sample) for base in bases]
        if not any(counts):
            grid.warnings.append(
                f"{name!r} names images such as {quoted(sample[:1])}, but no such file is "
                "beside the table or in the current folder. Addresses are not downloaded."
            )
            continue
        base = bases[np.argmax(counts)]
        paths = [str(_completed(cell, base)) if cell else "" for cell in cells]
        grid.cells[name] = pd.Series(paths, index=cells.index, dtype=object)
        image_columns.append(name)
    return image_columns


def _completed(cell: str, base: Path) -> Path:
    """Return the path as it is written or, if that names no file, as a path from Windows."""
    if "\\" in cell and not is_file(base / cell):
        return base / cell.replace("\\", "/")
    return base / cell


def read_images(grid: Grid, name: str, status: Callable[[str], None]) -> ImageColumn:
    """Read a column's images. The rows of damaged ones leave the grid, with a warning."""
    paths = grid.cells[name]
    value_range = _value_range(paths, grid.notes)
    pixels_by_row = {}
    for position, (row, path) in enumerate(paths.items()):
        if len(paths) > _IMAGES_PER_STATUS and position % _IMAGES_PER_STATUS == 0:
            status(f"Reading image {position + 1:,} of {len(paths):,}.")
        with _ignoring_damage():
            image = read_image(path, _SIDE_BEFORE_THUMBNAIL, value_range)
            thumbnail = image.resize((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
            pixels_by_row[row] = np.asarray(thumbnail).ravel()

    damaged = [path or "a blank" for row, path in paths.items() if row not in pixels_by_row]
    listed = ", ".join(repr(path) for path in damaged[:_DAMAGED_LISTED])
    description = f"{counted(len(damaged), 'image')}: {listed}"
    if len(damaged) > _MOST_DAMAGED_SHARE * len(paths):
        raise InputError(f"In {name!r}, cannot read {description}. Restore or remove those.")
    if damaged:
        grid.warnings.append(f"Left out as damaged or missing, {description}.")

    grid.cells = grid.cells[grid.cells.index.isin(pixels_by_row)]
    pixels = np.array(list(pixels_by_row.values())) / 255
    return ImageColumn(grid.cells[name], as_vectors(name, pixels, grid.cells.index), value_range)


def _value_range(paths: pd.Series, notes: list[str]) -> ValueRange:
    """Return one range for all the images that have over 8 bits, and add a note on it.

    Of other images only the header is read, so an oversized one is refused early.
    """
    extremes = []
    shallow_count = 0
    for path in paths:
        with _ignoring_damage():
            values = deep_values(path)
            if values is None:
                shallow_count += 1
            elif np.isfinite(values).any():
                extremes.append(np.percentile(values[np.isfinite(values)], _PIXEL_PERCENTILES))
    if not extremes:
        return 0.0, 1.0
    lows, highs = np.transpose(extremes)
    black = np.percentile(lows, _IMAGE_PERCENTILES[0])
    white = np.percentile(highs, _IMAGE_PERCENTILES[1])
    if shallow_count and black >= 0 and white <= _FULL_SCALES[-1]:  # to be like the 8-bit ones
        black = 0
        white = _FULL_SCALES[white <= _FULL_SCALES][0]
    if white <= black:  # nearly every pixel has one value
        white = max(highs.max(), black + 1)
    notes.append(f"In images of over 8 bits, {black:.4g} is black and {white:.4g} is white.")
    return float(black), float(white)


def descriptors(column: ImageColumn) -> np.ndarray:
    """Return a vector for each image that flips, quarter turns and exposure do not change."""
    shape = (-1, _THUMBNAIL_SIDE, _THUMBNAIL_SIDE, 3)
    spectra = np.abs(fft.dctn(column.thumbnails.to_numpy().reshape(shape), axes=(1, 2)))
    spectra[:, 0, 0] = 0  # the mean
    spectra = (spectra + spectra.swapaxes(1, 2)).reshape(len(spectra), -1)
    return spectra / np.maximum(np.linalg.norm(spectra, axis=1, keepdims=True), 1e-3)


def as_vectors(name: str, vectors: np.ndarray, index: Any = None) -> pd.DataFrame:
    """Return a vector per row as columns "name 0", "name 1" and so on.

    They are float32, by which `TableEncoder` knows to scale them together.
    """
    return pd.DataFrame(vectors, index, dtype=np.float32).add_prefix(f"{name} ")


@contextmanager
def _ignoring_damage() -> Iterator[None]:
    """Suppress the errors of Pillow's decoders, which are of every kind, but not our refusals."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception:
        pass
