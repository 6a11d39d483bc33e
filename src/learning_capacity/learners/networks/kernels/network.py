"""Copies a torch module into the matrices that the kernels work on, and back."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from ..engines import Trainee
from . import tables
from .chain import Chain
from .convolution import SIDE
from .dense import BATCH_NORM_ROWS, RUNNING_MEAN, RUNNING_VARIANCE, TILE_ROWS
from .tables import Layer, LayerSpec, matrix, padded
from .vectors import LANES

View = Callable[[np.ndarray], np.ndarray]  # the part of a matrix that holds one parameter


class Mirror:
    """A view of our matrices that starts as a copy of one of torch's tensors."""

    def __init__(self, view: np.ndarray, tensor: Tensor) -> None:
        self.view = view
        self.tensor = tensor
        self.read()

    def read(self) -> None:
        """Copy the tensor into the view."""
        self.view[...] = self.tensor.detach().numpy().reshape(self.view.shape)

    def write(self) -> None:
        """Copy the view into the tensor."""
        self.tensor.detach().numpy()[...] = self.view.reshape(self.tensor.shape)


class Network:
    """One model's layers, for batches of up to `batch_size` examples of this `shape`.

    With `is_sparse`, the first layer reads the data directly and needs no input matrix.
    """

    def __init__(
        self, trainee: Trainee, chain: Chain, shape: Sequence[int], batch_size: int, is_sparse: bool
    ) -> None:
        self._velocity_of = {
            parameter: trainee.velocity[name] for name, parameter in trainee.trainable().items()
        }
        self._state: list[Mirror] = []  # the weights, and BatchNorm's statistics
        self._velocities: list[Mirror] = []
        self._batch_counters: list[Tensor] = []
        self._rows = padded(batch_size)
        self.layers: list[Layer] = []

        # `_y` and `_dy` are the last layer's output and its gradient, and so the next one's input.
        for convolution in chain.convolutions:
            shape = self._add_stage(convolution, *shape)
        self._units = math.prod(shape)
        input_rows = 0 if is_sparse else self._rows
        self._y = matrix(input_rows, self._units)
        self._dy = matrix(input_rows, self._units)
        for layer in chain.layers:
            if type(layer) is nn.Linear:
                self._add_linear(layer)
            elif type(layer) is nn.BatchNorm1d:
                self._add_batch_norm(layer)
            else:
                self._add_activation(tables.RELU if type(layer) is nn.ReLU else tables.TANH)
        self.table = tables.table_of(self.layers)

    def write_back(self, steps: int) -> None:
        """Copy the weights, velocities and statistics to the trainee, after so many more steps."""
        for mirror in self._state:
            mirror.write()
        self.write_velocity()
        for counter in self._batch_counters:
            counter += steps

    def write_velocity(self) -> None:
        """Copy the velocities alone to the trainee."""
        for mirror in self._velocities:
            mirror.write()

    def read_weights(self) -> None:
        """Copy the trainee's weights and statistics again, after something else has moved them."""
        for mirror in self._state:
            mirror.read()

    def _parameters(
        self, module: Any, shape: tuple[int, int], weight: View, bias: View
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a matrix of this shape with the module's parameters, and one with the velocity."""
        weights = matrix(*shape)
        velocity = matrix(*shape)
        for parameter, view in ((module.weight, weight), (module.bias, bias)):
            if parameter is not None:
                self._state.append(Mirror(view(weights), parameter))
                self._velocities.append(Mirror(view(velocity), self._velocity_of[parameter]))
        return weights, velocity

    def _append(
        self,
        spec: LayerSpec,
        *,
        y: np.ndarray,
        dy: np.ndarray,
        parameters: tuple[np.ndarray, np.ndarray],
        scratch: np.ndarray,
    ) -> None:
        """Add a layer that reads the last one's output."""
        weights, velocity = parameters
        layer = Layer(
            x=self._y,
            y=y,
            dx=self._dy,
            dy=dy,
            weights=weights,
            velocity=velocity,
            scratch=scratch,
            spec=spec,
        )
        self.layers.append(layer)
        self._y = y
        self._dy = dy

    def _add_stage(
        self, convolution: Any, channels: int, height: int, width: int
    ) -> tuple[int, int, int]:
        """Add a convolution with its tanh and pooling, and return the shape of its output.

        A register holds one pixel of a group of images, and a row holds one line of pixels.
        """
        groups = self._rows // LANES
        if self.layers:
            padded_channels = self.layers[-1].spec.outputs
        else:
            padded_channels = channels
            self._y = matrix(groups * channels * height, width * LANES)
            self._dy = matrix(0, 0)
        filters = convolution.out_channels
        padded_filters = padded(filters, 2)
        parameters = self._parameters(
            convolution,
            shape=(padded_filters + 1, max(padded_channels * SIDE**2, padded_filters)),
            weight=lambda weights: weights[:filters, : channels * SIDE**2],
            bias=lambda weights: weights[-1, :filters],
        )
        lines = height - SIDE + 1
        pixels = width - SIDE + 1
        pooled_shape = (groups * padded_filters * lines // 2, pixels // 2 * LANES)
        spec = LayerSpec(
            tables.CONVOLUTION,
            inputs=padded_channels,
            outputs=padded_filters,
            has_bias=convolution.bias is not None,
            height=height,
        )
        self._append(
            spec,
            y=matrix(*pooled_shape),
            dy=matrix(*pooled_shape),
            parameters=parameters,
            scratch=matrix(groups * padded_filters * lines, pixels * LANES),  # before pooling
        )
        return filters, lines // 2, pixels // 2

    def _add_linear(self, linear: nn.Linear) -> None:
        inputs = self._units
        outputs = linear.out_features
        parameters = self._parameters(
            linear,
            shape=(padded(inputs, TILE_ROWS) + 1, outputs),
            weight=lambda weights: weights[:inputs, :outputs].T,
            bias=lambda weights: weights[-1, :outputs],
        )
        # The backward pass needs Wᵀ, over a bias of zeros. The first layer has no such pass.
        transposed = matrix(outputs + 1 if self.layers else 0, inputs)
        self._append(
            LayerSpec(tables.LINEAR, inputs, outputs, has_bias=linear.bias is not None),
            y=matrix(self._rows, outputs),
            dy=matrix(self._rows, outputs),
            parameters=parameters,
            scratch=transposed,
        )
        self._units = outputs

    def _add_batch_norm(self, norm: Any) -> None:
        units = self._units
        weights, velocity = self._parameters(
            norm,
            shape=(2, units),
            weight=lambda weights: weights[0, :units],
            bias=lambda weights: weights[1, :units],
        )
        if norm.weight is None:
            weights[0, :units] = 1
        statistics = matrix(BATCH_NORM_ROWS, units)
        self._state.append(Mirror(statistics[RUNNING_MEAN, :units], norm.running_mean))
        self._state.append(Mirror(statistics[RUNNING_VARIANCE, :units], norm.running_var))
        self._batch_counters.append(norm.num_batches_tracked)
        spec = LayerSpec(
            tables.BATCH_NORM,
            inputs=units,
            outputs=units,
            has_weight=norm.weight is not None,
            has_bias=norm.bias is not None,
            eps=norm.eps,
            momentum=norm.momentum,
        )
        self._append(
            spec,
            y=matrix(self._rows, units),
            dy=self._dy,  # its backward pass works in place
            parameters=(weights, velocity),
            scratch=statistics,
        )

    def _add_activation(self, kind: int) -> None:
        # It works in place, unless it follows an activation, whose backward pass needs its output.
        follows_activation = self.layers and self.layers[-1].spec.kind in (tables.RELU, tables.TANH)
        nothing = matrix(0, 0)
        self._append(
            LayerSpec(kind, inputs=self._units, outputs=self._units),
            y=matrix(*self._y.shape) if follows_activation else self._y,
            dy=self._dy,
            parameters=(nothing, nothing),
            scratch=nothing,
        )
