"""The noise on a measured curve: a covariance that can be inverted, weights, and lack of fit."""

import numpy as np
from scipy import linalg, special

LACK_OF_FIT_LEVEL = 0.01
SHRINKAGE = 0.1  # of estimated correlations, towards 0
_SHARED = 4 / 3
RESOLUTION = 1e-7  # no loss is taken to be known better than this share of the largest


def magnitude(energy: np.ndarray) -> float:
    """A positive number in the units of the loss."""
    return float(np.abs(energy).max()) or 1.0


def regularised(covariance: np.ndarray | None, energy: np.ndarray) -> np.ndarray | None:
    """A positive definite version of the covariance, or None where it says nothing.

    A dense covariance is shrunk in the basis of successive differences and the last level. That
    keeps the variance of each difference, which a ridge on the levels would swamp.
    """
    if covariance is None or not np.any(np.diag(covariance) > 0):
        return None
    variance = np.diag(covariance)
    least = (RESOLUTION * magnitude(energy)) ** 2
    if not np.any(covariance - np.diag(variance)):
        # A standard error of 0 beside positive ones is rounding, or a single run.
        return np.diag(np.maximum(variance, max(variance[variance > 0].min(), least)))
    size = len(energy)
    to_steps = np.eye(size) - np.eye(size, k=1)
    steps = to_steps @ covariance @ to_steps.T
    sd = np.sqrt(np.maximum(np.diag(steps), max(least, 1e-10 * variance.max())))
    values, vectors = np.linalg.eigh(steps / np.outer(sd, sd))
    values = (1 - SHRINKAGE) * np.maximum(values, 0) + SHRINKAGE
    root = np.triu(np.ones((size, size))) @ (sd[:, None] * vectors * np.sqrt(values))
    return root @ root.T


def roughness(n: np.ndarray) -> np.ndarray:
    """Rows that take each inner point minus the line in log N through its two neighbours."""
    gaps = np.diff(np.log(n))
    share = (gaps[1:] / (gaps[1:] + gaps[:-1]))[:, None]
    points = np.eye(len(n))
    return points[1:-1] - share * points[:-2] - (1 - share) * points[2:]


class Noise:
    """How a fit weighs its residuals, and how it judges them.

    `whiten @ residuals` is what the fit squares. A weighted fit uses the covariance; without
    one it takes the variance to fall as 1/N, and estimates the scale from the residuals.
    """

    def __init__(
        self, n: np.ndarray, energy: np.ndarray, covariance: np.ndarray | None, weighted: bool
    ) -> None:
        self._n, self._energy = n, energy
        self.resolution = RESOLUTION * magnitude(energy)
        covariance = regularised(covariance, energy)
        self._covariance, self._standardise = covariance, None
        if covariance is not None:
            root = np.linalg.cholesky(covariance)
            self._standardise = linalg.solve_triangular(root, np.eye(len(n)), lower=True)
        self._scale_known = weighted and covariance is not None
        self._sd = magnitude(energy) * (np.sqrt(n[0] / n) if weighted else np.ones(len(n)))
        if weighted and self._standardise is not None:
            self.whiten = self._standardise
        else:
            self.whiten = np.diag(1 / self._sd)

    def root(self) -> np.ndarray | None:
        """Of the covariance. An error from a few folds may be low by luck, and misses what they
        share, so independent ones are raised to their trend in N, and then by a third."""
        if self._covariance is None:
            return None
        errors = np.sqrt(np.diag(self._covariance))
        if np.any(self._covariance - np.diag(np.diag(self._covariance))):
            return np.linalg.cholesky(self._covariance)
        trend = np.polyval(np.polyfit(np.log(self._n), np.log(errors), 1), np.log(self._n))
        return np.diag(_SHARED * np.maximum(errors, np.exp(trend)))

    def margin(self, residuals: np.ndarray, freedom: int) -> float:
        """The 95% half-width of one whitened residual. Its square bounds a profile interval."""
        scatter = float(np.linalg.norm(self.whiten @ residuals) / np.sqrt(freedom))
        if self._scale_known:
            return float(special.ndtri(0.975)) * max(scatter, 1.0)
        return float(special.stdtrit(freedom, 0.975)) * max(scatter, RESOLUTION)

    def spread(self, jacobian: np.ndarray, margin: float) -> np.ndarray:
        """A root of the parameters' covariance, times the margin; finite even if it is singular."""
        design = self.whiten @ jacobian
        lengths = np.maximum(np.linalg.norm(design, axis=0), 1e-100)
        _, singular, directions = np.linalg.svd(design / lengths, full_matrices=False)
        kept = singular > 1e-9 * singular[0]
        return margin * directions[kept].T / singular[kept] / lengths[:, None]

    def lack_of_fit(self, residuals: np.ndarray, freedom: int) -> tuple[bool, float | None]:
        """Whether the residuals exceed the noise, and the χ² p-value where errors are known.

        Otherwise the curve's own roughness stands in for the noise. Real bends count as noise
        there, so it catches only gross misfits and earns no p-value.
        """
        if self._standardise is not None:
            p = float(special.chdtrc(freedom, np.sum((self._standardise @ residuals) ** 2)))
            return p < LACK_OF_FIT_LEVEL, p
        rows = roughness(self._n)
        rough = np.mean((rows @ self._energy) ** 2 / (rows**2 @ self._sd**2))
        ratio = np.sum((residuals / self._sd) ** 2) / freedom / max(rough, RESOLUTION**2)
        return bool(special.fdtrc(freedom, len(rows), ratio) < LACK_OF_FIT_LEVEL), None
