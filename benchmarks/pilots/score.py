"""The forecast against its trend alone: `python -m benchmarks.pilots.score`.

Each curve is forecast by the networks whose training left out its data set.
"""

import math
from dataclasses import replace

import pandas as pd
from scipy import optimize

from benchmarks import lcdb_curves
from benchmarks.pilots.kept import FOLDS, blind_to, fold_of, read_series
from learning_capacity.estimate.forecast.features import Hints

FACTORS = (2, 4, 8, 16)
FALLING = 0.02  # a curve that falls by less has no size to find
UNSEEN_FOLD = 4  # no setting was chosen with this one in view
METHODS = {"the trend alone": lambda fold: (), "the forecast": blind_to}


def on_pilots():
    """A row for each method, pilot, metric and multiple of the pilot's rows."""
    for series in read_series():
        fold = fold_of(series.table)
        for method, networks in METHODS.items():
            for curve in (replace(one, networks=networks(fold)) for one in series.pilots[:3]):
                for factor in FACTORS:
                    about = {"method": method, "factor": factor, "fold": fold}
                    yield about | scored(curve, series.truth, factor * curve.rows)


def scored(curve, truth, n):
    true, (value, low, high) = float(truth(n)), curve.forecaster.forecast(n)
    likely = optimize.brentq(lambda u: curve.forecaster.chance(n, u) - 0.8, value, high, rtol=1e-3)
    row = {"error": abs(math.log(value / true)), "covers": low <= true <= high}
    row |= {"width": math.log(high / low), "80% met": true <= likely}
    if n == 4 * curve.rows and true < (1 - FALLING) * truth(curve.rows):
        needed = curve.forecaster.rows_for(true)
        row["rows within 2"] = abs(math.log(needed.rows / n)) <= math.log(2)
        row["beyond reach"] = needed.rows > curve.reach
        row["no purchase"] = curve.plan(curve.metric.value(true)).next_rows == curve.rows
    return row


def on_lcdb(curves, family):
    folds, tasks = lcdb_curves.folds(curves, FOLDS), lcdb_curves.cut(curves, fewest=6)
    is_usual = curves.groupby(["openml_id", "learner"]).apply(
        lambda own: own.n.max() > 2000 and own.loss.min() > 0.005
    )
    usual = lcdb_curves.cut(
        curves.set_index(["openml_id", "learner"])[is_usual].reset_index(), fewest=6
    )
    for name, chosen in {"all": tasks, "usual": usual}.items() if family else [("all", tasks)]:
        for method, networks in METHODS.items():
            hints = Hints(family)
            said = [t.forecast(hints=hints, networks=networks(folds[t.data_set])) for t in chosen]
            yield f"{name}: {method}", lcdb_curves.score(chosen, said)


def main():
    table = pd.DataFrame(on_pilots())
    pairs = {(series.table, series.learner) for series in read_series()}
    print(f"{len(pairs)} pairs, {len({table for table, _ in pairs})} data sets")
    for title, own in {
        "Pilots": table,
        "The unseen fold": table[table.fold == UNSEEN_FOLD],
    }.items():
        means = own.drop(columns="fold").set_index(["factor", "method"]).astype(float)
        lcdb_curves.show(title, means.groupby(["factor", "method"]).mean().to_dict("index"))
    lcdb_curves.show("LCDB 1.1 at 4x", dict(on_lcdb(lcdb_curves.read_errors(), "count")))
    lcdb_curves.show("LCDB's log-losses at 4x", dict(on_lcdb(lcdb_curves.read_curves(), "")))


if __name__ == "__main__":
    main()
