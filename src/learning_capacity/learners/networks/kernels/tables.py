"""How a network is passed to a kernel: as a NumPy table with a row per layer.

A tuple of layers would have its own type, and so its own compilation, for every depth. The table
holds the addresses of matrices, which whoever made it must keep alive.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .vectors import LANES, compiled, matrix_at

# The kinds of layer.
LINEAR, BATCH_NORM, RELU, TANH, CONVOLUTION = range(5)

_FLOAT_BYTES = 4
_CACHE_LINE_BYTES = 64
CACHE_LINE_FLOATS = _CACHE_LINE_BYTES // _FLOAT_BYTES


class LayerSpec(NamedTuple):
    """A layer's kind and settings."""

    kind: int
    inputs: int  # units, or channels
    outputs: int
    has_weight: bool = True
    has_bias: bool = True
    height: int = 0  # of a convolution's input
    eps: float = 0.0  # BatchNorm's
    momentum: float = 0.0  # BatchNorm's


class Layer(NamedTuple):
    """A layer's matrices. It maps `x` to `y`, and `dx` and `dy` are the loss's gradients for them.

    The last row of `weights` is the bias. All padding is zero, and stays so.
    """

    x: Any
    y: Any
    dx: Any
    dy: Any
    weights: Any
    velocity: Any
    scratch: Any  # whatever else its kind keeps between passes
    spec: LayerSpec


_MATRIX_COUNT = len(Layer._fields) - 1
# Each matrix is given by its address, its rows and its columns.
_ROW_DTYPE = np.dtype(
    [("matrices", np.int64, (_MATRIX_COUNT, 3)), *LayerSpec.__annotations__.items()], align=True
)


def table_of(layers: Sequence[Layer]) -> np.ndarray:
    """Return the table that `layer_at` reads these layers back from."""
    rows = []
    for *matrices, spec in layers:
        descriptions = [(matrix.ctypes.data, *matrix.shape) for matrix in matrices]
        rows.append((descriptions, *spec))
    return np.array(rows, _ROW_DTYPE)


@compiled
def layer_at(table: Any, index: int) -> Layer:
    """Return the layer that a row of the table describes."""
    row = table[index]
    matrices = row.matrices
    spec = LayerSpec(
        row.kind,
        row.inputs,
        row.outputs,
        row.has_weight,
        row.has_bias,
        row.height,
        row.eps,
        row.momentum,
    )
    # Written out, as a compiled helper may not return an array that it was not given.
    return Layer(
        matrix_at(matrices[0, 0], matrices[0, 1], matrices[0, 2]),
        matrix_at(matrices[1, 0], matrices[1, 1], matrices[1, 2]),
        matrix_at(matrices[2, 0], matrices[2, 1], matrices[2, 2]),
        matrix_at(matrices[3, 0], matrices[3, 1], matrices[3, 2]),
        matrix_at(matrices[4, 0], matrices[4, 1], matrices[4, 2]),
        matrix_at(matrices[5, 0], matrices[5, 1], matrices[5, 2]),
        matrix_at(matrices[6, 0], matrices[6, 1], matrices[6, 2]),
        spec,
    )


def padded(count: int, multiple: int = LANES) -> int:
    """Round the count up to a multiple, by default of the floats in a register."""
    return (count + multiple - 1) // multiple * multiple


def matrix(rows: int, columns: int) -> np.ndarray:
    """Return float32 zeros that start on a cache line, with each row padded to whole registers."""
    size = rows * padded(columns)
    memory = np.zeros(size + CACHE_LINE_FLOATS, np.float32)
    bytes_to_next_line = -memory.ctypes.data % _CACHE_LINE_BYTES
    start = bytes_to_next_line // _FLOAT_BYTES
    return memory[start : start + size].reshape(rows, padded(columns))
