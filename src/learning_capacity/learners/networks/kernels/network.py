"""A torch module's copy in the kernels' layout, and the way back."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from ..engines import Trainee
from . import tables
from .chain import Chain
from .convolution import SIDE
from .dense import RUNNING_MEAN, RUNNING_VARIANCE, TILE_ROWS
from .tables import About, Layer, matrix, padded
from .vectors import LANES


class Network:
    """For batches of up to `rows` rows of this `shape`. `sparse` says how they will come."""

    def __init__(
        self, trainee: Trainee, chain: Chain, shape: Sequence[int], rows: int, sparse: bool
    ) -> None:
        self._velocity = {p: trainee.velocity[name] for name, p in trainee.trainable().items()}
        self._pairs: list[tuple[np.ndarray, Tensor]] = []
        self._counters: list[Tensor] = []
        self._rows = padded(rows)
        self.layers: list[Layer] = []
        for convolution in chain.convolutions:
            shape = self._add_stage(convolution, *shape)
        self._units = math.prod(shape)
        self._y, self._dy = (matrix(0 if sparse else self._rows, self._units) for _ in range(2))
        for layer in chain.layers:
            if type(layer) is nn.Linear:
                self._add_linear(layer)
            elif type(layer) is nn.BatchNorm1d:
                self._add_batch_norm(layer)
            else:
                self._add_activation(tables.RELU if type(layer) is nn.ReLU else tables.TANH)
        self.table = tables.table_of(self.layers)

    def write_back(self, steps: int) -> None:
        """Bring the trainee up to date, `steps` after the last time."""
        for ours, tensor in self._pairs:
            tensor.detach().numpy()[...] = ours.reshape(tensor.shape)
        for counter in self._counters:
            counter += steps

    def _mirror(self, ours: np.ndarray, tensor: Tensor) -> None:
        ours[...] = tensor.detach().numpy().reshape(ours.shape)  # a misfit raises here
        self._pairs.append((ours, tensor))

    def _trainable(self, module: Any, rows: int, columns: int, weight: Any, bias: Any) -> Any:
        """Weights and velocity. `weight` and `bias` find that parameter's place in either."""
        weights, velocity = matrix(rows, columns), matrix(rows, columns)
        for parameter, place in ((module.weight, weight), (module.bias, bias)):
            if parameter is not None:
                self._mirror(place(weights), parameter)
                self._mirror(place(velocity), self._velocity[parameter])
        return weights, velocity

    def _append(self, y: np.ndarray, dy: np.ndarray, *rest: Any) -> None:
        self.layers.append(Layer(self._y, y, self._dy, dy, *rest))
        self._y, self._dy = y, dy

    def _add_stage(self, conv: Any, channels: int, height: int, width: int) -> tuple[int, int, int]:
        groups, count, taps = self._rows // LANES, conv.out_channels, channels * SIDE**2
        if self.layers:
            channels = self.layers[-1].about.outputs
        else:
            self._y, self._dy = matrix(groups * channels * height, width * LANES), matrix(0, 0)
        filters, lines, pixels = padded(count, 2), height - SIDE + 1, width - SIDE + 1
        trainable = self._trainable(
            conv,
            filters + 1,
            max(channels * SIDE**2, filters),
            lambda weights: weights[:count, :taps],
            lambda weights: weights[-1, :count],
        )
        y, dy = (matrix(groups * filters * lines // 2, pixels // 2 * LANES) for _ in range(2))
        facts = About(tables.CONVOLUTION, channels, filters, True, conv.bias is not None, height)
        self._append(y, dy, *trainable, matrix(groups * filters * lines, pixels * LANES), facts)
        return count, lines // 2, pixels // 2

    def _add_linear(self, linear: nn.Linear) -> None:
        inputs, outputs = self._units, linear.out_features
        trainable = self._trainable(
            linear,
            padded(inputs, TILE_ROWS) + 1,
            outputs,
            lambda weights: weights[:inputs, :outputs].T,
            lambda weights: weights[-1, :outputs],
        )
        kept = matrix(outputs + 1 if self.layers else 0, inputs)  # Wᵀ, over a bias of zeros
        facts = About(tables.LINEAR, inputs, outputs, has_bias=linear.bias is not None)
        self._append(
            matrix(self._rows, outputs), matrix(self._rows, outputs), *trainable, kept, facts
        )
        self._units = outputs

    def _add_batch_norm(self, norm: Any) -> None:
        units, kept = self._units, matrix(4, self._units)
        weights, velocity = self._trainable(
            norm, 2, units, lambda weights: weights[0, :units], lambda weights: weights[1, :units]
        )
        if norm.weight is None:
            weights[0, :units] = 1
        self._mirror(kept[RUNNING_MEAN, :units], norm.running_mean)
        self._mirror(kept[RUNNING_VARIANCE, :units], norm.running_var)
        self._counters.append(norm.num_batches_tracked)
        learns = norm.weight is not None, norm.bias is not None
        facts = About(tables.BATCH_NORM, units, units, *learns, 0, norm.eps, norm.momentum)
        self._append(matrix(self._rows, units), self._dy, weights, velocity, kept, facts)

    def _add_activation(self, kind: int) -> None:
        # It works in place, unless the layer before is one too and needs its own output again.
        follows_one = self.layers and self.layers[-1].about.kind in (tables.RELU, tables.TANH)
        y = matrix(*self._y.shape) if follows_one else self._y
        facts = About(kind, self._units, self._units)
        self._append(y, self._dy, *[matrix(0, 0)] * 3, facts)
