"""Plans played out over rounds of buying and measuring: `python -m benchmarks.pilots.play`.

After each purchase the buyer learns whether the goal is truly met, and else measures again. Every
purchase is rounded to a size that was measured, and there is money for 16 times the pilot. Waste is
what is spent beyond the rows that the goal needs and one round; all of it, if the goal is missed.
"""

import math
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from benchmarks.forecast import extrapolate, power_law
from benchmarks.lcdb_curves import Task, show
from benchmarks.pilots.kept import blind_to, fold_of, read_series
from benchmarks.pilots.score import FALLING

SIZES = np.array([1, 1.5, 2, 3, 4, 6, 8, 12, 16])  # in pilots, as are all costs
NEEDS = np.geomspace(1.5, 16, 7, endpoint=False) * 1.15
MISSES = (0.95, 0.85, 0.7)  # of the shortfall at 16 times
ROUND_COSTS = (0.25, 0.5, 1)


def by_plan(curve, goal, size):
    pilot = curve.rows / size
    plan = curve.plan(float(curve.metric.value(goal)), 1 / pilot, SIZES[-1] - size)
    return plan.next_rows / pilot


@cache
def law_of(curve, size):
    """At each of the sizes. It is fitted as in `benchmarks.forecast`."""
    own = curve.shortfall
    task = Task(0, own.n * 1.0, own.energy, None, SIZES * curve.rows / size, math.nan)
    return extrapolate(task, power_law, [[0.5, 0.5, 0.5]])


def by_law(curve, goal, size, gives_up):
    enough = SIZES[(law_of(curve, size) <= goal) & (size < SIZES)]
    return enough[0] if len(enough) else size if gives_up else SIZES[-1]


BUYERS = {
    "the plan": by_plan,
    "a power law, which gives up": partial(by_law, gives_up=True),
    "a power law, which goes on": partial(by_law, gives_up=False),
    **{
        f"always {factor:g} times": lambda curve, goal, size, factor=factor: factor * size
        for factor in (1.5, 2, 3, 4, 16)
    },
}


def played(buyer, curves, goal, need):
    """The size at which the buyer stops, and the rounds that it took."""
    place = rounds = 0
    while SIZES[place] < min(need, SIZES[-1]):
        if (wanted := buyer(curves[place], goal, SIZES[place])) <= SIZES[place] * 1.001:
            break
        place, rounds = max(np.abs(np.log(SIZES / wanted)).argmin(), place + 1), rounds + 1
    return SIZES[place], rounds


def games(buyers=BUYERS, folds=range(5)):
    for series in read_series():
        if not series.chain or (fold := fold_of(series.table)) not in folds:
            continue
        curves = [replace(c, networks=blind_to(fold)) for c in [series.pilots[0], *series.chain]]
        fine = np.geomspace(1, 16, 200)
        true = series.truth(fine * curves[0].rows)
        goals = [*series.truth(NEEDS * curves[0].rows), *(true.min() * np.array(MISSES))]
        loosest = min((1 - FALLING) * true[0], *(curve.hints.baseline for curve in curves))
        for goal in (goal for goal in goals if goal < loosest):
            need = min(fine[true <= goal], default=math.inf)
            for name, buyer in buyers.items() if need >= 1.5 else ():
                size, rounds = played(buyer, curves, goal, need)
                row = {"buyer": name, "reachable": need < math.inf, "met": size >= need}
                for cost in ROUND_COSTS:
                    least = need - 1 + cost if row["met"] else 0
                    row[f"waste, round {cost:g}"] = size - 1 + cost * rounds - least
                yield row


def main():
    table = pd.DataFrame(games())
    parts = {"All": table, "Reachable": table[table.reachable], "Missed": table[~table.reachable]}
    for title, own in parts.items():
        means = own.drop(columns="reachable").groupby("buyer", sort=False).mean()
        show(f"{title}: {len(own) // len(BUYERS)} goals", means.to_dict("index"))


if __name__ == "__main__":
    main()
