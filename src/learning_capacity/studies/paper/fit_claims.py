"""The evidence on the claims of Appendix B, about the sigmoid and the polynomial."""

import numpy as np

from ...stats.interval import Interval
from ..evidence import DATA, WORDS, Evidence, every
from ..numbers import Curve
from .curve_claims import Curves, name, similar, smallest
from .table1 import ranged

ACCURATE = 0.98  # R²
VISIBLE_MISS = 0.1  # of U
FITS_FROM = 1000


def sigmoid_fits(curves: Curves) -> Evidence:
    """The paper's own fit, which weighs all of its sizes alike."""

    def case(curve: Curve) -> Evidence:
        table = curve.table[curve.table["n"] * curve.nominal(1) > 0.95 * smallest(curve)]
        n, energy = table["n"].to_numpy(float), table["energy"].to_numpy()
        if not len(fitted := curve.sigmoid.predict(n)):
            return Evidence(f"{name(curve)}: no fit", lacks=DATA)
        law = fitted["energy"].to_numpy()
        nearest = np.clip(law, *table[["energy_low", "energy_high"]].to_numpy().T)
        found, at_best = (1 - np.mean((law - u) ** 2) / energy.var() for u in (energy, nearest))
        holds = True if found >= ACCURATE else False if at_best < ACCURATE else None
        text = f"R² = {found:.3f}, and at the largest N it gives {law[-1]:.3f} for {energy[-1]:.3f}"
        if holds and abs(law[-1] / nearest[-1] - 1) > VISIBLE_MISS:
            return Evidence(f"{name(curve)}: {text}", lacks=WORDS)
        return Evidence(f"{name(curve)}: {text}", holds)

    return every(map(case, curves))


def fits_agree(curves: Curves) -> Evidence:
    def case(curve: Curve) -> Evidence:
        laws = [curve.law(law).set_index("n") for law in ("polynomial", "sigmoid")]
        sizes = [n for n in curve.measurement.n if curve.nominal(n) >= FITS_FROM]
        if not (sizes and all(map(len, laws))):
            return Evidence(f"{name(curve)}: no fit", lacks=DATA)
        ends = ["capacity", "capacity_low", "capacity_high"]
        pairs = [[Interval(*law.loc[n, ends]) for law in laws] for n in sizes]
        found = [similar(*pair) for pair in pairs]
        agree, differ = found.count(True), found.count(False)
        holds = False if differ else True if 2 * agree >= len(sizes) and found[-1] else None
        text = f"clearly similar at {agree} of {len(sizes)} sizes, and clearly not at {differ}"
        text += ". At the largest they give {} and {}".format(*map(ranged, pairs[-1]))
        return Evidence(f"{name(curve)}: {text}", holds)

    return every(map(case, curves))
