"""The default training losses. The type of the target tensor says which one applies."""

from abc import ABC, abstractmethod

from torch import Tensor, nn


class Loss(ABC):
    """One loss, in each form that an engine needs."""

    @abstractmethod
    def mean(self, output: Tensor, y: Tensor) -> Tensor:
        """Return the mean loss of a batch."""

    @abstractmethod
    def by_row(self, output: Tensor, y: Tensor) -> Tensor:
        """Return each row's loss."""

    @abstractmethod
    def stacked_gradient(self, output: Tensor, y: Tensor) -> Tensor:
        """Return the gradient of each row's loss, for `output` laid out (model, unit, row)."""


class CrossEntropy(Loss):
    """For logits and class codes."""

    def mean(self, output: Tensor, y: Tensor) -> Tensor:
        return nn.functional.cross_entropy(output, y)

    def by_row(self, output: Tensor, y: Tensor) -> Tensor:
        return nn.functional.cross_entropy(output, y, reduction="none")

    def stacked_gradient(self, output: Tensor, y: Tensor) -> Tensor:
        """Return the softmax, less 1 at the true class."""
        models, rows = y.shape
        gradient = output.softmax(1)
        minus_ones = gradient.new_full((1, 1, 1), -1).expand(models, 1, rows)
        return gradient.scatter_add_(1, y[:, None], minus_ones)


class HalfSquaredError(Loss):
    """For one real value per row."""

    def mean(self, output: Tensor, y: Tensor) -> Tensor:
        return (output.reshape(y.shape) - y).square().mean() / 2

    def by_row(self, output: Tensor, y: Tensor) -> Tensor:
        return (output - y).square() / 2

    def stacked_gradient(self, output: Tensor, y: Tensor) -> Tensor:
        return output - y[:, None]


CROSS_ENTROPY = CrossEntropy()
HALF_SQUARED_ERROR = HalfSquaredError()


def loss_for(y: Tensor) -> Loss:
    """Return half the squared error for real targets, and the cross-entropy for class codes."""
    return HALF_SQUARED_ERROR if y.is_floating_point() else CROSS_ENTROPY
