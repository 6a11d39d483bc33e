"""The least-squares search for a sigmoid.

It runs over *shapes*. A shape is a pair: the logit of C/a at the largest size, and log c. U is
linear in a and in the floor, so those two are solved exactly for each shape. That removes the long
valley in which a search over all four parameters stalls.

U is the held-out loss with N training rows, and C = -N² dU/dN is the learning capacity. `energy` is
U.

The sigmoid is C = a / (1 + exp(b - c log N)), with the plateau a and the steepness c. The *floor*
is the limit of U.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize
from scipy.special import expit

from ...stats.interval import Interval
from .sigmoid_law import SigmoidLaw, hypergeometric

STEEPNESS_RANGE = (0.05, 8.0)  # of c
LOGIT_RANGE = (-25.0, 60.0)  # of C/a at the largest size

# The search starts from the best few shapes of a coarse grid.
_STARTS = 3
_COARSE_LOGITS = np.array([-15.0, -5, -2.5, -1, 0, 1, 2, 3, 4.5, 6, 9, 13, 20, 35])
_COARSE_STEEPNESS = np.geomspace(0.12, 6, 10)
# From this logit at the smallest size, C is within 0.01% of its plateau everywhere.
_FLAT_LOGIT = 9.2
_NOISY_PAIRS = 500


@dataclass(frozen=True, eq=False)
class Refits:
    """The sigmoids of a curve and of many noisy copies of it. The curve's own comes first.

    Copy i has the parameters `a[i]` and `floor[i]`, and the shape number `shape_of_copy[i]`.
    `logits` and `steepness` list those shapes.
    """

    a: np.ndarray
    floor: np.ndarray
    shape_of_copy: np.ndarray
    logits: np.ndarray
    steepness: np.ndarray
    largest_size: float

    def energies(self, n: np.ndarray) -> np.ndarray:
        """Return U at these sizes, with a row for each copy."""
        shapes = zip(self._logits_at(n), self.steepness, strict=True)
        unit_curves = np.array([hypergeometric(-logits, c) / n for logits, c in shapes])
        return self.floor[:, None] + self.a[:, None] * unit_curves[self.shape_of_copy]

    def capacities(self, n: np.ndarray) -> np.ndarray:
        """Return C at these sizes, with a row for each copy."""
        return self.a[:, None] * expit(self._logits_at(n))[self.shape_of_copy]

    def _logits_at(self, n: np.ndarray) -> np.ndarray:
        return self.logits[:, None] + self.steepness[:, None] * np.log(n / self.largest_size)


class SigmoidSearch:
    """Minimises |whiten @ (energy - U(n))|². Where a method takes `a`, that is held fixed."""

    def __init__(self, n: np.ndarray, energy: np.ndarray, whiten: np.ndarray) -> None:
        self._n = n
        self._energy = energy
        self._log_ratio = np.log(n / n[-1])
        whitened_ones = whiten.sum(axis=1)
        self._to_weighted_mean = whitened_ones @ whiten / (whitened_ones @ whitened_ones)
        # This subtracts a curve's weighted mean before it whitens, which solves for the floor.
        self._centre = whiten - np.outer(whitened_ones, self._to_weighted_mean)
        self._target = self._centre @ (energy - energy[-1])
        self._grid = np.array(
            [(logit, np.log(c)) for c in _COARSE_STEEPNESS for logit in _COARSE_LOGITS]
        )
        self._grid_curves = self._unit_curves(_COARSE_LOGITS, _COARSE_STEEPNESS)

    def best_shape(self) -> np.ndarray:
        """Return the shape with the least cost."""
        shape = min((self._refine(start) for start in self._starts()), key=self._cost)
        logit, log_c = shape
        if logit + np.exp(log_c) * self._log_ratio[0] > _FLAT_LOGIT:
            # All flat shapes fit alike. Rounding must not choose one, as their error bands differ.
            return np.array([LOGIT_RANGE[1], 0.0])
        return shape

    def law(self, shape: np.ndarray) -> SigmoidLaw:
        """Return the best sigmoid of this shape."""
        logit, log_c = shape
        c = float(np.exp(log_c))
        unit_curve = self._unit_curve(logit, c)
        a = self._best_a(self._centre @ unit_curve)
        return SigmoidLaw(
            a=a,
            b=float(c * np.log(self._n[-1]) - logit),
            c=c,
            floor=float(self._to_weighted_mean @ (self._energy - a * unit_curve)),
            anchor=float(self._n[-1]),
        )

    def plateau_interval(self, best_shape: np.ndarray, margin: float) -> Interval | None:
        """Return the profile interval of a, or None if it spans more than a factor of 2.

        It holds the values of a that cost at most margin² more than the best.
        """
        least_cost = self._cost(best_shape)
        best_a = self.law(best_shape).a
        excess_by_log_ratio = {0.0: -margin}
        shapes = [best_shape]

        def excess(log_ratio: float) -> float:
            # The root of the cost is nearly linear in log a, so the search needs few steps.
            if log_ratio not in excess_by_log_ratio:
                a = best_a * np.exp(log_ratio)
                start = min(*shapes, self._starts(a)[0], key=lambda shape: self._cost(shape, a))
                shapes.append(self._refine(start, a))
                added_cost = max(self._cost(shapes[-1], a) - least_cost, 0)
                excess_by_log_ratio[log_ratio] = np.sqrt(added_cost) - margin
            return excess_by_log_ratio[log_ratio]

        def log_ratio_of_end(limit: float) -> float | None:
            """Return log(a / best a) at one end, or None if that lies beyond `limit`."""
            if excess(limit) <= 0:
                return None
            root = optimize.brentq(excess, 0.0, limit, xtol=1e-6, rtol=0.02)
            return float(np.copysign(max(abs(root), 1e-6), limit))

        upper = log_ratio_of_end(np.log(2))
        if upper is None:
            return None
        lower = log_ratio_of_end(upper - np.log(2))
        if lower is None:
            return None
        return Interval(best_a, float(best_a * np.exp(lower)), float(best_a * np.exp(upper)))

    def refits(self, noise_root: np.ndarray) -> Refits:
        """Fit the curve, and copies of it with the noise `noise_root @ z`, on a fine grid."""
        normal = np.random.RandomState(0).standard_normal((_NOISY_PAIRS, len(noise_root)))
        noise = normal @ noise_root.T
        copies = self._energy + np.vstack([np.zeros(len(noise_root)), noise, -noise])

        # The grid is finest where the rise of C lies within the measured sizes.
        logits = np.r_[-15.0, -6, np.linspace(-4, 6, 21), np.geomspace(7, LOGIT_RANGE[1], 17)]
        steepness = np.geomspace(*STEEPNESS_RANGE, 41)
        unit_curves = self._unit_curves(logits, steepness)
        centred_curves = unit_curves @ self._centre.T
        lengths = np.linalg.norm(centred_curves, axis=1)

        # A copy's best shape is the one on which it has the longest projection.
        projections = copies @ self._centre.T @ (centred_curves / lengths[:, None]).T
        best = projections.argmax(axis=1)
        a = np.maximum(projections.max(axis=1), 0) / lengths[best]
        used_shapes, shape_of_copy = np.unique(best, return_inverse=True)
        return Refits(
            a=a,
            floor=(copies - a[:, None] * unit_curves[best]) @ self._to_weighted_mean,
            shape_of_copy=shape_of_copy,
            logits=logits[used_shapes % len(logits)],
            steepness=steepness[used_shapes // len(logits)],
            largest_size=self._n[-1],
        )

    def _unit_curve(self, logit: float | np.ndarray, c: float) -> np.ndarray:
        """Return U at the measured sizes, for a = 1 and a floor of 0."""
        return hypergeometric(-logit - c * self._log_ratio, c) / self._n

    def _unit_curves(self, logits: np.ndarray, steepness: np.ndarray) -> np.ndarray:
        """Return a row for each shape of a grid, with the logit changing fastest."""
        return np.vstack([self._unit_curve(logits[:, None], c) for c in steepness])

    def _best_a(self, centred_curve: np.ndarray) -> float:
        """Return the least-squares factor on a centred unit curve, which may not be negative."""
        return max(float(centred_curve @ self._target / (centred_curve @ centred_curve)), 0.0)

    def _residuals_of_curve(self, unit_curve: np.ndarray, a: float | None) -> np.ndarray:
        centred_curve = self._centre @ unit_curve
        if a is None:
            a = self._best_a(centred_curve)
        return self._target - a * centred_curve

    def _residuals(self, shape: np.ndarray, a: float | None) -> np.ndarray:
        logit, log_c = shape
        return self._residuals_of_curve(self._unit_curve(logit, np.exp(log_c)), a)

    def _cost(self, shape: np.ndarray, a: float | None = None) -> float:
        return float(np.sum(self._residuals(shape, a) ** 2))

    def _starts(self, a: float | None = None) -> np.ndarray:
        """Return the best shapes of the coarse grid."""
        costs = [np.sum(self._residuals_of_curve(curve, a) ** 2) for curve in self._grid_curves]
        return self._grid[np.argsort(costs, kind="stable")[:_STARTS]]

    def _refine(self, start: np.ndarray, a: float | None = None) -> np.ndarray:
        """Improve a shape by Levenberg-Marquardt."""
        import lmfit  # slow to import, and most commands never fit

        parameters = lmfit.Parameters()
        parameters.add("logit", start[0], min=LOGIT_RANGE[0], max=LOGIT_RANGE[1])
        lowest_log_c, highest_log_c = np.log(STEEPNESS_RANGE)
        parameters.add("log_c", start[1], min=lowest_log_c, max=highest_log_c)

        def shape_of(values: lmfit.Parameters) -> np.ndarray:
            return np.array([values["logit"].value, values["log_c"].value])

        # lmfit's own error bars, which are not used, divide by 0 on a flat curve.
        with np.errstate(invalid="ignore", divide="ignore"):
            result = lmfit.minimize(
                lambda values: self._residuals(shape_of(values), a),
                parameters,
                max_nfev=120,
                ftol=1e-5,
            )
        return min(start, shape_of(result.params), key=lambda shape: self._cost(shape, a))
