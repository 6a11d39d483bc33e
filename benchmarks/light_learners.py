"""Learners in plain numpy, as scikit-learn's checks would cost more than these small fits do."""

from dataclasses import dataclass

import numpy as np
from scipy import special
from torch import nn


@dataclass
class Ridge:
    """Ridge regression with an intercept. The default penalty makes it least squares."""

    penalty: float = 1e-9

    def fit(self, x, y):
        self.x_mean = x.mean(0)
        self.y_mean = y.mean()
        x = x - self.x_mean
        self.w = np.linalg.solve(x.T @ x + self.penalty * np.eye(x.shape[1]), x.T @ y)
        return self

    def predict(self, x):
        return (x - self.x_mean) @ self.w + self.y_mean


@dataclass
class Logistic:
    """Logistic regression for two classes, with a unit penalty, by Newton's method."""

    balanced: bool = False

    def fit(self, x, y):
        self.classes_ = np.arange(2)
        x = np.column_stack([np.ones(len(x)), x])
        weights = 1.0
        if self.balanced:
            class_shares = np.array([1 - y.mean(), y.mean()])
            weights = 0.5 / class_shares[y]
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
    """A Gaussian per class: with one `shared` covariance (LDA), or as in naive Bayes."""

    shared: bool

    def fit(self, x, y):
        self.classes_, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        class_averaging = (codes == np.arange(len(counts))[:, None]) / counts[:, None]
        means = class_averaging @ x
        centred = x - means[codes]
        log_prior = np.log(counts)
        if self.shared:
            covariance = centred.T @ centred / (len(x) - len(counts)) + 1e-3 * np.eye(x.shape[1])
            self.linear = np.linalg.solve(covariance, means.T).T
            self.square = np.zeros_like(means)
        else:
            variances = class_averaging @ centred**2 + 0.05
            self.linear = means / variances
            self.square = -0.5 / variances
            log_prior -= np.log(variances).sum(1) / 2
        self.offset = log_prior - (self.linear * means).sum(1) / 2
        return self

    def predict_proba(self, x):
        return special.softmax(x @ self.linear.T + x**2 @ self.square.T + self.offset, axis=1)


@dataclass
class Network:
    """A factory of networks with one hidden layer."""

    inputs: int
    hidden: int
    outputs: int

    def __call__(self):
        return nn.Sequential(
            nn.Linear(self.inputs, self.hidden), nn.ReLU(), nn.Linear(self.hidden, self.outputs)
        )
