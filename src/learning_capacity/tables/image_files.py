"""Decodes an image file, of any depth, as the upright 8-bit RGB that models take."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError

MAX_PIXELS = 50_000_000
# The values that are black and white, in the images of a dataset that have over 8 bits.
ValueRange = tuple[float, float]

_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")
_ORIENTATION_TAG = 0x0112
_SAMPLE_FORMAT_TAG = 339  # of a TIFF: 1 is unsigned, and 2 is signed
# For each EXIF orientation, the member of `Image.Transpose` that sets the image upright.
_TURNS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


def read_image(path: str, side: int, value_range: ValueRange) -> Any:
    """Return the image in RGB, upright and on white. A large one shrinks, but not below `side`."""
    from PIL import Image

    values = deep_values(path)
    with _opened(path) as image:
        image.draft("RGB", (side, side))  # lets a JPEG decode at a lower resolution
        image.load()
        turn = None
        with suppress(Exception):  # odd EXIF data spoils no pixel
            turn = _TURNS.get(image.getexif().get(_ORIENTATION_TAG))
        if values is not None:
            black, white = value_range
            shades = np.nan_to_num((values - black) / (white - black)).clip(0, 1)
            image = Image.fromarray(np.round(255 * shades).astype(np.uint8))
        if turn:
            image = image.transpose(Image.Transpose[turn])
        shrink_factor = max(min(image.size) // side, 1)
        image = image.convert("RGBA").reduce(shrink_factor)
        background = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(background, image).convert("RGB")


def deep_values(path: str) -> np.ndarray | None:
    """Return the pixels of an image that is signed or has over 8 bits. Others are not decoded."""
    with _opened(path) as image:
        sample_format = getattr(image, "tag_v2", {}).get(_SAMPLE_FORMAT_TAG, (1,))[0]
        if image.mode == "I" and image.format == "TIFF" and sample_format == 1:
            return np.asarray(image).view(np.uint32).astype(float)
        if image.mode == "L" and sample_format == 2:
            return np.asarray(image).view(np.int8).astype(float)
        if image.mode.startswith(("I", "F")):
            return np.asarray(image).astype(float)
        if image.mode not in ("RGB", "RGBA") or ";16" not in _layout(image.tile[:1]):
            return None
        if image.format not in ("PNG", "TIFF"):  # a BMP's 16 bits are those of a whole pixel
            return None
        high_bytes = np.asarray(image)[..., :3]
    # Of 16 bits in colour, Pillow keeps the high byte. Told the other byte order, it keeps the low.
    with _opened(path) as image:
        image.tile = [_with_bytes_swapped(tile) for tile in image.tile]
        return 256.0 * high_bytes + np.asarray(image)[..., :3]


def _layout(tiles: list[Any]) -> str:
    """Return Pillow's name for the layout of the stored pixels, such as "RGB;16B"."""
    arguments = tiles[0].args if tiles else ""
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _with_bytes_swapped(tile: Any) -> Any:
    layout = _layout([tile])
    swapped = layout[:-1] + ("L" if layout.endswith("B") else "B")
    if isinstance(tile.args, tuple):
        return tile._replace(args=(swapped, *tile.args[1:]))
    return tile._replace(args=swapped)


def is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # its name is too long
        return False


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    """Open an image with Pillow, and refuse one that has too many pixels."""
    from PIL import Image

    too_large = InputError(
        f"{path} has over {MAX_PIXELS:,} pixels, the limit. Shrink or remove it."
    )
    if not is_file(Path(path)):
        raise FileNotFoundError(path)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
