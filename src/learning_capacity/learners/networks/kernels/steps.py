"""The three kernels. Each takes a run of steps on one network, whose weights so stay in the cache.

Step s trains on the rows order[edges[s] : edges[s + 1]] at rates[s].
"""

from typing import Any, NamedTuple

from . import sparse
from .convolution import stage_backward, stage_forward, stage_update
from .dense import Sgd, train_layers
from .tables import CONVOLUTION, Layer, layer_at
from .vectors import LANES, at, compiled, inlined, prefetch, store


class Run(NamedTuple):
    order: Any
    edges: Any
    rates: Any
    momentum: Any
    decay: Any
    targets: Any
    classifies: bool


@inlined
def _step(run: Run, step: int) -> tuple[Any, Any, Sgd]:
    """A step's rows; those and all that follow, for prefetching; and its settings."""
    coming = run.order[run.edges[step] :]
    batch = coming[: run.edges[step + 1] - run.edges[step]]
    return batch, coming, Sgd(run.rates[step], run.momentum, run.decay)


@inlined
def _fetch_ahead(x: Any, coming: Any, row: int) -> None:
    ahead = coming[min(row + 3, len(coming) - 1)]
    for column in range(0, x.shape[1] + 15, 16):
        prefetch(x, ahead, column)


def dense_steps(table: Any, run: Run, x: Any) -> None:
    inputs = layer_at(table, 0).x
    for step in range(len(run.rates)):
        batch, coming, sgd = _step(run, step)
        for row in range(len(batch)):
            _fetch_ahead(x, coming, row)
            source = batch[row]
            for column in range(x.shape[1]):
                store(inputs, row, column, at(x, source, column))
        train_layers(table, 0, run.targets, batch, run.classifies, sgd)


def sparse_steps(table: Any, run: Run, x: sparse.SparseRows, lists: sparse.Lists) -> None:
    first = layer_at(table, 0)
    width = first.y.shape[1]
    for step in range(len(run.rates)):
        batch, coming, sgd = _step(run, step)
        sparse.list_by_block(x, coming, len(batch), width, lists)
        sparse.forward(width, first, x, lists, len(batch))
        train_layers(table, 1, run.targets, batch, run.classifies, sgd)
        sparse.update(width, first, x, lists, len(batch), sgd)


@compiled
def _rows_to_lanes(rows: Any, row: int, lanes: Any, image: int, pixels: int, stride: int) -> None:
    """Copy a flat image to its lane of its group. A group takes `stride` floats."""
    start = image // LANES * stride + image % LANES
    for pixel in range(pixels):
        store(lanes, 0, start + pixel * LANES, at(rows, row, pixel))


@compiled
def _flatten(stage: Layer, dense: Layer, images: int, stride: int) -> None:
    for image in range(images):
        start = image // LANES * stride + image % LANES
        for pixel in range(dense.about.inputs):
            store(dense.x, image, pixel, at(stage.y, 0, start + pixel * LANES))


def lenet_steps(table: Any, run: Run, x: Any, sums: Any) -> None:
    """`sums[i]` collects the gradients of stage i."""
    stages = 0
    while table[stages].kind == CONVOLUTION:
        stages += 1
    images, last, dense = layer_at(table, 0).x, layer_at(table, stages - 1), layer_at(table, stages)
    pooled = last.about.outputs * (last.about.height - 4) // 2 * last.y.shape[1]  # per group
    for step in range(len(run.rates)):
        batch, coming, sgd = _step(run, step)
        groups = (len(batch) + LANES - 1) // LANES
        for group in range(groups):
            for row in range(group * LANES, min((group + 1) * LANES, len(batch))):
                _fetch_ahead(x, coming, row)
                _rows_to_lanes(x, batch[row], images, row, x.shape[1], x.shape[1] * LANES)
            for stage in range(stages):
                stage_forward(layer_at(table, stage), group)
        _flatten(last, dense, len(batch), pooled)
        train_layers(table, stages, run.targets, batch, run.classifies, sgd)
        dense.dx[len(batch) : groups * LANES] = 0  # lanes with no image add no gradient
        for row in range(groups * LANES):
            _rows_to_lanes(dense.dx, row, last.dy, row, dense.about.inputs, pooled)
        for group in range(groups - 1, -1, -1):  # the last group is still in the cache
            for stage in range(stages - 1, -1, -1):
                stage_backward(layer_at(table, stage), group, sums[stage], stage > 0)
        for stage in range(stages):
            stage_update(layer_at(table, stage), sums[stage], sgd)
