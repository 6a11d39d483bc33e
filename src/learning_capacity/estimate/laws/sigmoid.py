"""Fit the paper's sigmoid capacity (its Eq. 16) to a learning curve.

U, or `energy`, is the held-out loss with N training rows, and C = -N² dU/dN is the learning
capacity. The *plateau* a is the limit of C, and the law's `height` is C as a share of it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from ..noise import Noise
from .fit_result import Band, CurveFit, status_and_message, too_few_sizes
from .sigmoid_law import SigmoidLaw, sigmoid_capacity, sigmoid_energy
from .sigmoid_search import STEEPNESS_RANGE, Refits, SigmoidSearch

__all__ = ["fit_sigmoid", "sigmoid_capacity", "sigmoid_energy"]

_PARAMETERS = 4
FEWEST_SIZES = _PARAMETERS + 1  # so that one residual is left to judge the fit by
# A plateau far above every measured C follows from the law's shape, not from the data. So C must
# reach this share of it within the measured sizes.
_SHARE_OF_PLATEAU_TO_REACH = 0.8
# The grid of `Refits` cannot resolve a band that is narrower than this share of the value.
_RESOLUTION_OF_REFITS = 0.1
# The upper end of C's band is at most so many times as far from the fit as the lower end.
_LARGEST_ASYMMETRY = 4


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
    search = SigmoidSearch(n, energy, noise.whiten)
    shape = search.best_shape()
    law = search.law(shape)
    fitted, jacobian = law.energy(n)
    if not (np.isfinite(fitted).all() and np.isfinite(jacobian).all()):
        return CurveFit("failed", "The sigmoid fit overflowed, so the plateau is not identified.")

    residuals = energy - fitted
    degrees_of_freedom = len(n) - _PARAMETERS
    misfits, p_value = noise.lack_of_fit(residuals, degrees_of_freedom)
    margin = noise.margin(residuals, degrees_of_freedom)
    plateau = None
    if not misfits and law.a > 0 and law.height(n[-1]) >= _SHARE_OF_PLATEAU_TO_REACH:
        plateau = search.plateau_interval(shape, margin)

    band = Band(law, noise.spread(jacobian, margin), noise.resolution)
    noise_root = noise.root()
    if not weighted and noise_root is not None:
        spread = special.ndtri(0.975) * _pseudo_inverse(jacobian) @ noise_root
        band = RefittedBand(law, spread, noise.resolution, search.refits(noise_root))

    status, message = status_and_message("sigmoid", misfits, plateau)
    bound = _describe_bound(law, n)
    if bound:
        message += f" It sits on a bound: {bound}."
    return CurveFit(
        status,
        message,
        parameters={"a": law.a, "b": law.b, "c": law.c, "floor": law.floor},
        lack_of_fit_p=p_value,
        plateau=plateau,
        bound=bound,
        band=band,
    )


def _describe_bound(law: SigmoidLaw, n: np.ndarray) -> str:
    """Say at which limit of its shapes the sigmoid lies, or return "" if at none."""
    if law.a == 0 or law.height(n[0]) > 0.99:
        return "C is the same at every size"
    _, steepest = STEEPNESS_RANGE
    if law.c > 0.98 * steepest:  # the search may stop just short of its limit
        return "C rises as steeply as is allowed"
    if law.height(n[-1]) < 0.01:
        return "C is a power of N, with no plateau in sight"
    return ""


def _pseudo_inverse(jacobian: np.ndarray) -> np.ndarray:
    """Return the pseudo-inverse, with no column lost for being small beside the others."""
    lengths = np.maximum(np.linalg.norm(jacobian, axis=0), 1e-100)
    return np.linalg.pinv(jacobian / lengths, 1e-9) / lengths[:, None]


@dataclass(frozen=True, eq=False)
class RefittedBand(Band):
    """A band from the fits to noisy copies of the curve, which follow the fit to its bounds.

    Where the delta method's band is finer than those fits can resolve, it is the narrowest allowed.
    """

    refits: Refits

    def table(self, n: np.ndarray) -> pd.DataFrame:
        """Return U and C at the sizes `n`, with 95% intervals from the scatter of the refits."""
        table = super().table(n)
        draws_by_column = {"energy": self.refits.energies(n), "capacity": self.refits.capacities(n)}
        for column, draws in draws_by_column.items():
            value = table[column].to_numpy()
            of_the_curve, of_noisy_copies = draws[0], draws[1:]
            lowest, highest = np.quantile(of_noisy_copies - of_the_curve, [0.025, 0.975], axis=0)
            down = -lowest
            up = highest
            if column == "capacity":  # its noise grows with it, so a low fit must reach further up
                lower_end = np.maximum(value - down, value / _LARGEST_ASYMMETRY + 1e-300)
                up = np.maximum(up, down * value / lower_end)

            delta_half_width = table[f"{column}_high"].to_numpy() - value
            is_fine = delta_half_width < _RESOLUTION_OF_REFITS * np.abs(value)
            narrowest = np.where(is_fine, delta_half_width, 0)
            table[f"{column}_low"] = value - np.maximum(down, narrowest)
            table[f"{column}_high"] = value + np.maximum(up, narrowest)
        return table.assign(capacity_low=table["capacity_low"].clip(lower=0))
