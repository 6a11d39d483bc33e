"""The compiled trainer. The models of a stack are independent, so each runs on its own thread."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..engines import Trainee
from ..losses import CROSS_ENTROPY, loss_for
from ..recipe import Recipe
from . import sparse, steps
from .chain import Chain, chain_of
from .compiler import compile_kernel
from .network import Network
from .tables import CONVOLUTION, Layer, matrix, table_of
from .vectors import LANES

# Python sees Ctrl-C only between two calls of a kernel.
_STEPS_PER_CALL = 256


def kernel_for(chain: Chain, x: Tensor) -> Callable[..., None]:
    """Return the kernel, not yet compiled, that suits these layers and this data."""
    if chain.convolutions:
        return steps.lenet_steps
    if type(chain.layers[0]) is torch.nn.Linear and sparse.is_sparse(x.numpy()):
        return steps.sparse_steps
    return steps.dense_steps


class Kernel:
    """A kernel, compiled, with the data in the form that it reads.

    It is called as `call(network.table, self.run(...), *self.arguments(...))`.
    """

    def __init__(self, function: Callable[..., None], x: Tensor, y: Tensor) -> None:
        self.function = function
        self.x = x
        self.is_sparse = function is steps.sparse_steps
        self.convolves = function is steps.lenet_steps
        self._targets = y.float().numpy()
        self._uses_cross_entropy = loss_for(y) is CROSS_ENTROPY
        self._features: Any
        if self.is_sparse:
            self._features = sparse.sparse_rows(x.contiguous().numpy())
        else:
            self._features = x.contiguous().flatten(1).numpy()

        # Compiling needs only the types of the arguments.
        empty_run = self.run(np.empty(0, np.int64), np.zeros(1, np.int64), np.empty(0), Recipe())
        self.call = compile_kernel(function, table_of([]), empty_run, *self.arguments([], 1))

    def trainer(self, trainees: Sequence[Trainee], recipe: Recipe) -> "CompiledTrainer":
        return CompiledTrainer(self, trainees, recipe)

    def network(self, trainee: Trainee, batch_size: int) -> Network:
        """Copy a trainee into the kernel's matrices, for batches of up to this size."""
        chain = chain_of(trainee.module, self.x)
        if chain is None or bool(chain.convolutions) != self.convolves:
            raise ValueError("the factory builds different kinds of network for different seeds")
        return Network(trainee, chain, self.x.shape[1:], batch_size, self.is_sparse)

    def on(self, x: Tensor, y: Tensor) -> "Kernel":
        """Return the same kernel for other data."""
        return self if x is self.x else Kernel(self.function, x, y)

    def run(self, order: Any, edges: Any, rates: Any, recipe: Recipe) -> steps.Run:
        """Describe some steps, of which step s trains on order[edges[s] : edges[s + 1]]."""
        return steps.Run(
            order=order,
            edges=edges,
            rates=rates.astype(np.float32),
            momentum=np.float32(recipe.momentum),
            decay=np.float32(recipe.weight_decay),
            targets=self._targets,
            uses_cross_entropy=self._uses_cross_entropy,
        )

    def arguments(self, layers: Sequence[Layer], batch_size: int) -> tuple[Any, ...]:
        """Return the features, and any working memory that one network needs beside its layers."""
        if self.is_sparse:
            return self._features, sparse.empty_lists(self.x[0].numel(), batch_size)
        if self.convolves:
            return self._features, _gradient_sums(layers)
        return (self._features,)


def _gradient_sums(layers: Sequence[Layer]) -> np.ndarray:
    """Return zeros for each convolution's gradients, with a whole register for each weight."""
    shapes = [layer.weights.shape for layer in layers if layer.spec.kind == CONVOLUTION]
    rows, columns = np.max([(1, 1), *shapes], axis=0)
    sums = matrix(len(shapes) * rows, columns * LANES)
    return sums.reshape(len(shapes), rows, columns * LANES)


class CompiledTrainer:
    """Runs a kernel on a copy of each trainee's module."""

    def __init__(self, kernel: Kernel, trainees: Sequence[Trainee], recipe: Recipe) -> None:
        self.kernel = kernel
        self.recipe = recipe
        self.steps = 0  # since the last write_back
        row_count = len(trainees[0].train)
        batch_starts = [batch.start for batch in recipe.batches(row_count)]
        self.edges = np.array([*batch_starts, row_count], np.int64)
        largest_batch = int(np.diff(self.edges).max())

        self.networks = [kernel.network(trainee, largest_batch) for trainee in trainees]
        self.arguments = [
            kernel.arguments(network.layers, largest_batch) for network in self.networks
        ]

        self.map: Any = map
        thread_count = min(len(trainees), torch.get_num_threads())
        if thread_count > 1:
            pool = ThreadPoolExecutor(
                thread_count, "kernel", initializer=torch.set_flush_denormal, initargs=(True,)
            )
            self.map = pool.map

    def epoch(self, number: int, order: np.ndarray, rates: np.ndarray) -> None:
        """Train one epoch. `order` has each model's shuffled rows, and `rates` each step's rate."""

        def call(network: Network, run: steps.Run, arguments: tuple[Any, ...]) -> None:
            self.kernel.call(network.table, run, *arguments)

        order = order.astype(np.int64, copy=False)
        for first in range(0, len(rates), _STEPS_PER_CALL):
            edges = self.edges[first:]
            some_rates = rates[first : first + _STEPS_PER_CALL]
            runs = [self.kernel.run(rows, edges, some_rates, self.recipe) for rows in order]
            list(self.map(call, self.networks, runs, self.arguments))
        self.steps += len(rates)

    def write_back(self) -> None:
        """Bring the trainees' modules and velocities up to date."""
        for network in self.networks:
            network.write_back(self.steps)
        self.steps = 0
