"""A first linear layer on features that are a constant row plus a sparse matrix: x = c + S.

    y = S W + (c W + b)        dW = Sᵀ dy + cᵀ db

S is kept in blocks of four adjacent features, and the products visit only the blocks that hold
something: 56 of the 196 in an image of MNIST. They go a block at a time through the rows that have
it, so each weight is fetched once per pass and each fetch of y or dy serves four weights.
"""

from typing import Any, NamedTuple

import numpy as np

from .dense import TILE_REGISTERS, Sgd, column_sums, descend, descend_four
from .tables import Layer, matrix, padded
from .vectors import at, compiled, copy_four, in_strips, inlined, length, load, prefetch, store

BLOCK = 4
_MOST_FILLED = 0.5
_SAMPLE_ROWS, _ROWS_AT_ONCE = 512, 4096


class SparseRows(NamedTuple):
    """Row i has the entries starts[0, i] to starts[0, i + 1]. Entry e is `values[e]`, in the block
    `blocks[0, e]`. `constant` has a row per block."""

    starts: Any
    blocks: Any
    values: Any
    constant: Any


class Lists(NamedTuple):
    """A batch by block. Block b has counts[0, b] entries, from b · capacity on in the others."""

    capacity: int
    counts: Any
    rows: Any
    values: Any


def is_sparse(x: np.ndarray) -> bool:
    """Whether the matrix has few enough entries, in this form, to gain by it."""
    return bool(_filled(_in_blocks(_sample(x) - _constant(x))).mean() <= _MOST_FILLED)


def sparse_rows(x: np.ndarray) -> SparseRows:
    constant = _constant(x)
    counts, blocks, values = [np.zeros(1, np.int64)], [], []
    for start in range(0, len(x), _ROWS_AT_ONCE):
        part = _in_blocks(x[start : start + _ROWS_AT_ONCE] - constant)
        filled = _filled(part)
        counts.append(filled.sum(1))
        blocks.append(filled.nonzero()[1].astype(np.uint32))
        values.append(part[filled])
    starts = np.concatenate(counts).cumsum()[None]
    entries = np.concatenate(blocks)[None], np.concatenate(values)
    return SparseRows(starts, *entries, _in_blocks(constant[None])[0])


def _sample(x: np.ndarray) -> np.ndarray:
    return x[:: max(1, len(x) // _SAMPLE_ROWS)]


def _constant(x: np.ndarray) -> np.ndarray:
    """A value that most rows share is the median."""
    return np.quantile(_sample(x), 0.5, axis=0, method="lower").astype(np.float32)


def _in_blocks(rows: np.ndarray) -> np.ndarray:
    return np.pad(rows, ((0, 0), (0, -rows.shape[1] % BLOCK))).reshape(len(rows), -1, BLOCK)


def _filled(blocks: np.ndarray) -> np.ndarray:
    return (blocks != 0).view(np.uint32)[..., 0] != 0  # any of four booleans, at once


def empty_lists(features: int, rows: int) -> Lists:
    blocks = padded(features, BLOCK) // BLOCK
    capacity = rows | 1  # an odd stride spreads the lists over the cache
    counts, places = np.zeros((1, blocks), np.uint32), np.zeros((1, blocks * capacity), np.uint32)
    return Lists(capacity, counts, places, matrix(1, blocks * capacity * BLOCK))


@compiled
def list_by_block(x: SparseRows, coming: Any, rows: int, lists: Lists) -> None:
    lists.counts[0, :] = 0
    for row in range(rows):
        # Rows come in random order, which the processor cannot foresee.
        prefetch(x.starts, 0, coming[min(row + 6, len(coming) - 1)])
        first, last = at(x.starts, 0, coming[row]), at(x.starts, 0, coming[row] + 1)
        ahead = at(x.starts, 0, coming[min(row + 2, len(coming) - 1)]) - first
        for entry in range(first, last):
            prefetch(x.values, 0, (entry + ahead) * BLOCK)
            prefetch(x.blocks, 0, entry + ahead)
            block = at(x.blocks, 0, entry)
            count = at(lists.counts, 0, block)
            store(lists.counts, 0, block, count + 1)
            place = block * lists.capacity + count
            store(lists.rows, 0, place, row)
            copy_four(x.values, entry * BLOCK, lists.values, place * BLOCK)


@inlined
def _entries(lists: Lists, block: int) -> range:
    return range(block * lists.capacity, block * lists.capacity + at(lists.counts, 0, block))


@inlined
def _fetch_block(matrix: Any, block: int, column: int, like: Any) -> None:
    for row in range(block * BLOCK, (block + 1) * BLOCK):
        for offset in range(0, length(like), 16):
            prefetch(matrix, row, column + offset)


@inlined
def _add_product(y: Any, values: Any, index: int, w: Any) -> Any:
    """y + Σ values[index, i] w[i], over a block."""
    first = index * BLOCK
    y = y + w[0] * at(values, 0, first) + w[1] * at(values, 0, first + 1)
    return y + w[2] * at(values, 0, first + 2) + w[3] * at(values, 0, first + 3)


@inlined
def _add_outer(dw: Any, values: Any, index: int, dy: Any) -> Any:
    """dw[i] + values[index, i] dy, for each i of a block."""
    first = index * BLOCK
    return (
        dw[0] + dy * at(values, 0, first),
        dw[1] + dy * at(values, 0, first + 1),
        dw[2] + dy * at(values, 0, first + 2),
        dw[3] + dy * at(values, 0, first + 3),
    )


@in_strips(TILE_REGISTERS)
def forward(zero: Any, column: int, layer: Layer, x: SparseRows, lists: Lists, rows: int) -> None:
    y, weights = layer.y, layer.weights
    shared = load(weights, len(weights) - 1, column, zero)  # becomes c W + b
    for row in range(rows):
        store(y, row, column, zero)
    for block in range(len(x.constant)):
        _fetch_block(weights, block + 1, column, zero)
        first = block * BLOCK
        w = (
            load(weights, first, column, zero),
            load(weights, first + 1, column, zero),
            load(weights, first + 2, column, zero),
            load(weights, first + 3, column, zero),
        )
        shared = _add_product(shared, x.constant, block, w)
        for entry in _entries(lists, block):
            row = at(lists.rows, 0, entry)
            store(y, row, column, _add_product(load(y, row, column, zero), lists.values, entry, w))
    for row in range(rows):
        store(y, row, column, load(y, row, column, zero) + shared)


@in_strips(TILE_REGISTERS)
def update(
    zero: Any, column: int, layer: Layer, x: SparseRows, lists: Lists, rows: int, sgd: Sgd
) -> None:
    db = column_sums(layer.dy, rows, column, zero)
    for block in range(len(x.constant)):
        _fetch_block(layer.weights, block, column, zero)
        _fetch_block(layer.velocity, block, column, zero)
        dw = _add_outer((zero, zero, zero, zero), x.constant, block, db)
        for entry in _entries(lists, block):
            row = at(lists.rows, 0, entry)
            dw = _add_outer(dw, lists.values, entry, load(layer.dy, row, column, zero))
        descend_four(layer, block * BLOCK, column, dw, sgd)
    if layer.about.has_bias:
        descend(layer, len(layer.weights) - 1, column, db, sgd)
