"""The Gauss-Newton matrix of a network's mean cross-entropy, approximated layer by layer.

A linear layer or a 2-D convolution gets a Kronecker-factored block. Any other weights, such as
those of LayerNorm, an embedding or an LSTM, get the matrix's diagonal.
"""

import math
import warnings
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from ..classifier import trainable_weights, without_randomness

_BATCH = 256
# The diagonal is estimated from so many random batches of so many rows, to about a tenth.
_PROBES = 200
_ROWS_PER_PROBE = 32


@dataclass(frozen=True)
class Block:
    """One layer's G ⊗ A, for its weight matrix with any bias as a last column.

    `eigenvalues[i, j]` belongs to the direction `output_basis[:, i] ⊗ input_basis[:, j]`.
    """

    output_basis: Tensor
    input_basis: Tensor
    eigenvalues: Tensor


@dataclass(frozen=True)
class Curvature:
    """The `blocks` by their layers' names, and the `diagonals` by their parameters' names."""

    blocks: dict[str, Block]
    diagonals: dict[str, Tensor] = field(default_factory=dict)

    def spectrum(self) -> np.ndarray:
        """Return one eigenvalue for each trainable weight, the largest first."""
        parts = [block.eigenvalues for block in self.blocks.values()]
        parts += self.diagonals.values()
        values = torch.cat([part.flatten() for part in parts])
        return values.sort(descending=True).values.cpu().numpy()


def curvature_of(network: nn.Module, x: Tensor, y: Tensor) -> Curvature:
    """Return the curvature of the network's mean loss on these rows."""
    without_randomness(network)
    layers = _layers_with_factors(network, x[:2])
    in_blocks = {weights for layer in layers.values() for weights in layer.parameters()}
    others = {
        name: weights
        for name, weights in trainable_weights(network).items()
        if weights not in in_blocks
    }
    return Curvature(_kronecker_blocks(network, layers, x, y), _diagonals(network, others, x))


def _layers_with_factors(network: nn.Module, x: Tensor) -> dict[str, nn.Module]:
    """Return the linear and convolution layers that run once, on trainable weights of their own.

    Only those can have a Kronecker-factored block. `x` is a few rows, to count the calls on.
    """
    calls: Counter[nn.Module] = Counter()
    hooks = [
        layer.register_forward_hook(lambda called, *_: calls.update([called]))
        for layer in network.modules()
    ]
    network(x)
    for hook in hooks:
        hook.remove()
    uses = Counter(weights for _, weights in network.named_parameters(remove_duplicate=False))

    def has_factors(layer: nn.Module) -> bool:
        """Whether the layer is a plain one, whose weights nothing else uses."""
        if type(layer) is nn.Conv2d:
            is_usual = layer.groups == 1 and layer.padding_mode == "zeros"
        else:
            is_usual = type(layer) is nn.Linear
        names = {name for name, _ in layer.named_parameters()}
        owns_weights = all(w.requires_grad and uses[w] == 1 for w in layer.parameters())
        return is_usual and calls[layer] == 1 and owns_weights and names <= {"weight", "bias"}

    return {name: layer for name, layer in network.named_modules() if has_factors(layer)}


def _kronecker_blocks(
    network: nn.Module, layers: dict[str, nn.Module], x: Tensor, y: Tensor
) -> dict[str, Block]:
    """Return each layer's curvature in the Kronecker-factored form (KFAC), in its eigenbasis."""
    if not layers:
        return {}
    # It is imported only here, as the posterior is checked on nodes that lack it.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about torch.jit
        from curvlinops import KFACLinearOperator

    operator = KFACLinearOperator(
        network,
        nn.CrossEntropyLoss(),
        [weights for layer in layers.values() for weights in layer.parameters()],
        list(zip(x.split(_BATCH), y.split(_BATCH), strict=True)),
        check_deterministic=False,
        fisher_type="type-2",  # the loss's exact Hessian in the logits, with no sampled labels
        separate_weight_and_bias=False,
    )
    operator.compute_kronecker_factors()
    factors = operator.state_dict()
    blocks = {}
    for name, input_factor in factors["input_covariances"].items():
        output_values, output_basis = _eigen(factors["gradient_covariances"][name])
        input_values, input_basis = _eigen(input_factor)
        blocks[name] = Block(output_basis, input_basis, output_values.outer(input_values))
    return blocks


def _eigen(factor: Tensor) -> tuple[Tensor, Tensor]:
    """Return the eigenvalues and the basis. Values within the rounding error count as zero."""
    values, basis = torch.linalg.eigh(factor.double())
    # The error is relative to the largest eigenvalue, which is the last.
    rounding = values[-1] * torch.finfo(factor.dtype).eps * max(math.sqrt(len(values)), 8)
    return values * (values > rounding), basis.to(factor.dtype)


def _diagonals(
    network: nn.Module, parameters: dict[str, nn.Parameter], x: Tensor
) -> dict[str, Tensor]:
    """Estimate the diagonal for these parameters.

    With labels that are drawn from the network's own predictions, each row's gradient has the mean
    0, and the Gauss-Newton matrix as its covariance. So a batch's squared gradient estimates it.
    """
    if not parameters:
        return {}
    generator = torch.Generator(x.device).manual_seed(0)
    squares = {name: torch.zeros_like(w, dtype=torch.float64) for name, w in parameters.items()}
    for _ in range(_PROBES):
        rows = torch.randint(len(x), (_ROWS_PER_PROBE,), generator=generator, device=x.device)
        logits = network(x[rows])
        labels = torch.multinomial(logits.detach().softmax(1), 1, generator=generator).flatten()
        loss = nn.functional.cross_entropy(logits, labels, reduction="sum")
        grads = torch.autograd.grad(loss, list(parameters.values()), materialize_grads=True)
        for total, grad in zip(squares.values(), grads, strict=True):
            total += grad.to_dense().square()
    return {name: total / (_PROBES * _ROWS_PER_PROBE) for name, total in squares.items()}
