"""The forward and backward pass of linear, BatchNorm, ReLU and tanh layers, and the loss.

Activations have a row per example and a column per unit. A backward pass also takes the step of
SGD, while the gradient is still in registers, so no gradient of a weight is ever stored.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .tables import BATCH_NORM, LINEAR, RELU, Layer, layer_at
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

TILE_ROWS = 4
TILE_REGISTERS = 4 if REGISTERS == 32 else 3  # a row's share, less room for the operands
# The rows of BatchNorm's `kept`.
RUNNING_MEAN, RUNNING_VARIANCE, _MEAN, _INVERSE_DEVIATION = range(4)


class Sgd(NamedTuple):
    rate: Any
    momentum: Any
    decay: Any


@inlined
def descend(layer: Layer, row: int, column: int, gradient: Any, sgd: Sgd) -> None:
    """Nesterov's step on some weights of a row: g += λw; v = μv + g; w -= η (g + μv)."""
    weights = load(layer.weights, row, column, gradient)
    gradient = gradient + weights * sgd.decay
    velocity = load(layer.velocity, row, column, gradient) * sgd.momentum + gradient
    store(layer.velocity, row, column, velocity)
    store(layer.weights, row, column, weights - (gradient + velocity * sgd.momentum) * sgd.rate)


@inlined
def descend_four(layer: Layer, rows: Any, column: int, gradients: Any, sgd: Sgd) -> None:
    descend(layer, rows[0], column, gradients[0], sgd)
    descend(layer, rows[1], column, gradients[1], sgd)
    descend(layer, rows[2], column, gradients[2], sgd)
    descend(layer, rows[3], column, gradients[3], sgd)


# Linear: y = x W + b, with a row of W per input. `kept` holds Wᵀ.


@inlined
def _tile(
    start: Any, a: Any, first: int, down: int, along: int, b: Any, column: int, n: int
) -> Any:
    """Four rows of start + A b, in a strip of b. A[i, k] is a.flat[first + i·down + k·along]."""
    sum0 = sum1 = sum2 = sum3 = start
    for k in range(n):
        strip, place = load(b, k, column, start), first + k * along
        sum0 += strip * at(a, 0, place)
        sum1 += strip * at(a, 0, place + down)
        sum2 += strip * at(a, 0, place + 2 * down)
        sum3 += strip * at(a, 0, place + 3 * down)
    return sum0, sum1, sum2, sum3


@in_strips(TILE_REGISTERS)
def _multiply(zero: Any, column: int, a: Any, b: Any, out: Any, rows: int, inner: int) -> None:
    """out = a b[:inner] + b[-1]."""
    bias, width = load(b, len(b) - 1, column, zero), a.shape[1]
    for row in range(0, rows, TILE_ROWS):
        sums = _tile(bias, a, row * width, width, 1, b, column, inner)
        store(out, row, column, sums[0])
        store(out, row + 1, column, sums[1])
        store(out, row + 2, column, sums[2])
        store(out, row + 3, column, sums[3])


@inlined
def column_sums(matrix: Any, rows: int, column: int, zero: Any) -> Any:
    sums = zero
    for row in range(rows):
        sums += load(matrix, row, column, zero)
    return sums


@in_strips(TILE_REGISTERS)
def _update_linear(zero: Any, column: int, layer: Layer, rows: int, sgd: Sgd) -> None:
    """dW = xᵀ dy, and db is the sum of dy's rows."""
    for unit in range(0, layer.about.inputs, TILE_ROWS):
        gradients = _tile(zero, layer.x, unit, 1, layer.x.shape[1], layer.dy, column, rows)
        descend_four(layer, (unit, unit + 1, unit + 2, unit + 3), column, gradients, sgd)
    if layer.about.has_bias:
        bias_gradient = column_sums(layer.dy, rows, column, zero)
        descend(layer, len(layer.weights) - 1, column, bias_gradient, sgd)


@compiled
def transpose(source: Any, target: Any, rows: int, columns: int) -> None:
    for first in range(0, rows, 16):  # in bands, whose cache lines are used up before they leave
        for column in range(columns):
            for row in range(first, min(first + 16, rows)):
                store(target, column, row, at(source, row, column))


@inlined
def _linear_backward(layer: Layer, rows: int, sgd: Sgd, needs_dx: bool) -> None:
    if needs_dx:  # dx = dy Wᵀ, before W moves
        transpose(layer.weights, layer.kept, layer.about.inputs, layer.about.outputs)
        _multiply(layer.dx.shape[1], layer.dy, layer.kept, layer.dx, rows, layer.about.outputs)
    _update_linear(layer.dy.shape[1], layer, rows, sgd)


# BatchNorm: y = γ x̂ + β, where x̂ = (x - mean) / deviation over the batch. γ is row 0 of `weights`.


@compiled
def _batch_norm_forward(layer: Layer, rows: int) -> None:
    zero, kept, share = zeros(1), layer.kept, layer.about.momentum
    for column in range(0, layer.x.shape[1], LANES):
        mean, squares = column_sums(layer.x, rows, column, zero) / rows, zero
        for row in range(rows):
            centred = load(layer.x, row, column, zero) - mean
            squares += centred * centred
        inverse_deviation = 1 / sqrt(squares / rows + layer.about.eps)
        store(kept, _MEAN, column, mean)
        store(kept, _INVERSE_DEVIATION, column, inverse_deviation)

        old = load(kept, RUNNING_MEAN, column, zero)
        store(kept, RUNNING_MEAN, column, old + (mean - old) * share)
        old = load(kept, RUNNING_VARIANCE, column, zero)
        store(kept, RUNNING_VARIANCE, column, old + (squares / (rows - 1) - old) * share)

        gain = load(layer.weights, 0, column, zero) * inverse_deviation
        shift = load(layer.weights, 1, column, zero)
        for row in range(rows):
            store(layer.y, row, column, (load(layer.x, row, column, zero) - mean) * gain + shift)


@compiled
def _batch_norm_backward(layer: Layer, rows: int, sgd: Sgd) -> None:
    """dβ = Σ dy, dγ = Σ dy x̂, and dx = (dy - (dβ + x̂ dγ) / rows) γ / deviation."""
    zero = zeros(1)
    for column in range(0, layer.x.shape[1], LANES):
        mean = load(layer.kept, _MEAN, column, zero)
        inverse_deviation = load(layer.kept, _INVERSE_DEVIATION, column, zero)
        d_shift = d_scale = zero
        for row in range(rows):
            dy = load(layer.dy, row, column, zero)
            d_shift += dy
            d_scale += dy * (load(layer.x, row, column, zero) - mean)
        d_scale = d_scale * inverse_deviation

        gain = load(layer.weights, 0, column, zero) * inverse_deviation
        level, slope = d_shift / rows, d_scale * inverse_deviation / rows
        for row in range(rows):
            explained = level + slope * (load(layer.x, row, column, zero) - mean)
            store(layer.dx, row, column, (load(layer.dy, row, column, zero) - explained) * gain)

        if layer.about.has_weight:
            descend(layer, 0, column, d_scale, sgd)
        if layer.about.has_bias:
            descend(layer, 1, column, d_shift, sgd)


# Activations


@inlined
def tanh(x: Any) -> Any:
    """A rational function of degrees 13 and 6, with the coefficients that Eigen publishes."""
    limit = 7.90531110763549805  # where it reaches 1 in single precision
    x = where_above(x, limit, limit, where_above(-limit, x, -limit, x))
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
    rectifies = layer.about.kind == RELU
    for place in range(0, rows * layer.x.shape[1], LANES):
        x = load(layer.x, 0, place, zeros(1))
        store(layer.y, 0, place, where_above(0, x, 0, x) if rectifies else tanh(x))


@compiled
def _activation_backward(layer: Layer, rows: int) -> None:
    rectifies = layer.about.kind == RELU
    for place in range(0, rows * layer.x.shape[1], LANES):
        y, dy = load(layer.y, 0, place, zeros(1)), load(layer.dy, 0, place, zeros(1))
        store(layer.dx, 0, place, where_above(y, 0, dy, 0) if rectifies else dy - dy * y * y)


# The whole chain


@compiled
def _loss_gradient(last: Layer, targets: Any, batch: Any, classifies: bool) -> None:
    """(softmax - one-hot) / rows for the cross-entropy; residual / rows for the squared error."""
    outputs, share = last.about.outputs, np.float32(1 / len(batch))
    for row in range(len(batch)):
        y, dy, target = last.y[row], last.dy[row], targets[batch[row]]
        if not classifies:
            dy[0] = (y[0] - target) * share
            continue
        largest, normaliser = y[0], np.float32(0)
        for unit in range(outputs):
            largest = max(largest, y[unit])
        for unit in range(outputs):
            dy[unit] = math.exp(y[unit] - largest)
            normaliser += dy[unit]
        for unit in range(outputs):
            dy[unit] = (dy[unit] / normaliser - np.float32(unit == target)) * share


@compiled
def train_layers(
    table: Any, first: int, targets: Any, batch: Any, classifies: bool, sgd: Sgd
) -> None:
    """One step of the layers from `first` on, whose input is in place. It leaves their `dx`."""
    rows = len(batch)
    for index in range(first, len(table)):
        layer = layer_at(table, index)
        if layer.about.kind == LINEAR:
            _multiply(layer.y.shape[1], layer.x, layer.weights, layer.y, rows, layer.about.inputs)
        elif layer.about.kind == BATCH_NORM:
            _batch_norm_forward(layer, rows)
        else:
            _activation_forward(layer, rows)
    _loss_gradient(layer_at(table, len(table) - 1), targets, batch, classifies)
    for index in range(len(table) - 1, first - 1, -1):
        layer = layer_at(table, index)
        if layer.about.kind == LINEAR:
            _linear_backward(layer, rows, sgd, index > 0)
        elif layer.about.kind == BATCH_NORM:
            _batch_norm_backward(layer, rows, sgd)
        else:
            _activation_backward(layer, rows)
