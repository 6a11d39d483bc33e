"""The paper's Eqs. 7 to 9, and the PAC-Bayes theorem.

`eigenvalues` are those of the curvature, the largest first. n is the number of training rows, and
ε the precision of the prior. `squared_distance` is ‖w - w₀‖², from the initial weights to the
trained ones. kl(a ‖ b) is the KL divergence between two coins with those chances.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import optimize, special

_STEPS_PER_E_FOLD = 10  # of the grid of ε
_COARSE_STRIDE = 8  # the search for ε first tries every eighth point of the grid


def epsilon_grid(lowest: float, highest: float) -> np.ndarray:
    """Return the candidates for ε, in factors of e^0.1."""
    # The small term keeps a rounding error from dropping the last step.
    steps = math.floor(_STEPS_PER_E_FOLD * math.log(highest / lowest) + 1e-9)
    return lowest * np.exp(np.arange(steps + 1) / _STEPS_PER_E_FOLD)


def posterior_precision(eigenvalues: Any, n: int, epsilon: float) -> Any:
    """Return the posterior's precision along each eigenvector (Eq. 7)."""
    return 2 * (n - 1) * eigenvalues + epsilon


def effective_dimension(eigenvalues: np.ndarray, n: int, epsilon: float) -> int:
    """Count the directions in which the data weigh at least as much as the prior (Eq. 8)."""
    return int((np.abs(eigenvalues) >= epsilon / (2 * (n - 1))).sum())


def decay_rate(eigenvalues: np.ndarray, n: int, epsilon: float) -> float:
    """Return the largest κ with λ_i ≤ λ_r exp(-κ (i - r)) for all i past the dimension r.

    Where r is 0, Eq. 8's threshold stands for λ_r.
    """
    r = effective_dimension(eigenvalues, n, epsilon)
    last_stiff = eigenvalues[r - 1] if r else epsilon / (2 * (n - 1))
    tail = eigenvalues[r:][eigenvalues[r:] > 0]
    rates = np.log(last_stiff / tail) / np.arange(1, len(tail) + 1)
    return float(rates.min(initial=math.inf))


def analytic_bound(
    eigenvalues: np.ndarray, n: int, epsilon: float, squared_distance: float, unit: float = 1.0
) -> float:
    """Return Eq. 9, with the precisions in its logarithms divided by `unit`.

    The printed form has 1. With ε, as in the KL divergence, the weights' units cancel.
    """
    stiff = eigenvalues[: effective_dimension(eigenvalues, n, epsilon)]
    volume = np.log(posterior_precision(stiff, n, epsilon) / unit).sum()
    kappa = decay_rate(eigenvalues, n, epsilon)
    tail = 2 / kappa if kappa else math.inf
    return float(volume + tail + epsilon * squared_distance) / (4 * (n - 1))


def kl_from_prior(
    eigenvalues: np.ndarray, n: int, epsilon: float, squared_distance: float
) -> float:
    """Return KL(Q ‖ prior) = (Σ (log s + 1/s - 1) + ε ‖w - w₀‖²)/2, where s is Eq. 7 over ε."""
    ratio = posterior_precision(eigenvalues, n, epsilon) / epsilon
    return float((np.log(ratio) + 1 / ratio - 1).sum() + epsilon * squared_distance) / 2


def complexity(kl: float, n: int, position: int, delta: float) -> float:
    """Return the limit on kl(training error ‖ true error), for a prior from a grid.

    The prior at `position` = 1, 2, ... may fail with the chance 6δ/(π² position²). Those chances
    sum to at most δ.
    """
    return (kl + math.log(math.pi**2 * position**2 * n / (6 * delta))) / (n - 1)


def invert_binary_kl(error: float, limit: float) -> float:
    """Return the largest p with kl(error ‖ p) ≤ limit."""

    def excess(p: float) -> float:
        return special.rel_entr(error, p) + special.rel_entr(1 - error, 1 - p) - limit

    nearly_one = 1 - 1e-12  # kl is infinite at 1
    if error >= nearly_one or excess(nearly_one) <= 0:
        return 1.0
    return float(optimize.brentq(excess, error, nearly_one))


def certified_error(
    sampled_error: float, networks: int, sampling_delta: float, limit: float
) -> float:
    """Return the bound on the true error, from the training error of so many drawn networks.

    Chernoff's bound first allows for the sampling, and then the theorem for the training.
    """
    train_error = invert_binary_kl(sampled_error, -math.log(sampling_delta) / networks)
    return invert_binary_kl(train_error, limit)


def best_candidate(limits: Sequence[float], train_error: Callable[[int], float]) -> int:
    """Return the index with the least bound, from a coarse pass and then ever finer steps.

    `limits` are the candidates' complexities. Errors are costly, so a candidate is passed over
    when it would lose even with no training error.
    """
    bounds: dict[int, float] = {}

    def best_after_trying(indices: Sequence[int]) -> int:
        for index in indices:
            if index in bounds or not 0 <= index < len(limits):
                continue
            if not bounds or invert_binary_kl(0, limits[index]) < min(bounds.values()):
                bounds[index] = invert_binary_kl(train_error(index), limits[index])
        return min(bounds, key=bounds.__getitem__)

    best = best_after_trying([*range(0, len(limits), _COARSE_STRIDE), len(limits) - 1])
    stride = _COARSE_STRIDE // 2
    while stride:
        best = best_after_trying([best - stride, best + stride])
        stride //= 2
    return best
