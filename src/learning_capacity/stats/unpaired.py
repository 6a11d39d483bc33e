"""A learning curve of which only the levels and their errors are known."""

import numpy as np
from scipy import sparse

from .measurement import KNOWN, Measurement

# Sizes that are closer than this factor give chords that are mostly noise.
_SHORTEST_SPAN = 1.7
# A point's noise is estimated from so many windows of the curve around it.
_NEARBY_WINDOWS = 8


def measure_unpaired(
    n: np.ndarray,
    levels: np.ndarray,
    stderr: np.ndarray | None = None,
    *,
    covariance: np.ndarray | None = None,
    degrees_of_freedom: float = KNOWN,
    baseline: float | None = None,
) -> Measurement:
    """Add the chords to a curve. With no errors given, they are estimated from its roughness.

    The values are a linear map A of the levels, so their covariance is A Σ Aᵀ.
    """
    if covariance is None:
        if stderr is None:
            stderr, degrees_of_freedom = _noise_from_roughness(n, levels)
        covariance = sparse.diags_array(stderr**2.0)
    ends = _chord_ends(n)
    identity = sparse.eye_array(len(n), format="csr")
    to_chords = np.diff(identity[ends].toarray(), axis=0) / np.diff(1 / n[ends])[:, None]
    to_values = sparse.vstack([identity, to_chords])
    values = to_values @ levels
    covariance = (to_values @ sparse.csr_array(covariance) @ to_values.T).toarray()
    if baseline is not None:  # it is known exactly
        values = np.append(values, baseline)
        covariance = np.pad(covariance, (0, 1))
    return Measurement(
        n=n,
        spans=np.column_stack([n[ends[:-1]], n[ends[1:]]]),
        values=values,
        between=covariance,
        rows=np.zeros_like(covariance),
        freedom=degrees_of_freedom,
    )


def _chord_ends(n: np.ndarray) -> list[int]:
    """Return the positions of at least three sizes that lie far enough apart, up to the largest."""
    ends = [len(n) - 1]
    for index in reversed(range(len(n) - 1)):
        if n[ends[0]] / n[index] >= _SHORTEST_SPAN:
            ends.insert(0, index)
    if len(ends) < 3:
        return [0, len(n) // 2, len(n) - 1]
    return ends


def _noise_from_roughness(n: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, float]:
    """Return each point's standard error, and the degrees of freedom of those estimates.

    A divided difference of high order removes a smooth curve, and leaves the noise.
    """
    is_positive = bool(np.all(levels > 0))
    y = np.log(levels) if is_positive else levels
    log_n = np.log(n)
    order = int(np.clip(len(n) - 2, 2, 4))
    differences = np.eye(len(n))
    for step in range(1, order + 1):
        differences = np.diff(differences, axis=0) / (log_n[step:] - log_n[:-step])[:, None]
    residuals = differences @ y / np.linalg.norm(differences, axis=1)

    # Noise changes along a curve, so each point takes that of the windows around it.
    window_centres = np.arange(len(residuals)) + order / 2
    distances = np.abs(window_centres - np.arange(len(n))[:, None])
    nearby = np.argsort(distances, axis=1, kind="stable")[:, :_NEARBY_WINDOWS]
    noise = np.sqrt(np.mean(residuals[nearby] ** 2, axis=1))
    if is_positive:
        noise *= levels
    # Windows overlap, so they hold about half as many degrees of freedom as their number.
    return noise, max(nearby.shape[1] / 2, 2)


def log_bins(n: np.ndarray, count: int) -> np.ndarray:
    """Return each size's bin, among `count` bins of equal width in log N."""
    positions = np.log(n / n.min()) / np.log(n.max() / n.min())
    return np.rint(positions * (count - 1)).astype(int)


def thinned(
    n: np.ndarray, levels: np.ndarray, covariance: np.ndarray | None, most: int = 200
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Average neighbouring points until a curve has at most `most` of them.

    The cost of fitting a law grows with the square of the number of points.
    """
    if len(n) <= most:
        return n, levels, covariance
    bins = log_bins(n, most)
    is_member = np.unique(bins)[:, None] == bins
    averaging = is_member / is_member.sum(axis=1, keepdims=True)
    if covariance is not None:
        covariance = averaging @ covariance @ averaging.T
    return np.exp(averaging @ np.log(n)), averaging @ levels, covariance
