"""Error, coverage and regime of the capacity estimate on problems whose truth is known.

python benchmarks/accuracy.py [--keep FOLDER]

With --keep, each measurement is saved there and the run can be resumed.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[1]))
from benchmarks import problems
from learning_capacity.estimate.forecast.forecaster import Forecaster
from learning_capacity.estimate.laws.sigmoid import fit_sigmoid
from learning_capacity.learners.scikit.learner import ScikitLearner
from learning_capacity.measure.cells import Cells
from learning_capacity.measure.schedule import Schedule
from learning_capacity.measure.training_run import TrainingRun
from learning_capacity.stats.regime import find_regime

ROWS, TOP, SMALLEST, RTOL = 5120, 4096, 64, 0.25
SIZES = (TOP, TOP // 8)
EXACT = [problems.LeastSquaresProblem(), problems.LogisticProblem(), problems.RidgeProblem()]
FOREST = problems.ForestProblem()
COINS = [
    problems.CoinFlips("10-NN", KNeighborsClassifier(10)),
    problems.CoinFlips("10 trees", RandomForestClassifier(10)),
]


def measure(problem, seed, rows=ROWS, keep=None, **options):
    """Each round's measurement and the rows trained by then, on the data set of this seed."""
    path = keep and keep / f"{joblib.hash([problem.name, seed, rows, options])}.pickle"
    if path and path.exists():
        return joblib.load(path)
    data = problem.sample(np.random.default_rng(seed), rows)
    run = TrainingRun(Cells(ScikitLearner(problem.model), data), 1, None if data.classes else 1.0)
    schedule = Schedule(seed=seed, **{"replicates": 10} | options)
    rounds = [run.measure(replace(schedule, rtol=None))]
    if schedule.rtol:
        rounds.append(run.measure(schedule))
    found = [(each.loss, each.cells["n"].sum()) for each in rounds]
    if path:
        joblib.dump(found, path)
    return found


def summarise(intervals, truth):
    """The relative RMSE, the coverage, and the median half-width over the RMSE."""
    value, low, high = np.array(intervals).T
    rmse = np.sqrt(np.mean((value - truth) ** 2))
    return rmse / truth, np.mean((low <= truth) & (truth <= high)), np.median(high - low) / 2 / rmse


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def intervals_table(runs):
    header("Problem", "Replicates", "Quantity", "RMSE", "Coverage", "Half-width / RMSE")
    for problem, found in runs.items():
        used = np.mean([5 * len(rounds) + 5 for rounds in found])
        cost = np.mean([10 * rounds[-1][1] / rounds[0][1] for rounds in found])
        for label, which in [("10", 0), (f"rtol = {RTOL}: {used:.1f}, costing {cost:.1f}", -1)]:
            measured = [rounds[which][0] for rounds in found]
            cases = [
                (f"C({n})", [m.capacity(n) for m in measured], problem.capacity(n)) for n in SIZES
            ]
            if hasattr(problem, "energy"):
                for n, place in zip(SIZES, (-1, -4), strict=True):
                    energies = [m.interval(m.contrast(len(m.n) + place)) for m in measured]
                    cases.append((f"U({n})", energies, problem.energy(n)))
                gains = [Forecaster.of(m).gain() for m in measured]
                cases.append(
                    ("gain from doubling", gains, problem.energy(TOP) - problem.energy(2 * TOP))
                )
            for quantity, intervals, truth in cases:
                rmse, coverage, width = summarise(intervals, truth)
                row(problem.name, label, quantity, f"{rmse:.1%}", f"{coverage:.3f}", f"{width:.2f}")


def regime_table(measured):
    regimes = ("flat", "growing", "falling", "undetermined")
    header("Problem", "Truth", "Data sets", *regimes)
    for problem, measurements in measured.items():
        found = [find_regime(measurement) for measurement in measurements]
        shares = (f"{found.count(regime) / len(found):.1%}" for regime in regimes)
        row(problem.name, problem.regime or "no signal", len(found), *shares)


def cost_table(counts, keep):
    header(
        "Problem",
        "Data sets",
        "`paper`: RMSE at both sizes",
        "`halving`, 1 replicate",
        "Fewer rows trained",
    )
    for problem, count in counts.items():
        printed = [
            measure(problem, s, keep=keep, protocol="paper", replicates=20)[0] for s in range(count)
        ]
        ours = [measure(problem, s, keep=keep, replicates=1)[0] for s in range(count)]
        # On the true training size, so the paper protocol is not charged for its nominal axis.
        # Nor for sizes under halving's smallest, where least squares has no finite loss.
        fits = (
            fit_sigmoid(1.0 * m.n[m.n >= SMALLEST], m.levels[m.n >= SMALLEST], weighted=False)
            for m, _ in printed
        )
        estimates = [
            [fit.predict(SIZES)["capacity"] for fit in fits],
            [[m.capacity(n).value for n in SIZES] for m, _ in ours],
        ]
        truth = np.array([problem.capacity(n) for n in SIZES])
        errors = np.sqrt(np.mean((np.array(estimates) / truth - 1) ** 2, axis=1))
        shown = (f"{top:.0%} / {lower:.0%}" for top, lower in errors)
        row(problem.name, count, *shown, f"{printed[0][1] / ours[0][1]:.1f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=200)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    count, keep = options.data_sets, options.keep
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
    # The first round of a run with rtol is the run with 10 replicates.
    runs = {p: [measure(p, seed, keep=keep, rtol=RTOL) for seed in range(count)] for p in EXACT}
    intervals_table(runs)
    measured = {problem: [rounds[0][0] for rounds in found] for problem, found in runs.items()}
    for problem in COINS:
        seeds = range(count // 8)
        measured[problem] = [measure(problem, s, 1280, keep, replicates=5)[0][0] for s in seeds]
    regime_table(measured)
    cost_table(dict.fromkeys(EXACT, count // 5) | {FOREST: count // 25}, keep)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
