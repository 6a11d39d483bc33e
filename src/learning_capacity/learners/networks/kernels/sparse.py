"""A first linear layer on features that are a constant row plus a sparse matrix: x = c + S.

    y = S W + (c W + b)        dW = Sᵀ dy + cᵀ db

S is kept in blocks of four neighbouring features, and the products visit only the blocks that hold
something: 50 of the 196 in an image of MNIST. They go a block at a time through the rows that have
it, so each weight is fetched once per pass and each fetch of y or dy serves four weights.
"""

import math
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
    `blocks[0, e]`. `features` and `constant` have a row per block."""

    starts: Any
    blocks: Any
    values: Any
    features: Any
    constant: Any


class Lists(NamedTuple):
    """A batch by block. Row b of `entries` is filled up to the flat index ends[0, b].

    An entry is a block's values, then the bits of an integer: where its example starts in y and dy.
    """

    ends: Any
    entries: Any


def is_sparse(x: np.ndarray) -> bool:
    """Whether the rows have few enough entries, in this form, to gain by it."""
    sample = _sample(x)
    return bool(_filled(sample - _commonest(sample)).mean() <= _MOST_FILLED)


def sparse_rows(x: np.ndarray) -> SparseRows:
    constant = _commonest(_sample(x))
    counts, blocks, values = [np.zeros(1, np.int64)], [], []
    for start in range(0, len(x), _ROWS_AT_ONCE):
        part = _in_blocks(x[start : start + _ROWS_AT_ONCE]) - constant
        filled = _filled(part)
        counts.append(filled.sum(1))
        blocks.append(filled.nonzero()[1].astype(np.uint32))
        values.append(part[filled])
    starts = np.concatenate(counts).cumsum()[None]
    entries = np.concatenate(blocks)[None], np.concatenate(values)
    return SparseRows(starts, *entries, _features(x.shape[1:]), constant)


def _features(shape: tuple[int, ...]) -> np.ndarray:
    """Each block's features: 2×2 squares of an image, which fill together more than lines do."""
    size = math.prod(shape)
    numbers: np.ndarray = np.arange(padded(size, BLOCK))
    if len(shape) > 1 and shape[-2] % 2 == shape[-1] % 2 == 0:
        numbers = numbers.reshape(-1, 2, shape[-1] // 2, 2).swapaxes(1, 2)
    return numbers.reshape(-1, BLOCK)


def _in_blocks(x: np.ndarray) -> np.ndarray:
    rows = x.reshape(len(x), -1)
    return np.pad(rows, ((0, 0), (0, -rows.shape[1] % BLOCK))).take(_features(x.shape[1:]), axis=1)


def _sample(x: np.ndarray) -> np.ndarray:
    return _in_blocks(x[:: max(1, len(x) // _SAMPLE_ROWS)])


def _commonest(sample: np.ndarray) -> np.ndarray:
    """For each feature, a value that many rows share. If an eighth do, it is among the octiles."""
    octiles = np.quantile(sample, np.linspace(0, 1, 9), axis=0, method="lower")
    best = np.array([(sample == octile).sum(0) for octile in octiles]).argmax(0)
    return np.ascontiguousarray(np.choose(best, octiles), np.float32)


def _filled(blocks: np.ndarray) -> np.ndarray:
    return (
        np.not_equal(blocks, 0, order="C").view(np.uint32)[..., 0] != 0
    )  # any of four booleans, at once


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
def _start(lists: Lists, entry: int) -> np.uint32:
    return np.float32(at(lists.entries, 0, entry + BLOCK)).view(np.uint32)


@inlined
def _rows_of(x: SparseRows, block: int) -> tuple[int, int, int, int]:
    """The rows of W that belong to a block."""
    rows = x.features
    return at(rows, block, 0), at(rows, block, 1), at(rows, block, 2), at(rows, block, 3)


@inlined
def _fetch(matrix: Any, rows: Any, column: int, like: Any) -> None:
    for offset in range(column, column + length(like), 16):
        prefetch(matrix, rows[0], offset)
        prefetch(matrix, rows[1], offset)
        prefetch(matrix, rows[2], offset)
        prefetch(matrix, rows[3], offset)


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
        _fetch(weights, _rows_of(x, min(block + 1, len(x.constant) - 1)), column, zero)
        own = _rows_of(x, block)
        w = (
            load(weights, own[0], column, zero),
            load(weights, own[1], column, zero),
            load(weights, own[2], column, zero),
            load(weights, own[3], column, zero),
        )
        shared = _add_product(shared, x.constant, block * BLOCK, w)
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
        own = _rows_of(x, block)
        _fetch(layer.weights, own, column, zero)
        _fetch(layer.velocity, own, column, zero)
        dw = _add_outer((zero, zero, zero, zero), x.constant, block * BLOCK, db)
        entry, end = block * lists.entries.shape[1], at(lists.ends, 0, block)
        while entry < end:
            dy = load(layer.dy, 0, _start(lists, entry) + column, zero)
            dw = _add_outer(dw, lists.entries, entry, dy)
            entry += _ENTRY
        descend_four(layer, own, column, dw, sgd)
    if layer.about.has_bias:
        descend(layer, len(layer.weights) - 1, column, db, sgd)
