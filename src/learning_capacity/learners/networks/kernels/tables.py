"""How a network reaches a kernel: as a table with a row per layer.

A tuple of layers would have a type, and so a compilation, of its own for every depth. The table
holds the addresses of matrices, which whoever made it must keep alive.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .vectors import LANES, compiled, matrix_at

LINEAR, BATCH_NORM, RELU, TANH, CONVOLUTION = range(5)
_CACHE_LINE = 64


class About(NamedTuple):
    kind: int
    inputs: int  # units, or channels
    outputs: int
    has_weight: bool = True
    has_bias: bool = True
    height: int = 0  # of a convolution's input
    eps: float = 0.0  # BatchNorm's
    momentum: float = 0.0


class Layer(NamedTuple):
    """A layer maps `x` to `y`; `dx` and `dy` are the loss's gradients. Its module gives the shapes.

    The last row of `weights` is the bias. Padding is zero, and stays so.
    """

    x: Any
    y: Any
    dx: Any
    dy: Any
    weights: Any
    velocity: Any
    kept: Any  # whatever else its kind needs between passes
    about: About


_ROW = np.dtype(
    [("places", np.int64, (len(Layer._fields) - 1, 3)), *About.__annotations__.items()], align=True
)


def table_of(layers: Sequence[Layer]) -> np.ndarray:
    rows = [
        ([(matrix.ctypes.data, *matrix.shape) for matrix in matrices], *about)
        for *matrices, about in layers
    ]
    return np.array(rows, _ROW)


@compiled
def layer_at(table: Any, index: int) -> Layer:
    row = table[index]
    places, sizes = row.places, (row.kind, row.inputs, row.outputs)
    return Layer(
        matrix_at(places[0, 0], places[0, 1], places[0, 2]),
        matrix_at(places[1, 0], places[1, 1], places[1, 2]),
        matrix_at(places[2, 0], places[2, 1], places[2, 2]),
        matrix_at(places[3, 0], places[3, 1], places[3, 2]),
        matrix_at(places[4, 0], places[4, 1], places[4, 2]),
        matrix_at(places[5, 0], places[5, 1], places[5, 2]),
        matrix_at(places[6, 0], places[6, 1], places[6, 2]),
        About(*sizes, row.has_weight, row.has_bias, row.height, row.eps, row.momentum),
    )


def padded(count: int, multiple: int = LANES) -> int:
    return -(-count // multiple) * multiple


def matrix(rows: int, columns: int) -> np.ndarray:
    """Zeros, in rows of whole registers, that start on a cache line."""
    size = rows * padded(columns)
    memory = np.zeros(size + _CACHE_LINE // 4, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // 4
    return memory[start : start + size].reshape(rows, padded(columns))
