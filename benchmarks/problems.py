"""Learning problems whose true C(N) is known, with learners light enough to fit a million times."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import linalg, special
from sklearn.ensemble import RandomForestClassifier

from learning_capacity.data.dataset import Dataset
from learning_capacity.learners.scikit.learner import ScikitLearner
from learning_capacity.measure.cells import Cells
from learning_capacity.measure.schedule import Schedule
from learning_capacity.measure.training_run import TrainingRun

TRUTH_SEED = 2**31  # apart from the seeds of the datasets


@dataclass
class Ridge:
    """Ridge regression with no intercept."""

    penalty: float = 0.0

    def fit(self, x, y):
        gram = x.T @ x + self.penalty * np.eye(x.shape[1])
        self.w = linalg.lapack.dposv(gram, x.T @ y)[1]
        return self

    def predict(self, x):
        return x @ self.w


class Logistic:
    """Newton's method. The slight penalty only keeps separable samples finite."""

    def fit(self, x, y):
        self.classes_ = np.arange(2)
        self.w = np.zeros(x.shape[1])
        penalty = 1e-2
        for _ in range(50):
            p = special.expit(x @ self.w)
            hessian = (x.T * (p * (1 - p))) @ x + penalty * np.eye(len(self.w))
            step = linalg.lapack.dposv(hessian, x.T @ (y - p) - penalty * self.w)[1]
            self.w += step
            if step @ step < 1e-8:
                break
        return self

    def predict_proba(self, x):
        return special.expit(np.outer(x @ self.w, [-1, 1]))


class LeastSquaresProblem:
    """20 Gaussian features and unit noise. U and C are exact."""

    name = "least squares"
    features = 20
    model = Ridge()
    regime = "flat"

    def sample(self, rng, rows):
        x = rng.standard_normal((rows, self.features))
        return Dataset(x, x.sum(1) + rng.standard_normal(rows), 0)

    def energy(self, n):
        return 0.5 + self.features / (2 * (n - self.features - 1))

    def capacity(self, n):
        return self.features * n**2 / (2 * (n - self.features - 1) ** 2)


class LogisticProblem:
    """10 Gaussian features and a teacher of unit norm."""

    name = "logistic"
    features = 10
    model = Logistic()
    regime = "flat"

    def sample(self, rng, rows):
        x = rng.standard_normal((rows, self.features))
        return Dataset(x, (rng.random(rows) < special.expit(x[:, 0])).astype(int), 2)

    def capacity(self, n):
        """U - U∞ = p/(2N) + b/N², with b from the exact losses of many fits."""
        return self.features / 2 + 2 * self._second_order() / n

    @cache  # noqa: B019
    def _second_order(self, n=256, fits=4000):
        rng = np.random.default_rng(TRUTH_SEED)
        # A model's loss is an integral over the input along the teacher, and across it.
        nodes, weights = special.roots_hermitenorm(24)
        along, across = np.meshgrid(nodes, nodes, indexing="ij")
        mass = np.outer(weights, weights) / weights.sum() ** 2
        p = special.expit(along)

        def loss(w):
            z = w[0] * along + np.linalg.norm(w[1:]) * across
            return np.sum(mass * (np.logaddexp(0, z) - p * z))

        samples = (self.sample(rng, n) for _ in range(fits))
        mean = np.mean([loss(Logistic().fit(data.x, data.y).w) for data in samples])
        return (mean - loss(np.eye(self.features)[0]) - self.features / (2 * n)) * n**2


class RidgeProblem:
    """96 features with variances 1/i², a teacher of ones, unit noise and penalty 10."""

    name = "power-law ridge"
    features = 96
    model = Ridge(10.0)
    regime = "growing"
    scales = 1 / np.arange(1, features + 1)

    def sample(self, rng, rows):
        x = rng.standard_normal((rows, self.features)) * self.scales
        return Dataset(x, x.sum(1) + rng.standard_normal(rows), 0)

    @cache  # noqa: B019
    def capacity(self, n, draws=300):
        """A narrow central difference of the loss, which is exact over the noise and test rows."""
        rng = np.random.default_rng(TRUTH_SEED)
        small = round(n / 1.1)
        large = round(n * 1.1)

        def loss(x):
            inverse = np.linalg.inv(x.T @ x + 10 * np.eye(self.features))
            squared_error = (10 * inverse.sum(1)) ** 2 + np.diag(inverse - 10 * inverse @ inverse)
            return self.scales**2 @ squared_error / 2

        samples = (self.sample(rng, large).x for _ in range(draws))
        return np.mean([loss(x[:small]) - loss(x) for x in samples]) / (1 / small - 1 / large)


class ForestProblem:
    """10 trees on 4 Gaussian features, with a curved boundary and noisy labels."""

    name = "forest"
    model = RandomForestClassifier(10)
    regime = "growing"

    def sample(self, rng, rows):
        x = rng.standard_normal((rows, 4))
        chance = special.expit(3 * (x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3] / 2))
        return Dataset(x, (rng.random(rows) < chance).astype(int), 2)

    def capacity(self, n):
        return self._reference().capacity(n).value

    @cache  # noqa: B019
    def _reference(self):
        """No formula exists, so this is the same estimator on five times the rows."""
        data = self.sample(np.random.default_rng(TRUTH_SEED), 25_600)
        run = TrainingRun(Cells(ScikitLearner(self.model), data), n_jobs=1)
        return run.measure(Schedule(replicates=10)).loss


class CoinFlips:
    """Labels that have nothing to do with the features."""

    regime = None

    def __init__(self, name, model):
        self.name = f"{name} on coin flips"
        self.model = model

    def sample(self, rng, rows):
        return Dataset(rng.standard_normal((rows, 4)), rng.integers(2, size=rows), 2)
