"""The default command's time, against scikit-learn's `learning_curve`.

python -m benchmarks.speed [telco] [large]

`telco` needs its table in $LEARNING_CAPACITY_DATA. Run it on an idle Linux machine. Every time is
that of a whole new process on 2 cores, with its imports.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.pilots.tables import data_folder
from benchmarks.timing import COMMAND, usage_of

ROUNDS = 5
ESTIMATE = [*COMMAND, "estimate", "--jobs", 2, "--out", "report"]
# Five sizes and five folds of three usual models, with no interval, forecast or report.
LEARNING_CURVES = """
import sys
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

x = pd.read_csv(sys.argv[1], na_values=" ").drop(columns="customerID").fillna(0)
y = x.pop("Churn")
prepare = make_column_transformer(
    (StandardScaler(), list(x.select_dtypes("number"))),
    remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
)
boosting = HistGradientBoostingClassifier(
    max_iter=60, max_leaf_nodes=16, min_samples_leaf=10, l2_regularization=10, early_stopping=False
)
for model in (LogisticRegression(max_iter=500), RandomForestClassifier(50), boosting):
    learning_curve(make_pipeline(prepare, model), x, y, scoring="roc_auc", n_jobs=2, shuffle=True)
"""


def telco(folder):
    table = data_folder().resolve() / "user-files/telco_churn.csv"
    ours = [*ESTIMATE, table, "--target", "Churn", "--metric", "roc_auc", "--goal", 0.86]
    peer = [sys.executable, "-c", LEARNING_CURVES, table]
    rounds = []
    for _ in range(ROUNDS):  # they take turns, so that all meet the same load
        shutil.rmtree(folder / "report", ignore_errors=True)
        rounds.append([usage_of(command, folder).seconds for command in (peer, ours, ours)])
    of_peer, first, stored = np.median(rounds, axis=0)
    print(f"learning_curve: {of_peer:.1f} s")
    print(f"estimate: {first:.1f} s, {first / of_peer:.2f} of that")
    print(f"estimate, all stored: {stored:.1f} s, {stored / of_peer:.2f} of that")


def large(folder):
    x, y = make_classification(500_000, 20, n_informative=10, flip_y=0.1, random_state=0)
    table = pd.DataFrame(x).add_prefix("x").assign(label=y)
    table.to_csv(folder / "large.csv", index=False, float_format="%.5g")
    seconds, megabytes = usage_of([*ESTIMATE, "large.csv", "--target", "label"], folder)
    print(f"500,000 rows of 20 columns: {seconds:.0f} s, {megabytes:,.0f} MB")


if __name__ == "__main__":
    parts = {"telco": telco, "large": large}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
