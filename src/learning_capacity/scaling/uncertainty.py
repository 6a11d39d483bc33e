"""How far a fitted law may be off: by the luck of its runs, and by having the wrong form.

All errors here are standard deviations of log L.

L is the loss. `p` and `n` are the logarithms of the model's size P and of the data N, less their
means, so p + n measures compute. A *unit* is a set of entries that depend on each other, such as
one run's checkpoints. The runs are a *ladder* if size and data grow in step.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import spatial, special

from .fitting import Fitter
from .formula import Terms
from .runs import FEWEST_RUNS

_DRAWS = 120
_NORMAL_QUANTILE = float(special.ndtri(0.975))
# The form is tested by fitting the runs with up to this share of the top compute, and then
# forecasting the others.
_BACKTEST_SHARE = 0.25
# Even a law that passes that test may bend later. Its slope is taken to be off by this share.
_SLOPE_ERROR = 0.1
_WIDEST_MARGIN = 20.0


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """`terms` are the best fit of this `form`."""

    fitter: Fitter
    form: str
    terms: Terms

    @cached_property
    def draws(self) -> Terms:
        """Parameters that the runs could as well have given, with an entry for each draw."""
        return self.fitter.draws(self.form, _DRAWS)

    @cached_property
    def scatter(self) -> float:
        """The scatter of single runs about the law. A few wild ones hardly count."""
        runs = self.fitter.runs
        residuals = np.log(self.terms.loss(*runs.points) / runs.loss)
        # Fitting shrinks the residuals, and √(π/2) turns a mean absolute error into a normal σ.
        spare_share = max(1 - len(Terms._fields) / len(residuals), 0.25)
        return float(math.sqrt(math.pi / 2 / spare_share) * np.abs(residuals).mean())

    def sampling_margin(self, best: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        """Return half the 95% interval of a quantity, from its draws along the first axis."""
        units = max(self.fitter.runs.units, 2)
        # Student's t, widened as a bootstrap over few units scatters too little.
        quantile = special.stdtrit(units - 1, 0.975) * math.sqrt((units + 1) / (units - 1))
        return quantile * np.sqrt(np.mean((drawn - best) ** 2, axis=0))

    def margin(self, p: np.ndarray, n: np.ndarray) -> np.ndarray:
        """Return half the 95% interval of log L, for a new run at each of these points."""
        best = np.log(self.terms.loss(p, n))
        if self.fitter.runs.is_ladder:
            sampling = np.zeros(len(p))
        else:
            sampling = self.sampling_margin(best, np.log(self._draws_by_row.loss(p, n)))
        distance = _distance(self.fitter.runs.points, (p, n))
        of_the_form = self.error_per_distance * distance
        return np.hypot(sampling, _NORMAL_QUANTILE * np.hypot(self.scatter, of_the_form))

    def margin_of_slope(self, p: np.ndarray, n: np.ndarray) -> np.ndarray:
        """Return half the 95% interval of the logarithm of the loss's slope in the data."""
        best = np.log(self.terms.fall_per_log_n(p, n))
        drawn = np.log(np.maximum(self._draws_by_row.fall_per_log_n(p, n), 1e-300))
        of_the_form = _SLOPE_ERROR * (1 + _distance(self.fitter.runs.points, (p, n)))
        margin = np.hypot(self.sampling_margin(best, drawn), _NORMAL_QUANTILE * of_the_form)
        return margin.clip(max=_WIDEST_MARGIN)

    @property
    def _draws_by_row(self) -> Terms:
        """The draws as columns, so that they broadcast to a row of points for each draw."""
        return Terms(*(values[:, None] for values in self.draws))

    @cached_property
    def error_per_distance(self) -> float:
        """How the error grows with the distance from the nearest run, in log P and log N."""
        p, n = self.fitter.runs.points
        top = np.argmax(p + n)
        _, gradient = self.terms.log_loss_and_gradient(p[[top]], n[[top]])
        # How fast log L falls at the largest run, as size and data grow together.
        derivative_by = Terms(*gradient[0])
        slope = (
            derivative_by.size_level * self.terms.size_slope
            + derivative_by.data_level * self.terms.data_slope
        )
        return math.hypot(_SLOPE_ERROR * slope, self._backtest())

    def _backtest(self) -> float:
        """Return the error per distance in forecasting the largest runs from the others."""
        runs = self.fitter.runs
        p, n = runs.points
        is_early = p + n <= (p + n).max() + math.log(_BACKTEST_SHARE)
        enough = is_early.sum() >= 2 * FEWEST_RUNS and len(np.unique(p[is_early])) > 2
        if runs.is_ladder or not enough:
            return 0.0
        early = Fitter(runs, is_early).terms_of(self.form)
        late = (p[~is_early], n[~is_early])
        errors = np.log(early.loss(*late) / runs.loss[~is_early])
        distances = _distance((p[is_early], n[is_early]), late)
        unexplained = max(np.mean(errors**2) - self.scatter**2, 0)
        # Runs that lie close to the early ones say little of distant ones.
        return math.sqrt(unexplained / max(np.mean(distances**2), 1))


def _distance(
    known: tuple[np.ndarray, np.ndarray], asked: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """Return how far each asked point lies from the nearest known one."""
    distances, _ = spatial.KDTree(np.column_stack(known)).query(np.column_stack(asked))
    return distances
