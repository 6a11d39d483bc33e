"""Error, coverage and regime of the capacity estimate on problems whose truth is known.

python -m benchmarks.accuracy [--datasets COUNT] [--keep FOLDER]

With --keep, each measurement is saved there and the run can be resumed.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

from benchmarks import problems
from benchmarks.printing import print_header, print_row
from learning_capacity.estimate.forecast.forecaster import Forecaster
from learning_capacity.estimate.laws.sigmoid import fit_sigmoid
from learning_capacity.learners.scikit.learner import ScikitLearner
from learning_capacity.measure.cells import Cells
from learning_capacity.measure.schedule import Schedule
from learning_capacity.measure.training_run import TrainingRun
from learning_capacity.stats.measurement import Measurement
from learning_capacity.stats.regime import find_regime

ROWS = 5120
# The largest and the smallest training set of a run on so many rows.
TOP = 4096
SMALLEST = 64
SCORED_SIZES = (TOP, TOP // 8)
RTOL = 0.25

EXACT = [problems.LeastSquaresProblem(), problems.LogisticProblem(), problems.RidgeProblem()]
FOREST = problems.ForestProblem()
COIN_FLIPS = [
    problems.CoinFlips("10-NN", KNeighborsClassifier(10)),
    problems.CoinFlips("10 trees", RandomForestClassifier(10)),
]


class Run(NamedTuple):
    loss: Measurement
    # The sum of all its models' training rows.
    rows_trained: int


def measure(problem, seed, rows=ROWS, protocol="halving", replicates=10, rtol=None) -> Run:
    """Measure the problem's model on the dataset of this seed."""
    data = problem.sample(np.random.default_rng(seed), rows)
    cells = Cells(ScikitLearner(problem.model), data)
    training = TrainingRun(cells, n_jobs=1, noise_std=None if data.classes else 1.0)
    schedule = Schedule(protocol=protocol, replicates=replicates, seed=seed)
    models = training.measure(replace(schedule, rtol=rtol))
    return Run(models.loss, models.cells["n"].sum())


def summarise(intervals, truth):
    """Return the relative RMSE, the coverage, and the median half-width over the RMSE."""
    value, low, high = np.array(intervals).T
    rmse = np.sqrt(np.mean((value - truth) ** 2))
    coverage = np.mean((low <= truth) & (truth <= high))
    return rmse / truth, coverage, np.median(high - low) / 2 / rmse


def quantities(problem, losses):
    """Yield each quantity's name, its interval in each run, and its true value."""
    for n in SCORED_SIZES:
        yield f"C({n})", [loss.capacity(n) for loss in losses], problem.capacity(n)
    if not hasattr(problem, "energy"):
        return
    for n in SCORED_SIZES:
        levels = [loss.level(list(loss.n).index(n)) for loss in losses]
        yield f"U({n})", levels, problem.energy(n)
    gains = [Forecaster.of(loss).gain() for loss in losses]
    yield "gain from doubling", gains, problem.energy(TOP) - problem.energy(2 * TOP)


def print_intervals(measure, datasets):
    print_header("Problem", "Replicates", "Quantity", "RMSE", "Coverage", "Half-width / RMSE")
    for problem in EXACT:
        fixed = [measure(problem, seed) for seed in range(datasets)]
        adaptive = [measure(problem, seed, rtol=RTOL) for seed in range(datasets)]
        cost = 10 * np.mean([run.rows_trained for run in adaptive]) / fixed[0].rows_trained
        for label, runs in {"10": fixed, f"rtol = {RTOL}, costing {cost:.1f}": adaptive}.items():
            for name, intervals, truth in quantities(problem, [run.loss for run in runs]):
                rmse, coverage, width = summarise(intervals, truth)
                figures = (f"{rmse:.1%}", f"{coverage:.3f}", f"{width:.2f}")
                print_row(problem.name, label, name, *figures)


def print_regimes(measure, datasets):
    runs = {problem: [measure(problem, seed) for seed in range(datasets)] for problem in EXACT}
    for problem in COIN_FLIPS:
        runs[problem] = [
            measure(problem, seed, 1280, replicates=5) for seed in range(datasets // 8)
        ]
    regimes = ("flat", "growing", "falling", "undetermined")
    print_header("Problem", "Truth", "Datasets", *regimes)
    for problem, of_problem in runs.items():
        named = [find_regime(run.loss) for run in of_problem]
        shares = [f"{named.count(regime) / len(named):.1%}" for regime in regimes]
        print_row(problem.name, problem.regime or "no signal", len(named), *shares)


def papers_estimates(loss):
    """Return C by the paper's fit.

    It is given the true training sizes, so the paper's protocol is not charged for its nominal
    axis. Nor does it get the smallest sizes, where least squares has no finite loss.
    """
    is_used = loss.n >= SMALLEST
    fit = fit_sigmoid(1.0 * loss.n[is_used], loss.levels[is_used], weighted=False)
    return fit.predict(SCORED_SIZES)["capacity"]


def relative_errors(estimates, problem):
    truth = np.array([problem.capacity(n) for n in SCORED_SIZES])
    errors = np.sqrt(np.mean((np.array(estimates) / truth - 1) ** 2, axis=0))
    return " / ".join(f"{error:.0%}" for error in errors)


def print_costs(measure, datasets):
    print_header("Problem", "Datasets", "`paper`: RMSE", "`halving`, 1 replicate", "Fewer rows")
    counts = dict.fromkeys(EXACT, datasets // 5) | {FOREST: datasets // 25}
    for problem, count in counts.items():
        papers = [measure(problem, seed, protocol="paper", replicates=20) for seed in range(count)]
        ours = [measure(problem, seed, replicates=1) for seed in range(count)]
        our_estimates = [[run.loss.capacity(n).value for n in SCORED_SIZES] for run in ours]
        print_row(
            problem.name,
            count,
            relative_errors([papers_estimates(run.loss) for run in papers], problem),
            relative_errors(our_estimates, problem),
            f"{papers[0].rows_trained / ours[0].rows_trained:.1f}×",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=200)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    runs = {}

    def measure_once(problem, *arguments, **keywords):
        key = joblib.hash([problem.name, arguments, keywords])
        path = options.keep and options.keep / f"{key}.pickle"
        if key not in runs and path and path.exists():
            runs[key] = joblib.load(path)
        if key not in runs:
            runs[key] = measure(problem, *arguments, **keywords)
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                joblib.dump(runs[key], path)
        return runs[key]

    for print_table in (print_intervals, print_regimes, print_costs):
        print_table(measure_once, options.datasets)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
