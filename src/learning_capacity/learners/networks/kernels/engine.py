"""The compiled trainer. Models of a stack are independent, so each runs on a thread of its own."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..engines import Trainee
from ..recipe import Recipe
from . import sparse, steps
from .chain import Chain, chain_of
from .compiler import compile_kernel
from .network import Network
from .tables import CONVOLUTION, matrix, table_of
from .vectors import LANES

# Python sees Ctrl-C only between two calls of a kernel.
_STEPS_PER_CALL = 256


def kernel_for(chain: Chain, x: Tensor) -> Callable[..., None]:
    if chain.convolutions:
        return steps.lenet_steps
    if type(chain.layers[0]) is torch.nn.Linear and sparse.is_sparse(x.numpy()):
        return steps.sparse_steps
    return steps.dense_steps


class Kernel:
    """A kernel, compiled, with the data in the form that it reads."""

    def __init__(self, function: Callable[..., None], x: Tensor, y: Tensor) -> None:
        self.function, self.x, self.is_sparse = function, x, function is steps.sparse_steps
        self._targets, self._classifies = y.float().numpy(), not y.is_floating_point()
        rows = x.contiguous()
        self._rows = sparse.sparse_rows(rows.numpy()) if self.is_sparse else rows.flatten(1).numpy()
        nothing = self.run(np.empty(0, np.int64), np.zeros(1, np.int64), np.empty(0), Recipe())
        self.call = compile_kernel(function, table_of([]), nothing, *self.arguments([], 1))

    def trainer(self, trainees: Sequence[Trainee], recipe: Recipe) -> "CompiledTrainer":
        return CompiledTrainer(self, trainees, recipe)

    def on(self, x: Tensor, y: Tensor) -> "Kernel":
        return self if x is self.x else Kernel(self.function, x, y)

    def run(self, order: Any, edges: Any, rates: Any, recipe: Recipe) -> steps.Run:
        sgd = rates.astype(np.float32), np.float32(recipe.momentum), np.float32(recipe.weight_decay)
        return steps.Run(order, edges, *sgd, self._targets, self._classifies)

    def arguments(self, layers: Sequence[Any], rows: int) -> tuple[Any, ...]:
        """The features, and the working memory that one network needs beside its layers."""
        if self.is_sparse:
            return self._rows, sparse.empty_lists(self.x[0].numel(), rows)
        if self.function is steps.lenet_steps:
            shapes = [layer.weights.shape for layer in layers if layer.about.kind == CONVOLUTION]
            filters, taps = np.max([(1, 1), *shapes], axis=0)
            sums = matrix(len(shapes) * filters, taps * LANES)
            return self._rows, sums.reshape(len(shapes), filters, taps * LANES)
        return (self._rows,)


class CompiledTrainer:
    def __init__(self, kernel: Kernel, trainees: Sequence[Trainee], recipe: Recipe) -> None:
        self.kernel, self.recipe, self.steps = kernel, recipe, 0
        count, shape = len(trainees[0].train), kernel.x.shape[1:]
        self.edges = np.array([*(batch.start for batch in recipe.batches(count)), count], np.int64)
        rows = int(np.diff(self.edges).max())
        self.networks = []
        for trainee in trainees:
            chain = chain_of(trainee.module, kernel.x)
            if chain is None or bool(chain.convolutions) != (kernel.function is steps.lenet_steps):
                raise ValueError(
                    "the factory builds different kinds of network for different seeds"
                )
            self.networks.append(Network(trainee, chain, shape, rows, kernel.is_sparse))
        self.arguments = [kernel.arguments(network.layers, rows) for network in self.networks]
        self.map: Any = map
        if (threads := min(len(trainees), torch.get_num_threads())) > 1:
            self.map = ThreadPoolExecutor(threads, "kernel", torch.set_flush_denormal, (True,)).map

    def epoch(self, number: int, order: np.ndarray, rates: np.ndarray) -> None:
        def call(network: Network, run: steps.Run, arguments: tuple[Any, ...]) -> None:
            self.kernel.call(network.table, run, *arguments)

        for first in range(0, len(rates), _STEPS_PER_CALL):
            part = self.edges[first:], rates[first : first + _STEPS_PER_CALL], self.recipe
            runs = [self.kernel.run(rows, *part) for rows in order.astype(np.int64, copy=False)]
            list(self.map(call, self.networks, runs, self.arguments))
        self.steps += len(rates)

    def write_back(self) -> None:
        for network in self.networks:
            network.write_back(self.steps)
        self.steps = 0
