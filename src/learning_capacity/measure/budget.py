"""Training within a time limit, in stages that each leave a whole curve."""

from collections import defaultdict
from collections.abc import Sequence

from ..progress import duration
from ..protocols.cell import FOLDS, Cell, Split

# Under a budget, so that a huge table spends none of it on tiny models.
MOST_SIZES = 12
# The rest of a budget is for summing up.
SHARE_FOR_TRAINING = 0.9


def stages_by_size(splits: Sequence[Split]) -> list[list[Split]]:
    """List ever longer curves: the three smallest sizes, then four, and so on.

    Each stage includes the earlier ones. It has one model of its largest size, that model's two
    halves, and so on down.
    """
    sizes = sorted({split.cell.n for split in splits})
    stages = []
    for top in range(2, len(sizes)):
        blocks = {n: 2 ** (top - level) for level, n in enumerate(sizes[: top + 1])}
        stages.append([split for split in splits if split.cell.block < blocks.get(split.cell.n, 0)])
    return stages


def stages_by_size_then_replicate(splits: Sequence[Split]) -> list[list[Split]]:
    """List the stages of the first five replicates, and then each further replicate.

    Those start with their top two sizes, where the noise is largest and the advice is decided.
    """
    second_largest = sorted({split.cell.n for split in splits})[-2]
    first_replicates = []
    later_stages = defaultdict(list)
    for split in splits:
        replicate = split.cell.replicate_number
        if replicate < FOLDS:
            first_replicates.append(split)
        else:
            is_small = split.cell.n < second_largest
            later_stages[is_small, replicate].append(split)
    return stages_by_size(first_replicates) + [later_stages[key] for key in sorted(later_stages)]


def shortfall_warnings(budget: float, wanted: Sequence[Cell], trained: Sequence[Cell]) -> list[str]:
    """Say what the budget left out, if anything."""
    largest = max(cell.n for cell in trained)
    started = {cell.replicate for cell in trained}
    missing = set(wanted) - set(trained)
    missing_sizes = sorted({cell.n for cell in missing if cell.n > largest})
    missing_replicates = {cell.replicate for cell in missing} - started
    incomplete_replicates = {cell.replicate for cell in missing} & started

    left_out = []
    if missing_sizes:
        left_out.append("n = " + ", ".join(f"{n:,}" for n in missing_sizes))
    if missing_replicates:
        left_out.append(f"{len(missing_replicates)} more replicate(s)")
    if incomplete_replicates and not missing_sizes:
        left_out.append(f"the smaller sizes of {len(incomplete_replicates)} replicate(s)")
    if not left_out:
        return []
    allowed = f"{budget:.3g} s" if budget < 90 else duration(budget)
    return [
        f"The budget of {allowed} reached n = {largest:,} with {len(started)} replicates. "
        f"It left out {' and '.join(left_out)}."
    ]
