"""LeNet's stage: a 5×5 convolution, tanh, and the mean of each 2×2 square.

With so few channels, only the batch can fill a register. So a register holds one pixel of a group
of LANES images, and a matrix has a row per (group, channel, line of pixels). Filters go in pairs,
and are padded to an even number.

`weights` has a row per filter, then the biases. `kept` holds tanh's output, which the backward
pass turns into the gradient before tanh.
"""

from typing import Any

from .dense import Sgd, descend, tanh
from .tables import Layer
from .vectors import LANES, REGISTERS, at, compiled, in_strips, inlined, load, store, total, zeros

SIDE = 5
_PIXELS_AT_ONCE = REGISTERS // 4


@inlined
def _sizes(layer: Layer) -> tuple[int, int, int, int]:
    """Channels, filters, and the lines of an image before and after the convolution."""
    return (
        layer.about.inputs,
        layer.about.outputs,
        layer.about.height,
        layer.about.height - SIDE + 1,
    )


@in_strips(_PIXELS_AT_ONCE, multiple=2)
def _convolve(zero: Any, column: int, layer: Layer, group: int) -> None:
    """z[f, line, pixel] = b[f] + Σ w[f, c, i, j] x[c, line + i, pixel + j]."""
    (channels, filters, height, lines), weights = _sizes(layer), layer.weights
    for line in range(lines):
        for f in range(0, filters, 2):
            z0, z1 = zero + at(weights, filters, f), zero + at(weights, filters, f + 1)
            for channel in range(channels):
                top = (group * channels + channel) * height + line
                for j in range(SIDE):
                    for i in range(SIDE):
                        x = load(layer.x, top + i, column + j * LANES, zero)
                        tap = (channel * SIDE + i) * SIDE + j
                        z0 += x * at(weights, f, tap)
                        z1 += x * at(weights, f + 1, tap)
            store(layer.kept, (group * filters + f) * lines + line, column, z0)
            store(layer.kept, (group * filters + f + 1) * lines + line, column, z1)


@compiled
def stage_forward(layer: Layer, group: int) -> None:
    _convolve(layer.kept.shape[1], layer, group)
    kept, one, two = layer.kept, zeros(1), zeros(2)
    pooled_lines = layer.about.outputs * _sizes(layer)[3] // 2
    for line in range(group * pooled_lines, (group + 1) * pooled_lines):
        for column in range(0, layer.y.shape[1], LANES):
            square = one
            for row in range(2 * line, 2 * line + 2):
                store(kept, row, 2 * column, tanh(load(kept, row, 2 * column, two)))
                square += load(kept, row, 2 * column, one) + load(
                    kept, row, 2 * column + LANES, one
                )
            store(layer.y, line, column, square * 0.25)


@compiled
def _through_pool_and_tanh(layer: Layer, group: int, sums: Any) -> None:
    """dz = dy (1 - tanh²) / 4, in place of tanh's output. Its sum is the bias's gradient."""
    (_, filters, _, lines), kept, one = _sizes(layer), layer.kept, zeros(1)
    for f in range(filters):
        first, bias_gradient = (group * filters + f) * lines, load(sums, filters, f * LANES, one)
        for row in range(first, first + lines):
            for column in range(0, layer.y.shape[1], LANES):
                dy = load(layer.dy, row // 2, column, one) * 0.25
                left = load(kept, row, 2 * column, one)
                right = load(kept, row, 2 * column + LANES, one)
                left, right = dy - dy * left * left, dy - dy * right * right
                store(kept, row, 2 * column, left)
                store(kept, row, 2 * column + LANES, right)
                bias_gradient += left + right
        store(sums, filters, f * LANES, bias_gradient)


@compiled
def _add_weight_gradients(layer: Layer, group: int, sums: Any) -> None:
    """dw[f, c, i, j] += Σ dz[f, line, pixel] x[c, line + i, pixel + j], for all j at once."""
    (channels, filters, height, lines), dz = _sizes(layer), layer.kept
    one, taps = zeros(1), zeros(SIDE)
    for f in range(0, filters, 2):
        first = (group * filters + f) * lines
        for channel in range(channels):
            for i in range(SIDE):
                top = (group * channels + channel) * height + i
                place = (channel * SIDE + i) * SIDE * LANES
                dw0, dw1 = load(sums, f, place, taps), load(sums, f + 1, place, taps)
                for column in range(0, dz.shape[1], LANES):
                    for line in range(lines):
                        x = load(layer.x, top + line, column, taps)
                        dw0 += x * load(dz, first + line, column, one)
                        dw1 += x * load(dz, first + lines + line, column, one)
                store(sums, f, place, dw0)
                store(sums, f + 1, place, dw1)


@in_strips(_PIXELS_AT_ONCE, multiple=2)
def _add_input_gradient(zero: Any, column: int, layer: Layer, group: int) -> None:
    """dx[c, line + i, pixel + j] += Σ w[f, c, i, j] dz[f, line, pixel], for a pair of channels."""
    (channels, filters, height, lines), weights, dx = _sizes(layer), layer.weights, layer.dx
    for line in range(height):
        for channel in range(0, channels, 2):
            row = (group * channels + channel) * height + line
            for j in range(SIDE):
                place = column + j * LANES
                dx0, dx1 = load(dx, row, place, zero), load(dx, row + height, place, zero)
                for i in range(max(0, line - lines + 1), min(SIDE, line + 1)):
                    tap = (channel * SIDE + i) * SIDE + j
                    for f in range(filters):
                        dz = load(
                            layer.kept, (group * filters + f) * lines + line - i, column, zero
                        )
                        dx0 += dz * at(weights, f, tap)
                        dx1 += dz * at(weights, f, tap + SIDE * SIDE)
                store(dx, row, place, dx0)
                store(dx, row + height, place, dx1)


@compiled
def stage_backward(layer: Layer, group: int, sums: Any, needs_dx: bool) -> None:
    """Add a group's gradients to `sums`, which is `weights` with a register for each weight."""
    _through_pool_and_tanh(layer, group, sums)
    _add_weight_gradients(layer, group, sums)
    if needs_dx:
        size = layer.about.inputs * layer.about.height * layer.dx.shape[1]
        for place in range(group * size, (group + 1) * size, LANES):
            store(layer.dx, 0, place, zeros(1))
        _add_input_gradient(layer.kept.shape[1], layer, group)


@compiled
def stage_update(layer: Layer, sums: Any, sgd: Sgd) -> None:
    """Sum each gradient over the images of a register, take the step, and clear `sums`."""
    one, width = zeros(1), layer.weights.shape[1]
    for row in range(layer.about.outputs + layer.about.has_bias):
        for column in range(width):
            store(sums, row, column, total(load(sums, row, column * LANES, one)))
        for column in range(0, width, LANES):
            descend(layer, row, column, load(sums, row, column, one), sgd)
        for column in range(width):
            store(sums, row, column * LANES, one)
