"""Which of a curve's cells one job trains."""

from collections.abc import Sequence
from itertools import groupby

from ...protocols.base import Cell


def cells_of(share: str, cells: Sequence[Cell]) -> list[Cell]:
    """ "2of4" is the second of four even shares, and "0:100" the first hundred cells.

    "0:100+2of4" is the second of four shares of those.
    """
    first, _, rest = share.partition("+")
    if rest:
        return cells_of(rest, cells_of(first, cells))
    if ":" in share:
        return list(cells[slice(*map(int, share.split(":")))])
    part, parts = map(int, share.split("of"))
    return even_shares(cells, parts)[part - 1]


def even_shares(cells: Sequence[Cell], parts: int) -> list[list[Cell]]:
    """Shares of about equal cost that keep the cells of a size together, as those can stack."""

    def cost(group: Sequence[Cell]) -> int:
        return sum(cell.n for cell in group)

    groups = [list(group) for _, group in groupby(sorted(cells), key=lambda cell: cell.n)]
    fair = cost(cells) / parts
    while large := next((g for g in groups if len(g) > 1 and cost(g) > fair), None):
        groups.remove(large)
        groups += [large[: len(large) // 2], large[len(large) // 2 :]]
    shares: list[list[Cell]] = [[] for _ in range(parts)]
    for group in sorted(groups, key=cost, reverse=True):
        min(shares, key=cost).extend(group)
    return [sorted(share) for share in shares]
