"""The paper's data sets. Downloads come from a local server or a patched fetcher."""

import gzip
import hashlib
import os
import pickle
import shutil
import struct
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from support import load, prepare

from learning_capacity.data import images
from learning_capacity.data.dataset import load_prepared
from learning_capacity.data.embedded import Teacher
from learning_capacity.data.source import Unavailable
from learning_capacity.errors import InputError
from learning_capacity.workflow.config.load import load_config
from learning_capacity.workflow.steps.prepare_data import data_label

MNIST, CIFAR = {"source": "mnist"}, {"source": "cifar10"}
TABLE = {"source": "openml", "id": 7, "file": "toy", "target": "class", "missing": -999}
TABLE |= {"rows": 100, "features": 2, "classes": 2}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def md5(content):
    return hashlib.md5(content).hexdigest()


@pytest.fixture
def small_mnist(tmp_path, monkeypatch):
    """A folder with 20 pictures in MNIST's format, which the loader takes for the real ones."""
    folder = tmp_path / "given" / "MNIST" / "raw"
    folder.mkdir(parents=True)
    pixels = np.random.default_rng(0).integers(256, size=(20, 28, 28), dtype=np.uint8)
    contents = {
        "images-idx3-ubyte": struct.pack(">4i", 2051, 20, 28, 28) + pixels.tobytes(),
        "labels-idx1-ubyte": struct.pack(">2i", 2049, 20) + bytes(range(10)) * 2,
    }
    for name, content in contents.items():
        monkeypatch.setitem(images.MNIST_FILES, f"train-{name}", md5(content))
        for part in ("train", "t10k"):
            (folder / f"{part}-{name}.gz").write_bytes(gzip.compress(content))
    return folder


@pytest.fixture
def mirror(small_mnist, monkeypatch):
    """The paths that torchvision has asked a local server for."""
    mnist, asked = pytest.importorskip("torchvision").datasets.MNIST, []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=small_mnist)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(mnist, "mirrors", [f"http://127.0.0.1:{server.server_port}/"])
        sums = [(path.name, md5(path.read_bytes())) for path in small_mnist.iterdir()]
        monkeypatch.setattr(mnist, "resources", sums)
        yield asked
        server.shutdown()


def test_mnist_is_even_against_odd_and_normalised(small_mnist):
    data = load(MNIST, small_mnist.parents[1], download=False)
    assert data.y.tolist() == [0, 1] * 10
    assert data.x.shape == (20, 1, 28, 28)
    assert (data.x.mean(), data.x.std()) == pytest.approx((0, 1), abs=1e-5)


def test_mnist_without_parity_has_ten_classes(small_mnist):
    data = load(MNIST | {"parity": False}, small_mnist.parents[1], download=False)
    assert data.classes == 10
    assert set(data.y) == set(range(10))


def test_mnist_is_downloaded_once(small_mnist, mirror, tmp_path):
    first = load(MNIST, tmp_path / "empty", download=True)
    assert "/train-images-idx3-ubyte.gz" in mirror
    mirror.clear()
    again = load(MNIST, tmp_path / "empty", download=True)
    assert mirror == []
    assert first.checksum == again.checksum == load(MNIST, tmp_path / "given", False).checksum
    assert not (tmp_path / "empty").exists()


def test_a_bad_download_is_not_kept(small_mnist, mirror, tmp_path):
    served = small_mnist / "train-labels-idx1-ubyte.gz"
    whole = served.read_bytes()
    served.write_bytes(whole[:-9])
    with pytest.raises(Unavailable, match=r"The download failed .*Put train-images.*empty/MNIST"):
        load(MNIST, tmp_path / "empty", download=True)
    served.write_bytes(whole)
    assert len(load(MNIST, tmp_path / "empty", download=True)) == 20


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(lambda whole: whole[:-50], "truncated or damaged"), (gzip.compress, "is not MNIST")],
)
def test_a_bad_mnist_file_is_named(small_mnist, spoil, message):
    path = small_mnist / "train-images-idx3-ubyte.gz"
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=f"{path.name} .*{message}.*Replace it"):
        load(MNIST, small_mnist.parents[1], download=False)


def pictures(rows=30, side=32):
    x = np.random.default_rng(0).integers(256, size=(rows, side, side, 3), dtype=np.uint8)
    return {"x": x, "y": np.arange(rows) % 10}


def test_a_cifar_subset_carries_its_row_count(tmp_path):
    (tmp_path / "cifar10").mkdir()
    np.savez(tmp_path / "cifar10" / "cifar10_first30.npz", **pictures())
    manifest = prepare(CIFAR, tmp_path, False, tmp_path / "out" / "manifest.json")
    assert data_label("CIFAR-10", manifest) == "CIFAR-10 (30 of 50,000 rows)"
    red = pictures()["x"][..., 0]
    prepared = load_prepared(tmp_path / "out" / "manifest.json")
    np.testing.assert_allclose(prepared.x[:, 0], (red - red.mean()) / red.std(), atol=1e-6)


@pytest.mark.parametrize("works", ["copy", "authors"])
def test_cifar_is_downloaded_from_whichever_address_works(tmp_path, monkeypatch, works):
    own, served = pytest.importorskip("torchvision").datasets.CIFAR10, tmp_path / "served"
    rows = pictures()["x"].transpose(0, 3, 1, 2).reshape(30, -1)
    batch = pickle.dumps({"data": rows, "labels": pictures()["y"].tolist(), "label_names": []})
    (served / own.base_folder).mkdir(parents=True)
    (served / own.base_folder / "batch").write_bytes(batch)
    archive = Path(shutil.make_archive(served / works, "gztar", served, own.base_folder))
    md5 = hashlib.md5(batch).hexdigest()
    handler = partial(SimpleHTTPRequestHandler, directory=served)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/{{}}.tar.gz"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(images, "CIFAR_COPY", address.format("copy"))
        for name, value in {
            "url": address.format("authors"),
            "tgz_md5": hashlib.md5(archive.read_bytes()).hexdigest(),
            "train_list": [["batch", md5]],
            "test_list": [],
            "meta": {"filename": "batch", "key": "label_names", "md5": md5},
        }.items():
            monkeypatch.setattr(own, name, value)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        found = load(CIFAR, tmp_path / "empty", download=True)
        server.shutdown()
    np.testing.assert_array_equal(found.x, images.normalised(rows.reshape(30, 3, 32, 32)))


@pytest.mark.parametrize("content", [pictures(side=28), pictures(rows=29), {"x": [1]}, None])
def test_a_bad_cifar_file_is_named(tmp_path, content):
    (tmp_path / "cifar10").mkdir()
    path = tmp_path / "cifar10" / "cifar10_first30.npz"
    np.savez(path, **(content or pictures()))
    if content is None:
        path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match=rf"{path.name} .*Replace it"):
        load(CIFAR, tmp_path, download=False)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("toy.csv", "a,b,label\n1,2,s\n", "no column 'class'"),
        ("toy.csv", "a,class\n1,s\n2,b\n", "1 features, not 2"),
        ("toy.csv", "a,b,class\n1,2,s\n3,4,b\n5", "line 4 has no target"),
        ("toy.csv", "a,b,class\n1,x,s\n3,4,b\n", "not a number"),
        ("toy_9.csv", "a,b,class\n1,2,s\n3,4,b\n", "it has 2 rows, and its name says 9"),
        ("toy.csv.gz", "not gzip", "is not a CSV file"),
    ],
)
def test_a_wrong_table_is_named(tmp_path, name, text, message):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{message}.*Replace it"):
        load(TABLE, tmp_path, download=False)


def teacher(kappa, **more):
    return Teacher(kappa=kappa, rows=4000, features=200, hidden=100, **more).load(Path(), False)


@pytest.mark.parametrize("kappa", [0.1, 1, 10, 20])
def test_the_teacher_has_its_spectrum_balanced_classes_and_no_denormals(kappa):
    data = teacher(kappa)
    variances = data.x.astype(float).var(0)
    assert variances.sum() == pytest.approx(200, rel=0.1)
    assert np.log(variances[0] / variances[1]) == pytest.approx(kappa, abs=0.12)
    assert data.y.mean() == pytest.approx(0.5, abs=0.04)
    assert np.abs(data.x[data.x != 0]).min() > np.finfo(np.float32).tiny


def test_teachers_of_released_configs_keep_their_data():
    spec = load_config(scale="quick").datasets["kappa-1"].plain()
    assert load(spec, Path(), download=False).checksum == "6216f87cf12550c6fd7d14cca3750f78"


@pytest.mark.parametrize("kappa", [0.1, 20])
def test_the_relative_spectrum_falls_by_kappa_over_all_features_and_scale_keeps_labels(kappa):
    data, scaled = (teacher(kappa, spectrum="relative", scale=scale) for scale in (1, 0.25))
    np.testing.assert_allclose(data.x.var(0), np.exp(-kappa * np.arange(200) / 200), rtol=0.1)
    assert (scaled.x == data.x / 4).all() and (scaled.y == data.y).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mnist", "cifar10", "higgs", "covertype", "jannis", "connect"])
def test_the_real_files_fit_the_shipped_settings(name):
    if not (folder := os.environ.get("LEARNING_CAPACITY_DATA")):
        pytest.skip("LEARNING_CAPACITY_DATA names no folder of real data")
    spec = load_config().datasets[name].plain()
    try:
        data = load(spec, Path(folder), download=False)
    except Unavailable as reason:
        pytest.skip(str(reason))
    assert np.isfinite(data.x).all()
    assert len(np.unique(data.y)) == spec.get("classes", data.classes)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_big_endian_arrays_load_as_native_ones(tmp_path, task):
    steps = np.arange(12)
    arrays = {"x": np.c_[steps, steps / 7], "y": steps % 3, "groups": steps // 2, "order": -steps}
    swapped = {name: array.astype(array.dtype.newbyteorder()) for name, array in arrays.items()}
    np.savez(tmp_path / "native.npz", **arrays)
    np.savez(tmp_path / "swapped.npz", **swapped)
    native, other = (
        load({"source": "npz", "path": str(tmp_path / name), "task": task}, tmp_path, False)
        for name in ("native.npz", "swapped.npz")
    )
    for name in arrays:
        np.testing.assert_array_equal(getattr(other, name), getattr(native, name), strict=True)
