import copy

import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn

from learning_capacity.studies.pac_bayes.curvature import curvature_of
from learning_capacity.studies.pac_bayes.posterior import NetworkPerRow, WholeNetworks

N, EPSILON, DRAWS = 200, 4.0, 20_000


@pytest.fixture(scope="module")
def case():
    torch.manual_seed(0)
    layers = nn.Conv2d(2, 3, 2), nn.Tanh(), nn.AvgPool2d(2), nn.Flatten()
    network = nn.Sequential(*layers, nn.Linear(12, 4), nn.ReLU(), nn.Linear(4, 3))
    x, y = torch.randn(N, 2, 5, 5) + 0.5, torch.randint(3, (N,))
    return network, curvature_of(network, x, y), x, y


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
    network, curvature, x, _ = case
    torch.manual_seed(1)
    expected = whole_networks(network, curvature.blocks)(x[:1])[:, 0]
    copies = x[:1].expand(DRAWS, -1, -1, -1)
    posterior = NetworkPerRow(network, curvature, N, EPSILON)
    drawn = posterior.logits(copies, torch.Generator().manual_seed(2))
    for direction in torch.tensor([[1.0, 0, 0], [1, -1, 0], [0, 1, -1], [1, 1, 1]]):
        assert stats.ks_2samp(drawn @ direction, expected @ direction).pvalue > 0.001


@pytest.mark.parametrize("kind", [NetworkPerRow, WholeNetworks])
def test_a_sharp_posterior_errs_as_its_centre_does(case, kind):
    network, curvature, x, y = case
    wrong = (network(x).argmax(1) != y).numpy()
    posterior = kind(network, curvature, N, 1e14)
    assert posterior.sampled_error(x, y, np.flatnonzero(wrong), 300, seed=0) == 1
    assert posterior.sampled_error(x, y, np.flatnonzero(~wrong), 300, seed=0) == 0


@torch.no_grad()
def test_whole_networks_have_the_precisions_of_eq_7():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(3, 2, bias=False), nn.LayerNorm(2), nn.Linear(2, 2))
    with torch.enable_grad():
        curvature = curvature_of(network, torch.randn(N, 3), torch.randint(2, (N,)))
    posterior = WholeNetworks(network, curvature, N, EPSILON)
    drawn = copy.deepcopy(network)
    generator = torch.Generator().manual_seed(0)
    draws = []
    for _ in range(4000):
        posterior.draw_into(drawn, generator)
        draws.append(nn.utils.parameters_to_vector(drawn.parameters()))
    shifts = torch.stack(draws) - nn.utils.parameters_to_vector(network.parameters())
    variances = np.linalg.eigvalsh(shifts.T @ shifts / len(shifts))
    expected = 1 / (2 * (N - 1) * curvature.spectrum() + EPSILON)
    np.testing.assert_allclose(variances, expected, rtol=0.15)


def test_only_a_plain_chain_gets_a_network_for_each_row(case):
    network, curvature, x, _ = case
    assert NetworkPerRow.suits(network, curvature, x)
    for layers, inputs in [
        ([nn.Linear(4, 3, bias=False)], torch.randn(8, 4)),
        ([nn.LayerNorm(4), nn.Linear(4, 3)], torch.randn(8, 4)),
        ([nn.Sequential(nn.Linear(4, 3))], torch.randn(8, 4)),
        ([nn.Linear(4, 2), nn.Flatten(), nn.Linear(6, 3)], torch.randn(8, 3, 4)),
    ]:
        other = nn.Sequential(*layers)
        assert not NetworkPerRow.suits(
            other, curvature_of(other, inputs, torch.zeros(8).long()), inputs
        )
