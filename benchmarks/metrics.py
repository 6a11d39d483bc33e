"""How far the metrics' intervals can be trusted.

python benchmarks/metrics.py [coverage] [in_time]

`in_time` needs its table in $LEARNING_CAPACITY_DATA.
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from learning_capacity import estimate_capacity
from learning_capacity.learners.scikit.named import build_model

DATA_SETS, ROWS, FEATURES = 300, 640, 10
QUIET = {"progress": False}


def table(name, target="target"):
    frame = pd.read_csv(Path(os.environ["LEARNING_CAPACITY_DATA"], name))
    return frame.drop(columns=target), frame[target]


def draw(rng, rows, classify):
    """A linear teacher. A quarter of the labels are positive."""
    x = rng.standard_normal((rows, FEATURES))
    signal = 1.5 * x.sum(1) / np.sqrt(FEATURES)
    noise = rng.logistic(size=rows) if classify else rng.standard_normal(rows)
    return x, (signal - 1.5 + noise > 0).astype(int) if classify else signal + noise


def logistic(x, y, x_test, seed):
    x, x_test = (np.c_[np.ones(len(rows)), rows] for rows in (x, x_test))
    w = np.zeros(x.shape[1])
    for _ in range(7):
        p = special.expit(x @ w)
        w -= np.linalg.solve(x.T * (p - p * p) @ x + np.eye(len(w)), x.T @ (p - y) + w)
    return special.expit(np.outer(x_test @ w, [-1, 1]))


def least_squares(x, y, x_test, seed):
    return x_test @ np.linalg.solve(x.T @ x, x.T @ y)


def scored_by_scikit_learn(seed, n, classify):
    """One model, on 10,000 new rows."""
    rng = np.random.default_rng([1, seed])
    train, (x, y) = draw(rng, n, classify), draw(rng, 10_000, classify)
    if not classify:
        guess = least_squares(*train, x, 0)
        return {
            "rmse": metrics.root_mean_squared_error(y, guess),
            "mae": metrics.mean_absolute_error(y, guess),
            "r2": metrics.r2_score(y, guess),
        }
    p = logistic(*train, x, 0)[:, 1]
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


def covered(seed, classify, truth):
    warnings.simplefilter("ignore")
    x, y = draw(np.random.default_rng([0, seed]), ROWS, classify)
    result = estimate_capacity(logistic if classify else least_squares, x, y, n_jobs=1, **QUIET)
    curves = {name: result.metric(name).curve.set_index("n") for name in truth.columns}
    return {
        (name, n): curve.low[n] <= truth[name][n] <= curve.high[n]
        for name, curve in curves.items()
        for n in truth.index
    }


def coverage():
    """How often an interval holds the metric's mean over training sets, on endless test rows."""
    run, sizes = Parallel(-1), [ROWS * 4 // 5, ROWS // 5]
    for classify in (True, False):
        fits = [
            run(delayed(scored_by_scikit_learn)(s, n, classify) for s in range(500)) for n in sizes
        ]
        truth = pd.DataFrame([pd.DataFrame(scores).mean() for scores in fits], sizes)
        found = pd.DataFrame(run(delayed(covered)(s, classify, truth) for s in range(DATA_SETS)))
        for name in truth.columns:
            shares = " | ".join(f"{found[name, n].mean():.1%}" for n in sizes)
            print(f"| `{name}` | {shares} |", flush=True)


def in_time():
    """`order` against a forward test that is written out here."""
    x, y = table("user-files/bike_sharing_hourly.csv.gz")
    time, x = pd.to_datetime(x["time"]), x.drop(columns="time")
    model = build_model("boosting", x, "regression")
    result = estimate_capacity(model, x, y, order=time, **QUIET)
    edges = np.linspace(len(y) * 2 // 3, len(y), 11).astype(int)
    windows = np.split(np.arange(len(y)), edges)[1:-1]
    for n, value in result.metric().curve[["n", "value"]].itertuples(index=False):
        errors = []
        for test in windows:
            past = slice(test[0] - n, test[0])
            guess = model.fit(x[past], y[past]).predict(x.iloc[test])
            errors += list(y[test] - guess)
        print(f"{n} rows: RMSE {value:.2f}; by hand {np.sqrt(np.mean(np.square(errors))):.2f}")
    print(result.advice)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (coverage, in_time)}
    for name in sys.argv[1:] or parts:
        parts[name]()
