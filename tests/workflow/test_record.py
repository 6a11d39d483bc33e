"""A record is extended by runs, never made worse by one, and checked by `verify`."""

import gzip
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from faults.runs import run_to_end, running, stored_cells, write_study

from learning_capacity.errors import CapacityWarning, InputError
from learning_capacity.files import read_json, summary_bytes, write_json
from learning_capacity.workflow.config.load import load_config
from learning_capacity.workflow.config.study import Study
from learning_capacity.workflow.record.agreement import Differences, scatter_by_size
from learning_capacity.workflow.record.folder import CurveResult, Record
from learning_capacity.workflow.record.verify import Verification

pytestmark = pytest.mark.slow
OWN = """
import os
from sklearn.linear_model import LogisticRegression


def fit_predict(x, y, x_test, seed):
    return LogisticRegression(C=float(os.environ.get("C", 1))).fit(x, y).predict_proba(x_test)
"""
LEARNERS = ["knn", "net", "own"]
FIGURES = Path(__file__).parents[2] / "figures"
NUMBERS = "record/numbers/mine"


def start(folder):
    table = {"t": {"source": "table", "path": "t.csv", "target": "y"}}
    write_study(folder, LEARNERS, record="record", datasets=table)
    (folder / "own.py").write_text(OWN)
    x = np.random.default_rng(0).normal(size=(300, 3)).round(3)
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": x.sum(1) > 0}).to_csv(
        folder / "t.csv", index=False
    )
    return folder


def clone(folder, to):
    """What git would carry: no store, and no state of Snakemake's."""
    return shutil.copytree(folder, to, ignore=shutil.ignore_patterns("results", ".snakemake"))


def numbers(folder):
    cells = pd.read_csv(folder / NUMBERS / "cells.csv.gz").drop(columns="seconds")
    entries = [entry["measurement"] for entry in read_json(folder / NUMBERS / "energy.json")]
    return cells.to_csv(), entries, (folder / "record/experiments/mine.csv").read_text()


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    pytest.importorskip("torch")
    run_to_end(folder := start(tmp_path_factory.mktemp("record") / "whole"))
    return folder


@pytest.fixture
def folder(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(copy := clone(finished, tmp_path / "clone"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    return copy


def due(folder, **changes):
    config = yaml.safe_load((folder / "mine.yaml").read_text())
    config["experiments"]["mine"] |= changes
    (folder / "changed.yaml").write_text(yaml.safe_dump(config))
    study = Study(load_config(folder / "changed.yaml"))
    return {curve.learner: study.why_due(curve) for curve in study.due_curves(["all"])}


def test_a_run_that_is_killed_cloned_and_resumed_ends_with_the_same_numbers(finished, tmp_path):
    first = start(tmp_path / "first")
    with running(first, "--cores", "1") as run:
        run.reach((first / NUMBERS / "energy.json").exists, pause=0.01)
        run.signal_all(signal.SIGKILL)
    kept = [entry["learner"] for entry in read_json(first / NUMBERS / "energy.json")]
    said = run_to_end(second := clone(first, tmp_path / "second"))
    trained = [name for name in LEARNERS if f"To train: mine/t/{name}/" in said]
    assert kept and trained and sorted(kept + trained) == LEARNERS
    assert len(stored_cells(second)) == len(stored_cells(finished)) * len(trained) / 3
    assert numbers(second) == numbers(finished)


def test_a_run_in_a_fresh_clone_leaves_a_current_record_as_it_is(folder):
    def files():
        return {path: path.read_bytes() for path in (folder / "record").rglob("*.*")}

    provenance = folder / "record/experiments/mine.provenance.json"
    write_json(provenance, read_json(provenance) | {"drawn_with": "another machine"})
    before = files()
    assert "The record is current" in run_to_end(folder)
    assert files() == before
    assert stored_cells(folder) == []


def test_an_output_that_was_not_asked_for_follows_the_records_numbers(folder):
    config = yaml.safe_load((folder / "mine.yaml").read_text())
    config["experiments"]["mine"]["threshold"] = 5.0
    config["experiments"]["other"] = config["experiments"]["mine"] | {"learner": "knn"}
    (folder / "mine.yaml").write_text(yaml.safe_dump(config | {"targets": ["other"]}))
    run_to_end(folder)
    assert "Your threshold is a gain of 5" in (folder / "record/experiments/mine.md").read_text()
    assert (folder / "record/experiments/other.png").exists()


def test_a_users_experiment_that_is_recorded_without_data_is_tried_again(folder):
    entries = read_json(folder / NUMBERS / "energy.json")
    write_json(folder / NUMBERS / "energy.json", [e | {"status": "unavailable"} for e in entries])
    (folder / "t.csv").unlink()
    assert due(folder) == dict.fromkeys(LEARNERS, "its data was unavailable")


def test_what_makes_a_curve_out_of_date(folder, monkeypatch):
    assert due(folder) == {}
    assert due(folder, learner=[*LEARNERS, "trees"]) == {"trees": "missing"}
    assert list(due(folder, halving={"replicates": 3})) == LEARNERS
    assert list(due(folder, metric="accuracy")) == LEARNERS
    assert due(folder, halving={"replicates": 2, "max_rows": 100}) == {}  # it holds more than that
    monkeypatch.setenv("C", "0.1")
    assert due(folder) == {"own": "its training code has changed"}
    with monkeypatch.context() as vouching:
        vouching.setenv("LEARNING_CAPACITY_RECHECK", "never")
        assert due(folder) == {}
    monkeypatch.delenv("C")

    table = pd.read_csv("t.csv")
    table.assign(a=-table["a"]).to_csv("t.csv", index=False)
    assert due(folder) == dict.fromkeys(LEARNERS, "its data has changed")
    table.head(200).to_csv("t.csv", index=False)
    with pytest.warns(CapacityWarning, match="keeps its result on 300 rows"):
        assert due(folder, halving={"replicates": 3}) == {}
    with pytest.raises(InputError, match="Pass --scale quick"):
        Study(load_config(folder / "mine.yaml", "cpu"))


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"status": "unavailable"}, "unavailable"),
        ({"status": "failed"}, "failed"),
        ({"rows": 9}, "9"),
    ],
)
def test_a_result_never_gives_way_to_a_worse_one(folder, change, why):
    before, record = numbers(folder), Record(folder / "record")
    entry = record.entries("mine")["t", "knn", "halving"] | change
    assert why in record.add_curve("mine", CurveResult(entry, pd.DataFrame()), order=[])
    assert numbers(folder) == before


def inflate(folder, learners, means_too=True):
    cells = pd.read_csv(folder / NUMBERS / "cells.csv.gz")
    cells.loc[cells["learner"].isin(learners), "energy"] *= 1.3
    (folder / NUMBERS / "cells.csv.gz").write_bytes(summary_bytes(cells))
    entries = read_json(folder / NUMBERS / "energy.json")
    for entry in (entry for entry in entries if entry["learner"] in learners and means_too):
        entry["measurement"]["values"] = [1.3 * u for u in entry["measurement"]["values"]]
    write_json(folder / NUMBERS / "energy.json", entries)


def verified(folder, hardware=None):
    entries = read_json(folder / NUMBERS / "energy.json")
    for origin in (origin for entry in entries for origin in entry["origins"] if hardware):
        origin["hardware"] = hardware
    write_json(folder / NUMBERS / "energy.json", entries)
    verification = Verification(folder / "record", data_dir=folder, budget=600, seed=0)
    verification.run(lambda *_: None)
    return verification


def test_the_command_finds_the_same_digits_and_says_what_it_skips(folder, finished):
    def verify():
        command = [sys.executable, "-m", "learning_capacity", "verify", "record", "--json"]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, json.loads(done.stdout)

    status, found = verify()
    assert (status, found["test"], found["skipped"]) == (0, "digits", [])
    assert found["same_digits"] == found["models"] == len(stored_cells(finished))
    pd.read_csv("t.csv").head(200).to_csv("t.csv", index=False)
    status, found = verify()
    assert (status, found["skipped"][0]["reason"]) == (2, "its data differs: 200 rows, not 300")
    inflate(folder, ["knn"], means_too=False)
    status, found = verify()
    assert (status, [curve["mean_follows"] for curve in found["curves"]]) == (
        1,
        [False, True, True],
    )


@pytest.mark.parametrize(("hardware", "test"), [(None, "digits"), ("another", "scatter")])
def test_one_curve_with_larger_losses_is_found(folder, hardware, test):
    assert verified(folder, hardware).agrees
    inflate(folder, ["knn"])
    found = verified(folder, hardware)
    assert (found.agrees, found.curves[0].differences.test) == (False, test)
    assert [curve.agrees for curve in found.curves] == [False, True, True]


def overwrite(content):
    return content[:12] + b"\xff" * 4 + content[16:]


def edit_table(old, new):
    return lambda content: gzip.compress(gzip.decompress(content).replace(old, new, 1))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("mine/cells.csv.gz", overwrite),
        ("mine/cells.csv.gz", lambda content: content[:-20]),
        ("mine/cells.csv.gz", lambda content: b""),
        ("mine/cells.csv.gz", edit_table(b"energy", b"enemy")),
        ("mine/cells.csv.gz", edit_table(b"halving,", b"halving,x")),
        ("mine/energy.json", overwrite),
        ("mine/energy.json", lambda content: content[:-20]),
        ("mine/energy.json", lambda content: b"[3]"),
        ("mine/energy.json", lambda content: content.replace(b'"settings"', b'"sittings"')),
        ("mine/energy.json", lambda content: content.replace(b'"values"', b'"valves"')),
        ("mine/energy.json", lambda content: content.replace(b'"target": "y"', b'"tablet": 1')),
        ("sgld/fc.csv.gz", overwrite),
        ("sgld/fc.json", lambda content: b"null"),
    ],
)
def test_a_damaged_file_is_refused_by_name(folder, name, damage):
    shutil.copytree(FIGURES / "numbers/sgld", folder / "record/numbers/sgld")
    path = folder / "record/numbers" / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"{path} is damaged"):
        Verification(folder / "record", data_dir=folder, budget=600, seed=0).run(lambda *_: None)


def test_the_commands_end_with_status_2_on_a_damaged_record(folder):
    path = folder / NUMBERS / "cells.csv.gz"
    path.write_bytes(overwrite(path.read_bytes()))
    command = [sys.executable, "-m", "learning_capacity", "verify", "record"]
    verify = subprocess.run(command, capture_output=True, text=True)
    assert verify.returncode == 2
    for said in (verify.stderr, run_to_end(folder, status=2)):
        (line,) = said.splitlines()
        assert line.startswith(f"Error: {NUMBERS}/cells.csv.gz is damaged")


def test_new_seeds_seldom_raise_an_alarm():
    """The worst that rounding can do: 100 curves with 5 models to a size, and heavy tails."""
    rng, alarms = np.random.default_rng(0), 0
    places = pd.DataFrame(
        {"n": np.arange(10_000) // 5, "bootstrap": 0, "fold": np.arange(10_000) % 5}
    )
    for _ in range(200):
        recorded, fresh = 1 + 0.05 * rng.standard_t(4, (2, len(places)))
        scatter = scatter_by_size(places.assign(energy=recorded)).to_numpy().repeat(5)
        curves = [Differences() for _ in range(100)]
        for cell in rng.choice(len(places), 600, replace=False):
            curves[cell // 100].add(recorded[cell], fresh[cell], scatter[cell], False)
        alarms += not all(one.agrees for one in [*curves, sum(curves, Differences())])
    assert alarms <= 1
