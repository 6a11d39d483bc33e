"""How far the metrics' intervals can be trusted.

python -m benchmarks.metrics [coverage] [in_time]

`in_time` needs its table in $LEARNING_CAPACITY_DATA.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from benchmarks.light_learners import Logistic, Ridge
from benchmarks.pilots.tables import read
from benchmarks.printing import print_header, print_row
from benchmarks.samples import labels_from
from learning_capacity import estimate_capacity
from learning_capacity.learners.scikit.named import build_model

DATASETS = 300
ROWS = 640
FEATURES = 10
SCORED_SIZES = [ROWS * 4 // 5, ROWS // 5]
TRUE_DRAWS = 500
MODELS = {"classification": Logistic, "regression": Ridge}


def draw(rng, rows, task):
    """Draw from a linear teacher. A quarter of the labels are positive."""
    x = rng.standard_normal((rows, FEATURES))
    signal = 1.5 * x.sum(1) / np.sqrt(FEATURES)
    if task == "classification":
        return x, labels_from(signal - 1.5, rng)
    return x, signal + rng.standard_normal(rows)


def scores_by_scikit_learn(seed, n, task):
    """Train one model on n rows, and score it on 10,000 new ones."""
    rng = np.random.default_rng([1, seed])
    model = MODELS[task]().fit(*draw(rng, n, task))
    x, y = draw(rng, 10_000, task)
    if task == "regression":
        predicted = model.predict(x)
        return {
            "rmse": metrics.root_mean_squared_error(y, predicted),
            "mae": metrics.mean_absolute_error(y, predicted),
            "r2": metrics.r2_score(y, predicted),
        }
    p = model.predict_proba(x)[:, 1]
    logit = np.log(p / (1 - p))[:, None]
    calibrated = LogisticRegression(C=1e6).fit(logit, y).predict_proba(logit)
    return {
        "log_loss": metrics.log_loss(y, p),
        "calibrated_loss": metrics.log_loss(y, calibrated),
        "brier": metrics.brier_score_loss(y, p),
        "accuracy": metrics.accuracy_score(y, p > 0.5),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, p > 0.5),
        "f1": metrics.f1_score(y, p > 0.5),
        "roc_auc": metrics.roc_auc_score(y, p),
        "average_precision": metrics.average_precision_score(y, p),
    }


def true_values(task):
    """Return each metric's mean over training sets, with a row for each size."""
    means = []
    for n in SCORED_SIZES:
        draws = (delayed(scores_by_scikit_learn)(seed, n, task) for seed in range(TRUE_DRAWS))
        means.append(pd.DataFrame(Parallel(-1)(draws)).mean())
    return pd.DataFrame(means, index=SCORED_SIZES)


def intervals_of(seed, task, replicates, truth):
    """Return a row for each metric and size of one run: whether it covers, and its width."""
    warnings.simplefilter("ignore")
    x, y = draw(np.random.default_rng([0, seed]), ROWS, task)
    result = estimate_capacity(
        MODELS[task](), x, y, replicates=replicates, n_jobs=1, progress=False
    )
    rows = []
    for name in truth.columns:
        curve = result.metric(name).curve.set_index("n")
        for n in SCORED_SIZES:
            low, high = curve.loc[n, ["low", "high"]]
            rows.append([name, n, low <= truth.loc[n, name] <= high, high - low])
    return pd.DataFrame(rows, columns=["metric", "n", "covers", "width"])


def coverage():
    """Print how often an interval holds the true value, with ten replicates and with three."""
    top, lower = SCORED_SIZES
    print_header("Metric", f"n = {top}", f"n = {lower}", f"3 replicates, n = {top}", "Wider by")
    for task in MODELS:
        truth = true_values(task)
        means = {}
        for replicates in (10, 3):
            runs = (
                delayed(intervals_of)(seed, task, replicates, truth) for seed in range(DATASETS)
            )
            means[replicates] = pd.concat(Parallel(-1)(runs)).groupby(["metric", "n"]).mean()
        for name in truth.columns:
            of_ten = means[10].loc[name]
            of_three = means[3].loc[name]
            shares = [*of_ten["covers"][SCORED_SIZES], of_three["covers"][top]]
            widening = of_three["width"][top] / of_ten["width"][top]
            print_row(f"`{name}`", *(f"{share:.1%}" for share in shares), f"{widening:.2f}")


def in_time():
    """Compare `order` with a forward test that is written out here."""
    table = read("user-files/bike_sharing_hourly.csv.gz")
    x = table.drop(columns=["target", "time"])
    y = table["target"]
    model = build_model("linear", x, "regression")  # it has no randomness, so both can agree
    times = pd.to_datetime(table["time"])
    # The loop below has no guard against duplicates either.
    result = estimate_capacity(model, x, y, order=times, independent=True, progress=False)
    edges = np.linspace(len(y) * 2 // 3, len(y), 11).astype(int)
    windows = np.split(np.arange(len(y)), edges)[1:-1]
    for n, value in result.metric().curve[["n", "value"]].itertuples(index=False):
        errors = []
        for window in windows:
            past = slice(window[0] - n, window[0])
            predicted = model.fit(x[past], y[past]).predict(x.iloc[window])
            errors += list(y[window] - predicted)
        print(f"{n} rows: RMSE {value:.2f}; by hand {np.sqrt(np.mean(np.square(errors))):.2f}")
    print(result.advice)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"coverage": coverage, "in_time": in_time}
    for part in sys.argv[1:] or parts:
        parts[part]()
