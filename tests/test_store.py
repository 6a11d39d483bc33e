"""The store loses nothing to other writers, damage or a full disk, and old stores still open."""

import errno
import hashlib
import os
import resource
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from learning_capacity.data.dataset import Dataset
from learning_capacity.errors import CapacityWarning, InputError
from learning_capacity.learners.own_code import FunctionLearner
from learning_capacity.measure.cells import Cells
from learning_capacity.origin import Origin
from learning_capacity.outcome import Outcome, Predictions
from learning_capacity.protocols.cell import Cell, Split
from learning_capacity.store.folder import Store, read_located

FIXTURE = Path(__file__).parent / "fixtures" / "store-format-1"
# What the fixture holds: one cell of every sort. It is never written again.
FIXTURE_CELLS = {
    "votes": Outcome(
        np.array([3, 5]),
        np.array([-0.25, -np.inf]),
        np.array([True, False]),
        np.array([10, 10], np.int32),
        seconds=1.5,
        leaves=12,
        origin=Origin(hardware="a processor"),
    ),
    "chance": Outcome(
        np.array([7]),
        np.array([-0.6931471805599453]),
        np.array([False]),
        np.array([0], np.int32),
        status="chance",
        detail="training ended at chance on its own rows",
        weights=106,
    ),
    "residuals": Outcome(np.array([0, 2**40]), np.array([0.1, -1e60])),
    "diverged": Outcome(status="diverged", detail="its predictions are not finite"),
}


def outcome(seed, seconds=0.0):
    return Outcome(np.arange(50), np.random.default_rng(seed).normal(size=50), seconds=seconds)


def write(store, outcomes):
    return store.write(store.root / "study", outcomes)


def read(store, keys):
    three_classes = Dataset(None, np.arange(9) % 3, 3)
    return dict(read_located(store.locate(store.root / "study", keys), three_classes))


def assert_holds(store, expected):
    found = read(store, [*expected, "absent"])
    np.testing.assert_equal(
        {key: asdict(o) for key, o in found.items()},
        {key: asdict(o) for key, o in expected.items()},
    )


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_a_store_of_format_1_opens_whole(tmp_path):
    assert_holds(Store(shutil.copytree(FIXTURE, tmp_path / "store")), FIXTURE_CELLS)
    assert names(tmp_path / "store") == names(FIXTURE)


def test_every_field_of_an_outcome_is_kept(tmp_path):
    def predictions(first):
        return {
            name: np.arange(first, 4).astype(a.dtype) for name, a in Predictions().arrays().items()
        }

    whole = Outcome(
        **predictions(0),
        training=Predictions(**predictions(2)),
        origin=Origin("loop", "bfloat16", "a card", "abc", {"python": "3.14.0"}),
        warnings=["careful"],
        facts={"norm": 2.5},
    )
    write(Store(tmp_path), {"whole": whole, "bare": Outcome(status="diverged")})
    assert_holds(Store(tmp_path), {"whole": whole, "bare": Outcome(status="diverged")})


def test_a_key_is_made_as_in_format_1():
    def rows(*numbers):
        return hashlib.sha256(b"".join(n.to_bytes(8, "little") for n in numbers)).hexdigest()

    text = f'["study", "{rows(2, 0, 1)}", "{rows(4)}", 7]'
    split = Split(Cell(*[3] * len(Cell._fields)), np.array([2, 0, 1]), np.array([4], np.int32), 7)
    assert Cells(FunctionLearner(lambda: 0), None).keys([split], "study") == [
        hashlib.sha256(text.encode()).hexdigest()[:32]
    ]


def test_writers_of_one_cell_do_not_collide_and_readers_agree(tmp_path):
    together = threading.Barrier(8)

    def write_and_read(writer):  # some write the same bytes, and some other ones
        together.wait()
        write(Store(tmp_path), {"cell": outcome(0, seconds=writer % 4)})
        return read(Store(tmp_path), ["cell"])["cell"].score

    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_equal(list(pool.map(write_and_read, range(8))), [outcome(0).score] * 8)
    files = sorted((tmp_path / "study").iterdir())
    assert len(files) == 4
    assert Store(tmp_path).locate(tmp_path / "study", ["cell"]) == {"cell": files[0]}


@pytest.mark.slow
def test_damage_anywhere_in_a_file_is_named_and_costs_that_file_alone(tmp_path):
    store = Store(tmp_path)
    write(store, {"kept": outcome(0)})
    path = write(store, {"lost": outcome(1)})
    sound = path.read_bytes()
    flips = (
        sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :] for at in range(0, len(sound), 7)
    )
    for damaged in [b"", sound[:-1], sound.replace(b"lost", b"last"), *flips]:
        path.write_bytes(damaged)
        with pytest.warns(CapacityWarning, match=f"{path.name} is damaged"):
            assert list(read(store, ["kept", "lost"])) == ["kept"]
        assert (tmp_path / "damaged" / path.name).read_bytes() == damaged
    write(store, {"lost": outcome(1)})
    assert_holds(store, {"kept": outcome(0), "lost": outcome(1)})


def test_a_write_that_runs_out_of_space_leaves_the_store_as_it_was(tmp_path):
    store = Store(tmp_path)
    write(store, {"kept": outcome(0)})
    before, limits = names(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        with pytest.raises(InputError, match="Free some space"):
            write(store, {"new": outcome(1)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert names(tmp_path) == before
    assert_holds(store, {"kept": outcome(0)})


def test_a_disk_that_says_it_is_full_only_at_the_end_gets_no_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    store = Store(tmp_path)
    write(store, {"kept": outcome(0)})
    before = names(tmp_path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left on device"):
        write(store, {"new": outcome(1)})
    assert names(tmp_path) == before


def test_a_newer_store_is_refused(tmp_path):
    (tmp_path / "format-4").touch()
    with pytest.raises(InputError, match=r"has store format 4.*Upgrade"):
        Store(tmp_path)


def test_a_newer_file_copied_in_is_refused_and_not_taken_for_damage(tmp_path):
    write(Store(tmp_path), {"cell": outcome(0)})
    buffer = pa.BufferOutputStream()
    pq.write_table(pa.table({"other": [1]}, metadata={"learning_capacity_format": "4"}), buffer)
    newer = tmp_path / "study" / f"{hashlib.sha256(buffer.getvalue()).hexdigest()[:32]}.parquet"
    newer.write_bytes(buffer.getvalue())
    with pytest.raises(InputError, match="has store format 4"):
        read(Store(tmp_path), ["cell"])
    assert newer.exists()


def test_stores_merge_by_copying_in_either_direction(tmp_path):
    here, there = Store(tmp_path / "here"), Store(tmp_path / "there")
    write(here, {"a": outcome(0), "both": outcome(1, seconds=1)})
    write(there, {"b": outcome(2), "both": outcome(1, seconds=2)})
    shutil.copytree(there.root, here.root, dirs_exist_ok=True)
    shutil.copytree(here.root, there.root, dirs_exist_ok=True)
    both = read(here, ["both"])["both"]
    for store in (here, there):
        assert_holds(store, {"a": outcome(0), "b": outcome(2), "both": both})


def test_what_a_killed_writer_left_is_not_read_and_goes_after_a_day(tmp_path):
    store = Store(tmp_path)
    path = write(store, {"cell": outcome(0)})
    old, recent = (path.with_name(f".{name}.partial") for name in ("old", "recent"))
    for partial in (old, recent):
        partial.write_bytes(path.read_bytes()[:100])
    for file in (old, path):
        os.utime(file, (0, 0))
    assert_holds(store, {"cell": outcome(0)})
    store.remove_partial_files()
    assert sorted(path.parent.iterdir()) == [recent, path]
