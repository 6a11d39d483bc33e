"""Runs that are stopped, killed, started twice, or find their files damaged."""

import os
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
    wait_until,
    write_study,
)

pytestmark = pytest.mark.slow

# Networks are killed in test_interruptions.py and in tests/workflow/test_record.py.
LEARNERS = ["knn", "trees"]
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
        (1, "store/*/*.parquet", 2, True),
        (5, "store/*/*.parquet", 2, False),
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


def holds_the_lock(process):
    try:
        return any(file.path.endswith("controller.lock") for file in process.open_files())
    except psutil.Error:  # it has ended
        return False


def test_a_second_controller_is_refused_and_the_jobs_of_a_dead_one_are_stopped(folder):
    with running(folder, *ARGUMENTS) as run:
        controller = psutil.Process(run.pid)

        def frozen_with_a_job():
            run.signal_all(signal.SIGSTOP)
            jobs = list(filter(is_alive, controller.children(recursive=True)))
            # A child that is frozen between fork and exec would keep the controller's lock.
            if jobs and not any(map(holds_the_lock, jobs)):
                return jobs
            run.signal_all(signal.SIGCONT)
            return []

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


@pytest.mark.parametrize(
    "damaged",
    [["numbers/mine/energy.json"], ["data/t/x.npy", "numbers/mine/cells.csv.gz"]],
    ids=["summary", "data"],
)
def test_a_damaged_intermediate_file_is_made_again(undisturbed, folder, damaged):
    for part in ("results", ".snakemake"):
        shutil.copytree(undisturbed / part, folder / part)
    sound = {path: path.read_bytes() for path in (folder / "results/quick" / p for p in damaged)}
    for path, content in sound.items():
        written = path.stat()
        path.write_bytes(content[: len(content) // 2])
        os.utime(path, ns=(written.st_atime_ns, written.st_mtime_ns))

    run_to_end(folder, *ARGUMENTS)
    assert {path: path.read_bytes() for path in sound} == sound
    assert_each_cell_was_trained_once(folder)


SLEEPER = """import os, pathlib, time

def fit_predict(X_train, y_train, X_test, seed):
    if len(X_train) > 200:
        pathlib.Path(f"{os.getpid()}.pid").touch()
        time.sleep(1000)
    return [[0.5, 0.5]] * len(X_test)
"""


@pytest.fixture
def stuck(tmp_path):
    """A run, and its one job, which is in the middle of a model."""
    write_study(tmp_path, ["own"])
    (tmp_path / "own.py").write_text(SLEEPER)
    with running(tmp_path, "--cores", "1", *UNTIL_LOSSES) as run:
        (note,) = run.reach(lambda: list(tmp_path.glob("*.pid")))
        yield run, psutil.Process(int(note.stem))


def test_ctrl_c_ends_with_130_and_says_how_to_resume(stuck):
    run, job = stuck
    run.signal_all(signal.SIGINT)
    said = run.finish(130)
    assert "same command resumes" in said and "Traceback" not in said
    assert not is_alive(job)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_job_ends_with_its_controller(stuck, number):
    run, job = stuck
    run.send_signal(number)
    assert wait_until(lambda: not is_alive(job) and run.poll() is not None, run.said)
    assert run.returncode == (143 if number == signal.SIGTERM else -number)


def test_a_job_that_is_killed_for_memory_is_said_to_be(stuck):
    run, job = stuck
    job.kill()
    assert "for lack of memory" in run.finish(1)
