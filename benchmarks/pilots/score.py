"""The forecast on the pilots, against two rivals: `python -m benchmarks.pilots.score`.

Each curve is forecast by the networks whose training left out its dataset.
"""

import math
from collections.abc import Iterator

import pandas as pd
from scipy import optimize

from benchmarks.pilots.measured import LEAST_FALL, UNSEEN_FOLD, Curve, Series, read_series
from benchmarks.printing import show
from benchmarks.published_curves import Task
from benchmarks.simple_laws import power_law

FACTORS = (2, 4, 8, 16)


def scored(curve: Curve, series: Series, factor: int) -> dict[str, float]:
    """Score one forecast, at a multiple of the pilot's rows."""
    forecaster = curve.forecaster
    n = factor * curve.rows
    true = float(series.truth(n))
    value, low, high = forecaster.forecast(n)
    likely = optimize.brentq(lambda u: forecaster.chance(n, u) - 0.8, value, high, rtol=1e-3)
    scores = {
        "error": abs(math.log(value / true)),
        "too little": value > true,
        "covers": low <= true <= high,
        "better than the interval": true < low,
        "80% met": true <= likely,
    }
    if factor == 4 and true < (1 - LEAST_FALL) * series.truth(curve.rows):
        needed = forecaster.rows_for(true).rows
        scores["rows within 2"] = n / 2 <= needed <= 2 * n
    return scores


def error_of_power_law(curve: Curve, series: Series, factor: int) -> float:
    n = factor * curve.rows
    task = Task(series.table, 1.0 * curve.shortfall.n, curve.shortfall.levels, None, n, math.nan)
    return abs(math.log(power_law(task) / series.truth(n)))


def all_scores() -> Iterator[dict]:
    """Yield a row for each method, pilot, metric and multiple of the pilot's rows."""
    for series in read_series():
        pilots = series.pilots[:3]  # the last is twice as large
        methods = {
            "the forecast": pilots,
            "its trend alone": [curve.uncorrected() for curve in pilots],
            "from 10 trainings": series.few_trainings,
        }
        for factor in FACTORS:
            about = {"fold": series.fold, "factor": factor}
            for method, curves in methods.items():
                for curve in curves:
                    yield about | {"method": method} | scored(curve, series, factor)
            error = error_of_power_law(pilots[0], series, factor)
            yield about | {"method": "a power law", "error": error}


def main() -> None:
    pairs = {(series.table, series.learner) for series in read_series()}
    print(f"{len(pairs)} pairs, of {len({table for table, _ in pairs})} datasets")
    table = pd.DataFrame(all_scores()).set_index(["factor", "method"]).astype(float)
    parts = {"All pilots": table, "The unseen fold": table[table["fold"] == UNSEEN_FOLD]}
    for title, part in parts.items():
        show(title, part.drop(columns="fold").groupby(["factor", "method"]).mean())


if __name__ == "__main__":
    main()
