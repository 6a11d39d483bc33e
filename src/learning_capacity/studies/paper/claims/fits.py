"""The claims of Appendix B, about the sigmoid and the polynomial.

The paper's method has both fits unweighted. The best evidence weighs them by the losses' errors.

U is the held-out loss at the sample size N, and C = -N² dU/dN is the learning capacity.
Tables call U `energy`.
A `Case` holds (True), fails (False) or cannot tell (None), by 95% intervals.
"""

import numpy as np
import pandas as pd

from ....estimate.laws.fit_result import TabulatedFit
from ....stats.interval import CAPACITY_COLUMNS, Interval
from ...comparisons import is_above, scaled
from ...curve import Curve
from ...formatting import ranged
from ..methods import View, short_name
from ..recipe import Departure
from .claim import Case, Claim
from .shapes import SIMILAR, smallest_size

# How far a fit may lie outside the interval of the measured U, as a share of U.
_CLOSE = 0.1
_FAR = 0.25
_COMPARED_FROM = 1000
# The leak-free size nearest to the paper's smallest is a little under it.
_SIZE_TOLERANCE = 0.95
_UNWEIGHTED = Departure("our own choice to weight all sizes alike", "the authors' weighting")


def _sigmoid_of(curve: Curve) -> TabulatedFit:
    """Return the paper's fit under its protocol, and else the one weighted by standard errors."""
    if curve.as_printed:
        return curve.fits.sigmoid
    return curve.fits.weighted_sigmoid or curve.fits.sigmoid


def _sigmoid_fits(curve: Curve) -> Case:
    """Test the claim that the sigmoid fits, by how far it falls outside the measured intervals."""
    table = curve.table[curve.table["N"] > _SIZE_TOLERANCE * smallest_size(curve)]
    fitted = _fitted_losses(_sigmoid_of(curve), table)
    if not len(fitted):
        return _no_fit(curve)
    measured = table["energy"].to_numpy()
    misses = _misses(fitted, table)
    holds = None
    if misses.max() <= _CLOSE:
        holds = True
    elif misses.max() > _FAR:
        holds = False

    # With no miss at all, the text gives the largest size.
    worst = int(misses.argmax()) if misses.any() else len(misses) - 1
    r_squared = 1 - np.mean((fitted - measured) ** 2) / measured.var()
    text = (
        f"R² is {r_squared:.3f}, and at N = {table['N'].iloc[worst]:,.0f} the fit gives "
        f"{fitted[worst]:.3f} for a measured {measured[worst]:.3f}. That is "
        f"{misses[worst]:.0%} outside its interval"
    )
    departure = None
    if curve.as_printed and curve.fits.weighted_sigmoid:
        weighted = _fitted_losses(curve.fits.weighted_sigmoid, table)
        if len(weighted):
            text += f". Weighted by standard errors, it would give {weighted[worst]:.3f}"
            if _misses(weighted, table).max() <= _FAR:  # the authors may have weighted theirs
                departure = _UNWEIGHTED
    lacks = "a clearer fit or misfit"
    return Case(short_name(curve), text, holds, [curve], lacks=lacks, departure=departure)


def _fitted_losses(fit: TabulatedFit, table: pd.DataFrame) -> np.ndarray:
    """Return a fit's U at the table's sizes. It is empty if the fit failed."""
    return fit.predict(table["n"])["energy"].to_numpy()


def _misses(fitted: np.ndarray, table: pd.DataFrame) -> np.ndarray:
    """Return how far each fitted U lies outside the measured interval, as a share of U."""
    nearest_possible = np.clip(fitted, table["energy_low"], table["energy_high"])
    return (np.abs(fitted - nearest_possible) / table["energy"]).to_numpy()


def _fits_agree(curve: Curve) -> Case:
    """Test the claim that the polynomial and the sigmoid give similar capacities."""
    n = curve.measurement.n[curve.sizes >= _COMPARED_FROM]
    tables = [fit.predict(n) for fit in (curve.fits.polynomial, _sigmoid_of(curve))]
    if any(table.empty for table in tables):
        return _no_fit(curve)
    polynomial, sigmoid = (
        [scaled(Interval(*ends), curve.size_per_row) for ends in table[CAPACITY_COLUMNS].to_numpy()]
        for table in tables
    )
    # At each size, the lower C and then the higher.
    pairs = [sorted(pair) for pair in zip(polynomial, sigmoid, strict=True)]
    are_similar = [higher.value <= SIMILAR * lower.value for lower, higher in pairs]
    holds = None
    if any(is_above(higher, scaled(lower, SIMILAR)) for lower, higher in pairs):
        holds = False
    elif are_similar[-1] and 2 * sum(are_similar) > len(pairs):
        holds = True
    text = (
        f"the lines are similar at {sum(are_similar)} of {len(pairs)} sizes. At N = "
        f"{curve.largest_size:,.0f} the polynomial gives {ranged(polynomial[-1])}, and the sigmoid "
        f"{ranged(sigmoid[-1])}"
    )
    return Case(short_name(curve), text, holds, [curve])


def _no_fit(curve: Curve) -> Case:
    return Case(short_name(curve), "too few sizes for a fit", None, [curve], lacks="more sizes")


def _full_curves(view: View) -> list[Curve]:
    """Return the image networks. A curve that stops early must not outvote one that does not."""
    curves = view.image_networks()
    largest = max((curve.largest_size for curve in curves), default=0)
    return [curve for curve in curves if curve.reaches(largest)]


CLAIMS = [
    Claim(
        text="The sigmoid fits U accurately",
        output="figure8",
        where="App. B",
        stated="accurate fits, with small uncertainties",
        rule=f"At every size, the fit lies at most {_CLOSE:.0%} outside the interval of the "
        f"measured U. It fails beyond {_FAR:.0%}. The paper does not say how its sizes are "
        "weighted, so a failure counts only if a fit that is weighted by standard errors fails "
        "too. The best evidence uses that fit.",
        test=lambda view: [_sigmoid_fits(curve) for curve in _full_curves(view)],
    ),
    Claim(
        text="The polynomial and the sigmoid give a similar C",
        output="figure8",
        where="App. B",
        stated="similar in all experiments",
        rule=f"From N = {_COMPARED_FROM:,} up, the two lines are within a factor of {SIMILAR} at "
        "most sizes, the largest among them. It fails where they clearly differ by more. For the "
        "best evidence, both fits are weighted.",
        test=lambda view: [_fits_agree(curve) for curve in _full_curves(view)],
    ),
]
