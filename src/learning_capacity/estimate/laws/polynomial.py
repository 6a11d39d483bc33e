"""The paper's other fit (Fig. 8): a polynomial in log N, with U decreasing and C increasing."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from scipy import linalg, optimize, special

from ...stats.interval import Interval
from ..noise import Noise
from .fit_result import Band, CurveFit, too_few_sizes, verdict

ORDER = 7
FEWEST_SIZES = 4
PIECES = 32  # of the range, on each of which the constraint is imposed
PLATEAU_SPAN = 8.0  # C must be level over this last factor of N
PLATEAU_SLOPE = (0.1, 0.25)  # limits on d log C / d log N there: its estimate, and its upper end


@dataclass(frozen=True, eq=False)
class PolynomialLaw:
    """U = Σ p_j P_j(x), with Legendre's P_j and x = log N mapped onto [-1, 1].

    A polynomial says nothing outside the measured range, so there C keeps its value at the end.
    """

    coefficients: np.ndarray
    smallest: float
    largest: float

    def basis(self, n: np.ndarray, derivative: int = 0) -> np.ndarray:
        """The derivatives of each P_j in log N."""
        half_range = np.log(self.largest / self.smallest) / 2
        x = np.log(n / self.smallest) / half_range - 1
        series = legendre.legder(np.eye(len(self.coefficients)), derivative, scl=1 / half_range)
        return legendre.legval(x, series).T

    def energy(self, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inside = np.clip(n, self.smallest, self.largest)
        gradient = self.basis(inside) + (1 / n - 1 / inside)[:, None] * self.capacity(n)[1]
        return gradient @ self.coefficients, gradient

    def capacity(self, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inside = np.clip(n, self.smallest, self.largest)
        gradient = -inside[:, None] * self.basis(inside, 1)
        return np.maximum(gradient @ self.coefficients, 0.0), gradient  # 0 may round to below 0


def fit_polynomial(
    n: np.ndarray,
    energy: np.ndarray,
    covariance: np.ndarray | None = None,
    *,
    weighted: bool = True,
) -> CurveFit:
    """Constrained least squares, of order 7 or two less than the number of sizes.

    The band is the unconstrained fit's, laid around the constrained one. With `weighted=False`
    the covariance serves only to test for lack of fit.
    """
    if len(n) < FEWEST_SIZES:
        return too_few_sizes("polynomial", FEWEST_SIZES, len(n))
    order = min(ORDER, len(n) - 2)
    noise = Noise(n, energy, covariance, weighted)
    blank = PolynomialLaw(np.zeros(order + 1), n[0], n[-1])
    design = blank.basis(n)
    try:
        coefficients, binding = _least_squares_in_cone(
            noise.whiten @ design, noise.whiten @ (energy - energy[-1]), _constraints(blank)
        )
    except (RuntimeError, np.linalg.LinAlgError):
        return CurveFit(
            "failed", "The polynomial fit did not converge, so the plateau is not identified."
        )
    coefficients[0] += energy[-1]
    residuals = energy - design @ coefficients
    # Each constraint that binds gives one degree of freedom back to the residuals.
    freedom = len(n) - (order + 1) + min(binding, order)
    misfit, p = noise.lack_of_fit(residuals, freedom)
    spread = noise.spread(design, noise.margin(residuals, freedom))
    band = Band(PolynomialLaw(coefficients, n[0], n[-1]), spread, noise.resolution)
    plateau = None if misfit else _plateau(band, n)
    return CurveFit(
        *verdict("polynomial", misfit, plateau),
        parameters={"order": float(order)}
        | {f"p{j}": float(value) for j, value in enumerate(coefficients)},
        lack_of_fit_p=p,
        plateau=plateau,
        band=band,
    )


def _constraints(law: PolynomialLaw) -> np.ndarray:
    """Rows G such that G p ≥ 0 makes C positive at the smallest size and increasing after it.

    With primes for log N, C = -N U' and C' = -N (U' + U''). A polynomial is positive wherever
    its Bernstein coefficients are, so the constraint holds between the nodes too.
    """
    degree = len(law.coefficients) - 2
    j = np.arange(degree + 1)
    nodes = (j / degree)[:, None]
    bernstein = special.comb(degree, j) * nodes**j * (1 - nodes) ** (degree - j)
    rows = [-law.basis(np.array([law.smallest]), 1)]
    sizes = np.geomspace(law.smallest, law.largest, PIECES * degree + 1)
    growth = -law.basis(sizes, 1) - law.basis(sizes, 2)
    for first in range(0, PIECES * degree, degree):
        rows.append(np.linalg.solve(bernstein, growth[first : first + degree + 1]))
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
    free = q.T @ target
    length = np.linalg.norm(free) or 1.0
    multipliers, _ = optimize.nnls(normals, -free / length, maxiter=50 * normals.shape[1])
    solution = linalg.solve_triangular(r, free + length * normals @ multipliers)
    return solution, int(np.count_nonzero(multipliers))


def _plateau(band: Band, n: np.ndarray) -> Interval | None:
    """C at the largest size, if C is clearly level before it and known within a factor of 2."""
    if n[-1] < PLATEAU_SPAN * n[0]:
        return None
    sizes = np.array([n[-1] / PLATEAU_SPAN, n[-1]])
    capacity, gradient = band.law.capacity(sizes)
    top = band.table(sizes).iloc[-1]
    if capacity[0] <= 0 or top.capacity_high >= 2 * top.capacity_low:
        return None
    rise = np.log(capacity[1] / capacity[0])
    doubt = np.linalg.norm((gradient[1] / capacity[1] - gradient[0] / capacity[0]) @ band.spread)
    if np.any(np.array([rise, rise + doubt]) / np.log(PLATEAU_SPAN) > PLATEAU_SLOPE):
        return None
    return Interval(float(top.capacity), float(top.capacity_low), float(top.capacity_high))
