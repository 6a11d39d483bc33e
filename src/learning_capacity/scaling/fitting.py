"""Fitting the law by a Huber loss on log L, as Hoffmann et al. and Besiroglu et al. do.

The law is L = E + (A / P^α + B / N^β)^γ, for a model of size P on N rows. E is the *floor*, and γ
the *coupling*. The *additive* form has γ = 1, the *coupled* one fits γ, and the default lies
between them. `p` and `n` are log P and log N, less their means over the runs.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import optimize

from .formula import Terms
from .runs import Runs

_HUBER_DELTA = 1e-3
# The grid of starting points. Each fixes the floor, as a share of the lowest loss, and the slopes.
_START_FLOORS = (0.0, 0.3, 0.6, 0.8, 0.95)
_START_SLOPES = (0.05, 0.1, 0.2, 0.4, 0.8)
_STARTS_REFINED = 4
# The parameters stay within these limits. The floor's are shares of the lowest loss.
_LOWEST = Terms(*np.array([0.0, -30, -30, 0.001, 0.001, 0.1]))
_HIGHEST = Terms(*np.array([1.0, 30, 30, 3.0, 3.0, 2.0]))
# Once the coupled law's cost is under this share of the additive one's, it is trusted more.
_DECISIVE_COST_SHARE = 0.2
# The law is fitted to at most so many of the runs, which are spread evenly over all of them.
_MOST_FITTED = 2000


class Fit(NamedTuple):
    terms: Terms
    cost: float


@dataclass(frozen=True, eq=False)
class Fitter:
    """Fits one set of runs. `is_used` can leave some out."""

    runs: Runs
    is_used: np.ndarray | None = None

    @cached_property
    def _rows(self) -> np.ndarray:
        """The positions of the runs that are fitted."""
        rows = np.arange(len(self.runs.loss))
        if self.is_used is not None:
            rows = rows[self.is_used]
        return rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_FITTED)).astype(int)]

    @cached_property
    def additive(self) -> Fit:
        """The best fit with γ = 1."""
        return self._best_of_starts(coupling=1.0, is_coupling_free=False)

    @cached_property
    def coupled(self) -> Fit:
        """The best fit with γ free. It has local minima, so it starts from two places."""
        from_additive = self.refine(self.additive.terms, is_coupling_free=True)
        from_grid = self._best_of_starts(coupling=0.4, is_coupling_free=True)
        return min(from_additive, from_grid, key=lambda fit: fit.cost)

    @property
    def additive_share(self) -> float:
        """The weight of the additive law in the default: a half, unless the runs rule it out."""
        cost_share = self.coupled.cost / max(self.additive.cost, 1e-300)
        return 0.5 * min(cost_share / _DECISIVE_COST_SHARE, 1)

    def terms_of(self, form: str) -> Terms:
        """Return the best parameters of a form."""
        if form == "additive":
            return self.additive.terms
        if form == "coupled":
            return self.coupled.terms
        coupling = self.coupled.terms.coupling ** (1 - self.additive_share)
        starts = [fit.terms._replace(coupling=coupling) for fit in (self.additive, self.coupled)]
        fits = [self.refine(start, is_coupling_free=False) for start in starts]
        return min(fits, key=lambda fit: fit.cost).terms

    def draws(self, form: str, count: int) -> Terms:
        """Refit with random weights on the independent units, which is the Bayesian bootstrap.

        The default's draws are of both other forms, so that its intervals reach from one to the
        other.
        """
        additive_share = {"additive": 1.0, "coupled": 0.0}.get(form)
        if additive_share is None:
            additive_share = self.additive_share
        rng = np.random.default_rng(0)
        drawn = []
        for draw in range(count):
            weight_of_unit = rng.exponential(size=self.runs.unit.max() + 1)
            weights = weight_of_unit[self.runs.unit[self._rows]]
            is_coupled = draw >= additive_share * count
            start = self.coupled if is_coupled else self.additive
            drawn.append(self.refine(start.terms, is_coupled, weights, is_rough=True).terms)
        return Terms(*np.array(drawn).T)

    def refine(
        self,
        start: Terms,
        is_coupling_free: bool,
        weights: np.ndarray | float = 1.0,
        is_rough: bool = False,
    ) -> Fit:
        """Minimise the Huber loss from a starting point. A rough fit is enough for a draw."""
        p, n = (values[self._rows] for values in self.runs.points)
        log_loss = np.log(self.runs.loss[self._rows])
        free = 6 if is_coupling_free else 5  # the coupling is the last of the six parameters
        lowest = np.array(_LOWEST)[:free]
        highest = np.array(_HIGHEST._replace(floor=self.runs.loss[self._rows].min()))[:free]

        def terms_at(values: np.ndarray) -> Terms:
            return Terms(*values, *start[free:])

        def huber(squares: np.ndarray) -> np.ndarray:
            """The weighted loss and its derivative. Without the second, the steps are IRLS's."""
            roots = np.sqrt(np.maximum(squares, 1))
            losses = np.where(squares <= 1, squares, 2 * roots - 1)
            return weights * np.array([losses, 1 / roots, np.zeros(len(roots))])

        def jacobian(values: np.ndarray) -> np.ndarray:
            _, gradient = terms_at(values).log_loss_and_gradient(p, n)
            return gradient[:, :free]

        tolerance = 1e-4 if is_rough else 1e-12
        solution = optimize.least_squares(
            lambda values: np.log(terms_at(values).loss(p, n)) - log_loss,
            np.clip(start[:free], lowest, highest),
            jac=jacobian,
            bounds=(lowest, highest),
            loss=huber,
            f_scale=_HUBER_DELTA,
            x_scale="jac",
            ftol=tolerance,
            xtol=1e-10,
            gtol=None,
            max_nfev=25 if is_rough else 300,
        )
        return Fit(terms_at(solution.x), solution.cost)

    def _best_of_starts(self, coupling: float, is_coupling_free: bool) -> Fit:
        """Refine the best few of a grid, on which the two levels are solved for exactly."""
        p, n = (values[self._rows] for values in self.runs.points)
        loss = self.runs.loss[self._rows]
        starts = []
        for share, size_slope, data_slope in product(_START_FLOORS, _START_SLOPES, _START_SLOPES):
            floor = share * loss.min()
            # (L - E)^(1/γ) is linear in A and B. Dividing by it makes the errors relative.
            log_sum = np.log(loss - floor) / coupling
            design = np.exp(-np.array([size_slope * p, data_slope * n]) / coupling - log_sum).T
            factors, _ = optimize.nnls(design, np.ones(len(loss)))
            # A factor of 0 has no logarithm, so each term keeps a little weight.
            levels = coupling * np.log(np.maximum(factors, 1e-3 * factors.max()))
            starts.append(Terms(*np.array([floor, *levels, size_slope, data_slope, coupling])))
        starts.sort(key=lambda terms: np.abs(np.log(terms.loss(p, n) / loss)).sum())
        rough = [
            self.refine(start, is_coupling_free, is_rough=True)
            for start in starts[:_STARTS_REFINED]
        ]
        return self.refine(min(rough, key=lambda fit: fit.cost).terms, is_coupling_free)


def fit_ladder(runs: Runs) -> Terms:
    """Fit runs whose data grows in step with their size. Each is credited with half of the gain."""
    p, _ = runs.points
    log_loss = np.log(runs.loss)

    def residuals(values: np.ndarray) -> np.ndarray:
        floor, level, slope = values
        return np.log(floor + np.exp(level - slope * p)) - log_loss

    start = [runs.loss.min() / 2, log_loss.mean() - 1, 0.3]
    limits = ([0, -np.inf, _LOWEST.size_slope], [runs.loss.min(), np.inf, _HIGHEST.size_slope])
    floor, level, slope = optimize.least_squares(residuals, start, bounds=limits).x
    half = level - math.log(2)
    return Terms(*np.array([floor, half, half, slope, slope / runs.data_per_size, 1.0]))
