"""U(N) and C(N) from SGLD's chains (Eqs. 17 and 18)."""

import numpy as np
import pandas as pd


def sgld_curve(table: pd.DataFrame, *, axis: str = "n", span: int = 1) -> pd.DataFrame:
    """A row per size, with means and standard errors over the chains that did not diverge.

    Each chain gives C = N N' (U(N) - U(N'))/(N' - N), which is exact where U = U∞ + C/N. N' lies
    `span` sizes on, so the last `span` rows have none, and C belongs at `capacity_n` = √(N N').
    N is read from the column `axis`. The columns `*_printed` rest on Eq. 17 as printed.
    """
    table = table.assign(ok=table["status"] == "ok", diverged=table["status"] != "ok")
    curve = table.groupby("nominal_n").agg(
        n=("n", "first"), chains=("ok", "sum"), diverged=("diverged", "sum")
    )
    size = (curve.index.to_series() if axis == "nominal_n" else curve["n"]).astype(float)
    later = size.shift(-span)
    curve["capacity_n"] = np.sqrt(size * later)
    for form in ("", "_printed"):
        sound = table.assign(value=table[f"energy{form}"].where(table["ok"]))
        energy = sound.pivot(index="nominal_n", columns="chain", values="value").astype(float)
        capacity = (energy - energy.shift(-span)).mul(size * later / (later - size), axis=0)
        for name, by_chain in {f"energy{form}": energy, f"capacity{form}": capacity}.items():
            curve[name], curve[f"{name}_stderr"] = by_chain.mean(axis=1), by_chain.sem(axis=1)
    return curve.reset_index()
