"""How a curve's cells are divided into shares, so that several jobs can train them.

A *cell* is one model to train, with its training rows, its held-out rows and its seed.
"""

from collections.abc import Sequence
from itertools import groupby

from ...protocols.cell import Cell


def select_cells(selector: str, cells: Sequence[Cell]) -> list[Cell]:
    """Return the cells that a selector names.

    "2of4" is the second of four even shares, and "0:100" is the first hundred cells.
    "0:100+2of4" is the second of four even shares of those hundred.
    """
    selected = list(cells)
    for step in selector.split("+"):
        if ":" in step:
            start, stop = step.split(":")
            selected = selected[int(start) : int(stop)]
        else:
            number, count = step.split("of")
            selected = even_shares(selected, int(count))[int(number) - 1]
    return selected


def even_shares(cells: Sequence[Cell], count: int) -> list[list[Cell]]:
    """Divide cells into `count` shares with about equal numbers of training rows.

    Cells of one size stay together where they can, as networks of one size train as a stack.
    """
    groups = [list(group) for _, group in groupby(sorted(cells), key=lambda cell: cell.n)]
    fair_rows = _training_rows(cells) / count
    # Halve the groups until none exceeds a fair share, or they could not be dealt out evenly.
    while True:
        too_large = [
            group for group in groups if len(group) > 1 and _training_rows(group) > fair_rows
        ]
        if not too_large:
            break
        group = too_large[0]
        middle = len(group) // 2
        groups.remove(group)
        groups += [group[:middle], group[middle:]]

    shares: list[list[Cell]] = [[] for _ in range(count)]
    for group in sorted(groups, key=_training_rows, reverse=True):
        lightest = min(shares, key=_training_rows)
        lightest.extend(group)
    return [sorted(share) for share in shares]


def _training_rows(cells: Sequence[Cell]) -> int:
    return sum(cell.n for cell in cells)
