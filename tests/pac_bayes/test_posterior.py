import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn

from learning_capacity.studies.pac_bayes.curvature import kronecker_curvature
from learning_capacity.studies.pac_bayes.posterior import Posterior

N, EPSILON, DRAWS = 200, 4.0, 20_000


@pytest.fixture(scope="module")
def case():
    torch.manual_seed(0)
    layers = nn.Conv2d(2, 3, 2), nn.Tanh(), nn.AvgPool2d(2), nn.Flatten()
    network = nn.Sequential(*layers, nn.Linear(12, 4), nn.ReLU(), nn.Linear(4, 3))
    x, y = torch.randn(N, 2, 5, 5) + 0.5, torch.randint(3, (N,))
    blocks = kronecker_curvature(network, x, y)
    return network, blocks, x, y


def whole_networks(network, blocks):
    """Every weight drawn, from Eq. 7's precision written out as a dense matrix."""
    state = {}
    for name, block in blocks.items():
        layer = network.get_submodule(name)
        basis = torch.kron(block.output_basis.contiguous(), block.input_basis.contiguous())
        curvature = basis * block.eigenvalues.flatten().float() @ basis.T
        root = torch.linalg.cholesky(2 * (N - 1) * curvature + EPSILON * torch.eye(len(basis)))
        shift = (torch.randn(DRAWS, len(basis)) @ root.inverse()).view(DRAWS, len(layer.bias), -1)
        state[f"{name}.weight"] = layer.weight + shift[..., :-1].reshape(-1, *layer.weight.shape)
        state[f"{name}.bias"] = layer.bias + shift[..., -1]
    return lambda x: torch.vmap(lambda s: torch.func.functional_call(network, s, (x,)))(state)


@torch.no_grad()
def test_a_row_gets_the_logits_that_whole_networks_would_give_it(case):
    network, blocks, x, _ = case
    torch.manual_seed(1)
    expected = whole_networks(network, blocks)(x[:1])[:, 0]
    copies = x[:1].expand(DRAWS, -1, -1, -1)
    drawn = Posterior(network, blocks, N, EPSILON).logits(copies, torch.Generator().manual_seed(2))
    for direction in torch.tensor([[1.0, 0, 0], [1, -1, 0], [0, 1, -1], [1, 1, 1]]):
        assert stats.ks_2samp(drawn @ direction, expected @ direction).pvalue > 0.001


def test_a_sharp_posterior_errs_as_its_centre_does(case):
    network, blocks, x, y = case
    wrong = (network(x).argmax(1) != y).numpy()
    posterior = Posterior(network, blocks, N, 1e14)
    assert posterior.sampled_error(x, y, np.flatnonzero(wrong), 300, seed=0) == 1
    assert posterior.sampled_error(x, y, np.flatnonzero(~wrong), 300, seed=0) == 0
