"""Graphs, on a simulated device. As on a real one, a replay repeats the recorded operations on the
recorded memory with the recorded numbers, runs no Python, and a recording cannot read a value."""

import copy
import warnings

import numpy as np
import pytest
import torch
from learners.test_stacked import CASES, RECIPE, Gated, dense, problem, trainees
from reference_loop import train_reference
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from learning_capacity.errors import CapacityWarning
from learning_capacity.learners.networks import architectures as networks
from learning_capacity.learners.networks import graphs
from learning_capacity.learners.networks.dense_engine import DenseEngine
from learning_capacity.learners.networks.engines import VmapEngine
from learning_capacity.learners.networks.recipe import Recipe
from learning_capacity.learners.networks.stacked import train_stack
from learning_capacity.studies.sgld.chains import Chains

LONGER = Recipe(**vars(RECIPE) | {"epochs": 5, "lr": 0.01})


class Tape(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations, self.replays = [], 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation is torch.ops.aten._local_scalar_dense.default:
            raise RuntimeError("operation not permitted when stream is capturing")
        result = operation(*args, **(kwargs or {}))
        self.operations.append((operation, args, kwargs or {}, result))
        return result

    @torch.no_grad()
    def replay(self):
        self.replays += 1
        for operation, args, kwargs, recorded in self.operations:
            if operation.is_view or torch.Tag.inplace_view in operation.tags:
                continue
            found = tree_leaves(operation(*args, **kwargs))
            for old, new in zip(tree_leaves(recorded), found, strict=True):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.data.copy_(new.view(old.shape))


@pytest.fixture
def tapes(monkeypatch):
    made = []

    def record(work):
        with Tape() as tape:
            work()
        made.append(tape)
        return tape.replay

    monkeypatch.setitem(graphs.RECORDERS, "cpu", record)
    with warnings.catch_warnings():
        warnings.simplefilter("error", CapacityWarning)
        yield made


def assert_equals_the_reference(factory, shape, classes, engine):
    x, y = problem(shape, classes)
    stack = trainees(factory, [1] if engine is None else [1, 2])
    plain = [copy.deepcopy(trainee.module) for trainee in stack]
    train_stack(engine, stack, x, y, LONGER)
    for trainee, module in zip(stack, plain, strict=True):
        train_reference(module, x, y, trainee.train, LONGER, trainee.seed)
        close = {"rtol": 1e-7, "atol": 1e-9}
        torch.testing.assert_close(trainee.module.state_dict(), module.state_dict(), **close)


@pytest.mark.parametrize("case", [name for name in CASES if CASES[name][3] is not None])
def test_replayed_training_equals_the_reference(tapes, case):
    assert_equals_the_reference(*CASES[case])
    # Of 10 full and 5 short batches, 3 each are eager, and 3 replays each are the check.
    assert [tape.replays for tape in tapes] == [10, 5]


class Annealed(Gated):
    steps = 0

    def forward(self, x):
        self.steps += 1
        return super().forward(x * (1 if self.steps < 12 else 0.5))


@pytest.mark.parametrize("case", [CASES["dropout"], (Annealed, (6,), 3, VmapEngine)])
def test_a_step_that_does_more_than_change_tensors_is_not_recorded(tapes, case):
    assert_equals_the_reference(*case)
    assert tapes == []


def wrong(work):
    work()
    return lambda: None


def failing(work):
    work()
    raise RuntimeError("CUDA error: operation failed due to a previous error during capture\nmore")


@pytest.mark.parametrize(("record", "words"), [(wrong, "steps differ"), (failing, "CUDA error")])
def test_a_graph_that_is_wrong_or_fails_costs_one_warning_and_no_result(monkeypatch, record, words):
    monkeypatch.setitem(graphs.RECORDERS, "cpu", record)
    with pytest.warns(CapacityWarning, match=f"{words}.*runs eagerly") as caught:
        assert_equals_the_reference(dense, (6,), 3, DenseEngine)
    assert len(caught) == 1


def test_a_number_that_the_recording_froze_is_noticed(tapes):
    total, calls = torch.zeros(()), []

    def step(x):
        calls.append(x)
        total.add_(x, alpha=len(calls))

    with pytest.warns(CapacityWarning, match="steps differ"):
        graphed = graphs.Graphed(step, lambda: [total], "cpu")
        for _ in range(3):
            graphed(torch.ones(()))
    assert total == 1 + 2 + 3


@pytest.mark.parametrize("factory", [dense, lambda: networks.wide_resnet((1, 32, 32), 3)])
def test_replayed_chains_equal_eager_ones(tapes, factory):
    x, y = problem((6,) if factory is dense else (1, 4, 4), 3)

    def weights(replayed):
        modules = [trainee.module for trainee in trainees(factory, [1, 2])]
        chains = Chains(modules, x, y, step_size=0.01, prior_std=0.1, steps=12)
        if not replayed:
            chains.fill_gradients.record = None
        generator = torch.Generator().manual_seed(0)
        for rows in np.random.default_rng(0).integers(100, size=(6, 2, 8)):
            chains.step(torch.from_numpy(rows), 100, generator)
        return chains.weights

    torch.testing.assert_close(weights(True), weights(False))
    assert [tape.replays for tape in tapes] == [6]
