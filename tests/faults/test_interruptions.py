"""Training that is cut short keeps its finished cells, and resumes to the same result."""

import json
import signal
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

from learning_capacity.data.dataset import Dataset
from learning_capacity.errors import CapacityWarning
from learning_capacity.learners.networks.learner import NetworkLearner
from learning_capacity.learners.networks.recipe import Design, Recipe
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.halving import Halving
from learning_capacity.store.folder import Store

torch = pytest.importorskip("torch")
nn = torch.nn

EPOCHS = 5
NETWORKS = {
    "DenseEngine": lambda: nn.Sequential(
        nn.Linear(6, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 2)
    ),
    "VmapEngine": lambda: nn.Sequential(
        nn.Linear(6, 8), nn.Tanh(), nn.BatchNorm1d(8), nn.LayerNorm(8), nn.Linear(8, 2)
    ),
    "LoopTrainer": lambda: nn.Sequential(nn.Linear(6, 8), nn.Dropout(0.3), nn.Linear(8, 2)),
    "Adam": lambda: nn.Sequential(nn.Linear(6, 8), nn.ReLU(), nn.Linear(8, 2)),
}


class Training:
    """Three cells of one size, with a checkpoint after every epoch."""

    def __init__(self, engine, monkeypatch, prepare=None):
        from learning_capacity.learners.networks import run as network_run

        x = np.random.default_rng(0).normal(size=(100, 6)).astype(np.float32)
        self.data = Dataset(x, (x[:, 0] > x[:, 1]).astype(np.int64), 2)
        protocol = Halving(replicates=3).on(100)
        self.wanted = protocol.splits([c for c in protocol.cells if c.n == max(protocol.sizes)])
        recipe = Recipe(EPOCHS, 0.1, 16)
        optimizer = torch.optim.Adam if engine == "Adam" else None
        self.learner = NetworkLearner(Design(NETWORKS[engine], recipe, prepare, optimizer), "cpu")
        engine = "LoopTrainer" if optimizer else engine
        self.learner.signature(self.data)
        monkeypatch.setattr(network_run, "CHECKPOINT_SECONDS", 0)
        self.epochs_trained, self.stop_after = 0, None
        train_epochs = network_run.train_epochs

        def counting(trainer, trainees, recipe, after_epoch):
            def count(running):
                after_epoch(running)
                self.epochs_trained += len(trainees)
                if trainees[0].epoch == self.stop_after:
                    raise KeyboardInterrupt

            assert type(getattr(trainer, "engine", trainer)).__name__ == engine
            train_epochs(trainer, trainees, recipe, count)

        monkeypatch.setattr(network_run, "train_epochs", counting)

    def scores(self, store=None):
        self.epochs_trained, self.stop_after = 0, None
        return self._run(store)

    def interrupt(self, store, after_epoch):
        self.epochs_trained, self.stop_after = 0, after_epoch
        with pytest.raises(KeyboardInterrupt):
            self._run(store)
        return sorted(store.root.rglob("*.pt"))

    def _run(self, store):
        done = Cells(self.learner, self.data, store).obtain(self.wanted)
        return np.stack([outcome.score for outcome in done.values()])


@pytest.mark.parametrize("damaged", [False, True])
@pytest.mark.parametrize("engine", NETWORKS)
def test_a_stack_resumes_between_epochs_to_the_same_result(tmp_path, monkeypatch, engine, damaged):
    training, store = Training(engine, monkeypatch), Store(tmp_path)
    expected = training.scores()
    saved = training.interrupt(store, after_epoch=2)
    assert len(saved) == (3 if engine.endswith("Engine") else 1)
    if damaged:
        saved[0].write_bytes(saved[0].read_bytes()[:-1])

    with pytest.warns(CapacityWarning, match=saved[0].name) if damaged else nullcontext():
        found = training.scores(store)
    assert training.epochs_trained == 3 * EPOCHS - 2 * (len(saved) - damaged)
    # A damaged checkpoint splits the stack, and a product's last digits depend on its shape.
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 if damaged else 0)
    assert list(tmp_path.rglob("*.pt")) == []


def test_a_checkpoint_is_found_from_another_place_in_the_stack(tmp_path, monkeypatch):
    training, store = Training("DenseEngine", monkeypatch, StandardScaler()), Store(tmp_path)
    training.interrupt(store, after_epoch=2)
    training.wanted = training.wanted[1:]
    found = training.scores(store)
    assert training.epochs_trained == 2 * (EPOCHS - 2)
    np.testing.assert_allclose(found, training.scores(), rtol=0, atol=1e-4)


TERMINATED_STEP = """
import os, signal, time
from learning_capacity.learners.base import Learner
from learning_capacity.measure.cells import Cells
from learning_capacity.outcome import Outcome
from learning_capacity.protocols.halving import Halving
from learning_capacity.store.folder import Store
from learning_capacity.workflow.steps.step import run_step

class Stopped(Learner):
    identity, may_change_unseen = None, False

    def train(self, data, splits, work):
        yield from ([(split, Outcome())] for split in splits[:4])
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(600)

def step(root: str):
    cells = Cells(Stopped(), None, Store(root))
    cells.study = "study"
    cells.obtain(Halving().on(100).splits())

run_step(step)
"""


def test_sigterm_saves_the_cells_that_were_waiting_to_share_a_file(tmp_path):
    call = json.dumps({"arguments": {"root": str(tmp_path)}})
    ended = subprocess.run([sys.executable, "-c", TERMINATED_STEP], input=call, text=True)
    assert ended.returncode == 128 + signal.SIGTERM
    saved = pd.concat(map(pd.read_parquet, tmp_path.glob("*/*.parquet")))
    assert sorted(saved["n"]) == sorted(cell.n for cell in Halving().on(100).cells[:4])
