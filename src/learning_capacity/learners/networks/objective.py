"""The training loss of a network."""

from torch import Tensor
from torch.nn import functional


def mean_loss(output: Tensor, y: Tensor) -> Tensor:
    """Cross-entropy for class codes; half the squared error for real targets."""
    if y.is_floating_point():
        return (output.reshape(y.shape) - y).square().mean() / 2
    return functional.cross_entropy(output, y)
