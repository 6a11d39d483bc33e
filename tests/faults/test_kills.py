"""Runs that are killed, started twice, or find their store damaged."""

import random
import shutil
import signal
from contextlib import suppress

import psutil
import pytest
from faults.runs import (
    UNTIL_LOSSES,
    assert_same_losses,
    run_to_end,
    running,
    store_files,
    stored_cells,
    write_study,
)

pytest.importorskip("torch")

LEARNERS = ["net", "trees"]
ARGUMENTS = ("--cores", "2", *UNTIL_LOSSES)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = write_study(tmp_path_factory.getbasetemp() / "undisturbed", LEARNERS)
    run_to_end(folder, *ARGUMENTS)
    return folder


@pytest.fixture
def folder(tmp_path):
    return write_study(tmp_path, LEARNERS)


def count(folder, pattern):
    with suppress(OSError):  # Snakemake removes folders meanwhile
        return len(list((folder / "results").glob(pattern)))
    return 0


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def assert_each_cell_was_trained_once(folder):
    keys = [cell["key"] for cell in stored_cells(folder)]
    assert len(keys) == len(set(keys))


# A moment is when a seeded number of some files exist, so that it does not depend on the load.
@pytest.mark.parametrize(
    ("seed", "files", "most", "whole_group"),
    [
        (0, "quick/data/t/*.npy", 2, True),
        (1, "store/*/*.parquet", 3, True),
        (5, "store/*/*.parquet", 3, False),
        (3, "quick/receipts/**/*.json", 2, False),
    ],
)
def test_a_rerun_after_sigkill_finishes_and_retrains_nothing(
    undisturbed, folder, seed, files, most, whole_group
):
    moment = random.Random(seed).randint(1, most)
    with running(folder, *ARGUMENTS) as run:
        run.reach(lambda: count(folder, files) >= moment, pause=0.02)
        if whole_group:
            run.signal_all(signal.SIGKILL)
        else:
            run.kill()  # its jobs notice, and end
        assert run.wait() == -signal.SIGKILL
        saved = store_files(folder)
        assert "was killed. Recovering." in run_to_end(folder, *ARGUMENTS)

    assert set(saved) <= set(store_files(folder))
    assert_each_cell_was_trained_once(folder)
    assert_same_losses(folder, undisturbed)


def test_a_second_controller_is_refused_and_the_jobs_of_a_dead_one_are_stopped(folder):
    with running(folder, *ARGUMENTS) as run:
        controller = psutil.Process(run.pid)

        def frozen_with_a_job():
            run.signal_all(signal.SIGSTOP)
            jobs = list(filter(is_alive, controller.children(recursive=True)))
            if not jobs:
                run.signal_all(signal.SIGCONT)
            return jobs

        run.reach(lambda: count(folder, "quick/logs/train/**/*.log"))
        jobs = run.reach(frozen_with_a_job)
        (said,) = run_to_end(folder, status=2).splitlines()
        assert said.startswith("Error: Another `learning-capacity run` is working in this folder")

        run.kill()
        run.wait()
        assert any(map(is_alive, jobs))
        run_to_end(folder, "--dry-run")
        assert not any(map(is_alive, jobs))


def test_a_damaged_file_is_named_set_aside_and_trained_again(undisturbed, folder):
    for part in ("results", ".snakemake"):
        shutil.copytree(undisturbed / part, folder / part)
    sound = store_files(folder)
    receipt = next(folder.glob("results/quick/receipts/mine/t/trees/**/*.json")).read_text()
    damaged = next(path for path in sound if path.name in receipt)
    damaged.write_bytes(damaged.read_bytes()[:-100])

    assert f"{damaged.name} is damaged" in run_to_end(folder, *ARGUMENTS)
    assert (folder / "results/store/damaged" / damaged.name).exists()
    assert set(sound) - {damaged} < set(store_files(folder))
    assert_each_cell_was_trained_once(folder)
    assert_same_losses(folder, undisturbed)
