"""Which cells `estimate_capacity` asks for, round after round, and when it has enough."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from .estimate.advice import replicates_would_help
from .estimate.energy import Aggregate
from .measure import Cells
from .outcome import Outcome
from .progress import Progress
from .protocols import PROTOCOLS
from .protocols.base import FOLDS, Cell


@dataclass(frozen=True)
class Plan:
    """Under any protocol, a replicate is one held-out fold with one seed."""

    protocol: str = "halving"
    replicates: int = 10
    rtol: float | None = None
    max_replicates: int = 100
    seed: int = 0
    noise_std: float | None = None


def measure_in_rounds(
    cells: Cells, plan: Plan, n_jobs: int | None = None, progress: Progress | None = None
) -> Iterator[Aggregate]:
    """The measurement after each round. Without `rtol` there is one round."""
    outcomes: dict[Cell, Outcome] = {}
    data, replicates = cells.data, plan.replicates
    while True:
        protocol = PROTOCOLS[plan.protocol].of_replicates(replicates)
        layout = protocol.on(len(data), seed=plan.seed, groups=data.groups)
        wanted = (c for c in layout.cells if c.bootstrap * FOLDS + c.fold < replicates)
        outcomes |= cells.obtain(
            layout.splits([c for c in wanted if c not in outcomes]), n_jobs, progress
        )
        found = Aggregate(protocol, data, dict(outcomes), plan.noise_std)
        goes_on = plan.rtol and _goes_on(found, plan.rtol, replicates, plan.max_replicates)
        yield found
        if not goes_on:
            return
        replicates = min(replicates + FOLDS, plan.max_replicates)


def _goes_on(found: Aggregate, rtol: float, replicates: int, most: int) -> bool:
    """Whether to add replicates. If `rtol` is out of reach, a warning says why."""
    top = found.measurement.capacity(found.measurement.n[-1])
    precision = (top.high - top.low) / 2 / abs(top.value) if top.value else math.inf
    helps = replicates < FOLDS or replicates_would_help(found.measurement)
    if precision > rtol and (replicates >= most or not helps):
        reason = "max_replicates is spent" if helps else "only more rows would help"
        found.warnings.append(
            f"After {replicates} replicates, C at the largest size is known to "
            f"±{precision:.0%}, short of rtol = {rtol:g}: {reason}."
        )
    return precision > rtol and helps and replicates < most
