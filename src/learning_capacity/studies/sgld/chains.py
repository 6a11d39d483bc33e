"""Independent Langevin chains that advance together, with all their weights in one buffer."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from ...learners.networks.dense_engine import DenseEngine, is_dense
from ...learners.networks.engines import ImageEngine, Trainee
from ...learners.networks.graphs import Graphed
from ...learners.networks.kernels.choice import choose_kernel
from ...learners.networks.modules import mean_loss, predict
from ...learners.networks.recipe import Recipe
from ...learners.networks.streams import Streams
from ..classifier import trainable_weights, without_randomness

if TYPE_CHECKING:
    from ...learners.networks.kernels.gradients import KernelGradients

_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)
_CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
# The number of training rows that set BatchNorm's statistics, and give a sample's training loss.
_CALIBRATION_ROWS = 512
# On fewer rows a sound posterior is still close to its prior, and may do worse than a guess.
_ROWS_TO_BEAT_CHANCE = 1000
_USUAL_BATCH_SIZE = 64  # only for estimating what a kernel would save


class Chains:
    """Each samples exp(-n H(w)) times a Gaussian prior about its module's initial weights.

    H is the mean loss on n training rows. The modules' trainable parameters become views of
    `weights`, so they always hold the current sample. `steps` is roughly how many steps all such
    chains will take together, which decides whether compiling a kernel pays.
    """

    def __init__(
        self,
        modules: Sequence[nn.Module],
        x: Tensor,
        y: Tensor,
        *,
        step_size: float,
        prior_std: float,
        steps: int,
    ) -> None:
        self.modules = modules
        self.x = x
        self.y = y
        self.step_size = step_size
        self.prior_std = prior_std
        parameters = [p for module in modules for p in trainable_weights(module).values()]

        self._dense_engine = None
        if is_dense(modules[0], x):
            trainees = [Trainee(module, train=np.empty(0), seed=0) for module in modules]
            self._dense_engine = DenseEngine(trainees, Recipe())
            # The engine stacks each layer over the chains, and has the buffers already.
            self.weights, self.grads, _ = self._dense_engine.buffers
            stacks = self._dense_engine.weights.values()
            views = [stack[chain] for chain in range(len(modules)) for stack in stacks]
        else:
            self.weights = torch.cat([parameter.detach().flatten() for parameter in parameters])
            self.grads = torch.empty_like(self.weights)
            views = list(self.weights.split([parameter.numel() for parameter in parameters]))
        for parameter, view in zip(parameters, views, strict=True):
            parameter.data = view.view_as(parameter)
        self.centre = self.weights.clone()

        self._by_kernel = [] if self._dense_engine else self._kernel_gradients(steps)
        self._can_vmap = _may_gain_from_vmap(modules[0])
        self._streams = Streams(len(modules), x.device)
        self._is_channels_last = x.is_cuda and ImageEngine.suits(modules[0], x[:2])
        # BatchNorm's running statistics change too, but `score_sample` replaces them.
        self.fill_gradients = Graphed(self._fill_gradients, lambda: [self.grads], x.device.type)

    def step(self, batches: Tensor, n: int, generator: torch.Generator) -> None:
        """Move w to w - η (∇H + (w - w₀)/(n σ²)) + √(2η/n) ξ. Each chain has a row of `batches`."""
        if self._by_kernel:
            for gradients, rows in zip(self._by_kernel, batches.numpy(), strict=True):
                gradients.fill(rows)
        else:
            inputs = self.x.index_select(0, batches.flatten()).unflatten(0, batches.shape)
            self.fill_gradients(inputs, self.y[batches])
        self.weights.lerp_(self.centre, self.step_size / (n * self.prior_std**2))
        self.weights.sub_(self.grads, alpha=self.step_size)
        noise = self.grads.normal_(generator=generator)  # the spent buffer is still in the cache
        self.weights.add_(noise, alpha=math.sqrt(2 * self.step_size / n))

    @torch.no_grad()
    def score_sample(
        self, chain: int, shuffled_train: np.ndarray, test: np.ndarray
    ) -> tuple[float, Tensor]:
        """Return the current sample's loss on some training rows, and its log p on the test rows.

        Those training rows also set BatchNorm's statistics, as running averages would describe
        earlier samples.
        """
        module = _in_sampling_mode(self.modules[chain])
        for layer in module.modules():
            if isinstance(layer, _BATCH_NORMS) and layer.training:
                layer.reset_running_stats()
                layer.momentum = 1.0  # so the next batch alone sets them
        rows = shuffled_train[:_CALIBRATION_ROWS]
        training_loss = mean_loss(module(self.x[rows]), self.y[rows]).item()
        return training_loss, predict(module, self.x, test).log_softmax(1)

    def _kernel_gradients(self, steps: int) -> list["KernelGradients"]:
        """Return what gives each chain its gradient from a compiled kernel, if one is worth it."""
        kernel = choose_kernel(self.modules[0], self.x, self.y, _USUAL_BATCH_SIZE, steps)
        if kernel is None:
            return []
        from ...learners.networks.kernels.gradients import KernelGradients  # it needs numba

        by_chain = []
        for module, grads in zip(self.modules, self.grads.chunk(len(self.modules)), strict=True):
            parameters = list(trainable_weights(module).values())
            parts = grads.split([parameter.numel() for parameter in parameters])
            shaped = list(map(Tensor.view_as, parts, parameters))
            by_chain.append(KernelGradients(kernel, module, shaped))
        return by_chain

    def _fill_gradients(self, x: Tensor, y: Tensor) -> None:
        """Write each chain's gradient on its own batch into `grads`, in torch's fastest way."""
        if self._dense_engine is not None:
            self._dense_engine.gradients(x, y)
            return
        grads_by_chain = self.grads.view(len(self.modules), -1)
        if self._can_vmap:
            try:
                grads_by_chain.copy_(self._gradients_of_all(x, y))
                return
            except RuntimeError:  # control flow on values, or an operation with no batching rule
                self._can_vmap = False
        self._streams.run(lambda i: self._fill_one_gradient(i, x[i], y[i], grads_by_chain[i]))

    def _fill_one_gradient(self, chain: int, x: Tensor, y: Tensor, out: Tensor) -> None:
        module = _in_sampling_mode(self.modules[chain])
        if self._is_channels_last:
            x = x.contiguous(memory_format=torch.channels_last)
        parameters = list(trainable_weights(module).values())
        grads = torch.autograd.grad(mean_loss(module(x), y), parameters, materialize_grads=True)
        torch.cat([grad.to_dense().flatten() for grad in grads], out=out)

    def _gradients_of_all(self, x: Tensor, y: Tensor) -> Tensor:
        """Return each chain's gradient as a row, from one pass through the first chain's module."""
        template = _in_sampling_mode(self.modules[0])
        shapes = {name: weights.shape for name, weights in template.named_parameters()}
        weights = self.weights.view(len(self.modules), -1).detach().requires_grad_()
        parts = weights.split([shape.numel() for shape in shapes.values()], dim=1)
        stacked = {
            name: part.view(len(self.modules), *shape)
            for (name, shape), part in zip(shapes.items(), parts, strict=True)
        }

        def forward(parameters: dict[str, Tensor], batch: Tensor) -> Tensor:
            return torch.func.functional_call(template, parameters, (batch,))

        outputs = torch.vmap(forward)(stacked, x)
        # The sum of the chains' mean losses gives each chain its own gradient.
        total_loss = mean_loss(outputs.flatten(0, 1), y.flatten()) * len(y)
        (gradients,) = torch.autograd.grad(total_loss, weights)
        return gradients


def has_diverged(training_loss: float, log_p: Tensor, train_labels: Tensor) -> bool:
    """Whether a chain has failed. BatchNorm or tanh can keep its outputs finite all the same.

    `log_p` has its samples' predictions, with the classes on the last axis.
    """
    if len(train_labels) < _ROWS_TO_BEAT_CHANCE:
        highest_loss = 3 * math.log(log_p.shape[-1])  # three times that of a uniform guess
    else:
        class_shares = train_labels.bincount() / len(train_labels)
        # Just under the loss of guessing by the classes' shares.
        highest_loss = 0.99 * torch.special.entr(class_shares).sum().item()
    return not (training_loss < highest_loss and log_p.isfinite().all())


def _in_sampling_mode(module: nn.Module) -> nn.Module:
    """Turn dropout off, as the posterior is that of the whole network. BatchNorm uses the batch."""
    for layer in without_randomness(module).modules():
        if isinstance(layer, _BATCH_NORMS):
            layer.train()
    return module


def _may_gain_from_vmap(module: nn.Module) -> bool:
    """Whether the chains differ by their sampled weights alone, and have no slow layer."""
    is_all_sampled = len(trainable_weights(module)) == len(module.state_dict())
    slow_layers = (*_CONVOLUTIONS, nn.RNNBase, nn.MultiheadAttention)
    return is_all_sampled and not any(isinstance(layer, slow_layers) for layer in module.modules())
