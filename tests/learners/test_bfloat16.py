"""bfloat16 gives the same model with and without the hardware for it."""

import numpy as np
import pytest
import torch
from support import kind_of
from torch import nn

from learning_capacity.data.dataset import Dataset
from learning_capacity.learners.networks import bfloat16
from learning_capacity.learners.networks.bfloat16 import InBfloat16
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.halving import Halving


@pytest.mark.parametrize("layer", [lambda: nn.Conv2d(8, 16, 3, 2), lambda: nn.Linear(8, 16)])
def test_rounded_products_give_the_bits_of_torchs_own_bfloat16(layer, monkeypatch):
    torch.manual_seed(0)
    module, x = InBfloat16(layer()), torch.randn(16, 8, 8, 8, requires_grad=True)

    def both_passes(has_it):
        monkeypatch.setattr(bfloat16, "has_bfloat16", lambda device: has_it)
        output = module(x)
        return output, *torch.autograd.grad(output.square().sum(), [x, module[0].weight])

    for ours, torchs in zip(both_passes(False), both_passes(True), strict=True):
        assert torch.equal(ours, ours.bfloat16().float())
        torch.testing.assert_close(ours, torchs, rtol=0, atol=0.02 * ours.abs().max().item())
    assert (both_passes(False)[0] == both_passes(True)[0]).float().mean() > 0.99


@pytest.mark.parametrize("has_it", [True, False])
def test_it_trains_anywhere_and_is_in_the_key_and_the_origin(has_it, monkeypatch):
    monkeypatch.setattr(bfloat16, "has_bfloat16", lambda device: has_it)
    data = Dataset(np.random.default_rng(0).normal(size=(60, 1, 4, 4)), np.arange(60) % 2, 2)
    plain, halved = (
        Cells(kind_of({"kind": "allcnn", "epochs": 1} | more).learner(data, "cpu"), data)
        for more in ({"precision": "float32"}, {"precision": "bfloat16"})
    )
    (outcome,) = halved.obtain(Halving().on(60).splits()[:1]).values()
    assert outcome.origin.precision == "bfloat16" and plain.study != halved.study
