"""Runs whose cells and results a release has recorded in tests/fixtures/released-FORMAT.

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
import torch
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


def fit_predict(x, y, x_test, seed):
    return Ridge().fit(x, y).predict(x_test)


def adagrad(weights):
    return torch.optim.Adagrad(weights, eps=0.1)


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
OWN_CODE = {
    "own class": (Shrunk(), QUANTITY, {}),
    "own function": (
        make_pipeline(FunctionTransformer(functools.partial(stretched, power=3)), Ridge()),
        QUANTITY,
        {},
    ),
    "factory": (_torch(network), LABEL, {}),
}
# The first release could not run these.
LATER = {
    "function": (fit_predict, QUANTITY, {"order": np.arange(60), "replicates": 4}),
    "three classes": (LogisticRegression(), np.digitize(QUANTITY, [-1, 1]), {"metric": "f1"}),
    "weights": (Ridge(), QUANTITY, {"sample_weight": 1 + np.arange(60) % 2}),
    "optimiser": (TorchLearner(network, epochs=2, device="cpu", optimizer=adagrad), LABEL, {}),
}
MODELS = LIBRARY_MODELS | OWN_CODE | LATER


def run_in_python(name, store):
    model, y, options = MODELS[name]
    with warnings.catch_warnings(action="ignore"):
        result = estimate_capacity(
            model, X, y, n_jobs=1, cache=store, **{"replicates": 2} | options
        )
    return {"curve": result.curve.to_dict("list"), "regime": result.regime}


def run_command(folder):
    table = pd.DataFrame(X, columns=["a", "b", "c"]).assign(label=LABEL)
    table.to_csv(folder / "table.csv", index=False)
    command = [sys.executable, "-m", "learning_capacity", *COMMAND]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)


if __name__ == "__main__":
    home = Path(sys.argv[1])
    results = {name: run_in_python(name, home / "store") for name in MODELS}
    results |= {"command": run_command(home)}
    (home / "results.json").write_text(json.dumps(results, indent=1) + "\n")
