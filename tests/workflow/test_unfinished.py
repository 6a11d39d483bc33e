"""A record keeps the costly models of a curve until the curve is finished."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from faults.runs import UNTIL_LOSSES, run_to_end, running, write_study

from learning_capacity.outcome import Outcome
from learning_capacity.store.folder import Store
from learning_capacity.workflow.config.load import load_config
from learning_capacity.workflow.config.study import Study
from learning_capacity.workflow.launch.plan import plan
from learning_capacity.workflow.record.unfinished import (
    MirroredStore,
    discard_unfinished,
    remove_empty_folders,
    unfinished_store,
)

# Its two largest models are costly. It notes each of them, and hangs in the second if it is told.
MODEL = """
import pathlib, time
from sklearn.linear_model import LogisticRegression


def fit_predict(x, y, x_test, seed):
    if len(x) == 320:
        with open("costly.log", "a") as log:
            print(seed, file=log)
        time.sleep(0.3)
        if pathlib.Path("hang").exists() and len(open("costly.log").readlines()) == 2:
            pathlib.Path("hanging").touch()
            time.sleep(1000)
    return LogisticRegression().fit(x, y).predict_proba(x_test)
"""


@pytest.mark.slow
def test_a_lost_machine_costs_only_the_model_in_training(tmp_path, monkeypatch):
    lost = write_study(tmp_path / "lost", ["own"], record="record", costly_seconds=0.3)
    (lost / "own.py").write_text(MODEL)
    (lost / "hang").touch()
    with running(lost, "--cores", "1") as run:
        run.reach((lost / "hanging").exists)
        run.signal_all(signal.SIGKILL)
    finished_seed, unfinished_seed = (lost / "costly.log").read_text().split()
    kept = pd.concat(map(pd.read_parquet, (lost / "record/unfinished").glob("*/*.parquet")))
    assert (kept["n"] == 320).sum() == 1

    not_committed = shutil.ignore_patterns("results", ".snakemake", "hang", "*.log")
    clone = shutil.copytree(lost, tmp_path / "clone", ignore=not_committed)
    # The check that a user's model is unchanged may train the very model that was kept.
    monkeypatch.setenv("LEARNING_CAPACITY_RECHECK", "never")
    run_to_end(clone, "--cores", "1", *UNTIL_LOSSES)
    assert (clone / "costly.log").read_text().split() == [unfinished_seed] != [finished_seed]
    cells = pd.read_csv(clone / "record/numbers/mine/cells.csv.gz")
    assert (cells["n"] == 320).sum() == 2
    assert not (clone / "record/unfinished").exists()


@pytest.mark.slow
def test_files_of_another_store_serve_once_they_are_copied_in(tmp_path, monkeypatch):
    elsewhere = write_study(tmp_path / "elsewhere", ["knn"])
    run_to_end(elsewhere, "--until", "train_estimators")
    folder = write_study(tmp_path / "here", ["knn"], record="record")
    shutil.copytree(elsewhere / "results/store", folder / "record/unfinished")

    monkeypatch.chdir(folder)
    (row,) = plan(Study(load_config(Path("mine.yaml"))), [])
    assert row.stored == row.models > 0
    run_to_end(folder, *UNTIL_LOSSES)
    assert names(folder / "results/store") == names(elsewhere / "results/store")
    assert not (folder / "record/unfinished").exists()


def names(store):
    return {path.name for path in store.glob("*/*.parquet")}


def test_only_costly_files_are_kept_and_only_those_of_the_recorded_curve_go(tmp_path):
    record = tmp_path / "record"
    store = MirroredStore(tmp_path / "store", unfinished_store(record), costly_seconds=10)

    def write(key, seconds):
        outcome = Outcome(np.arange(3), np.zeros(3), seconds=seconds)
        return store.write(store.root / "study.0", {key: outcome})

    write("cheap", 9)
    recorded = write("recorded", 10)
    other_curve = write("other", 11)
    assert names(record / "unfinished") == {recorded.name, other_curve.name}

    (record / "unfinished/study.0/damaged.parquet").write_bytes(b"no table")
    discard_unfinished(record, {"recorded": f"study.0/{recorded.name}"})
    remove_empty_folders(record)
    assert names(record / "unfinished") == {other_curve.name}
    assert len(Store(store.root).locate(store.root / "study.0", ["cheap", "recorded"])) == 2
