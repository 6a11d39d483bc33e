"""The paper's sigmoid capacity (Eq. 16) and the loss that it implies."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_DECAY_EDGES = np.array([0.0, 3, 9, 20, 40])
_STEP_EDGES = np.array([-80.0, -36, -16, -7, -2.5, 2.5, 7, 16, 36])


def sigmoid_capacity(n: ArrayLike, a: float, b: float, c: float) -> np.ndarray:
    """C(N) = a / (1 + exp(b - c log N))."""
    return a * expit(c * np.log(n) - b)


def sigmoid_energy(n: ArrayLike, a: float, b: float, c: float, floor: float) -> np.ndarray:
    """U(N) = floor + ∫_N^∞ C(m)/m² dm = floor + (a/N) ₂F₁(1, 1/c; 1 + 1/c; -e^b N^-c), c > 0."""
    return floor + a * hypergeometric(b - c * np.log(n), c) / np.asarray(n)


def hypergeometric(log_z: ArrayLike, c: float) -> np.ndarray:
    """₂F₁(1, 1/c; 1 + 1/c; -z) = ∫₀^∞ e^-s expit(c s - log z) ds.

    SciPy's `hyp2f1` fails at and near c = 1, 1/2, 1/3, ..., so the integral is summed instead.
    """
    _, weights, logit = _quadrature(log_z, c)
    return np.sum(weights * expit(logit), axis=(-2, -1))


def _quadrature(log_z: ArrayLike, c: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gauss-Legendre nodes s, weights with e^-s in them, and c s - log z.

    The panels are narrow where the integrand bends: at 0 and around the step at s = log z / c.
    """
    log_z = np.asarray(log_z, dtype=float)[..., None]
    step = np.maximum(log_z / c, 0)
    start = np.zeros_like(step)
    edges = [start + _DECAY_EDGES, step + _DECAY_EDGES, np.maximum(step + _STEP_EDGES / c, 0)]
    ends = np.sort(np.concatenate(edges, axis=-1), axis=-1)[..., None]
    half = np.diff(ends, axis=-2) / 2
    s = ends[..., :-1, :] + half * (1 + _NODES)
    return s, half * _WEIGHTS * np.exp(-s), c * s - log_z[..., None]


@dataclass(frozen=True)
class SigmoidLaw:
    """Values, and gradients in (a, b, c, floor)."""

    a: float
    b: float
    c: float
    floor: float

    def energy(self, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_n = np.log(n)
        s, weights, logit = _quadrature(self.b - self.c * log_n, self.c)
        height = expit(logit)
        slope = weights * height * (1 - height)
        by_a = np.sum(weights * height, axis=(1, 2)) / n
        by_b = -self.a * np.sum(slope, axis=(1, 2)) / n
        by_c = self.a * np.sum(slope * s, axis=(1, 2)) / n - by_b * log_n
        return self.floor + self.a * by_a, np.column_stack([by_a, by_b, by_c, np.ones(len(n))])

    def capacity(self, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        height = sigmoid_capacity(n, 1.0, self.b, self.c)
        slope = self.a * height * (1 - height)
        gradient = np.column_stack([height, -slope, slope * np.log(n), np.zeros(len(n))])
        return self.a * height, gradient
