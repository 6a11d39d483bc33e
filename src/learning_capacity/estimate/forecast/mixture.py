"""Quantiles of a mixture of Student's t with 3 degrees of freedom.

Errors of extrapolation are heavy-tailed, and this t describes them.
"""

import numpy as np
from scipy import special

FREEDOM = 3
QUANTILE = float(special.stdtrit(FREEDOM, 0.975))
_LEVELS = np.array([0.5, 0.025, 0.975])[:, None]
_SCORES = QUANTILE * np.array([0, -1, 1])[:, None, None]


def student_share(score: np.ndarray | float) -> np.ndarray:
    """The distribution function, in a closed form that is many times faster than scipy's."""
    x = np.clip(score, -1e100, 1e100) / np.sqrt(FREEDOM)
    return 0.5 + (x / (1 + x * x) + np.arctan(x)) / np.pi


def mixture_quantiles(weights: np.ndarray, centres: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """The median and the ends of the 95% interval (rows), for each column of members."""
    matter = weights > 1e-9 * weights.max()
    weights, centres, scales = weights[matter], centres[matter], scales[matter] + 1e-150
    own = centres + _SCORES * scales
    low, high = own.min(1), own.max(1)

    def excess(x: np.ndarray) -> np.ndarray:
        return weights @ student_share((x[:, None] - centres) / scales) - _LEVELS

    for _ in range(18):
        under = excess(middle := (low + high) / 2) < 0
        low, high = np.where(under, middle, low), np.where(under, high, middle)
    below, above = excess(low), excess(high)
    return low + (high - low) * np.clip(-below / np.maximum(above - below, 1e-300), 0, 1)
