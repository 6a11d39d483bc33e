"""Runs whose cells and results a release has recorded in tests/fixtures/released.

To record a new release, with its source on the path: python tests/released/pinned.py FOLDER
"""

import functools
import json
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from torch import nn

from learning_capacity import TorchLearner, estimate_capacity

_rng = np.random.RandomState(0)
X = _rng.randint(-20, 21, (60, 3)) / 8
QUANTITY = X[:, 0] + _rng.randint(-8, 9, 60) / 8
LABEL = np.where(QUANTITY > 0, "yes", "no")
COMMAND = ["estimate", "table.csv", "--target", "label", "--replicates", "2", "--json"]
COMMAND += ["--model", "linear", "--model", "knn", "--out", "report"]
FACTOR = 2


class Shrunk(RegressorMixin, BaseEstimator):
    SHARE = 0.5

    def fit(self, x, y):
        self.slope_ = self.SHARE * np.linalg.lstsq(x, y)[0]
        return self

    def predict(self, x):
        return x @ self.slope_


def stretched(x, power=1):
    return FACTOR * x**power


def network():
    return nn.Sequential(nn.Linear(3, 5), nn.BatchNorm1d(5), nn.ReLU(), nn.Linear(5, 2))


def _torch(factory):
    return TorchLearner(factory, epochs=2, device="cpu")


LIBRARY_MODELS = {
    "weighted classes": (LogisticRegression(class_weight={"yes": 2, "no": 1}), LABEL, {}),
    "forest": (RandomForestClassifier(3), LABEL, {}),
    "pipeline": (make_pipeline(StandardScaler(), KNeighborsClassifier(3)), LABEL, {}),
    "groups": (Ridge(), QUANTITY, {"groups": np.arange(60) // 3}),
    "paper": (Ridge(), QUANTITY, {"protocol": "paper"}),
    "module": (_torch(network()), LABEL, {}),
    "module in a pipeline": (make_pipeline(StandardScaler(), _torch(network())), LABEL, {}),
}
# Their keys hold bytecode, which differs between versions of Python.
OWN_CODE = {
    "own class": (Shrunk(), QUANTITY, {}),
    "own function": (
        make_pipeline(FunctionTransformer(functools.partial(stretched, power=3)), Ridge()),
        QUANTITY,
        {},
    ),
    "factory": (_torch(network), LABEL, {}),
}


def run_in_python(name, store):
    model, y, options = (LIBRARY_MODELS | OWN_CODE)[name]
    with warnings.catch_warnings(action="ignore"):
        result = estimate_capacity(model, X, y, replicates=2, n_jobs=1, cache=store, **options)
    return {"curve": result.curve.to_dict("list"), "regime": result.regime}


def run_command(folder):
    table = pd.DataFrame(X, columns=["a", "b", "c"]).assign(label=LABEL)
    table.to_csv(folder / "table.csv", index=False)
    command = [sys.executable, "-m", "learning_capacity", *COMMAND]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)


if __name__ == "__main__":
    home = Path(sys.argv[1])
    results = {name: run_in_python(name, home / "store") for name in LIBRARY_MODELS | OWN_CODE}
    results |= {"command": run_command(home), "python": list(sys.version_info[:2])}
    (home / "results.json").write_text(json.dumps(results, indent=1) + "\n")
