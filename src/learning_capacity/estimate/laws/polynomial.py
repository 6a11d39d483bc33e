"""The paper's other fit (Fig. 8): a polynomial in log N, with U decreasing and C increasing.

U is the held-out loss with N training rows, and C = -N² dU/dN is the learning capacity. `energy` is
U.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from scipy import linalg, optimize, special

from ...stats.interval import Interval
from ..noise import Noise
from .fit_result import Band, CurveFit, status_and_message, too_few_sizes

HIGHEST_ORDER = 7
FEWEST_SIZES = 4
# The range of sizes is cut into so many pieces, and C must increase on each.
_PIECES = 32
# For a plateau, C must be level over this last factor of N. There, the slope of log C on log N
# must be under the first limit, and the upper end of its interval under the second.
_PLATEAU_SPAN = 8.0
_STEEPEST_PLATEAU = 0.1
_STEEPEST_PLATEAU_AT_UPPER_END = 0.25


@dataclass(frozen=True, eq=False)
class PolynomialLaw:
    """U = Σ p_j P_j(x), with Legendre's P_j, and x = log N mapped onto [-1, 1].

    A polynomial says nothing outside the measured range, so there C keeps its value at the end.
    """

    coefficients: np.ndarray
    smallest: float
    largest: float

    def basis(self, n: np.ndarray, derivative: int = 0) -> np.ndarray:
        """Return each P_j, or a derivative of it in log N, with a row for each size."""
        half_range = np.log(self.largest / self.smallest) / 2
        x = np.log(n / self.smallest) / half_range - 1
        series = legendre.legder(np.eye(len(self.coefficients)), derivative, scl=1 / half_range)
        return legendre.legval(x, series).T

    def energy(self, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return U at these sizes, and its gradient."""
        nearest_inside = np.clip(n, self.smallest, self.largest)
        _, capacity_gradient = self.capacity(n)
        # Under a constant C, U changes as C/N.
        beyond_the_range = (1 / n - 1 / nearest_inside)[:, None] * capacity_gradient
        gradient = self.basis(nearest_inside) + beyond_the_range
        return gradient @ self.coefficients, gradient

    def capacity(self, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return C at these sizes, and its gradient."""
        nearest_inside = np.clip(n, self.smallest, self.largest)
        gradient = -nearest_inside[:, None] * self.basis(nearest_inside, derivative=1)
        return np.maximum(gradient @ self.coefficients, 0.0), gradient  # 0 may round to below 0


def fit_polynomial(
    n: np.ndarray,
    energy: np.ndarray,
    covariance: np.ndarray | None = None,
    *,
    weighted: bool = True,
) -> CurveFit:
    """Fit by constrained least squares, at order 7 or at two less than the number of sizes.

    The band is the unconstrained fit's, laid around the constrained one. With `weighted=False`
    the covariance serves only to test for lack of fit.
    """
    if len(n) < FEWEST_SIZES:
        return too_few_sizes("polynomial", FEWEST_SIZES, len(n))
    order = min(HIGHEST_ORDER, len(n) - 2)
    noise = Noise(n, energy, covariance, weighted)
    unfitted = PolynomialLaw(np.zeros(order + 1), smallest=n[0], largest=n[-1])
    design = unfitted.basis(n)
    try:
        coefficients, binding_constraints = _least_squares_in_cone(
            design=noise.whiten @ design,
            # Counted from the last loss, which the constant term gets back below.
            target=noise.whiten @ (energy - energy[-1]),
            constraints=_constraints(unfitted),
        )
    except (RuntimeError, np.linalg.LinAlgError):
        return CurveFit(
            "failed", "The polynomial fit did not converge, so the plateau is not identified."
        )
    coefficients[0] += energy[-1]

    residuals = energy - design @ coefficients
    # Each constraint that binds gives one degree of freedom back to the residuals.
    degrees_of_freedom = len(n) - (order + 1) + min(binding_constraints, order)
    misfits, p_value = noise.lack_of_fit(residuals, degrees_of_freedom)
    spread = noise.spread(design, noise.margin(residuals, degrees_of_freedom))
    law = PolynomialLaw(coefficients, smallest=n[0], largest=n[-1])
    band = Band(law, spread, noise.resolution)
    plateau = None if misfits else _plateau(band, n)

    status, message = status_and_message("polynomial", misfits, plateau)
    parameters = {f"p{degree}": float(value) for degree, value in enumerate(coefficients)}
    return CurveFit(
        status,
        message,
        parameters={"order": float(order), **parameters},
        lack_of_fit_p=p_value,
        plateau=plateau,
        band=band,
    )


def _constraints(law: PolynomialLaw) -> np.ndarray:
    """Return rows G such that G p ≥ 0 makes C positive at the smallest size, and increasing.

    With primes for derivatives in log N, C = -N U' and C' = -N (U' + U''). A polynomial is positive
    wherever its Bernstein coefficients are, so the constraint holds between the nodes too.
    """
    degree = len(law.coefficients) - 2
    powers = np.arange(degree + 1)
    nodes = (powers / degree)[:, None]
    bernstein = special.comb(degree, powers) * nodes**powers * (1 - nodes) ** (degree - powers)

    sizes = np.geomspace(law.smallest, law.largest, _PIECES * degree + 1)
    growth = -law.basis(sizes, derivative=1) - law.basis(sizes, derivative=2)
    rows = [-law.basis(np.array([law.smallest]), derivative=1)]
    for start in range(0, _PIECES * degree, degree):
        rows.append(np.linalg.solve(bernstein, growth[start : start + degree + 1]))
    return np.vstack(rows)


def _least_squares_in_cone(
    design: np.ndarray, target: np.ndarray, constraints: np.ndarray
) -> tuple[np.ndarray, int]:
    """Minimise |design p - target| under constraints p ≥ 0, and count the constraints that bind.

    In the coordinates R p of design = QR this is a projection onto a cone, and its dual is
    non-negative least squares.
    """
    q, r = np.linalg.qr(design)
    normals = linalg.solve_triangular(r, constraints.T, trans="T")
    normals /= np.linalg.norm(normals, axis=0)
    unconstrained = q.T @ target
    length = np.linalg.norm(unconstrained) or 1.0
    multipliers, _ = optimize.nnls(normals, -unconstrained / length, maxiter=50 * normals.shape[1])
    solution = linalg.solve_triangular(r, unconstrained + length * normals @ multipliers)
    return solution, int(np.count_nonzero(multipliers))


def _plateau(band: Band, n: np.ndarray) -> Interval | None:
    """Return C at the largest size, if C is clearly level before it and known within a factor 2."""
    if n[-1] < _PLATEAU_SPAN * n[0]:
        return None
    sizes = np.array([n[-1] / _PLATEAU_SPAN, n[-1]])
    (at_start, at_end), (start_gradient, end_gradient) = band.law.capacity(sizes)
    last = band.table(sizes).iloc[-1]
    if at_start <= 0 or last.capacity_high >= 2 * last.capacity_low:
        return None

    log_span = np.log(_PLATEAU_SPAN)
    slope = np.log(at_end / at_start) / log_span
    slope_gradient = (end_gradient / at_end - start_gradient / at_start) / log_span
    upper_end = slope + np.linalg.norm(slope_gradient @ band.spread)
    if slope > _STEEPEST_PLATEAU or upper_end > _STEEPEST_PLATEAU_AT_UPPER_END:
        return None
    return Interval(float(last.capacity), float(last.capacity_low), float(last.capacity_high))
