"""Kernels behind a TorchLearner: when they are chosen, and what happens when training is upset."""

import os
import signal
import subprocess
import sys
import threading
import zipfile

import numpy as np
import pytest
import torch
from sklearn.datasets import make_classification
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from learning_capacity import TorchLearner, estimate_capacity
from learning_capacity.errors import InputError
from learning_capacity.learners.networks.architectures import fully_connected
from learning_capacity.learners.networks.kernels import compiler
from learning_capacity.learners.networks.kernels.choice import choose_kernel
from learning_capacity.learners.networks.kernels.engine import CompiledTrainer

pytestmark = pytest.mark.filterwarnings("ignore::learning_capacity.errors.CapacityWarning")
VARIABLE = "LEARNING_CAPACITY_KERNELS"
X, Y = make_classification(325, 6, n_redundant=0, random_state=0)


@pytest.fixture(autouse=True)
def epochs(monkeypatch):
    """The epochs that kernels have run."""
    monkeypatch.setenv(VARIABLE, "always")
    seen, real = [], CompiledTrainer.epoch
    monkeypatch.setattr(CompiledTrainer, "epoch", lambda *a: (real(*a), seen.append(a[1])))
    return seen


def network():
    return fully_connected(6, [9], 2)


def estimate(model=None, y=Y, n_jobs=1, **options):
    model = model or TorchLearner(network, epochs=4, device="cpu")
    return estimate_capacity(model, X, y, replicates=2, n_jobs=n_jobs, **options)


@pytest.mark.parametrize("prepared", [False, True])
def test_results_and_keys_are_those_of_the_torch_engines(epochs, monkeypatch, tmp_path, prepared):
    learner = TorchLearner(network, epochs=4, device="cpu")
    model = make_pipeline(StandardScaler(), learner) if prepared else learner
    compiled = estimate(model, cache=tmp_path)
    assert epochs
    files = set(tmp_path.rglob("*.parquet"))
    monkeypatch.setenv(VARIABLE, "never")
    np.testing.assert_allclose(estimate(model).cells["energy"], compiled.cells["energy"], rtol=1e-4)
    estimate(model, cache=tmp_path)
    assert set(tmp_path.rglob("*.parquet")) == files


def test_threads_change_nothing():
    assert estimate(n_jobs=3).curve.equals(estimate().curve)


def test_divergence_is_reported(epochs):
    learner = TorchLearner(lambda: fully_connected(6, [8, 8], 1, False), lr=1e6, device="cpu")
    with pytest.raises(InputError, match="models diverged"):
        estimate(learner, y=X[:, 0])
    assert epochs


@pytest.mark.parametrize("then", ["always", "never"])
def test_a_checkpoint_resumes_under_either_engine(epochs, monkeypatch, tmp_path, then):
    whole = estimate()
    uninterrupted = len(epochs)
    epochs.clear()
    monkeypatch.setattr("learning_capacity.learners.networks.run.CHECKPOINT_SECONDS", 0)

    def interrupt(*_):
        if len(epochs) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        estimate(cache=tmp_path, progress=interrupt)
    assert len(list(tmp_path.rglob("*.000002.*.pt"))) == 1
    monkeypatch.setattr("learning_capacity.learners.networks.run.CHECKPOINT_SECONDS", 120)
    monkeypatch.setenv(VARIABLE, then)
    resumed = estimate(cache=tmp_path)
    exact = then == "always"
    assert len(epochs) == (uninterrupted if exact else 2)
    np.testing.assert_allclose(
        resumed.cells["energy"], whole.cells["energy"], rtol=0 if exact else 1e-4
    )


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_training_that_would_not_end(epochs, threads):
    def press_once_training():
        while not epochs:
            threading.Event().wait(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Thread(target=press_once_training, daemon=True).start()
            estimate(TorchLearner(network, epochs=10**9, device="cpu"), n_jobs=threads)
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.slow
def test_a_kernel_is_used_only_where_it_repays_compiling_whatever_is_cached(monkeypatch, tmp_path):
    def chosen(steps, module=None):
        x, y = torch.tensor(X, dtype=torch.float32), torch.tensor(Y)
        return choose_kernel(module or network(), x, y, 64, steps) is not None

    assert chosen(1)
    monkeypatch.delenv(VARIABLE)
    assert [chosen(steps) for steps in (10**3, 10**5, 10**7)] == [False, False, True]
    assert not chosen(10**7, fully_connected(6, [600, 600], 2))
    monkeypatch.setattr(compiler, "_loaded", {})
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert chosen(10**7) and not chosen(10**5)
    monkeypatch.setenv(VARIABLE, "yes")
    with pytest.raises(InputError, match="auto, always or never"):
        chosen(1)


@pytest.mark.slow
def test_without_numba_training_goes_on_and_one_line_says_so():
    script = """
import sys; sys.modules["numba"] = None
from sklearn.datasets import load_iris
from torch import nn
from learning_capacity import TorchLearner, estimate_capacity
learner = TorchLearner(lambda: nn.Linear(4, 3), device="cpu")
print(len(estimate_capacity(learner, *load_iris(return_X_y=True), replicates=2).curve))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert int(done.stdout) >= 3
    assert done.stderr.count("slower without the compiled kernels (import of numba") == 1


JOB = """
from learning_capacity.learners.networks.kernels.compiler import compile_kernel
def double(x):
    return 2 * x
kernel = compile_kernel(double, 1)
print(kernel(21), "compiled" if kernel.stats.cache_misses else "loaded")
"""


@pytest.mark.slow
def test_jobs_that_start_together_compile_once_and_no_state_of_the_cache_stops_one(tmp_path):
    (tmp_path / "job.py").write_text(JOB)

    def jobs(count, cache, *prefix):
        command = [*prefix, sys.executable, tmp_path / "job.py"]
        options = {"env": os.environ | {"XDG_CACHE_HOME": str(cache)}, "stdout": subprocess.PIPE}
        started = [subprocess.Popen(command, text=True, **options) for _ in range(count)]
        return sorted(job.communicate()[0].strip() for job in started)

    cache = tmp_path / "cache"
    assert jobs(3, cache) == ["42 compiled", "42 loaded", "42 loaded"]
    (archive,) = cache.rglob("*.zip")
    archive.write_bytes(archive.read_bytes()[:-40])
    assert jobs(1, cache) == ["42 compiled"] and zipfile.is_zipfile(archive)

    # Root may write anywhere unless it gives that up.
    plain_user = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    archive.with_suffix(".lock").unlink(missing_ok=True)
    archive.parent.chmod(0o555)
    assert jobs(1, cache, *plain_user) == ["42 loaded"]
    assert jobs(1, archive.parent / "new", *plain_user) == ["42 compiled"]
    assert list(archive.parent.iterdir()) == [archive]
