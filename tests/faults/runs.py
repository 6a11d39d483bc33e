"""Runs of the workflow as a user starts them, for the tests that disturb them."""

import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress

import numpy as np
import pyarrow.parquet as pq
import yaml

from learning_capacity.files import read_json

PATIENCE_SECONDS = 200
UNTIL_LOSSES = ("--until", "aggregate_energy")


def write_study(folder, learners, **more):
    """Write mine.yaml, with one experiment in which each learner has a job of its own."""
    halving = {"replicates": 2, "jobs": 1}
    study = {
        "download": False,
        "data_dir": str(folder.parent / "no-data"),
        "datasets": {"t": {"source": "teacher", "kappa": 1, "rows": 400, "features": 10}},
        "learners": {
            "net": {"kind": "fc", "hidden": [8], "epochs": 2, "lr": 0.1},
            "trees": {"kind": "forest", "trees": 20},
            "own": {"kind": "model", "model": "own:fit_predict"},
        },
        "experiments": {"mine": {"dataset": "t", "learner": learners, "halving": halving}},
    }
    folder.mkdir(exist_ok=True)
    (folder / "mine.yaml").write_text(yaml.safe_dump(study | more))
    return folder


def wait_until(condition, explain=str, pause=0.1):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(pause)
    return found


class Run(subprocess.Popen):
    """`learning-capacity run` with a process group of its own, as in a terminal."""

    def __init__(self, folder, arguments, cluster, gpus):
        self.log = folder / f"run-{uuid.uuid4().hex}.log"
        command = [sys.executable, "-m", "learning_capacity", "run", "--config", "mine.yaml"]
        variables = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": gpus}
        if cluster:
            command = [*cluster.prefix, *command, "--profile", "slurm"]
            variables |= cluster.variables
        with self.log.open("w") as log:
            super().__init__(
                [*command, "--", *arguments],
                cwd=folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                # A test run in the background would hand down that Ctrl-C is ignored.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def said(self):
        return self.log.read_text()

    def reach(self, condition, pause=0.1):
        def reached():
            ended, found = self.poll() is not None, condition()
            assert found or not ended, self.said()
            return found

        return wait_until(reached, self.said, pause)

    def finish(self, status=0):
        wait_until(lambda: self.poll() is not None, self.said)
        assert self.returncode == status, self.said()
        return self.said()

    def signal_all(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)


@contextmanager
def running(folder, *arguments, cluster=None, gpus=""):
    run = Run(folder, arguments, cluster, gpus)
    try:
        yield run
    finally:
        run.signal_all(signal.SIGKILL)
        run.wait()


def run_to_end(folder, *arguments, status=0, cluster=None, gpus=""):
    with running(folder, *arguments, cluster=cluster, gpus=gpus) as run:
        return run.finish(status)


def store_files(folder):
    files = (folder / "results" / "store").glob("*/*.parquet")
    return sorted(path for path in files if path.parent.name != "damaged")


def stored_cells(folder):
    """A row for each time that a cell was trained: no two take the same seconds."""
    return [row for path in store_files(folder) for row in pq.read_table(path).to_pylist()]


def assert_same_losses(folder, reference):
    found, expected = ({c["key"]: c["score"] for c in stored_cells(f)} for f in (folder, reference))
    assert expected and found.keys() == expected.keys()
    for key, scores in expected.items():  # a network's last digits depend on its threads
        np.testing.assert_allclose(found[key], scores, rtol=1e-4, atol=1e-6)
    found, expected = (
        [curve["measurement"]["values"] for curve in read_json(path)]
        for path in (f / "results/quick/numbers/mine/energy.json" for f in (folder, reference))
    )
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
