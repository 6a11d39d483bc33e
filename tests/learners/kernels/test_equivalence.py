"""Each kernel equals the plain loop, which runs in double precision beside it."""

import copy
import os
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import torch
from reference_loop import train_reference
from torch import nn
from torch.nn import functional as F

from learning_capacity.learners.networks import architectures as networks
from learning_capacity.learners.networks.engines import Trainee
from learning_capacity.learners.networks.kernels import steps
from learning_capacity.learners.networks.kernels.chain import chain_of
from learning_capacity.learners.networks.kernels.choice import choose_kernel
from learning_capacity.learners.networks.kernels.engine import CompiledTrainer
from learning_capacity.learners.networks.recipe import Recipe
from learning_capacity.learners.networks.stacked import train_epochs

ROWS = 160
WIDTHS = [1, 2, 3, 7, 10, 16, 17, 31, 33, 50, 65, 100, 131]


@pytest.fixture(autouse=True)
def always(monkeypatch):
    monkeypatch.setenv("LEARNING_CAPACITY_KERNELS", "always")


def random_recipe(rng):
    return Recipe(
        epochs=int(rng.integers(1, 4)),
        lr=0.02,
        batch_size=int(rng.choice([9, 16, 23, 64, 200])),
        momentum=rng.choice([0, 0.5, 0.9]),
        weight_decay=rng.choice([0, 0.05]),
        warmup=rng.choice([0, 0.4]),
    )


def random_layers(rng, inputs, outputs, linear_first):
    def elementwise(units):
        options = {"affine": rng.random() < 0.7, "eps": 0.01, "momentum": rng.choice([0.1, 0.3])}
        kinds = [nn.ReLU(), nn.Tanh(), nn.BatchNorm1d(units, **options)]
        return [kinds[kind] for kind in rng.permutation(3)[: rng.integers(4)]]

    layers = [] if linear_first else elementwise(inputs)
    for units in [*rng.choice(WIDTHS, rng.integers(4)).tolist(), outputs]:
        layers += [nn.Linear(inputs, units, bias=rng.random() < 0.8), *elementwise(units)]
        inputs = units
    return layers


def check(module, x, classes, recipe, rng, function, rows=None):
    x = torch.tensor(x, dtype=torch.float32)
    y = torch.tensor(rng.integers(classes, size=ROWS) if classes else rng.normal(size=ROWS))
    # Full batches, one row over, or a short last batch that is not too small for BatchNorm.
    rows = rows or min(2 * recipe.batch_size + rng.choice([0, 1, 6]), ROWS)
    train, plain = rng.integers(ROWS, size=rows), copy.deepcopy(module).double()
    kernel = choose_kernel(module, x, y if classes else y.float(), recipe.batch_size, 1)
    assert kernel.function is function
    trainees = [Trainee(module, train, 3)]
    train_epochs(CompiledTrainer(kernel, trainees, recipe), trainees, recipe)
    train_reference(plain, x.double(), y, train, recipe, 3)
    torch.testing.assert_close(
        module.state_dict(), plain.state_dict(), rtol=1e-4, atol=5e-6, check_dtype=False
    )


def start(seed):
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    return rng, int(rng.choice([0, 2, 3, 19]))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_any_chain_on_dense_rows(seed):
    rng, classes = start(seed)
    inputs = int(rng.choice(WIDTHS))
    module = nn.Sequential(*random_layers(rng, inputs, classes or 1, linear_first=False))
    x = rng.normal(size=(ROWS, inputs))
    check(module, x, classes, random_recipe(rng), rng, steps.dense_steps)


@pytest.mark.parametrize("seed", range(40))
def test_any_chain_on_a_constant_plus_sparse_rows(seed):
    rng, classes = start(seed)
    shape = (1, int(rng.integers(3, 9)), int(rng.integers(5, 12)))
    layers = random_layers(rng, shape[1] * shape[2], classes or 1, linear_first=True)
    x = rng.normal(size=(ROWS, *shape)) * (rng.random((ROWS, *shape)) < 0.08)
    x[:9], x[9:14], x[:, :, 0] = 0, rng.normal(size=(5, *shape)), 0  # empty and full; constant
    x += rng.choice([0, 0.5]) * rng.normal(size=shape)
    module = nn.Sequential(nn.Flatten(), *layers)
    check(module, x, classes, random_recipe(rng), rng, steps.sparse_steps)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(16))
def test_any_stages_like_lenets(seed):
    rng, classes = start(seed)
    stages, sides = int(rng.integers(1, 3)), rng.integers(1, 6, size=2)
    channels = rng.choice([1, 2, 3, 6, 17], stages + 1).tolist()
    layers, flat = [], channels[-1] * int(sides.prod())
    for pair in pairwise(channels):
        layers += [nn.Conv2d(*pair, 5, bias=rng.random() < 0.8), nn.Tanh(), nn.AvgPool2d([2, 2])]
        sides = 2 * sides + 4
    layers += [nn.Flatten(), *random_layers(rng, flat, classes or 1, linear_first=False)]
    x = rng.normal(size=(ROWS, channels[0], *sides))
    check(nn.Sequential(*layers), x, classes, random_recipe(rng), rng, steps.lenet_steps)


class Tutorial(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.head = nn.Conv2d(1, 3, 5), nn.Linear(7, 2)
        self.body = nn.ModuleList([nn.Sequential(nn.Linear(12, 7), nn.Identity()), nn.Linear(7, 7)])

    def forward(self, x):
        x = F.avg_pool2d(torch.tanh(self.conv(x)), 2)
        x = x.view(x.size(0), -1)
        for layer in self.body:
            x = F.relu(layer(x))
        return self.head(x.flatten(1).tanh())


@pytest.mark.parametrize(
    ("factory", "side"), [(lambda: networks.lenet((1, 28, 28), 2), 28), (Tutorial, 8)]
)
def test_lenet_and_a_module_with_its_own_forward(factory, side):
    rng, _ = start(0)
    x = rng.normal(size=(ROWS, 1, side, side))
    check(factory(), x, 2, Recipe(epochs=2), rng, steps.lenet_steps, rows=150)


def test_an_epoch_longer_than_one_call_in_batches_of_one_row():
    rng, _ = start(0)
    module, recipe = networks.fully_connected(3, [], 2), Recipe(1, 0.01, batch_size=1)
    check(module, rng.normal(size=(ROWS, 3)), 2, recipe, rng, steps.dense_steps, rows=600)


@pytest.mark.slow
def test_a_processor_with_the_narrowest_registers():
    chosen = [
        f"{__file__}::test_any_chain_on_a_constant_plus_sparse_rows",
        "-p",
        "no:cacheprovider",
    ]
    variables = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *chosen], env=variables, capture_output=True
    )
    assert b"40 passed" in done.stdout, done.stdout.decode()


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b = nn.Linear(4, 4), nn.Linear(4, 2)

    def forward(self, x):
        return self.b(x + self.a(x))


class Unused(Residual):
    def forward(self, x):
        self.a(x)
        return self.b(x)


class SometimesSkips(Residual):
    def forward(self, x):
        return self.b(x if np.random.default_rng().random() < 1e-3 else self.a(x))


class InTwoRows(Residual):
    def forward(self, x):
        return self.b(self.a(x.view(-1, 2)).view(-1, 4))


class FrozenNorm(Residual):
    def forward(self, x):
        return self.b(self.a(x))

    def train(self, mode=True):
        super().train(mode)
        self.a.eval()
        return self


def with_layer(module, layer):
    module.a = layer
    return module


def altered(change):
    module = networks.fully_connected(4, [4, 4], 2)
    change(module)
    return module


@pytest.mark.parametrize(
    "module",
    [
        *(Residual(), Unused(), SometimesSkips()),
        with_layer(InTwoRows(), nn.Linear(2, 2)),
        with_layer(FrozenNorm(), nn.BatchNorm1d(4)),
        altered(lambda m: m.double()),
        altered(lambda m: m.insert(2, nn.Dropout())),
        altered(lambda m: m.insert(2, m[1])),
        altered(lambda m: m[1].bias.requires_grad_(False)),
        altered(lambda m: m[1].register_forward_hook(lambda *_: None)),
        altered(lambda m: m[1].weight.register_hook(torch.sign)),
        altered(lambda m: nn.utils.parametrizations.weight_norm(m[1])),
        altered(lambda m: setattr(m[2], "momentum", None)),
    ],
)
def test_a_module_that_does_anything_more_gets_no_kernel(module):
    x = torch.zeros(8, 4)
    assert chain_of(altered(lambda m: None), x) is not None
    assert chain_of(module, x) is None
