"""Plans played out over rounds of buying and measuring: `python -m benchmarks.pilots.play`.

After each purchase the buyer learns whether the goal is truly met, and else measures again. Every
purchase is rounded to a size that was measured, and there is money for 16 times the pilot. Waste is
what is spent beyond the rows that the goal needs and one round; all of it, if the goal is missed.
Sizes and costs are counted in pilots.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
import pandas as pd

from benchmarks.pilots.measured import LEAST_FALL, UNSEEN_FOLD, Curve, Series, read_series
from benchmarks.printing import show
from benchmarks.published_curves import Task
from benchmarks.simple_laws import power_law

SIZES = np.array([1, 1.5, 2, 3, 4, 6, 8, 12, 16])
# The goals that can be reached are the true values at these sizes.
NEEDED_SIZES = np.geomspace(1.5, 16, 7, endpoint=False) * 1.15
# The others are these shares of the best true shortfall.
UNREACHABLE_SHARES = np.array([0.95, 0.85, 0.7])
# The trouble of one more round.
ROUND_COSTS = (0.25, 0.5, 1)

# From the latest curve, the goal's shortfall and the present size, to the size to buy up to.
Buyer = Callable[[Curve, float, float], float]


def by_plan(curve: Curve, goal: float, size: float) -> float:
    pilot_rows = curve.rows / size
    value = float(curve.metric.value(goal))
    plan = curve.plan(value, cost_per_row=1 / pilot_rows, max_cost=SIZES[-1] - size)
    return plan.next_rows / pilot_rows


def by_power_law(curve: Curve, goal: float, size: float, gives_up: bool) -> float:
    enough = SIZES[(_power_law_at_sizes(curve, size) <= goal) & (size < SIZES)]
    if len(enough):
        return enough[0]
    return size if gives_up else SIZES[-1]


@cache
def _power_law_at_sizes(curve: Curve, size: float) -> np.ndarray:
    measured = curve.shortfall
    rows = SIZES * curve.rows / size
    return power_law(Task("", 1.0 * measured.n, measured.levels, None, rows, math.nan))


def by_factor(curve: Curve, goal: float, size: float, factor: float) -> float:
    return factor * size


BUYERS: dict[str, Buyer] = {
    "the plan": by_plan,
    "a power law, which gives up": partial(by_power_law, gives_up=True),
    "a power law, which goes on": partial(by_power_law, gives_up=False),
    **{f"always {factor:g} times": partial(by_factor, factor=factor) for factor in (1.5, 2, 4, 16)},
}


def goals_of(series: Series) -> Iterator[tuple[float, float]]:
    """Yield each goal that takes at least 1.5 pilots, with the size that it truly needs."""
    pilot_rows = series.pilots[0].rows
    sizes = np.geomspace(1, SIZES[-1], 200)
    true = series.truth(sizes * pilot_rows)
    baselines = [curve.hints.baseline for curve in (series.pilots[0], *series.chain)]
    loosest = min((1 - LEAST_FALL) * true[0], *baselines)
    for goal in (*series.truth(NEEDED_SIZES * pilot_rows), *(true.min() * UNREACHABLE_SHARES)):
        needed = min(sizes[true <= goal], default=math.inf)
        if goal < loosest and needed >= 1.5:
            yield goal, needed


def play(buyer: Buyer, series: Series, goal: float, needed: float) -> dict:
    """Buy until the goal is met or the buyer stops, and return the outcome."""
    curves = [series.pilots[0], *series.chain]
    step = 0
    rounds = 0
    while SIZES[step] < min(needed, SIZES[-1]):
        wanted = buyer(curves[step], goal, SIZES[step])
        if wanted <= SIZES[step] * 1.001:
            break
        nearest = np.abs(np.log(SIZES / wanted)).argmin()
        step = max(nearest, step + 1)
        rounds += 1

    outcome = {"reachable": needed < math.inf, "met": SIZES[step] >= needed}
    for round_cost in ROUND_COSTS:
        spent = SIZES[step] - 1 + round_cost * rounds
        necessary = needed - 1 + round_cost if outcome["met"] else 0
        outcome[f"waste, round {round_cost:g}"] = spent - necessary
    return outcome


def games(buyers: dict[str, Buyer]) -> Iterator[dict]:
    for series in read_series():
        if not series.chain:
            continue
        for goal, needed in goals_of(series):
            for name, buyer in buyers.items():
                yield {"buyer": name, "fold": series.fold} | play(buyer, series, goal, needed)


def main() -> None:
    table = pd.DataFrame(games(BUYERS))
    is_unseen = table["fold"] == UNSEEN_FOLD
    parts = {
        "All goals": table,
        "Reachable": table[table["reachable"]],
        "Out of reach": table[~table["reachable"]],
        "The unseen fold": table[is_unseen],
        "The unseen fold, reachable": table[is_unseen & table["reachable"]],
    }
    for title, part in parts.items():
        means = part.drop(columns=["fold", "reachable"]).groupby("buyer", sort=False).mean()
        show(f"{title}: {len(part) // len(BUYERS)}", means)


if __name__ == "__main__":
    main()
