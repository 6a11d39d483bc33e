"""The noise on a measured curve: a covariance that can be inverted, weights, and lack of fit.

`energy` is the held-out loss at each training size `n`. A *root* of a covariance is a matrix R for
which it equals R Rᵀ.
"""

import numpy as np
from scipy import linalg, special

# A fit whose p-value is under this does not fit.
LACK_OF_FIT_LEVEL = 0.01
# Estimated correlations are moved towards 0 by this share.
SHRINKAGE = 0.1
# No loss is taken to be known better than this share of the largest.
RESOLUTION = 1e-7
# Standard errors from a few folds miss what the folds share, so they grow by this factor.
_SHARED_NOISE_FACTOR = 4 / 3


def magnitude(energy: np.ndarray) -> float:
    """Return a positive number in the units of the loss."""
    return float(np.abs(energy).max()) or 1.0


def regularised(covariance: np.ndarray | None, energy: np.ndarray) -> np.ndarray | None:
    """Return a positive definite version of the covariance, or None where it says nothing.

    A dense covariance is shrunk in the basis of successive differences and the last level. That
    keeps the variance of each difference, which a ridge on the levels would swamp.
    """
    if covariance is None or not np.any(np.diag(covariance) > 0):
        return None
    variance = np.diag(covariance)
    least_variance = (RESOLUTION * magnitude(energy)) ** 2
    if _is_diagonal(covariance):
        # A standard error of 0 beside positive ones is rounding, or a single run.
        least_variance = max(variance[variance > 0].min(), least_variance)
        return np.diag(np.maximum(variance, least_variance))

    count = len(energy)
    to_steps = np.eye(count) - np.eye(count, k=1)
    to_levels = np.triu(np.ones((count, count)))
    of_steps = to_steps @ covariance @ to_steps.T
    # Keeps the condition number in bounds.
    least_variance = max(least_variance, 1e-10 * variance.max())
    sd = np.sqrt(np.maximum(np.diag(of_steps), least_variance))
    # Shrink the steps' correlations towards the identity, and then go back to levels.
    eigenvalues, eigenvectors = np.linalg.eigh(of_steps / np.outer(sd, sd))
    eigenvalues = (1 - SHRINKAGE) * np.maximum(eigenvalues, 0) + SHRINKAGE
    root = to_levels @ (sd[:, None] * eigenvectors * np.sqrt(eigenvalues))
    return root @ root.T


def roughness(n: np.ndarray) -> np.ndarray:
    """Return rows that take each inner point minus the line in log N through its neighbours."""
    gaps = np.diff(np.log(n))
    share_of_left = (gaps[1:] / (gaps[1:] + gaps[:-1]))[:, None]
    points = np.eye(len(n))
    return points[1:-1] - share_of_left * points[:-2] - (1 - share_of_left) * points[2:]


class Noise:
    """How a fit weighs its residuals, and how it judges them.

    `whiten @ residuals` is what the fit squares. A weighted fit uses the covariance; without
    one it takes the variance to fall as 1/N, and estimates the scale from the residuals.
    """

    def __init__(
        self, n: np.ndarray, energy: np.ndarray, covariance: np.ndarray | None, weighted: bool
    ) -> None:
        self._n = n
        self._energy = energy
        self._covariance = regularised(covariance, energy)
        self.resolution = RESOLUTION * magnitude(energy)

        # Turns residuals into independent standard normal ones, if the errors are known.
        self._standardise = None
        if self._covariance is not None:
            root = np.linalg.cholesky(self._covariance)
            self._standardise = linalg.solve_triangular(root, np.eye(len(n)), lower=True)
        # Standard deviations that are right up to a common factor, if they are not.
        self._assumed_sd = magnitude(energy) * (np.sqrt(n[0] / n) if weighted else np.ones(len(n)))

        self._is_scale_known = weighted and self._standardise is not None
        self.whiten = np.diag(1 / self._assumed_sd)
        if weighted and self._standardise is not None:
            self.whiten = self._standardise

    def root(self) -> np.ndarray | None:
        """Return a root of the covariance, from which to draw noise, or None if it is unknown.

        An error from a few folds may be low by luck, so independent errors are raised to their
        trend in N.
        """
        if self._covariance is None:
            return None
        if not _is_diagonal(self._covariance):
            return np.linalg.cholesky(self._covariance)
        errors = np.sqrt(np.diag(self._covariance))
        log_n = np.log(self._n)
        line = np.polyfit(log_n, np.log(errors), 1)
        return np.diag(_SHARED_NOISE_FACTOR * np.maximum(errors, np.exp(np.polyval(line, log_n))))

    def margin(self, residuals: np.ndarray, degrees_of_freedom: int) -> float:
        """Return the 95% half-width of a whitened residual. Its square bounds a profile.

        Known errors are widened if the residuals scatter more, and never narrowed. Unknown ones are
        estimated from the residuals, for which Student's t allows.
        """
        scatter = float(np.linalg.norm(self.whiten @ residuals) / np.sqrt(degrees_of_freedom))
        if self._is_scale_known:
            return float(special.ndtri(0.975)) * max(scatter, 1.0)
        return float(special.stdtrit(degrees_of_freedom, 0.975)) * max(scatter, RESOLUTION)

    def spread(self, jacobian: np.ndarray, margin: float) -> np.ndarray:
        """Return a root of the parameters' covariance, times the margin. It is always finite.

        `jacobian` has a row for each size, and a column for each parameter. Directions that the
        curve does not determine are left out.
        """
        design = self.whiten @ jacobian
        # Columns of length 1 keep a parameter's units from deciding whether it is determined.
        lengths = np.maximum(np.linalg.norm(design, axis=0), 1e-100)
        _, singular_values, directions = np.linalg.svd(design / lengths, full_matrices=False)
        is_determined = singular_values > 1e-9 * singular_values[0]
        root = directions[is_determined].T / singular_values[is_determined]
        return margin * root / lengths[:, None]

    def lack_of_fit(
        self, residuals: np.ndarray, degrees_of_freedom: int
    ) -> tuple[bool, float | None]:
        """Return whether the residuals exceed the noise, and the χ² p-value if errors are known.

        Otherwise the curve's own roughness stands in for the noise. Real bends count as noise
        there, so it catches only gross misfits and earns no p-value.
        """
        if self._standardise is not None:
            chi_squared = np.sum((self._standardise @ residuals) ** 2)
            p_value = float(special.chdtrc(degrees_of_freedom, chi_squared))
            return p_value < LACK_OF_FIT_LEVEL, p_value
        # An F-test of the residuals' variance against that of the roughness.
        contrasts = roughness(self._n)
        squares = (contrasts @ self._energy) ** 2 / (contrasts**2 @ self._assumed_sd**2)
        of_noise = max(np.mean(squares), RESOLUTION**2)
        of_residuals = np.sum((residuals / self._assumed_sd) ** 2) / degrees_of_freedom
        tail = special.fdtrc(degrees_of_freedom, len(contrasts), of_residuals / of_noise)
        return bool(tail < LACK_OF_FIT_LEVEL), None


def _is_diagonal(covariance: np.ndarray) -> bool:
    return not np.any(covariance - np.diag(np.diag(covariance)))
