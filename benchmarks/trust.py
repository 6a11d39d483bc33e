"""Do the intervals cover, and is the advice right, on hard problems?

`python -m benchmarks.trust FOLDER` scores the problems that the constants were tuned on, and with
`--apart` those kept apart. The folder keeps the measured curves, so a second run trains nothing.
"""

import argparse
import math
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.hard_problems import APART, TUNING
from benchmarks.trust_runs import runs, true_curve, truth
from learning_capacity.estimate.advice.decision import NEAR, WORTHWHILE_SHARE
from learning_capacity.estimate.advice.text import Advice
from learning_capacity.estimate.metric_curve import MetricCurve

KINDS = ["U", "C", "gain", "forecast", "rows_for", "rows_to_gain"]
FALLING = 0.005  # a curve that falls by less over 4 times the rows has no size to find


def intervals(run, true):
    """(kind, which, truth, value, low, high) for every interval of one run; rows are logarithms."""
    loss = run.curves["log_loss"]
    top = loss.n[-1]
    for n in loss.n[-3:]:
        yield "C", f"{top / n:.0f}", true_curve(true, "capacity")(n), *loss.capacity(n)
    for name, own in run.curves.items():
        at, forecaster = true_curve(true, name), MetricCurve(name, own).forecaster
        for place in (-1, -4):
            found = own.interval(own.weights(len(own.n) + place))
            yield "U", f"{name} {place}", at(own.n[place]), *found
        yield "gain", name, at(top) - at(2 * top), *forecaster.gain()
        yield "forecast", name, at(4 * top), *forecaster.forecast(4 * top)
        if (share := 1 - at(4 * top) / at(top)) > FALLING:
            yield "rows_for", name, math.log(4 * top), *np.log(forecaster.rows_for(at(4 * top)))
            needed = forecaster.rows_to_gain(share * own.energy[-1])
            yield "rows_to_gain", name, math.log(4 * top), *np.log(needed)


def advice(problem, run, true):
    """The share of wrong answers and of none, for each metric whose true gain is clear."""
    for name, own in run.curves.items():
        at, top = true_curve(true, name), own.n[-1]
        ratio = (1 - at(2 * top) / at(top)) / WORTHWHILE_SHARE
        if not 1 / NEAR <= ratio <= NEAR:
            finding = Advice(MetricCurve(name, own), run.curves["log_loss"], run.diagnosis).finding
            unsure = finding == "cannot tell"
            wrong = not unsure and (finding == "more data pays") != (ratio > 1)
            yield problem.name, name, ratio, wrong, unsure


def score(problems, keep, runs=runs):
    """A row for each problem and interval, and one for each problem and metric's advice."""
    found, advised = [], []
    for problem in problems:
        true = truth(problem.name, keep)
        for run in runs(problem, keep):
            found += [(problem.name, run.warned, *each) for each in intervals(run, true)]
            advised += advice(problem, run, true)
    names = ["problem", "warned", "kind", "which", "truth", "value", "low", "high"]
    table = pd.DataFrame(found, columns=names)
    table["covers"] = table["truth"].between(table["low"], table["high"])
    summary = table.groupby(["problem", "kind", "which"], sort=False).apply(_summed_up)
    advised = pd.DataFrame(advised, columns=["problem", "metric", "gain", "wrong", "cannot tell"])
    return summary, advised.groupby(["problem", "metric"], sort=False).mean()


def _summed_up(own):
    error = own["value"] - own["truth"]
    with np.errstate(invalid="ignore"):
        rmse = np.sqrt(np.mean(error**2))
        return pd.Series(
            {
                "covers": own["covers"].mean(),
                "or warns": (own["covers"] | own["warned"]).mean(),
                "warns": own["warned"].mean(),
                "bias": error.mean() / rmse,
                "width": (own["high"] - own["low"]).median() / rmse,
                "within 2": (error.abs() <= math.log(2)).mean(),
                "finite": np.isfinite(own["high"]).mean(),
            }
        )


def show(summary, advised):
    def table(title, frame):
        print(f"\n{title}\n{frame.to_string(float_format='{:.3f}'.format, na_rep='')}")

    by_kind = summary.groupby(["problem", "kind"], sort=False)
    covers = by_kind["or warns"].mean().unstack().reindex(columns=KINDS)
    table("Covers, or has warned", covers.assign(warns=summary["warns"].groupby("problem").max()))
    table("Covers", by_kind["covers"].mean().unstack().reindex(columns=KINDS))
    table("Width over RMSE", by_kind["width"].median().unstack()[KINDS[:4]])
    kinds = summary.groupby("kind")
    overall = {
        "covers": kinds["covers"].mean(),
        "or warns": kinds["or warns"].mean(),
        "least": kinds["or warns"].min(),
        "under 0.9": kinds["or warns"].agg(lambda own: f"{(own < 0.9).sum()} of {len(own)}"),
        "width": kinds["width"].median(),
        "widest": kinds["width"].max(),
        "within 2": kinds["within 2"].mean()[KINDS[4:]],
        "finite": kinds["finite"].mean()[KINDS[4:]],
    }
    table("Over each problem, metric and size", pd.DataFrame(overall).loc[KINDS])
    table("Advice; the gain is over the threshold", advised)
    table("Advice in all", advised[["wrong", "cannot tell"]].agg(["mean", "max"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--apart", action="store_true")
    asked = parser.parse_args()
    asked.folder.mkdir(parents=True, exist_ok=True)
    show(*score(APART if asked.apart else TUNING, asked.folder))


if __name__ == "__main__":
    main()
