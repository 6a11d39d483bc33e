"""The paper's sigmoid for the capacity (its Eq. 16), and the loss that it implies.

U is the held-out loss with N training rows, and C = -N² dU/dN is the learning capacity. `energy` is
U.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike
from scipy.special import expit

# `hypergeometric` integrates panel by panel. The panels are narrow where the integrand bends: where
# its exponential decays, and around the step of its sigmoid.
_PANEL_NODES, _PANEL_WEIGHTS = leggauss(12)
_DECAY_EDGES = np.array([0.0, 3, 9, 20, 40])
_STEP_EDGES = np.array([-80.0, -36, -16, -7, -2.5, 2.5, 7, 16, 36])
# Gradients serve only for error bands, so one panel is enough for them.
_GRADIENT_NODES, _GRADIENT_WEIGHTS = leggauss(96)


def sigmoid_capacity(n: ArrayLike, a: float, b: float, c: float) -> np.ndarray:
    """Return C(N) = a / (1 + exp(b - c log N))."""
    return a * expit(c * np.log(n) - b)


def sigmoid_energy(n: ArrayLike, a: float, b: float, c: float, floor: float) -> np.ndarray:
    """Return U(N) = floor + ∫_N^∞ C(m)/m² dm, for c > 0.

    That integral is (a/N) ₂F₁(1, 1/c; 1 + 1/c; -e^b N^-c).
    """
    return floor + a * hypergeometric(b - c * np.log(n), c) / np.asarray(n)


def hypergeometric(log_z: ArrayLike, c: float) -> np.ndarray:
    """Return ₂F₁(1, 1/c; 1 + 1/c; -z) = ∫₀^∞ e^-s expit(c s - log z) ds.

    SciPy's `hyp2f1` fails at and near c = 1, 1/2, 1/3, ..., so the integral is summed instead.
    """
    log_z = np.asarray(log_z, dtype=float)[..., None]
    step = np.maximum(log_z / c, 0)
    edges = [
        np.zeros_like(step) + _DECAY_EDGES,
        step + _DECAY_EDGES,
        np.maximum(step + _STEP_EDGES / c, 0),
    ]
    sorted_edges = np.sort(np.concatenate(edges, axis=-1), axis=-1)[..., None]
    # Gauss-Legendre quadrature. The last two axes are the panels and their nodes.
    half_widths = np.diff(sorted_edges, axis=-2) / 2
    s = sorted_edges[..., :-1, :] + half_widths * (1 + _PANEL_NODES)
    weights = half_widths * _PANEL_WEIGHTS * np.exp(-s)
    return np.sum(weights * expit(c * s - log_z[..., None]), axis=(-2, -1))


@dataclass(frozen=True)
class SigmoidLaw:
    """A sigmoid, with its gradients along four directions that span all changes of its parameters.

    The directions are not a, b, c and the floor themselves. Where C is still a power of N, a change
    of a undoes one of b, and the floor undoes both. Rounding would then decide the error band.
    With h = C/a, these four stay distinct at every shape:

    1. a higher plateau, under the same power of N at small sizes: C gains h²;
    2. an earlier rise to the same plateau: C gains h (1 - h);
    3. a steeper rise through the same point at `anchor`: C gains h (1 - h) log(N / anchor);
    4. a higher U at every size.

    The first three leave U at the size `anchor` as it is.
    """

    a: float
    b: float
    c: float
    floor: float
    anchor: float

    def height(self, n: ArrayLike) -> np.ndarray:
        """Return C as a share of its plateau."""
        return sigmoid_capacity(n, 1.0, self.b, self.c)

    def capacity(self, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return C at these sizes, and its gradient."""
        gradient = np.column_stack([*self._changes_of_capacity(n), np.zeros(len(n))])
        return self.a * self.height(n), gradient

    def energy(self, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return U at these sizes, and its gradient."""
        # U(N) - U(anchor) = ∫ C(m)/m d(log m), from N to the anchor.
        half_widths = np.log(self.anchor / n)[:, None] / 2
        sizes = n[:, None] * np.exp(half_widths * (1 + _GRADIENT_NODES))
        weights = half_widths * _GRADIENT_WEIGHTS / sizes
        changes = np.sum(self._changes_of_capacity(sizes) * weights, axis=-1)
        gradient = np.column_stack([*changes, np.ones(len(n))])
        return sigmoid_energy(n, self.a, self.b, self.c, self.floor), gradient

    def _changes_of_capacity(self, n: np.ndarray) -> np.ndarray:
        """Return how C changes along each of the first three directions."""
        logit = self.c * np.log(n) - self.b
        height = expit(logit)
        rising = height * expit(-logit)
        return np.array([height**2, rising, rising * np.log(n / self.anchor)])
