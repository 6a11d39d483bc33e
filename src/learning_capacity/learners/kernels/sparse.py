"""A first linear layer on features that are a constant row plus a sparse matrix: x = c + S.

    y = S W + (c W + b)        dW = Sᵀ dy + cᵀ db

S is kept in blocks of four adjacent features, and the products visit only the blocks that hold
something: 56 of the 196 in an image of MNIST. They go a block at a time through the rows that have
it, so each weight is fetched once per pass and each fetch of y or dy serves four weights.
"""

from typing import Any, NamedTuple

import numpy as np

from .dense import TILE_REGISTERS, Sgd, column_sums, descend, descend_four
from .tables import Layer, padded
from .vectors import at, compiled, copy_four, in_strips, inlined, length, load, prefetch, store

BLOCK = 4
_ENTRY = BLOCK + 1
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
    """A batch by block. Row b of `entries` is filled up to the flat index ends[0, b].

    An entry is a block's values, then the bits of an integer: where its example starts in y and dy.
    """

    ends: Any
    entries: Any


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
    return Lists(np.zeros((1, blocks), np.int64), np.zeros((blocks, rows * _ENTRY), np.float32))


@compiled
def list_by_block(x: SparseRows, coming: Any, rows: int, width: int, lists: Lists) -> None:
    for block in range(len(lists.entries)):
        store(lists.ends, 0, block, block * lists.entries.shape[1])
    for row in range(rows):
        start = np.uint32(row * width).view(np.float32)
        first, last = at(x.starts, 0, coming[row]), at(x.starts, 0, coming[row] + 1)
        # Examples come in random order, which the processor cannot foresee.
        prefetch(x.starts, 0, coming[min(row + 6, len(coming) - 1)])
        ahead = at(x.starts, 0, coming[min(row + 2, len(coming) - 1)]) - first
        for entry in range(first, last):
            prefetch(x.values, 0, (entry + ahead) * BLOCK)
            prefetch(x.blocks, 0, entry + ahead)
            block = at(x.blocks, 0, entry)
            end = at(lists.ends, 0, block)
            store(lists.ends, 0, block, end + _ENTRY)
            copy_four(x.values, entry * BLOCK, lists.entries, end)
            store(lists.entries, 0, end + BLOCK, start)


@inlined
def _start(lists: Lists, entry: int) -> int:
    return np.float32(at(lists.entries, 0, entry + BLOCK)).view(np.uint32)


@inlined
def _fetch_block(matrix: Any, block: int, column: int, like: Any) -> None:
    for row in range(block * BLOCK, (block + 1) * BLOCK):
        for offset in range(0, length(like), 16):
            prefetch(matrix, row, column + offset)


@inlined
def _add_product(y: Any, values: Any, first: int, w: Any) -> Any:
    """y + Σ values.flat[first + i] w[i], over a block."""
    y = y + w[0] * at(values, 0, first) + w[1] * at(values, 0, first + 1)
    return y + w[2] * at(values, 0, first + 2) + w[3] * at(values, 0, first + 3)


@inlined
def _add_outer(dw: Any, values: Any, first: int, dy: Any) -> Any:
    """dw[i] + values.flat[first + i] dy, for each i of a block."""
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
        shared = _add_product(shared, x.constant, first, w)
        entry, end = block * lists.entries.shape[1], at(lists.ends, 0, block)
        while entry < end:
            place = _start(lists, entry) + column
            store(y, 0, place, _add_product(load(y, 0, place, zero), lists.entries, entry, w))
            entry += _ENTRY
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
        dw = _add_outer((zero, zero, zero, zero), x.constant, block * BLOCK, db)
        entry, end = block * lists.entries.shape[1], at(lists.ends, 0, block)
        while entry < end:
            dy = load(layer.dy, 0, _start(lists, entry) + column, zero)
            dw = _add_outer(dw, lists.entries, entry, dy)
            entry += _ENTRY
        descend_four(layer, block * BLOCK, column, dw, sgd)
    if layer.about.has_bias:
        descend(layer, len(layer.weights) - 1, column, db, sgd)
