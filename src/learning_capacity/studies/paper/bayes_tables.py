"""The results of PAC-Bayes and SGLD as curves on the paper's nominal axis.

U is the held-out loss at the sample size N, and C = -N² dU/dN is the learning capacity.
"""

import pandas as pd

from ...stats.interval import CAPACITY_COLUMNS
from ..curve import TRAINING_SHARE
from ..numbers import AnalysisResult
from ..sgld.curve import sgld_curve, with_intervals

BOUND_COLUMNS = ("bound", "analytic_bound", "posterior_test_error")
# Neighbouring sizes differ by little more than noise. So SGLD's C is taken across one of so many
# parts of the range.
_SPANS_PER_CURVE = 10


def pac_bayes_table(result: AnalysisResult) -> pd.DataFrame:
    """Return a row for each size: the mean over repeats, and their range as `_low` and `_high`."""
    by_size = result.table[result.table["status"] == "ok"].groupby("n")
    table = by_size[["epsilon", "epsilon_on_edge"]].mean()
    for column in ("dimension", *BOUND_COLUMNS):
        table[column] = by_size[column].mean()
        table[f"{column}_low"] = by_size[column].min()
        table[f"{column}_high"] = by_size[column].max()
    table = table.reset_index()
    table.insert(0, "N", table["n"] / TRAINING_SHARE)
    return table


def sgld_table(result: AnalysisResult, as_printed: bool) -> pd.DataFrame:
    """Return U and C with 95% intervals over the chains. C belongs at the size `capacity_n`.

    As printed, U is Eq. 17's mean of 1 - p, and N counts the rows of all the chains' folds.
    Otherwise U is the log-loss, and N is what the other curves have for as many training rows.
    """
    span = max(1, result.table["nominal_n"].nunique() // _SPANS_PER_CURVE)
    if as_printed:
        curve = sgld_curve(result.table, axis="nominal_n", span=span)
        return with_intervals(curve, suffix="_printed").assign(N=curve["nominal_n"])
    table = with_intervals(sgld_curve(result.table, span=span))
    table[["capacity_n", *CAPACITY_COLUMNS]] /= TRAINING_SHARE
    return table.assign(N=table["n"] / TRAINING_SHARE)
