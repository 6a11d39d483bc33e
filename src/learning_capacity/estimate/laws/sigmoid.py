"""The paper's sigmoid capacity (Eq. 16), the loss that it implies, and its fit to a curve."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize, special
from scipy.special import expit

from ...stats.interval import Interval
from ..noise import Noise
from .fit_result import Band, CurveFit, too_few_sizes, verdict

__all__ = ["fit_sigmoid", "sigmoid_capacity", "sigmoid_energy"]

FEWEST_SIZES = 5  # four parameters, and one residual to judge them by
STEEPNESS = (0.05, 8.0)  # the range of c
LOGIT = (-25.0, 60.0)  # the range of c log N - b at the largest size
STARTS = 3
_COPIES, _FINE = 500, 0.1
REACHED = 0.8  # the share of a plateau that C must reach within the measured sizes
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_DECAY_EDGES = np.array([0.0, 3, 9, 20, 40])
_STEP_EDGES = np.array([-80.0, -36, -16, -7, -2.5, 2.5, 7, 16, 36])


def sigmoid_capacity(n: ArrayLike, a: float, b: float, c: float) -> np.ndarray:
    """C(N) = a / (1 + exp(b - c log N))."""
    return a * expit(c * np.log(n) - b)


def sigmoid_energy(n: ArrayLike, a: float, b: float, c: float, floor: float) -> np.ndarray:
    """U(N) = floor + ∫_N^∞ C(m)/m² dm = floor + (a/N) ₂F₁(1, 1/c; 1 + 1/c; -e^b N^-c), c > 0."""
    return floor + a * hypergeometric(b - c * np.log(n), c) / np.asarray(n)


def hypergeometric(log_z: ArrayLike, c: float) -> np.ndarray:
    """₂F₁(1, 1/c; 1 + 1/c; -z) = ∫₀^∞ e^-s expit(c s - log z) ds.

    SciPy's `hyp2f1` fails at and near c = 1, 1/2, 1/3, ..., so the integral is summed instead.
    """
    _, weights, logit = _quadrature(log_z, c)
    return np.sum(weights * expit(logit), axis=(-2, -1))


def _quadrature(log_z: ArrayLike, c: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gauss-Legendre nodes s, weights with e^-s in them, and c s - log z.

    The panels are narrow where the integrand bends: at 0 and around the step at s = log z / c.
    """
    log_z = np.asarray(log_z, dtype=float)[..., None]
    step = np.maximum(log_z / c, 0)
    start = np.zeros_like(step)
    edges = [start + _DECAY_EDGES, step + _DECAY_EDGES, np.maximum(step + _STEP_EDGES / c, 0)]
    ends = np.sort(np.concatenate(edges, axis=-1), axis=-1)[..., None]
    half = np.diff(ends, axis=-2) / 2
    s = ends[..., :-1, :] + half * (1 + _NODES)
    return s, half * _WEIGHTS * np.exp(-s), c * s - log_z[..., None]


@dataclass(frozen=True)
class SigmoidLaw:
    """Values, and gradients in (a, b, c, floor)."""

    a: float
    b: float
    c: float
    floor: float

    def energy(self, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_n = np.log(n)
        s, weights, logit = _quadrature(self.b - self.c * log_n, self.c)
        height = expit(logit)
        slope = weights * height * (1 - height)
        by_a = np.sum(weights * height, axis=(1, 2)) / n
        by_b = -self.a * np.sum(slope, axis=(1, 2)) / n
        by_c = self.a * np.sum(slope * s, axis=(1, 2)) / n - by_b * log_n
        return self.floor + self.a * by_a, np.column_stack([by_a, by_b, by_c, np.ones(len(n))])

    def capacity(self, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        height = sigmoid_capacity(n, 1.0, self.b, self.c)
        slope = self.a * height * (1 - height)
        gradient = np.column_stack([height, -slope, slope * np.log(n), np.zeros(len(n))])
        return self.a * height, gradient


def fit_sigmoid(
    n: np.ndarray,
    energy: np.ndarray,
    covariance: np.ndarray | None = None,
    *,
    weighted: bool = True,
) -> CurveFit:
    """Fit U(N) under C = a / (1 + exp(b - c log N)) by Levenberg-Marquardt, with a ≥ 0.

    `weighted=False` is the paper's fit. Its band then comes from refitting the curve with noise.
    """
    if len(n) < FEWEST_SIZES:
        return too_few_sizes("sigmoid", FEWEST_SIZES, len(n))
    noise = Noise(n, energy, covariance, weighted)
    problem = _Problem(n, energy, noise.whiten)
    shape = min((problem.refine(start) for start in problem.starts()), key=problem.cost)
    law = problem.law(shape)
    fitted, jacobian = law.energy(n)
    if not np.all(np.isfinite(jacobian)):
        return CurveFit("failed", "The sigmoid fit overflowed, so the plateau is not identified.")
    freedom = len(n) - 4
    misfit, p = noise.lack_of_fit(energy - fitted, freedom)
    margin = noise.margin(energy - fitted, freedom)
    # A plateau far above every measured C follows from the law's shape, not from the data.
    reached = law.a > 0 and sigmoid_capacity(n[-1], 1.0, law.b, law.c) >= REACHED
    plateau = _profile_interval(problem, shape, margin) if reached and not misfit else None
    band = Band(law, noise.spread(jacobian, margin), noise.resolution)
    if not weighted and (root := noise.root()) is not None:
        spread = special.ndtri(0.975) * np.linalg.pinv(jacobian, 1e-12) @ root
        band = Refitted(law, spread, noise.resolution, problem.refitted(root))
    status, message = verdict("sigmoid", misfit, plateau)
    bound = _bound(law, n)
    return CurveFit(
        status,
        f"{message} It sits on a bound: {bound}." if bound else message,
        parameters={"a": law.a, "b": law.b, "c": law.c, "floor": law.floor},
        lack_of_fit_p=p,
        plateau=plateau,
        bound=bound,
        band=band,
    )


def _bound(law: SigmoidLaw, n: np.ndarray) -> str:
    first, last = sigmoid_capacity(n[[0, -1]], 1.0, law.b, law.c)
    if law.a == 0 or first > 0.99:
        return "C is the same at every size"
    if law.c > 0.98 * STEEPNESS[1]:
        return "C rises as steeply as is allowed"
    return "C is a power of N, with no plateau in sight" if last < 0.01 else ""


@dataclass(frozen=True, eq=False)
class Refitted(Band):
    """A band from the fits to many noisy copies of the curve, which follow the fit to its bounds.

    They come from a grid of shapes, so a band that is finer than that keeps the delta method's.
    `values` gives their U and C at some sizes, and first those of the curve itself.
    """

    values: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

    def table(self, n: np.ndarray) -> pd.DataFrame:
        table = super().table(n)
        for name, draws in zip(("energy", "capacity"), self.values(n), strict=True):
            value, half = table[name].to_numpy(), (table[f"{name}_high"] - table[name]).to_numpy()
            low, high = np.quantile(draws[1:] - draws[0], [0.025, 0.975], axis=0)
            if name == "capacity":  # its noise grows with it, so a low fit must reach further up
                high = np.maximum(high, -low * value / np.maximum(value + low, value / 4 + 1e-300))
            fine = np.where(half < _FINE * np.abs(value), half, 0)
            table[f"{name}_low"] = value - np.maximum(-low, fine)
            table[f"{name}_high"] = value + np.maximum(high, fine)
        return table.assign(capacity_low=table["capacity_low"].clip(lower=0))


class _Problem:
    """Least squares in the shape: (the logit of C/a at the largest size, log c).

    U is linear in a and the floor, so they are solved exactly for each shape. That removes the
    long valley in which a search over all four parameters stalls.
    """

    def __init__(self, n: np.ndarray, energy: np.ndarray, whiten: np.ndarray) -> None:
        self._n, self._energy = n, energy
        self._log_ratio = np.log(n / n[-1])
        level = whiten.sum(axis=1)
        self._mean = level @ whiten / (level @ level)
        self._centre = whiten - np.outer(level, self._mean)
        self._target = self._centre @ (energy - energy[-1])
        logits = np.array([-15.0, -5, -2.5, -1, 0, 1, 2, 3, 4.5, 6, 9, 13, 20, 35])
        steepness = np.geomspace(0.12, 6, 10)
        self._grid = np.array([(logit, np.log(c)) for c in steepness for logit in logits])
        self._grid_curves = np.vstack([self._unit_curve(logits[:, None], c) for c in steepness])

    def _unit_curve(self, logit: float | np.ndarray, c: float) -> np.ndarray:
        return hypergeometric(-logit - c * self._log_ratio, c) / self._n

    def _best_a(self, column: np.ndarray) -> float:
        return max(float(column @ self._target / (column @ column)), 0.0)

    def _misses(self, unit_curve: np.ndarray, a: float | None) -> np.ndarray:
        column = self._centre @ unit_curve
        return self._target - (self._best_a(column) if a is None else a) * column

    def residuals(self, shape: np.ndarray, a: float | None = None) -> np.ndarray:
        return self._misses(self._unit_curve(shape[0], np.exp(shape[1])), a)

    def cost(self, shape: np.ndarray, a: float | None = None) -> float:
        return float(np.sum(self.residuals(shape, a) ** 2))

    def starts(self, a: float | None = None) -> np.ndarray:
        """The best shapes on a coarse grid."""
        costs = [np.sum(self._misses(curve, a) ** 2) for curve in self._grid_curves]
        return self._grid[np.argsort(costs, kind="stable")[:STARTS]]

    def refine(self, start: np.ndarray, a: float | None = None) -> np.ndarray:
        import lmfit  # slow to import, and most commands never fit

        parameters = lmfit.Parameters()
        parameters.add("logit", start[0], min=LOGIT[0], max=LOGIT[1])
        parameters.add("log_c", start[1], min=np.log(STEEPNESS[0]), max=np.log(STEEPNESS[1]))

        def shape_of(values: lmfit.Parameters) -> np.ndarray:
            return np.array([values["logit"].value, values["log_c"].value])

        # lmfit's own error bars, which are not used, divide by 0 on a flat curve.
        with np.errstate(invalid="ignore", divide="ignore"):
            found = lmfit.minimize(
                lambda values: self.residuals(shape_of(values), a),
                parameters,
                max_nfev=120,
                ftol=1e-5,
            )
        return min(start, shape_of(found.params), key=lambda shape: self.cost(shape, a))

    def refitted(self, root: np.ndarray) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """For the curve and for copies of it with the noise `root @ z`, the best of many shapes."""
        noise = np.random.RandomState(0).standard_normal((_COPIES, len(root))) @ root.T
        copies = self._energy + np.vstack([np.zeros(len(root)), noise, -noise])
        logits = np.r_[-15.0, -6, np.linspace(-4, 6, 21), np.geomspace(7, LOGIT[1], 17)]
        steepness = np.geomspace(*STEEPNESS, 41)
        curves = np.vstack([self._unit_curve(logits[:, None], c) for c in steepness])
        columns = curves @ self._centre.T
        lengths = np.linalg.norm(columns, axis=1)
        matches = copies @ self._centre.T @ (columns / lengths[:, None]).T
        best = matches.argmax(1)
        a = np.maximum(matches.max(1), 0) / lengths[best]
        floor = (copies - a[:, None] * curves[best]) @ self._mean
        used, place = np.unique(best, return_inverse=True)
        shapes = list(zip(logits[used % len(logits)], steepness[used // len(logits)], strict=True))

        def values(n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            at = np.array([logit + c * np.log(n / self._n[-1]) for logit, c in shapes])
            unit = np.array(
                [hypergeometric(-z, c) / n for z, (_, c) in zip(at, shapes, strict=True)]
            )
            return floor[:, None] + a[:, None] * unit[place], a[:, None] * expit(at)[place]

        return values

    def law(self, shape: np.ndarray) -> SigmoidLaw:
        c = float(np.exp(shape[1]))
        curve = self._unit_curve(shape[0], c)
        a = self._best_a(self._centre @ curve)
        floor = float(self._mean @ (self._energy - a * curve))
        return SigmoidLaw(a, float(c * np.log(self._n[-1]) - shape[0]), c, floor)


def _profile_interval(problem: _Problem, shape: np.ndarray, margin: float) -> Interval | None:
    """The values of a that cost at most margin² more than the best, if within a factor of 2."""
    best, a = problem.cost(shape), problem.law(shape).a
    known = {0.0: -margin}
    shapes = [shape]

    def excess(log_ratio: float) -> float:
        # The root of the cost is nearly linear in log a, so the search needs few steps.
        if log_ratio not in known:
            fixed = a * np.exp(log_ratio)
            start = min(*shapes, problem.starts(fixed)[0], key=lambda s: problem.cost(s, fixed))
            shapes.append(problem.refine(start, fixed))
            known[log_ratio] = np.sqrt(max(problem.cost(shapes[-1], fixed) - best, 0)) - margin
        return known[log_ratio]

    def end(limit: float) -> float | None:
        if excess(limit) <= 0:
            return None
        root = optimize.brentq(excess, 0.0, limit, xtol=1e-6, rtol=0.02)
        return float(np.copysign(max(abs(root), 1e-6), limit))

    up = end(np.log(2))
    down = None if up is None else end(up - np.log(2))
    if up is None or down is None:
        return None
    return Interval(a, float(a * np.exp(down)), float(a * np.exp(up)))
