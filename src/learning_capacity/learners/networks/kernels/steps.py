"""The three kernels. Each takes many steps of SGD on one network, whose weights stay in the cache.

`table` describes the network's layers, and `x` holds the features of all rows. A layer maps its
matrix `x` to its `y`, and `dx` and `dy` are the loss's gradients for those. `at`, `store` and
`prefetch` address a matrix by row and column, without any check of the bounds. So row 0 with a
large column is a flat index. `train_layers(table, i, ...)` takes a whole step, forward and
backward, on the layers from i on.

A vector register holds LANES floats. Convolutions work on *groups* of LANES images, stored pixel by
pixel, so that a register holds the same pixel of each. An image's *lane* is its place in its group.
"""

from typing import Any, NamedTuple

from . import sparse
from .convolution import SIDE, stage_backward, stage_forward, stage_update
from .dense import Sgd, train_layers
from .tables import CACHE_LINE_FLOATS, CONVOLUTION, Layer, layer_at
from .vectors import LANES, at, compiled, inlined, prefetch, store

_PREFETCH_ROWS_AHEAD = 3


class Run(NamedTuple):
    """The steps to take. Step s trains on the rows order[edges[s] : edges[s + 1]] at rates[s]."""

    order: Any
    edges: Any
    rates: Any
    momentum: Any
    decay: Any
    targets: Any
    uses_cross_entropy: bool  # or else the squared error


@inlined
def _step(run: Run, step: int) -> tuple[Any, Any, Sgd]:
    """Return a step's rows, the rows from there to the end (to prefetch), and its SGD settings."""
    upcoming = run.order[run.edges[step] :]
    batch = upcoming[: run.edges[step + 1] - run.edges[step]]
    return batch, upcoming, Sgd(run.rates[step], run.momentum, run.decay)


@inlined
def _prefetch_example(x: Any, upcoming: Any, position: int) -> None:
    """Start fetching an example that comes a little after this position."""
    row = upcoming[min(position + _PREFETCH_ROWS_AHEAD, len(upcoming) - 1)]
    for column in range(0, x.shape[1] + CACHE_LINE_FLOATS - 1, CACHE_LINE_FLOATS):
        prefetch(x, row, column)


def dense_steps(table: Any, run: Run, x: Any) -> None:
    """Train a fully connected network."""
    inputs = layer_at(table, 0).x
    for step in range(len(run.rates)):
        batch, upcoming, sgd = _step(run, step)
        for position in range(len(batch)):
            _prefetch_example(x, upcoming, position)
            row = batch[position]
            for column in range(x.shape[1]):
                store(inputs, position, column, at(x, row, column))
        train_layers(table, 0, run.targets, batch, run.uses_cross_entropy, sgd)


def sparse_steps(table: Any, run: Run, x: sparse.SparseRows, lists: sparse.Lists) -> None:
    """Train a fully connected network whose first layer reads sparse features.

    `lists` is scratch space, into which each batch's entries are sorted by their block of columns.
    """
    first_layer = layer_at(table, 0)
    width = first_layer.y.shape[1]
    for step in range(len(run.rates)):
        batch, upcoming, sgd = _step(run, step)
        sparse.list_by_block(x, upcoming, len(batch), width, lists)
        sparse.forward(width, first_layer, x, lists, len(batch))
        train_layers(table, 1, run.targets, batch, run.uses_cross_entropy, sgd)
        sparse.update(width, first_layer, x, lists, len(batch), sgd)


@compiled
def _row_to_lane(source: Any, row: int, lanes: Any, image: int, pixels: int, stride: int) -> None:
    """Copy the flat image `source[row]` into `lanes`, as image number `image` of the batch.

    `lanes` holds one group after another, each of `stride` floats.
    """
    start = image // LANES * stride + image % LANES
    for pixel in range(pixels):
        store(lanes, 0, start + pixel * LANES, at(source, row, pixel))


@compiled
def _lanes_to_rows(stage: Layer, dense: Layer, images: int, stride: int) -> None:
    """Copy the last stage's output to the first dense layer's input, with a row for each image."""
    for image in range(images):
        start = image // LANES * stride + image % LANES
        for pixel in range(dense.spec.inputs):
            store(dense.x, image, pixel, at(stage.y, 0, start + pixel * LANES))


def lenet_steps(table: Any, run: Run, x: Any, sums: Any) -> None:
    """Train convolutional stages followed by dense layers.

    A stage is a convolution of SIDE × SIDE, tanh and a 2 × 2 average pool. `sums[i]` is scratch
    space, in which stage i's weight gradients are added up over the groups.
    """
    stage_count = 0
    while table[stage_count].kind == CONVOLUTION:
        stage_count += 1
    images = layer_at(table, 0).x
    last_stage = layer_at(table, stage_count - 1)
    dense = layer_at(table, stage_count)
    # The floats that a group of images takes, in the input and in the last stage's output.
    image_stride = x.shape[1] * LANES
    pooled_lines = last_stage.spec.outputs * (last_stage.spec.height - SIDE + 1) // 2
    pooled_stride = pooled_lines * last_stage.y.shape[1]

    for step in range(len(run.rates)):
        batch, upcoming, sgd = _step(run, step)
        group_count = (len(batch) + LANES - 1) // LANES
        # Forward through the stages, a group at a time.
        for group in range(group_count):
            for image in range(group * LANES, min((group + 1) * LANES, len(batch))):
                _prefetch_example(x, upcoming, image)
                _row_to_lane(x, batch[image], images, image, x.shape[1], image_stride)
            for stage in range(stage_count):
                stage_forward(layer_at(table, stage), group)

        # The dense layers take their step, and hand their input's gradient back to the last stage.
        _lanes_to_rows(last_stage, dense, len(batch), pooled_stride)
        train_layers(table, stage_count, run.targets, batch, run.uses_cross_entropy, sgd)
        dense.dx[len(batch) : group_count * LANES] = 0  # lanes with no image add no gradient
        for image in range(group_count * LANES):
            _row_to_lane(dense.dx, image, last_stage.dy, image, dense.spec.inputs, pooled_stride)

        # Backward through the stages. The first needs no gradient for its input, the images.
        for group in range(group_count - 1, -1, -1):  # the last group is still in the cache
            for stage in range(stage_count - 1, -1, -1):
                stage_backward(layer_at(table, stage), group, sums[stage], stage > 0)
        for stage in range(stage_count):
            stage_update(layer_at(table, stage), sums[stage], sgd)
