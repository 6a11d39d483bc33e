"""The evidence on the claims of Appendix B, about the sigmoid and the polynomial."""

import numpy as np

from ...estimate.interval import Interval
from ..evidence import DATA, Evidence, every
from ..numbers import Curve
from .curve_claims import Curves, name, similar, smallest

ACCURATE = 0.98  # R²
FITS_FROM = 1000


def sigmoid_fits(curves: Curves) -> Evidence:
    """The paper's own fit, which weighs all of its sizes alike."""

    def case(curve: Curve) -> Evidence:
        table = curve.table[curve.table["n"] * curve.nominal(1) > 0.95 * smallest(curve)]
        n, energy = table["n"].to_numpy(float), table["energy"].to_numpy()
        if not len(fitted := curve.sigmoid.predict(n)):
            return Evidence(f"{name(curve)}: no fit", lacks=DATA)
        law = fitted["energy"].to_numpy()
        nearest = np.clip(law, table["energy_low"], table["energy_high"])
        found, at_best = (1 - np.mean((law - u) ** 2) / energy.var() for u in (energy, nearest))
        holds = True if found >= ACCURATE else False if at_best < ACCURATE else None
        return Evidence(f"{name(curve)}: R² = {found:.3f}", holds)

    return every(map(case, curves))


def fits_agree(curves: Curves) -> Evidence:
    def case(curve: Curve) -> Evidence:
        laws = [curve.law(law).set_index("n") for law in ("polynomial", "sigmoid")]
        sizes = [n for n in curve.measurement.n if curve.nominal(n) >= FITS_FROM]
        if not (sizes and all(map(len, laws))):
            return Evidence(f"{name(curve)}: no fit", lacks=DATA)
        ends = ["capacity", "capacity_low", "capacity_high"]
        found = [similar(*(Interval(*law.loc[n, ends]) for law in laws)) for n in sizes]
        agree, differ = found.count(True), found.count(False)
        holds = False if differ else True if 2 * agree >= len(sizes) else None
        text = f"clearly similar at {agree} of {len(sizes)} sizes, and clearly not at {differ}"
        return Evidence(f"{name(curve)}: {text}", holds)

    return every(map(case, curves))
