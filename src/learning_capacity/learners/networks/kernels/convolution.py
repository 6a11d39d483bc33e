"""LeNet's stage: a 5×5 convolution, tanh, and the mean of each 2×2 square.

With so few channels, only the batch can fill a register. So a register holds one pixel of a group
of LANES images, and a matrix has a row per (group, channel, line of pixels). Filters go in pairs,
and are padded to an even number.

`weights` has a row per filter, then the biases. A filter's weights are its taps, in the order
(channel, i, j). `scratch` holds tanh's output, which the backward pass turns into dz, the gradient
before tanh.

`load(matrix, row, column, like)` reads a vector as wide as `like`. A function under `in_strips` is
called with a matrix's width, and its body runs for each strip of columns, with a `zero` that wide.
"""

from typing import Any

from .dense import Sgd, descend, tanh
from .tables import Layer
from .vectors import LANES, REGISTERS, at, compiled, in_strips, inlined, load, store, total, zeros

SIDE = 5
_PIXELS_AT_ONCE = REGISTERS // 4


@inlined
def _sizes(layer: Layer) -> tuple[int, int, int, int]:
    """Return the channels, the filters, and an image's lines before and after the convolution."""
    spec = layer.spec
    return spec.inputs, spec.outputs, spec.height, spec.height - SIDE + 1


@in_strips(_PIXELS_AT_ONCE, multiple=2)
def _convolve(zero: Any, column: int, layer: Layer, group: int) -> None:
    """z[f, line, pixel] = b[f] + Σ w[f, c, i, j] x[c, line + i, pixel + j]."""
    channels, filters, height, lines = _sizes(layer)
    weights = layer.weights
    bias_row = filters
    for line in range(lines):
        for f in range(0, filters, 2):
            z0 = zero + at(weights, bias_row, f)
            z1 = zero + at(weights, bias_row, f + 1)
            for channel in range(channels):
                top_row = (group * channels + channel) * height + line
                for j in range(SIDE):
                    for i in range(SIDE):
                        x = load(layer.x, top_row + i, column + j * LANES, zero)
                        tap = (channel * SIDE + i) * SIDE + j
                        z0 += x * at(weights, f, tap)
                        z1 += x * at(weights, f + 1, tap)
            store(layer.scratch, (group * filters + f) * lines + line, column, z0)
            store(layer.scratch, (group * filters + f + 1) * lines + line, column, z1)


@compiled
def stage_forward(layer: Layer, group: int) -> None:
    """Convolve one group of images, apply tanh in place, and pool into `layer.y`."""
    z = layer.scratch
    _convolve(z.shape[1], layer, group)
    one_pixel = zeros(1)
    two_pixels = zeros(2)
    _, filters, _, lines = _sizes(layer)
    pooled_lines = filters * lines // 2
    for line in range(group * pooled_lines, (group + 1) * pooled_lines):
        for column in range(0, layer.y.shape[1], LANES):
            square_sum = zeros(1)
            for row in range(2 * line, 2 * line + 2):
                store(z, row, 2 * column, tanh(load(z, row, 2 * column, two_pixels)))
                left = load(z, row, 2 * column, one_pixel)
                right = load(z, row, 2 * column + LANES, one_pixel)
                square_sum += left + right
            store(layer.y, line, column, square_sum * 0.25)


@compiled
def _back_through_pool_and_tanh(layer: Layer, group: int, sums: Any) -> None:
    """dz = dy (1 - tanh²) / 4, in place of tanh's output. Its sum is the bias's gradient."""
    _, filters, _, lines = _sizes(layer)
    scratch = layer.scratch
    one_pixel = zeros(1)
    bias_row = filters
    for f in range(filters):
        first_row = (group * filters + f) * lines
        bias_gradient = load(sums, bias_row, f * LANES, one_pixel)
        for row in range(first_row, first_row + lines):
            for column in range(0, layer.y.shape[1], LANES):
                dy = load(layer.dy, row // 2, column, one_pixel) * 0.25
                left = load(scratch, row, 2 * column, one_pixel)
                right = load(scratch, row, 2 * column + LANES, one_pixel)
                dz_left = dy - dy * left * left
                dz_right = dy - dy * right * right
                store(scratch, row, 2 * column, dz_left)
                store(scratch, row, 2 * column + LANES, dz_right)
                bias_gradient += dz_left + dz_right
        store(sums, bias_row, f * LANES, bias_gradient)


@compiled
def _add_weight_gradients(layer: Layer, group: int, sums: Any) -> None:
    """dw[f, c, i, j] += Σ dz[f, line, pixel] x[c, line + i, pixel + j], for all j at once."""
    channels, filters, height, lines = _sizes(layer)
    dz = layer.scratch
    one_pixel = zeros(1)
    five_pixels = zeros(SIDE)
    for f in range(0, filters, 2):
        first_row = (group * filters + f) * lines
        for channel in range(channels):
            for i in range(SIDE):
                top_row = (group * channels + channel) * height + i
                sum_column = (channel * SIDE + i) * SIDE * LANES
                dw0 = load(sums, f, sum_column, five_pixels)
                dw1 = load(sums, f + 1, sum_column, five_pixels)
                for column in range(0, dz.shape[1], LANES):
                    for line in range(lines):
                        x = load(layer.x, top_row + line, column, five_pixels)
                        dw0 += x * load(dz, first_row + line, column, one_pixel)
                        dw1 += x * load(dz, first_row + lines + line, column, one_pixel)
                store(sums, f, sum_column, dw0)
                store(sums, f + 1, sum_column, dw1)


@in_strips(_PIXELS_AT_ONCE, multiple=2)
def _add_input_gradient(zero: Any, column: int, layer: Layer, group: int) -> None:
    """dx[c, line + i, pixel + j] += Σ w[f, c, i, j] dz[f, line, pixel], for a pair of channels."""
    channels, filters, height, lines = _sizes(layer)
    weights = layer.weights
    dx = layer.dx
    for line in range(height):
        for channel in range(0, channels, 2):
            row = (group * channels + channel) * height + line
            for j in range(SIDE):
                dx_column = column + j * LANES
                dx0 = load(dx, row, dx_column, zero)
                dx1 = load(dx, row + height, dx_column, zero)
                for i in range(max(0, line - lines + 1), min(SIDE, line + 1)):
                    tap = (channel * SIDE + i) * SIDE + j
                    for f in range(filters):
                        dz_row = (group * filters + f) * lines + line - i
                        dz = load(layer.scratch, dz_row, column, zero)
                        dx0 += dz * at(weights, f, tap)
                        dx1 += dz * at(weights, f, tap + SIDE * SIDE)
                store(dx, row, dx_column, dx0)
                store(dx, row + height, dx_column, dx1)


@compiled
def stage_backward(layer: Layer, group: int, sums: Any, needs_dx: bool) -> None:
    """Add a group's gradients to `sums`, which is `weights` with a register for each weight."""
    _back_through_pool_and_tanh(layer, group, sums)
    _add_weight_gradients(layer, group, sums)
    if needs_dx:
        group_size = layer.spec.inputs * layer.spec.height * layer.dx.shape[1]
        for offset in range(group * group_size, (group + 1) * group_size, LANES):
            store(layer.dx, 0, offset, zeros(1))
        _add_input_gradient(layer.scratch.shape[1], layer, group)


@compiled
def stage_update(layer: Layer, sums: Any, sgd: Sgd) -> None:
    """Sum each gradient over the images of a register, take the step, and clear `sums`."""
    zero = zeros(1)
    width = layer.weights.shape[1]
    for row in range(layer.spec.outputs + layer.spec.has_bias):
        for column in range(width):
            store(sums, row, column, total(load(sums, row, column * LANES, zero)))
        for column in range(0, width, LANES):
            descend(layer, row, column, load(sums, row, column, zero), sgd)
        for column in range(width):
            store(sums, row, column * LANES, zero)
