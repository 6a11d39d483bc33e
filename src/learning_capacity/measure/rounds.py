"""Which cells `estimate_capacity` asks for, round after round, and when it has enough."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Integral, Real

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..estimate.energy import Aggregate
from ..progress import Progress, duration
from ..protocols import PROTOCOLS
from ..protocols.base import FOLDS, Cell, Layout, Split
from ..protocols.forward import FEWEST_WINDOWS
from ..settings import MAX_ROWS
from ..stats.measurement import Measurement
from ..store.spill import Outcomes
from .cells import Cells

# Under a limit, scoring a fifth of a huge table would cost more than the training does.
MOST_TEST_ROWS = 10_000
_SHARE_FOR_TRAINING = 0.9  # of a budget; the rest is for summing up
_MOST_SIZES = 12  # under a budget, so that a huge table spends none of it on tiny models
_FIRST_LOOK_SECONDS = 10
_TOP_SIZES, _FEW_BLOCKS = 3, 2
MAX_REPLICATES = 10_000


@dataclass(frozen=True)
class Schedule:
    """Under any protocol, a replicate is one held-out fold with one seed.

    With `whole`, only so many replicates have every size, and few models of the smallest ones.
    """

    protocol: str = "halving"
    replicates: int = 10
    rtol: float | None = None
    max_replicates: int = 100
    seed: int = 0
    noise_std: float | None = None
    pos_label: object = None
    max_rows: int | None = None
    budget: float | None = None
    started: float = field(default_factory=time.monotonic)
    whole: int | None = None

    def __post_init__(self) -> None:
        counts = [
            ("replicates", self.replicates, 1, MAX_REPLICATES),
            ("max_replicates", self.max_replicates, 1, MAX_REPLICATES),
            ("seed", self.seed, 0, 2**128),
            ("max_rows", MAX_ROWS if self.max_rows is None else self.max_rows, 32, MAX_ROWS),
        ]
        for option, count, least, most in counts:
            if not isinstance(count, Integral) or not least <= int(count) <= most:
                raise InputError(
                    f"{option} must be a whole number from {least} to {most:,}, not {count!r}."
                )
        for option, amount in [
            ("rtol", self.rtol),
            ("noise_std", self.noise_std),
            ("budget", self.budget),
        ]:
            if amount is not None and not (isinstance(amount, Real) and 0 < amount < math.inf):
                raise InputError(f"{option} must be a number above 0, not {amount!r}.")
        kind = PROTOCOLS[self.protocol]
        if self.rtol is not None and (kind.IN_TIME or not kind.NESTED):
            raise InputError(
                "rtol needs the halving protocol, whose intervals cover. Leave one out."
            )

    def lay_out(self, data: Dataset, replicates: int) -> tuple[Layout, list[Cell]]:
        protocol = PROTOCOLS[self.protocol].of_replicates(replicates)
        if self.max_rows or self.budget:
            protocol = protocol.limited(self.max_rows, MOST_TEST_ROWS)
        layout = protocol.on_data(data, self.seed)
        cells = [cell for cell in layout.cells if _replicate(cell) < replicates]
        if self.whole is None:
            return layout, cells
        levels = {n: level for level, n in enumerate(layout.sizes)}
        cells = [c for c in cells if _replicate(c) < self.whole or levels[c.n] < _TOP_SIZES]
        return layout, [c for c in cells if levels[c.n] <= _TOP_SIZES or c.block < _FEW_BLOCKS]


class _OutOfTime(Exception):
    pass


def first_look(cells: Cells, schedule: Schedule, n_jobs: int | None = None) -> Aggregate | None:
    """The first replicate, up to the size that a few seconds reach. None if it is not needed.

    Its cells are among those of the whole run, which finds them in the store.
    """
    layout, wanted = schedule.lay_out(cells.data, schedule.replicates)
    sizes = layout.sizes[: _MOST_SIZES if schedule.budget else None]
    splits = layout.splits([cell for cell in wanted if cell.n in sizes])
    is_stored = len(cells.confirm(splits, n_jobs)) == len(splits)
    if is_stored or schedule.replicates == 1 or not layout.protocol.NESTED:
        return None
    count = FEWEST_WINDOWS if layout.protocol.IN_TIME else 1
    seconds = min(_FIRST_LOOK_SECONDS, (schedule.budget or math.inf) / 10)
    deadline, outcomes = time.monotonic() + seconds, Outcomes[Cell]()
    for stage in _stages([s for s in splits if _replicate(s.cell) < count], by_replicate=False):
        outcomes |= cells.obtain([split for split in stage if split.cell not in outcomes], n_jobs)
        if time.monotonic() > deadline:
            break
    with suppress(InputError):  # so few models may all have failed
        return Aggregate(
            layout.protocol, cells.data, outcomes, schedule.noise_std, schedule.pos_label
        )
    return None


def measure_in_rounds(
    cells: Cells, schedule: Schedule, n_jobs: int | None = None, progress: Progress | None = None
) -> Iterator[Aggregate]:
    """The measurement after each round. Without `rtol` there is one round."""
    deadline = schedule.started + _SHARE_FOR_TRAINING * (schedule.budget or math.inf)
    outcomes = Outcomes[Cell]()
    replicates, smallest = (
        schedule.replicates,
        [0] * schedule.replicates,
    )  # each one's smallest size
    while True:
        layout, wanted = schedule.lay_out(cells.data, replicates)
        wanted = [cell for cell in wanted if cell.n >= smallest[_replicate(cell)]]
        notes = []
        if schedule.budget:
            splits = layout.splits([c for c in wanted if c.n in layout.sizes[:_MOST_SIZES]])
            cells.confirm(splits, n_jobs)  # once, on all of them, and not on each small stage
            stages = _stages(splits, by_replicate=not layout.protocol.IN_TIME and not outcomes)
            outcomes = _in_time(cells, stages, outcomes, deadline, n_jobs, progress)
            notes = _left_out(schedule.budget, [split.cell for split in splits], list(outcomes))
        else:
            outcomes |= cells.obtain(
                layout.splits([c for c in wanted if c not in outcomes]), n_jobs, progress
            )
        found = Aggregate(
            layout.protocol, cells.data, outcomes, schedule.noise_std, schedule.pos_label
        )
        if schedule.max_rows == layout.sizes[0]:
            found.warnings.append(
                f"No model was trained on more than max_rows = {schedule.max_rows:,} of the "
                f"{len(cells.data) - cells.data.test_rows:,} rows. What is said of larger sizes "
                "is a forecast."
            )
        found.warnings += cells.notes + notes
        goes_on = (
            schedule.rtol
            and not notes
            and _goes_on(found, schedule.rtol, replicates, schedule.max_replicates)
        )
        yield found
        if not goes_on:
            return
        more = min(FOLDS, schedule.max_replicates - replicates)
        least = _best_smallest_size(found.measurement, more) if replicates >= FOLDS else 0
        smallest += [least] * more
        replicates += more


def _best_smallest_size(measured: Measurement, more: int) -> int:
    """Down to which size further replicates cut the variance of C at the top most, per row trained.

    Each of the top sizes trains on the whole pool once, in 1, 2, 4 or 8 blocks.
    """
    index, shares = measured.capacity_weights(measured.n[-1])
    if measured.clearly_positive(index):
        shares = shares / measured.values[index]
    replicates = np.asarray(measured.freedom)[index] + 1
    cuts = (shares**2 * measured.between[index, index] * more / (replicates + more))[::-1]
    chords = int(np.argmax(cuts.cumsum() / np.arange(2, len(cuts) + 2))) + 1
    return int(measured.n[-1 - chords])


def _replicate(cell: Cell) -> int:
    return cell.bootstrap * FOLDS + cell.fold


def _stages(splits: Sequence[Split], by_replicate: bool) -> list[list[Split]]:
    """Parts of the work that each leave a whole curve: first more sizes, then more replicates.

    Those start with their top two sizes, where the noise is largest and the advice is decided.
    """
    sizes = sorted({split.cell.n for split in splits})
    first = [split for split in splits if not by_replicate or _replicate(split.cell) < FOLDS]
    stages = [
        [
            s
            for s in first
            if s.cell.block < 2 ** (top - sizes.index(s.cell.n)) and s.cell.n <= sizes[top]
        ]
        for top in range(2, len(sizes))
    ]
    later = defaultdict(list)
    for split in splits:
        if by_replicate and _replicate(split.cell) >= FOLDS:
            later[split.cell.n < sizes[-2], _replicate(split.cell)].append(split)
    return stages + [later[key] for key in sorted(later)]


def _in_time(
    cells: Cells,
    stages: list[list[Split]],
    known: Outcomes,
    deadline: float,
    n_jobs: int | None,
    progress: Progress | None,
) -> Outcomes:
    """The outcomes of the last stage that ends in time."""
    started = time.monotonic()

    def watch(done: float, total: float) -> None:
        if progress:
            progress(min(time.monotonic(), deadline) - started, deadline - started)
        if time.monotonic() > deadline and done < total:
            raise _OutOfTime

    for stage in stages[-1:] if known else stages:
        try:
            known |= cells.obtain([s for s in stage if s.cell not in known], n_jobs, watch)
        except _OutOfTime:
            break
    if not known:
        raise InputError("The budget ran out before three sizes were trained. Allow more time.")
    return known


def _left_out(budget: float, wanted: list[Cell], done: list[Cell]) -> list[str]:
    top, replicates = max(cell.n for cell in done), len(set(map(_replicate, done)))
    larger = sorted({cell.n for cell in wanted if cell.n > top})
    fewer = len(set(map(_replicate, wanted))) - replicates
    short = set(map(_replicate, set(wanted) - set(done))) & set(map(_replicate, done))
    parts = [f"n = {', '.join(f'{n:,}' for n in larger)}"] if larger else []
    if fewer:
        parts.append(f"{fewer} more replicate(s)")
    if short and not larger:
        parts.append(f"the smaller sizes of {len(short)} replicate(s)")
    if not parts:
        return []
    allowed = f"{budget:.3g} s" if budget < 90 else duration(budget)
    return [
        f"The budget of {allowed} reached n = {top:,} with {replicates} replicates. "
        f"It left out {' and '.join(parts)}."
    ]


def _goes_on(found: Aggregate, rtol: float, replicates: int, most: int) -> bool:
    """Whether to add replicates. If `rtol` is out of reach, a warning says why."""
    top = found.measurement.capacity(found.measurement.n[-1])
    precision = (top.high - top.low) / 2 / abs(top.value) if top.value else math.inf
    between, rows = found.measurement.variances(
        found.measurement.weights(*found.measurement.capacity_weights(found.measurement.n[-1]))
    )
    helps = replicates < FOLDS or between > rows
    if precision > rtol and (replicates >= most or not helps):
        reason = "max_replicates is spent" if helps else "only more rows would help"
        found.warnings.append(
            f"After {replicates} replicates, C at the largest size is known to "
            f"±{precision:.0%}, short of rtol = {rtol:g}: {reason}."
        )
    return precision > rtol and helps and replicates < most
