"""Student's t with 3 degrees of freedom, as errors of extrapolation are heavy-tailed."""

import numpy as np
from scipy import special

from ...stats.interval import Interval

DEGREES_OF_FREEDOM = 3
# The half-width of its 95% interval.
QUANTILE = float(special.stdtrit(DEGREES_OF_FREEDOM, 0.975))
_BISECTIONS = 18


def student_cdf(score: np.ndarray | float) -> np.ndarray:
    """Return the distribution function, by a closed form that is many times faster than scipy's."""
    x = np.clip(score, -1e100, 1e100) / np.sqrt(DEGREES_OF_FREEDOM)
    return 0.5 + (x / (1 + x * x) + np.arctan(x)) / np.pi


def share_below(x: float, interval: Interval) -> float:
    """Return the probability of at most x, with Student's t on each side of an interval's value."""
    is_above = x > interval.value
    half_width = interval.high - interval.value if is_above else interval.value - interval.low
    if half_width <= 0:
        return float(x >= interval.value)
    return float(student_cdf(QUANTILE * (x - interval.value) / half_width))


def mixture_quantiles(weights: np.ndarray, centres: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return the median, the 2.5% and the 97.5% quantile (rows) of several mixtures (columns).

    `centres` and `scales` have a row for each component, and a column for each mixture.
    """
    matters = weights > 1e-9 * weights.max()
    weights = weights[matters]
    centres = centres[matters]
    scales = scales[matters] + 1e-150  # a scale of 0 would divide by 0
    levels = np.array([0.5, 0.025, 0.975])[:, None]

    def excess(x: np.ndarray) -> np.ndarray:
        """Return each mixture's distribution function at x, less the wanted level."""
        return weights @ student_cdf((x[:, None] - centres) / scales) - levels

    # A mixture's quantile lies between its components' lowest and highest.
    of_components = centres + QUANTILE * np.array([0, -1, 1])[:, None, None] * scales
    low = of_components.min(axis=1)
    high = of_components.max(axis=1)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        is_too_low = excess(middle) < 0
        low = np.where(is_too_low, middle, low)
        high = np.where(is_too_low, high, middle)

    # A secant step ends the search.
    at_low = excess(low)
    rise = np.maximum(excess(high) - at_low, 1e-300)
    return low + (high - low) * np.clip(-at_low / rise, 0, 1)
