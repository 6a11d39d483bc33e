"""The forward and backward pass of linear, BatchNorm, ReLU and tanh layers, and the loss.

Activations have a row per example and a column per unit. A backward pass also takes the step of
SGD, while the gradient is still in registers, so no gradient of a weight is ever stored.

`load(matrix, row, column, like)` reads a vector as wide as `like`. A function under `in_strips` is
called with a matrix's width, and its body runs for each strip of columns, with a `zero` that wide.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .tables import BATCH_NORM, CACHE_LINE_FLOATS, LINEAR, RELU, Layer, layer_at
from .vectors import (
    LANES,
    REGISTERS,
    at,
    compiled,
    in_strips,
    inlined,
    load,
    sqrt,
    store,
    where_above,
    zeros,
)

# A product is summed in tiles of so many rows and registers, which stay in the processor.
TILE_ROWS = 4
TILE_REGISTERS = 4 if REGISTERS == 32 else 3  # a row's share, less room for the operands
# The rows of BatchNorm's `scratch`.
BATCH_NORM_ROWS = 4
RUNNING_MEAN, RUNNING_VARIANCE, _MEAN, _INVERSE_DEVIATION = range(BATCH_NORM_ROWS)


class Sgd(NamedTuple):
    """One step's learning rate η, momentum μ and weight decay λ."""

    rate: Any
    momentum: Any
    decay: Any


@inlined
def descend(layer: Layer, row: int, column: int, gradient: Any, sgd: Sgd) -> None:
    """Take Nesterov's step on some weights of a row: g += λw; v = μv + g; w -= η (g + μv)."""
    weights = load(layer.weights, row, column, gradient)
    gradient = gradient + weights * sgd.decay
    velocity = load(layer.velocity, row, column, gradient) * sgd.momentum + gradient
    store(layer.velocity, row, column, velocity)
    store(layer.weights, row, column, weights - (gradient + velocity * sgd.momentum) * sgd.rate)


@inlined
def descend_four(layer: Layer, rows: Any, column: int, gradients: Any, sgd: Sgd) -> None:
    """Take the step on four rows, written out so that their gradients stay in registers."""
    descend(layer, rows[0], column, gradients[0], sgd)
    descend(layer, rows[1], column, gradients[1], sgd)
    descend(layer, rows[2], column, gradients[2], sgd)
    descend(layer, rows[3], column, gradients[3], sgd)


# Linear: y = x W + b, with a row of W per input. `scratch` holds Wᵀ.


@inlined
def _tile(
    start: Any, a: Any, first: int, row_stride: int, k_stride: int, b: Any, column: int, inner: int
) -> Any:
    """Return four rows of start + A b, for the strip of b from `column` on.

    A[i, k] is a.flat[first + i·row_stride + k·k_stride], so A can be part of `a` or its transpose.
    """
    sum0 = sum1 = sum2 = sum3 = start
    for k in range(inner):
        strip = load(b, k, column, start)
        offset = first + k * k_stride
        sum0 += strip * at(a, 0, offset)
        sum1 += strip * at(a, 0, offset + row_stride)
        sum2 += strip * at(a, 0, offset + 2 * row_stride)
        sum3 += strip * at(a, 0, offset + 3 * row_stride)
    return sum0, sum1, sum2, sum3


@in_strips(TILE_REGISTERS)
def _multiply(zero: Any, column: int, a: Any, b: Any, out: Any, rows: int, inner: int) -> None:
    """out = a b[:inner] + b[-1]."""
    bias = load(b, len(b) - 1, column, zero)
    width = a.shape[1]
    for row in range(0, rows, TILE_ROWS):
        sums = _tile(bias, a, row * width, width, 1, b, column, inner)
        store(out, row, column, sums[0])
        store(out, row + 1, column, sums[1])
        store(out, row + 2, column, sums[2])
        store(out, row + 3, column, sums[3])


@inlined
def column_sums(matrix: Any, rows: int, column: int, zero: Any) -> Any:
    """Return the sum of the first `rows` rows, for the strip from `column` on."""
    sums = zero
    for row in range(rows):
        sums += load(matrix, row, column, zero)
    return sums


@in_strips(TILE_REGISTERS)
def _update_linear(zero: Any, column: int, layer: Layer, rows: int, sgd: Sgd) -> None:
    """Take the step on W and b, where dW = xᵀ dy and db is the sum of dy's rows."""
    for unit in range(0, layer.spec.inputs, TILE_ROWS):
        gradients = _tile(zero, layer.x, unit, 1, layer.x.shape[1], layer.dy, column, rows)
        descend_four(layer, (unit, unit + 1, unit + 2, unit + 3), column, gradients, sgd)
    if layer.spec.has_bias:
        bias_gradient = column_sums(layer.dy, rows, column, zero)
        descend(layer, len(layer.weights) - 1, column, bias_gradient, sgd)


@compiled
def transpose(source: Any, target: Any, rows: int, columns: int) -> None:
    # In bands of rows, so that each cache line of the target is filled before it leaves the cache.
    for first in range(0, rows, CACHE_LINE_FLOATS):
        for column in range(columns):
            for row in range(first, min(first + CACHE_LINE_FLOATS, rows)):
                store(target, column, row, at(source, row, column))


@inlined
def _linear_backward(layer: Layer, rows: int, sgd: Sgd, needs_dx: bool) -> None:
    if needs_dx:  # dx = dy Wᵀ, before W moves
        transpose(layer.weights, layer.scratch, layer.spec.inputs, layer.spec.outputs)
        _multiply(layer.dx.shape[1], layer.dy, layer.scratch, layer.dx, rows, layer.spec.outputs)
    _update_linear(layer.dy.shape[1], layer, rows, sgd)


# BatchNorm: y = γ x̂ + β, where x̂ = (x - mean) / deviation over the batch. γ is row 0 of `weights`.


@compiled
def _batch_norm_forward(layer: Layer, rows: int) -> None:
    """Normalise the batch, and update the running statistics."""
    zero = zeros(1)
    statistics = layer.scratch
    momentum = layer.spec.momentum
    for column in range(0, layer.x.shape[1], LANES):
        mean = column_sums(layer.x, rows, column, zero) / rows
        squares = zero
        for row in range(rows):
            centred = load(layer.x, row, column, zero) - mean
            squares += centred * centred
        inverse_deviation = 1 / sqrt(squares / rows + layer.spec.eps)
        store(statistics, _MEAN, column, mean)
        store(statistics, _INVERSE_DEVIATION, column, inverse_deviation)

        old = load(statistics, RUNNING_MEAN, column, zero)
        store(statistics, RUNNING_MEAN, column, old + (mean - old) * momentum)
        old = load(statistics, RUNNING_VARIANCE, column, zero)
        store(statistics, RUNNING_VARIANCE, column, old + (squares / (rows - 1) - old) * momentum)

        gain = load(layer.weights, 0, column, zero) * inverse_deviation
        shift = load(layer.weights, 1, column, zero)
        for row in range(rows):
            store(layer.y, row, column, (load(layer.x, row, column, zero) - mean) * gain + shift)


@compiled
def _batch_norm_backward(layer: Layer, rows: int, sgd: Sgd) -> None:
    """dβ = Σ dy, dγ = Σ dy x̂, and dx = (dy - (dβ + x̂ dγ) / rows) γ / deviation."""
    zero = zeros(1)
    for column in range(0, layer.x.shape[1], LANES):
        mean = load(layer.scratch, _MEAN, column, zero)
        inverse_deviation = load(layer.scratch, _INVERSE_DEVIATION, column, zero)
        d_shift = d_scale = zero
        for row in range(rows):
            dy = load(layer.dy, row, column, zero)
            d_shift += dy
            d_scale += dy * (load(layer.x, row, column, zero) - mean)
        d_scale = d_scale * inverse_deviation

        gain = load(layer.weights, 0, column, zero) * inverse_deviation
        # The part of dy that is constant or linear in x is undone by the normalisation.
        level = d_shift / rows
        slope = d_scale * inverse_deviation / rows
        for row in range(rows):
            explained = level + slope * (load(layer.x, row, column, zero) - mean)
            store(layer.dx, row, column, (load(layer.dy, row, column, zero) - explained) * gain)

        if layer.spec.has_weight:
            descend(layer, 0, column, d_scale, sgd)
        if layer.spec.has_bias:
            descend(layer, 1, column, d_shift, sgd)


# Activations


@inlined
def tanh(x: Any) -> Any:
    """Approximate tanh by a ratio of polynomials, with the coefficients that Eigen publishes."""
    limit = 7.90531110763549805  # where it reaches 1 in single precision
    x = where_above(x, limit, limit, where_above(-limit, x, -limit, x))  # clip, keeping NaN
    square = x * x
    odd = square * -2.76076847742355e-16 + 2.00018790482477e-13
    odd = (odd * square - 8.60467152213735e-11) * square + 5.12229709037114e-08
    odd = (odd * square + 1.48572235717979e-05) * square + 6.37261928875436e-04
    odd = (odd * square + 4.89352455891786e-03) * x
    even = square * 1.19825839466702e-06 + 1.18534705686654e-04
    even = (even * square + 2.26843463243900e-03) * square + 4.89352518554385e-03
    return odd / even


@compiled
def _activation_forward(layer: Layer, rows: int) -> None:
    is_relu = layer.spec.kind == RELU
    for offset in range(0, rows * layer.x.shape[1], LANES):
        x = load(layer.x, 0, offset, zeros(1))
        store(layer.y, 0, offset, where_above(0, x, 0, x) if is_relu else tanh(x))


@compiled
def _activation_backward(layer: Layer, rows: int) -> None:
    is_relu = layer.spec.kind == RELU
    for offset in range(0, rows * layer.x.shape[1], LANES):
        y = load(layer.y, 0, offset, zeros(1))
        dy = load(layer.dy, 0, offset, zeros(1))
        store(layer.dx, 0, offset, where_above(y, 0, dy, 0) if is_relu else dy - dy * y * y)


# The whole chain


@compiled
def _loss_gradient(last: Layer, targets: Any, batch: Any, uses_cross_entropy: bool) -> None:
    """Set the last layer's dy: (softmax - one-hot) / rows, or else residual / rows."""
    outputs = last.spec.outputs
    per_row = np.float32(1 / len(batch))
    for row in range(len(batch)):
        y = last.y[row]
        dy = last.dy[row]
        target = targets[batch[row]]
        if not uses_cross_entropy:
            dy[0] = (y[0] - target) * per_row
            continue
        largest = y[0]
        normaliser = np.float32(0)
        for unit in range(outputs):
            largest = max(largest, y[unit])
        for unit in range(outputs):
            dy[unit] = math.exp(y[unit] - largest)
            normaliser += dy[unit]
        for unit in range(outputs):
            dy[unit] = (dy[unit] / normaliser - np.float32(unit == target)) * per_row


@compiled
def train_layers(
    table: Any, first: int, targets: Any, batch: Any, uses_cross_entropy: bool, sgd: Sgd
) -> None:
    """Take one step on the layers from `first` on, whose `x` is filled. It fills their `dx`."""
    rows = len(batch)
    for index in range(first, len(table)):
        layer = layer_at(table, index)
        if layer.spec.kind == LINEAR:
            _multiply(layer.y.shape[1], layer.x, layer.weights, layer.y, rows, layer.spec.inputs)
        elif layer.spec.kind == BATCH_NORM:
            _batch_norm_forward(layer, rows)
        else:
            _activation_forward(layer, rows)
    _loss_gradient(layer_at(table, len(table) - 1), targets, batch, uses_cross_entropy)
    for index in range(len(table) - 1, first - 1, -1):
        layer = layer_at(table, index)
        if layer.spec.kind == LINEAR:
            _linear_backward(layer, rows, sgd, index > 0)
        elif layer.spec.kind == BATCH_NORM:
            _batch_norm_backward(layer, rows, sgd)
        else:
            _activation_backward(layer, rows)
