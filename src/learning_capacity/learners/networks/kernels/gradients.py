"""Gradients from a kernel, for an update other than its own SGD."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from ..engines import Trainee
from ..recipe import Recipe
from .engine import Kernel

# A step by this recipe at rate 0 moves no weight, and leaves the gradient in the velocity.
_GRADIENT_ONLY = Recipe(momentum=0.0, weight_decay=0.0)
_NO_RATE = np.zeros(1)


class KernelGradients:
    """Writes a module's gradient into `grads`, which has a tensor for each of its parameters."""

    def __init__(self, kernel: Kernel, module: nn.Module, grads: Sequence[Tensor]) -> None:
        self._kernel = kernel
        self._trainee = Trainee(module, train=np.empty(0), seed=0)
        self._trainee.velocity = dict(zip(self._trainee.trainable(), grads, strict=True))
        self._make_room(batch_size=2)

    def fill(self, rows: np.ndarray) -> None:
        """Compute the gradient of the mean loss on these rows of the kernel's data."""
        if len(rows) > self._batch_size:
            self._make_room(len(rows))
        self._network.read_weights()
        edges = np.array([0, len(rows)], np.int64)
        run = self._kernel.run(np.array(rows, np.int64), edges, _NO_RATE, _GRADIENT_ONLY)
        self._kernel.call(self._network.table, run, *self._arguments)
        self._network.write_velocity()

    def _make_room(self, batch_size: int) -> None:
        """Lay the network out for batches of up to this size. A kernel checks no bounds."""
        for velocity in self._trainee.velocity.values():
            velocity.zero_()  # the momentum of 0 would not clear a NaN
        self._batch_size = batch_size
        self._network = self._kernel.network(self._trainee, batch_size)
        self._arguments = self._kernel.arguments(self._network.layers, batch_size)
