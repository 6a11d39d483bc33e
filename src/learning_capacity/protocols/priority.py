"""Which of the halving protocol's models tell most about the forecast, for when few can be trained.

The order is fixed, so a later run with more trainings holds all those of an earlier one. It was
measured by `benchmarks/pilots/score.py`.
"""

from collections.abc import Sequence

from .cell import FOLDS, Cell, Stages

FEWEST_TRAININGS = 4
# Pairs of a replicate and the halvings below the largest size. Most of a forecast's error is the
# luck of the held-out rows, so the largest size soon gets all five folds. One fold gives the slope.
_ON_FOLDS = ((0, 0), (0, 1), (0, 2), (1, 0), (2, 0), (0, 3), (3, 0), (4, 0), (1, 1), (1, 2))
# With a test set, more replicates score no more rows, so whole curves are worth more.
_ON_A_TEST_SET = tuple((replicate, halvings) for replicate in range(FOLDS) for halvings in range(4))
# The advice is decided at so many of the largest sizes.
TOP_SIZES = 3


def stages_by_worth(cells: Sequence[Cell], has_one_test_set: bool) -> Stages:
    """Return the first four cells as one stage, and then each other cell as a stage of its own."""
    sizes = sorted({cell.n for cell in cells}, reverse=True)
    halvings_of = {n: count for count, n in enumerate(sizes)}
    opening = _ON_A_TEST_SET if has_one_test_set else _ON_FOLDS

    def rank(cell: Cell) -> tuple[int, ...]:
        """Rank a cell. The model that it is a half of always comes before it."""
        halvings = halvings_of[cell.n]
        place = (cell.replicate_number, halvings)
        if cell.block == 0 and place in opening:
            return (0, opening.index(place))
        is_small = halvings >= TOP_SIZES
        return (1, is_small, cell.bootstrap, cell.block, halvings, cell.fold)

    # Where a budget has cut the sizes, the largest that is left has a single model too.
    nested = [cell for cell in cells if cell.block < 2 ** halvings_of[cell.n]]
    ordered = sorted(nested, key=rank)
    return [ordered[:FEWEST_TRAININGS], *([cell] for cell in ordered[FEWEST_TRAININGS:])]
