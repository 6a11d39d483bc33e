"""Every engine must equal the plain reference loop, on the CPU and on any GPU at hand."""

import copy

import numpy as np
import pytest
import torch
from reference_loop import train_reference
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from learning_capacity.learners.networks import architectures as networks
from learning_capacity.learners.networks.dense_engine import DenseEngine
from learning_capacity.learners.networks.devices import exact_cuda
from learning_capacity.learners.networks.engines import ImageEngine, Trainee, VmapEngine
from learning_capacity.learners.networks.modules import fresh_module, predict
from learning_capacity.learners.networks.recipe import Recipe
from learning_capacity.learners.networks.stacked import choose_engine, train_stack

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=NO_GPU)]
RECIPE = Recipe(epochs=2, lr=0.05, batch_size=16, weight_decay=1e-3, warmup=0.3)


@pytest.fixture(autouse=True)
def as_in_training():
    with exact_cuda():
        yield


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner, self.norm, self.outer = nn.Linear(6, 8), nn.BatchNorm1d(8), nn.Linear(8, 3)

    def forward(self, x):
        h = self.norm(self.inner(x))
        return self.outer(h * h.sigmoid())


class Branching(Gated):
    def forward(self, x):
        return super().forward(x if x.sum() > 0 else -x)


def with_dropout():
    return nn.Sequential(nn.Linear(6, 8), nn.Dropout(0.3), nn.Linear(8, 3))


def dense():
    return networks.fully_connected(6, [7, 5], 3)


def tanh_regressor():
    shared = nn.Tanh()
    return nn.Sequential(
        nn.Linear(6, 7, bias=False), shared, nn.Linear(7, 4), shared, nn.Linear(4, 1)
    )


CASES = {
    "dense": (dense, (6,), 3, DenseEngine),
    "dense regression": (tanh_regressor, (6,), 0, DenseEngine),
    "dense by vmap": (dense, (6,), 3, VmapEngine),
    "own module": (Gated, (6,), 3, VmapEngine),
    "dropout": (with_dropout, (6,), 3, None),
    "lenet": (lambda: networks.lenet((2, 20, 16), 3), (2, 20, 16), 3, None),
    "lenet by vmap": (lambda: networks.lenet((1, 16, 16), 3), (1, 16, 16), 3, VmapEngine),
    "allcnn": (lambda: networks.allcnn((3, 32, 32), 3), (3, 4, 4), 3, None),
    "allcnn in streams": (lambda: networks.allcnn((3, 32, 32), 3), (3, 4, 4), 3, ImageEngine),
    "wide resnet in streams": (
        lambda: networks.wide_resnet((1, 32, 32), 3),
        (1, 4, 4),
        3,
        ImageEngine,
    ),
    "wide resnet by vmap": (lambda: networks.wide_resnet((1, 32, 32), 3), (1, 4, 4), 3, VmapEngine),
}


def problem(shape, classes, device="cpu"):
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=100) if classes else rng.normal(size=100)
    return torch.tensor(rng.normal(size=(100, *shape)), device=device), torch.tensor(
        y, device=device
    )


def trainees(factory, seeds, rows=41, device="cpu"):
    return [
        Trainee(
            fresh_module(factory, seed).double().to(device),
            np.random.default_rng(seed).permutation(100)[:rows],
            seed,
        )
        for seed in seeds
    ]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("rows", [41, 37], ids=["short last batch", "joined last batch"])
@pytest.mark.parametrize("case", CASES)
def test_a_stacked_model_equals_the_reference(case, rows, device):
    factory, shape, classes, engine = CASES[case]
    x, y = problem(shape, classes, device)
    stack = trainees(factory, [1] if engine is None else [1, 2], rows, device)
    plain = [copy.deepcopy(trainee.module) for trainee in stack]
    train_stack(engine, stack, x, y, RECIPE)
    for trainee, module in zip(stack, plain, strict=True):
        train_reference(module, x, y, trainee.train, RECIPE, trainee.seed)
        close = {"rtol": 1e-8, "atol": 1e-9}
        torch.testing.assert_close(trainee.module.state_dict(), module.state_dict(), **close)
        ours = predict(trainee.module, x, np.arange(100))
        torch.testing.assert_close(ours, module(x).detach().cpu(), **close)


def test_training_without_momentum_equals_the_reference():
    recipe, (x, y), (trainee,) = (
        Recipe(epochs=2, momentum=0),
        problem((6,), 3),
        trainees(dense, [1]),
    )
    module = train_reference(copy.deepcopy(trainee.module), x, y, trainee.train, recipe, 1)
    train_stack(DenseEngine, [trainee], x, y, recipe)
    torch.testing.assert_close(trainee.module.state_dict(), module.state_dict())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("engine", [DenseEngine, VmapEngine])
def test_neighbours_do_not_matter_even_if_they_diverge(engine, device):
    x, y = problem((6,), 3, device)
    alone, crowd = trainees(dense, [1], device=device), trainees(dense, [5, 1, 9], device=device)
    crowd[0].module[1].weight.data.fill_(float("nan"))
    train_stack(engine, alone, x, y, RECIPE)
    train_stack(engine, crowd, x, y, RECIPE)
    assert crowd[0].module[-1].weight.isnan().all()
    torch.testing.assert_close(
        crowd[1].module.state_dict(), alone[0].module.state_dict(), rtol=1e-10, atol=1e-12
    )


@pytest.mark.parametrize(
    ("factory", "engine"),
    [
        (dense, DenseEngine),
        (Gated, VmapEngine),
        (Branching, None),
        (with_dropout, None),
    ],
)
def test_the_engine_follows_the_module(factory, engine):
    assert choose_engine(factory().double(), *problem((6,), 3)) is engine


def test_convolutions_use_the_loop_on_a_cpu_and_streams_elsewhere():
    elsewhere = networks.allcnn((1, 32, 32), 3).double().to("meta")
    assert choose_engine(elsewhere, *problem((1, 4, 4), 3, "meta")) is ImageEngine
    assert choose_engine(networks.allcnn((1, 32, 32), 3).double(), *problem((1, 4, 4), 3)) is None


class DeviceAudit(TorchDispatchMode):
    """Notes every operation that mixes devices or copies to the host."""

    def __init__(self):
        super().__init__()
        self.operations, self.faults = 0, []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = None  # the fused update has no meta kernel
        if operation.overloadpacket is not torch.ops.aten._fused_sgd_:
            result = operation(*args, **(kwargs or {}))  # reading a meta tensor's value raises
        given, made = (
            {t.device.type for t in tree_leaves(tree) if isinstance(t, torch.Tensor) and t.ndim}
            for tree in ((args, kwargs), result)
        )
        self.operations += "meta" in given
        if "meta" in given and "cpu" in given | made:
            self.faults.append(operation)
        return result


@pytest.mark.parametrize(
    "case",
    [
        "dense",
        "dense regression",
        "own module",
        "dropout",
        "allcnn",
        "allcnn in streams",
        "lenet by vmap",
    ],
)
def test_no_step_mixes_devices_or_reads_a_value_back(case):
    factory, shape, classes, engine = CASES[case]
    x, y = problem(shape, classes, "meta")
    stack = trainees(factory, [1] if engine is None else [1, 2], rows=20, device="meta")
    with DeviceAudit() as audit:
        train_stack(engine, stack, x, y, Recipe(epochs=1, batch_size=16))
    assert audit.operations > 20
    assert audit.faults == []


@pytest.mark.parametrize(
    ("build", "weights"),
    [
        (lambda: networks.fully_connected(784, [100], 2), 78_902),
        (lambda: networks.fully_connected(200, [100], 2), 20_502),
        (lambda: networks.lenet((1, 28, 28), 2), 43_746),
        (lambda: networks.allcnn((3, 32, 32), 10), 262_238),
        (lambda: networks.wide_resnet((3, 32, 32), 10), 298_614),
        (lambda: networks.wide_resnet((1, 32, 32), 10), 298_542),
    ],
)
def test_weight_counts(build, weights):
    assert sum(p.numel() for p in build().parameters()) == weights
