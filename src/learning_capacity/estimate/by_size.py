"""What follows from one number per model, with no look at its rows: means and counts by size."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..protocols.base import Cell
from ..stats.measurement import Measurement
from .metrics.losses import PROBABILITY_FLOOR
from .unpaired import measure_unpaired

_FLOORED_SHARE_TO_WARN = 0.01


def equation_15(means: Mapping[Cell, float], baseline: float) -> Measurement:
    """The mean over bootstraps, folds and seeds.

    Its standard error is that over folds, or that over bootstraps if larger: seeds share their
    rows, and the folds of a bootstrap share most of theirs.
    """
    table = pd.DataFrame(list(means)).assign(energy=list(means.values()))
    folds = table.groupby(["n", "bootstrap", "fold"])["energy"].mean()
    bootstraps = folds.groupby(["n", "bootstrap"]).mean()
    stderr = np.fmax(folds.groupby("n").sem(), bootstraps.groupby("n").sem()).fillna(0.0)
    energy = table.groupby("n")["energy"].mean()
    return measure_unpaired(
        energy.index.to_numpy(),
        energy.to_numpy(),
        stderr.to_numpy() if stderr.any() else None,
        freedom=max(int(folds.groupby("n").size().min()) - 1, 1),
        baseline=baseline,
    )


def score_table(cells: pd.DataFrame, score: str) -> pd.DataFrame:
    """Per size: the accuracy or RMSE with its standard error over folds, and model counts."""
    used = cells[cells["used"]]
    folds = used.groupby(["n", "bootstrap", "fold"])[score].mean().groupby("n")
    table = used.groupby("n").agg(nominal_n=("nominal_n", "first"), models=("n", "size"))
    table[score] = (
        folds.mean() if score == "accuracy" else folds.apply(lambda s: (s**2).mean() ** 0.5)
    )
    table[f"{score}_stderr"] = folds.sem().fillna(0.0)
    table["failed"] = (cells["status"] != "ok").groupby(cells["n"]).sum()
    for size in {"weights", "leaves"}.intersection(cells):
        table[size] = used.groupby("n")[size].mean()
    return table.reset_index()


def floor_warning(cells: pd.DataFrame, floored: pd.Series) -> list[str]:
    sums = cells.assign(floored=floored)[cells["used"]].groupby("n")[["floored", "energy"]].sum()
    shares = (sums["floored"] / sums["energy"]).loc[lambda share: share > _FLOORED_SHARE_TO_WARN]
    if shares.empty:
        return []
    return [
        f"At n = {', '.join(map(str, shares.index))}, rows whose true class got a probability "
        f"under the floor of {PROBABILITY_FLOOR:g} make up to {min(shares.max(), 1):.0%} "
        "of U, so U and C there depend on that floor. Regularise or calibrate the model."
    ]
