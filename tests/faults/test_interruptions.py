"""Training that is cut short keeps its finished cells, and resumes to the same result."""

import signal
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

from learning_capacity.data.dataset import Dataset
from learning_capacity.errors import CapacityWarning
from learning_capacity.learners.base import cell_keys, train_cells
from learning_capacity.learners.networks.learner import NetworkLearner
from learning_capacity.learners.networks.recipe import Recipe
from learning_capacity.protocols import Halving
from learning_capacity.store import Store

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
    "LoopEngine": lambda: nn.Sequential(nn.Linear(6, 8), nn.Dropout(0.3), nn.Linear(8, 2)),
}


class Training:
    """Three cells of one size, with a checkpoint after every epoch."""

    def __init__(self, engine, monkeypatch, prepare=None):
        from learning_capacity.learners.networks import run as network_run

        x = np.random.default_rng(0).normal(size=(100, 6)).astype(np.float32)
        self.data = Dataset(x, (x[:, 0] > x[:, 1]).astype(np.int64), 2)
        protocol = Halving(100, replicates=3)
        splits = list(protocol.splits([c for c in protocol.cells() if c.n == max(protocol.sizes)]))
        self.wanted = dict(zip(cell_keys("study", splits), splits, strict=True))
        recipe = Recipe(EPOCHS, 0.1, 16)
        self.learner = NetworkLearner(NETWORKS[engine], recipe, "cpu", prepare)
        self.learner.checkpoint_seconds = 0
        self.epochs_trained, self.stop_after = 0, None
        train_stack = network_run.train_stack

        def counting(engine_type, trainees, x, y, recipe, after_epoch):
            def count(running):
                after_epoch(running)
                self.epochs_trained += len(trainees)
                if trainees[0].epoch == self.stop_after:
                    raise KeyboardInterrupt

            assert engine_type.__name__ == engine
            train_stack(engine_type, trainees, x, y, recipe, count)

        monkeypatch.setattr(network_run, "train_stack", counting)

    def scores(self, store=None):
        self.epochs_trained, self.stop_after = 0, None
        return self._run(store)

    def interrupt(self, store, after_epoch):
        self.epochs_trained, self.stop_after = 0, after_epoch
        with pytest.raises(KeyboardInterrupt):
            self._run(store)
        return sorted(store.root.rglob("*.pt"))

    def _run(self, store):
        done = train_cells(self.learner, self.data, self.wanted, store=store, study="study")
        return np.stack([outcome.score for _, outcome in sorted(done)])


@pytest.mark.parametrize("damaged", [False, True])
@pytest.mark.parametrize("engine", NETWORKS)
def test_a_stack_resumes_between_epochs_to_the_same_result(tmp_path, monkeypatch, engine, damaged):
    training, store = Training(engine, monkeypatch), Store(tmp_path)
    expected = training.scores()
    saved = training.interrupt(store, after_epoch=2)
    assert len(saved) == (1 if engine == "LoopEngine" else 3)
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
    training.wanted = dict(list(training.wanted.items())[1:])
    found = training.scores(store)
    assert training.epochs_trained == 2 * (EPOCHS - 2)
    np.testing.assert_allclose(found, training.scores(), rtol=0, atol=1e-4)


TERMINATED_STEP = """
import os, signal, time
from learning_capacity.learners import base
from learning_capacity.protocols import Halving
from learning_capacity.store import Outcome, Store
from learning_capacity.workflow.step import run_step

class Learner:
    def train(self, data, splits, **_):
        yield from ([(split, Outcome())] for split in splits[:4])
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(600)

def step(_, root):
    protocol = Halving(100)
    wanted = {str(i): split for i, split in enumerate(protocol.splits(protocol.cells()))}
    list(base.train_cells(Learner(), None, wanted, store=Store(root), study="study"))

run_step(step)
"""


def test_sigterm_saves_the_cells_that_were_waiting_to_share_a_file(tmp_path):
    ended = subprocess.run([sys.executable, "-c", TERMINATED_STEP, "{}", tmp_path])
    assert ended.returncode == 128 + signal.SIGTERM
    assert sorted(Store(tmp_path).read("study", list("012345"))) == list("0123")
