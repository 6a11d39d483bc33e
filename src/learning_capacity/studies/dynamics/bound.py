"""The margin bound on the test error of a network with unit Frobenius norms.

With probability 1 - δ over n training rows, for every such network f̃ of L matrices and every γ
in a grid of K values,

    P(y f̃(x) ≤ 0) ≤ mean ramp(y f̃ / γ) + 2 ℜ / γ + 3 √(ln(2K/δ) / 2n),
    ℜ = B (√(2 L ln 2) + 1) / √n,

where B is the largest norm of a training input and ramp(t) = clip(1 - t, 0, 1). ℜ is Golowich,
Rakhlin and Shamir's bound on the empirical Rademacher complexity (arXiv:1712.06541).
"""

import numpy as np

DELTA = 0.05
# Fixed before any data is seen, so that a union bound pays for the choice of γ.
MARGIN_GRID = 2.0 ** (np.arange(-120, 41) / 4)


def rademacher_complexity(radius: float, matrices: int, rows: int) -> float:
    """Return ℜ. `radius` is B, the largest norm of a training input."""
    return radius * (np.sqrt(2 * matrices * np.log(2)) + 1) / np.sqrt(rows)


def margin_bounds(margins: np.ndarray, radius: float, matrices: int) -> tuple[float, float]:
    """Return the bound at the smallest of the training rows' margins y f̃, and at the best γ.

    The first is NaN where the rows are not separated. The second gives up on some rows to gain a
    wider margin, and so never rises far above 1.
    """
    rows = len(margins)
    ramp = np.array([np.clip(1 - margins / gamma, 0, 1).mean() for gamma in MARGIN_GRID])
    confidence = 3 * np.sqrt(np.log(2 * len(MARGIN_GRID) / DELTA) / (2 * rows))
    bounds = ramp + 2 * rademacher_complexity(radius, matrices, rows) / MARGIN_GRID + confidence
    # The grid ascends, so the last of these is at the widest γ that no row falls under.
    with_every_row_clear = bounds[margins.min() >= MARGIN_GRID]
    at_smallest_margin = with_every_row_clear[-1] if len(with_every_row_clear) else np.nan
    return float(at_smallest_margin), float(bounds.min())
