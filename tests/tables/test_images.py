"""Images of any depth, name and EXIF data are read, and only folders of classes are classes."""

import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageEnhance, ImageOps

from learning_capacity.errors import InputError
from learning_capacity.tables.user_table import load_table

RNG = np.random.default_rng(0)
SHADES = RNG.random((24, 8, 8))
SHADES[:, 0, :2] = 0
SHADES[:, 1, :2] = 1
SHADES[12:, 2:] *= 0.3  # a class that scaling each image alone would lose


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def path_of(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return name


def save_noise(*folders):
    for folder in folders:
        for number in range(12):
            pixels = RNG.integers(0, 255, (8, 8), np.uint8)
            Image.fromarray(pixels).save(path_of(f"photos/{folder}/{number}.png"))


def save_shades(save, suffix):
    for number, shades in enumerate(SHADES):
        save(shades, path_of(f"photos/{number // 12}/{number:02}.{suffix}"))
    return load_table("photos", None).features.to_numpy().reshape(-1, 8, 8, 3)


@pytest.mark.parametrize(
    ("dtype", "black", "white", "suffix"),
    [
        (np.float32, 0, 1, "tif"),
        (np.float32, -3e-4, 2e-4, "tif"),
        (np.uint16, 0, 4095, "png"),
        (np.uint16, 0, 250, "png"),
        (np.uint16, 30_000, 30_500, "tif"),
        (np.int32, -1000, 3000, "tif"),
        (np.int32, 0, 10**9, "tif"),
    ],
)
def test_deep_images_share_one_scale_from_their_own_range(dtype, black, white, suffix):
    def save(shades, path):
        Image.fromarray((black + (white - black) * shades).astype(dtype)).save(path)

    np.testing.assert_allclose(save_shades(save, suffix)[..., 0], SHADES, atol=0.01)


def test_one_overexposed_image_and_a_nan_leave_the_others_as_they_are():
    def save(shades, path):
        shades = np.full((8, 8), 1e4) if path.endswith("00.tif") else shades.copy()
        shades[0, 0] = np.nan
        Image.fromarray(shades.astype(np.float32)).save(path)

    np.testing.assert_allclose(save_shades(save, "tif")[1:, ..., 0], SHADES[1:], atol=0.01)


def test_a_dim_png_with_16_bits_of_colour():
    def chunk(kind, content):
        checked = kind + content
        return struct.pack(">I", len(content)) + checked + struct.pack(">I", zlib.crc32(checked))

    def save(shades, path):
        pixels = (1000 * np.dstack([shades, shades / 2, 1 - shades])).astype(">u2")
        lines = b"".join(b"\0" + row.tobytes() for row in pixels)
        header = chunk(b"IHDR", struct.pack(">IIBBBBB", 8, 8, 16, 2, 0, 0, 0))
        body = chunk(b"IDAT", zlib.compress(lines)) + chunk(b"IEND", b"")
        Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + header + body)

    expected = np.stack([SHADES, SHADES / 2, 1 - SHADES], axis=-1)
    np.testing.assert_allclose(save_shades(save, "png"), expected, atol=0.01)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_an_image_is_set_upright_as_pillow_does_it(orientation, suffix):
    def save(shades, path):
        exif = Image.Exif()
        exif[0x0112] = orientation
        Image.fromarray((255 * shades).astype(np.uint8)).save(path, exif=exif)

    found = save_shades(save, suffix)[0, ..., 0]
    with Image.open(f"photos/0/00.{suffix}") as image:
        np.testing.assert_allclose(255 * found, ImageOps.exif_transpose(image), atol=0.01)


def test_an_exif_tag_of_the_wrong_type():
    tags = struct.pack("<HHI4s", 274, 3, 1, b"\6") + struct.pack("<HHI4s", 282, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)

    def save(shades, path):
        Image.fromarray((255 * shades).astype(np.uint8)).save(path, exif=exif, quality=100)

    upright = np.rot90(SHADES, -1, axes=(1, 2))
    np.testing.assert_allclose(save_shades(save, "jpg")[..., 0], upright, atol=0.02)


@pytest.mark.parametrize("form", ["csv", "jsonl", "frame"])
def test_a_path_is_read_as_it_is_written(form):
    odd = ["10.15\u202fAM", "two  spaces", "Anna\u2019s", "cafe\u0301", "caf\xe9", "a\\b", "\uff21"]
    names = [f"{name}.png" for name in [*odd, *range(17)]]
    for name, shades in zip(names, SHADES, strict=True):
        Image.fromarray((255 * shades).astype(np.uint8)).save(name)
    frame = pd.DataFrame({"path": names, "y": ["a", "b"] * 12})
    frame.to_csv("t.csv", index=False)
    frame.to_json("t.jsonl", orient="records", lines=True)
    table = load_table(frame if form == "frame" else f"t.{form}", "y")
    assert (list(table.images["path"].paths), table.warnings) == (names, [])


def test_names_in_a_folder_need_not_be_valid_text():
    save_noise("a", os.fsdecode(b"caf\xe9"))
    Path("photos/a/0.png").rename(os.fsdecode(b"photos/a/\xff  .png"))
    table = load_table("photos", None, test="photos")
    assert (len(table.target), len(set(table.target)), table.warnings) == (48, 2, [])


@pytest.mark.parametrize(
    "alter",
    [
        lambda image, k: ImageEnhance.Brightness(image.rotate(3 * k - 3)).enhance(0.9 + k / 10),
        lambda image, k: image.transpose(k),
        lambda image, k: image.crop((k, 2 - k, 61 + k, 63 - k)),
    ],
    ids=["turned and brightened", "flipped", "cropped"],
)
def test_augmented_images_stay_together(alter):
    for photo in range(60):
        image = Image.fromarray(RNG.integers(0, 255, (6, 6, 3), np.uint8)).resize((64, 64))
        for k in range(3):
            alter(image, k).save(path_of(f"photos/{photo // 30}/{photo:02}_{k}.png"))
    np.testing.assert_array_equal(load_table("photos", None).split_groups, np.arange(180) // 3)


@pytest.mark.parametrize(
    "splits",
    [
        ("train", "test"),
        ("training_set", "test_set"),
        ("seg_train", "seg_val"),
        ("Lernen", "Probe"),
    ],
)
def test_splits_are_no_classes(splits):
    save_noise(*(f"{split}/{label}" for split in splits for label in ("cats", "dogs")))
    with pytest.raises(InputError, match=r"are splits.*--test.*--keep class"):
        load_table("photos", None)
    assert set(load_table("photos", None, keep=["class"]).target) == set(splits)


@pytest.mark.parametrize("name", ["unsup", "Unlabelled", "to_label", "no-label", "test1"])
def test_unlabelled_files_are_no_class(name):
    save_noise("pos", "neg", name)
    table = load_table("photos", None)
    assert set(table.target) == {"pos", "neg"} and name in table.warnings[0]


@pytest.mark.parametrize(
    "folders",
    [
        ["bus", "car", "train"],
        ["valid", "invalid"],
        ["cat/train", "cat/test", "dog/train", "dog/test"],
        ["good/batch1", "good/batch2", "bad/batch1", "bad/batch2"],
    ],
)
def test_classes_that_look_like_splits(folders):
    save_noise(*folders)
    assert set(load_table("photos", None).target) == {name.split("/")[0] for name in folders}
