"""A training job's receipt is a JSON object with a `TrainedCells` for each of its curves.

It tells later steps where to find each *cell*, which is one trained model's predictions.
"""

from dataclasses import dataclass

from ...protocols.cell import Cell


@dataclass(frozen=True)
class StoredCell:
    """A cell, its key, and the file that holds it, relative to the store."""

    cell: Cell
    key: str
    file: str


@dataclass(frozen=True)
class TrainedCells:
    """Some cells of one curve, and the revision of the code that trained them."""

    revision: str
    cells: list[StoredCell]
