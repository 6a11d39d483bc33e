import numpy as np
import pytest
import torch
from torch import nn

from learning_capacity.studies.pac_bayes.curvature import curvature_of
from learning_capacity.studies.pac_bayes.formulas import effective_dimension


def exact_gauss_newton(network, name, x):
    """The mean of Jᵀ (diag p - p pᵀ) J for one layer, with the bias as a last column."""
    layer = network.get_submodule(name)

    def logits(matrix):
        weight = matrix[:, :-1].reshape(layer.weight.shape)
        state = {f"{name}.weight": weight, f"{name}.bias": matrix[:, -1]}
        return torch.func.functional_call(network, state, (x,))

    matrix = torch.cat([layer.weight.reshape(len(layer.bias), -1), layer.bias[:, None]], 1).detach()
    jacobian, p = torch.func.jacrev(logits)(matrix).flatten(2), logits(matrix).softmax(1)
    hessian = torch.diag_embed(p) - p[:, :, None] * p[:, None]
    return (jacobian.mT @ hessian @ jacobian).mean(0).detach()


def even_odds(layer):
    """With equal logits in every row, the loss's Hessian is constant and factors out."""
    nn.init.zeros_(layer.bias)
    layer.weight.data[:] = layer.weight.data[0].clone()
    return layer


def one_row():
    return nn.Sequential(nn.Linear(5, 4), nn.Tanh(), nn.Linear(4, 3)), torch.randn(1, 5)


def constant_hessian_over_uneven_batches():
    return nn.Sequential(even_odds(nn.Linear(5, 3))), torch.randn(300, 5)


def convolution_with_one_position():
    layers = nn.Conv2d(2, 4, 3), nn.Tanh(), nn.Flatten(), nn.Linear(4, 3)
    return nn.Sequential(*layers), torch.randn(1, 2, 3, 3)


@pytest.mark.parametrize(
    "case", [one_row, constant_hessian_over_uneven_batches, convolution_with_one_position]
)
def test_blocks_match_the_exact_matrix_where_the_factorisation_is_exact(case):
    torch.manual_seed(0)
    network, x = case()
    network, x = network.double(), x.double()
    curvature = curvature_of(network, x, torch.randint(3, (len(x),)))
    blocks = curvature.blocks
    exact = {name: exact_gauss_newton(network, name, x) for name in blocks}
    for name, block in blocks.items():
        basis = torch.kron(block.output_basis.contiguous(), block.input_basis.contiguous())
        torch.testing.assert_close(basis * block.eigenvalues.flatten() @ basis.T, exact[name])
    expected = np.linalg.eigvalsh(torch.block_diag(*exact.values()).numpy())[::-1]
    assert len(expected) == sum(p.numel() for p in network.parameters())
    np.testing.assert_allclose(curvature.spectrum(), expected, atol=1e-12)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_dimension_tends_to_the_rank_and_not_to_the_weights(dtype):
    torch.manual_seed(0)
    x = (torch.randn(200, 3, dtype=dtype) * torch.tensor([1, 0.3, 0.1])) @ torch.randn(3, 10).to(
        dtype
    )
    network = nn.Sequential(nn.Linear(10, 4)).to(dtype)
    values = curvature_of(network, x, torch.randint(4, (200,))).spectrum()
    dimensions = [effective_dimension(values, 10**power, 100.0) for power in range(1, 19)]
    assert dimensions == sorted(dimensions)
    assert dimensions[0] == 0
    # Three input directions and the bias, times the three contrasts of four logits.
    assert dimensions[-6:] == [4 * 3] * 6


def test_weights_without_factors_get_the_diagonal_of_the_exact_matrix():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(5, 4), nn.LayerNorm(4), nn.Linear(4, 3))
    x = torch.randn(100, 5)
    curvature = curvature_of(network, x, torch.randint(3, (100,)))
    assert list(curvature.diagonals) == ["1.weight", "1.bias"]
    assert len(curvature.spectrum()) == sum(p.numel() for p in network.parameters())
    exact = exact_gauss_newton(network, "1", x).diag().view(4, 2)
    estimated = torch.stack(list(curvature.diagonals.values()), 1).float()
    torch.testing.assert_close(estimated, exact, rtol=0.3, atol=0)


def test_a_layer_that_is_shared_or_frozen_gets_no_block():
    shared = nn.Linear(4, 4)
    frozen = nn.Linear(5, 4).requires_grad_(False)
    network = nn.Sequential(frozen, shared, nn.Tanh(), shared, nn.Linear(4, 3))
    curvature = curvature_of(network, torch.randn(50, 5), torch.randint(3, (50,)))
    assert list(curvature.blocks) == ["4"]
    assert list(curvature.diagonals) == ["1.weight", "1.bias"]
