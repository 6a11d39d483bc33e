"""Problems on which intervals and advice tend to fail, and their true curves from fresh draws.

The third in `APART` was fixed before any constant was tuned, and is scored only for the report.
"""

# One problem to a line reads best.
# ruff: noqa: E501

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from torch import nn

from learning_capacity import TorchLearner
from learning_capacity.data.arrays import as_dataset
from learning_capacity.estimate.metrics import METRICS
from learning_capacity.estimate.metrics.base import Scored
from learning_capacity.learners.user_model import learner_of
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.cell import Cell, Split

ROWS, TOP = 2000, 1600
TRUE_SIZES = np.round(TOP * 2 ** (np.array([-6, -5, -4, -3, -2, -1, 0, 1, 2, 4]) / 2)).astype(int)
TEST_ROWS, MOST_BLOCKS = 4000, 8


# Light learners, as sklearn's checks would cost more than these fits do.
@dataclass
class Ridge:
    penalty: float = 1e-9

    def fit(self, x, y):
        self.x_mean, self.y_mean = x.mean(0), y.mean()
        x = x - self.x_mean
        self.w = np.linalg.solve(x.T @ x + self.penalty * np.eye(x.shape[1]), x.T @ y)
        return self

    def predict(self, x):
        return (x - self.x_mean) @ self.w + self.y_mean


@dataclass
class Logistic:
    balanced: bool = False

    def fit(self, x, y):
        x, self.classes_ = np.c_[np.ones(len(x)), x], np.arange(2)
        weights = (0.5 / np.array([1 - y.mean(), y.mean()]))[y] if self.balanced else 1.0
        self.w = np.zeros(x.shape[1])
        for _ in range(25):
            p = special.expit(x @ self.w)
            hessian = x.T * (weights * (p - p * p)) @ x + np.eye(len(self.w))
            step = np.linalg.solve(hessian, x.T @ (weights * (p - y)) + self.w)
            self.w -= step
            if step @ step < 1e-5:
                break
        return self

    def predict_proba(self, x):
        return special.expit(np.outer(self.w[0] + x @ self.w[1:], [-1, 1]))


@dataclass
class Gaussians:
    """A Gaussian per class: with one covariance (LDA), or independent features (naive Bayes)."""

    shared: bool

    def fit(self, x, y):
        self.classes_, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        shares = (codes == np.arange(len(counts))[:, None]) / counts[:, None]
        means, prior = shares @ x, np.log(counts)
        centred = x - means[codes]
        if self.shared:
            covariance = centred.T @ centred / (len(x) - len(counts)) + 1e-3 * np.eye(x.shape[1])
            self.linear = np.linalg.solve(covariance, means.T).T
            self.square = np.zeros_like(means)
        else:
            variances = shares @ centred**2 + 0.05
            self.linear, self.square = means / variances, -0.5 / variances
            prior -= np.log(variances).sum(1) / 2
        self.offset = prior - (self.linear * means).sum(1) / 2
        return self

    def predict_proba(self, x):
        return special.softmax(x @ self.linear.T + x**2 @ self.square.T + self.offset, axis=1)


@dataclass
class Network:
    widths: tuple[int, int, int]

    def __call__(self):
        inputs, hidden, outputs = self.widths
        return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def linear(rng, rows, features=20, noise=lambda rng, rows: rng.standard_normal(rows)):
    x = rng.standard_normal((rows, features))
    return x, x.sum(1) / 2 + noise(rng, rows), None


def power_law(rng, rows):
    x = rng.standard_normal((rows, 64)) / np.arange(1, 65)
    return x, x.sum(1) + rng.standard_normal(rows) / 2, None


def grouped(rng, rows, size):
    """Half the variance of the features and of the noise is the group's."""
    groups = np.arange(rows) // size
    own, shared = rng.standard_normal((2, rows, 11))
    mixed = (own + shared[groups]) / np.sqrt(2)
    return mixed[:, 1:], mixed[:, 1:].sum(1) / 3 + mixed[:, 0], groups


def uneven_groups(rng, rows):
    """Groups of about 10 rows and of very unequal sizes, each with an offset of its own."""
    groups = np.repeat(np.arange(rows), rng.geometric(0.1, rows))[:rows]
    own, shared = rng.standard_normal((2, rows, 25))
    x = 0.8 * own[:, 1:] + 0.6 * shared[groups, 1:]
    logit = x.sum(1) / 2 + shared[groups, 0]
    return x, (logit + rng.logistic(size=rows) > 0).astype(int), groups


def zipf_classes(rng, rows):
    shares = 1 / np.arange(1, 13)
    y = rng.choice(12, rows, p=shares / shares.sum())
    centres = np.random.default_rng(0).standard_normal((12, 10))
    return 0.8 * centres[y] + rng.standard_normal((rows, 10)), y, None


def curved(rng, rows, features=12):
    x = rng.standard_normal((rows, features))
    logit = 2 * (x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3] / 2)
    return x, (logit + rng.logistic(size=rows) > 0).astype(int), None


def rare_positives(rng, rows, offset):
    x = rng.standard_normal((rows, 10))
    return x, (x.sum(1) / 2 - offset + rng.logistic(size=rows) > 0).astype(int), None


def coin_flips(rng, rows):
    return rng.standard_normal((rows, 4)), rng.integers(2, size=rows), None


def random_features(rng, rows):
    """Friedman's first function, seen through 100 cosines, with skewed noise."""
    x, fixed = rng.random((rows, 5)), np.random.default_rng(0)
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:] @ [10, 5]
    waves = np.cos(x @ fixed.normal(0, 1.5, (5, 100)) + fixed.uniform(0, 2 * np.pi, 100))
    return waves, y + rng.gamma(2, 0.7, rows), None


@cache
def _table(name):
    folder = Path(os.environ.get("LEARNING_CAPACITY_DATA", "data"), "tables")
    frame = pd.read_csv(next(folder.glob(f"{name}*.csv.gz"))).dropna()
    x, y = frame.iloc[:, :-1].to_numpy(float), frame.iloc[:, -1].to_numpy()
    y = y / y.std() if name == "california" else np.unique(y, return_inverse=True)[1]
    return (x - x.mean(0)) / np.maximum(x.std(0), 1e-9), y


def pilot(rng, rows, name, columns=None):
    """Random rows of a real table, which stands for the population."""
    x, y = _table(name)
    chosen = rng.choice(len(y), rows, replace=False)
    return x[chosen, :columns], y[chosen], None


@dataclass(frozen=True)
class Problem:
    """The advice is in the first of `metrics`. A run on an `ordinary` one should not warn."""

    name: str
    sample: Callable[..., Any]
    model: Any
    metrics: tuple[str, ...]
    data_sets: int = 150
    ordinary: bool = True

    @property
    def classify(self):
        return METRICS[self.metrics[-1]].task != "regression"

    @np.errstate(divide="ignore")
    def true_draw(self, seed):
        """Each metric's shortfall at `TRUE_SIZES`, from new training rows and new test rows."""
        pool = TRUE_SIZES[-1]
        x, y, _ = self.sample(np.random.default_rng([1, seed]), pool + TEST_ROWS)
        data, test = as_dataset(x, y, self.classify), pool + np.arange(TEST_ROWS)
        splits = [
            Split(Cell(n, n, 0, 0, b, 0), (b * n + np.arange(n)) % pool, test, 100 * seed + b)
            for n in TRUE_SIZES.tolist()
            for b in range(min(-(-pool // n), MOST_BLOCKS))
        ]
        outcomes = Cells(learner_of(self.model, self.classify), data).obtain(splits, n_jobs=1)
        positive = int(data.ranks.argmax()) if self.classify else 0
        scores = {
            name: [
                METRICS[name].shortfall(METRICS[name].parts(Scored(found, data, positive)).mean())
                for found in outcomes.values()
            ]
            for name in {"log_loss", *self.metrics}
        }
        return pd.DataFrame(scores).groupby(np.array([cell.n for cell in outcomes])).mean()


def on(name, columns=None):
    return partial(pilot, name=name, columns=columns)


def student(rng, rows):
    return rng.standard_t(3, rows)


LOSS, AUC = ("log_loss", "accuracy"), ("roc_auc", "brier")
ACCURACY, RMSE = ("accuracy", "brier"), ("rmse", "mae")
OVERFITTING = TorchLearner(Network((12, 48, 2)), epochs=15, lr=0.2, device="cpu")
SMALL_NETWORK = TorchLearner(Network((10, 32, 7)), epochs=10, lr=0.1, device="cpu")
# fmt: off
TUNING = [
    Problem("least squares", linear, Ridge(), RMSE),
    Problem("least squares, t noise with 3 d.f.", partial(linear, noise=student), Ridge(), RMSE, ordinary=False),
    Problem("ridge, a power-law spectrum", power_law, Ridge(10), RMSE),
    Problem("ridge, 100 groups of 20", partial(grouped, size=20), Ridge(1), RMSE),
    Problem("ridge, 25 groups of 80", partial(grouped, size=80), Ridge(1), RMSE, ordinary=False),
    Problem("LDA, 12 classes of Zipf shares", zipf_classes, Gaussians(shared=True), LOSS, 80),
    Problem("logistic, balanced weights, 8% positives", partial(rare_positives, offset=3.3), Logistic(balanced=True), ("log_loss", "roc_auc", "balanced_accuracy"), 100),
    Problem("logistic, 25% positives", partial(rare_positives, offset=1.5), Logistic(), ("f1", "balanced_accuracy"), 100),
    Problem("10-NN on coin flips", coin_flips, KNeighborsClassifier(10), LOSS, 50),
    Problem("a 12-48-2 network that overfits", curved, OVERFITTING, LOSS, 50),
    Problem("one tree on Adult", on("adult"), DecisionTreeClassifier(), LOSS, 50),
    Problem("logistic on Higgs", on("higgs"), Logistic(), AUC, 80),
    Problem("10-NN on Covertype", on("covertype", 10), KNeighborsClassifier(10, algorithm="brute"), ACCURACY, 50),
    Problem("a pruned tree on California", on("california"), DecisionTreeRegressor(min_samples_leaf=10), RMSE, 50),
]
APART = [
    Problem("ridge on 100 cosines, skewed noise", random_features, Ridge(0.1), RMSE, 100),
    Problem("logistic, 200 uneven groups", uneven_groups, Logistic(), LOSS, 100),
    Problem("least squares, lognormal noise", partial(linear, features=60, noise=lambda rng, rows: rng.lognormal(size=rows)), Ridge(), RMSE, 100, ordinary=False),
    Problem("naive Bayes on Jannis", on("jannis"), Gaussians(shared=False), LOSS, 50),
    Problem("logistic on Adult", on("adult"), Logistic(), AUC, 80),
    Problem("5 trees on Connect-4", on("connect4"), RandomForestClassifier(5), ACCURACY, 50),
    Problem("a 10-32-7 network on Covertype", on("covertype", 10), SMALL_NETWORK, LOSS, 50),
]
# fmt: on
