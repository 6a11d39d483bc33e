"""A first linear layer on features that are a constant row plus a sparse matrix: x = c + S.

    y = S W + (c W + b)        dW = Sᵀ dy + cᵀ db

S is kept in blocks of four neighbouring features, and the products visit only the blocks that hold
something: 50 of the 196 in an image of MNIST. They go a block at a time through the rows that have
it, so each weight is fetched once per pass and each fetch of y or dy serves four weights.

`load(matrix, row, column, like)` reads a vector as wide as `like`. A function under `in_strips` is
called with a matrix's width, and its body runs for each strip of columns, with a `zero` that wide.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .dense import TILE_REGISTERS, Sgd, column_sums, descend, descend_four
from .tables import CACHE_LINE_FLOATS, Layer, padded
from .vectors import at, compiled, copy_four, in_strips, inlined, length, load, prefetch, store

BLOCK = 4
_ENTRY_SIZE = BLOCK + 1
_MOST_FILLED_SHARE = 0.5
_SAMPLE_ROWS = 512
_ROWS_AT_ONCE = 4096


class SparseRows(NamedTuple):
    """The whole dataset, as c and the filled blocks of S in compressed rows.

    Row i has the entries starts[0, i] to starts[0, i + 1]. Entry e is `values[e]`, in the block
    `blocks[0, e]`. `features` has each block's feature numbers, and `constant` its part of c.
    """

    starts: Any
    blocks: Any
    values: Any
    features: Any
    constant: Any


class Lists(NamedTuple):
    """One batch, sorted by block. Row b of `entries` is filled up to the flat index ends[0, b].

    An entry is a block's values, then the bits of an integer: where its example starts in y and dy.
    """

    ends: Any
    entries: Any


def is_sparse(x: np.ndarray) -> bool:
    """Whether few enough blocks are filled for this form to be faster than the dense one."""
    sample = _sample(x)
    filled_share = _filled(sample - _commonest(sample)).mean()
    return bool(filled_share <= _MOST_FILLED_SHARE)


def sparse_rows(x: np.ndarray) -> SparseRows:
    """Convert the features to the sparse form."""
    constant = _commonest(_sample(x))
    counts = [np.zeros(1, np.int64)]
    blocks = []
    values = []
    for start in range(0, len(x), _ROWS_AT_ONCE):
        part = _in_blocks(x[start : start + _ROWS_AT_ONCE]) - constant
        filled = _filled(part)
        counts.append(filled.sum(1))
        blocks.append(filled.nonzero()[1].astype(np.uint32))
        values.append(part[filled])
    return SparseRows(
        starts=np.concatenate(counts).cumsum()[None],  # the kernels index only matrices
        blocks=np.concatenate(blocks)[None],
        values=np.concatenate(values),
        features=_features(x.shape[1:]),
        constant=constant,
    )


def _features(shape: tuple[int, ...]) -> np.ndarray:
    """Return each block's features. An image gets 2×2 squares, whose pixels tend to fill alike."""
    size = math.prod(shape)
    numbers: np.ndarray = np.arange(padded(size, BLOCK))
    if len(shape) > 1 and shape[-2] % 2 == shape[-1] % 2 == 0:
        numbers = numbers.reshape(-1, 2, shape[-1] // 2, 2).swapaxes(1, 2)
    return numbers.reshape(-1, BLOCK)


def _in_blocks(x: np.ndarray) -> np.ndarray:
    """Return the features with the shape (row, block, feature in the block)."""
    rows = x.reshape(len(x), -1)
    padding = -rows.shape[1] % BLOCK
    return np.pad(rows, ((0, 0), (0, padding))).take(_features(x.shape[1:]), axis=1)


def _sample(x: np.ndarray) -> np.ndarray:
    """Return some evenly spaced rows, in blocks."""
    return _in_blocks(x[:: max(1, len(x) // _SAMPLE_ROWS)])


def _commonest(sample: np.ndarray) -> np.ndarray:
    """Return each feature's commonest octile. A value that an eighth of the rows share is one."""
    octiles = np.quantile(sample, np.linspace(0, 1, 9), axis=0, method="lower")
    best = np.array([(sample == octile).sum(0) for octile in octiles]).argmax(0)
    return np.ascontiguousarray(np.choose(best, octiles), np.float32)


def _filled(blocks: np.ndarray) -> np.ndarray:
    """Return a mask of the blocks that hold anything but zeros."""
    is_nonzero = np.not_equal(blocks, 0, order="C")
    return is_nonzero.view(np.uint32)[..., 0] != 0  # tests a block's four Booleans at once


def empty_lists(features: int, rows: int) -> Lists:
    """Return room for a batch of so many rows."""
    blocks = padded(features, BLOCK) // BLOCK
    return Lists(
        np.zeros((1, blocks), np.int64), np.zeros((blocks, rows * _ENTRY_SIZE), np.float32)
    )


@compiled
def list_by_block(x: SparseRows, upcoming: Any, rows: int, width: int, lists: Lists) -> None:
    """Sort the entries of the first `rows` upcoming examples into `lists`. y is `width` wide."""
    for block in range(len(lists.entries)):
        store(lists.ends, 0, block, block * lists.entries.shape[1])
    for row in range(rows):
        y_offset = np.uint32(row * width).view(np.float32)
        first = at(x.starts, 0, upcoming[row])
        stop = at(x.starts, 0, upcoming[row] + 1)
        # Examples come in random order, which the processor cannot foresee.
        prefetch(x.starts, 0, upcoming[min(row + 6, len(upcoming) - 1)])
        ahead = at(x.starts, 0, upcoming[min(row + 2, len(upcoming) - 1)]) - first
        for entry in range(first, stop):
            prefetch(x.values, 0, (entry + ahead) * BLOCK)
            prefetch(x.blocks, 0, entry + ahead)
            block = at(x.blocks, 0, entry)
            end = at(lists.ends, 0, block)
            store(lists.ends, 0, block, end + _ENTRY_SIZE)
            copy_four(x.values, entry * BLOCK, lists.entries, end)
            store(lists.entries, 0, end + BLOCK, y_offset)


@inlined
def _y_offset(lists: Lists, entry: int) -> np.uint32:
    """Return the flat index at which an entry's example starts in y and dy."""
    return np.float32(at(lists.entries, 0, entry + BLOCK)).view(np.uint32)


@inlined
def _rows_of(x: SparseRows, block: int) -> tuple[int, int, int, int]:
    """Return the rows of W that belong to a block."""
    rows = x.features
    return at(rows, block, 0), at(rows, block, 1), at(rows, block, 2), at(rows, block, 3)


@inlined
def _prefetch_rows(matrix: Any, rows: Any, column: int, like: Any) -> None:
    """Start fetching a strip of four rows."""
    for offset in range(column, column + length(like), CACHE_LINE_FLOATS):
        prefetch(matrix, rows[0], offset)
        prefetch(matrix, rows[1], offset)
        prefetch(matrix, rows[2], offset)
        prefetch(matrix, rows[3], offset)


@inlined
def _add_product(y: Any, values: Any, first: int, w: Any) -> Any:
    """Return y + Σ values.flat[first + i] w[i], over a block."""
    y = y + w[0] * at(values, 0, first) + w[1] * at(values, 0, first + 1)
    return y + w[2] * at(values, 0, first + 2) + w[3] * at(values, 0, first + 3)


@inlined
def _add_outer(dw: Any, values: Any, first: int, dy: Any) -> Any:
    """Return dw[i] + values.flat[first + i] dy, for each i of a block."""
    return (
        dw[0] + dy * at(values, 0, first),
        dw[1] + dy * at(values, 0, first + 1),
        dw[2] + dy * at(values, 0, first + 2),
        dw[3] + dy * at(values, 0, first + 3),
    )


@in_strips(TILE_REGISTERS)
def forward(zero: Any, column: int, layer: Layer, x: SparseRows, lists: Lists, rows: int) -> None:
    """y = S W + (c W + b), for the batch in `lists`."""
    y = layer.y
    weights = layer.weights
    shared = load(weights, len(weights) - 1, column, zero)  # becomes c W + b
    for row in range(rows):
        store(y, row, column, zero)
    for block in range(len(x.constant)):
        _prefetch_rows(weights, _rows_of(x, min(block + 1, len(x.constant) - 1)), column, zero)
        w_rows = _rows_of(x, block)
        w = (
            load(weights, w_rows[0], column, zero),
            load(weights, w_rows[1], column, zero),
            load(weights, w_rows[2], column, zero),
            load(weights, w_rows[3], column, zero),
        )
        shared = _add_product(shared, x.constant, block * BLOCK, w)
        entry = block * lists.entries.shape[1]
        end = at(lists.ends, 0, block)
        while entry < end:
            offset = _y_offset(lists, entry) + column
            store(y, 0, offset, _add_product(load(y, 0, offset, zero), lists.entries, entry, w))
            entry += _ENTRY_SIZE
    for row in range(rows):
        store(y, row, column, load(y, row, column, zero) + shared)


@in_strips(TILE_REGISTERS)
def update(
    zero: Any, column: int, layer: Layer, x: SparseRows, lists: Lists, rows: int, sgd: Sgd
) -> None:
    """Take the step on W and b, where dW = Sᵀ dy + cᵀ db."""
    db = column_sums(layer.dy, rows, column, zero)
    for block in range(len(x.constant)):
        w_rows = _rows_of(x, block)
        _prefetch_rows(layer.weights, w_rows, column, zero)
        _prefetch_rows(layer.velocity, w_rows, column, zero)
        dw = _add_outer((zero, zero, zero, zero), x.constant, block * BLOCK, db)
        entry = block * lists.entries.shape[1]
        end = at(lists.ends, 0, block)
        while entry < end:
            dy = load(layer.dy, 0, _y_offset(lists, entry) + column, zero)
            dw = _add_outer(dw, lists.entries, entry, dy)
            entry += _ENTRY_SIZE
        descend_four(layer, w_rows, column, dw, sgd)
    if layer.spec.has_bias:
        descend(layer, len(layer.weights) - 1, column, db, sgd)
