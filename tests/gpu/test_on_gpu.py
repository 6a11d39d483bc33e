"""`make gpu-check`: cells, SGLD, PAC-Bayes and the dynamics give the CPU's results on a GPU.

This file imports only what training does, so the settings are spelt out. Without a GPU each check
sets the CPU beside itself, which keeps the checks in working order.
"""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import load_digits
from support import kind_of
from torch import nn

from learning_capacity.data.dataset import Dataset
from learning_capacity.learners.networks import graphs, stacked
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.paper import Paper
from learning_capacity.store.typed_json import typed
from learning_capacity.studies.analyses import Analysis
from learning_capacity.studies.pac_bayes.curvature import Block, Curvature
from learning_capacity.studies.pac_bayes.posterior import NetworkPerRow
from learning_capacity.workflow.steps.local_gpus import own_gpu

# A graph that falls back, or a fall to the CPU, is a failure here.
pytestmark = pytest.mark.filterwarnings("error::learning_capacity.errors.CapacityWarning")
GPU = "cuda" if torch.cuda.is_available() else "cpu"
needs_gpu = pytest.mark.skipif(GPU == "cpu", reason="no CUDA device")

_digits = load_digits()
_images = (_digits.images[:, None] / 6 - 0.8).astype(np.float32).repeat(2, 2).repeat(2, 3)
PARITY = Dataset(_images, _digits.target % 2, 2)
SMALL = Dataset(_images[:, :, ::4, ::4], _digits.target % 2, 2)
RECIPE = {"epochs": 4, "lr": 0.002, "batch_size": 12, "momentum": 0.9}
RECIPE |= {"weight_decay": 1e-3, "warmup": 0.2}
FC = {"kind": "fc", "hidden": [20], "batch_norm": True}
NETWORKS = [
    pytest.param(FC, id="fc"),
    *(pytest.param({"kind": k}, id=k) for k in ("lenet", "allcnn", "wide_resnet")),
]


@pytest.fixture
def recordings(monkeypatch):
    made = []

    def record(work):
        made.append(work)
        return graphs.record_on_cuda(work)

    monkeypatch.setitem(graphs.RECORDERS, "cuda", record)
    return made


def scores(spec, data, device):
    protocol = Paper(sizes=[40], bootstraps=1, seeds=1).on(len(data))
    cells = Cells(kind_of(spec | RECIPE).learner(data, device), data)
    return np.array([outcome.score for outcome in cells.obtain(protocol.splits()).values()])


def analyse(name, settings, spec, data, device):
    settings = typed(Analysis, {"analysis": name, "dataset": "d", "learner": "l"} | settings)
    return settings.run(network=spec and kind_of(spec), data=data, seed=0, device=device)


@pytest.mark.parametrize("spec", NETWORKS)
@pytest.mark.slow
def test_cells_run_from_graphs_equal_the_cpus_and_repeat_exactly(spec, recordings):
    found = scores(spec, PARITY, GPU)
    assert len(recordings) == (2 if GPU == "cuda" else 0)  # a full batch and a short one
    np.testing.assert_allclose(found, scores(spec, PARITY, "cpu"), atol=5e-3)
    np.testing.assert_array_equal(found, scores(spec, PARITY, GPU))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["allcnn", "wide_resnet"])
def test_bfloat16_is_near_float32_and_repeats_exactly(kind):
    spec = {"kind": kind, "precision": "bfloat16"}
    found, exact = (scores(own, SMALL, GPU) for own in (spec, {"kind": kind}))
    assert 1e-5 < np.abs(found - exact).mean() < 0.05
    np.testing.assert_array_equal(found, scores(spec, SMALL, GPU))


@needs_gpu
@pytest.mark.parametrize("kind", ["allcnn", "wide_resnet"])
def test_networks_on_several_streams_end_exactly_as_they_do_alone(kind, monkeypatch):
    spec = {"kind": kind, "precision": "bfloat16"}
    side_by_side = scores(spec, PARITY, GPU)
    monkeypatch.setattr(stacked, "_MAX_STREAMS", 1)
    np.testing.assert_array_equal(side_by_side, scores(spec, PARITY, GPU))


def test_regression_cells():
    data = Dataset(_images, _digits.target.astype(float), 0)
    np.testing.assert_allclose(scores(FC, data, GPU), scores(FC, data, "cpu"), atol=5e-3)


@needs_gpu
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_callers_cuda_generators_are_left_alone(device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = torch.cuda.get_rng_state_all()
    with own_gpu(device):
        scores(FC, PARITY, device)
    torch.testing.assert_close(torch.cuda.get_rng_state_all(), before)


@pytest.mark.parametrize("spec", NETWORKS)
@pytest.mark.slow
def test_sgld_from_graphs_equals_eager_sgld(spec, recordings, monkeypatch):
    """Each device has its own noise, so the eager run is on the GPU too."""
    settings = {"chains": 3, "smallest": 120, "largest": 240, "size_count": 2, "epochs": 4}
    settings |= {"samples": 2, "batch_size": 32, "step_size": 0.02, "prior_std": 0.1}
    found = analyse("sgld", settings, spec, PARITY, GPU)
    assert bool(recordings) == (GPU == "cuda")
    assert set(found["status"]) == {"ok"}
    monkeypatch.delitem(graphs.RECORDERS, "cuda")
    eager = analyse("sgld", settings, spec, PARITY, GPU)
    pd.testing.assert_frame_equal(found, eager, atol=0.02)


def test_the_posterior_draws_the_logits_that_it_draws_on_the_cpu():
    def moments(device):
        torch.manual_seed(0)
        network = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Tanh(), nn.Flatten(), nn.Linear(8, 2))
        blocks = {}
        for name, inputs in [("0", 10), ("3", 9)]:
            bases = (torch.linalg.qr(torch.randn(n, n))[0].to(device) for n in (2, inputs))
            blocks[name] = Block(*bases, torch.rand(2, inputs).double().to(device))
        x = torch.randn(1, 1, 4, 4).to(device).expand(4096, -1, -1, -1)
        posterior = NetworkPerRow(network.to(device), Curvature(blocks), 50, 10.0)
        return torch.std_mean(posterior.logits(x, torch.Generator(device).manual_seed(0)).cpu(), 0)

    torch.testing.assert_close(moments(GPU), moments("cpu"), rtol=0.1, atol=0.04)


@pytest.mark.parametrize("spec", [FC | {"batch_norm": False}, {"kind": "lenet"}])
def test_a_pac_bayes_bound(spec):
    pytest.importorskip("curvlinops")
    settings = {"sizes": [600], "repeats": 1, "epsilon_min": 400, "epsilon_max": 400}
    settings |= {"delta": 0.025, "sampling_delta": 0.01, "curvature_rows": None}
    settings |= {"search_draws": 256, "draws": 4000}
    found, expected = (
        analyse("pac_bayes", settings, spec | {"epochs": 5, "lr": 0.02}, PARITY, device)
        for device in (GPU, "cpu")
    )
    np.testing.assert_allclose(found["kl"], expected["kl"], rtol=0.02)
    np.testing.assert_allclose(found["bound"], expected["bound"], atol=0.05)


_STEPS = {"rate": 0.01, "steps": 10, "initial_norm": 2.0, "longest_step": 0.005}
_IMAGES = {"pool": 2, "matrices": 2, "seeds": 2, "train_rows": 100, "initial_norm": 1.0}
_IMAGES |= {"training": _STEPS | {"optimiser": "descent", "batch_size": 32}}
DYNAMICS = {
    "trajectories": {
        **{"seeds": 2, "train_rows": 60, "test_rows": 20, "width": 10, "matrices": [4]},
        **{"penalties": [0.5], "fixed_rho": 10.0, "records": 3, "adam": _STEPS, "descent": _STEPS},
    },
    "normalisation": _IMAGES | {"width": 16, "initial_norms": [1, 2, 4]},
    "width": _IMAGES | {"widths": [4, 16]},
    "link": _IMAGES | {"replicates": 2, "max_rows": 128, "widths": [8]},
}


@pytest.mark.parametrize("part", DYNAMICS)
def test_the_dynamics(part):
    data = Dataset(_images, _digits.target, 10)
    found, expected = (analyse(part, DYNAMICS[part], None, data, d) for d in (GPU, "cpu"))
    pd.testing.assert_frame_equal(found, expected, rtol=0.02, atol=0.02)
