"""The Kronecker-factored Gauss-Newton matrix of a network's mean cross-entropy."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

_BATCH = 256


@dataclass(frozen=True)
class Block:
    """One layer's G ⊗ A, for its weight matrix with the bias as a last column.

    `eigenvalues[i, j]` belongs to the direction `output_basis[:, i] ⊗ input_basis[:, j]`.
    """

    output_basis: Tensor
    input_basis: Tensor
    eigenvalues: Tensor


def kronecker_curvature(network: nn.Module, x: Tensor, y: Tensor) -> dict[str, Block]:
    """A block for each linear and convolution layer, by the layer's name."""
    from curvlinops import KFACLinearOperator  # the posterior is checked on nodes that lack it

    operator = KFACLinearOperator(
        network.eval(),
        nn.CrossEntropyLoss(),
        list(network.parameters()),
        list(zip(x.split(_BATCH), y.split(_BATCH), strict=True)),
        check_deterministic=False,
        fisher_type="type-2",  # the loss's exact Hessian in the logits, with no sampled labels
        separate_weight_and_bias=False,
    )
    operator.compute_kronecker_factors()
    factors, blocks = operator.state_dict(), {}
    for name, inputs in factors["input_covariances"].items():
        output_values, output_basis = _eigen(factors["gradient_covariances"][name])
        input_values, input_basis = _eigen(inputs)
        blocks[name] = Block(output_basis, input_basis, output_values.outer(input_values))
    return blocks


def spectrum(blocks: dict[str, Block]) -> np.ndarray:
    """One eigenvalue per weight, largest first."""
    values = torch.cat([block.eigenvalues.flatten() for block in blocks.values()])
    return values.sort(descending=True).values.cpu().numpy()


def _eigen(factor: Tensor) -> tuple[Tensor, Tensor]:
    """Eigenvalues within the factor's rounding error count as zero."""
    values, basis = torch.linalg.eigh(factor.double())
    rounding = values[-1] * torch.finfo(factor.dtype).eps * max(math.sqrt(len(values)), 8)
    return values * (values > rounding), basis.to(factor.dtype)
