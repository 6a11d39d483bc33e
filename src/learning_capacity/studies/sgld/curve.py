"""The loss U(N) and the capacity C(N) from SGLD's chains (the paper's Eqs. 17 and 18).

The chains' table has a row for each size and chain. `nominal_n` counts the rows of all folds, and
`n` those that a chain trains on. `energy` is its held-out log-loss, and `energy_printed` the mean
of 1 - p.
"""

import numpy as np
import pandas as pd
from scipy import special


def sgld_curve(table: pd.DataFrame, *, axis: str = "n", span: int = 1) -> pd.DataFrame:
    """Return a row for each size, with means and standard errors over the sound chains.

    Each chain gives C = N N' (U(N) - U(N'))/(N' - N), which is exact where U = U∞ + C/N. N' lies
    `span` sizes on, so the last `span` rows have no C, and C belongs at `capacity_n` = √(N N').
    N is read from the column `axis`. The columns `*_printed` rest on Eq. 17 as printed.
    """
    table = table.assign(ok=table["status"] == "ok", diverged=table["status"] != "ok")
    curve = table.groupby("nominal_n").agg(
        n=("n", "first"), chains=("ok", "sum"), diverged=("diverged", "sum")
    )
    size = curve.assign(nominal_n=curve.index)[axis].astype(float)
    later_size = size.shift(-span)
    curve["capacity_n"] = np.sqrt(size * later_size)

    for suffix in ("", "_printed"):
        sound = table.assign(loss=table[f"energy{suffix}"].where(table["ok"]))
        losses = sound.pivot(index="nominal_n", columns="chain", values="loss").astype(float)
        falls = losses - losses.shift(-span)
        capacities = falls.mul(size * later_size / (later_size - size), axis=0)
        for name, by_chain in ((f"energy{suffix}", losses), (f"capacity{suffix}", capacities)):
            curve[name] = by_chain.mean(axis=1)
            curve[f"{name}_stderr"] = by_chain.sem(axis=1)
    return curve.reset_index()


def with_intervals(curve: pd.DataFrame, suffix: str = "") -> pd.DataFrame:
    """Return the U and C of an `sgld_curve` with 95% intervals. `suffix` may be "_printed"."""
    table = curve[["n", "chains", "diverged", "capacity_n"]].copy()
    quantile = special.stdtrit((curve["chains"] - 1).clip(lower=1), 0.975)
    for name in ("energy", "capacity"):
        value = curve[name + suffix]
        half_width = quantile * curve[f"{name}{suffix}_stderr"]
        table[name] = value
        table[f"{name}_low"] = value - half_width
        table[f"{name}_high"] = value + half_width
    return table
