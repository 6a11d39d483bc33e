"""Do the intervals cover, and is the advice right, on hard problems?

`python -m benchmarks.trust FOLDER` scores the problems that the constants were tuned on, and with
`--apart` those kept apart. The folder keeps the measured curves, so a second run trains nothing.
"""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.hard_problems import APART, TUNING, Problem
from benchmarks.printing import show
from benchmarks.trust_runs import Run, interpolated, runs, truth
from learning_capacity.advice.findings import NEAR, WORTHWHILE_SHARE, default_threshold, finding_of

KINDS = ["U", "C", "gain", "forecast", "rows_for", "rows_to_gain"]
# A curve that falls by less than this share over 4 times the rows has no size to find.
LEAST_FALL = 0.005


class Estimate(NamedTuple):
    """One interval of one run, beside the truth. Numbers of rows are logarithms."""

    kind: str
    # The metric, the size, or both.
    which: str
    truth: float
    value: float
    low: float
    high: float


def estimates(run: Run, true: pd.DataFrame) -> Iterator[Estimate]:
    loss = run.curves["log_loss"].shortfall
    top = loss.n[-1]
    true_capacity = interpolated(true["capacity"])
    for n in loss.n[-3:]:
        yield Estimate("C", f"{top / n:.0f}", true_capacity(n), *loss.capacity(n))

    for name, curve in run.curves.items():
        true_at = interpolated(true[name])
        measured = curve.shortfall
        forecaster = curve.forecaster
        for from_top in (1, 4):
            index = len(measured.n) - from_top
            level = measured.level(index)
            yield Estimate("U", f"{name} {from_top}", true_at(measured.n[index]), *level)
        yield Estimate("gain", name, true_at(top) - true_at(2 * top), *forecaster.gain())
        yield Estimate("forecast", name, true_at(4 * top), *forecaster.forecast(4 * top))
        fall = 1 - true_at(4 * top) / true_at(top)
        if fall > LEAST_FALL:
            rows_for = forecaster.rows_for(true_at(4 * top))
            rows_to_gain = forecaster.rows_to_gain(fall * measured.levels[-1])
            yield Estimate("rows_for", name, math.log(4 * top), *np.log(rows_for))
            yield Estimate("rows_to_gain", name, math.log(4 * top), *np.log(rows_to_gain))


def judged_advice(run: Run, true: pd.DataFrame) -> Iterator[dict]:
    """Judge the finding for each metric whose true gain is clear of the threshold."""
    for name, curve in run.curves.items():
        true_at = interpolated(true[name])
        true_fall = 1 - true_at(2 * curve.present) / true_at(curve.present)
        gain = true_fall / WORTHWHILE_SHARE
        if 1 / NEAR <= gain <= NEAR:
            continue
        finding = finding_of(curve, default_threshold(curve))
        cannot_tell = finding == "cannot tell"
        is_wrong = not cannot_tell and (finding == "more data pays") != (gain > 1)
        yield {"metric": name, "gain": gain, "wrong": is_wrong, "cannot tell": cannot_tell}


def score(problems: list[Problem], folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a row for each problem and interval, and one for each problem and metric's advice."""
    intervals = []
    advice = []
    for problem in problems:
        true = truth(problem, folder)
        for run in runs(problem, folder):
            about = {"problem": problem.name, "warned": run.has_warned}
            intervals += [about | estimate._asdict() for estimate in estimates(run, true)]
            advice += [about | judged for judged in judged_advice(run, true)]
    by_interval = pd.DataFrame(intervals).groupby(["problem", "kind", "which"], sort=False)
    by_metric = pd.DataFrame(advice).groupby(["problem", "metric"], sort=False)
    return by_interval.apply(summarise), by_metric.mean()


@np.errstate(invalid="ignore")
def summarise(intervals: pd.DataFrame) -> pd.Series:
    error = intervals["value"] - intervals["truth"]
    covers = intervals["truth"].between(intervals["low"], intervals["high"])
    rmse = np.sqrt(np.mean(error**2))
    return pd.Series(
        {
            "covers": covers.mean(),
            "covers or warns": (covers | intervals["warned"]).mean(),
            "width over RMSE": (intervals["high"] - intervals["low"]).median() / rmse,
            "within 2": (error.abs() <= math.log(2)).mean(),
            "finite": np.isfinite(intervals["high"]).mean(),
        }
    )


def report(summary: pd.DataFrame, advice: pd.DataFrame) -> None:
    by_problem = summary.groupby(["problem", "kind"], sort=False)
    show("Covers", by_problem["covers"].mean().unstack().reindex(columns=KINDS))
    show("Width over RMSE", by_problem["width over RMSE"].median().unstack()[KINDS[:4]])

    by_kind = summary.groupby("kind")
    overall = {
        "covers": by_kind["covers"].mean(),
        "or warns": by_kind["covers or warns"].mean(),
        "least": by_kind["covers or warns"].min(),
        "width": by_kind["width over RMSE"].median(),
        "widest": by_kind["width over RMSE"].max(),
        "within 2": by_kind["within 2"].mean()[KINDS[4:]],
        "finite": by_kind["finite"].mean()[KINDS[4:]],
    }
    show("Over each problem, metric and size", pd.DataFrame(overall).loc[KINDS])
    show("Advice; the gain is in thresholds", advice)
    show("Advice in all", advice[["wrong", "cannot tell"]].agg(["mean", "max"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--apart", action="store_true")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    report(*score(APART if options.apart else TUNING, options.folder))


if __name__ == "__main__":
    main()
